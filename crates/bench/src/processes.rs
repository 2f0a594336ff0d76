//! The servers that are compared, each in a process of its own.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use shaderd_client::Client;

const REDIS: &str = "redis-server";
const START_TIME: Duration = Duration::from_secs(30);

/// Dropping it ends the process.
pub struct Server {
    child: Child,
    pub socket: PathBuf,
}

impl Server {
    /// The `shaderd` beside this program, with its socket and store in `home`.
    pub fn daemon(home: &Path) -> Result<Self> {
        let socket = home.join("socket");
        Self::start(shaderd(&socket)?.arg("serve").stderr(Stdio::null()), socket)
    }

    /// `None` if it is not installed.
    pub fn redis(home: &Path) -> Result<Option<Self>> {
        if Command::new(REDIS).arg("--version").output().is_err() {
            println!("{REDIS} is not installed, so nothing is compared with it\n");
            return Ok(None);
        }
        let (socket, mut command) = (home.join("redis"), Command::new(REDIS));
        command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket);
        Self::start(command.current_dir(home).stdout(Stdio::null()), socket).map(Some)
    }

    pub fn echo(home: &Path) -> Result<Self> {
        let socket = home.join("echo");
        Self::start(Command::new(env::current_exe()?).arg("echo").arg(&socket), socket)
    }

    fn start(command: &mut Command, socket: PathBuf) -> Result<Self> {
        let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let (mut server, start) = (Self { child, socket }, Instant::now());
        while UnixStream::connect(&server.socket).is_err() {
            if let Some(status) = server.child.try_wait()? {
                bail!("{command:?} ended with {status}");
            }
            ensure!(start.elapsed() < START_TIME, "{command:?} does not listen");
            thread::sleep(Duration::from_millis(1));
        }
        Ok(server)
    }

    /// A `shaderd` command that talks to this daemon.
    pub fn command(&self) -> Result<Command> {
        shaderd(&self.socket)
    }

    pub fn peak_megabytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(field.context("the kernel reports no peak")?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    /// Lets the daemon save its indexes, which dropping does not.
    pub async fn stop(mut self) -> Result<()> {
        Client::connect(&self.socket).await?.stop().await?;
        while self.child.try_wait()?.is_none() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

fn shaderd(socket: &Path) -> Result<Command> {
    let program = env::current_exe()?.with_file_name("shaderd");
    ensure!(program.is_file(), "{program:?} is missing: build the whole workspace");
    let mut command = Command::new(program);
    command
        .env("SHADERD_CONFIG", "/dev/null")
        .env_remove("SHADERD_MAX_SIZE")
        .env_remove("SHADERD_REMOTE");
    command.env("SHADERD_SOCKET", socket).env("SHADERD_STORE", socket.with_file_name("store"));
    Ok(command)
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The least that a local server can do: one blocking read and one write on each side.
pub struct Echo {
    stream: UnixStream,
    request: Vec<u8>,
    reply: Vec<u8>,
}

impl Echo {
    pub fn connect(server: &Server, request_bytes: usize, reply_bytes: usize) -> Result<Self> {
        let mut stream = UnixStream::connect(&server.socket)?;
        stream.write_all([request_bytes, reply_bytes].map(usize::to_ne_bytes).as_flattened())?;
        Ok(Self { stream, request: vec![0; request_bytes], reply: vec![0; reply_bytes] })
    }

    pub fn round_trip(&mut self) -> Result<Duration> {
        self.request[0] = self.request[0].wrapping_add(1);
        let start = Instant::now();
        self.stream.write_all(&self.request)?;
        self.stream.read_exact(&mut self.reply)?;
        let time = start.elapsed();
        ensure!(self.reply[0] == self.request[0], "the echo answered another request");
        Ok(time)
    }
}

/// Serves one connection at a time.
pub fn serve_echo(socket: &Path) -> Result<()> {
    for stream in UnixListener::bind(socket)?.incoming() {
        // It ends when the client leaves.
        let _ = answer(stream?);
    }
    Ok(())
}

fn answer(mut stream: UnixStream) -> Result<()> {
    let mut sizes = [[0; size_of::<usize>()]; 2];
    stream.read_exact(sizes.as_flattened_mut())?;
    let [mut request, mut reply] = sizes.map(|size| vec![0; usize::from_ne_bytes(size)]);
    loop {
        stream.read_exact(&mut request)?;
        reply[0] = request[0];
        stream.write_all(&reply)?;
    }
}
