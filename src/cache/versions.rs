//! The codegen version in force for each guest.

use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;
use tokio::sync::watch;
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
    fn open(store: Option<&Store>, guest: Guest, fingerprint: &str, pack_bytes: u64) -> Arc<Self> {
        let name = VersionName {
            guest: guest.to_string(),
            epoch: store.map_or(0, |store| store.epoch(&guest.to_string())),
            fingerprint: fingerprint.to_owned(),
        };
        let output = store.and_then(|store| {
            let table = store.open_output(&name).map(|table| table.with_pack_bytes(pack_bytes));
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
    bumping: Mutex<()>,
    /// In the order of `Guest`.
    current: Vec<RwLock<Arc<Version>>>,
    described: watch::Sender<Vec<v1::CodegenVersion>>,
    pack_bytes: u64,
}

impl Versions {
    pub fn open(store: Option<&Store>, translator: &dyn Translator, pack_bytes: u64) -> Self {
        if let Some(store) = store {
            store.drop_past_output();
        }
        let open = |&guest| Version::open(store, guest, translator.fingerprint(guest), pack_bytes);
        let current = Vec::from_iter(Guest::VARIANTS.iter().map(open));
        Self {
            bumping: Mutex::new(()),
            described: watch::Sender::new(current.iter().map(|it| it.describe()).collect()),
            current: current.into_iter().map(RwLock::new).collect(),
            pack_bytes,
        }
    }

    pub fn pin(&self, guest: Guest) -> Arc<Version> {
        self.current[guest as usize].read().clone()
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
        let retired = Vec::from_iter(guests.iter().map(|&guest| {
            let fingerprint = &self.pin(guest).name.fingerprint;
            let new = Version::open(Some(store), guest, fingerprint, self.pack_bytes);
            std::mem::replace(&mut *self.current[guest as usize].write(), new)
        }));
        self.described.send_replace(self.all().iter().map(|it| it.describe()).collect());
        for output in retired.iter().filter_map(|version| version.output.as_ref()) {
            // What is left is tried again below, and logged there.
            let _ = output.delete();
        }
        store.drop_past_output();
        Ok(guests.iter().map(|&guest| self.pin(guest).describe()).collect())
    }
}
