//! Past each of the daemon's limits comes a typed refusal, under a cap on its memory.

use std::convert::Infallible;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{self, FuturesUnordered, StreamExt};
use http_body::Frame;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use shaderd::cache::{FACT_SETS_PER_SHADER, VARIANTS_PER_SHADER};
use shaderd::store::archive;
use shaderd_client::{BlobKey, BlobPut, BlobVariant, Lookup, Reply};
use shaderd_guest::{
    Answer, Fact, FailureKind, Guest, Question, Request, Setting, Shader, Stage, limits,
};
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::v1::lookup_response::Body;
use shaderd_proto::v1::shaderd_client::ShaderdClient;
use shaderd_proto::{MAX_REQUEST_BYTES, v1};
use tonic::codegen::http;
use tonic::transport::Channel;
use tonic::{Code, Status};
use tower::ServiceExt;

use super::Doomed;
use crate::protocol::channel;
use crate::sandbox::{Sandbox, until};
use crate::served::Served;
use crate::workload::{checked, hits, numbered, of_size};

const MEMORY_CAP: u64 = 512 << 20;

async fn capped(sandbox: &Sandbox) -> Served {
    sandbox.configure("workers = 1");
    let daemon = Served::start(sandbox).await;
    daemon.limit(Resource::Data, Some(MEMORY_CAP));
    daemon
}

/// Sends its bytes, and then ends or stalls.
struct Upload(Option<Bytes>, bool);

impl http_body::Body for Upload {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        match self.0.take() {
            None if !self.1 => Poll::Pending,
            bytes => Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes)))),
        }
    }
}

/// Makes a call whose request claims `length` bytes, of which `message` are sent.
async fn call(
    channel: Channel,
    path: &str,
    length: usize,
    message: &[u8],
) -> http::Response<tonic::body::Body> {
    let framed = [&[0], &(length as u32).to_be_bytes()[..], message].concat();
    let body = tonic::body::Body::new(Upload(Some(framed.into()), length == message.len()));
    let request = http::Request::post(path).header("content-type", "application/grpc");
    channel.oneshot(request.body(body).unwrap()).await.unwrap()
}

async fn refusal(channel: Channel, length: usize, message: &[u8]) -> Status {
    let response = call(channel, "/shaderd.v1.Shaderd/LookupOnce", length, message).await;
    Status::from_header_map(response.headers()).expect("it was refused")
}

#[track_caller]
fn assert_refused(status: &Status, code: Code, cause: &str) {
    assert!(status.code() == code && status.message().contains(cause), "{status:?}");
}

#[tokio::test]
async fn a_request_with_too_many_bytes_fields_or_facts_is_refused() {
    let sandbox = Sandbox::new();
    let (daemon, channel) = (capped(&sandbox).await, channel(&sandbox).await);
    for length in [MAX_REQUEST_BYTES + 1, u32::MAX as usize] {
        assert_refused(
            &refusal(channel.clone(), length, &[]).await,
            Code::OutOfRange,
            "the limit is",
        );
    }
    // Millions of empty stages would take gigabytes.
    let empty = v1::LookupRequest { shaders: vec![<_>::default()], ..<_>::default() };
    let bomb = prost::Message::encode_to_vec(&empty).repeat(MAX_REQUEST_BYTES / 2);
    assert_refused(&refusal(channel.clone(), bomb.len(), &bomb).await, Code::OutOfRange, "fields");

    let mut lookup = numbered(0);
    let fact = |offset| {
        Fact::new(Question::ConstantWords { slot: 0, offset, count: 1 }, Answer::Words(vec![0]))
    };
    lookup.request.shaders[0].facts.extend((0..limits::FACTS as u32).map(|at| fact(4 * at)));
    checked(&daemon.client, &lookup).await;
    lookup.request.shaders[0].facts.push(fact(1 << 20));
    let refused = ShaderdClient::new(channel).lookup_once(v1::LookupRequest::from(&lookup)).await;
    assert_refused(&refused.unwrap_err(), Code::InvalidArgument, "facts");

    lookup.request.shaders[0] =
        Shader::new(Guest::D3d, Stage::Compute, vec![0; limits::CODE_BYTES + 4]);
    let reply = daemon.client.lookup(&lookup).await.unwrap();
    assert!(matches!(reply, Reply::Failed(failed) if failed.failure.kind == FailureKind::Limit));
}

#[tokio::test]
async fn endless_variants_of_a_shader_are_answered_and_few_are_kept() {
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    let exit =
        [0x001f_8000_fc00_07e0_u64, 0xe300_0000_0007_000f, 0, 0].map(u64::to_le_bytes).concat();
    for width in 1..FACT_SETS_PER_SHADER as u32 + 10 {
        let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, exit.clone());
        let size = Answer::Words(vec![width, 1, 1]);
        shader.facts.push(Fact::new(Question::Setting(Setting::WorkgroupSize), size));
        assert!(!checked(&daemon.client, &Lookup::new(Request::new(vec![shader]))).await.hit);
    }
    assert_eq!(daemon.stats().await.entries, VARIANTS_PER_SHADER as u64);
    assert_eq!(sandbox.json(&["list"])["collections"][0]["programs"], FACT_SETS_PER_SHADER);
}

