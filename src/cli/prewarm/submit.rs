//! One program's way from its dump into the daemon.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;

use anyhow::{Context, Result, bail};
use shaderd_client::{Client, Error, Lookup, Reply, Target};
use shaderd_dumps::{Contents, Found, Origin, PassedOver, Program};
use shaderd_guest::{Failure, FailureKind, Guest, Host, Request};
use strum::VariantArray;

use crate::cache::contain_panic;

pub enum Outcome {
    Translated,
    Cached,
    /// With what the dump lacks.
    Skipped(&'static str),
    Failed(Failure),
    PassedOver(PassedOver),
    Unreadable(io::Error),
}

pub struct Step {
    origin: Origin,
    work: Work,
}

enum Work {
    Translate(Lookup),
    Store(Lookup, &'static str),
    Report(Outcome),
}

impl Step {
    pub fn code_bytes(&self) -> usize {
        let (Work::Translate(lookup) | Work::Store(lookup, _)) = &self.work else { return 0 };
        lookup.request.shaders.iter().map(|shader| shader.code.len()).sum()
    }
}

pub struct Submitter {
    pub clients: Vec<Client>,
    turn: Cell<usize>,
    targets: HashMap<Guest, Vec<Target>>,
    collection: Option<String>,
}

impl Submitter {
    /// Any `hosts` take the place of those that clients have used, and keep their layouts.
    pub async fn new(
        clients: Vec<Client>,
        hosts: &[Host],
        collection: Option<String>,
    ) -> Result<Self> {
        let mut targets = HashMap::new();
        for &guest in Guest::VARIANTS {
            let mut wanted = Vec::new();
            for Target { host, layout } in clients[0].targets(guest).await? {
                for &host in if hosts.is_empty() { std::slice::from_ref(&host) } else { hosts } {
                    let target = Target { host, layout: layout.clone() };
                    if !wanted.contains(&target) {
                        wanted.push(target);
                    }
                }
            }
            targets.insert(guest, wanted);
        }
        Ok(Self { clients, turn: Cell::new(0), targets, collection })
    }

    /// Each in turn.
    pub fn client(&self) -> &Client {
        &self.clients[self.turn.replace((self.turn.get() + 1) % self.clients.len())]
    }

    /// Works out the facts on another thread. They are all sent at once, since a round of
    /// questions would have the daemon translate in vain.
    pub async fn prepare(&self, Found { origin, contents }: Found) -> Result<Step> {
        let work = match contents {
            Contents::Program(program) if !program.lacks_facts() => {
                plan(*program, self.collection.clone())
            }
            Contents::Program(program) => {
                let collection = self.collection.clone();
                let plan = || contain_panic(|| plan(*program, collection));
                let work = tokio::task::spawn_blocking(plan).await?;
                work.unwrap_or_else(|failure| Work::Report(Outcome::Failed(failure)))
            }
            Contents::Damaged(failure) => Work::Report(Outcome::Failed(failure)),
            Contents::PassedOver(reason) => Work::Report(Outcome::PassedOver(reason)),
            Contents::Unreadable(error) => Work::Report(Outcome::Unreadable(error)),
        };
        Ok(Step { origin, work })
    }

    /// A cache lists its programs in the order in which the game first used them. Translations end
    /// in any order, so such a program joins its collection beforehand.
    pub async fn keep_place(&self, step: Step) -> Result<Step> {
        if let (Some(_), Work::Translate(lookup)) = (step.origin.record, &step.work) {
            settle(self.client().store(lookup).await.map(|_| Outcome::Cached), &step.origin)?;
        }
        Ok(step)
    }

    pub async fn submit(&self, Step { origin, work }: Step) -> Result<(Origin, Outcome)> {
        let outcome = match work {
            Work::Translate(lookup) => self.translate(lookup, &origin).await?,
            Work::Store(lookup, lack) => {
                settle(self.client().store(&lookup).await.map(|_| Outcome::Skipped(lack)), &origin)?
            }
            Work::Report(outcome) => outcome,
        };
        Ok((origin, outcome))
    }

    /// The worst that comes of any target.
    async fn translate(&self, mut lookup: Lookup, origin: &Origin) -> Result<Outcome> {
        let mut worst = Outcome::Cached;
        for Target { host, layout } in &self.targets[&lookup.request.shaders[0].guest] {
            (lookup.request.host, lookup.request.layout) = (*host, layout.clone());
            let outcome = match self.client().lookup(&lookup).await {
                Ok(Reply::Done(stages)) if stages.iter().all(|stage| stage.hit) => continue,
                Ok(Reply::Done(_)) => Outcome::Translated,
                Ok(Reply::Needs(stages)) => {
                    let questions = stages.iter().flat_map(|stage| &stage.questions);
                    Outcome::Skipped(shaderd_dumps::describe_lack(questions))
                }
                Ok(Reply::Failed(failed)) => Outcome::Failed(failed.failure),
                Ok(Reply::Miss(_)) => bail!("the daemon did not translate {:?}", origin.path),
                Err(error) => settle(Err(error), origin)?,
            };
            worst = std::cmp::max_by_key(outcome, worst, severity);
        }
        // A later build may know what to do with it.
        if let Outcome::Skipped(_)
        | Outcome::Failed(Failure { kind: FailureKind::Unsupported, .. }) = worst
        {
            return settle(self.client().store(&lookup).await.map(|_| worst), origin);
        }
        Ok(worst)
    }
}

fn plan(program: Program, collection: Option<String>) -> Work {
    let mut lookup = Lookup::prewarm(Request::new(program.shaders_with_facts()))
        .in_collection(collection.or(program.title).unwrap_or_default());
    if let Some(attachment) = program.attachment {
        lookup = lookup.with_attachment(attachment.format, attachment.bytes);
    }
    match program.incomplete {
        Some(lack) => Work::Store(lookup, lack),
        None => Work::Translate(lookup),
    }
}

fn severity(outcome: &Outcome) -> u8 {
    match outcome {
        Outcome::Cached => 0,
        Outcome::Translated => 1,
        Outcome::Skipped(_) => 2,
        _ => 3,
    }
}

/// A program that is too large to send fails alone. Any other error ends the pre-warm.
fn settle(result: Result<Outcome, Error>, origin: &Origin) -> Result<Outcome> {
    match result {
        Err(error @ Error::TooLarge(_)) => Ok(Outcome::Failed(Failure::limit(error.to_string()))),
        result => result.with_context(|| format!("cannot pre-warm {:?}", origin.path)),
    }
}
