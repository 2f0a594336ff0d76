//! Answering the daemon's questions until it has SPIR-V.

use bytes::Bytes;
use shaderd_guest::{Answer, Dependency, Fact, Question, Stage};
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

impl Supply {
    pub(crate) fn answer(&self) -> Option<&Answer> {
        match self {
            Self::Answer(answer) | Self::Guess(answer) => Some(answer),
            Self::Code(_) => None,
        }
    }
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
            match self.lookup(lookup).await? {
                Reply::Done(outputs) => {
                    if !state_assumed(lookup, assumed(&outputs), &mut supply) {
                        return Ok(outputs);
                    }
                }
                Reply::Failed(failure) => return Err(Error::Failed(failure)),
                Reply::Miss(stages) => return Err(Error::Miss(stages)),
                Reply::Needs(stages) => add_answers(lookup, stages, &mut supply)?,
            }
        }
    }
}

fn assumed(outputs: &[StageOutput]) -> impl Iterator<Item = (Stage, &Question, &Answer)> {
    outputs.iter().flat_map(|output| {
        output.dependencies.iter().filter_map(|dependency| match dependency {
            Dependency::Assumed(fact) => Some((output.stage, &fact.question, &fact.answer)),
            _ => None,
        })
    })
}

/// The daemon asks nothing for which it has a default. This adds the facts in which the guest
/// departs from those, and says whether there were any.
pub(crate) fn state_assumed<'a>(
    lookup: &mut Lookup,
    assumed: impl Iterator<Item = (Stage, &'a Question, &'a Answer)>,
    supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
) -> bool {
    assumed.fold(false, |added, (stage, question, default)| {
        let differs = |supplied: &Supply| supplied.answer() != Some(default);
        add_fact(lookup, stage, question, supply(stage, question).filter(differs)) || added
    })
}

pub(crate) fn add_answers(
    lookup: &mut Lookup,
    stages: Vec<StageQuestions>,
    supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>,
) -> Result<(), Error> {
    if stages.iter().all(|stage| stage.questions.is_empty()) {
        return Err(Error::InvalidReply("it needs more, but asks nothing".into()));
    }
    for StageQuestions { stage, questions } in stages {
        for question in questions {
            answer(lookup, stage, question, supply)?;
        }
    }
    Ok(())
}

/// Says whether it was a fact, and a new one.
pub(crate) fn add_fact(
    lookup: &mut Lookup,
    stage: Stage,
    question: &Question,
    supplied: Option<Supply>,
) -> bool {
    let guessed = matches!(supplied, Some(Supply::Guess(_)));
    let shader = lookup.request.shaders.iter_mut().find(|shader| shader.stage == stage);
    let (Some(shader), Some(Supply::Answer(answer) | Supply::Guess(answer))) = (shader, supplied)
    else {
        return false;
    };
    let is_new = shader.facts.iter().all(|fact| fact.question != *question);
    shader.facts.extend(is_new.then(|| Fact { question: question.clone(), answer, guessed }));
    is_new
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
    if add_fact(lookup, stage, &question, supply(stage, &question)) {
        Ok(())
    } else {
        Err(Error::Unanswered { stage, question })
    }
}
