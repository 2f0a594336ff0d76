//! Streaming a collection.

mod pending;
mod playlist;

use std::borrow::Cow;
use std::sync::Arc;
use std::{io, mem};

use bytes::Bytes;
use futures_util::FutureExt;
use prost::Message;
use shaderd_guest::Guest;
use shaderd_proto::{Batch, OpenCollection, v1};
use strum::VariantArray;

use self::pending::Pending;
use self::playlist::{Playlist, Track, Tracks};
use super::key::{ShaderKey, kind};
use super::recency::Time;
use super::sources::{Attachments, Collection, Program, targets};
use super::versions::Pinned;
use super::{Cache, Progress, Sink};
use crate::store::{Entry, Table};

/// The modules of this many tracks are read together.
const TRACKS_AT_ONCE: usize = 64;
/// A playlist is stored anew once it would gain this many tracks, and one in this many is new.
const NEW_TRACKS: usize = 64;
const NEW_SHARE: usize = 16;

struct Item<'a> {
    first_used: Time,
    entry: Entry,
    track: Option<&'a Track<'a>>,
}

struct Stream<'a> {
    cache: &'a Arc<Cache>,
    open: &'a OpenCollection,
    sink: &'a Sink<v1::CollectionBatch>,
    sources: &'a Table,
    versions: &'a Pinned,
    attachments: Attachments,
    /// The key of the target for each guest, once it has been kept.
    targets: [Option<Bytes>; Guest::VARIANTS.len()],
    total: u64,
    batch: Pending,
    /// For the next playlist. Those that the last one lacked are owned.
    tracks: Vec<Cow<'a, [u8]>>,
    track_bytes: usize,
}

impl Cache {
    /// Without a store, each collection is empty.
    pub fn open_collection(
        self: &Arc<Self>,
        open: &OpenCollection,
        sink: &Sink<v1::CollectionBatch>,
    ) -> io::Result<()> {
        let versions = &self.versions.pin_all();
        let codegen_versions = versions.iter().map(|version| version.describe()).collect();
        let first = v1::CollectionBatch { codegen_versions, ..Default::default() };
        let Ok(sources) = self.source_table() else { return sink.send(first) };
        let collection = Collection::named(&open.collection);
        let key = playlist::key(collection, &open.target);
        let is_as_stored = open.accept_zstd && !open.omit_output;
        let playlist = if is_as_stored { Playlist::load(versions, &key) } else { <_>::default() };
        let tracks = playlist.tracks();
        let items = in_order(sources, collection, &tracks);
        let total = items.len() as u64;
        sink.send(v1::CollectionBatch { total, ..first })?;

        let attachments = Attachments::of(sources, collection);
        let (targets, batch, tracks, track_bytes) = Default::default();
        let mut stream = Stream {
            cache: self,
            open,
            sink,
            sources,
            versions,
            attachments,
            targets,
            total,
            batch,
            tracks,
            track_bytes,
        };
        items.chunks(TRACKS_AT_ONCE).try_for_each(|items| stream.add(items))?;
        stream.send()?;
        // A track stands for a program that has been given the target, which `cache_only` does not.
        if is_as_stored && !open.cache_only {
            stream.keep_playlist(&key);
        }
        Ok(())
    }
}

/// The programs of guests, in order of first use.
fn in_order<'a>(sources: &Table, collection: Collection, tracks: &'a Tracks) -> Vec<Item<'a>> {
    let item = |entry: Entry| match tracks.of(&entry) {
        Some(track) => Some(Item { first_used: track.first_used, entry, track: Some(track) }),
        None => {
            let Program { entry, record, .. } =
                Program::read(sources, entry).filter(|it| it.guest().is_some())?;
            Some(Item { first_used: record.first_used, entry, track: None })
        }
    };
    let mut items =
        Vec::from_iter(sources.scan(&collection.prefix(kind::PROGRAM)).filter_map(item));
    items.sort_by_cached_key(|item| item.first_used);
    items
}

fn encode(guest: Guest, reply: v1::Reply) -> Vec<u8> {
    let guest = v1::Guest::from(guest).into();
    v1::CollectionProgram { guest, reply: Some(reply), attachments: Vec::new() }.encode_to_vec()
}

