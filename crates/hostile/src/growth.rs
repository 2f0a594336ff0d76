//! Measures how time and memory grow with a shader or a dump. Each size has a process of its own.

use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use shaderd_dumps::Contents;
use shaderd_guest::{Request, SubgroupSizes};
use shaderd_hostile::large::dumps::{self, Format};
use shaderd_hostile::large::{self, Language, Shape};
use shaderd_hostile::{State, settle};
use strum::VariantArray;

/// Prints a row for each subject that contains `filter`.
pub fn table(filter: &str) {
    let measure = |subject: &str, size: u32, folder: &Path| {
        let mut command = Command::new(env::current_exe().unwrap());
        let output =
            command.args(["cost", subject, &size.to_string()]).arg(folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        format!("{size}: {}", String::from_utf8_lossy(&output.stdout).trim())
    };
    let row = |subject: String, sizes: [u32; 3], format: Option<Format>| {
        let cell = |size| {
            let folder = tempfile::tempdir().unwrap();
            for (path, bytes) in format.map(|format| dumps::dump(format, size)).unwrap_or_default()
            {
                fs::write(folder.path().join(path), bytes).unwrap();
            }
            measure(&subject, size, folder.path())
        };
        if subject.contains(filter) {
            println!("| {subject} | {} |", sizes.map(cell).join(" | "));
        }
    };
    for language in Language::VARIANTS {
        for shape in Shape::VARIANTS {
            let sizes = match shape {
                Shape::Calls => [7, 10, 13],
                Shape::NestedLoops => [6, 20, 60],
                _ => [100, 1000, 10_000],
            };
            row(format!("{language}/{shape}"), sizes, None);
        }
    }
    for &format in Format::VARIANTS {
        row(format!("dump/{format}"), [1000, 10_000, 100_000], Some(format));
    }
}

pub fn cost(subject: &str, size: u32, folder: &str) {
    let (language, shape) = subject.split_once('/').unwrap();
    let Ok(language) = language.parse() else { return report(|| read(folder)) };
    let mut request = Request::new(vec![large::shader(language, shape.parse().unwrap(), size)]);
    // Narrower than any guest's wave, which is the harder case.
    request.host.subgroup_sizes = SubgroupSizes { min: 8, max: 8 };
    report(|| match settle(&mut request, &mut State::new(0)) {
        Ok(_) => String::new(),
        Err(refusal) => format!(", {refusal}"),
    });
}

/// All that `prewarm` does before it asks the daemon.
fn read(folder: &str) -> String {
    let mut programs = 0;
    let _ = shaderd_dumps::scan(&[folder.into()], &mut |found| {
        if let Contents::Program(program) = found.contents {
            programs += u32::from(!program.shaders_with_facts().is_empty());
        }
        ControlFlow::Continue(())
    });
    format!(", {programs} read")
}

fn report(work: impl FnOnce() -> String) {
    let start = processor_time();
    let remark = work();
    let milliseconds = 1e3 * (processor_time() - start).as_secs_f64();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kib: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    println!("{milliseconds:.1} ms, {} MiB{remark}", kib >> 10);
}

fn processor_time() -> Duration {
    // The kernel brings the figure up to date when the thread stops.
    thread::sleep(Duration::from_millis(1));
    let line = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())
}
