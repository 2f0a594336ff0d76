//! The real binary as a daemon, and what the system says of its process.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use shaderd_client::{Client, Stats};

use crate::sandbox::{Process, Sandbox, until};

/// Killed when dropped. Its log is the sandbox's file `log`.
pub struct Served {
    pub client: Client,
    pub process: Process,
}

impl Served {
    pub async fn start(sandbox: &Sandbox) -> Self {
        Self::by(sandbox, &mut sandbox.command(&["serve"])).await
    }

    pub async fn by(sandbox: &Sandbox, command: &mut Command) -> Self {
        let mut process = Self::spawn(sandbox, command);
        let connect = async || {
            assert_eq!(process.0.try_wait().unwrap(), None, "{}", log(sandbox));
            Client::connect(sandbox.socket()).await.ok()
        };
        Self { client: until(connect).await, process }
    }

    pub fn spawn(sandbox: &Sandbox, command: &mut Command) -> Process {
        Process(command.stderr(File::create(sandbox.path("log")).unwrap()).spawn().unwrap())
    }

    /// Sets a soft limit, or lifts it.
    pub fn limit(&self, resource: Resource, limit: Option<u64>) {
        let maximum = getrlimit(resource).maximum;
        let limits = Rlimit { current: limit.or(maximum), maximum };
        prlimit(Some(Pid::from_child(&self.process.0)), resource, limits).unwrap();
    }

    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.process.0.id()).into()
    }

    /// The directory of each under `/proc`.
    pub fn threads(&self) -> Vec<PathBuf> {
        fs::read_dir(self.proc("task")).unwrap().flatten().map(|entry| entry.path()).collect()
    }

    /// The most that has been resident, in bytes.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(self.proc("status")).unwrap();
        let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kilobytes.parse::<u64>().unwrap() << 10
    }

    pub async fn stats(&self) -> Stats {
        self.client.stats().await.unwrap()
    }

    /// Waits until nothing is pending.
    pub async fn settled(&self) -> Stats {
        until(async || Some(self.stats().await).filter(|stats| stats.pending == 0)).await
    }

    pub async fn stop(mut self) {
        self.client.stop().await.unwrap();
        drop(self.client);
        assert_eq!(self.process.exit_code().await, Some(0));
    }
}

pub fn log(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("log")).unwrap()
}
