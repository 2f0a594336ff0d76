//! kill -9 and power cuts at random moments of everything that writes.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use prost::Message;
use rustix::process::Signal;
use shaderd::store::archive;
use shaderd_client::{Client, Error};
use shaderd_guest::Guest;
use shaderd_proto::v1::{self, archive_entry::Kind};
use strum::VariantArray;
use tokio::time::sleep;

use super::power::{self, Durable};
use super::{add_ballast, code, many_keys, random, stored_code};
use crate::fake::only_output;
use crate::sandbox::{Sandbox, snapshot, until};
use crate::served::Served;
use crate::workload::{assert_fresh, hits, numbered, scale, write_dump};

#[derive(Clone, Copy, Debug, VariantArray)]
enum Moment {
    Writes,
    Bump,
    Compaction,
    Import,
    Fold,
    EndOfPrewarm,
    Start,
}

/// What the daemons of one store have been given, and have promised.
#[derive(Default)]
struct History {
    shaders: Cell<u32>,
    /// Their sources must outlive the process, and a power cut.
    answered: RefCell<Vec<u32>>,
    durable: RefCell<Vec<u32>>,
    epoch: Cell<u64>,
}

impl History {
    fn fresh(&self, count: u32) -> Range<u32> {
        self.shaders.replace(self.shaders.get() + count)..self.shaders.get()
    }

    async fn play(&self, client: &Client, flushes: bool) -> Result<(), Error> {
        let numbers = self.fresh(4);
        for number in numbers.clone() {
            let lookup = numbered(number);
            assert_fresh(&lookup, &only_output(client.lookup(&lookup).await?));
            self.answered.borrow_mut().push(number);
        }
        if flushes {
            client.flush().await?;
            self.durable.borrow_mut().extend(numbers);
        }
        Ok(())
    }

    async fn compact(&self, client: &Client) -> Result<(), Error> {
        client.lookup(&numbered(self.fresh(1).start).in_collection("brief")).await?;
        client.remove("brief").await?;
        client.gc(v1::GcRequest::default()).await.map(drop)
    }

    async fn import(&self, client: &Client) -> Option<()> {
        let numbers = self.fresh(8);
        let report = client.import(&export_of(numbers.clone())[..], false, |_| {}).await.ok()?;
        assert_eq!(report.translated + report.cached, 8);
        self.durable.borrow_mut().extend(numbers);
        Some(())
    }

    async fn fold(&self, client: &Client) -> Result<(), Error> {
        client.put_blobs(many_keys(self.fresh(1).start)).await?;
        self.play(client, true).await
    }

    /// `unchecked` are the shaders since the last check.
    async fn check(&self, client: &Client, unchecked: Range<u32>, power_failed: bool) {
        assert_eq!(client.daemon().store_problem, None);
        assert!(client.daemon().codegen_versions[0].epoch >= self.epoch.get(), "a bump is lost");
        let stored = stored_code(client).await;
        let answered = if power_failed { Vec::new() } else { self.answered.borrow().clone() };
        for &number in self.durable.borrow().iter().chain(&answered) {
            assert!(stored.contains(&code(&numbered(number))), "shader {number} is lost");
        }
        hits(client, (0..unchecked.start).step_by(32).chain(unchecked)).await;
    }
}

fn export_of(numbers: Range<u32>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = archive::Writer::new(&mut file).unwrap();
    for (at, number) in (0..).zip(numbers) {
        let shader = v1::LookupRequest::from(&numbered(number)).shaders.remove(0);
        let stages = vec![v1::Shader { content: None, ..shader.clone() }];
        let program = v1::ArchivedProgram { stages, code: vec![at], ..<_>::default() };
        for kind in [Kind::Code(shader), Kind::Program(program)] {
            writer.add(&v1::ArchiveEntry { kind: Some(kind) }.encode_to_vec()).unwrap();
        }
    }
    writer.finish().unwrap();
    file
}

