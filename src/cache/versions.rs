//! The codegen version in force for each guest.

use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;
use tokio::sync::watch;

use super::Translator;
use crate::store::{Store, Table, VersionName};

/// A request pins its version by holding the `Arc`, so a late result cannot enter a newer one.
pub struct Version {
    pub guest: Guest,
    pub name: VersionName,
    /// Without it, nothing is cached.
    pub output: Option<Table>,
}

impl Version {
    /// Of the store's present epoch. If its output cannot be opened, the error comes with it.
    fn open(&self, store: &Store, pack_bytes: u64) -> (Arc<Self>, io::Result<()>) {
        let name = VersionName { epoch: store.epoch(&self.name.guest), ..self.name.clone() };
        let (output, result) = match store.open_output(&name) {
            Ok(table) => (Some(table.with_pack_bytes(pack_bytes)), Ok(())),
            Err(error) => (None, Err(error)),
        };
        (Arc::new(Self { guest: self.guest, name, output }), result)
    }

    pub fn describe(&self) -> v1::CodegenVersion {
        v1::CodegenVersion {
            guest: v1::Guest::from(self.guest).into(),
            epoch: self.name.epoch,
            fingerprint: self.name.fingerprint.clone(),
        }
    }
}

/// Every guest's version at one moment: the stages of a Direct3D program may be of two.
#[derive(Clone)]
pub struct Pinned([Arc<Version>; Guest::VARIANTS.len()]);

impl Pinned {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<Version>> {
        self.0.iter()
    }
}

impl std::ops::Index<Guest> for Pinned {
    type Output = Arc<Version>;

    fn index(&self, guest: Guest) -> &Arc<Version> {
        &self.0[guest as usize]
    }
}

pub struct Versions {
    bumping: Mutex<()>,
    /// In the order of `Guest`.
    current: Vec<RwLock<Arc<Version>>>,
    described: watch::Sender<Vec<v1::CodegenVersion>>,
    pack_bytes: u64,
}

impl Versions {
    /// They have no output until they are opened.
    pub fn new(translator: &dyn Translator, pack_bytes: u64) -> Self {
        let closed = |&guest: &Guest| {
            let fingerprint = translator.fingerprint(guest).to_owned();
            let name = VersionName { guest: guest.to_string(), epoch: 0, fingerprint };
            Arc::new(Version { guest, name, output: None })
        };
        let current = Vec::from_iter(Guest::VARIANTS.iter().map(closed));
        Self {
            bumping: Mutex::new(()),
            described: watch::Sender::new(current.iter().map(|it| it.describe()).collect()),
            current: current.into_iter().map(RwLock::new).collect(),
            pack_bytes,
        }
    }

    /// Opens those that have no output.
    pub fn open(&self, store: &Store) -> io::Result<()> {
        let (_bumping, mut result) = (self.bumping.lock(), Ok(()));
        for closed in self.all().into_iter().filter(|version| version.output.is_none()) {
            let (version, opened) = closed.open(store, self.pack_bytes);
            self.replace(version);
            result = result.and(opened);
        }
        self.announce();
        result
    }

    fn replace(&self, new: Arc<Version>) -> Arc<Version> {
        std::mem::replace(&mut *self.current[new.guest as usize].write(), new.clone())
    }

    fn announce(&self) {
        let now = Vec::from_iter(self.all().iter().map(|it| it.describe()));
        self.described.send_if_modified(|told| std::mem::replace(told, now) != *told);
    }

    pub fn pin(&self, guest: Guest) -> Arc<Version> {
        self.current[guest as usize].read().clone()
    }

    pub fn pin_all(&self) -> Pinned {
        Pinned(std::array::from_fn(|index| self.current[index].read().clone()))
    }

    /// In the order of `Guest`.
    pub fn all(&self) -> Vec<Arc<Version>> {
        Guest::VARIANTS.iter().map(|&guest| self.pin(guest)).collect()
    }

    pub fn watch(&self) -> watch::Receiver<Vec<v1::CodegenVersion>> {
        self.described.subscribe()
    }

    /// The old output's directories go at once. Whoever pins it reads on from the open packs.
    pub fn bump(&self, store: &Store, guests: &[Guest]) -> io::Result<Vec<v1::CodegenVersion>> {
        let _bumping = self.bumping.lock();
        store.bump(&guests.iter().map(Guest::to_string).collect::<Vec<_>>())?;
        // Output that cannot be opened now is tried again later.
        let reopen = |&guest| self.replace(self.pin(guest).open(store, self.pack_bytes).0);
        let retired = Vec::from_iter(guests.iter().map(reopen));
        self.announce();
        for output in retired.iter().filter_map(|version| version.output.as_ref()) {
            // What is left is tried again below, and logged there.
            let _ = output.delete();
        }
        store.drop_past_output();
        Ok(guests.iter().map(|&guest| self.pin(guest).describe()).collect())
    }
}
