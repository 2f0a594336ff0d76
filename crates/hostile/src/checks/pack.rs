//! Whatever lies round a sound record, a scan finds it, with its key and value.
//!
//! Chance meets no checksum, so the input is a list of pieces to build a pack from. Each is a kind,
//! a number, a length and so many bytes.

// The daemon's own file: building all of the daemon for a fuzzer takes ten times as long.
#[allow(dead_code)]
#[path = "../../../../src/store/record.rs"]
mod record;

use std::collections::BTreeMap;

use bytes::Bytes;
use shaderd_guest::Module;

use self::record::{Draft, Record, Stored};

const SOUND: u8 = 0;
const TOMBSTONE: u8 = 1;
const FLIPPED: u8 = 2;
const TORN: u8 = 3;
/// Its checksums hold, but its encoding, length and contents are anything.
const FORGED: u8 = 4;
const RAW: u8 = 5;

pub fn seed() -> Vec<u8> {
    let frame = zstd::bulk::compress(&[7; 300], 1).unwrap();
    let forged = [&[1][..], &300_u32.to_le_bytes(), &frame].concat();
    let other = Draft::new(b"key", Some(b"value")).unwrap().at(0).to_vec();
    let piece = |kind, number| {
        let bytes = if kind == FORGED { &forged } else { &other };
        [&[kind, number, bytes.len() as u8][..], bytes].concat()
    };
    (SOUND..=RAW).flat_map(|kind| [piece(kind, 20), piece(SOUND, 1)]).flatten().collect()
}

pub fn check(mut input: &[u8]) -> Vec<Module> {
    let (mut pack, mut sound) = (Vec::new(), BTreeMap::new());
    while let &[kind, number, length, ref rest @ ..] = input {
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min(length.into()));
        let (kind, offset, key) = (kind % (RAW + 1), pack.len() as u64, [number, length]);
        let value = (kind != TOMBSTONE).then(|| bytes.repeat(usize::from(number % 32)));
        let mut piece = Draft::new(&key, value.as_deref()).unwrap().at(offset).to_vec();
        let place = usize::from(number) % piece.len();
        match kind {
            SOUND | TOMBSTONE => drop(sound.insert(offset, (key, value))),
            FLIPPED => piece[place] ^= length.max(1),
            TORN => piece.truncate(place),
            FORGED => piece = forge(bytes, offset).unwrap_or_default(),
            _ => piece = bytes.to_vec(),
        }
        pack.extend(piece);
    }

    let pack = Bytes::from(pack);
    let scan = Record::scan(&pack, 0, |record, offset| {
        let value = record.stored(&pack).and_then(Stored::plain).map(Vec::from);
        if let Some((key, written)) = sound.remove(&offset) {
            assert_eq!((record.key, value), (&key[..], written));
        }
        // A torn record may be completed by the start of the next.
        sound.retain(|start, _| !(offset..offset + record.length() as u64).contains(start));
        Ok(())
    });
    assert!(scan.is_ok() && sound.is_empty(), "records were lost: {sound:?}");
    Vec::new()
}

fn forge(bytes: &[u8], offset: u64) -> Option<Vec<u8>> {
    let (&[encoding, plain_length @ ..], stored) = bytes.split_first_chunk::<5>()?;
    let mut record = Draft::new(b"key", Some(stored)).unwrap().at(offset).to_vec();
    record[4] = encoding;
    record[10..14].copy_from_slice(&plain_length);
    let checksum = crc32fast::hash(&[&offset.to_le_bytes(), &record[..18]].concat());
    record[18..22].copy_from_slice(&checksum.to_le_bytes());
    assert!(Record::parse(&record, offset).is_some() || plain_length[3] != 0, "the forgery is off");
    Some(record)
}
