//! Signals, and the container that a process may find itself in.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, io};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Readies this process to be the daemon. The token is cancelled by SIGTERM and SIGINT.
pub fn become_daemon() -> io::Result<CancellationToken> {
    // For the files that sled creates.
    rustix::process::umask(0o077.into());
    // With a handler, a write past `ulimit -f` fails instead of killing the daemon.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);

    // Many connections and packs together need more than the usual 1,024 descriptors.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// Gives the lowest priority to this thread, and to the threads and processes that it starts.
pub fn yield_to_others() {
    let _ = rustix::process::setpriority_process(None, 19);
}

/// The build that is running, even if an upgrade has replaced its file.
pub fn this_program() -> io::Result<Command> {
    let path =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(path);
    command.arg0("shaderd");
    Ok(command)
}

/// Whether it ended by a fault of its own or for want of memory or time, and not by being asked to.
pub fn has_crashed(status: ExitStatus) -> bool {
    use libc::{SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    status.signal().is_some_and(|signal| ![SIGHUP, SIGINT, SIGPIPE, SIGTERM].contains(&signal))
}

/// After that much, this process is killed.
pub fn limit_cpu_time(seconds: u64) {
    let _ = setrlimit(Resource::Cpu, Rlimit { current: Some(seconds), maximum: Some(seconds) });
}

/// Each has a runtime directory of its own, in which the user's socket is missing.
pub enum Container {
    Flatpak,
    Steam,
}

pub fn container() -> Option<Container> {
    let is_in = |variable, marker| env::var_os(variable).is_some() || Path::new(marker).exists();
    if is_in("PRESSURE_VESSEL_RUNTIME", "/run/pressure-vessel") {
        Some(Container::Steam)
    } else {
        is_in("FLATPAK_ID", "/.flatpak-info").then_some(Container::Flatpak)
    }
}

/// Whether this user could create files in `directory`, once its missing parts are made.
pub fn check_writable(directory: &Path) -> io::Result<()> {
    use rustix::fs::{Access, access};
    let existing = directory.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(directory);
    if !existing.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    Ok(access(existing, Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Whether nobody else can read the file.
pub fn is_private(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o077 == 0
}
