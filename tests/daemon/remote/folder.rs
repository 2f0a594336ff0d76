//! What is synced, taken and refused, with a folder as the remote.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use prost::Message;
use shaderd::remote::{Location, Options, Scope};
use shaderd::store::archive;
use shaderd_client::{BlobKey, BlobPut, BlobVariant, Lookup, OpenCollection, Target};
use shaderd_guest::Host;
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::v1::{self, RemoteStats};
use tempfile::TempDir;

use crate::fake::{Daemon, lookup, noise, open, text, with_table};
use crate::sandbox::{Ran, Sandbox, counts, snapshot, until};

const KEY: &str = "the key of the household";

struct Folder(TempDir);

struct Machine {
    daemon: Daemon,
    sandbox: Sandbox,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("my remote")
    }

    fn packs(&self) -> Vec<PathBuf> {
        snapshot(&self.path()).into_keys().map(|pack| self.path().join(pack)).collect()
    }

    async fn machine(&self, key: Option<&str>) -> Machine {
        self.machine_with(key, Options::default()).await
    }

    async fn machine_with(&self, key: Option<&str>, options: Options) -> Machine {
        let sandbox = Sandbox::new();
        key.inspect(|key| sandbox.write("key", key));
        let daemon = Daemon::configured(&sandbox, "aaaa", |config| {
            config.remote = Some(Location::Folder(self.path()));
            config.remote_options =
                Options { key_file: key.map(|_| sandbox.path("key")), ..options };
        });
        Machine { daemon: daemon.await, sandbox }
    }

    /// As a machine with no key would name it.
    fn plant(&self, collection: &str, entries: &[Vec<u8>]) {
        let mut writer = archive::Writer::new(Vec::new()).unwrap();
        entries.iter().for_each(|entry| writer.add(entry).unwrap());
        let bytes = writer.finish().unwrap();
        let folder = self.path().join("packs").join(collection);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{:012}-{:016}-{}.pack", 0, 0, blake3::hash(&bytes))), bytes)
            .unwrap();
    }
}

impl Machine {
    #[track_caller]
    fn remote<const N: usize>(&self, command: &str, keys: [&str; N]) -> [u64; N] {
        counts(
            &self.sandbox.json(&Vec::from_iter(["remote"].into_iter().chain(command.split(' ')))),
            keys,
        )
    }

    async fn play_and_push(&self, code: &str, collection: &str) {
        self.daemon.ask(&lookup(code).in_collection(collection)).await;
        assert_eq!(self.remote("push", ["packs", "programs"]), [1, 1]);
    }

    async fn until(&self, holds: impl Fn(&RemoteStats) -> bool) -> RemoteStats {
        until(async || self.daemon.stats().await.remote.filter(&holds)).await
    }

    async fn put(&self, program: &'static str, version: &str, blob: &[u8]) {
        let variant = BlobVariant { blobs: vec![blob.to_vec().into()], ..Default::default() };
        let key = Some(BlobKey::new("own", version, "gpu", program));
        let put =
            BlobPut { key, variant: Some(variant), source: program.into(), ..Default::default() };
        self.daemon.client.put_blobs(vec![put]).await.unwrap();
    }

    async fn blob(&self, program: &'static str, version: &str) -> Option<Vec<u8>> {
        let variants =
            self.daemon.client.get_blobs(&BlobKey::new("own", version, "gpu", program)).await;
        Some(variants.unwrap().first()?.blobs[0].to_vec())
    }
}

