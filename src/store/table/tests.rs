use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

use super::*;

const RECORDS: u32 = 200;

fn key(number: u32) -> Vec<u8> {
    [&b"k"[..], &number.to_be_bytes()].concat()
}

/// Half of the values compress, and half do not.
fn value(number: u32) -> Vec<u8> {
    blake3::hash(&key(number)).as_bytes().repeat(if number.is_multiple_of(2) { 40 } else { 1 })
}

/// A committed table of several packs.
fn filled() -> TempDir {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    for number in 0..RECORDS {
        table.put(&key(number), &value(number)).unwrap();
        table.put(b"padding", &[&value(1)[..], &value(3), &value(5)].concat()).unwrap();
    }
    table.commit().unwrap();
    assert!(table.packs.lengths().unwrap().len() > 2);
    copy(directory.path())
}

/// Tests reopen copies, because sled's threads let go of its lock only some time after it is dropped.
fn copy(directory: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    for entry in WalkDir::new(directory).min_depth(1) {
        let entry = entry.unwrap();
        let target = copy.path().join(entry.path().strip_prefix(directory).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
    copy
}

/// The records that are gone. None that is there may be wrong.
fn lost(table: &Table) -> Vec<u32> {
    let is_lost = |&number: &u32| {
        table.get(&key(number)).inspect(|found| assert_eq!(found, &value(number))).is_none()
    };
    (0..RECORDS).filter(is_lost).collect()
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn first_pack(directory: &TempDir) -> PathBuf {
    directory.path().join("00000001.pack")
}

/// A commit of 300 more keys has folded them all into one.
fn with_a_run() -> (TempDir, Table) {
    let directory = filled();
    let table = Table::open(directory.path()).unwrap();
    (1000..1300).for_each(|number| table.put(&key(number), b"").unwrap());
    table.commit().unwrap();
    (directory, table)
}

fn runs(directory: &TempDir) -> Vec<PathBuf> {
    let files = fs::read_dir(directory.path().join("index")).unwrap().map(|it| it.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "run")).collect()
}

#[test]
fn any_damaged_byte_of_a_record_costs_that_record() {
    let original = filled();
    let at = Table::open(copy(original.path()).path()).unwrap().index.read().get(&key(7)).unwrap();
    for (offset, keep_index) in (at.offset..at.end()).flat_map(|at| [(at, true), (at, false)]) {
        let directory = copy(original.path());
        edit(&first_pack(&directory), |bytes| bytes[offset as usize] ^= 0x10);
        if !keep_index {
            fs::remove_dir_all(directory.path().join("index")).unwrap();
        }
        let table = Table::open(directory.path()).unwrap();
        assert_eq!((lost(&table), table.damaged()), (vec![7], 1), "byte {offset}");
        assert_eq!(table.count(b'k'), u64::from(RECORDS) - 1);
        table.put_new(&key(7), &value(7)).unwrap();
        assert_eq!(lost(&table), [0; 0]);
    }
}

#[test]
fn a_start_reads_only_what_the_index_has_not() {
    let directory = filled();
    Table::open(directory.path()).unwrap().put(b"tail", b"never committed").unwrap();
    let directory = copy(directory.path());
    edit(&first_pack(&directory), |bytes| bytes[30] ^= 1);
    let table = Table::open(directory.path()).unwrap();
    assert_eq!(table.damaged(), 0, "the first pack was scanned");
    assert_eq!(table.get(b"tail").unwrap(), "never committed");
}

#[test]
fn a_torn_tail_costs_one_record_and_hides_no_later_one() {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    (0..2).for_each(|number| table.put(&key(number), &value(number)).unwrap());
    for cut in 1..table.index.read().get(&key(1)).unwrap().length as usize {
        let torn = copy(directory.path());
        edit(&first_pack(&torn), |bytes| bytes.truncate(bytes.len() - cut));
        Table::open(torn.path()).unwrap().put(&key(2), &value(2)).unwrap();
        let table = Table::open(torn.path()).unwrap();
        assert_eq!(
            Vec::from_iter(table.scan(b"k").map(|it| it.key.to_vec())),
            [key(0), key(2)],
            "cut {cut}"
        );
    }
}

#[test]
fn a_value_that_holds_a_record_is_never_taken_for_one() {
    let directory = tempdir().unwrap();
    let inner = Draft::new(b"inner", Some(&value(1))).unwrap().at(0).to_vec();
    Table::open(directory.path()).unwrap().put(b"outer", &inner).unwrap();
    edit(&first_pack(&directory), |bytes| {
        assert!(bytes.ends_with(&inner));
        bytes[0] = 0;
    });
    assert!(!Table::open(directory.path()).unwrap().contains(b"inner"));
}

#[test]
fn damage_to_the_index_loses_nothing() {
    let original = filled();
    let length = fs::metadata(original.path().join("index/sled/db")).unwrap().len() as usize;
    let check = |file: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let directory = copy(original.path());
        edit(&directory.path().join("index/sled").join(file), change);
        let table = Table::open(directory.path()).unwrap();
        assert_eq!((lost(&table), table.count(b'k')), (vec![], RECORDS.into()));
        table.commit().unwrap();
    };
    for at in (0..length).step_by(length / 20) {
        check("db", &|bytes| bytes[at] ^= 0x40);
        check("db", &|bytes| bytes.truncate(at));
    }
    check("db", &|bytes| bytes.fill(0));
    check("conf", &|bytes| bytes.fill(b'x'));
}

#[test]
fn an_index_that_silently_lost_a_key_is_rebuilt() {
    let directory = filled();
    let db = sled::open(directory.path().join("index/sled")).unwrap();
    db.remove(key(5)).unwrap().unwrap();
    db.flush().unwrap();
    assert_eq!(lost(&Table::open(copy(directory.path()).path()).unwrap()), [0; 0]);
}

#[test]
fn damage_to_a_run_loses_nothing() {
    let (original, _open) = with_a_run();
    let check = |change: &dyn Fn(&Path)| {
        let directory = copy(original.path());
        change(&runs(&directory)[0]);
        let table = Table::open(directory.path()).unwrap();
        assert_eq!((lost(&table), table.scan(b"k").count()), (vec![], 500));
    };
    let length = fs::metadata(&runs(&original)[0]).unwrap().len() as usize;
    for at in (0..length).step_by(length / 20).chain(length - 8..length) {
        check(&|run| edit(run, |bytes| bytes[at] ^= 0x40));
        check(&|run| edit(run, |bytes| bytes.truncate(at)));
    }
    check(&|run| edit(run, |bytes| bytes.fill(0)));
    check(&|run| fs::remove_file(run).unwrap());
}

#[test]
fn a_run_that_is_damaged_while_it_is_open_is_rebuilt_by_the_next_commit() {
    let (directory, table) = with_a_run();
    edit(&runs(&directory)[0], |bytes| bytes[30] ^= 1);
    assert!(!table.contains(&key(0)) && table.sweep().is_ok());
    table.commit().unwrap();
    assert_eq!((lost(&table), table.count(b'k')), (vec![], 500));
}

#[test]
fn commits_of_any_size_leave_few_runs_and_the_last_change_of_each_key() {
    let (mut directory, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let (mut table, mut model) = (Table::open(directory.path()).unwrap(), BTreeMap::new());
    let mut most_runs = 0;
    for round in 0..60u8 {
        for _ in 0..random.choice([1, 40, 200, 400]).unwrap() {
            let key = key(random.u32(..6000));
            if random.u8(..4) == 0 {
                table.remove(&key).unwrap();
                model.remove(&key);
            } else {
                table.put(&key, &[round]).unwrap();
                model.insert(key, Bytes::from(vec![round]));
            }
        }
        table.commit().unwrap();
        most_runs = most_runs.max(runs(&directory).len());
        if round % 7 == 0 {
            directory = copy(directory.path());
            table = Table::open(directory.path()).unwrap();
            assert!(table.index.read().is_saved());
        }
        assert!(table.scan(b"k").map(|it| it.key.into_vec()).eq(model.keys().cloned()));
        assert_eq!(table.count(b'k'), model.len() as u64);
    }
    assert!((0..6000).map(key).all(|key| table.get(&key).as_ref() == model.get(&key)));
    assert!((3..=4).contains(&most_runs), "{most_runs}");
}

#[test]
fn a_missing_pack_costs_its_own_records() {
    let directory = filled();
    fs::remove_file(first_pack(&directory)).unwrap();
    let table = Table::open(directory.path()).unwrap();
    let kept = table.count(b'k') as u32;
    assert!(0 < kept && kept < RECORDS);
    assert_eq!(lost(&table), Vec::from_iter(0..RECORDS - kept));
}

#[test]
fn an_index_that_cannot_be_saved_loses_nothing_and_is_saved_later() {
    let directory = tempdir().unwrap();
    let obstacle = directory.path().join("index");
    fs::write(&obstacle, "not a directory").unwrap();
    let table = Table::open(directory.path()).unwrap();
    table.put(b"key", b"value").unwrap();
    table.commit().unwrap();
    assert_eq!(table.get(b"key").unwrap(), "value");

    fs::remove_file(&obstacle).unwrap();
    table.commit().unwrap();
    let saved = copy(&obstacle);
    let index = Index::load(saved.path(), &table.packs.lengths().unwrap()).unwrap();
    assert!(index.get(b"key").is_some());
}

#[test]
fn writers_and_commits_at_once_leave_a_sound_index() {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    std::thread::scope(|scope| {
        for first in 0..4 {
            let table = &table;
            scope.spawn(move || {
                for number in (first..RECORDS).step_by(4) {
                    table.put(&key(number), &value(number)).unwrap();
                    if number % 23 == 0 {
                        table.commit().unwrap();
                    }
                    assert!(table.contains(&key(number)));
                }
            });
        }
    });
    table.commit().unwrap();
    let saved = copy(&directory.path().join("index"));
    let index = Index::load(saved.path(), &table.packs.lengths().unwrap()).unwrap();
    assert_eq!((index.summary.counts[&b'k'.into()], lost(&table)), (RECORDS.into(), vec![]));
}

/// As long as a shader's keys, so that the filter is asked about their prefixes.
#[test]
fn long_prefixes_find_their_keys_before_and_after_a_start() {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    let prefix = |number| [&b"k"[..], &value(number)[..32]].concat();
    for suffix in [b"a", b"b"] {
        table.put(&[&prefix(1)[..], suffix].concat(), b"").unwrap();
    }
    table.commit().unwrap();
    let reopened = copy(directory.path());
    for table in [table, Table::open(reopened.path()).unwrap()] {
        let found = [&prefix(1)[..], &prefix(1)[..8], &prefix(2)].map(|it| table.scan(it).count());
        assert_eq!(found, [2, 2, 0]);
    }
}

#[test]
fn a_scan_merges_what_is_saved_with_what_is_not_over_many_pages() {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    (0..2000).step_by(2).for_each(|number| table.put(&key(number), b"").unwrap());
    table.commit().unwrap();
    (0..1200).step_by(3).for_each(|number| table.put(&key(number), b"").unwrap());
    (600..1800).step_by(4).for_each(|number| table.remove(&key(number)).unwrap());
    let is_live = |&n: &u32| {
        (n % 2 == 0 || n % 3 == 0 && n < 1200) && !(n % 4 == 0 && (600..1800).contains(&n))
    };
    let found = table.scan(b"k").map(|entry| entry.key.to_vec());
    assert!(found.eq((0..2000).filter(is_live).map(key)));
}

#[test]
fn a_large_index_serves_before_it_is_checked_and_loses_nothing_to_compaction() {
    let directory = filled();
    let table = Table::open(directory.path()).unwrap();
    (1000..2000).for_each(|number| table.put(&key(number), b"").unwrap());
    table.commit().unwrap();
    let directory = copy(directory.path());
    edit(&runs(&directory)[0], |bytes| bytes[30] ^= 1);

    let table = Table::open(directory.path()).unwrap();
    assert_eq!((table.contains(&key(1000)), table.count(b'k')), (true, 1200));
    assert!(table.index.read().is_unchecked);
    table.compact(0).unwrap();
    assert_eq!((lost(&table), table.dead_bytes()), (vec![], 0));
}

#[test]
fn readers_and_writers_miss_nothing_during_compaction() {
    let directory = filled();
    let table = Table::open(directory.path()).unwrap();
    std::thread::scope(|scope| {
        let compactor = scope.spawn(|| (0..5).for_each(|_| table.compact(0).unwrap()));
        for round in 0u32.. {
            assert_eq!(lost(&table), [0; 0]);
            table.put(&key(round % RECORDS), &value(round % RECORDS)).unwrap();
            if compactor.is_finished() {
                break;
            }
        }
    });
    assert_eq!(table.damaged(), 0);
    assert_eq!(lost(&Table::open(copy(directory.path()).path()).unwrap()), [0; 0]);
}

/// Packs go oldest first, so a crash leaves the later ones beside copies of their records.
#[test]
fn a_crash_at_any_step_of_compaction_loses_and_revives_nothing() {
    let before = filled();
    let table = Table::open(before.path()).unwrap();
    table.remove(&key(3)).unwrap();
    table.put(b"padding", b"the last").unwrap();
    let old_packs = table.packs.lengths().unwrap();
    let after = copy(before.path());
    Table::open(after.path()).unwrap().compact(0).unwrap();
    for (&first_left, keep_index) in old_packs.keys().flat_map(|it| [(it, true), (it, false)]) {
        let crashed = copy(after.path());
        for name in old_packs.range(first_left..).map(|(pack, _)| format!("{pack:08}.pack")) {
            fs::copy(before.path().join(&name), crashed.path().join(&name)).unwrap();
        }
        if !keep_index {
            fs::remove_dir_all(crashed.path().join("index")).unwrap();
        }
        let table = Table::open(crashed.path()).unwrap();
        assert_eq!((lost(&table), table.get(b"padding").unwrap()), (vec![3], "the last".into()));
    }
}

#[test]
fn a_tombstone_outlives_its_pack_while_an_older_one_has_the_value() {
    let directory = tempdir().unwrap();
    let table = Table::open(directory.path()).unwrap();
    (1..600).step_by(2).for_each(|number| table.put(&key(number), &value(number)).unwrap());
    (0..400).for_each(|_| table.put(b"padding", &value(1)).unwrap());
    table.remove(&key(1)).unwrap();
    table.compact(50).unwrap();
    assert!(first_pack(&directory).exists() && table.dead_bytes() < 4096);
    let directory = copy(directory.path());
    fs::remove_dir_all(directory.path().join("index")).unwrap();
    assert!(!Table::open(directory.path()).unwrap().contains(&key(1)));
}

#[test]
fn verify_counts_each_damaged_record_once_and_drops_it() {
    let directory = filled();
    let table = Table::open(directory.path()).unwrap();
    let [first, last] = [7, 8].map(|number| table.locate(&key(number)).unwrap());
    edit(&first_pack(&directory), |bytes| {
        bytes[first.offset as usize..last.end() as usize].fill(0)
    });
    let all = u64::from(RECORDS) + 1;
    assert_eq!(table.verify().unwrap(), Verified { checked: all, damaged: 2 });
    assert_eq!(table.verify().unwrap(), Verified { checked: all - 2, damaged: 0 });
    assert_eq!(lost(&table), [7, 8]);
}

#[test]
fn a_sweep_spares_what_is_put_after_it_began() {
    let directory = filled();
    let table = Table::open(directory.path()).unwrap();
    let sweep = table.sweep().unwrap();
    assert!(!table.put_new(&key(1), &value(1)).unwrap());
    assert_eq!([1, 2].map(|number| sweep.remove(&key(number)).unwrap()), [false, true]);
}

#[derive(Clone, Debug)]
enum Step {
    Put(u32, Vec<u8>),
    Remove(u32),
    Commit,
    Crash,
    LoseIndex,
    Compact(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let value = prop::collection::vec(any::<u8>(), 0..3000);
    prop_oneof![
        8 => (0..8u32, value).prop_map(|(key, value)| Step::Put(key, value)),
        3 => (0..8u32).prop_map(Step::Remove),
        2 => Just(Step::Commit),
        1 => Just(Step::Crash),
        1 => Just(Step::LoseIndex),
        2 => (0..100u64).prop_map(Step::Compact),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_table_behaves_like_a_map(steps in prop::collection::vec(step(), 1..80)) {
        let mut directory = tempdir().unwrap();
        let mut table = Table::open(directory.path()).unwrap();
        let mut model = BTreeMap::new();
        for step in steps {
            match step {
                Step::Put(number, value) => {
                    table.put(&key(number), &value).unwrap();
                    model.insert(key(number), value);
                }
                Step::Remove(number) => {
                    table.remove(&key(number)).unwrap();
                    model.remove(&key(number));
                }
                Step::Commit => table.commit().unwrap(),
                Step::Compact(percent) => table.compact(percent).unwrap(),
                Step::Crash | Step::LoseIndex => {
                    directory = copy(directory.path());
                    if matches!(step, Step::LoseIndex) {
                        let _ = fs::remove_dir_all(directory.path().join("index"));
                    }
                    table = Table::open(directory.path()).unwrap();
                }
            }
            let found = table.scan(b"k").map(|it| (it.key.to_vec(), table.read(&it).unwrap().to_vec()));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(model.clone()));
            prop_assert_eq!((table.count(b'k'), table.damaged()), (model.len() as u64, 0));
        }
    }
}
