//! Looking a program up at each draw.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use shaderd_guest::{Question, Stage};
use shaderd_proto::check_membership;

use super::flights::{Flight, Landing, Outcome, Shared};
use super::table::{Condition, Table};
use super::{Session, Translation, conditions, invalid};
use crate::resolve::{add_answers, add_fact, state_assumed};
use crate::{Error, Lookup, Supply, blocking};

/// Linked stages for one host and layout, with the translations that draws have needed so far.
///
/// Make one where the emulator first meets the code, and drop it when the guest overwrites that.
/// `T` is what it keeps of each translation, and is made once, on the session's thread.
pub struct Program<T = Translation> {
    session: Session,
    shared: Arc<Shared<T>>,
}

impl<T: From<Translation> + Send + Sync + 'static> Program<T> {
    /// Makes no call. Facts that `lookup` already has are taken to hold at every draw.
    pub fn new(session: &Session, lookup: Lookup) -> Result<Self, Error> {
        lookup.request.validate().map_err(|error| Error::InvalidRequest(error.to_string()))?;
        check_membership(&lookup.collection, lookup.attachment.as_ref()).map_err(invalid)?;
        let shared = Arc::new(Shared::new(session.supervisor().clone(), lookup));
        Ok(Self { session: session.clone(), shared })
    }

    /// The translation for the state that `supply` describes, from the table if it is there.
    ///
    /// Refusals are kept in the table too. Dropping the future loses no work.
    pub async fn lookup(
        &self,
        mut supply: impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Outcome<T> {
        let table = self.shared.lock().table.clone();
        match table.find(&mut supply) {
            Some(outcome) => outcome.clone(),
            // Boxed, so that a repeated lookup does not pay for its size.
            None => Box::pin(self.miss(&table, &mut supply)).await,
        }
    }

    pub fn lookup_blocking(
        &self,
        supply: impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Outcome<T> {
        blocking::wait(self.lookup(supply))
    }

    /// For a render thread: waits no longer than `patience`, which may be zero. If that is not
    /// enough the work goes on, and a later draw with the same state takes it up.
    pub fn poll(
        &self,
        patience: Duration,
        supply: impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Poll<Outcome<T>> {
        blocking::wait_for(patience, self.lookup(supply))
    }

    async fn miss(
        &self,
        table: &Table<Outcome<T>>,
        supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Outcome<T> {
        let mut flight = match self.furthest_flight(supply) {
            Some(flight) => flight,
            None => self.shared.launch(&self.session, self.first_request(table, supply))?,
        };
        // Each round adds a fact or more code, and both have limits, so this ends.
        loop {
            let landing = flight.landed().await;
            self.shared.lock().forget(&flight);
            let mut next = Lookup::clone(&flight.lookup);
            match landing {
                Landing::Error(error) => return Err(error),
                Landing::Settled(variant) => {
                    if !state_assumed(&mut next, conditions::assumed(&variant), supply) {
                        return variant.outcome.clone();
                    }
                }
                Landing::Needs(stages) => {
                    if let Err(error) = add_answers(&mut next, stages, supply) {
                        self.shared.lock().keep_unanswered(&next, &error);
                        return Err(error);
                    }
                }
            }
            flight = self.shared.launch(&self.session, next)?;
        }
    }

    /// The one with the most answers, among those whose answers hold at this draw.
    fn furthest_flight(
        &self,
        supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Option<Arc<Flight<T>>> {
        let flights = self.shared.lock().flights.clone();
        let mut given = HashMap::new();
        let holding = flights.iter().filter(|flight| {
            flight.conditions.iter().all(|Condition { stage, question, answer, .. }| {
                let given =
                    given.entry((stage, question)).or_insert_with(|| supply(*stage, question));
                given.as_ref().and_then(Supply::answer) == answer.as_ref()
            })
        });
        holding.max_by_key(|flight| flight.conditions.len()).cloned()
    }

    /// A new variant mostly reads what the last one did, so saying that at once saves rounds.
    fn first_request(
        &self,
        table: &Table<Outcome<T>>,
        supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Lookup {
        let mut lookup = self.shared.lock().base.clone();
        for variant in table.variants().take(1) {
            for Condition { stage, question, .. } in &variant.conditions {
                add_fact(&mut lookup, *stage, question, supply(*stage, question));
            }
        }
        lookup
    }
}