#[tokio::test]
async fn only_what_is_new_travels_and_merging_is_a_union() {
    const TITLE: &str = "../Half/Life é";
    let folder = Folder::new();
    let (a, b) = (folder.machine(None).await, folder.machine(None).await);
    let played = |lookup: Lookup, state: &'static str| {
        lookup.in_collection(TITLE).with_attachment("key", state)
    };
    a.daemon.output(&played(with_table("table.", [1, 2]), "a")).await;
    a.daemon.output(&played(lookup("both."), "a")).await;
    a.daemon.output(&lookup("plain.").in_collection("other")).await;
    b.daemon.output(&played(lookup("both."), "b")).await;
    assert_eq!(a.remote("push", ["packs", "programs"]), [2, 3]);
    assert_eq!(b.remote("push", ["packs", "programs"]), [1, 1]);

    let status = b.sandbox.json(&["remote", "status"]);
    let row = |index: usize| {
        counts(&status["collections"][index], ["packs", "packs_to_pull", "programs_to_push"])
    };
    assert_eq!(
        (&status["collections"][0]["name"], row(0), row(1)),
        (&"../half/life é".into(), [2, 1, 0], [1, 1, 0])
    );
    assert_eq!(
        counts(
            &b.sandbox.json(&["remote", "pull", "../HALF/life é"]),
            ["packs", "added", "translated", "cached"]
        ),
        [1, 1, 1, 1]
    );
    assert!(
        b.daemon.has(with_table("table.", [1, 2]).in_collection(TITLE)).await
            && !b.daemon.has(lookup("plain.")).await
    );
    b.sandbox.run(&["remote", "pull", "typo"]).assert_says(1, "no collection named \"typo\"");

    a.daemon.output(&played(lookup("both."), "later")).await;
    assert_eq!(a.remote("push", ["packs", "programs"]), [1, 1]);
    assert_eq!(a.remote("compact", ["merged_packs", "written_packs"]), [3, 1]);
    let fresh = folder.machine(None).await;
    for machine in [&a, &b, &fresh] {
        machine.remote("pull", []);
        assert_eq!(
            [machine.remote("push", ["packs"]), machine.remote("pull", ["packs"])],
            [[0]; 2]
        );
        let programs = machine.daemon.stream(&open(TITLE)).await;
        let mut attachments = Vec::from_iter(programs.iter().map(|it| it.attachments.len()));
        attachments.sort_unstable();
        assert_eq!(attachments, [1, 3]);
    }

    // A pack is an export file.
    let offline = Sandbox::new();
    let _daemon = Daemon::start(&offline).await;
    assert_eq!(offline.json(&["import", folder.packs()[0].to_str().unwrap()])["added"], 2);
}

#[tokio::test]
async fn blobs_travel_only_under_the_key_and_a_key_takes_no_other_packs() {
    let folder = Folder::new();
    let (owner, stranger) =
        (folder.machine(Some(KEY)).await, folder.machine(Some("the key of another house")).await);
    let keyless = folder.machine(None).await;
    for (machine, program) in [(&owner, "ours"), (&stranger, "theirs"), (&keyless, "unsigned")] {
        machine.put(program, "1", b"first").await;
        machine.remote("push", []);
    }
    owner.put("ours", "2", b"second").await;
    assert_eq!(owner.remote("push", ["packs"]), [1]);
    assert_eq!(keyless.remote("compact", ["merged_packs"]), [0]);
    assert_eq!(owner.remote("compact", ["merged_packs"]), [2]);

    let friend = folder.machine(Some(&format!("\u{feff}{KEY}\r\n"))).await;
    assert_eq!(friend.remote("pull", ["added", "unauthenticated_packs"]), [1, 2]);
    assert_eq!(
        [friend.blob("ours", "1").await.unwrap(), friend.blob("ours", "2").await.unwrap()],
        [&b"first"[..], b"second"]
    );
    assert_eq!((friend.blob("theirs", "1").await, friend.remote("push", ["packs"])), (None, [0]));
    assert_eq!(friend.daemon.stats().await.remote.unwrap().refused_packs, 2);

    assert_eq!(keyless.remote("pull", ["added", "untrusted_blobs"]), [2, 3]);
    assert_eq!(keyless.blob("ours", "1").await, None);

    // A key that cannot be read is not the same as none.
    fs::remove_file(friend.sandbox.path("key")).unwrap();
    friend.sandbox.run(&["remote", "pull"]).assert_says(1, "cannot read the key");
    friend.sandbox.write("key", "short");
    friend.sandbox.run(&["remote", "push"]).assert_says(1, "must have 16 to");
}

