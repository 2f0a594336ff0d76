//! Runs the built commands against a private daemon. Cases are named as `TOOLCHAIN/CASE`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use shaderd_guest::Stage;
use shaderd_replay::corpus::Case;
use tempfile::TempDir;

const GUESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/corpus/guests");
const REPLAY: &str = env!("CARGO_BIN_EXE_shaderd-replay");

/// Cases that a driver is known to get wrong: how it names itself, the case, and what it lacks.
const DRIVER_FAULTS: [(&str, &str, &str); 2] = [
    ("Mesa 22.", "/flow_loop_carried", "correct uniform loads after a divergent loop"),
    ("Mesa 22.", "/hlsl_interpolation_modes", "correct interpolation at an offset"),
];

pub fn case(name: &str) -> PathBuf {
    Path::new(GUESTS).join(name)
}

pub fn load(name: &str) -> Case {
    Case::load(&case(name)).unwrap()
}

pub fn cases(toolchain: &str) -> Vec<String> {
    let entries = fs::read_dir(case(toolchain)).unwrap().map(Result::unwrap);
    let directories = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> =
        directories.map(|entry| format!("{toolchain}/{}", entry.file_name().display())).collect();
    names.sort();
    names
}

/// The first command starts the daemon, and dropping this stops it.
pub struct Rig {
    home: TempDir,
    shaderd: PathBuf,
    variables: Vec<(&'static str, &'static str)>,
}

impl Rig {
    pub fn new() -> Self {
        let shaderd = Path::new(REPLAY).with_file_name("shaderd");
        assert!(shaderd.is_file(), "shaderd is not built: run scripts/test");
        Self { home: TempDir::new().unwrap(), shaderd, variables: Vec::new() }
    }

    /// Sets an environment variable for each command.
    pub fn with_variable(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("SHADERD_SOCKET", self.home.path().join("socket"));
        command.env("SHADERD_STORE", self.home.path().join("store"));
        command.envs(self.variables.iter().copied());
        command
    }

    pub fn shaderd(&self, arguments: &[&str]) -> serde_json::Value {
        let output = self.command(&self.shaderd).args(arguments).arg("--json").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Also checks that the lines, the summary and the exit status agree.
    pub fn replay(&self, names: &[String], options: &[&str]) -> Run {
        let spirv = TempDir::new().unwrap();
        let mut command = self.command(REPLAY.as_ref());
        command.current_dir(GUESTS).args(names).args(options).arg("--spirv-out").arg(spirv.path());
        let output = command.output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let lines: Vec<_> = text.lines().collect();
        let log = String::from_utf8_lossy(&output.stderr);
        assert_eq!(lines.len(), names.len() + 1, "{log}(scripts/test installs what is needed)");
        eprint!("{log}");

        let (mut passed, mut failed, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for (name, line) in names.iter().cloned().zip(&lines) {
            let after = |start: String| line.strip_prefix(&start).map(str::to_owned);
            if let Some(reason) = after(format!("FAIL {name}: ")) {
                failed.push((name, reason));
            } else if let Some(feature) = after(format!("SKIP {name}: the device lacks ")) {
                skipped.push((name, feature));
            } else {
                assert_eq!(*line, format!("PASS {name}"));
                passed.push(name);
            }
        }
        let counts = [passed.len(), failed.len(), skipped.len()];
        let summary = format!("{} passed, {} failed, {} skipped", counts[0], counts[1], counts[2]);
        assert_eq!(lines[names.len()], summary);
        assert_eq!(output.status.code(), Some(i32::from(!failed.is_empty())));

        let mut not_run = Vec::new();
        for (_, program, lack) in DRIVER_FAULTS.iter().filter(|(driver, ..)| log.contains(driver)) {
            let spoilt = failed.extract_if(.., |(name, _)| name.ends_with(program));
            not_run.extend(spoilt.map(|(name, _)| (name, lack.to_string())));
        }
        report_skipped(&not_run);
        Run { passed, failed, skipped, spirv }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.command(&self.shaderd).arg("stop").output();
    }
}

pub struct Run {
    pub passed: Vec<String>,
    /// With the reason.
    pub failed: Vec<(String, String)>,
    /// With the feature.
    pub skipped: Vec<(String, String)>,
    spirv: TempDir,
}

impl Run {
    pub fn module(&self, name: &str, stage: Stage) -> PathBuf {
        let (folder, case) = name.rsplit_once('/').unwrap();
        let toolchain = folder.rsplit('/').next().unwrap();
        self.spirv.path().join(format!("{toolchain}.{case}.{stage}.spv"))
    }

    pub fn assert_no_failure(&self) {
        let lines: Vec<_> =
            self.failed.iter().map(|(name, why)| format!("{name}: {why}")).collect();
        assert!(lines.is_empty(), "{} cases failed:\n{}", lines.len(), lines.join("\n"));
    }

    /// Every stage of every case that ran must have left a module that `spirv-val` accepts.
    pub fn assert_valid(&self, environment: &str) {
        let mut complaints = Vec::new();
        for name in &self.passed {
            for stage in load(name).stages() {
                let module = self.module(name, stage);
                let result = spirv_tool("spirv-val", &["--target-env", environment], &module);
                complaints.extend(result.err().map(|why| format!("{name}, {stage} stage: {why}")));
            }
        }
        assert!(complaints.is_empty(), "invalid for {environment}:\n{}", complaints.concat());
    }
}

/// Its standard output, or its complaint.
pub fn spirv_tool(tool: &str, arguments: &[&str], module: &Path) -> Result<String, String> {
    let output = Command::new(tool).args(arguments).arg(module).output();
    let output = output.unwrap_or_else(|_| panic!("{tool} must be on PATH: run scripts/test"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Lists the cases that the driver cannot run. In CI there must be none.
pub fn report_skipped(skipped: &[(String, String)]) {
    // Not `eprintln!`, which a passing test would swallow.
    let mut log = io::stderr().lock();
    for (name, feature) in skipped {
        writeln!(log, "not run: {name}, as the driver lacks {feature}").unwrap();
    }
    assert!(skipped.is_empty() || env::var_os("CI").is_none(), "CI must run every case");
}
