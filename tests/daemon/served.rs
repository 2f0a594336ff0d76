//! The real binary as a daemon, and what the system says of its process.

use std::fs::{self, File};
use std::process::Command;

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
        let log = File::create(sandbox.path("log")).unwrap();
        let mut process = Process(command.stderr(log).spawn().unwrap());
        let connect = async || {
            assert_eq!(process.0.try_wait().unwrap(), None, "{}", self::log(sandbox));
            Client::connect(sandbox.socket()).await.ok()
        };
        Self { client: until(connect).await, process }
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
