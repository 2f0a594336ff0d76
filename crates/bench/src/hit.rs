//! `shaderd-bench hit`

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use shaderd_client::{Client, Lookup, Reply, StageOutput};
use shaderd_guest::Module;
use shaderd_proto::{encode_dependencies, encode_modules, v1};

use crate::processes::{Echo, Server};
use crate::samples::Samples;
use crate::workload::{self, spirv_bytes};

#[derive(clap::Args)]
pub struct Options {
    /// Dump files, and folders of them, from which one shader is chosen
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Choose the shader whose SPIR-V is nearest this size
    #[arg(long, value_name = "BYTES", default_value_t = 8192)]
    size: usize,
    /// How often the daemon and the raw socket take turns
    #[arg(long, default_value = "40")]
    rounds: NonZeroU32,
    /// Round trips in each turn
    #[arg(long, default_value = "500")]
    calls: NonZeroU32,
    /// Fix where client and servers run. Otherwise the scheduler may treat the two pairs differently
    #[arg(long, value_name = "WHERE")]
    pin: Option<Placement>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Placement {
    /// On one core, where a round trip costs only processor time
    Together,
    /// On two, where each side must also wake the other's core
    Apart,
}

pub fn run(options: &Options) -> Result<()> {
    let items = workload::load(&options.paths)?;
    let translated = items.iter().filter_map(|item| Some((item, item.translate().ok()?)));
    let (item, modules) = translated
        .min_by_key(|(_, modules)| spirv_bytes(modules).abs_diff(options.size))
        .context("none of the shaders translates")?;
    println!("{:?}: {} bytes of SPIR-V\n", item.path, spirv_bytes(&modules));

    let home = tempfile::tempdir()?;
    let cores = options.pin.map(choose_cores).transpose()?;
    // The servers inherit this process's core.
    cores.iter().try_for_each(|[_, server]| sched_setaffinity(None, server))?;
    let (daemon, echo) = (Server::daemon(home.path())?, Server::echo(home.path())?);
    cores.iter().try_for_each(|[client, _]| sched_setaffinity(None, client))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let client = Client::connect(&daemon.socket).await?;
        let mut by_code = Lookup::new(item.request.clone());
        let outputs = client.resolve(&mut by_code, |_, _| None).await?;
        client.flush().await?;
        let name = |lookup: Lookup, output: &StageOutput| {
            lookup.by_digest(output.stage, output.identity.digest)
        };
        let by_digest = outputs.iter().fold(by_code.clone(), name);

        println!(
            "{:24}{:>10}{:>10}{:>12}{:>10}",
            "", "request B", "reply B", "median µs", "p99 µs"
        );
        for (title, lookup) in [("by code", by_code), ("by digest", by_digest)] {
            let sizes = (v1::LookupRequest::from(&lookup).encoded_len(), reply_bytes(&outputs));
            let mut raw = Echo::connect(&echo, sizes.0, sizes.1)?;
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            // Round 0 warms both up.
            for round in 0..=options.rounds.get() {
                for _ in 0..options.calls.get() {
                    ours.push(hit(&client, &lookup, &modules).await?);
                }
                for _ in 0..options.calls.get() {
                    theirs.push(raw.round_trip()?);
                }
                if round == 0 {
                    ours.clear();
                    theirs.clear();
                }
            }
            report(title, sizes, &Samples::new(ours), &Samples::new(theirs));
        }
        Ok(())
    })
}

/// The client's, and the servers'.
fn choose_cores(placement: Placement) -> Result<[CpuSet; 2]> {
    let allowed = sched_getaffinity(None)?;
    let mut cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let first = cores.next().context("there is no core")?;
    let second = match placement {
        Placement::Together => first,
        Placement::Apart => cores.next().context("there is only one core")?,
    };
    Ok([first, second].map(|core| {
        let mut set = CpuSet::new();
        set.set(core);
        set
    }))
}

/// Times a lookup up to its decoded reply, which must equal a translation made in this process.
async fn hit(client: &Client, lookup: &Lookup, expected: &[Module]) -> Result<Duration> {
    let start = Instant::now();
    let reply = client.lookup(lookup).await?;
    let time = start.elapsed();
    let Reply::Done(outputs) = reply else { bail!("the daemon replied {reply:?}") };
    ensure!(outputs.iter().all(|output| output.hit), "the lookup was no hit");
    let served = outputs.iter().flat_map(|output| &output.modules);
    ensure!(served.eq(expected), "the daemon served other modules than this build translates");
    Ok(time)
}

fn reply_bytes(outputs: &[StageOutput]) -> usize {
    let encode = |output: &StageOutput| v1::StageOutput {
        modules: encode_modules(&output.modules),
        dependencies: encode_dependencies(&output.dependencies),
        ..v1::StageOutput::new(output.stage, output.identity, true)
    };
    v1::Reply::done(outputs.iter().map(encode).collect()).encoded_len()
}

fn report(title: &str, (request, reply): (usize, usize), ours: &Samples, raw: &Samples) {
    let [ours, raw] = [ours, raw].map(|samples| [50, 99].map(|p| samples.percentile(p)));
    for (name, [median, p99]) in [(&*format!("shaderd, {title}"), ours), ("raw socket", raw)] {
        println!("{name:24}{request:10}{reply:10}{median:12.1}{p99:10.1}");
    }
    println!("{:44}{:12.2}{:10.2}", "shaderd / raw socket", ours[0] / raw[0], ours[1] / raw[1]);
}