async fn kill_at(
    moment: Moment,
    daemon: Served,
    sandbox: &Sandbox,
    history: &History,
    random: &mut Rng,
) {
    // One turn is finished and timed, so that the kill falls within the next on any machine.
    let (client, start) = (&daemon.client, Instant::now());
    match moment {
        Moment::Compaction => history.compact(client).await.unwrap(),
        Moment::Import => history.import(client).await.unwrap(),
        Moment::Fold => history.fold(client).await.unwrap(),
        _ => history.play(client, true).await.unwrap(),
    }
    let mut delay = start.elapsed().mul_f64(1.5 * random.f64());
    if let Moment::EndOfPrewarm = moment {
        let numbers = history.fresh(8);
        let folder = format!("dump {}", numbers.start);
        write_dump(sandbox, &folder, numbers.clone().map(numbered));
        assert_eq!(sandbox.json(&["prewarm", &folder])["translated"], 8);
        history.durable.borrow_mut().extend(numbers);
        delay = Duration::ZERO;
    }
    let play = async { while history.play(client, random.u8(..3) == 0).await.is_ok() {} };
    let work = async {
        match moment {
            Moment::Compaction => while history.compact(client).await.is_ok() {},
            Moment::Import => while history.import(client).await.is_some() {},
            Moment::Fold => while history.fold(client).await.is_ok() {},
            Moment::Bump => {
                let bumped = client.bump(Some(Guest::D3d)).await;
                bumped.iter().for_each(|versions| history.epoch.set(versions[0].epoch));
            }
            _ => {}
        }
    };
    let kill = async {
        sleep(delay).await;
        daemon.process.signal(Signal::KILL);
        Instant::now()
    };
    let ended = async {
        tokio::join!(play, work);
        Instant::now()
    };
    let (killed, ended) = tokio::join!(kill, ended);
    assert!(ended >= killed, "a request failed before the kill");
}

async fn survive(power_fails: bool) {
    let (mut random, mut shaders, mut promises, mut files_cut) = (random(), 0, 0, 0);
    let (stores, rounds) = scale((1, 7), (12, 21));
    for store in 0..stores {
        let (sandbox, history) = (Sandbox::new(), History::default());
        sandbox.configure(power::TRACING);
        let daemon = Served::start(&sandbox).await;
        if (store % 2 == 0) == power_fails {
            add_ballast(&sandbox, &daemon.client).await;
        }
        daemon.stop().await;

        let (mut checked, mut start_time) = (0, Duration::ZERO);
        let moments = Moment::VARIANTS.iter().cycle().take(rounds).map(Some);
        for moment in moments.chain([None]) {
            let before = snapshot(&sandbox.store());
            if let Some(Moment::Start) = moment {
                let _killed = Served::spawn(&sandbox, &mut sandbox.command(&["serve"]));
                sleep(start_time.mul_f64(random.f64())).await;
            } else {
                let start = Instant::now();
                let daemon = Served::start(&sandbox).await;
                start_time = start.elapsed();
                history.check(&daemon.client, checked..history.shaders.get(), power_fails).await;
                checked = history.shaders.get();
                let Some(&moment) = moment else { break };
                kill_at(moment, daemon, &sandbox, &history, &mut random).await;
            }
            if power_fails {
                files_cut += power::cut(&sandbox, &before, &mut random);
            }
        }
        shaders += history.shaders.get();
        promises += history.durable.borrow().len();
    }
    assert_eq!(files_cut > 0, power_fails);
    println!(
        "figure: {} kills, after which {files_cut} files lost unsynced writes: \
         {shaders} shaders, {promises} of them promised to be durable",
        stores * rounds
    );
}

#[tokio::test]
async fn kill_9_loses_no_answered_source_and_serves_nothing_wrong() {
    survive(false).await;
}

#[tokio::test]
async fn a_power_cut_loses_nothing_that_was_promised_and_serves_nothing_wrong() {
    survive(true).await;
}

#[tokio::test]
async fn a_live_requests_source_becomes_durable_unasked() {
    let sandbox = Sandbox::new();
    sandbox.configure(power::TRACING);
    let daemon = Served::start(&sandbox).await;
    let (pack, mut longest) = (Path::new("sources-1/00000001.pack"), Duration::ZERO);
    for number in 0..scale(1, 20) {
        hits(&daemon.client, [number]).await;
        let (answered, written) =
            (Instant::now(), sandbox.store().join(pack).metadata().unwrap().len());
        let synced = || Durable::read(&sandbox, &<_>::default()).lengths.get(pack).copied();
        until(async || (synced() >= Some(written as usize)).then_some(())).await;
        longest = longest.max(answered.elapsed());
    }
    println!("figure: a live source was synced at most {longest:.2?} after its reply");
}
