//! The client against a daemon that each test plays by hand.

use std::path::PathBuf;

use shaderd_client::guest::*;
use shaderd_client::{Client, Error, Lookup, Reply, StageOutput, StageQuestions, Supply};
use shaderd_proto::v1::shaderd_server::{Shaderd, ShaderdServer};
use shaderd_proto::{CHUNK_BYTES, MAX_REQUEST_BYTES, encode_modules, responses, v1};
use tempfile::TempDir;
use tokio::join;
use tokio::net::UnixListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::{UnboundedReceiverStream, UnixListenerStream};
use tonic::{Response, Status, Streaming};

type Call<T> = tonic::Request<T>;
type Answered<T> = Result<Response<T>, Status>;

/// The daemon's end of a lookup stream.
struct Stream {
    requests: Streaming<v1::LookupRequest>,
    responses: UnboundedSender<Result<v1::LookupResponse, Status>>,
}

impl Stream {
    async fn next(&mut self) -> (u64, Lookup) {
        let request = self.requests.message().await.unwrap().unwrap();
        (request.id, request.try_into().unwrap())
    }

    fn send(&self, responses: impl IntoIterator<Item = v1::LookupResponse>) {
        responses.into_iter().for_each(|response| self.responses.send(Ok(response)).unwrap());
    }

    fn ask(&self, id: u64, question: Question) {
        let needs = StageQuestions { stage: Stage::Compute, questions: vec![question] };
        self.send(responses(id, v1::Reply::needs(&[needs])));
    }
}

/// Hands each lookup stream to the test.
struct Service(UnboundedSender<Stream>);

#[tonic::async_trait]
impl Shaderd for Service {
    type LookupStream = UnboundedReceiverStream<Result<v1::LookupResponse, Status>>;

    async fn hello(&self, _: Call<v1::HelloRequest>) -> Answered<v1::HelloResponse> {
        Ok(Response::new(v1::HelloResponse { build: "scripted".into(), ..Default::default() }))
    }
    async fn lookup(
        &self,
        call: Call<Streaming<v1::LookupRequest>>,
    ) -> Answered<Self::LookupStream> {
        let (responses, receiver) = unbounded_channel();
        assert!(self.0.send(Stream { requests: call.into_inner(), responses }).is_ok());
        Ok(Response::new(receiver.into()))
    }
    async fn bump(&self, _: Call<v1::BumpRequest>) -> Answered<v1::BumpResponse> {
        Err(Status::internal("the disk is full"))
    }
    async fn lookup_once(&self, _: Call<v1::LookupRequest>) -> Answered<v1::Reply> {
        unimplemented!()
    }
    async fn stats(&self, _: Call<v1::StatsRequest>) -> Answered<v1::StatsResponse> {
        unimplemented!()
    }
    async fn flush(&self, _: Call<v1::FlushRequest>) -> Answered<v1::FlushResponse> {
        unimplemented!()
    }
    async fn stop(&self, _: Call<v1::StopRequest>) -> Answered<v1::StopResponse> {
        unimplemented!()
    }
}

/// Dropping it cuts every connection, as a crash would.
struct Daemon {
    streams: UnboundedReceiver<Stream>,
    runtime: Option<tokio::runtime::Runtime>,
}

impl Daemon {
    fn start(dir: &TempDir) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (sender, streams) = unbounded_channel();
        let _ = std::fs::remove_file(socket(dir));
        let _entered = runtime.enter();
        let incoming = UnixListenerStream::new(UnixListener::bind(socket(dir)).unwrap());
        let server = tonic::transport::Server::builder();
        runtime.spawn(server.serve_with_incoming(ShaderdServer::new(Service(sender)), incoming));
        Self { streams, runtime: Some(runtime) }
    }

    async fn stream(&mut self) -> Stream {
        self.streams.recv().await.unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(|| drop(runtime)).join().unwrap();
    }
}

fn socket(dir: &TempDir) -> PathBuf {
    dir.path().join("socket")
}

async fn connected() -> (TempDir, Daemon, Client) {
    let dir = TempDir::new().unwrap();
    let daemon = Daemon::start(&dir);
    let client = Client::connect(socket(&dir)).await.unwrap();
    (dir, daemon, client)
}

fn lookup(code: impl Into<Vec<u8>>) -> Lookup {
    Lookup::new(Request::new(vec![Shader::new(Guest::Maxwell, Stage::Compute, code.into())]))
}

/// A reply whose SPIR-V is the request's code.
fn echo((id, lookup): (u64, Lookup)) -> impl Iterator<Item = v1::LookupResponse> {
    let Shader { stage, code, .. } = lookup.request.shaders[0].clone();
    let identity = Identity { digest: Digest::of(&code), extent: code.len() as u32 };
    let modules = encode_modules(&[Module { stage, spirv: code, recipe: Recipe::default() }]);
    let output = v1::StageOutput { modules, ..v1::StageOutput::new(stage, identity, false) };
    responses(id, v1::Reply::done(vec![output]))
}

fn spirv(outputs: &[StageOutput]) -> &[u8] {
    &outputs[0].modules[0].spirv
}

