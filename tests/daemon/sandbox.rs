//! A temporary socket and store, and the `shaderd` binary pointed at them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use shaderd_client::Client;
use tempfile::TempDir;
use walkdir::WalkDir;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn socket(&self) -> PathBuf {
        self.path("run/shaderd/socket")
    }

    pub fn store(&self) -> PathBuf {
        self.path("my store")
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn configure(&self, text: &str) {
        self.write("home/.config/shaderd/config.toml", text);
    }

    /// Even its defaults lie in the sandbox, which is also its working directory.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("SHADERD_SOCKET", self.socket()).env("SHADERD_STORE", self.store());
        command.env("XDG_RUNTIME_DIR", self.path("run")).env("HOME", self.path("home"));
        for inherited in [
            "XDG_DATA_HOME",
            "XDG_CONFIG_HOME",
            "SHADERD_CONFIG",
            "SHADERD_MAX_SIZE",
            "SHADERD_REMOTE",
        ] {
            command.env_remove(inherited);
        }
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_shaderd"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The report of a command that must succeed.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let ran = Ran::of(self.command(arguments).arg("--json"));
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        let mut command = self.command(arguments);
        Process(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Waits for a daemon that is starting.
    pub async fn client(&self) -> Client {
        until(async || Client::connect(self.socket()).await.ok()).await
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let stop = self.run(&["stop"]);
        assert!(stop.code == 0 || thread::panicking(), "{stop:?}");
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code().expect("no signal ended it"), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn assert_says(&self, code: i32, message: &str) {
        assert!(self.code == code && self.stderr.contains(message), "{self:?}");
    }
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        until(async || self.0.try_wait().unwrap()).await.code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub async fn until<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(result) = attempt().await {
            return result;
        }
        assert!(Instant::now() < deadline, "waited in vain");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub fn counts<const N: usize>(report: &Value, keys: [&str; N]) -> [u64; N] {
    keys.map(|key| report[key].as_u64().unwrap_or_else(|| panic!("no {key} in {report}")))
}

/// Translated, cached, failed and skipped, which must add up.
pub fn prewarmed(report: &Value) -> [u64; 4] {
    let outcomes = counts(report, ["translated", "cached", "failed", "skipped"]);
    assert_eq!(report["programs"], outcomes.iter().sum::<u64>());
    outcomes
}

/// A path among the sample dumps.
pub fn sample(name: &str) -> String {
    format!("{}/tests/corpus/dumps/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Each file under `root`, with its content.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(root).unwrap().into(), fs::read(path).unwrap());
    paths.filter(|path| path.is_file()).map(read).collect()
}
