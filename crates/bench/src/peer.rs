//! Another translator, which times itself.

use std::num::NonZeroU32;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::translation::Cost;
use crate::workload::Item;

/// Files in one run of the peer, which keeps its arguments within the system's limit.
const BATCH: usize = 1000;

/// A cost for each item that the peer translates.
pub fn measure(command: &str, items: &[Item], passes: NonZeroU32) -> Result<Vec<Option<Cost>>> {
    let mut costs = Vec::new();
    for batch in items.chunks(BATCH) {
        let paths: Vec<_> = batch.iter().map(|item| item.path.as_path()).collect();
        let output = Command::new("sh")
            .args(["-c", &format!("{command} \"$@\""), "peer"])
            .args(&paths)
            .env("SHADERD_BENCH_PASSES", passes.to_string())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run the peer")?;
        ensure!(output.status.success(), "the peer ended with {}", output.status);
        costs.extend(parse(&output.stdout, &paths)?);
    }
    Ok(costs)
}

fn parse(mut output: &[u8], paths: &[&Path]) -> Result<Vec<Option<Cost>>> {
    let cost = |path: &&Path| {
        take_line(&mut output, path)
            .with_context(|| format!("the peer did not print NANOSECONDS OUTPUT_BYTES {path:?}"))
    };
    paths.iter().map(cost).collect()
}

fn take_line(output: &mut &[u8], path: &Path) -> Option<Option<Cost>> {
    let mut fields = output.splitn(3, |&byte| byte == b' ');
    let (time, bytes) =
        (str::from_utf8(fields.next()?).ok()?, str::from_utf8(fields.next()?).ok()?);
    *output = fields.next()?.strip_prefix(path.as_os_str().as_bytes())?.trim_ascii_start();
    if (time, bytes) == ("-", "-") {
        return Some(None);
    }
    let time = Duration::from_nanos(time.parse().ok()?);
    Some(Some(Cost { time, output_bytes: bytes.parse().ok()? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_has_its_line_in_turn() {
        let paths = [Path::new("a b.dxbc"), Path::new("c.dxbc")];
        let cost = Cost { time: Duration::from_nanos(1500), output_bytes: 64 };
        let costs = parse(b"1500 64 a b.dxbc\r\n- - c.dxbc", &paths).unwrap();
        assert_eq!(costs, [Some(cost), None]);
        for wrong in ["1500 64 a b.dxbc\n", "1 1 c.dxbc\n1 1 a b.dxbc\n", "1.5 - a b.dxbc\n"] {
            assert!(parse(wrong.as_bytes(), &paths).is_err(), "{wrong}");
        }
    }
}
