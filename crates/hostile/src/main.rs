//! The long runs: see `docs/reliability.md`.

mod growth;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, panic};

use shaderd_hostile::large::dumps;
use shaderd_hostile::{Target, mutants};

const USAGE: &str = "\
shaderd-hostile seed TARGET DIR           writes a fuzzer's first inputs
shaderd-hostile check TARGET PATH...      runs inputs, and spirv-val on what they give
shaderd-hostile mutate TARGET COUNT DIR   the same for mutants, and keeps those that fail
shaderd-hostile growth [FILTER]           measures time and memory at three sizes
shaderd-hostile dump FORMAT COUNT DIR     writes a dump of so many programs";

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    run(&Vec::from_iter(arguments.iter().map(String::as_str))).unwrap_or_else(|| {
        eprintln!("{USAGE}");
        ExitCode::from(2)
    })
}

fn run(arguments: &[&str]) -> Option<ExitCode> {
    match *arguments {
        ["seed", target, folder] => {
            for (number, seed) in target.parse::<Target>().ok()?.seeds().iter().enumerate() {
                write(Path::new(folder).join(format!("seed-{number}")), seed);
            }
        }
        ["check", target, ref paths @ ..] => {
            let paths = Vec::from_iter(paths.iter().map(PathBuf::from));
            let files = shaderd_dumps::walk(&paths).map(Result::unwrap);
            let inputs = files.map(|path| (fs::read(&path).unwrap(), path));
            return Some(check(target.parse().ok()?, inputs));
        }
        ["mutate", target, count, folder] => {
            let (target, count): (Target, usize) = (target.parse().ok()?, count.parse().ok()?);
            let (seeds, folder) = (target.seeds(), Path::new(folder));
            let paths = (0..count).map(|number| folder.join(format!("{target}-{number}")));
            return Some(check(target, mutants(&seeds, count as u64).zip(paths)));
        }
        ["growth"] => growth::table(""),
        ["growth", filter] => growth::table(filter),
        ["cost", subject, size, folder] => growth::cost(subject, size.parse().ok()?, folder),
        ["dump", format, count, folder] => {
            for (path, bytes) in dumps::dump(format.parse().ok()?, count.parse().ok()?) {
                write(Path::new(folder).join(path), &bytes);
            }
        }
        _ => return None,
    }
    Some(ExitCode::SUCCESS)
}

/// An input that fails is left at its path.
fn check(target: Target, inputs: impl Iterator<Item = (Vec<u8>, PathBuf)>) -> ExitCode {
    let (mut count, mut valid, mut failed) = (0, 0, 0);
    for (input, path) in inputs {
        count += 1;
        match panic::catch_unwind(|| target.check_and_validate(&input)) {
            Ok(is_translated) => valid += u32::from(is_translated),
            Err(_) => {
                failed += 1;
                eprintln!("failed: {}", path.display());
                write(path, &input);
            }
        }
    }
    println!("{target}: {count} inputs, {valid} gave valid SPIR-V, {failed} failed");
    ExitCode::from(u8::from(failed > 0))
}

fn write(path: PathBuf, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, bytes)).unwrap();
}
