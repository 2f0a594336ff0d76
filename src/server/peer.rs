//! What each client's process may hold, so that one which floods the daemon refuses only itself.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tonic::Status;

use crate::pool::Owner;

const CONNECTIONS: Limit = Limit { each: 512, all: 1024, assured: 0, unit: (1, "connections") };
const MEMORY: Limit = Limit {
    each: 256 << 20,
    all: 1 << 30,
    assured: 4 << 20,
    unit: (1 << 20, "MiB in open calls, their messages and waiting lookups"),
};

struct Limit {
    each: usize,
    all: usize,
    /// A process may have this much, however much the others have.
    assured: usize,
    unit: (usize, &'static str),
}

/// One process's part of a total.
struct Account {
    limit: &'static Limit,
    own: AtomicUsize,
    all: Arc<AtomicUsize>,
}

/// Given back when it is dropped.
pub struct Charge {
    account: Arc<Account>,
    amount: usize,
}

impl Account {
    fn new(limit: &'static Limit, all: &Arc<AtomicUsize>) -> Arc<Self> {
        Arc::new(Self { limit, own: AtomicUsize::new(0), all: all.clone() })
    }

    fn charge(self: &Arc<Self>, amount: usize) -> Result<Charge, Status> {
        let [own, all] = [&self.own, &*self.all].map(|it| it.fetch_add(amount, Relaxed) + amount);
        let charge = Charge { account: self.clone(), amount };
        let (whose, most) = match self.limit {
            limit if own > limit.each => ("one process", limit.each),
            limit if all > limit.all && own > limit.assured => ("all clients together", limit.all),
            _ => return Ok(charge),
        };
        let (size, unit) = self.limit.unit;
        Err(Status::resource_exhausted(format!("{whose} may have {} {unit}", most / size)))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.own.fetch_sub(self.amount, Relaxed);
        self.account.all.fetch_sub(self.amount, Relaxed);
    }
}

/// A client's process.
pub struct Peer {
    pub owner: Owner,
    connections: Arc<Account>,
    memory: Arc<Account>,
}

impl Peer {
    /// The peer whose call this is.
    pub fn of<T>(call: &tonic::Request<T>) -> Arc<Self> {
        call.extensions().get::<Arc<Self>>().expect("each call is metered").clone()
    }

    pub fn connect(&self) -> Result<Charge, Status> {
        self.connections.charge(1)
    }

    pub fn hold(&self, bytes: usize) -> Result<Charge, Status> {
        self.memory.charge(bytes)
    }
}

/// The clients of one listener.
#[derive(Default)]
pub struct Peers {
    by_process: Mutex<HashMap<Option<i32>, Weak<Peer>>>,
    connections: Arc<AtomicUsize>,
    memory: Arc<AtomicUsize>,
}

impl Peers {
    /// Clients whose process is unknown count as one.
    pub fn get(&self, process: Option<i32>) -> Arc<Peer> {
        let mut by_process = self.by_process.lock();
        if let Some(peer) = by_process.get(&process).and_then(Weak::upgrade) {
            return peer;
        }
        by_process.retain(|_, peer| peer.strong_count() > 0);
        let peer = Arc::new(Peer {
            owner: Owner::default(),
            connections: Account::new(&CONNECTIONS, &self.connections),
            memory: Account::new(&MEMORY, &self.memory),
        });
        by_process.insert(process, Arc::downgrade(&peer));
        peer
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_several_processes_hold_all_there_is_a_modest_one_is_still_served() {
        let peers = Peers::default();
        let [a, b, c, d, modest] = [1, 2, 3, 4, 5].map(|process| peers.get(Some(process)));
        let held = [&a, &b, &c, &d].map(|peer| peer.hold(MEMORY.each).unwrap());
        let refusal = |peer: &Peer, bytes| peer.hold(bytes).err().map(|it| it.message().to_owned());
        assert!(refusal(&peers.get(Some(1)), 1).unwrap().starts_with("one process may have 256"));
        assert!(refusal(&modest, MEMORY.assured + 1).unwrap().starts_with("all clients"));
        assert_eq!(refusal(&modest, MEMORY.assured), None);
        drop(held);
        assert_eq!(refusal(&modest, MEMORY.each), None);
    }
}
