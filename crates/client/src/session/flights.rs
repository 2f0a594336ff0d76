//! A program's calls to the daemon, and how they fill its table.
//!
//! The emulator's state can be read only on its own thread, and only during the draw. So a call, a
//! *flight*, carries on by itself but never asks anything. If it comes back with questions, they
//! wait for a draw in whose state its answers so far still hold.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use shaderd_guest::Guest;
use tokio::sync::watch;

use super::supervisor::Supervisor;
use super::table::{Condition, Table, Variant};
use super::{Session, Translation, conditions};
use crate::{Error, Lookup, Priority, Reply, StageQuestions};

/// Beyond this many, the oldest flight is forgotten.
const FLIGHTS: usize = 64;

pub(super) type Outcome<T> = Result<Arc<T>, Error>;

/// The part of a program that its flights keep alive.
pub(super) struct Shared<T> {
    guest: Guest,
    supervisor: Arc<Supervisor>,
    state: Mutex<State<T>>,
}

pub(super) struct State<T> {
    /// What each request starts from, with all the code that has been supplied.
    pub base: Lookup,
    /// That of the codegen version which `table` holds.
    generation: u64,
    pub table: Arc<Table<Outcome<T>>>,
    pub flights: Vec<Arc<Flight<T>>>,
}

pub(super) struct Flight<T> {
    pub lookup: Arc<Lookup>,
    /// Its answers, bar those that the program was made with.
    pub conditions: Vec<Condition>,
    landing: watch::Sender<Option<Landing<T>>>,
}

pub(super) enum Landing<T> {
    Settled(Arc<Variant<Outcome<T>>>),
    Needs(Vec<StageQuestions>),
    /// What another try may not meet.
    Error(Error),
}

impl<T: From<Translation> + Send + Sync + 'static> Shared<T> {
    pub fn new(supervisor: Arc<Supervisor>, base: Lookup) -> Self {
        let guest = base.request.shaders[0].guest;
        let generation = supervisor.generation(guest);
        let state = State { base, generation, table: Arc::default(), flights: Vec::new() };
        Self { guest, supervisor, state: Mutex::new(state) }
    }

    pub fn launch(
        self: &Arc<Self>,
        session: &Session,
        lookup: Lookup,
    ) -> Result<Arc<Flight<T>>, Error> {
        self.supervisor.want()?;
        let mut state = self.lock();
        state.keep_code(&lookup);
        if let Some(equal) = state.flights.iter().find(|flight| *flight.lookup == lookup) {
            return Ok(equal.clone());
        }
        let conditions = conditions::supplied(&state.base, &lookup);
        let flight =
            Flight { lookup: lookup.into(), conditions, landing: watch::Sender::new(None) };
        let flight = Arc::new(flight);
        if state.flights.len() == FLIGHTS {
            state.flights.remove(0);
        }
        state.flights.push(flight.clone());
        let (flying, spare) = (self.clone().fly(flight.clone(), state.generation), flight.clone());
        session.spawn(AssertUnwindSafe(flying).catch_unwind().map(move |ended| {
            ended.unwrap_or_else(|_| spare.land(Landing::Error(Error::Panic)));
        }));
        Ok(flight)
    }

    /// Drops what an earlier codegen version made.
    pub fn lock(&self) -> MutexGuard<'_, State<T>> {
        let mut state = self.state.lock();
        let generation = self.supervisor.generation(self.guest);
        if state.generation != generation {
            (state.generation, state.table) = (generation, Arc::default());
            state.flights.clear();
        }
        state
    }

    async fn fly(self: Arc<Self>, flight: Arc<Flight<T>>, generation: u64) {
        let lookup = &flight.lookup;
        let limit = match lookup.priority {
            Priority::Live => self.supervisor.timeout(),
            Priority::Background => Duration::MAX,
        };
        let reply =
            self.supervisor.call(limit, |client| async move { client.lookup(lookup).await });
        // A refusal does not say what it depends on, so it depends on all that was said.
        let refusal =
            |error| Variant { conditions: flight.conditions.clone(), outcome: Err(error) };
        let variant = match reply.await {
            Ok(Reply::Done(stages)) => {
                let conditions = conditions::read(&self.lock().base, &stages);
                let translation = Translation { stages, lookup: lookup.clone() };
                Variant { conditions, outcome: Ok(Arc::new(translation.into())) }
            }
            Ok(Reply::Failed(failure)) => refusal(Error::Failed(failure)),
            Err(error @ (Error::InvalidRequest(_) | Error::TooLarge(_))) => refusal(error),
            Ok(Reply::Needs(stages)) => return flight.land(Landing::Needs(stages)),
            Ok(Reply::Miss(stages)) => return flight.land(Landing::Error(Error::Miss(stages))),
            Err(error) => {
                // The supervisor tells later draws of its own trouble, for just as long as that lasts.
                if self.supervisor.is_down() {
                    self.lock().forget(&flight);
                }
                return flight.land(Landing::Error(error));
            }
        };
        let mut state = self.lock();
        state.forget(&flight);
        let is_current = state.generation == generation;
        flight.land(Landing::Settled(if is_current {
            state.keep(variant)
        } else {
            variant.into()
        }));
    }
}

impl<T> State<T> {
    pub fn forget(&mut self, flight: &Arc<Flight<T>>) {
        self.flights.retain(|other| !Arc::ptr_eq(other, flight));
    }

    /// If an equal variant is there already, gives that, so that each has one address.
    fn keep(&mut self, variant: Variant<Outcome<T>>) -> Arc<Variant<Outcome<T>>> {
        let equal = self.table.variants().find(|it| it.conditions == variant.conditions).cloned();
        equal.unwrap_or_else(|| {
            let variant = Arc::new(variant);
            self.table = Arc::new(self.table.with(&variant));
            variant
        })
    }

    pub fn keep_unanswered(&mut self, lookup: &Lookup, error: &Error) {
        if let Error::Unanswered { stage, question } = error.clone() {
            let mut conditions = conditions::supplied(&self.base, lookup);
            conditions.push(Condition { stage, question, answer: None, or_unknown: true });
            self.keep(Variant { conditions, outcome: Err(error.clone()) });
        }
    }

    fn keep_code(&mut self, lookup: &Lookup) {
        for (kept, sent) in self.base.request.shaders.iter_mut().zip(&lookup.request.shaders) {
            if sent.code.len() > kept.code.len() {
                kept.code = sent.code.clone();
                self.table = Arc::new(self.table.without_wants_of_code(kept.stage));
            }
        }
    }
}

impl<T> Flight<T> {
    fn land(&self, landing: Landing<T>) {
        self.landing.send_replace(Some(landing));
    }

    pub async fn landed(&self) -> Landing<T> {
        let mut landing = self.landing.subscribe();
        match landing.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(Landing::Settled(variant))) => Landing::Settled(variant.clone()),
            Ok(Some(Landing::Needs(stages))) => Landing::Needs(stages.clone()),
            Ok(Some(Landing::Error(error))) => Landing::Error(error.clone()),
            Ok(None) | Err(_) => unreachable!("the flight holds the sender"),
        }
    }
}
