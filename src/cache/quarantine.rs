//! Keeping a shader that takes the process down from doing so again.
//!
//! Each translation is on the store's slate while it runs. One that is found there after a crash is
//! a suspect, and is translated in a process of its own. A daemon that was merely killed so blames
//! no shader, and a guilty one costs one crash.

use std::io::{self, Read, Write};
use std::process::Stdio;

use bytes::Bytes;
use prost::Message;
use shaderd_guest::{Failure, Refusal, Request, Shader};
use shaderd_proto::{
    Lookup, StageQuestions, decode_dependencies, decode_modules, encode_dependencies,
    encode_modules, v1,
};
use tracing::warn;

use super::key::{Group, ShaderKey};
use super::{Translation, Translator};
use crate::platform::process;

pub(super) type Slate = crate::store::Slate<{ size_of::<Group>() }>;

/// The hidden command that runs [`stand_trial`].
pub const TRIAL_COMMAND: &str = "translate-alone";
/// So that a translation which never ends is caught as well.
const TRIAL_CPU_SECONDS: u64 = 60;

/// How a process of its own ended, such as "signal: 6 (SIGABRT)".
pub struct Crash(pub String);

/// A quarantine is a failure that depends on nothing, so it is stored and served like any other.
pub(super) fn translate(
    translator: &dyn Translator,
    slate: Option<&Slate>,
    key: ShaderKey,
    request: &Request,
    shader: &Shader,
) -> Translation {
    let group = key.group();
    let Some(slate) = slate.filter(|slate| slate.was_left(&group)) else {
        let _note = slate.map(|slate| slate.note(&group));
        return translator.translate(request, shader);
    };
    match translator.translate_alone(request, shader) {
        Ok(translation) => {
            if !matches!(translation.result, Err(Refusal::Needs(_))) {
                slate.wipe_left(&group);
            }
            translation
        }
        Err(Crash(how)) => {
            warn!("quarantining the {} shader {}: {how}", key.guest, key.digest);
            let message = format!(
                "quarantined until the next codegen version: translating it ended the daemon, \
                 and then a process of its own ({how})"
            );
            Translation { dependencies: Vec::new(), result: Err(Failure::internal(message).into()) }
        }
    }
}

/// A [`Translation`] on its way between the processes.
#[derive(Message)]
struct Verdict {
    #[prost(bytes = "bytes", tag = "1")]
    dependencies: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    modules: Bytes,
    #[prost(message, optional, tag = "3")]
    failure: Option<v1::Failure>,
    #[prost(message, optional, tag = "4")]
    questions: Option<v1::StageQuestions>,
}

/// `None` if the trial could not be held.
pub(super) fn hold_trial(request: &Request, shader: &Shader) -> Option<Result<Translation, Crash>> {
    let mut command = process::this_program().ok()?;
    command.args([TRIAL_COMMAND, &shader.stage.to_string()]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let message = v1::LookupRequest::from(&Lookup::new(request.clone())).encode_to_vec();
    // It reads all of this before it writes. If it stops short, its status says why.
    let _ = child.stdin.take()?.write_all(&message);
    let output = child.wait_with_output().ok()?;
    if process::has_crashed(output.status) {
        return Some(Err(Crash(output.status.to_string())));
    }
    let verdict = Verdict::decode(Bytes::from(output.stdout)).ok();
    let verdict = verdict.filter(|_| output.status.success())?;
    let result = match (verdict.failure, verdict.questions) {
        (Some(failure), _) => Err(Refusal::Failed(failure.try_into().ok()?)),
        (_, Some(asked)) => Err(Refusal::Needs(StageQuestions::try_from(asked).ok()?.questions)),
        _ => Ok(decode_modules(verdict.modules).ok()?),
    };
    Some(Ok(Translation { dependencies: decode_dependencies(&verdict.dependencies).ok()?, result }))
}

/// Translates one stage of the request on standard input, and writes the outcome.
pub fn stand_trial(stage: shaderd_guest::Stage) -> anyhow::Result<()> {
    process::limit_cpu_time(TRIAL_CPU_SECONDS);
    let mut message = Vec::new();
    io::stdin().read_to_end(&mut message)?;
    let request = Lookup::try_from(v1::LookupRequest::decode(Bytes::from(message))?)?.request;
    let shader = request.shaders.iter().find(|shader| shader.stage == stage);
    let shader = shader.ok_or_else(|| anyhow::anyhow!("the request has no {stage} stage"))?;
    let Translation { dependencies, result } = shaderd_translate::translate(&request, shader);
    let dependencies = encode_dependencies(&dependencies);
    let mut verdict = Verdict { dependencies, ..Verdict::default() };
    match result {
        Ok(modules) => verdict.modules = encode_modules(&modules),
        Err(Refusal::Failed(failure)) => verdict.failure = Some((&failure).into()),
        Err(Refusal::Needs(questions)) => {
            verdict.questions = Some((&StageQuestions { stage, questions }).into());
        }
    }
    let mut out = io::stdout();
    Ok(out.write_all(&verdict.encode_to_vec()).and_then(|()| out.flush())?)
}
