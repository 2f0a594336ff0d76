//! From a program to its reply, stage by stage.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use shaderd_guest::{Failure, Identity, Question, Refusal, Shader};
use shaderd_proto::{Lookup, StageQuestions, v1};

use super::key::{Group, ShaderKey};
use super::miss::{Miss, daemon_panicked};
use super::recency::Time;
use super::variants::{Found, Output};
use super::versions::{Pinned, Version};
use super::{Cache, contain_panic, sources};
use crate::pool::Owner;

/// More code than this is identified on a worker, since other clients share the caller's thread.
const INLINE_CODE_BYTES: usize = 1 << 20;

/// Where one stage of a lookup stands.
pub(super) enum State {
    Output {
        key: ShaderKey,
        output: Output,
        hit: bool,
    },
    /// There is no key if the code could not even be identified.
    Needs(Option<ShaderKey>, Vec<Question>),
    Unidentified(Failure),
    /// With the extent, if the code was sent.
    Missing(ShaderKey, Option<u32>),
}

pub enum Progress {
    Answered(v1::Reply),
    /// Nothing is queued until it is polled.
    Unfinished(BoxFuture<'static, v1::Reply>),
}

impl Progress {
    pub async fn reply(self) -> v1::Reply {
        match self {
            Self::Answered(reply) => reply,
            Self::Unfinished(reply) => reply.await,
        }
    }
}

/// When a lookup came, and whether it brings sources that the store may lack.
#[derive(Clone, Copy)]
struct Arrival {
    at: Time,
    from_client: bool,
}

/// A lookup that must wait for translations.
struct Unfinished {
    owner: Owner,
    cache: Arc<Cache>,
    versions: Pinned,
    lookup: Arc<Lookup>,
    arrival: Arrival,
    states: Vec<State>,
}

impl Cache {
    /// Does all that can be done without translating. The request must be valid.
    pub fn lookup(self: &Arc<Self>, lookup: Lookup, owner: &Owner) -> Progress {
        let shaders = &lookup.request.shaders;
        let (versions, stage) = (self.versions.pin_all(), shaders[0].stage);
        if shaders.iter().map(|shader| shader.code.len()).sum::<usize>() <= INLINE_CODE_BYTES {
            return self.begin(versions, lookup, owner, true);
        }
        let (cache, owner) = (self.clone(), owner.clone());
        Progress::Unfinished(Box::pin(async move {
            let (pool, its) = (cache.flights.pool(lookup.priority), (cache.clone(), owner.clone()));
            match pool.run(&owner, move || its.0.begin(versions, lookup, &its.1, true)).await {
                Some(progress) => progress.reply().await,
                None => v1::Reply::failed(stage, &daemon_panicked()),
            }
        }))
    }

    pub(super) fn begin(
        self: &Arc<Self>,
        versions: Pinned,
        mut lookup: Lookup,
        owner: &Owner,
        from_client: bool,
    ) -> Progress {
        let arrival = Arrival { at: self.recency.now(), from_client };
        let keys: Vec<_> =
            (0..lookup.request.shaders.len()).map(|index| self.key(&mut lookup, index)).collect();
        let shaders = &lookup.request.shaders;
        let unknown = shaders.iter().zip(&keys).filter(|(_, key)| key.is_err());
        let first_unknown = unknown
            .filter(|(it, _)| it.is_read_by_neighbour(shaders))
            .map(|(it, _)| it.stage)
            .min();
        let state = |(shader, key): (&Shader, _)| match key {
            Err(Refusal::Needs(questions)) => State::Needs(None, questions),
            Err(Refusal::Failed(failure)) => State::Unidentified(failure),
            // It waits for code that it may read.
            Ok(_) if first_unknown.is_some_and(|stage| stage < shader.stage) => {
                State::Needs(None, Vec::new())
            }
            Ok(found) => self.look_up(&versions[shader.guest], &lookup, shader, found, arrival.at),
        };
        let states: Vec<_> = shaders.iter().zip(keys).map(state).collect();
        if lookup.cache_only || !states.iter().any(|state| matches!(state, State::Missing(..))) {
            return Progress::Answered(self.reply(&lookup, arrival, states));
        }
        let (cache, lookup, owner) = (self.clone(), Arc::new(lookup), owner.clone());
        let unfinished = Unfinished { owner, cache, versions, lookup, arrival, states };
        Progress::Unfinished(unfinished.finish().boxed())
    }

    /// Also gives the extent of code that was sent. A stage that came as a digest gets its code
    /// back, if a neighbour may read that.
    fn key(&self, lookup: &mut Lookup, index: usize) -> Result<(ShaderKey, Option<u32>), Refusal> {
        let shader = &lookup.request.shaders[index];
        let identify = || contain_panic(|| self.translator.identify(shader))?;
        // Pre-warming must not push out what a game is using.
        let keep_hot = !lookup.omit_output;
        let (digest, extent) = match lookup.digest(shader.stage) {
            Some(digest) => (digest, None),
            None => {
                let identity = if keep_hot {
                    self.digests.get_or_identify(shader, identify)
                } else {
                    identify()
                };
                identity.map(|it| (it.digest, Some(it.extent)))?
            }
        };
        let key = ShaderKey { guest: shader.guest, stage: shader.stage, digest };
        if lookup.digest(key.stage).is_some()
            && shader.is_read_by_neighbour(&lookup.request.shaders)
        {
            let code = self.codes.get_or_load(key, || self.stored_code(key));
            lookup.request.shaders[index].code =
                code.ok_or_else(|| Refusal::Needs(vec![Question::Code { length: 0 }]))?;
        }
        Ok((key, extent))
    }

