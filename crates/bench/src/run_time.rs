//! `shaderd-bench run`

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::time::ClockId;
use shaderd_guest::{Module, Request};
use shaderd_replay::corpus::Case;
use shaderd_replay::glsl::{self, Glsl};
use shaderd_replay::guests::{self, Machine};
use shaderd_replay::vulkan::{self, Gpu, Job, Pass, Restrictions, Targets};

use crate::cases;
use crate::rows::{Row, Target};
use crate::samples::read_clock;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Where to keep the compiled GLSL. glslangValidator is needed only for what is not there
    #[arg(long, value_name = "DIR")]
    glsl_spirv: Option<PathBuf>,
    /// How often the translation and the GLSL take turns
    #[arg(long, value_name = "N", default_value = "15")]
    runs: NonZeroU32,
    /// The work is multiplied until the GLSL takes about this long
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 10)]
    length: u64,
    /// Use this process's CPU time, not timestamps: for a software driver on a busy machine
    #[arg(long)]
    cpu_time: bool,
}

/// Runs the cases whose program is tagged `benchmark`.
pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let temporary = tempfile::tempdir()?;
    let spirv = options.glsl_spirv.as_deref().unwrap_or(temporary.path());
    fs::create_dir_all(spirv).with_context(|| format!("cannot create {spirv:?}"))?;
    let gpu = Gpu::open(Restrictions::default())?;
    println!(
        "{}\n\n{:32}{:>8}{:>12}{:>12}{:>8}",
        gpu.name(),
        "",
        "copies",
        "shaderd µs",
        "GLSL µs",
        "ratio"
    );

    let (mut ratios, mut failures) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for folder in paths.iter().flat_map(|path| cases::find(path)) {
        let case = Case::load(&folder)?;
        if !case.program.tags.iter().any(|tag| tag == "benchmark") {
            continue;
        }
        let folder = folder.canonicalize()?;
        let [toolchain, program] = [folder.parent(), Some(&*folder)]
            .map(|path| path.and_then(Path::file_name).unwrap_or_default().display().to_string());
        let name = format!("{toolchain}/{program}");
        match compare(&gpu, &case, spirv, options) {
            Ok((copies, times)) => {
                let [ours, direct] = times.map(|time| time.as_secs_f64() * 1e6);
                println!("{name:32}{copies:8}{ours:12.0}{direct:12.0}{:8.2}", ours / direct);
                ratios.entry(toolchain).or_default().push(ours / direct);
            }
            Err(error) => {
                println!("{name:32}failed: {error:#}");
                failures += 1;
            }
        }
    }

    ensure!(failures == 0, "{failures} cases failed");
    ensure!(!ratios.is_empty(), "found no case that is tagged `benchmark`");
    let rows = ratios.iter().flat_map(|(toolchain, ratios)| {
        let worst = ratios.iter().copied().fold(0.0, f64::max);
        [("geometric mean", geometric_mean(ratios), 1.1), ("worst", worst, 1.5)].map(
            |(of, ratio, most)| {
                Row::new(format!("Run time, {of}: {toolchain} / GLSL"), ratio, Target::AtMost(most))
            },
        )
    });
    Ok(rows.collect())
}

/// How many copies ran, and the least time of the translation and of the GLSL.
fn compare(
    gpu: &Gpu,
    case: &Case,
    spirv: &Path,
    options: &Options,
) -> Result<(u32, [Duration; 2])> {
    let (guest, reference) = (guests::load(case)?, Glsl(&case.inputs));
    let mut request = Request { host: gpu.host(), ..Request::new(case.shaders()?) };
    let ours = cases::translate(&mut request, guest.as_ref())?;
    let direct = glsl::modules(&case.program_directory, spirv)?;
    let passes = [
        checked(gpu, case, &ours, guest.as_ref())?,
        checked(gpu, case, &direct, &reference).context("the GLSL")?,
    ];
    let jobs = Job::prepare(gpu, &passes, &case.inputs)?;
    let time = |job: &Job, copies| {
        let start = read_clock(ClockId::ProcessCPUTime);
        let stamped = job.time(copies)?;
        anyhow::Ok(if options.cpu_time {
            read_clock(ClockId::ProcessCPUTime) - start
        } else {
            stamped
        })
    };

    // A driver may compile at the first use.
    jobs.iter().try_for_each(|job| job.time(1).map(drop))?;
    let (mut copies, most) = (1, jobs[1].most_copies());
    while copies < most
        && time(&jobs[1], copies)?.min(time(&jobs[1], copies)?)
            < Duration::from_millis(options.length)
    {
        copies = most.min(2 * copies);
    }
    let mut least = [Duration::MAX; 2];
    for _ in 0..options.runs.get() {
        for (least, job) in least.iter_mut().zip(&jobs) {
            *least = time(job, copies)?.min(*least);
        }
    }
    Ok((copies, least))
}

/// Only what gives the expected result is timed.
fn checked<'a>(
    gpu: &Gpu,
    case: &Case,
    modules: &'a [Module],
    guest: &'a dyn Machine,
) -> Result<Pass<'a>> {
    let result = vulkan::execute(gpu, modules, guest, &case.program, &case.inputs)?;
    if let Some(mismatch) = case.program.mismatch(&result) {
        bail!(mismatch);
    }
    Ok(Pass { modules, guest, work: case.program.work, targets: Targets::default() })
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
