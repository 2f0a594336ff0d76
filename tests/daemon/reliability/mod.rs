//! The guarantees of `docs/reliability.md`. `scripts/soak` runs them at length, and prints each
//! line that starts with "figure:".

mod access;
mod bad_shaders;
mod crashes;
mod damage;
mod disk;
mod hogging;
mod limits;
mod load;
mod oversized;
mod power;

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::io::Cursor;
use std::path::PathBuf;

use bytes::Bytes;
use fastrand::Rng;
use prost::Message;
use shaderd::store::archive;
use shaderd_client::{BlobKey, BlobPut, Client, Lookup};
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::v1::{self, shader::Content};
use tokio::runtime::Runtime;
use tonic::transport::Channel;

use crate::fake::noise;
use crate::protocol::channel;
use crate::sandbox::Sandbox;

const BALLAST: &str = "ballast";

/// Each file of a store, with its content.
type Image = BTreeMap<PathBuf, Vec<u8>>;

fn random() -> Rng {
    Rng::with_seed(std::env::var("SHADERD_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

fn restore(sandbox: &Sandbox, image: &Image) {
    image.iter().for_each(|(name, bytes)| sandbox.write(sandbox.store().join(name), bytes));
}

fn code(lookup: &Lookup) -> Bytes {
    lookup.request.shaders[0].code.clone()
}

fn ballast(program: String, source: Vec<u8>) -> BlobPut {
    let key = Some(BlobKey::new(BALLAST, "", "", program));
    BlobPut { key, source: source.into(), collection: BALLAST.into(), ..<_>::default() }
}

/// Enough keys for a commit to fold them into a run.
fn many_keys(name: u32) -> Vec<BlobPut> {
    (0..1100).map(|number| ballast(format!("{name} {number}"), vec![1])).collect()
}

/// Makes the sources large enough for their index to be on disk: a run, and then sled.
async fn add_ballast(sandbox: &Sandbox, client: &Client) {
    let large = ballast("large".into(), noise(BALLAST, 8 << 20));
    client.put_blobs([many_keys(u32::MAX), vec![large]].concat()).await.unwrap();
    let has_index = async || {
        client.flush().await.unwrap();
        sandbox.store().join("sources-1/index/sled/db").exists().then_some(())
    };
    crate::sandbox::until(has_index).await;
}

/// The code of every whole program. An export reads only sources, so no output can stand in.
async fn stored_code(client: &Client) -> HashSet<Bytes> {
    let mut stored = HashSet::new();
    let collections = client.list(v1::ListRequest::default()).await.unwrap().collections;
    for name in collections.into_iter().map(|it| it.name).filter(|name| name != BALLAST) {
        let (request, mut file) =
            (v1::ExportRequest { collection: Some(name), with_blobs: false }, vec![]);
        client.export(request, &mut file).await.unwrap();
        for entry in archive::read(Cursor::new(file)).unwrap() {
            if let Some(Kind::Code(v1::Shader { content: Some(Content::Code(code)), .. })) =
                v1::ArchiveEntry::decode(entry.unwrap()).unwrap().kind
            {
                stored.insert(code);
            }
        }
    }
    stored
}

/// A connection that closes without a word when this is dropped, as if its process had died.
struct Doomed {
    channel: Channel,
    runtime: Option<Runtime>,
}

impl Doomed {
    async fn connect(sandbox: &Sandbox) -> Self {
        let runtime = Runtime::new().unwrap();
        let entered = runtime.enter();
        let channel = channel(sandbox).await;
        drop(entered);
        Self { channel, runtime: Some(runtime) }
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}
