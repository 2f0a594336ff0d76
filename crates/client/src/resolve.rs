//! Answering the daemon's questions until it has SPIR-V.

use bytes::Bytes;
use shaderd_guest::{Answer, Fact, Question, Stage};
use shaderd_proto::{Lookup, Reply, StageOutput, StageQuestions};

use crate::{Client, Error};

/// What a client gives for a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Supply {
    /// Read from the guest's state.
    Answer(Answer),
    /// Assumed. A request with another answer will not get this output.
    Guess(Answer),
    /// For [`Question::Code`]: the shader's code from its first byte, longer than before.
    Code(Bytes),
}

impl Client {
    /// Asks, puts the daemon's questions to `supply`, and asks again until there is an outcome.
    ///
    /// The answers are added to `lookup`. A stage that is named by digest and also holds its code
    /// sends that when the daemon asks for it, without a call to `supply`.
    pub async fn resolve(
        &self,
        lookup: &mut Lookup,
        mut supply: impl FnMut(Stage, &Question) -> Option<Supply>,
    ) -> Result<Vec<StageOutput>, Error> {
        // Each round adds a fact or more code, and both have limits, so this ends.
        loop {
            let stages = match self.lookup(lookup).await? {
                Reply::Done(outputs) => return Ok(outputs),
                Reply::Failed(failure) => return Err(Error::Failed(failure)),
                Reply::Miss(stages) => return Err(Error::Miss(stages)),
                Reply::Needs(stages) => stages,
            };
            if stages.iter().all(|stage| stage.questions.is_empty()) {
                return Err(Error::InvalidReply("it needs more, but asks nothing".into()));
            }
            for StageQuestions { stage, questions } in stages {
                for question in questions {
                    answer(lookup, stage, question, &mut supply)?;
                }
            }
        }
    }
}

fn answer(
    lookup: &mut Lookup,
    stage: Stage,
    question: Question,
    supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
) -> Result<(), Error> {
    let sent_digest = lookup.digest(stage).is_some();
    let Some(shader) = lookup.request.shaders.iter_mut().find(|shader| shader.stage == stage)
    else {
        return Err(Error::InvalidReply(format!("it asks about an absent {stage} stage")));
    };
    if let Question::Code { .. } = question {
        if !sent_digest || shader.code.is_empty() {
            match supply(stage, &question) {
                Some(Supply::Code(code)) if code.len() > shader.code.len() => shader.code = code,
                _ => return Err(Error::Unanswered { stage, question }),
            }
        }
        lookup.digests.retain(|&(named, _)| named != stage);
        return Ok(());
    }
    if shader.facts.iter().any(|fact| fact.question == question) {
        return Err(Error::InvalidReply(format!("it asks again for {question}")));
    }
    let (answer, guessed) = match supply(stage, &question) {
        Some(Supply::Answer(answer)) => (answer, false),
        Some(Supply::Guess(answer)) => (answer, true),
        Some(Supply::Code(_)) | None => return Err(Error::Unanswered { stage, question }),
    };
    shader.facts.push(Fact { question, answer, guessed });
    Ok(())
}