#[tokio::test]
async fn a_process_with_too_many_connections_is_told_so_while_others_get_in() {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    let silent = Vec::from_iter((0..512).map(|_| UnixStream::connect(sandbox.socket()).unwrap()));
    let hello = async || {
        ShaderdClient::new(channel(&sandbox).await).hello(v1::HelloRequest::default()).await
    };
    assert_refused(&hello().await.unwrap_err(), Code::ResourceExhausted, "512 connections");
    hits(&daemon.client, [0]).await;
    assert_eq!(sandbox.json(&["stats"])["entries"], 1);
    drop(silent);
    until(async || hello().await.ok()).await;
}

#[tokio::test]
async fn uploads_that_stall_are_refused_before_they_fill_memory() {
    let sandbox = Sandbox::new();
    let (daemon, channel) = (capped(&sandbox).await, channel(&sandbox).await);
    let stall = |_| refusal(channel.clone(), MAX_REQUEST_BYTES, b"only this");
    let mut uploads = FuturesUnordered::from_iter((0..60).map(stall));
    for _ in 8..60 {
        assert_refused(&uploads.next().await.unwrap(), Code::ResourceExhausted, "256 MiB");
    }
    sandbox.json(&["stats"]);
    hits(&daemon.client, [0]).await;
}

#[tokio::test]
async fn large_replies_that_nobody_reads_are_refused_before_they_fill_memory() {
    let sandbox = Sandbox::new();
    let (daemon, channel) = (capped(&sandbox).await, channel(&sandbox).await);
    let key = Some(BlobKey::new("mine", "1", "", "large"));
    let variant = Some(BlobVariant { blobs: vec![vec![0; 15 << 20].into()], ..<_>::default() });
    daemon
        .client
        .put_blobs(vec![BlobPut { key: key.clone(), variant, ..<_>::default() }])
        .await
        .unwrap();
    let get = prost::Message::encode_to_vec(&v1::GetBlobsRequest { key: key.clone() });
    let mut unread = Vec::new();
    for _ in 0..40 {
        unread.push(call(channel.clone(), "/shaderd.v1.Blobs/Get", get.len(), &get).await);
    }
    let refused = daemon.client.get_blobs(key.as_ref().unwrap()).await.map(drop).unwrap_err();
    assert!(refused.to_string().contains("256 MiB"), "{refused}");
    sandbox.json(&["stats"]);
    drop((unread, channel));
    until(async || daemon.client.get_blobs(key.as_ref().unwrap()).await.ok()).await;
}

#[tokio::test]
async fn a_queue_that_outgrows_its_allowance_is_refused_and_goes_with_its_client() {
    let sandbox = Sandbox::new();
    let (daemon, flooder) = (capped(&sandbox).await, Doomed::connect(&sandbox).await);
    let slow = v1::LookupRequest::from(
        &of_size(0, 30_000).with_priority(shaderd_client::Priority::Background),
    );
    // Each is another shader, since the container's checksum counts for its digest.
    let request = move |id: u64| {
        let mut request = v1::LookupRequest { id, ..slow.clone() };
        if let Some(v1::shader::Content::Code(code)) = &mut request.shaders[0].content {
            *code = [&code[..4], &id.to_le_bytes(), &code[12..]].concat().into();
        }
        request
    };
    let mut streams = stream::SelectAll::new();
    for first in 0..8 {
        let flood = stream::iter(first << 32..).map(request.clone());
        streams.extend(
            ShaderdClient::new(flooder.channel.clone())
                .lookup(flood)
                .await
                .map(|it| it.into_inner()),
        );
    }
    let status = loop {
        match streams.next().await.unwrap().map(|response| response.body) {
            Ok(Some(Body::Rejection(rejection))) => break rejection.into(),
            Err(status) => break status,
            Ok(_) => {}
        }
    };
    assert_refused(&status, Code::ResourceExhausted, "256 MiB");
    assert!(sandbox.json(&["stats"])["pending"].as_u64() > Some(100));
    println!("figure: the daemon's peak under a flood was {} MiB", daemon.peak_memory() >> 20);
    drop((streams, flooder));
    let stats = until(async || daemon.client.stats().await.ok().filter(|it| it.pending <= 1)).await;
    assert!(stats.translations < 100);
    hits(&daemon.client, [1]).await;
}

#[tokio::test]
async fn a_small_export_cannot_stand_for_endless_entries_or_fields() {
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    let entry = |kind| prost::Message::encode_to_vec(&v1::ArchiveEntry { kind: Some(kind) });
    let facts = vec![v1::Fact::default(); shaderd::schema::FIELDS];
    for (entry, count, cause) in [
        (entry(Kind::Target(<_>::default())), 100_000, "unpacks to too much"),
        (entry(Kind::Code(v1::Shader { facts, ..<_>::default() })), 1, "fields"),
    ] {
        let mut file = Vec::new();
        let mut writer = archive::Writer::new(&mut file).unwrap();
        (0..count).for_each(|_| writer.add(&entry).unwrap());
        writer.finish().unwrap();
        let refused = daemon.client.import(&file[..], false, |_| {}).await.unwrap_err();
        assert!(refused.to_string().contains(cause), "{refused}");
    }
}

#[tokio::test]
async fn endless_attachments_do_not_make_a_collection_unreadable() {
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    for number in 0..40 {
        daemon
            .client
            .lookup(&numbered(0).with_attachment("key", vec![number; 1 << 20]))
            .await
            .unwrap();
    }
    let mut stream = daemon.client.open_collection(&crate::fake::open("")).await.unwrap();
    assert_eq!(stream.next().await.unwrap().unwrap().attachments.len(), 31);
}
