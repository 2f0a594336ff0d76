//! Making the calling thread yield to others. Only Linux has the means.
//!
//! A sandbox may refuse these calls, and the thread then runs as it did.

/// Against a thread of normal priority, this one gets a tenth of the time.
#[cfg(target_os = "linux")]
pub fn use_cpu_politely() {
    let _ = rustix::process::nice(10);
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn use_cpu_when_idle() {
    // For where the policy is refused, and for tools that show only this.
    let _ = rustix::process::nice(19);
    // SAFETY: zero is a valid `sched_param`, the call only reads it, and pid 0 is this thread.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed()) };
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn use_disk_when_idle() {
    const IOPRIO_WHO_PROCESS: libc::c_int = 1;
    const IOPRIO_CLASS_IDLE: libc::c_int = 3 << 13;
    // SAFETY: the call takes only integers, and pid 0 is this thread.
    unsafe { libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_CLASS_IDLE) };
}

#[cfg(not(target_os = "linux"))]
pub fn use_cpu_politely() {}

#[cfg(not(target_os = "linux"))]
pub fn use_cpu_when_idle() {}

#[cfg(not(target_os = "linux"))]
pub fn use_disk_when_idle() {}
