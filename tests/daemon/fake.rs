//! The real server, in this process, over a translator whose shaders are words.
//!
//! | The code holds | The translation |
//! |---|---|
//! | `wait` | waits until the test opens the gate |
//! | `table` | reads a jump table, and a format if the first target is 0 |
//! | `chain` | reads the shape of an image behind two pointers |
//! | `usual` | assumes a format, unless it is told one |
//! | `double` | reads a host feature |
//! | `large` | gives 6 MiB |
//! | `noise` | gives 4 KiB that do not compress |
//! | `build` | names the fingerprint |
//! | `stamp` | names how often the test has raised the stamp |
//! | `bad`, `panic` | fails, panics |
//!
//! Code ends at `.` or `!`. A module is the code and the dependencies, as text.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use shaderd::cache::{Translation, Translator};
use shaderd::server::{self, Config};
use shaderd_client::{
    Client, CollectionProgram, Lookup, OpenCollection, Reply, StageOutput, Stats, Target,
};
use shaderd_guest::{
    Answer, Class, Digest, Expression, Fact, Failure, Feature, Guest, Identity, Module, Node,
    Operator, Question, Recipe, Recorder, Refusal, Request, Shader, Slot, Source, Stage,
};
use tokio_util::sync::CancellationToken;

use crate::sandbox::{Sandbox, until};

pub const TABLE: Question = Question::ConstantWords { slot: 1, offset: 0x40, count: 2 };
pub const FORMAT: Question = Question::Format(Source::Slot(Slot::new(Class::ReadWrite, 0)));

/// The word at `memory[user[0] + 16]` is the descriptor's address.
pub fn chain() -> Expression {
    let nodes = vec![
        Node::UserRegister(0),
        Node::Constant(16),
        Node::Binary { operator: Operator::Add, left: 0, right: 1 },
        Node::Load { address: 2 },
        Node::Load { address: 3 },
    ];
    Expression::new(nodes, vec![4]).unwrap()
}

#[derive(Default)]
struct Controls {
    /// The code of each translation that has begun.
    log: Mutex<Vec<String>>,
    /// Those of them that ran with the idle scheduling policy.
    idle_log: Mutex<Vec<String>>,
    stamp: AtomicU64,
    is_open: Mutex<bool>,
    opened: Condvar,
}

struct Fake {
    fingerprint: &'static str,
    controls: Arc<Controls>,
}

impl Translator for Fake {
    fn fingerprint(&self, _: Guest) -> &str {
        self.fingerprint
    }

    fn identify(&self, shader: &Shader) -> Result<Identity, Refusal> {
        assert!(!shader.code.is_empty(), "on purpose");
        let more = Question::Code { length: 2 * shader.code.len() as u32 };
        let stop = shader.code.iter().position(|byte| b".!".contains(byte));
        let extent = stop.ok_or(Refusal::Needs(vec![more]))? + 1;
        Ok(Identity { digest: Digest::of(&shader.code[..extent]), extent: extent as u32 })
    }

    fn translate(&self, request: &Request, shader: &Shader) -> Translation {
        let extent = self.identify(shader).unwrap().extent as usize;
        let code = str::from_utf8(&shader.code[..extent - 1]).unwrap();
        self.controls.log.lock().push(code.to_owned());
        if is_idle() {
            self.controls.idle_log.lock().push(code.to_owned());
        }
        if code.contains("wait") {
            self.controls.opened.wait_while(&mut self.controls.is_open.lock(), |open| !*open);
        }
        assert!(!code.contains("panic"), "on purpose");

        let mut recorder = Recorder::new(request.context(shader));
        if code.contains("table")
            && matches!(recorder.ask(TABLE), Some(Answer::Words(targets)) if targets[0] == 0)
        {
            recorder.ask(FORMAT);
        }
        if code.contains("chain") {
            recorder.ask(Question::Image(Source::Expression(chain())));
        }
        if code.contains("usual") {
            recorder.ask_or(FORMAT, Answer::Format(shaderd_guest::TexelFormat::R8));
        }
        if code.contains("double") {
            recorder.has(Feature::Float64);
        }
        let questions = recorder.open_questions().to_vec();
        let dependencies = recorder.into_dependencies();
        let result = if !questions.is_empty() {
            Err(Refusal::Needs(questions))
        } else if code.contains("bad") {
            Err(Failure::unsupported("on purpose").at(8).in_instruction("bad").into())
        } else {
            let mut spirv = format!("{code} {dependencies:?}").into_bytes();
            if code.contains("large") {
                spirv.extend((0..6 << 20).map(|at: u32| (at % 251) as u8));
            }
            if code.contains("noise") {
                spirv.extend(noise(code, 4 << 10));
            }
            if code.contains("stamp") {
                spirv.extend(self.controls.stamp.load(SeqCst).to_string().bytes());
            }
            if code.contains("build") {
                spirv.extend(self.fingerprint.bytes());
            }
            Ok(vec![Module { stage: shader.stage, spirv: spirv.into(), recipe: Recipe::default() }])
        };
        Translation { dependencies, result }
    }
}

