//! What a stream of a collection sent, so that the next need not look each program up.
//!
//! A version's reply for a stored program and a target never changes. So a playlist cannot be
//! wrong, only of less use: a track counts while its program's record and its modules lie where
//! they did, and any other program is looked up as if there were no playlist.

use std::collections::HashMap;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use shaderd_proto::{Target, v1};

use crate::cache::collections::StoredStage;
use crate::cache::key::{Group, Hash, hash, kind, with_hash};
use crate::cache::recency::Time;
use crate::cache::sources::Collection;
use crate::cache::variants::ModulesKey;
use crate::cache::versions::Pinned;
use crate::store::{Entry, Location};

/// About 40,000 programs. Further ones are looked up each time.
const PLAYLIST_BYTES: usize = 8 << 20;
/// A larger program takes longer to send than to look up.
const PROGRAM_BYTES: usize = 32 << 10;

pub fn key(collection: Collection, target: &Target) -> Vec<u8> {
    with_hash(&collection.prefix(kind::PLAYLIST), &v1::Target::from(target).encode_to_vec())
}

/// What a playlist starts with. A collection may have programs of any guest.
fn stamp(versions: &Pinned) -> Hash {
    hash(String::from_iter(versions.iter().map(|it| format!("{}/", it.name))).as_bytes())
}

/// One program's message, with its compressed modules cut out.
pub struct Track<'a> {
    pub encoded: &'a [u8],
    /// How the key of the program's record ends, and where the record lay.
    program: (&'a Hash, Location),
    pub first_used: Time,
    stages: &'a [u8],
    rest: &'a [u8],
}

pub struct Stage<'a> {
    pub group: &'a Group,
    pub micros: u32,
    /// How much of the message lies between the last modules and these, and their record.
    pub modules: Option<(usize, &'a ModulesKey, Location)>,
}

fn take<'a, const N: usize>(bytes: &mut &'a [u8]) -> Option<&'a [u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u16_le().ok()?;
    bytes.split_off(..length.into())
}

impl<'a> Track<'a> {
    pub fn encode(
        program: &Entry,
        first_used: Time,
        stages: &[StoredStage],
        mut message: &[u8],
    ) -> Option<Vec<u8>> {
        if message.len() > PROGRAM_BYTES {
            return None;
        }
        let (mut encoded_stages, mut rest) = (Vec::new(), Vec::new());
        for StoredStage { key, micros, frame } in stages {
            encoded_stages.put_slice(&key.group());
            encoded_stages.put_u32_le(*micros);
            encoded_stages.put_u8(frame.is_some().into());
            if let Some((record, frame)) = frame {
                // Any place that holds these bytes will do, since they go back to the same.
                let gap = (0..message.len())
                    .find(|&at| message[at] == frame[0] && message[at..].starts_with(frame))?;
                rest.put_slice(&message[..gap]);
                message = &message[gap + frame.len()..];
                encoded_stages.put_u16_le(gap as u16);
                encoded_stages.put_slice(&record.key);
                encoded_stages.put_slice(&record.at.to_bytes());
            }
        }
        rest.put_slice(message);
        let name: &Hash = program.key.last_chunk()?;
        let mut track = [&name[..], &program.at.to_bytes(), &first_used.to_le_bytes()].concat();
        for part in [encoded_stages, rest] {
            track.put_u16_le(part.len() as u16);
            track.put_slice(&part);
        }
        Some(track)
    }

    fn decode(bytes: &mut &'a [u8]) -> Option<Self> {
        let start = *bytes;
        let program = (take(bytes)?, Location::from_bytes(take(bytes)?));
        let first_used = bytes.try_get_u64_le().ok()?;
        let (stages, rest) = (take_counted(bytes)?, take_counted(bytes)?);
        Some(Self {
            encoded: &start[..start.len() - bytes.len()],
            program,
            first_used,
            stages,
            rest,
        })
    }

    pub fn stages(&self) -> impl Iterator<Item = Stage<'a>> + use<'a> {
        let mut bytes = self.stages;
        std::iter::from_fn(move || {
            let bytes = &mut bytes;
            let mut stage =
                Stage { group: take(bytes)?, micros: bytes.try_get_u32_le().ok()?, modules: None };
            if bytes.try_get_u8().ok()? != 0 {
                let gap = bytes.try_get_u16_le().ok()?.into();
                stage.modules = Some((gap, take(bytes)?, Location::from_bytes(take(bytes)?)));
            }
            Some(stage)
        })
    }

    /// Appends the whole message, or nothing. `frame` gives the modules of a record.
    pub fn play<'f>(
        &self,
        frame: impl Fn(&[u8], Location) -> Option<&'f [u8]>,
        out: &mut Vec<u8>,
    ) -> bool {
        let (start, mut rest) = (out.len(), self.rest);
        let mut modules = self.stages().filter_map(|stage| stage.modules);
        let played = modules.try_for_each(|(gap, key, at)| {
            out.put_slice(rest.split_off(..gap)?);
            frame(key, at).map(|frame| out.put_slice(frame))
        });
        match played {
            Some(()) => out.put_slice(rest),
            None => out.truncate(start),
        }
        played.is_some()
    }
}

/// As it is stored: in the output of any of the versions.
#[derive(Default)]
pub struct Playlist(Bytes);

pub struct Tracks<'a>(HashMap<&'a Hash, Track<'a>>);

impl Playlist {
    pub fn load(versions: &Pinned, key: &[u8]) -> Self {
        let stamp = stamp(versions);
        let mut stored = versions.iter().filter_map(|it| it.output.as_ref()?.get(key));
        stored
            .find(|it| it.starts_with(&stamp))
            .map(|it| Self(it.slice(stamp.len()..)))
            .unwrap_or_default()
    }

    pub fn encode<'a>(versions: &Pinned, tracks: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut playlist = stamp(versions).to_vec();
        tracks.for_each(|track| playlist.put_slice(track));
        playlist
    }

    pub fn has_room(bytes: usize) -> bool {
        bytes <= PLAYLIST_BYTES
    }

    pub fn tracks(&self) -> Tracks<'_> {
        let mut bytes = &self.0[..];
        let tracks = Vec::from_iter(std::iter::from_fn(|| Track::decode(&mut bytes)));
        Tracks(tracks.into_iter().map(|track| (track.program.0, track)).collect())
    }
}

impl<'a> Tracks<'a> {
    pub fn of(&self, program: &Entry) -> Option<&Track<'a>> {
        let track = self.0.get(program.key.last_chunk()?)?;
        (track.program.1 == program.at).then_some(track)
    }
}
