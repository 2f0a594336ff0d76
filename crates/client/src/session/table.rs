//! One program's outcomes, and which of them holds at a draw.
//!
//! Code, host and layout are fixed for a program, so of all its dependencies only facts can change.

use std::collections::HashMap;
use std::sync::Arc;

use shaderd_guest::{Answer, Question, Stage};
use smallvec::{SmallVec, smallvec};

use crate::Supply;

/// Beyond this many the oldest is dropped.
const VARIANTS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Condition {
    pub stage: Stage,
    pub question: Question,
    /// The answer with which it holds, if there is one.
    pub answer: Option<Answer>,
    /// It holds if the emulator has no answer.
    pub or_unknown: bool,
}

pub(super) struct Variant<T> {
    pub conditions: Vec<Condition>,
    pub outcome: T,
}

/// Immutable, so that a lookup can call back into the emulator with no lock held.
pub(super) struct Table<T> {
    /// Each distinct question, with the distinct answers that variants expect.
    questions: Vec<(Stage, Question, Vec<Answer>)>,
    /// The newest first.
    rows: Vec<Row<T>>,
}

struct Row<T> {
    /// For each condition, the index of its question and the two answers that satisfy it.
    expected: Vec<(u32, [u16; 2])>,
    variant: Arc<Variant<T>>,
}

// In place of the index of an answer.
const NOT_ASKED: u16 = u16::MAX;
const UNKNOWN: u16 = u16::MAX - 1;
const UNEXPECTED: u16 = u16::MAX - 2;

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { questions: Vec::new(), rows: Vec::new() }
    }
}

impl<T> Table<T> {
    /// Asks each question at most once, and none that follows a condition which does not hold.
    pub fn find(&self, supply: &mut impl FnMut(Stage, &Question) -> Option<Supply>) -> Option<&T> {
        let mut given: SmallVec<[u16; 64]> = smallvec![NOT_ASKED; self.questions.len()];
        let mut holds = |&(index, expected): &(u32, [u16; 2])| {
            let given = &mut given[index as usize];
            if *given == NOT_ASKED {
                let (stage, question, answers) = &self.questions[index as usize];
                *given = number(question, answers, supply(*stage, question));
            }
            expected.contains(given)
        };
        let row = self.rows.iter().find(|row| row.expected.iter().all(&mut holds))?;
        Some(&row.variant.outcome)
    }

    pub fn variants(&self) -> impl Iterator<Item = &Arc<Variant<T>>> {
        self.rows.iter().map(|row| &row.variant)
    }

    pub fn with(&self, newest: &Arc<Variant<T>>) -> Self {
        Self::of([newest].into_iter().chain(self.variants()).take(VARIANTS))
    }

    /// For when the stage's code has grown, after which no draw need be asked for it.
    pub fn without_wants_of_code(&self, stage: Stage) -> Self {
        let wants_code =
            |it: &Condition| it.stage == stage && matches!(it.question, Question::Code { .. });
        Self::of(self.variants().filter(|variant| !variant.conditions.iter().any(wants_code)))
    }

    fn of<'a>(variants: impl Iterator<Item = &'a Arc<Variant<T>>>) -> Self
    where
        T: 'a,
    {
        let mut table = Self::default();
        let mut numbers = HashMap::new();
        for variant in variants {
            let mut expected = Vec::with_capacity(variant.conditions.len());
            for Condition { stage, question, answer, or_unknown } in &variant.conditions {
                let index = *numbers.entry((stage, question)).or_insert_with(|| {
                    table.questions.push((*stage, question.clone(), Vec::new()));
                    table.questions.len() - 1
                });
                let (.., answers) = &mut table.questions[index];
                let answer = answer.as_ref().map_or(UNKNOWN, |answer| intern(answers, answer));
                expected.push((index as u32, [answer, if *or_unknown { UNKNOWN } else { answer }]));
            }
            table.rows.push(Row { expected, variant: variant.clone() });
        }
        table
    }
}

fn intern(answers: &mut Vec<Answer>, answer: &Answer) -> u16 {
    answers.iter().position(|known| known == answer).unwrap_or_else(|| {
        answers.push(answer.clone());
        answers.len() - 1
    }) as u16
}

fn number(question: &Question, answers: &[Answer], supplied: Option<Supply>) -> u16 {
    match (supplied, question) {
        (Some(Supply::Answer(answer) | Supply::Guess(answer)), _) => {
            answers.iter().position(|known| *known == answer).map_or(UNEXPECTED, |it| it as u16)
        }
        (Some(Supply::Code(code)), &Question::Code { length }) if code.len() >= length as usize => {
            UNEXPECTED
        }
        (Some(Supply::Code(_)) | None, _) => UNKNOWN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each variant expects these words for the questions 0, 1 and so on.
    fn table(variants: impl IntoIterator<Item = Vec<Option<u32>>>) -> Table<usize> {
        variants.into_iter().enumerate().fold(Table::default(), |table, (outcome, words)| {
            let condition = |(location, word): (u32, Option<u32>)| Condition {
                stage: Stage::Vertex,
                question: Question::AttributeType(location),
                answer: word.map(answer),
                or_unknown: word.is_none(),
            };
            let conditions = (0..).zip(words).map(condition).collect();
            table.with(&Arc::new(Variant { conditions, outcome }))
        })
    }

    fn answer(word: u32) -> Answer {
        Answer::Words(vec![word])
    }

    /// The outcome, and the questions that were asked.
    fn find(table: &Table<usize>, state: &[u32]) -> (Option<usize>, Vec<u32>) {
        let mut asked = Vec::new();
        let found = table.find(&mut |_, question| {
            let &Question::AttributeType(location) = question else { panic!("{question}") };
            asked.push(location);
            state.get(location as usize).map(|&word| Supply::Answer(answer(word)))
        });
        (found.copied(), asked)
    }

    #[test]
    fn a_question_is_asked_once_and_only_where_it_can_matter() {
        let table = table([vec![Some(1)], vec![Some(2), Some(5)], vec![Some(2), None]]);
        assert_eq!(find(&table, &[1, 9]), (Some(0), vec![0]));
        assert_eq!(find(&table, &[2, 5]), (Some(1), vec![0, 1]));
        assert_eq!(find(&table, &[2]), (Some(2), vec![0, 1]));
        assert_eq!(find(&table, &[2, 6]), (None, vec![0, 1]));
        assert_eq!(find(&table, &[]), (None, vec![0]));
    }

    #[test]
    fn the_oldest_variant_makes_way() {
        let table = table((0..=VARIANTS as u32).map(|word| vec![Some(word)]));
        assert_eq!([0, 1, 256].map(|word| find(&table, &[word]).0), [None, Some(1), Some(256)]);
    }
}
