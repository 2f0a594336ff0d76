//! The hosts and layouts that programs were translated for.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;

use bytes::Bytes;
use prost::Message;
use shaderd_guest::Guest;
use shaderd_proto::{Target, v1};

use super::{Program, TARGETS_PER_PROGRAM};
use crate::cache::key::{guest_byte, kind, with_hash};
use crate::cache::recency::{Time, day};
use crate::store::Table;

/// Counted back from the last use of the guest's latest target, so that a pause in play costs none.
const EXPIRY_DAYS: u64 = 90;

#[derive(Message)]
struct TargetRecord {
    #[prost(message, optional, tag = "1")]
    host: Option<v1::Host>,
    #[prost(message, optional, tag = "2")]
    layout: Option<v1::Layout>,
    /// In days since 1970.
    #[prost(uint64, tag = "3")]
    last_used: u64,
    /// The first time on its last day that a client took output for it. 0 if it was only pre-warmed.
    #[prost(uint64, tag = "4")]
    last_played: Time,
}

/// Gives its key.
pub fn keep(
    table: &Table,
    guest: Guest,
    target: v1::Target,
    is_played: bool,
    at: Time,
) -> io::Result<Bytes> {
    let key = with_hash(&[kind::TARGET, guest_byte(guest)], &target.encode_to_vec());
    table.spare(&key);
    let kept =
        table.get(&key).and_then(|bytes| TargetRecord::decode(bytes).ok()).unwrap_or_default();
    let last_played =
        if is_played && day(kept.last_played) != day(at) { at } else { kept.last_played };
    if (kept.last_used, kept.last_played) != (day(at), last_played) {
        let v1::Target { host, layout } = target;
        let record = TargetRecord { host, layout, last_used: day(at), last_played };
        table.put(&key, &record.encode_to_vec())?;
    }
    Ok(key.into())
}

/// All that are stored, as they were at one moment.
#[derive(Default)]
pub struct Targets {
    current: HashMap<Bytes, Target>,
    /// For each guest, the played ones with the latest first, and then the others.
    ranked: HashMap<u8, Vec<(Bytes, bool)>>,
    pub expired: Vec<Bytes>,
    default: Target,
}

impl Targets {
    pub fn load(table: &Table) -> Self {
        let mut records = Vec::from_iter(table.scan(&[kind::TARGET]).filter_map(|entry| {
            let record = TargetRecord::decode(table.read(&entry)?).ok()?;
            Some((*entry.key.get(1)?, Bytes::from(entry.key), record))
        }));
        records.sort_by_key(|(.., record)| Reverse((record.last_played, record.last_used)));

        let (mut targets, mut last_days) = (Self::default(), HashMap::new());
        for (guest, key, TargetRecord { host, layout, last_used, last_played }) in records {
            // A pre-warm uses the played ones, and must not keep one alive that play has left.
            let last_day = if last_played > 0 { day(last_played) } else { last_used };
            if last_day + EXPIRY_DAYS < *last_days.entry(guest).or_insert(last_day) {
                targets.expired.push(key);
            } else if let Ok(target) = (v1::Target { host, layout }).try_into() {
                targets.ranked.entry(guest).or_default().push((key.clone(), last_played > 0));
                targets.current.insert(key, target);
            }
        }
        targets
    }

    /// Those for which clients have lately taken output, the latest first.
    pub fn played(&self, guest: Guest) -> impl Iterator<Item = &Target> {
        let ranked = self.ranked.get(&guest_byte(guest)).into_iter().flatten();
        let played = ranked.filter(|(_, is_played)| *is_played).take(TARGETS_PER_PROGRAM);
        played.map(|(key, _)| &self.current[key])
    }

    /// Those that a program was given, the latest first. If all have expired, the guest's latest
    /// stands in, so there is always one.
    pub fn of(&self, program: &Program) -> Vec<&Target> {
        let own = program.record.targets.iter().rev().filter_map(|key| self.current.get(key));
        let mut targets = Vec::from_iter(own);
        if targets.is_empty() {
            let ranked = program.guest().and_then(|guest| self.ranked.get(&guest_byte(guest)));
            targets.push(ranked.map_or(&self.default, |ranked| &self.current[&ranked[0].0]));
        }
        targets
    }
}

#[cfg(test)]
mod tests {
    use shaderd_guest::Layout;

    use super::*;
    use crate::cache::recency::DAY;

    #[test]
    fn a_target_expires_once_others_have_been_used_for_long_without_it() {
        let directory = tempfile::tempdir().unwrap();
        let table = Table::open(directory.path()).unwrap();
        let keep = |guest, number: u32, is_played, day: u64| {
            let layout = Layout { private_data_offset: 4 * number, ..Layout::default() };
            let target = Target { layout, ..Target::default() };
            keep(&table, guest, (&target).into(), is_played, day * DAY).unwrap()
        };
        let played = |guest| {
            let number = |target: &Target| target.layout.private_data_offset / 4;
            Vec::from_iter(Targets::load(&table).played(guest).map(number))
        };
        let old = keep(Guest::D3d, 1, true, 10);
        keep(Guest::Maxwell, 1, true, 10);
        keep(Guest::D3d, 2, true, 100);
        keep(Guest::D3d, 3, false, 100);
        assert_eq!(played(Guest::D3d), [2, 1]);

        // Pre-warming for a target is no reason to keep it.
        keep(Guest::D3d, 1, false, 101);
        keep(Guest::D3d, 2, true, 101);
        assert_eq!((played(Guest::D3d), played(Guest::Maxwell)), (vec![2], vec![1]));
        assert_eq!(Targets::load(&table).expired, [old]);
    }
}
