//! The cache for clients' own translators.

use shaderd_client::{Attachment, BlobKey, BlobProgram, BlobPut, BlobVariant, Error, OpenBlobs};
use shaderd_guest::Digest;

use crate::fake::{Daemon, lookup, noise, open, text};
use crate::moving::carry;
use crate::sandbox::{Sandbox, counts};

fn key(version: &str, program: &'static str) -> BlobKey {
    BlobKey::new("mine", version, "gpu", program)
}

fn variant(dependencies: &'static str, blob: impl Into<Vec<u8>>) -> BlobVariant {
    BlobVariant { dependencies: dependencies.into(), blobs: vec![blob.into().into()] }
}

fn put(key: BlobKey, variant: BlobVariant, source: &'static str) -> BlobPut {
    let (key, variant, collection) = (Some(key), Some(variant), "title".into());
    BlobPut { key, variant, source: source.into(), collection, attachment: None }
}

async fn stream(daemon: &Daemon, version: &str, lacking_output: bool) -> Vec<BlobProgram> {
    let BlobKey { translator, version, host, .. } = key(version, "");
    let collection = (!lacking_output).then(|| "Title".into());
    let open = OpenBlobs { translator, version, host, collection, lacking_output };
    let (mut stream, mut programs) = (daemon.client.open_blobs(open).await.unwrap(), Vec::new());
    while let Some(program) = stream.next().await.unwrap() {
        programs.push(program);
    }
    assert_eq!(stream.progress().total, programs.len() as u64);
    programs
}

#[tokio::test]
async fn variants_outlive_bumps_and_builds_and_the_latest_comes_first() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::of_build(&sandbox, "aaaa").await;
    let large = variant("2d", noise("large", 5 << 20));
    let variants = [variant("2d", "replaced"), variant("3d", "volume"), large.clone()];
    daemon.client.put_blobs(variants.map(|it| put(key("1", "p"), it, "")).into()).await.unwrap();
    daemon.client.bump(None).await.unwrap();
    drop(daemon);

    let daemon = Daemon::of_build(&sandbox, "bbbb").await;
    let expected = [large, variant("3d", "volume")];
    assert!(daemon.client.get_blobs(&key("1", "p")).await.unwrap() == expected);
    assert!(stream(&daemon, "1", false).await[0].variants == expected);
}

#[tokio::test]
async fn no_key_shadows_another_or_shaderds_own_output() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let digest = Digest::of(b"plain.").0.to_vec();
    let keys = [
        BlobKey::new("ab", "c", "d", "e"),
        BlobKey::new("a", "bc", "d", "e"),
        BlobKey::new("a", "c", "d", "be"),
        BlobKey::new("ab", "cd", "", "e"),
        BlobKey::new("AB", "c", "d", "e"),
        BlobKey::new("shaderd", "maxwell-0-aaaa", "", digest),
    ];
    for (number, key) in keys.iter().enumerate() {
        assert_eq!(daemon.client.get_blobs(key).await.unwrap(), []);
        let put = put(key.clone(), variant("", number.to_string()), "plain.");
        daemon.client.put_blobs(vec![put]).await.unwrap();
    }
    let own = daemon.output(&lookup("plain.").in_collection("title")).await;
    assert!(!own.hit && text(&own).starts_with("plain"));
    assert_eq!(daemon.stream(&open("title")).await.len(), 1);
    assert_eq!(stream(&daemon, "c", false).await, []);
}

#[tokio::test]
async fn a_new_version_streams_the_sources_that_lack_output_until_each_is_put() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let attachment = Some(Attachment { format: "key".into(), data: "blend".into() });
    let puts = vec![
        put(key("1", "q"), variant("2d", "flat"), "q as 2d"),
        put(key("1", "q"), variant("3d", "deep"), "q as 3d"),
        BlobPut { attachment: attachment.clone(), ..put(key("1", "p"), variant("", "plain"), "p") },
    ];
    for _ in 0..2 {
        daemon.client.put_blobs(puts.clone()).await.unwrap();
    }
    let lacking = async |version| {
        Vec::from_iter(stream(&daemon, version, true).await.into_iter().map(|it| it.source))
    };
    assert!(lacking("1").await.is_empty());
    assert_eq!(lacking("2").await, ["q as 2d", "q as 3d", "p"]);

    let again = [
        put(key("2", "q"), variant("3d", "deeper"), "q as 3d"),
        put(key("2", "p"), variant("", "new"), ""),
    ];
    daemon.client.put_blobs(again.into()).await.unwrap();
    assert_eq!(lacking("2").await, ["q as 2d"]);
    let programs = stream(&daemon, "2", false).await;
    assert!(programs.iter().map(|it| (it.variants.len(), it.source.len())).eq([
        (0, 7),
        (1, 0),
        (1, 0)
    ]));
    assert_eq!(
        (&programs[2].collection[..], programs[2].attachments.first()),
        ("title", attachment.as_ref())
    );
}

#[tokio::test]
async fn sources_move_blobs_only_on_trust_and_remove_takes_both() {
    let [here, there] = [(); 2].map(|()| Sandbox::new());
    let (old, new) = (Daemon::start(&here).await, Daemon::start(&there).await);
    old.client.put_blobs(vec![put(key("1", "p"), variant("2d", "flat"), "code")]).await.unwrap();
    assert_eq!(counts(&carry(&here, &there, &[]), ["programs", "shaders", "blobs"]), [1, 1, 0]);
    assert_eq!(carry(&here, &there, &["--blobs"])["blobs"], 1);

    there.run(&["import", "my export"]).assert_says(0, "--trust-blobs");
    assert_eq!(stream(&new, "1", true).await[0].source, "code");
    there.json(&["import", "my export", "--trust-blobs"]);
    assert_eq!(stream(&new, "1", false).await, stream(&old, "1", false).await);
    assert_eq!(
        counts(&there.json(&["list"])["collections"][0], ["programs", "translated"]),
        [1, 1]
    );

    assert_eq!(counts(&there.json(&["remove", "title"]), ["programs", "shaders"]), [1, 1]);
    assert_eq!(new.client.get_blobs(&key("1", "p")).await.unwrap(), []);
}

#[tokio::test]
async fn one_invalid_put_is_named_and_stores_none() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let puts = ["p", ""].map(|program| put(key("1", program), variant("", "blob"), ""));
    let refused = daemon.client.put_blobs(puts.into()).await;
    assert!(
        matches!(&refused, Err(Error::InvalidRequest(it)) if it.starts_with("puts[1].key.program"))
    );
    assert_eq!(daemon.stats().await.entries, 0);
}

#[tokio::test]
async fn flushed_blobs_survive_kill_9() {
    let sandbox = Sandbox::new();
    for round in 0..2 {
        let _killed = sandbox.spawn(&["serve"]);
        let client = sandbox.client().await;
        assert_eq!(client.get_blobs(&key("1", "p")).await.unwrap().len(), round);
        client.put_blobs(vec![put(key("1", "p"), variant("", "blob"), "code")]).await.unwrap();
        client.flush().await.unwrap();
    }
}
