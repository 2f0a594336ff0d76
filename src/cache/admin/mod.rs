//! What the commands that look after the store ask of the cache.

mod find;
mod list;
mod remove;

use std::io;

use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;

use super::Cache;
use super::key::{ShaderKey, kind};
use super::sources::Program;
use super::sources::targets::Targets;
use super::variants::{modules_key, modules_named_by};
use super::versions::Version;
use crate::store::Verified;

impl Cache {
    pub fn gc(&self, old_versions: bool) -> io::Result<v1::GcResponse> {
        let _chores = self.chores.lock();
        let (store, sources) = (self.store()?, self.source_table()?);
        let before = store.disk_bytes();
        store.drop_past_output();
        self.drop_old_versions(|| old_versions)?;
        self.evict(0, 0)?;
        self.keep_to_limit()?;
        {
            let sweep = sources.sweep()?;
            Targets::load(sources)
                .expired
                .iter()
                .try_for_each(|key| sweep.remove(key).map(drop))?;
        }
        self.sources.forget_kept();
        self.recency.save(sources)?;
        sources.compact(0)?;
        self.flush()?;
        let disk_bytes = store.disk_bytes();
        Ok(v1::GcResponse { freed_bytes: before.saturating_sub(disk_bytes), disk_bytes })
    }

    pub fn verify(&self) -> io::Result<v1::VerifyResponse> {
        let _chores = self.chores.lock();
        let (store, sources) = (self.store()?, self.source_table()?);
        let mut verified = sources.verify()?;
        self.sources.forget_kept();
        for (name, _) in self.old_versions() {
            verified += store.open_output(&name)?.verify()?;
        }
        verified += self.blobs().map_or(Ok(Verified::default()), |table| table.verify())?;
        for &guest in Guest::VARIANTS {
            let version = self.versions.pin(guest);
            let Some(output) = &version.output else { continue };
            let found = output.verify()?;
            self.mend(&version, found.damaged > 0)?;
            verified += found;
        }
        self.flush()?;
        let is_incomplete = |it: &Program| !it.parts().all(|part| sources.contains(&part));
        Ok(v1::VerifyResponse {
            checked: verified.checked,
            damaged: verified.damaged,
            incomplete_programs: Program::scan(sources, &[kind::PROGRAM])
                .filter(is_incomplete)
                .count() as u64,
        })
    }

    /// Removes the variants whose modules are lost, and has the background make up for any loss.
    pub(super) fn mend(&self, version: &Version, mut has_lost: bool) -> io::Result<()> {
        let Some(table) = &version.output else { return Ok(()) };
        let sweep = table.sweep()?;
        for entry in table.scan(&[kind::VARIANT]) {
            let is_hollow = modules_named_by(table, &entry)
                .is_some_and(|it| !table.contains(&modules_key(&it)));
            has_lost |= is_hollow && sweep.remove(&entry.key)?;
        }
        if has_lost {
            self.variants.forget_all();
            self.catch_up(&[version.guest]);
        }
        Ok(())
    }
}

fn describe(key: ShaderKey) -> v1::ShaderSummary {
    v1::ShaderSummary {
        guest: v1::Guest::from(key.guest).into(),
        stage: v1::Stage::from(key.stage).into(),
        digest: key.digest.0.to_vec().into(),
        ..Default::default()
    }
}
