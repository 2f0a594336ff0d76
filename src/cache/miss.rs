//! Having one stage translated, or sharing in a translation that is under way.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use shaderd_guest::{
    Context, Dependency, Failure, Identity, Match, Question, Refusal, Request, Shader,
};
use shaderd_proto::{Lookup, Priority};

use super::key::ShaderKey;
use super::lookup::State;
use super::quarantine::{self, Slate};
use super::recency::Time;
use super::variants::{Found, Output};
use super::versions::Version;
use super::{Cache, Translation, Translator, contain_panic, sources};
use crate::pool::Owner;

/// What a flight tells all who wait for it.
#[derive(Clone)]
pub(super) enum Outcome {
    Translated(Output),
    /// An earlier flight landed between the miss and the job.
    Stored(Output),
    Needs {
        read: Vec<Dependency>,
        questions: Vec<Question>,
    },
    /// What it had read is unknown, so this is neither shared nor cached.
    Broke(Failure),
}

impl Outcome {
    /// Whether a translation for `context` would have ended the same way.
    fn holds_for(&self, context: Context) -> bool {
        match self {
            Self::Translated(output) | Self::Stored(output) => {
                context.check(&output.variant.dependencies) == Match::Holds
            }
            Self::Needs { read, questions } => {
                // Another request may have sent more code.
                let is_open =
                    |it| !matches!(it, &Question::Code { .. }) && context.fact(it).is_none();
                context.check(read) == Match::Holds && questions.iter().all(is_open)
            }
            Self::Broke(_) => false,
        }
    }
}

/// The shader at `index` of a lookup, which the cache lacks.
#[derive(Clone)]
pub(super) struct Miss {
    pub cache: Arc<Cache>,
    pub version: Arc<Version>,
    pub lookup: Arc<Lookup>,
    pub index: usize,
    pub key: ShaderKey,
    /// Unless the shader came as a digest.
    pub extent: Option<u32>,
}

impl Miss {
    fn context(&self) -> Context<'_> {
        self.lookup.request.context(&self.lookup.request.shaders[self.index])
    }

    pub async fn settle(self, owner: &Owner) -> State {
        let key = self.key;
        let (outcome, own) = loop {
            let miss = self.clone();
            let flight = (key, self.version.name.epoch);
            let (flights, priority) = (&self.cache.flights, self.lookup.priority);
            let landed = flights.join_or_start(flight, owner, priority, move || miss.run()).await;
            let outcome = landed.result.unwrap_or_else(|| Outcome::Broke(daemon_panicked()));
            if landed.own || outcome.holds_for(self.context()) {
                break (outcome, landed.own);
            }
        };
        match outcome {
            Outcome::Translated(output) => State::Output { key, output, hit: !own },
            Outcome::Stored(output) => State::Output { key, output, hit: true },
            Outcome::Needs { questions, .. } => State::Needs(Some(key), questions),
            Outcome::Broke(failure) => {
                let output = Output::new(0, Vec::new(), Err(failure), Duration::ZERO);
                State::Output { key, output, hit: false }
            }
        }
    }

    /// Runs on a worker.
    fn run(self) -> Outcome {
        let Self { cache, version, key, .. } = &self;
        if let Found::Hit(output) = cache.variants.find(version, *key, self.context(), false) {
            return Outcome::Stored(output);
        }
        let ask_for_code =
            || Outcome::Needs { read: Vec::new(), questions: vec![Question::Code { length: 0 }] };
        let Some(request) = self.request_with_code() else { return ask_for_code() };
        let shader = &request.shaders[self.index];
        let known = self.extent.map(|extent| Identity { digest: key.digest, extent });
        let Some(identity) = known.or_else(|| cache.identify(shader)) else {
            return ask_for_code();
        };
        cache.write(|table| sources::keep_longest_code(table, *key, &shader.code));

        cache.counters.translations.fetch_add(1, Relaxed);
        let outcome =
            translate(&*cache.translator, cache.opened.slate.get(), &request, shader, identity);
        if let Outcome::Translated(output) = &outcome {
            cache.keep_output(version, *key, output, cache.recency.now(), self.lookup.priority);
        }
        outcome
    }

    /// The stored code stands in for a digest.
    fn request_with_code(&self) -> Option<Cow<'_, Request>> {
        let mut request = Cow::Borrowed(&self.lookup.request);
        if self.lookup.digest(self.key.stage).is_some() {
            let code = self.cache.stored_code(self.key)?;
            request.to_mut().shaders[self.index].code = code;
        }
        Some(request)
    }
}

pub(super) fn daemon_panicked() -> Failure {
    Failure::internal("the daemon panicked: see its log")
}

/// Takes no lock.
pub(super) fn translate(
    translator: &dyn Translator,
    slate: Option<&Arc<Slate>>,
    request: &Request,
    shader: &Shader,
    identity: Identity,
) -> Outcome {
    let key = ShaderKey { guest: shader.guest, stage: shader.stage, digest: identity.digest };
    let started = Instant::now();
    let outcome = contain_panic(|| {
        let Translation { dependencies, result } =
            quarantine::translate(translator, slate.map(|it| &**it), key, request, shader);
        let result = match result {
            Ok(modules) => Ok(modules),
            Err(Refusal::Failed(failure)) => Err(failure),
            Err(Refusal::Needs(questions)) => {
                return Outcome::Needs { read: dependencies, questions };
            }
        };
        Outcome::Translated(Output::new(identity.extent, dependencies, result, started.elapsed()))
    });
    outcome.unwrap_or_else(Outcome::Broke)
}

impl Cache {
    /// Stores new output as last used `at` that time, if there is room.
    pub(super) fn keep_output(
        &self,
        version: &Version,
        key: ShaderKey,
        output: &Output,
        at: Time,
        priority: Priority,
    ) {
        let bytes = output.encoded_modules.len() + output.variant.encoded_dependencies.len();
        let Some(_room) = self.room_for(bytes, priority) else { return };
        if !self.write(|sources| self.recency.touch_and_save(sources, key.group(), at)) {
            self.recency.touch(key.group(), at);
        }
        if self.write(|_| self.variants.insert(version, key, output)) {
            self.note_output_written();
        }
    }
}
