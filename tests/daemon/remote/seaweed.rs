//! A real S3 server on loopback, and daemons that can reach nothing else.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::relay::Relay;
use crate::sandbox::{Process, Sandbox, until};
use crate::served::Served;

pub const KEY_ID: &str = "TESTKEYIDTESTKEYID";
pub const SECRET: &str = "test/secret+test/secret";
const PORTS: [&str; 8] = [
    "s3.port",
    "filer.port",
    "master.port",
    "volume.port",
    "s3.port.grpc",
    "filer.port.grpc",
    "master.port.grpc",
    "volume.port.grpc",
];

pub struct Seaweed {
    process: Option<Process>,
    ports: [u16; 8],
    home: Sandbox,
}

/// Below those that the system hands out, so that no other socket gets it meanwhile.
fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 400 * 50) as u16;
    let mut ports = std::iter::repeat_with(|| first + TRIED.fetch_add(1, Relaxed));
    ports.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}

impl Seaweed {
    /// With the bucket `games`.
    pub async fn start() -> Self {
        let home = Sandbox::new();
        let credentials = json!([{ "accessKey": KEY_ID, "secretKey": SECRET }]);
        let identity = json!({ "name": "test", "credentials": credentials, "actions": ["Admin"] });
        home.write("s3.json", json!({ "identities": [identity] }).to_string());
        let mut seaweed = Self { process: None, ports: PORTS.map(|_| free_port()), home };
        seaweed.resume().await;
        seaweed
    }

    pub async fn resume(&mut self) {
        let mut weed = Command::new("weed");
        weed.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        weed.current_dir(self.home.path("")).env("HOME", self.home.path(""));
        weed.args(["server", "-ip=127.0.0.1", "-master.telemetry=false", "-dir=.", "-s3"]);
        weed.args(["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"]);
        weed.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-volume.max=100"]);
        weed.args([
            "-volume.minFreeSpace=0",
            "-master.raftHashicorp",
            "-master.electionTimeout=1s",
        ]);
        weed.args(PORTS.iter().zip(self.ports).map(|(name, port)| format!("-{name}={port}")));
        let log = File::create(self.home.path("log")).unwrap();
        let spawned = weed.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let mut process = Process(spawned.expect("scripts/test installs weed, of SeaweedFS"));
        // A write shows that every part is up, and makes the bucket.
        let [s3, filer, ..] = self.ports;
        until(async || {
            let log = || fs::read_to_string(self.home.path("log")).unwrap();
            assert_eq!(process.0.try_wait().unwrap(), None, "{}", log());
            (log().contains("Start Seaweed S3 API Server")
                && ask(s3, "GET /status")?.contains(" 200 ")
                && ask(filer, "PUT /buckets/games/ready")?.contains(" 201 "))
            .then_some(())
        })
        .await;
        self.process = Some(process);
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn relay(&self) -> Relay {
        Relay::to(self.ports[0])
    }
}

/// Its sockets in `/tmp` cannot be put elsewhere.
impl Drop for Seaweed {
    fn drop(&mut self) {
        self.kill();
        for (name, port) in PORTS.iter().zip(self.ports).skip(4) {
            let part = name.split('.').next().unwrap();
            let _ = fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{port}.sock"));
        }
    }
}

fn ask(port: u16, request: &str) -> Option<String> {
    let (mut stream, mut response) =
        (TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?, String::new());
    write!(stream, "{request} HTTP/1.0\r\nContent-Length: 1\r\n\r\n.").ok()?;
    stream.read_to_string(&mut response).ok()?;
    response.lines().next().map(Into::into)
}

pub struct Machine {
    pub daemon: Served,
    pub sandbox: Sandbox,
}

impl Machine {
    /// Its environment has the endpoint and the credentials, and no proxy or profile of this user's.
    pub async fn start(relay: &Relay, prefix: &str, settings: &str) -> Self {
        Self::with(relay, prefix, settings, &[]).await
    }

    pub async fn with(
        relay: &Relay,
        prefix: &str,
        settings: &str,
        variables: &[(&str, &str)],
    ) -> Self {
        let sandbox = Sandbox::new();
        let timeout =
            if settings.contains("remote_timeout") { "" } else { "remote_timeout = '5m'" };
        sandbox.configure(&format!("remote = 's3://games/{prefix}'\n{timeout}\n{settings}"));
        let mut serve = Command::new(env!("CARGO_BIN_EXE_shaderd"));
        serve.arg("serve").env_clear().env("HOME", sandbox.path("home"));
        serve.env("SHADERD_SOCKET", sandbox.socket()).env("SHADERD_STORE", sandbox.store());
        serve.env("AWS_ENDPOINT_URL", relay.url()).env("AWS_EC2_METADATA_DISABLED", "true");
        serve.env("AWS_ACCESS_KEY_ID", KEY_ID).env("AWS_SECRET_ACCESS_KEY", SECRET);
        Self { daemon: Served::by(&sandbox, serve.envs(variables.iter().copied())).await, sandbox }
    }

    pub fn remote(&self, command: &str) -> serde_json::Value {
        self.sandbox.json(&["remote", command])
    }
}
