use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::tempdir;

use super::*;

fn open_with(root: &Path, steps: &'static [Step]) -> Result<Store, OpenError> {
    Claim::with_steps(root, &Holder::this_process(Path::new("socket"), root), steps)?.open()
}

fn open(root: &Path) -> Store {
    open_with(root, &[]).unwrap()
}

fn version(guest: &str, epoch: u64, fingerprint: &str) -> VersionName {
    VersionName { guest: guest.into(), epoch, fingerprint: fingerprint.into() }
}

fn write_output(store: &Store, version: &VersionName) {
    store.open_output(version).unwrap().put(b"key", b"output").unwrap();
}

fn output_names(root: &Path) -> Vec<String> {
    let mut names = files::names(&root.join(OUTPUT)).unwrap();
    names.sort();
    names
}

#[test]
fn a_bump_survives_the_loss_of_either_manifest() {
    let root = tempdir().unwrap();
    open(root.path()).bump(&["d3d".into()]).unwrap();
    for name in ["manifest", "manifest.copy", "manifest"] {
        let path = root.path().join(name);
        let damaged = fs::read_to_string(&path).unwrap().replace(r#""d3d":1"#, r#""d3d":0"#);
        fs::write(path, damaged).unwrap();
        let store = open(root.path());
        assert_eq!((store.epoch("d3d"), store.epoch("maxwell")), (1, 0), "{name}");
    }
}

#[test]
fn without_any_manifest_sources_stay_and_no_output_is_trusted() {
    let root = tempdir().unwrap();
    let store = open(root.path());
    store.sources().put(b"key", b"source").unwrap();
    write_output(&store, &version("d3d", 4, "aa"));
    drop(store);
    fs::remove_file(root.path().join("manifest")).unwrap();
    fs::write(root.path().join("manifest.copy"), [0; 40]).unwrap();
    let store = open(root.path());
    assert_eq!(store.epoch("d3d"), 5);
    assert_eq!(store.sources().get(b"key").unwrap(), "source");
}

#[test]
fn a_bump_that_cannot_be_saved_fails_and_changes_nothing() {
    let root = tempdir().unwrap();
    let store = open(root.path());
    fs::create_dir(root.path().join("manifest.copy.new")).unwrap();
    store.bump(&["d3d".into()]).unwrap_err();
    assert_eq!(store.epoch("d3d"), 0);
    drop(store);
    assert_eq!(open(root.path()).epoch("d3d"), 0);
}

#[test]
fn only_output_of_past_epochs_is_dropped() {
    let root = tempdir().unwrap();
    let store = open(root.path());
    for (guest, epoch, fingerprint) in
        [("d3d", 0, "aa"), ("d3d", 0, "bb"), ("d3d", 1, "aa"), ("d3d", 1, "bb"), ("rdna2", 0, "aa")]
    {
        write_output(&store, &version(guest, epoch, fingerprint));
    }
    store.bump(&["d3d".into()]).unwrap();
    store.drop_past_output();
    assert_eq!(output_names(root.path()), ["d3d-1-aa", "d3d-1-bb", "rdna2-0-aa"]);
}

fn shout(old: &Path, new: &Path) -> io::Result<()> {
    let (old, new) = (Table::open(old)?, Table::open(new)?);
    let shout = |key: &[u8]| new.put(key, &[&old.get(key).unwrap()[..], b"!"].concat());
    old.scan(b"k").try_for_each(|entry| shout(&entry.key))
}

fn give_up_midway(_: &Path, new: &Path) -> io::Result<()> {
    Table::open(new)?.put(b"kjunk", b"half done")?;
    Err(io::Error::other("interrupted"))
}

#[test]
fn migrations_run_once_each_and_resume_after_an_interruption() {
    let root = tempdir().unwrap();
    let store = open(root.path());
    store.sources().put(b"key", b"source").unwrap();
    store.bump(&["d3d".into()]).unwrap();
    write_output(&store, &version("d3d", 1, "aa"));
    drop(store);

    assert!(matches!(open_with(root.path(), &[give_up_midway]), Err(OpenError::Io(_))));
    assert_eq!(open(root.path()).sources().get(b"key").unwrap(), "source");
    assert!(matches!(open_with(root.path(), &[shout, give_up_midway]), Err(OpenError::Io(_))));

    for _ in 0..2 {
        let store = open_with(root.path(), &[shout, shout]).unwrap();
        assert_eq!(store.sources().get(b"key").unwrap(), "source!!");
        assert_eq!((store.sources().count(b'k'), store.epoch("d3d")), (1, 1));
    }
    assert_eq!(migrate::format_on_disk(root.path()).unwrap(), Some(3));
    assert!(output_names(root.path()).is_empty());

    let is_refused =
        || matches!(open_with(root.path(), &[shout]), Err(OpenError::Newer { found: 3, known: 2 }));
    assert!(is_refused());
    for name in ["manifest", "manifest.copy"] {
        fs::remove_file(root.path().join(name)).unwrap();
        assert!(is_refused());
    }
}

const CHILD_ROOT: &str = "SHADERD_TEST_MIGRATE";

/// No release has a step yet, so the process that migrates is this test, run again.
#[test]
fn kill_9_at_any_moment_of_migration_loses_nothing() {
    const STEPS: &[Step] = &[shout, shout, shout];
    if let Some(root) = std::env::var_os(CHILD_ROOT) {
        println!("migrating");
        return drop(open_with(root.as_ref(), STEPS).unwrap());
    }
    let (mut random, mut interrupted) = (fastrand::Rng::with_seed(1), 0);
    let kills = if std::env::var_os("SHADERD_SOAK").is_some() { 200 } else { 8 };
    let mut whole = Duration::ZERO;
    // The first run is left alone, to learn how long one takes.
    for run in 0..=kills {
        let root = tempdir().unwrap();
        let store = open(root.path());
        (0..=255).for_each(|key| store.sources().put(&[b'k', key], &[key; 100]).unwrap());
        drop(store);

        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "kill_9_at_any_moment_of_migration"]);
        let mut child =
            command.env(CHILD_ROOT, root.path()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.find(|line| line.as_ref().unwrap().ends_with("migrating")).unwrap().unwrap();
        let start = Instant::now();
        if run > 0 {
            std::thread::sleep(whole.mul_f64(random.f64()));
            child.kill().unwrap();
        }
        interrupted += u32::from(!child.wait().unwrap().success());
        if run == 0 {
            whole = start.elapsed();
        }

        let store = open_with(root.path(), STEPS).unwrap();
        for key in 0..=255 {
            assert_eq!(
                store.sources().get(&[b'k', key]).unwrap(),
                [&[key; 100][..], b"!!!"].concat()
            );
        }
    }
    println!("figure: {interrupted} of {kills} kills interrupted a migration");
}
