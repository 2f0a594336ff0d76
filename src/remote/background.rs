//! What happens with no command asking: pulls of opened collections, and the regular sync.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use shaderd_proto::Target;
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;

use super::backoff::about;
use super::visit::{Listing, Visit};
use super::{Direction, Remote, Scope, pack};

/// Beyond this many, an opened collection waits for the next time that it is opened.
const OPENED: usize = 256;
/// A daemon may not live for a whole interval, so its first sync comes soon.
const FIRST_SYNC: Duration = Duration::from_secs(10);

impl Remote {
    /// Has the background pull a collection, or all that it syncs. It returns at once.
    pub fn note_opened(&self, collection: Option<&str>, target: Option<Target>) {
        let opened = &mut self.state.lock().opened;
        if opened.len() < OPENED {
            let noted = opened.entry(collection.map(pack::canonical)).or_default();
            *noted = target.or(noted.take());
            self.changed.notify_one();
        }
    }

    /// Runs until it is dropped. `cancel` ends the visit in hand.
    pub async fn keep_in_sync(self: Arc<Self>, cancel: CancellationToken) {
        let after = |time| Instant::now().checked_add(about(time));
        let mut next_sync = self.options.sync.and_then(|interval| after(interval.min(FIRST_SYNC)));
        loop {
            let now = Instant::now();
            let due = {
                let state = self.state.lock();
                let wanted = if state.opened.is_empty() { next_sync } else { Some(now) };
                wanted.map(|wanted| wanted.max(state.reading.until().unwrap_or(now)))
            };
            match due {
                None => self.changed.notified().await,
                Some(due) if due > now => _ = timeout_at(due.into(), self.changed.notified()).await,
                Some(_) => {
                    let is_sync = next_sync.is_some_and(|next| next <= now);
                    let (remote, cancel) = (self.clone(), cancel.clone());
                    let has_read =
                        spawn_blocking(move || remote.round(is_sync, cancel).is_ok()).await;
                    // After a failure to read, the sync stays due. After a panic it must not.
                    if is_sync && has_read.unwrap_or(true) {
                        let retry = self.state.lock().writing.until().filter(|&it| it > now);
                        next_sync =
                            self.options.sync.and_then(after).into_iter().chain(retry).min();
                    }
                }
            }
        }
    }

    /// Fails if the remote cannot be read.
    fn round(&self, is_sync: bool, cancel: CancellationToken) -> Result<()> {
        let _turn = self.turn.lock();
        let mut opened = mem::take(&mut self.state.lock().opened);
        let writes = is_sync && !self.options.read_only;
        let pulled = self.attempt(Direction::Reading, || {
            let visit = self.visit(writes, cancel)?;
            let mut haul = visit.haul(false);
            for (name, target) in &opened {
                let Some(name) = name else { continue };
                haul.target = target.clone();
                for (name, shelf) in &mut visit.list(std::slice::from_ref(name))? {
                    visit.pull(name, shelf, &mut haul)?;
                }
            }
            haul.target = None;
            let is_for_all = is_sync || opened.contains_key(&None);
            let mut listing = if is_for_all { self.list_synced(&visit)? } else { Listing::new() };
            listing.iter_mut().try_for_each(|(name, shelf)| visit.pull(name, shelf, &mut haul))?;
            Ok((visit, listing))
        });
        let (visit, mut listing) = pulled.inspect_err(|_| {
            let newer = &mut self.state.lock().opened;
            opened.append(newer);
            *newer = opened;
        })?;
        if writes && self.state.lock().writing.until().is_none_or(|until| until <= Instant::now()) {
            let _ = self.attempt(Direction::Writing, || visit.push_all(&mut listing));
        }
        Ok(())
    }

    fn list_synced(&self, visit: &Visit) -> Result<Listing> {
        match self.options.collections {
            Scope::All => visit.list(&[]),
            Scope::Local => match &self.cache.collection_names()?[..] {
                [] => Ok(Listing::new()),
                names => visit.list(names),
            },
        }
    }
}
