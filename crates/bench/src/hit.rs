//! `shaderd-bench hit`

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result};
use prost::Message;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use shaderd_client::{Client, Lookup, StageOutput};
use shaderd_guest::Module;
use shaderd_proto::{encode_dependencies, encode_modules, v1};

use crate::daemon;
use crate::processes::{Echo, Server};
use crate::redis::Redis;
use crate::rows::{Row, Target};
use crate::samples::Samples;
use crate::workload::{self, Item, spirv_bytes};

pub const SPIRV_BYTES: usize = 8192;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Time the hit of the shader whose SPIR-V is nearest this size
    #[arg(long, value_name = "BYTES", default_value_t = SPIRV_BYTES)]
    size: usize,
    /// How often the daemon and its peers take turns at a hit
    #[arg(long, value_name = "N", default_value = "40")]
    turns: NonZeroU32,
    /// Round trips in each turn
    #[arg(long, value_name = "N", default_value = "500")]
    calls: NonZeroU32,
    /// Fix where client and servers run. Otherwise the scheduler may treat each pair differently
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

pub fn nearest_in_size(items: &[Item], size: usize) -> Result<(&Item, Vec<Module>)> {
    let translated = items.iter().filter_map(|item| Some((item, item.translate().ok()?)));
    let nearest = translated.min_by_key(|(_, modules)| spirv_bytes(modules).abs_diff(size));
    nearest.context("none of the shaders translates")
}

pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let items = &workload::load(paths)?;
    let (item, modules) = nearest_in_size(items, options.size)?;
    println!("{:?}: {} bytes of SPIR-V\n", item.path, spirv_bytes(&modules));

    let home = tempfile::tempdir()?;
    let allowed = sched_getaffinity(None)?;
    let [client_cores, server_cores] = choose_cores(options.pin, allowed)?;
    // The servers inherit this process's cores.
    sched_setaffinity(None, &server_cores)?;
    let (daemon, echo) = (Server::daemon(home.path())?, Server::echo(home.path())?);
    let redis = Server::redis(home.path())?;
    sched_setaffinity(None, &client_cores)?;
    let mut redis = redis.as_ref().map(Redis::connect).transpose()?;
    let rows = daemon::block_on(async {
        let client = Client::connect(&daemon.socket).await?;
        let mut by_code = Lookup::new(item.request.clone());
        let outputs = client.resolve(&mut by_code, |_, _| None).await?;
        client.flush().await?;
        let name = |lookup: Lookup, output: &StageOutput| {
            lookup.by_digest(output.stage, output.identity.digest)
        };
        let by_digest = outputs.iter().fold(by_code.clone(), name);
        let (key, reply) = (outputs[0].identity.digest.0, encoded_reply(&outputs));
        redis.iter_mut().try_for_each(|redis| redis.set(&key, &reply))?;

        let mut rows = Vec::new();
        for (title, lookup) in [("by code", by_code), ("by digest", by_digest)] {
            let request_bytes = v1::LookupRequest::from(&lookup).encoded_len();
            let mut raw = Echo::connect(&echo, request_bytes, reply.len())?;
            let mut times = [const { Vec::new() }; 3];
            for turn in 0..=options.turns.get() {
                let [ours, from_socket, from_redis] = &mut times;
                let calls = || 0..options.calls.get();
                for _ in calls() {
                    ours.push(daemon::verified_hit(&client, &lookup, &modules).await?);
                }
                for _ in calls() {
                    from_socket.push(raw.round_trip()?);
                }
                if let Some(redis) = &mut redis {
                    for _ in calls() {
                        from_redis.push(redis.time_get(&key, &reply)?);
                    }
                }
                // The first turn warms all up.
                times.iter_mut().filter(|_| turn == 0).for_each(Vec::clear);
            }
            println!("{title}: {request_bytes} bytes out, {} back", reply.len());
            rows.extend(report(title, times.map(|it| (!it.is_empty()).then(|| Samples::new(it)))));
        }
        Ok(rows)
    });
    sched_setaffinity(None, &allowed)?;
    rows
}

/// The client's, and the servers'.
fn choose_cores(placement: Option<Placement>, allowed: CpuSet) -> Result<[CpuSet; 2]> {
    let mut cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let first = cores.next().context("there is no core")?;
    let second = match placement {
        None => return Ok([allowed; 2]),
        Some(Placement::Together) => first,
        Some(Placement::Apart) => cores.next().context("there is only one core")?,
    };
    Ok([first, second].map(|core| {
        let mut set = CpuSet::new();
        set.set(core);
        set
    }))
}

fn encoded_reply(outputs: &[StageOutput]) -> Vec<u8> {
    let encode = |output: &StageOutput| v1::StageOutput {
        modules: encode_modules(&output.modules),
        dependencies: encode_dependencies(&output.dependencies),
        ..v1::StageOutput::new(output.stage, output.identity, true)
    };
    v1::Reply::done(outputs.iter().map(encode).collect()).encode_to_vec()
}

fn report(title: &str, samples: [Option<Samples>; 3]) -> impl Iterator<Item = Row> + use<> {
    let figures = samples.map(|it| it.map(|samples| [50, 99].map(|p| samples.percentile(p))));
    for (name, figures) in ["shaderd", "raw socket", "Redis"].into_iter().zip(figures) {
        if let Some([median, p99]) = figures {
            println!("  {name:12}{median:8.1} µs, p99 {p99:.1}");
        }
    }
    let [ours, socket, redis] = figures;
    let median = ours.zip(socket).map(|([ours, _], [theirs, _])| {
        let what = format!("Hit {title}, median: shaderd / raw socket");
        Row::new(what, ours / theirs, Target::AtMost(1.5))
    });
    let p99 = ours.zip(redis).map(|([_, ours], [_, theirs])| {
        Row::new(format!("Hit {title}, p99: shaderd / Redis"), ours / theirs, Target::AtMost(2.0))
    });
    median.into_iter().chain(p99)
}
