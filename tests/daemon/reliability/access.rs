//! Other users, and names that try to be more than text.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use rustix::process::{Uid, geteuid};
use shaderd_client::{BlobKey, BlobPut, BlobVariant};
use shaderd_guest::Digest;
use shaderd_proto::v1::HelloRequest;
use shaderd_proto::v1::shaderd_client::ShaderdClient;
use walkdir::WalkDir;

use super::code;
use crate::moving::carry;
use crate::protocol::channel;
use crate::sandbox::{Ran, Sandbox};
use crate::served::{Served, log};
use crate::workload::{checked, hits, numbered};

fn as_nobody<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let switch = || rustix::thread::set_thread_uid(Uid::from_raw(65534)).map(|()| work()).unwrap();
    thread::scope(|scope| scope.spawn(switch).join().unwrap())
}

/// Only root can be another user. For the rest, `life` checks the modes on which this rests.
#[tokio::test]
async fn another_user_reaches_neither_socket_nor_store_even_after_a_careless_chmod() {
    if !geteuid().is_root() {
        assert!(std::env::var_os("SHADERD_SOAK").is_none(), "this test needs root");
        // Not `eprintln!`, which the harness would swallow.
        return writeln!(io::stderr(), "NOT RUN, as it needs root: another user's access").unwrap();
    }
    let sandbox = Sandbox::new();
    let chmod =
        |arguments: &[&str]| assert_eq!(Ran::of(sandbox.program("chmod").args(arguments)).code, 0);
    let pack = sandbox.store().join("sources-1/00000001.pack");
    let read = || as_nobody(|| fs::read(&pack)).map(drop).map_err(|error| error.kind());
    let connect = || as_nobody(|| UnixStream::connect(sandbox.socket()));
    chmod(&["755", "."]);
    let daemon = Served::start(&sandbox).await;
    hits(&daemon.client, [0]).await;
    assert_eq!(
        [read(), connect().map(drop).map_err(|it| it.kind())],
        [Err(ErrorKind::PermissionDenied); 2]
    );

    chmod(&["-R", "a+rwX", "."]);
    // The daemon speaks first to a client that it lets in.
    assert_eq!((connect().unwrap().read(&mut [0]).unwrap(), read()), (0, Ok(())));
    daemon.stop().await;
    let _daemon = Served::start(&sandbox).await;
    assert_eq!(read(), Err(ErrorKind::PermissionDenied));
}

#[tokio::test]
async fn no_name_from_a_client_or_an_export_becomes_a_path_or_reaches_a_terminal_raw() {
    let [here, there] = [(); 2].map(|()| Sandbox::new());
    here.configure("log_level = 'trace'");
    let daemon = Served::start(&here).await;
    let absolute = here.path("marker").to_str().unwrap().to_owned();
    let names = ["../marker", &absolute, "marker\0", "marker\x1b[2J\r\n\u{9b}\u{202e}"];
    for name in names {
        checked(&daemon.client, &numbered(0).in_collection(name).with_attachment(name, "")).await;
        let key = Some(BlobKey::new(name, name, name.to_owned(), name.to_owned()));
        let (variant, source) = (Some(BlobVariant::default()), "source".into());
        let put = BlobPut { key, variant, source, collection: name.into(), attachment: None };
        daemon.client.put_blobs(vec![put]).await.unwrap();
        let hello = HelloRequest { build: name.into(), capabilities: Vec::new() };
        ShaderdClient::new(channel(&here).await).hello(hello).await.unwrap();
    }
    assert_eq!(carry(&here, &there, &["--blobs"])["collections"], names.len());
    assert_eq!(there.json(&["import", "my export", "--trust-blobs"])["collections"], names.len());

    let digest = Digest::of(&code(&numbered(0))).to_string();
    let commands = [
        &["list"][..],
        &["list", names[3]],
        &["inspect", &digest],
        &["remove", names[3]],
        &["list", names[3]],
    ];
    let printed = commands.map(|it| there.run(it)).map(|ran| ran.stdout + &ran.stderr).concat();
    for text in [printed, log(&here)] {
        assert!(text.contains(r"marker\u{1b}[2J\r\n\u{9b}\u{202e}"), "{text}");
        assert!(!text.contains(['\0', '\x1b', '\r', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    for entry in
        WalkDir::new(here.path("")).into_iter().chain(WalkDir::new(there.path(""))).flatten()
    {
        assert!(!entry.file_name().to_string_lossy().contains("marker"), "{entry:?}");
    }
}