fn is_idle() -> bool {
    const SCHED_IDLE: Option<&str> = Some("5");
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    stat.rsplit(") ").next().unwrap().split(' ').nth(38) == SCHED_IDLE
}

pub fn noise(seed: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Has one worker at each priority, so that the order of translations is that of the queues.
pub struct Daemon {
    pub client: Client,
    pub stop: CancellationToken,
    controls: Arc<Controls>,
    thread: Option<JoinHandle<()>>,
}

impl Daemon {
    pub async fn start(sandbox: &Sandbox) -> Self {
        Self::of_build(sandbox, "aaaa").await
    }

    pub async fn of_build(sandbox: &Sandbox, fingerprint: &'static str) -> Self {
        Self::configured(sandbox, fingerprint, |_| {}).await
    }

    pub async fn configured(
        sandbox: &Sandbox,
        fingerprint: &'static str,
        change: impl FnOnce(&mut Config),
    ) -> Self {
        let (controls, stop) = (Arc::<Controls>::default(), CancellationToken::new());
        let translator = Box::new(Fake { fingerprint, controls: controls.clone() });
        let mut config = Config::new(sandbox.socket(), sandbox.store(), translator);
        change(&mut config);
        let serving = server::serve(config, stop.clone());
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(serving).unwrap();
        });
        Self { client: sandbox.client().await, stop, controls, thread: Some(thread) }
    }

    pub fn translated(&self) -> Vec<String> {
        self.controls.log.lock().clone()
    }

    pub fn translated_when_idle(&self) -> Vec<String> {
        self.controls.idle_log.lock().clone()
    }

    /// Waits until nothing is pending.
    pub async fn settled(&self) -> Stats {
        until(async || Some(self.stats().await).filter(|stats| stats.pending == 0)).await
    }

    /// Like any hit, it counts as a use.
    pub async fn has(&self, lookup: Lookup) -> bool {
        matches!(self.ask(&lookup.cache_only()).await, Reply::Done(_))
    }

    pub async fn stream(&self, open: &OpenCollection) -> Vec<CollectionProgram> {
        let mut stream = self.client.open_collection(open).await.unwrap();
        let mut programs = Vec::new();
        while let Some(program) = stream.next().await.unwrap() {
            programs.push(program);
        }
        assert_eq!([stream.progress().done, stream.progress().total], [programs.len() as u64; 2]);
        programs
    }

    pub fn raise_stamp(&self) -> u64 {
        self.controls.stamp.fetch_add(1, SeqCst) + 1
    }

    pub fn close_gate(&self) {
        *self.controls.is_open.lock() = false;
    }

    pub fn open_gate(&self) {
        *self.controls.is_open.lock() = true;
        self.controls.opened.notify_all();
    }

    pub async fn stats(&self) -> Stats {
        self.client.stats().await.unwrap()
    }

    pub async fn ask(&self, lookup: &Lookup) -> Reply {
        self.client.lookup(lookup).await.unwrap()
    }

    pub async fn output(&self, lookup: &Lookup) -> StageOutput {
        only_output(self.ask(lookup).await)
    }

    /// Sends a lookup that misses, and returns once the daemon has it in hand.
    pub async fn begin(&self, lookup: Lookup) -> tokio::task::JoinHandle<Reply> {
        let (before, client) = (self.stats().await.misses, self.client.clone());
        let reply = tokio::spawn(async move { client.lookup(&lookup).await.unwrap() });
        until(async || (self.stats().await.misses > before).then_some(())).await;
        // That answer may have left before the lookup reached the pool, but the next cannot have.
        self.stats().await;
        reply
    }

    /// Like `begin`, for code that waits: returns once the worker is at the gate.
    pub async fn occupy(&self, lookup: Lookup) -> tokio::task::JoinHandle<Reply> {
        let before = self.translated().len();
        let reply = self.begin(lookup).await;
        until(async || (self.translated().len() > before).then_some(())).await;
        reply
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.open_gate();
        self.stop.cancel();
        let ended = self.thread.take().unwrap().join();
        assert!(ended.is_ok() || thread::panicking());
    }
}

pub fn lookup(code: &str) -> Lookup {
    Lookup::new(Request::new(vec![Shader::new(Guest::Maxwell, Stage::Compute, code.to_owned())]))
}

pub fn open(collection: &str) -> OpenCollection {
    OpenCollection::new(collection, Target::default())
}

pub fn with_table(code: &str, targets: [u32; 2]) -> Lookup {
    let mut lookup = lookup(code);
    lookup.request.shaders[0].facts.push(Fact::new(TABLE, Answer::Words(targets.to_vec())));
    lookup
}

#[track_caller]
pub fn only_output(reply: Reply) -> StageOutput {
    match reply {
        Reply::Done(mut outputs) if outputs.len() == 1 => outputs.remove(0),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn questions(reply: Reply) -> Vec<Question> {
    match reply {
        Reply::Needs(mut stages) if stages.len() == 1 => stages.remove(0).questions,
        other => panic!("{other:?}"),
    }
}

pub fn text(output: &StageOutput) -> &str {
    str::from_utf8(&output.modules[0].spirv).unwrap()
}
