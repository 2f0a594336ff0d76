//! Each kind of damage to each file of a store.

use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use strum::VariantArray;

use super::{Image, add_ballast, code, random, restore, stored_code};
use crate::sandbox::{Sandbox, snapshot, until};
use crate::served::{Served, log};
use crate::workload::{hits, numbered, scale};

#[derive(Clone, Copy, Debug, VariantArray)]
enum Damage {
    Flip,
    Truncate,
    ZeroPart,
    ZeroAll,
    Delete,
}

impl Damage {
    fn apply(self, image: &mut Image, file: &Path, random: &mut Rng) {
        let bytes = image.get_mut(file).unwrap();
        // Much of sled's file is padding.
        let used = Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at] != 0));
        let at = random.choice(used).unwrap_or(0);
        match self {
            Self::Flip => bytes.iter_mut().skip(at).take(1).for_each(|it| *it ^= random.u8(1..)),
            Self::Truncate => bytes.truncate(at),
            Self::ZeroPart => bytes.iter_mut().skip(at).take(512).for_each(|byte| *byte = 0),
            Self::ZeroAll => bytes.fill(0),
            Self::Delete => drop(image.remove(file)),
        }
    }
}

/// The kind and place of each record of a sound pack, read as `docs/store.md` describes it.
fn records(pack: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let header = pack.get(start..start + 23)?;
        let value = u32::from_le_bytes(*header[6..].first_chunk()?) as usize;
        let place = start..start + 22 + usize::from(header[5]) + value;
        start = place.end;
        Some((header[22], place))
    })
}

fn shaders() -> Range<u32> {
    0..scale(5, 100)
}

async fn sound_store(with_index: bool) -> Image {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    if with_index {
        add_ballast(&sandbox, &daemon.client).await;
    }
    hits(&daemon.client, shaders()).await;
    daemon.stop().await;
    snapshot(&sandbox.store())
}

/// Gives the number of records that the damage touched, and the daemon's log.
async fn recover(sound: &Image, damaged: &Image, file: &Path, case: &str) -> (u64, String) {
    let is_pack = file.extension().is_some_and(|it| it == "pack");
    let (old, new) = (&sound[file], damaged.get(file).map_or(&[][..], Vec::as_slice));
    let touched = records(if is_pack { old } else { &[] })
        .filter(|(_, place)| new.get(place.clone()) != old.get(place.clone()));
    let kinds = Vec::from_iter(touched.map(|(kind, _)| kind));
    let lost = |wanted: &[u8]| kinds.iter().filter(|kind| wanted.contains(kind)).count();

    let sandbox = Sandbox::new();
    restore(&sandbox, damaged);
    let daemon = Served::start(&sandbox).await;
    let client = &daemon.client;
    assert_eq!(daemon.stats().await.damaged_records, kinds.len() as u64, "{case}");
    let stored = stored_code(client).await;
    let kept = shaders().filter(|&number| stored.contains(&code(&numbered(number)))).count();
    assert!(shaders().len() - kept <= lost(b"cp"), "{case}");

    // Lost output comes back with no client asking for it.
    if file.starts_with("output") {
        let translations = lost(b"m").max(lost(b"v")) as u64;
        let is_mended =
            async || (daemon.settled().await.translations >= translations).then_some(());
        until(is_mended).await;
    }
    let verified = client.verify().await.unwrap();
    assert_eq!(verified.damaged, kinds.len() as u64, "{case}");
    assert!(verified.incomplete_programs <= lost(b"c") as u64, "{case}");
    assert!(verified.incomplete_programs > 0 || lost(b"c") <= lost(b"p"), "{case}");
    assert!(daemon.settled().await.translations <= lost(b"mv") as u64, "{case}");
    assert_eq!(hits(client, shaders()).await, shaders().len(), "{case}");

    let verified = client.verify().await.unwrap();
    assert_eq!((verified.damaged, verified.incomplete_programs), (0, 0), "{case}");
    daemon.stop().await;
    (kinds.len() as u64, log(&sandbox))
}

async fn damage_each(sound: &Image, is_chosen: impl Fn(&Path) -> bool) {
    let (mut random, mut cases, mut records) = (random(), 0, 0);
    let files = Vec::from_iter(sound.keys().filter(|file| is_chosen(file)));
    for &file in &files {
        for &damage in Damage::VARIANTS {
            let varies = !matches!(damage, Damage::ZeroAll | Damage::Delete);
            for round in 0..if varies { scale(1, 20) } else { 1 } {
                let mut damaged = sound.clone();
                damage.apply(&mut damaged, file, &mut random);
                records +=
                    recover(sound, &damaged, file, &format!("{damage:?} {file:?} {round}")).await.0;
                cases += 1;
            }
        }
    }
    assert!(files.len() >= 2);
    println!("figure: {cases} cases in {} files cost {records} records", files.len());
}

#[tokio::test]
async fn damage_to_any_file_costs_only_the_records_it_touched_and_they_are_counted() {
    damage_each(&sound_store(false).await, |_| true).await;
}

#[tokio::test]
async fn damage_to_the_index_costs_nothing_and_a_silently_lost_key_is_noticed() {
    let (sound, index) = (sound_store(true).await, Path::new("sources-1/index"));
    assert!(sound.keys().any(|file| file.extension().is_some_and(|it| it == "run")));
    damage_each(&sound, |file| file.starts_with(index)).await;

    let sandbox = Sandbox::new();
    restore(&sandbox, &sound);
    let index = index.join("sled");
    let sled = sled::open(sandbox.store().join(&index)).unwrap();
    sled.remove(sled.scan_prefix(b"c").keys().next().unwrap().unwrap()).unwrap();
    sled.flush().unwrap();
    let (_, log) = recover(&sound, &snapshot(&sandbox.store()), &index.join("db"), "a key").await;
    assert!(log.contains("it has lost keys"), "{log}");
}

#[tokio::test]
async fn verify_saves_a_pack_that_was_deleted_under_the_daemon() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    hits(&daemon.client, 0..3).await;
    std::fs::remove_file(sandbox.store().join("sources-1/00000001.pack")).unwrap();
    assert_eq!(daemon.client.verify().await.unwrap().damaged, 0);
    daemon.stop().await;
    let daemon = Served::start(&sandbox).await;
    assert_eq!(
        (stored_code(&daemon.client).await.len(), daemon.stats().await.damaged_records),
        (3, 0)
    );
}
