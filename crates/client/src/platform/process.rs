//! Starting a daemon.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::Error;

const PROGRAM: &str = "shaderd";
/// `EX_TEMPFAIL`, with which `serve` says that another daemon has the socket.
const SOCKET_HELD: i32 = 75;
const LAST_WORDS_BYTES: u64 = 64 << 10;

/// A daemon that this process started. It outlives this value, and this process.
pub(crate) struct DaemonProcess {
    /// `None` once it has ended.
    child: Option<Child>,
    last_words: File,
}

impl DaemonProcess {
    pub fn spawn(
        program: Option<&Path>,
        socket: &Path,
        store: Option<&Path>,
    ) -> Result<Self, Error> {
        let program = program
            .map(Path::to_owned)
            .or_else(|| beside_this_program().or_else(installed_daemon))
            .ok_or_else(|| {
                Error::Start(format!(
                    "{PROGRAM} is not beside this program, on PATH or in ~/.local/bin"
                ))
            })?;
        let spawn = || -> io::Result<Self> {
            let last_words = File::from(memfd_create(PROGRAM, MemfdFlags::CLOEXEC)?);
            // The daemon detaches itself. Doing it here would take a fork, which stalls a process
            // as large as an emulator.
            let mut command = Command::new(&program);
            command.args(["serve", "--auto"]).env("SHADERD_SOCKET", socket);
            command.envs(store.map(|store| ("SHADERD_STORE", store)));
            // Game launchers inject overlays with this variable.
            command.env_remove("LD_PRELOAD").current_dir("/");
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(last_words.try_clone()?);
            Ok(Self { child: Some(command.spawn()?), last_words })
        };
        spawn().map_err(|error| Error::Start(format!("{program:?}: {error}")))
    }

    /// Fails with the daemon's last words if it could not start, unless another won the socket.
    pub fn is_alive(&mut self) -> Result<bool, Error> {
        let status = match self.child.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => return Ok(true),
            Some(Ok(status)) => status,
            // A process that ignores SIGCHLD is told only that its child has gone.
            Some(Err(_)) | None => None,
        };
        self.child = None;
        if status.is_some_and(|status| status.success() || status.code() == Some(SOCKET_HELD)) {
            return Ok(false);
        }
        let mut text = Vec::new();
        let mut file = &self.last_words;
        let _ = file.rewind().and_then(|()| file.take(LAST_WORDS_BYTES).read_to_end(&mut text));
        match (String::from_utf8_lossy(&text).lines().last(), status) {
            (Some(line), _) => Err(Error::Start(line.trim_start_matches("shaderd: ").to_owned())),
            (None, Some(status)) => Err(Error::Start(format!("it ended with {status}"))),
            (None, None) => Ok(false),
        }
    }

    /// One that lost may still be trying the lock, and would take over after a `stop`.
    pub fn yield_to(mut self, winner: u32) {
        if let Some(mut loser) = self.child.take_if(|child| child.id() != winner) {
            let _ = loser.kill().and_then(|()| loser.wait());
        }
    }
}

/// Leaves no zombie behind.
impl Drop for DaemonProcess {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ =
                thread::Builder::new().name("shaderd-reaper".into()).spawn(move || child.wait());
        }
    }
}

fn beside_this_program() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.with_file_name(PROGRAM)).filter(|program| program.is_file())
}

/// A game launcher's PATH may lack the directory that an install without root uses.
pub fn installed_daemon() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter(|directory| directory.is_absolute());
    let local = env::home_dir().map(|home| home.join(".local/bin"));
    let directories = on_path.chain(local);
    directories.map(|directory| directory.join(PROGRAM)).find(|program| program.is_file())
}
