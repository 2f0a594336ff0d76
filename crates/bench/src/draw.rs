//! `shaderd-bench draw`

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shaderd_client::{Error, Lookup, Program, Session, Supply};
use shaderd_guest::{Digest, Question, Request, Stage};

use crate::processes::Server;
use crate::samples::Samples;
use crate::workload;

/// Lookups between two readings of the clock, so that a batch's microseconds are a lookup's
/// nanoseconds.
const BATCH: usize = 1000;
const ROUNDS: usize = 15;

#[derive(clap::Args)]
pub struct Options {
    /// Dump files, and folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

/// The batches of programs that ask equally many questions.
#[derive(Default)]
struct Row {
    ours: Vec<Duration>,
    hash_map: Vec<Duration>,
}

pub fn run(options: &Options) -> Result<()> {
    let items = workload::load(&options.paths)?;
    let home = tempfile::tempdir()?;
    let daemon = Server::daemon(home.path())?;
    let mut connection = shaderd_client::Options::default();
    (connection.socket, connection.start) = (Some(daemon.socket.clone()), false);
    let session = Session::new(&connection)?;
    let mut programs = Vec::new();
    for item in &items {
        programs.extend(meet(&session, &item.request)?);
    }
    ensure!(!programs.is_empty(), "none of the shaders translates");
    // Whatever succeeds from here on has made no call.
    drop(daemon);

    let keys = Vec::from_iter((0..programs.len()).map(|it| Digest::of(&it.to_le_bytes())));
    let map = HashMap::<_, _>::from_iter(keys.iter().map(|&key| (key, Arc::new(()))));
    let mut rows = BTreeMap::<usize, Row>::new();
    for _ in 0..ROUNDS {
        for ((program, answers), key) in programs.iter().zip(&keys) {
            let row = rows.entry(answers.len()).or_default();
            row.ours.push(batch(|| {
                let mut answers = answers.iter().cloned();
                let found = program.poll(Duration::ZERO, |_, _| answers.next().flatten());
                matches!(black_box(found), Poll::Ready(Ok(_)))
            })?);
            row.hash_map.push(batch(|| black_box(map.get(black_box(key)).cloned()).is_some())?);
        }
    }

    println!("questions  programs  median ns  p99 ns  hash map ns  ratio");
    for (questions, Row { ours, hash_map }) in rows {
        let (programs, ours) = (ours.len() / ROUNDS, Samples::new(ours));
        let [median, p99] = [50, 99].map(|percent| ours.percentile(percent));
        let peer = Samples::new(hash_map).percentile(50);
        let ratio = median / peer;
        println!("{questions:9}{programs:10}{median:11.0}{p99:8.0}{peer:13.0}{ratio:7.1}");
    }
    Ok(())
}

/// Fills a program's table, and notes the answers that a later draw must give, in order.
fn meet(session: &Session, dumped: &Request) -> Result<Option<(Program, Vec<Option<Supply>>)>> {
    // A program's own facts are never asked again, so the dump's go to the callback.
    let mut request = dumped.clone();
    request.shaders.iter_mut().for_each(|shader| shader.facts.clear());
    let supply = |stage: Stage, question: &Question| {
        let shader = dumped.shaders.iter().find(|shader| shader.stage == stage)?;
        let fact = shader.facts.iter().find(|fact| fact.question == *question)?;
        Some(Supply::Answer(fact.answer.clone()))
    };
    let program = Program::new(session, Lookup::new(request))?;
    match program.lookup_blocking(supply) {
        Err(Error::Failed(_) | Error::Unanswered { .. }) => return Ok(None),
        first => first?,
    };
    let mut answers = Vec::new();
    program.lookup_blocking(|stage, question| {
        answers.push(supply(stage, question));
        supply(stage, question)
    })?;
    Ok(Some((program, answers)))
}

fn batch(mut lookup: impl FnMut() -> bool) -> Result<Duration> {
    let start = Instant::now();
    ensure!((0..BATCH).all(|_| lookup()), "a repeated lookup was no hit");
    Ok(start.elapsed())
}