async fn round_trip(client: &Client, code: impl Into<Vec<u8>>) -> Result<Vec<u8>, Error> {
    match client.lookup(&lookup(code)).await? {
        Reply::Done(outputs) => Ok(spirv(&outputs).to_vec()),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn each_caller_gets_its_own_outcome_in_any_order() {
    let (_dir, mut daemon, client) = connected().await;
    let large: Vec<u8> = (0..3 * CHUNK_BYTES).map(|index| (index / 1000) as u8).collect();
    let script = async {
        let mut stream = daemon.stream().await;
        let mut requests = [stream.next().await, stream.next().await, stream.next().await];
        requests.sort_by_key(|(_, lookup)| lookup.request.shaders[0].code.len());
        let [(bad, _), small, large] = requests;
        let mut chunks = echo(large);
        stream.send(chunks.next());
        stream.send(echo(small));
        stream.send([v1::LookupResponse::rejection(bad, &Status::invalid_argument("no good"))]);
        stream.send(chunks);
    };
    let call = |code: &[u8]| round_trip(&client, code.to_vec());
    let (first, second, third, ()) = join!(call(&large), call(b"bad"), call(b"small"), script);
    assert!(first.unwrap() == large);
    assert_eq!(second.unwrap_err().to_string(), "invalid request: no good");
    assert_eq!(third.unwrap(), b"small");
}

#[tokio::test]
async fn abandoned_and_oversized_lookups_leave_the_stream_working() {
    let (_dir, mut daemon, client) = connected().await;
    let (mut stream, abandoned) = tokio::select! {
        result = round_trip(&client, "abandoned") => panic!("{result:?}"),
        seen = async {
            let mut stream = daemon.stream().await;
            let request = stream.next().await;
            (stream, request)
        } => seen,
    };
    stream.send(echo(abandoned));
    let oversized = round_trip(&client, vec![0; MAX_REQUEST_BYTES]).await;
    assert!(matches!(oversized, Err(Error::TooLarge(_))));
    let (next, ()) = join!(round_trip(&client, "next"), async {
        let request = stream.next().await;
        stream.send(echo(request));
    });
    assert_eq!(next.unwrap(), b"next");
}

#[tokio::test]
async fn resolving_sends_the_code_then_more_code_then_a_fact() {
    const TABLE: Question = Question::ConstantWords { slot: 1, offset: 64, count: 1 };
    let (_dir, mut daemon, client) = connected().await;
    let digest = Digest::of(b"short");
    let script = async {
        let mut stream = daemon.stream().await;
        let (id, first) = stream.next().await;
        assert_eq!(first, lookup("").by_digest(Stage::Compute, digest));
        stream.ask(id, Question::Code { length: 0 });
        let (id, second) = stream.next().await;
        assert_eq!(second, lookup("short"));
        stream.ask(id, Question::Code { length: 9 });
        let (id, _) = stream.next().await;
        stream.ask(id, TABLE);
        let (id, last) = stream.next().await;
        let guess = Fact { guessed: true, ..Fact::new(TABLE, Answer::Words(vec![7])) };
        assert_eq!(last.request.shaders[0].facts, [guess]);
        stream.send(echo((id, last)));
    };
    let mut lookup = lookup("short").by_digest(Stage::Compute, digest);
    let resolving = client.resolve(&mut lookup, |_, question| match question {
        Question::Code { length: 9 } => Some(Supply::Code("short and more".into())),
        &TABLE => Some(Supply::Guess(Answer::Words(vec![7]))),
        _ => None,
    });
    assert_eq!(spirv(&join!(resolving, script).0.unwrap()), b"short and more");
}

#[tokio::test]
async fn resolving_stops_when_the_code_does_not_grow() {
    let (_dir, mut daemon, client) = connected().await;
    let mut lookup = lookup("all");
    let resolving = client.resolve(&mut lookup, |_, _| Some(Supply::Code("all".into())));
    let (result, ()) = join!(resolving, async {
        let mut stream = daemon.stream().await;
        let (id, _) = stream.next().await;
        stream.ask(id, Question::Code { length: 64 });
    });
    assert_eq!(result.unwrap_err().to_string(), "the compute stage needs 64 bytes of code");
}

#[tokio::test]
async fn a_crash_fails_what_is_waiting_and_a_new_daemon_is_found() {
    let (dir, mut daemon, client) = connected().await;
    let (lost, _stream) = join!(round_trip(&client, "lost"), async {
        let mut stream = daemon.stream().await;
        stream.next().await;
        drop(daemon);
        stream
    });
    assert!(matches!(lost, Err(Error::Unavailable(_))), "{lost:?}");
    let absent = round_trip(&client, "absent").await;
    assert!(matches!(absent, Err(Error::Unavailable(_))), "{absent:?}");

    let mut daemon = Daemon::start(&dir);
    let script = async {
        let mut stream = daemon.stream().await;
        let request = stream.next().await;
        stream.send(echo(request));
    };
    let again = async { assert_eq!(round_trip(&client, "again").await.unwrap(), b"again") };
    join!(again, script);
}

#[tokio::test]
async fn errors_tell_an_absent_daemon_from_a_failing_one() {
    let (dir, daemon, client) = connected().await;
    assert_eq!(client.daemon().build, "scripted");
    let error = client.bump(None).await.unwrap_err();
    assert_eq!(error.to_string(), "the daemon reports: the disk is full");
    drop(daemon);
    for path in [socket(&dir), dir.path().join("absent")] {
        assert!(matches!(Client::connect(path).await, Err(Error::NotRunning { .. })));
    }
}