#[tokio::test]
async fn a_program_larger_than_a_pack_is_cut_across_several() {
    let folder = Folder::new();
    let (a, b) = (folder.machine(Some(KEY)).await, folder.machine(Some(KEY)).await);
    let blobs = ["1", "2", "3"].map(|version| (version, noise(version, 9 << 19)));
    for (version, blob) in &blobs {
        a.put("large", version, blob).await;
    }
    assert_eq!(
        [a.remote("push", ["packs", "programs"]), b.remote("pull", ["packs", "added"])],
        [[2, 1]; 2]
    );
    for (version, blob) in blobs {
        assert!(b.blob("large", version).await == Some(blob));
    }
}

#[tokio::test]
async fn what_either_side_loses_comes_back_from_the_other() {
    let folder = Folder::new();
    let (a, b) = (folder.machine(None).await, folder.machine(None).await);
    b.sandbox.run(&["remote", "pull"]).assert_says(1, "my remote: there is no such folder");
    a.play_and_push("first.", "title").await;
    a.play_and_push("second.", "title").await;
    let damaged = &folder.packs()[0];
    fs::write(damaged, &fs::read(damaged).unwrap()[..40]).unwrap();
    fs::write(damaged.with_file_name("notes.txt"), "not a pack").unwrap();

    let pull = b.sandbox.run(&["remote", "pull", "--json"]);
    pull.assert_says(1, "its checksum is wrong");
    assert_eq!(counts(&pull.json(), ["added", "damaged_packs"]), [1, 1]);
    assert_eq!(b.daemon.stats().await.remote.unwrap().refused_packs, 1);
    assert_eq!(b.remote("compact", ["merged_packs", "unreadable_packs"]), [0, 1]);
    assert_eq!(b.remote("compact --drop-damaged", ["dropped_packs"]), [1]);
    assert_eq!([a.remote("push", ["programs"]), b.remote("pull", ["added"])], [[1]; 2]);
    assert_eq!(b.daemon.stats().await.remote.unwrap().refused_packs, 0);

    fs::remove_dir_all(folder.path()).unwrap();
    assert_eq!(b.remote("push", ["programs"]), [2]);
    assert_eq!(a.remote("push", ["programs"]), [0]);
    b.sandbox.json(&["remove", "title"]);
    assert_eq!(b.remote("pull", ["added"]), [2]);
    assert_eq!(b.remote("pull --again", ["packs", "added", "cached"]), [1, 0, 2]);
}

#[tokio::test]
async fn a_pack_is_merged_whole_or_not_at_all_and_a_newer_one_is_never_rewritten() {
    let folder = Folder::new();
    let entry = |kind| v1::ArchiveEntry { kind: Some(kind) }.encode_to_vec();
    let program = |text, collection: &str| {
        let code = v1::LookupRequest::from(&lookup(text)).shaders.remove(0);
        let (stages, collection) = (vec![code.clone()], collection.into());
        let program =
            v1::ArchivedProgram { collection, stages, code: vec![0], targets: Vec::new() };
        vec![entry(Kind::Code(code)), entry(Kind::Program(program))]
    };
    let of_a_kind_to_come = |bytes| {
        let mut entry = Vec::new();
        prost::encoding::bytes::encode(15, &vec![0u8; bytes], &mut entry);
        entry
    };
    folder.plant("title", &program("sound.", "title"));
    folder.plant("title", &[program("newer.", "Title"), vec![of_a_kind_to_come(1)]].concat());
    folder.plant("title", &[program("stray.", "title"), program("stray.", "other")].concat());
    folder.plant("title", &[program("broken.", "title"), vec![vec![0xff]]].concat());
    folder.plant(
        "title",
        &[program("huge.", "title"), vec![of_a_kind_to_come(1 << 20); 257]].concat(),
    );

    let machine = folder.machine(None).await;
    let pull = machine.sandbox.run(&["remote", "pull"]);
    for cause in
        ["of another collection", "malformed", "expands to over 256 MiB", "3 unsound packs"]
    {
        pull.assert_says(1, cause);
    }
    assert_eq!(machine.daemon.stats().await.guest_shaders, 2);
    assert_eq!(
        machine.remote("compact --drop-damaged", ["merged_packs", "unreadable_packs"]),
        [0, 4]
    );
    assert_eq!(folder.packs().len(), 5);
}