impl<'a> Stream<'a> {
    fn add(&mut self, items: &[Item<'a>]) -> io::Result<()> {
        let stages = || items.iter().filter_map(|item| item.track).flat_map(Track::stages);
        let records = Vec::from_iter(self.versions.iter().map(|version| {
            let own = stages().filter(|it| ShaderKey::is_of(it.group, version.guest));
            let places = own.filter_map(|stage| Some(stage.modules?.2));
            version.output.as_ref().map(|output| output.read_ahead(places.collect()))
        }));
        let frame = |key: &[u8], at| records.iter().flatten().find_map(|it| it.frame(key, at));

        for Item { entry, track, .. } in items {
            match track.filter(|track| track.play(frame, &mut self.batch.bytes)) {
                Some(track) => self.note_played(track),
                None if self.look_up(entry).is_some() => {}
                None => continue,
            }
            // Messages that are joined have the fields of both.
            let attachments = self.attachments.read(self.sources, entry);
            v1::CollectionProgram { attachments, ..<_>::default() }
                .encode(&mut self.batch.bytes)?;
            self.batch.end_program();
            if self.batch.is_full() {
                self.send()?;
            }
        }
        Ok(())
    }

    /// Does all that a lookup would have done besides finding the message.
    fn note_played(&mut self, track: &Track<'a>) {
        if let Some(key) = track.stages().next().and_then(|it| ShaderKey::parse(it.group)) {
            self.target(key.guest);
        }
        let at = self.cache.recency.now();
        track.stages().for_each(|stage| self.cache.note_hit(*stage.group, stage.micros, at));
        self.keep_track(track.encoded.into());
    }

    /// Begins the program in the batch, unless its sources have gone.
    fn look_up(&mut self, entry: &Entry) -> Option<()> {
        let Self { cache, open, sink, sources, versions, .. } = *self;
        let program = Program::read(sources, entry.clone())?;
        let guest = program.guest()?;
        let entry = self.note_target(&program, guest);
        if let Some((reply, stages)) = cache.stored_hit(versions, &program, open) {
            let message = encode(guest, reply);
            let track = |it| Track::encode(&it, program.record.first_used, &stages, &message);
            entry.and_then(track).into_iter().for_each(|track| self.keep_track(track.into()));
            self.batch.bytes.extend_from_slice(&message);
            return Some(());
        }
        match cache.look_up_afresh(versions, &program, open, &sink.owner)? {
            Progress::Answered(reply) => self.batch.bytes.extend_from_slice(&encode(guest, reply)),
            Progress::Unfinished(reply) => {
                self.batch.add_later(reply.map(move |it| encode(guest, it)))
            }
        }
        Some(())
    }

    /// The target's key among the sources. A cache-only stream leaves no trace there.
    fn target(&mut self, guest: Guest) -> Option<&Bytes> {
        let Self { cache, open, .. } = *self;
        let key = &mut self.targets[guest as usize];
        if key.is_none() && !open.cache_only {
            cache.write(|sources| {
                let (target, at) = ((&open.target).into(), cache.recency.now());
                targets::keep(sources, guest, target, !open.omit_output, at)
                    .map(|it| *key = Some(it))
            });
        }
        key.as_ref()
    }

    /// So that later versions translate the program for this target too. Gives the program's
    /// record, if that now has the target.
    fn note_target(&mut self, program: &Program, guest: Guest) -> Option<Entry> {
        let Self { cache, sources, .. } = *self;
        let (target, mut entry) = (self.target(guest)?, program.entry.clone());
        if !program.record.targets.contains(target) {
            let is_added = cache.write(|_| cache.sources.add_target(sources, program, target));
            entry.at = sources.locate(&entry.key).filter(|_| is_added)?;
        }
        Some(entry)
    }

    fn send(&mut self) -> io::Result<()> {
        let programs = self.sink.wait(mem::take(&mut self.batch).finish())?;
        let batches = v1::CollectionBatch::carrying(self.total, programs);
        batches.into_iter().try_for_each(|batch| self.sink.send(batch))
    }

    fn keep_track(&mut self, track: Cow<'a, [u8]>) {
        self.track_bytes += track.len();
        if Playlist::has_room(self.track_bytes) {
            self.tracks.push(track);
        }
    }

    fn keep_playlist(&self, key: &[u8]) {
        let new = self.tracks.iter().filter(|track| matches!(track, Cow::Owned(_))).count();
        if new < NEW_TRACKS.max(self.tracks.len() / NEW_SHARE) {
            return;
        }
        let playlist = Playlist::encode(self.versions, self.tracks.iter().map(|it| &it[..]));
        let outputs = || self.versions.iter().filter_map(|version| version.output.as_ref());
        let home = outputs().max_by_key(|output| output.count(kind::VARIANT));
        if let Some(home) = home.filter(|_| self.cache.has_spare_room(playlist.len())) {
            // Without it, the next stream is only slower.
            let _ = outputs()
                .try_for_each(|it| it.remove(key))
                .and_then(|()| home.put_plain(key, &playlist));
        }
    }
}
