//! Opening the store and its tables: at the start, or once the disk lets them be.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tracing::{info, warn};

use super::Cache;
use super::quarantine::Slate;
use crate::store::{OpenError, Store, Table};

/// It is called until it succeeds.
pub type OpenStore = Box<dyn FnMut() -> Result<Store, OpenError> + Send>;

pub(super) struct Opened {
    /// Without one, everything is translated afresh.
    pub store: OnceLock<Store>,
    /// The output of clients' own translators.
    pub blobs: OnceLock<Table>,
    pub slate: OnceLock<Arc<Slate>>,
    /// With what stood in the way last time.
    attempts: Mutex<(OpenStore, Option<String>)>,
}

impl Opened {
    pub fn new(open: OpenStore) -> Self {
        let (store, blobs, slate) = Default::default();
        Self { store, blobs, slate, attempts: Mutex::new((open, None)) }
    }
}

impl Cache {
    pub fn has_store(&self) -> bool {
        self.opened.store.get().is_some()
    }

    /// Opens whatever is not open yet. If that is the store, it says why.
    pub fn open_store(&self) -> Result<(), String> {
        let (open, last_problem) = &mut *self.opened.attempts.lock();
        let opening = if self.has_store() { None } else { Some(open()) };
        let result = match opening {
            None => self.store().and_then(|store| self.open_tables(store)),
            Some(Ok(store)) => {
                store.drop_past_output();
                self.opened.slate.get_or_init(|| Arc::new(store.slate()));
                // The store comes last: whoever finds it finds the versions that belong to it.
                let result = self.open_tables(&store);
                self.opened.store.get_or_init(|| store);
                self.old_versions();
                self.find_backlog();
                result
            }
            Some(Err(error)) => Err(std::io::Error::other(error)),
        };
        let problem = result.err().map(|error| error.to_string());
        match &problem {
            _ if problem == *last_problem => {}
            Some(problem) => warn!("serving uncached until the store can be opened: {problem}"),
            None => info!("the store is open, and caching resumes"),
        }
        last_problem.clone_from(&problem);
        problem.filter(|_| !self.has_store()).map_or(Ok(()), Err)
    }

    fn open_tables(&self, store: &Store) -> std::io::Result<()> {
        let versions = self.versions.open(store);
        if self.blobs().is_none() {
            let blobs = store.open_blobs()?.with_pack_bytes(self.space.pack_bytes());
            self.opened.blobs.get_or_init(|| blobs);
        }
        versions
    }
}
