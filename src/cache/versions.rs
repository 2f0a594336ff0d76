//! The codegen version in force for each guest.

use std::io;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;
use tracing::warn;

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
    fn open(store: Option<&Store>, guest: Guest, fingerprint: &str) -> Arc<Self> {
        let name = VersionName {
            guest: guest.to_string(),
            epoch: store.map_or(0, |store| store.epoch(&guest.to_string())),
            fingerprint: fingerprint.to_owned(),
        };
        let output = store.and_then(|store| {
            let table = store.open_output(&name);
            table.inspect_err(|error| warn!("{guest} output is not cached: {error}")).ok()
        });
        Arc::new(Self { guest, name, output })
    }

    pub fn describe(&self) -> v1::CodegenVersion {
        v1::CodegenVersion {
            guest: v1::Guest::from(self.guest).into(),
            epoch: self.name.epoch,
            fingerprint: self.name.fingerprint.clone(),
        }
    }
}

pub struct Versions {
    /// Earlier versions whose directories are still there. Its lock also orders bumps.
    retired: Mutex<Vec<(VersionName, Weak<Version>)>>,
    /// In the order of `Guest`.
    current: Vec<RwLock<Arc<Version>>>,
}

impl Versions {
    pub fn open(store: Option<&Store>, translator: &dyn Translator) -> Self {
        if let Some(store) = store {
            store.drop_past_output(|_| false);
        }
        let open = |&guest| RwLock::new(Version::open(store, guest, translator.fingerprint(guest)));
        Self { retired: Mutex::default(), current: Guest::VARIANTS.iter().map(open).collect() }
    }

    pub fn pin(&self, guest: Guest) -> Arc<Version> {
        self.current[guest as usize].read().clone()
    }

    pub fn all(&self) -> Vec<Arc<Version>> {
        Guest::VARIANTS.iter().map(|&guest| self.pin(guest)).collect()
    }

    pub fn bump(&self, store: &Store, guests: &[Guest]) -> io::Result<Vec<v1::CodegenVersion>> {
        let mut retired = self.retired.lock();
        store.bump(&guests.iter().map(Guest::to_string).collect::<Vec<_>>())?;
        let replace = |&guest| {
            let old = self.pin(guest);
            retired.push((old.name.clone(), Arc::downgrade(&old)));
            let new = Version::open(Some(store), guest, &old.name.fingerprint);
            *self.current[guest as usize].write() = new.clone();
            new.describe()
        };
        Ok(guests.iter().map(replace).collect())
    }

    /// Deletes the output of retired versions that no request pins any longer.
    pub fn sweep(&self, store: &Store) {
        let mut retired = self.retired.lock();
        let before = retired.len();
        retired.retain(|(_, version)| version.strong_count() > 0);
        if retired.len() < before {
            store.drop_past_output(|name| retired.iter().any(|(pinned, _)| pinned == name));
        }
    }
}
