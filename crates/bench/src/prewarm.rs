//! `shaderd-bench prewarm`

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, iter, thread};

use anyhow::{Result, ensure};
use shaderd_client::{Client, Lookup};
use shaderd_guest::{Module, Request, Shader};

use crate::distinct::{self, Distinct};
use crate::processes::Server;
use crate::rows::{Row, Target};
use crate::samples::Samples;
use crate::workload::{self, Item, spirv_bytes};
use crate::{daemon, hit};

/// Between the hits of a game that goes on while its cache is filled.
const PAUSE: Duration = Duration::from_micros(500);
const IDLE_HITS: usize = 4000;
const VERIFIED: usize = 1000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Files in the dump to pre-warm
    #[arg(long, value_name = "N", default_value = "50000")]
    dump: NonZeroUsize,
}

pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let items = &workload::load(paths)?;
    let (shaders, count) = (Distinct::new(items, usize::MAX)?, options.dump.get());
    let dump = tempfile::tempdir()?;
    let file = |number| dump.path().join(format!("{number:08}.dxbc"));
    for number in 0..count {
        fs::write(file(number), &shaders.request(number).shaders[0].code)?;
    }
    // Or the daemon's first sync would wait for these.
    rustix::fs::syncfs(fs::File::open(dump.path())?)?;
    let cores = thread::available_parallelism()?.get();
    let (alone, spirv) = time_directly(&shaders, count, 1, &file)?;
    let (together, _) = time_directly(&shaders, count, cores, &file)?;
    println!("{count} shaders from {} real ones, {spirv} bytes of SPIR-V\n", shaders.templates());

    daemon::block_on(async {
        let home = tempfile::tempdir()?;
        let server = Server::daemon(home.path())?;
        let start = Instant::now();
        let status = prewarm(&server, dump.path())?.wait()?;
        let ours = start.elapsed();
        ensure!(status.success(), "shaderd prewarm ended with {status}");
        let client = Client::connect(&server.socket).await?;
        let stats = client.stats().await?;
        ensure!(stats.entries == count as u64, "{count} shaders made {} entries", stats.entries);
        for number in (0..count).step_by(count.div_ceil(VERIFIED)) {
            let (_, modules) = daemon::hit(&client, &Lookup::new(shaders.request(number))).await?;
            shaders.verify(number, &modules)?;
        }
        let output: u64 = stats.versions.iter().map(|version| version.bytes).sum();
        server.stop().await?;

        let [idle, busy] = time_hits(items, dump.path()).await?;
        println!("one thread                {:10.2} s", alone.as_secs_f64());
        println!("a thread on each core     {:10.2} s", together.as_secs_f64());
        println!("shaderd, {cores:3} cores        {:10.2} s", ours.as_secs_f64());
        println!("output on disk            {output:10} bytes");
        println!("with sources              {:10} bytes", stats.disk_bytes);
        for (name, hits) in [("idle", &idle), ("pre-warming", &busy)] {
            let [median, p99] = [50, 99].map(|percent| hits.percentile(percent));
            println!("a hit, {name:19}{median:10.1} µs, p99 {p99:.1}");
        }
        Ok(vec![
            Row::new(
                format!("Pre-warming: one thread's time / {cores} cores / shaderd's"),
                alone.div_duration_f64(ours) / cores as f64,
                Target::AtLeast(0.8),
            ),
            Row::new(
                "Pre-warming: a thread on each core, storing nothing / shaderd",
                together.div_duration_f64(ours),
                Target::None,
            ),
            Row::new(
                "Hit, p99: while pre-warming / idle",
                busy.percentile(99) / idle.percentile(99),
                Target::AtMost(3.0),
            ),
            Row::new("Disk: output / SPIR-V", output as f64 / spirv as f64, Target::AtMost(0.4)),
            Row::new(
                "Disk: output and sources / SPIR-V",
                stats.disk_bytes as f64 / spirv as f64,
                Target::None,
            ),
        ])
    })
}

/// Reads and translates each file, and compresses its code and output. Also counts the SPIR-V.
fn time_directly(
    shaders: &Distinct,
    count: usize,
    threads: usize,
    file: &(impl Fn(usize) -> PathBuf + Sync),
) -> Result<(Duration, usize)> {
    let kinds = Vec::from_iter((0..shaders.templates()).map(|it| shaders.request(it).shaders));
    let taken = AtomicUsize::new(0);
    let work = || {
        let (mut zstd, mut spirv) = (zstd::bulk::Compressor::new(1)?, 0);
        for number in iter::repeat_with(|| taken.fetch_add(1, Relaxed)).take_while(|&it| it < count)
        {
            let code = fs::read(file(number))?;
            black_box(zstd.compress(&code)?);
            let shader = Shader { code: code.into(), ..kinds[number % kinds.len()][0].clone() };
            let modules = distinct::translate(Request::new(vec![shader]))?;
            for module in &modules {
                black_box(zstd.compress(&module.spirv)?);
            }
            spirv += spirv_bytes(&modules);
        }
        anyhow::Ok(spirv)
    };
    let start = Instant::now();
    let spirv = thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        running.into_iter().map(|it| it.join().expect("a thread panicked")).sum::<Result<usize>>()
    })?;
    Ok((start.elapsed(), spirv))
}

fn prewarm(server: &Server, dump: &Path) -> Result<Child> {
    Ok(server.command()?.arg("prewarm").arg(dump).stdout(Stdio::null()).spawn()?)
}

/// With a new store: on the idle daemon, and then for as long as it pre-warms.
async fn time_hits(items: &[Item], dump: &Path) -> Result<[Samples; 2]> {
    let home = tempfile::tempdir()?;
    let server = Server::daemon(home.path())?;
    let client = Client::connect(&server.socket).await?;
    let (item, modules) = hit::nearest_in_size(items, hit::SPIRV_BYTES)?;
    let mut lookup = Lookup::new(item.request.clone());
    client.resolve(&mut lookup, |_, _| None).await?;

    let (mut idle, mut busy) = (Vec::new(), Vec::new());
    for _ in 0..IDLE_HITS {
        idle.push(paced_hit(&client, &lookup, &modules).await?);
    }
    let mut prewarm = prewarm(&server, dump)?;
    let status = loop {
        busy.push(paced_hit(&client, &lookup, &modules).await?);
        if let Some(status) = prewarm.try_wait()? {
            break status;
        }
    };
    ensure!(status.success(), "shaderd prewarm ended with {status}");
    Ok([idle, busy].map(Samples::new))
}

async fn paced_hit(client: &Client, lookup: &Lookup, expected: &[Module]) -> Result<Duration> {
    thread::sleep(PAUSE);
    daemon::verified_hit(client, lookup, expected).await
}
