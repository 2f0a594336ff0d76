//! Opening and closing a client.

use std::ffi::c_char;
use std::time::Duration;

use ::shaderd_client::{Options, Session, blocking};
use ::shaderd_guest::Guest;

use crate::enums::{Numbered, shaderd_guest};
use crate::error::{Result, contain, guard, shaderd_status};
use crate::input::{self, required};
use crate::output::{free, hand_out};

/// A connection to the daemon that looks after itself, with one thread. One is enough for a process.
pub struct shaderd_client(pub Session);

/// In `shaderd_options::flags`: use a daemon that is running, but start none.
pub const SHADERD_NO_START: u64 = 1;

/// What is set here wins over the environment. An empty string counts as `NULL`.
#[repr(C)]
pub struct shaderd_options {
    pub struct_size: usize,
    pub flags: u64,
    /// The daemon's socket. By default the one that the `shaderd` command uses.
    pub socket: *const c_char,
    /// A private store, for a daemon that this client starts. Without `socket` it gets a socket of
    /// its own.
    pub store: *const c_char,
    /// A bundled `shaderd` program. By default it is sought beside yours, on `PATH`, and in
    /// `~/.local/bin`.
    pub daemon: *const c_char,
    /// A loopback address such as `127.0.0.1:7477`, in place of a socket. No daemon is started for
    /// it. By default `$SHADERD_TCP`, unless `socket` or `store` is set.
    pub tcp: *const c_char,
    /// What the daemon demands over TCP. By default `$SHADERD_TOKEN`.
    pub token: *const c_char,
    /// How long the daemon may take to start, or to answer one call. By default 10 seconds.
    pub timeout_ms: u64,
}

impl shaderd_options {
    unsafe fn read(&self) -> Result<Options> {
        let mut options = Options::default();
        let [no_start] = input::flags(self.flags, [SHADERD_NO_START])?;
        options.start = !no_start;
        if self.timeout_ms != 0 {
            options.timeout = Duration::from_millis(self.timeout_ms);
        }
        // SAFETY: the strings are the caller's.
        unsafe {
            options.socket = input::path(self.socket);
            options.store = input::path(self.store);
            options.daemon = input::path(self.daemon);
            options.tcp = input::text("tcp", self.tcp)?.filter(|text| !text.is_empty());
            options.token = input::text("token", self.token)?.filter(|text| !text.is_empty());
        }
        Ok(options)
    }
}

pub fn session(client: Option<&shaderd_client>) -> Result<&Session> {
    Ok(&required("client", client)?.0)
}

/// The library's release, such as "1.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Returns at once, whether or not there is a daemon. The client connects in the background, and
/// starts one if need be. `options` may be `NULL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_open(
    options: *const shaderd_options,
    out: Option<&mut *mut shaderd_client>,
) -> shaderd_status {
    let open = || {
        // SAFETY: the pointers are the caller's.
        let options = unsafe { input::sized("options", options)?.map(|it| it.read()) };
        Ok(shaderd_client(Session::new(&options.transpose()?.unwrap_or_default())?))
    };
    guard(|| hand_out(out, open))
}

/// Programs keep the connection until they are freed too. Whichever goes last gives queued writes
/// up to `timeout_ms` to become durable. The daemon stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_close(client: *mut shaderd_client) {
    // SAFETY: it came from `shaderd_open`.
    unsafe { free(client) }
}

/// Waits for the connection, and tries afresh if the last attempt failed. No other call needs this
/// first: it is for telling the user whether the daemon can be had.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_connect(client: Option<&shaderd_client>) -> shaderd_status {
    guard(|| Ok(blocking::wait(session(client)?.connect()).map(drop)?))
}

/// Waits until all earlier lookups, puts and attachments are durable. It fails if the daemon has
/// refused one of those since the last flush.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_flush(client: Option<&shaderd_client>) -> shaderd_status {
    guard(|| Ok(blocking::wait(session(client)?.flush())?))
}

/// Rises when the guest's translator changes, by an upgrade or `shaderd bump`. Programs then forget
/// their translations by themselves. Those that you hold stay usable. It makes no call.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_generation(client: Option<&shaderd_client>, guest: shaderd_guest) -> u64 {
    contain(None, || Some(client?.0.generation(Guest::from_number(guest)?))).unwrap_or(0)
}
