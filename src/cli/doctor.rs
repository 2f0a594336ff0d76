//! `shaderd doctor`: tries what a client would, and says what stands in its way. It changes nothing.

use std::process::ExitCode;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::Result;
use serde::Serialize;
use shaderd_client::{Client, DaemonInfo, Error, Options};

use super::connect;
use super::report::{Escaped, Format};
use crate::config::{Settings, token};
use crate::lock::Lock;
use crate::platform::process::{self, Container};
use crate::platform::{directories, socket};

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Verdict {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    subject: &'static str,
    verdict: Verdict,
    message: String,
}

#[derive(Default, Serialize)]
struct Report {
    problems: usize,
    findings: Vec<Finding>,
}

pub async fn run(format: Format) -> Result<ExitCode> {
    let mut report = Report::default();
    if let Some(settings) = report.check("configuration", Settings::load()) {
        let state = if settings.file.exists() {
            "is sound"
        } else {
            "does not exist, so the defaults hold"
        };
        report.add("configuration", Verdict::Ok, format!("{:?} {state}", settings.file));
        report.examine(&settings).await;
    }
    if directories::variable("SHADERD_TCP").is_some() {
        report.reach_over_tcp("SHADERD_TCP", Options::default()).await;
    }
    format.print(&report)?;
    Ok(if report.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn reach(mut options: Options) -> Result<Client, Error> {
    (options.start, options.timeout) = (false, PATIENCE);
    Client::open(&options).await
}

impl Report {
    fn add(&mut self, subject: &'static str, verdict: Verdict, message: String) {
        self.problems += usize::from(verdict == Verdict::Problem);
        self.findings.push(Finding { subject, verdict, message });
    }

    fn check<T>(&mut self, subject: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(subject, Verdict::Problem, format!("{error:#}"))).ok()
    }

    async fn examine(&mut self, settings: &Settings) {
        let socket = &settings.socket;
        if self.check("socket", socket::check_path(socket)).is_none() {
            return;
        }
        let mut options = Options::default();
        options.socket = Some(socket.clone());
        let holder = Lock::holder(&socket::lock_path(socket));
        let problem = match (reach(options).await, holder) {
            (Ok(client), _) => return self.examine_running(client.daemon(), settings).await,
            (Err(Error::NotRunning { .. }), None) => return self.examine_absent(settings),
            (Err(Error::NotRunning { .. }), Some(holder)) => format!(
                "{holder} does not listen there. Unless it is just stopping, its socket was deleted: end it"
            ),
            (Err(Error::Timeout(time)), Some(holder)) => format!(
                "{holder} has not answered in {time:?}. It may be rebuilding its index, or suspended"
            ),
            (Err(Error::Timeout(_) | Error::Unavailable(_)), None) => {
                format!("something listens at {socket:?}, and does not answer as shaderd would")
            }
            (Err(error), _) => error.to_string(),
        };
        self.add("daemon", Verdict::Problem, problem);
    }

    async fn examine_running(&mut self, daemon: &DaemonInfo, settings: &Settings) {
        let DaemonInfo { build, pid, .. } = daemon;
        self.add(
            "daemon",
            Verdict::Ok,
            format!("build {build}, process {pid}, answers at {:?}", settings.socket),
        );
        for surprise in connect::surprises(daemon, &settings.store) {
            self.add("daemon", Verdict::Note, surprise);
        }
        match (settings.tcp, &daemon.tcp_address) {
            (_, Some(address)) => {
                let Some(token) = self.check("tcp", token::read(&settings.token_file)) else {
                    return;
                };
                let mut options = Options::default();
                (options.tcp, options.token) = (Some(address.clone()), Some(token));
                self.reach_over_tcp(address, options).await;
            }
            (Some(address), None) => {
                let causes = "the port was taken, or the daemon is older than that setting";
                self.add(
                    "tcp",
                    Verdict::Problem,
                    format!("the daemon does not listen on {address}: {causes}"),
                );
            }
            (None, None) => {}
        }
    }

    async fn reach_over_tcp(&mut self, name: &str, options: Options) {
        match reach(options).await {
            Ok(_) => self.add("tcp", Verdict::Ok, format!("{name} answers to the token")),
            Err(error) => self.add("tcp", Verdict::Problem, format!("{name}: {error}")),
        }
    }

    /// Whether a client could start one.
    fn examine_absent(&mut self, Settings { socket, store, .. }: &Settings) {
        self.add("daemon", Verdict::Note, format!("none is running at {socket:?}"));
        let log = fs::read(socket::log_path(socket)).unwrap_or_default();
        if let Some(line) = String::from_utf8_lossy(&log).lines().last() {
            self.add("daemon", Verdict::Note, format!("the last one's log ends: {line}"));
        }
        if let Some(container) = process::container() {
            let advice = match container {
                Container::Flatpak => {
                    "this is a Flatpak: `flatpak override --user --filesystem=xdg-run/shaderd:create APP`"
                }
                Container::Steam => {
                    "this is Steam's container: `PRESSURE_VESSEL_FILESYSTEMS_RW=$XDG_RUNTIME_DIR/shaderd %command%` as launch options"
                }
            };
            self.add(
                "socket",
                Verdict::Problem,
                format!("{advice} lets it see a daemon that runs outside"),
            );
        }
        self.check("socket", socket::check_directory(socket));
        for (subject, directory) in [("socket", &socket.with_file_name("")), ("store", store)] {
            if let Err(error) = process::check_writable(directory) {
                self.add(
                    subject,
                    Verdict::Problem,
                    format!("cannot write in {directory:?}: {error}"),
                );
            }
        }
        if let Some(holder) = Lock::holder(&store.join("lock")) {
            let advice =
                "SHADERD_SOCKET or XDG_RUNTIME_DIR differs here from where that was started";
            self.add("store", Verdict::Problem, format!("it is in use by {holder}: {advice}"));
        }
        match shaderd_client::installed_daemon() {
            Some(program) => {
                self.add("program", Verdict::Ok, format!("a client would start {program:?}"))
            }
            None => {
                let message =
                    "shaderd is not on PATH or in ~/.local/bin, so no emulator can start it";
                self.add("program", Verdict::Note, message.to_owned());
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { subject, verdict, message } in &self.findings {
            writeln!(f, "{verdict:<9}{subject:<15}{}", Escaped(message))?;
        }
        match self.problems {
            0 => f.write_str("no problem found"),
            1 => f.write_str("1 problem"),
            count => write!(f, "{count} problems"),
        }
    }
}
