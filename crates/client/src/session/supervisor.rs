//! The connection of a session, which a task keeps up.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::select;
use shaderd_guest::Guest;
use strum::VariantArray;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::options::Route;
use crate::{Client, CodegenVersion, Error};

/// How long calls fail at once after an attempt to connect has failed. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// How often a session that needs no daemon looks for one, which may be another build.
const IDLE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
enum State {
    /// The daemon has gone. None is started until a call needs it, or `shaderd stop` would be vain.
    Idle,
    /// Calls wait for the attempt to connect.
    Wanted,
    Up(Client),
    /// Calls fail at once, also while the next attempt is under way.
    Down {
        error: Error,
        wanted: bool,
    },
}

pub(super) struct Supervisor {
    route: Route,
    state: watch::Sender<State>,
    /// For each guest, how often its codegen version has changed.
    generations: [AtomicU64; Guest::VARIANTS.len()],
}

impl Supervisor {
    pub fn new(route: Route) -> Self {
        Self { route, state: watch::Sender::new(State::Wanted), generations: Default::default() }
    }

    pub fn timeout(&self) -> Duration {
        self.route.timeout
    }

    pub fn generation(&self, guest: Guest) -> u64 {
        self.generations[guest as usize].load(Relaxed)
    }

    pub fn is_down(&self) -> bool {
        matches!(*self.state.borrow(), State::Down { .. })
    }

    /// Says that a daemon is needed, and fails if the last attempt to reach one did.
    pub fn want(&self) -> Result<(), Error> {
        let mut result = Ok(());
        self.state.send_if_modified(|state| match state {
            State::Idle => {
                *state = State::Wanted;
                true
            }
            State::Down { error, wanted } => {
                result = Err(error.clone());
                !std::mem::replace(wanted, true)
            }
            State::Wanted | State::Up(_) => false,
        });
        result
    }

    /// Makes the next call wait for a fresh attempt.
    pub fn retry(&self) {
        self.replace_if(|state| matches!(state, State::Down { .. }), State::Wanted);
    }

    pub async fn client(&self) -> Result<Client, Error> {
        let mut changes = self.state.subscribe();
        loop {
            self.want()?;
            match &*changes.borrow_and_update() {
                State::Up(client) => return Ok(client.clone()),
                State::Wanted => {}
                State::Idle | State::Down { .. } => continue,
            }
            let _ = changes.changed().await;
        }
    }

    /// Makes a call that is safe to repeat, with a deadline, and once more if the daemon goes.
    pub async fn call<T, F>(&self, limit: Duration, call: impl Fn(Client) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut is_repeat = false;
        loop {
            let client = self.client().await?;
            let is_current = |state: &State| matches!(state, State::Up(up) if up.is(&client));
            match timeout(limit, call(client.clone())).await.unwrap_or(Err(Error::Timeout(limit))) {
                Err(Error::Unavailable(_)) if !is_repeat => {
                    self.replace_if(is_current, State::Wanted);
                    is_repeat = true;
                }
                Err(error @ (Error::Unavailable(_) | Error::Timeout(_))) => {
                    let is_lost = |state: &State| is_current(state) || matches!(state, State::Idle);
                    self.replace_if(is_lost, State::Down { error: error.clone(), wanted: false });
                    return Err(error);
                }
                result => return result,
            }
        }
    }

    /// Runs for as long as the session does.
    pub async fn maintain(&self) {
        let (mut versions, mut pause) = (None, FIRST_PAUSE);
        loop {
            if self.is_down() {
                let retried = self.until(|state| matches!(state, State::Wanted));
                let _ = timeout(pause, retried).await;
                pause = LONGEST_PAUSE.min(2 * pause);
            }
            let demand = self
                .until(|state| matches!(state, State::Wanted | State::Down { wanted: true, .. }));
            let wanted = timeout(IDLE_INTERVAL, demand).await.is_ok();
            match (Route { start: self.route.start && wanted, ..self.route.clone() }).open().await {
                Ok(client) => {
                    pause = FIRST_PAUSE;
                    self.follow(client, &mut versions).await;
                }
                Err(error) if wanted => {
                    self.state.send_replace(State::Down { error, wanted: false });
                }
                Err(_) => {}
            }
        }
    }

    /// Returns when the daemon has gone, or a call has given up on it.
    async fn follow(&self, client: Client, versions: &mut Option<Vec<CodegenVersion>>) {
        self.note(versions, client.daemon().codegen_versions.clone());
        self.state.send_replace(State::Up(client.clone()));
        let watch = async {
            let mut watch = client.watch_versions().await?;
            loop {
                self.note(versions, watch.next().await?);
            }
        };
        let lost = async {
            let Err::<std::convert::Infallible, Error>(error) = watch.await;
            // A daemon that refuses the watch can still serve.
            if !matches!(error, Error::Unavailable(_)) {
                std::future::pending::<()>().await;
            }
            self.replace_if(|state| matches!(state, State::Up(_)), State::Idle);
        };
        let given_up = self.until(|state| !matches!(state, State::Up(_)));
        select(std::pin::pin!(lost), std::pin::pin!(given_up)).await;
    }

    fn note(&self, known: &mut Option<Vec<CodegenVersion>>, now: Vec<CodegenVersion>) {
        for version in now.iter().filter(|it| known.as_ref().is_some_and(|old| !old.contains(it))) {
            if let Ok(guest) = Guest::try_from(version.guest()) {
                self.generations[guest as usize].fetch_add(1, Relaxed);
            }
        }
        *known = Some(now);
    }

    async fn until(&self, is_reached: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(is_reached).await;
    }

    fn replace_if(&self, is_due: impl FnOnce(&State) -> bool, next: State) {
        self.state.send_if_modified(|state| is_due(state).then(|| *state = next).is_some());
    }
}
