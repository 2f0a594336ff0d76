//! What must be asked again at each draw, for an outcome to hold.

use shaderd_guest::{Answer, Dependency, Fact, Question, Stage};

use super::table::{Condition, Variant};
use crate::{Lookup, StageOutput};

/// Every fact of `lookup` that `base` lacks. Both have the same stages, and facts are only added.
pub(super) fn supplied(base: &Lookup, lookup: &Lookup) -> Vec<Condition> {
    let shaders = base.request.shaders.iter().zip(&lookup.request.shaders);
    let added = shaders.flat_map(|(base, shader)| {
        shader.facts[base.facts.len()..].iter().map(|fact| condition(shader.stage, fact, false))
    });
    added.collect()
}

/// The facts that the translations read, bar those that `base` has.
pub(super) fn read(base: &Lookup, outputs: &[StageOutput]) -> Vec<Condition> {
    let mut conditions = Vec::new();
    for (shader, output) in base.request.shaders.iter().zip(outputs) {
        for dependency in &output.dependencies {
            let (fact, or_unknown) = match dependency {
                Dependency::Fact(fact) => (fact, false),
                Dependency::Assumed(fact) => (fact, true),
                // Code, host and layout are fixed for a program.
                _ => continue,
            };
            if shader.facts.iter().all(|fixed| fixed.question != fact.question) {
                conditions.push(condition(output.stage, fact, or_unknown));
            }
        }
    }
    conditions
}

pub(super) fn assumed<T>(
    variant: &Variant<T>,
) -> impl Iterator<Item = (Stage, &Question, &Answer)> {
    let assumed = variant.conditions.iter().filter(|condition| condition.or_unknown);
    assumed.filter_map(|it| Some((it.stage, &it.question, it.answer.as_ref()?)))
}

fn condition(stage: Stage, Fact { question, answer, .. }: &Fact, or_unknown: bool) -> Condition {
    Condition { stage, question: question.clone(), answer: Some(answer.clone()), or_unknown }
}