#[tokio::test]
async fn opening_a_collection_pulls_it_and_translates_it_for_the_openers_host() {
    let folder = Folder::new();
    let (a, b) = (folder.machine(None).await, folder.machine(None).await);
    a.play_and_push("double.", "title").await;
    a.play_and_push("plain.", "other").await;

    let target = Target { host: Host::minimal(), ..Target::default() };
    b.daemon.stream(&OpenCollection::new("Title", target)).await;
    let mut on_minimal = lookup("double.");
    on_minimal.request.host = Host::minimal();
    until(async || b.daemon.has(on_minimal.clone()).await.then_some(())).await;
    assert!(!b.daemon.has(lookup("double.")).await);
    assert_eq!(b.daemon.settled().await.guest_shaders, 1);
}

#[tokio::test]
async fn the_background_syncs_within_each_machines_bounds() {
    let folder = Folder::new();
    let syncing = Options { sync: Some(Duration::from_millis(20)), ..Options::default() };
    let player = folder.machine_with(None, syncing.clone()).await;
    for collection in ["title", "other"] {
        player.daemon.output(&lookup(&format!("{collection}.")).in_collection(collection)).await;
    }
    player.until(|stats| stats.pushed_packs == 2).await;

    let kiosk = folder.machine_with(None, Options { read_only: true, ..syncing.clone() }).await;
    kiosk.daemon.output(&lookup("private.")).await;
    let local = folder.machine_with(None, Options { collections: Scope::Local, ..syncing }).await;
    local.daemon.output(&lookup("local.").in_collection("title")).await;
    local.until(|stats| stats.pushed_packs + stats.pulled_packs == 2).await;
    kiosk.until(|stats| stats.pulled_packs == 3).await;
    player.until(|stats| stats.pulled_packs == 1).await;
    assert!(
        text(&player.daemon.output(&lookup("local.").in_collection("title")).await)
            .contains("local")
    );
    assert_eq!((local.daemon.stats().await.guest_shaders, folder.packs().len()), (2, 3));
    for command in ["push", "compact"] {
        kiosk.sandbox.run(&["remote", command]).assert_says(1, "read-only");
    }
}

#[tokio::test]
async fn a_remote_that_comes_back_is_found_after_the_back_off() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    elsewhere.machine(None).await.play_and_push("plain.", "title").await;
    let machine = folder.machine(None).await;
    assert!(machine.daemon.stream(&open("title")).await.is_empty());
    let failing = machine.until(|stats| stats.failures > 0).await;
    assert_eq!(failing.problem(), "there is no such folder");
    assert!(machine.sandbox.run(&["stats"]).stdout.contains("no such folder; backing off for "));
    fs::rename(elsewhere.path(), folder.path()).unwrap();
    machine.until(|stats| stats.pulled_packs == 1 && stats.problem.is_none()).await;
}

#[test]
fn the_variable_names_the_remote_and_a_running_daemon_keeps_its_own() {
    let sandbox = Sandbox::new();
    let push_to = |folder: &Path| {
        let url = format!("file://{}", folder.display());
        Ran::of(sandbox.command(&["remote", "push"]).env("SHADERD_REMOTE", url))
    };
    let (first, second) = (sandbox.path("first"), sandbox.path("second"));
    sandbox.run(&["remote", "push"]).assert_says(1, "there is no remote: set SHADERD_REMOTE");
    assert!(sandbox.json(&["stats"])["remote"].is_null());
    push_to(&first).assert_says(1, "started with no remote: `shaderd stop`");
    push_to(Path::new("relative")).assert_says(1, "SHADERD_REMOTE: a folder needs its whole path");
    sandbox.json(&["stop"]);
    assert_eq!(push_to(&first).stdout, "pushed 0 programs in 0 packs (0 B)\n");
    push_to(&second).assert_says(1, "first, not file://");
    assert!(first.exists() && !second.exists());
}
