//! A process for each case, so that a driver that crashes or hangs fails that case alone.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use shaderd_replay::Verdict;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use crate::options::Options;

/// Starts the child's line of standard output, which it shares with drivers and layers.
const MARK: &str = "shaderd-replay verdict: ";

/// A verdict for each case, in order.
pub fn start_all(options: &Options) -> Result<Vec<JoinHandle<Verdict>>> {
    let jobs = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
    let slots = Arc::new(Semaphore::new(jobs.get().min(options.cases.len())));
    let limit = options.time_limit();
    let program = std::env::current_exe()?;
    let mut stems = HashSet::new();
    let start = |case: &Path| {
        let mut command = Command::new(&program);
        command.args(["--child", "--vulkan", &options.vulkan]);
        for feature in options.restrictions().hidden {
            command.arg(format!("--without={feature}"));
        }
        if let Some(directory) = &options.spirv_out {
            let mut argument = OsString::from("--spirv-out=");
            argument.push(directory.join(unique_stem(case, &mut stems)));
            command.arg(argument);
        }
        command.arg("--").arg(case);
        // Lavapipe's disk cache would serve code that was compiled for another width.
        if std::env::var_os("LP_NATIVE_VECTOR_WIDTH").is_some() {
            command.env("MESA_SHADER_CACHE_DISABLE", "true");
        }
        let slots = slots.clone();
        tokio::spawn(async move {
            let _slot = slots.acquire().await;
            run(command, limit).await
        })
    };
    Ok(options.cases.iter().map(AsRef::as_ref).map(start).collect())
}

/// The child's side: hands its verdict to the parent.
pub fn report(verdict: &Verdict) -> Result<()> {
    Ok(writeln!(io::stdout(), "\n{MARK}{}", serde_json::to_string(verdict)?)?)
}

async fn run(mut command: Command, limit: Duration) -> Verdict {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let finished = async { command.spawn()?.wait_with_output().await };
    let output = match tokio::time::timeout(limit, finished).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => return Verdict::Fail(format!("cannot run its process: {error}")),
        Err(_) => return Verdict::Fail(format!("no result after {limit:?}")),
    };
    let mut verdict = None;
    for line in String::from_utf8_lossy(&output.stdout).lines().filter(|line| !line.is_empty()) {
        match line.strip_prefix(MARK) {
            Some(json) => verdict = serde_json::from_str(json).ok(),
            None => eprintln!("{}", crate::printable(line)),
        }
    }
    // The verdict comes after the device is closed, so a later crash is not the case's doing.
    verdict.unwrap_or_else(|| Verdict::Fail(format!("its process crashed ({})", output.status)))
}

/// `TOOLCHAIN.CASE`, with a number if another case has taken that.
fn unique_stem(case: &Path, taken: &mut HashSet<OsString>) -> OsString {
    let case = case.canonicalize().unwrap_or_else(|_| case.to_owned());
    let names = [case.parent().and_then(Path::file_name), case.file_name()];
    let base = names.map(Option::unwrap_or_default).join(".".as_ref());
    let mut stem = base.clone();
    for number in 2.. {
        if taken.insert(stem.clone()) {
            break;
        }
        stem.clone_from(&base);
        stem.push(format!("-{number}"));
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, limit: Duration) -> Verdict {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, limit).await
    }

    #[tokio::test]
    async fn a_crash_or_a_hang_is_a_failure() {
        let long = Duration::from_secs(60);
        let chatty = format!("echo from a layer; echo '{MARK}\"Pass\"'");
        assert_eq!(shell(&chatty, long).await, Verdict::Pass);
        let crashed = Verdict::Fail("its process crashed (signal: 9 (SIGKILL))".into());
        assert_eq!(shell("kill -9 $$", long).await, crashed);
        let hung = Verdict::Fail("no result after 50ms".into());
        assert_eq!(shell("exec sleep 60", Duration::from_millis(50)).await, hung);
    }

    #[test]
    fn cases_of_one_name_keep_their_modules_apart() {
        let mut taken = HashSet::new();
        let stems = ["a/fxc5/blur", "a/uam/blur", "b/fxc5/blur/"]
            .map(|case| unique_stem(case.as_ref(), &mut taken));
        assert_eq!(stems, ["fxc5.blur", "uam.blur", "fxc5.blur-2"]);
    }
}