    /// Just the bytes that the digest covers: what followed them need not be this client's.
    pub(super) fn stored_code(&self, key: ShaderKey) -> Option<Bytes> {
        let window = self.source_table().ok()?.get(&key.code_key())?;
        let shader = Shader::new(key.guest, key.stage, window);
        let identity = self.identify(&shader)?;
        // Code that another build stored may have another extent, and so another digest, in this.
        let code =
            shader.code.get(..identity.extent as usize).filter(|_| identity.digest == key.digest);
        code.map(Bytes::copy_from_slice)
    }

    fn look_up(
        &self,
        version: &Version,
        lookup: &Lookup,
        shader: &Shader,
        (key, extent): (ShaderKey, Option<u32>),
        at: Time,
    ) -> State {
        let context = lookup.request.context(shader);
        match self.variants.find(version, key, context, !lookup.omit_output) {
            Found::Hit(output) => {
                self.note_hit(key.group(), output.variant.micros, at);
                State::Output { key, output, hit: true }
            }
            Found::Undecided(questions) => State::Needs(Some(key), questions),
            Found::Nothing => {
                self.counters.misses.fetch_add(1, Relaxed);
                State::Missing(key, extent)
            }
        }
    }

    /// `micros` is how long the translation took.
    pub(super) fn note_hit(&self, group: Group, micros: u32, at: Time) {
        self.counters.hits.fetch_add(1, Relaxed);
        self.counters.saved_micros.fetch_add(micros.into(), Relaxed);
        self.recency.touch(group, at);
    }

    /// A program that still needs facts is not kept, or each round of questions would leave one.
    fn keep_sources(&self, lookup: &Lookup, at: Time, states: &[State]) {
        let Some(keys) = states.iter().map(State::key_to_keep).collect::<Option<Vec<_>>>() else {
            return;
        };
        let has_failed = |it: &State| matches!(it, State::Output { output, .. } if output.variant.result.is_err());
        if states.iter().all(|it| matches!(it, State::Output { .. }))
            || states.iter().any(has_failed)
        {
            self.write(|table| self.sources.keep(table, lookup, &keys, at).map(drop));
        } else {
            self.write(|table| sources::keep_code(table, &lookup.request.shaders, &keys));
        }
    }

    /// A failure outweighs a miss, and a miss a question.
    fn reply(&self, lookup: &Lookup, arrival: Arrival, states: Vec<State>) -> v1::Reply {
        if arrival.from_client {
            self.keep_sources(lookup, arrival.at, &states);
        }
        let (mut done, mut needs, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (&Shader { stage, .. }, state) in lookup.request.shaders.iter().zip(states) {
            match state {
                State::Output { key, output: Output { variant, encoded_modules }, hit } => {
                    if let Err(failure) = &variant.result {
                        return v1::Reply::failed(stage, failure);
                    }
                    let identity = Identity { digest: key.digest, extent: variant.extent };
                    let mut output = v1::StageOutput::new(stage, identity, hit);
                    if !lookup.omit_output {
                        output.modules = encoded_modules;
                        output.dependencies = variant.encoded_dependencies.clone();
                    }
                    done.push(output);
                }
                State::Unidentified(failure) => return v1::Reply::failed(stage, &failure),
                State::Needs(_, questions) if questions.is_empty() => {}
                State::Needs(_, questions) => needs.push(StageQuestions { stage, questions }),
                State::Missing(..) => missing.push(stage),
            }
        }
        if !missing.is_empty() {
            v1::Reply::miss(&missing)
        } else if !needs.is_empty() {
            v1::Reply::needs(&needs)
        } else {
            v1::Reply::done(done)
        }
    }
}

impl State {
    /// A cache-only lookup that misses leaves no trace.
    fn key_to_keep(&self) -> Option<ShaderKey> {
        match *self {
            Self::Output { key, .. } => Some(key),
            Self::Needs(key, _) => key,
            Self::Unidentified(_) | Self::Missing(..) => None,
        }
    }
}

impl Unfinished {
    /// Translates the missing stages side by side.
    async fn finish(self) -> v1::Reply {
        let Self { owner, cache, versions, lookup, arrival, states } = self;
        let settle = |(index, state)| {
            let (cache, lookup) = (cache.clone(), lookup.clone());
            let (owner, versions) = (&owner, &versions);
            async move {
                match state {
                    State::Missing(key, extent) => {
                        let version = versions[key.guest].clone();
                        Miss { cache, version, lookup, index, key, extent }.settle(owner).await
                    }
                    settled => settled,
                }
            }
        };
        let states = join_all(states.into_iter().enumerate().map(settle)).await;
        cache.reply(&lookup, arrival, states)
    }
}
