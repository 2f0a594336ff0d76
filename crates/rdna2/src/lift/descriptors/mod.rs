//! Follows descriptors and pointers back to user registers, and tells the client what to bind.
//!
//! A descriptor is a few terms over user registers and guest memory. If control flow or a small
//! index picks one of several, the access is built for each, and the shader compares their words.

mod bindings;
mod pointers;
mod reads;

use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use hashbrown::HashMap;
use shaderd_guest::rdna2::GLOBAL_DATA_SHARE;
use shaderd_guest::{Answer, Failure, Question, Source};
use shaderd_ir::trace::{self, Candidate, Id, Invariants, MAX_CHOICES, Term, Terms, Untraced};
use shaderd_ir::{Op, Type, Value};
use smallvec::SmallVec;

use self::reads::ScalarReads;
pub(super) use self::reads::{buffer_size, code_offset, in_code};
use super::deferred::{Pending, Words};
use super::{Lifted, Lifter, image, memory};

const MAX_QUESTIONS: usize = 2048;

type Candidates = Rc<[Candidate]>;

#[derive(Default)]
pub(super) struct State {
    pub terms: Terms,
    invariants: Option<Invariants>,
    found: HashMap<SmallVec<[Value; 8]>, Result<Candidates, Untraced>>,
    /// By question, and the descriptor that it is about.
    answers: HashMap<(Discriminant<Question>, Candidate), Option<Answer>>,
    bindings: bindings::Bindings,
}

impl State {
    pub fn new() -> Self {
        Self { terms: Terms::roomy(), ..Self::default() }
    }
}

impl Lifter<'_, '_> {
    /// The value that a term has at this draw.
    pub(super) fn term_value(&mut self, term: Id) -> Value {
        match self.descriptors.terms.bits(term) {
            Some(bits) => self.b.word(bits),
            None => self.defer_word(Pending::Word(term), &[]),
        }
    }

    pub(super) fn user_register(&mut self, index: u32) -> Value {
        let term = self.descriptors.terms.add(Term::UserRegister(index));
        self.term_value(term)
    }

    /// The halves of the guest address of a byte of the code.
    pub(super) fn code_address(&mut self, offset: u32) -> [Value; 2] {
        let terms = &mut self.descriptors.terms;
        let start = [false, true].map(|is_high| terms.add(Term::CodeAddress { is_high }));
        let offset = terms.word(offset);
        reads::advance(terms, start, offset).map(|half| self.term_value(half))
    }

    pub(super) fn trace_descriptors(&mut self, waiting: &[(Value, Pending)]) {
        let (function, mut roots) = (&*self.b.function, Vec::new());
        for &(value, pending) in waiting {
            let count = match pending {
                Pending::Buffer(_) => 4,
                Pending::Global(_) => 2,
                Pending::ScalarWrite(i) => memory::base_words(i),
                Pending::Image(i) => image::traced_operands(i),
                // What a V# leads to is traced only if it is itself a descriptor or a pointer.
                Pending::Scalar(i, _) if memory::base_words(i) == 4 => 4,
                Pending::Scalar(..) => {
                    roots.push(value);
                    0
                }
                Pending::Word(_) | Pending::Stage(_) | Pending::Cube(_) => 0,
            };
            roots.extend(&function.operands(value)[..count]);
        }
        let reads = ScalarReads { queue: &self.deferred, code: self.code };
        let State { terms, invariants, .. } = &mut self.descriptors;
        *invariants = Some(Invariants::new(function, &reads, terms, roots));
    }

    /// The term that a value is on every path.
    pub(super) fn invariant(&self, value: Value) -> Option<Id> {
        self.descriptors.invariants.as_ref()?.term(value)
    }

    /// All that `words` may be. `what` names them in a failure.
    pub(super) fn candidates(&mut self, what: &str, words: &[Value]) -> Lifted<Candidates> {
        let reads = ScalarReads { queue: &self.deferred, code: self.code };
        let State { terms, invariants, found, .. } = &mut self.descriptors;
        let found = found.entry(words.into()).or_insert_with(|| {
            trace::search(self.b.function, &reads, terms, invariants.as_ref(), words, None)
                .map(Rc::from)
        });
        found.clone().map_err(|untraced| match untraced {
            Untraced::Depends(value) => Failure::unsupported(format!(
                "{what} cannot be traced to user registers: it depends on {}",
                self.describe(value)
            )),
            Untraced::TooMany => Failure::limit(format!(
                "{what} changes in a loop, or has more than {MAX_CHOICES} origins"
            )),
        })
    }

    fn describe(&self, value: Value) -> String {
        let function = &*self.b.function;
        let whole = match function[value].op {
            Op::Extract => function.operands(value)[0],
            _ => value,
        };
        match (self.deferred.get(function, whole), function[whole].op) {
            (
                Some(
                    Pending::ScalarWrite(i)
                    | Pending::Buffer(i)
                    | Pending::Global(i)
                    | Pending::Image(i),
                ),
                _,
            ) => {
                format!("the result of {} at offset {:#x}", i.opcode.mnemonic(), i.offset)
            }
            (Some(Pending::Stage(_)), _) | (_, Op::Input) => "an input of the stage".into(),
            (_, Op::WaveLane | Op::WaveBallot | Op::WaveShuffle) => "the wave's lanes".into(),
            (_, Op::Load | Op::Atomic) => "LDS or scratch memory".into(),
            (_, Op::Phi) => "a loop".into(),
            _ => "arithmetic that no expression holds, or too much of it".into(),
        }
    }

    /// Builds an access for each candidate, and runs the first that `words` are equal to.
    pub(super) fn through_descriptor(
        &mut self,
        what: &str,
        words: &[Value],
        build: impl Fn(&mut Self, &[Id]) -> Lifted<Words>,
    ) -> Lifted<Words> {
        let candidates = self.candidates(what, words)?;
        if let [only] = &*candidates {
            return build(self, only);
        }
        let (mut results, after) = (SmallVec::<[_; 4]>::new(), self.b.function.add_block());
        for (index, candidate) in candidates.iter().enumerate() {
            let mut otherwise = after;
            if index + 1 < candidates.len() {
                let (is_it, inside) =
                    (self.are_equal(words, candidate), self.b.function.add_block());
                otherwise = self.b.function.add_block();
                self.b.branch(is_it, inside, otherwise);
                self.b.switch_to(inside);
            }
            let values = build(self, candidate)?;
            results.resize_with(values.len().max(results.len()), || self.b.variable(Type::B32));
            results.iter().zip(values).for_each(|(&result, value)| self.b.write(result, value));
            self.b.jump(after);
            self.b.switch_to(otherwise);
        }
        Ok(results.into_iter().map(|result| self.b.read(result)).collect())
    }

    fn are_equal(&mut self, words: &[Value], terms: &[Id]) -> Value {
        let mut all = self.b.bool(true);
        for (&word, &term) in words.iter().zip(terms) {
            if self.invariant(word).is_none() {
                let expected = self.term_value(term);
                let is_equal = self.b.op(Op::IEq, &[word, expected]);
                all = self.b.op(Op::BoolAnd, &[all, is_equal]);
            }
        }
        all
    }

    /// `None` while the client has not answered.
    pub(super) fn ask_about(
        &mut self,
        question: fn(Source) -> Question,
        descriptor: &[Id],
    ) -> Lifted<Option<Answer>> {
        let key = (discriminant(&question(Source::Slot(GLOBAL_DATA_SHARE))), descriptor.into());
        if let Some(answer) = self.descriptors.answers.get(&key) {
            return Ok(answer.clone());
        } else if self.descriptors.answers.len() == MAX_QUESTIONS {
            return Err(Failure::limit(format!("more than {MAX_QUESTIONS} descriptor questions")));
        }
        let source = Source::Expression(self.descriptors.terms.expression(descriptor)?);
        let answer = self.recorder.ask(question(source)).cloned();
        Ok(self.descriptors.answers.entry(key).or_insert(answer).clone())
    }

    /// A question that one word answers.
    pub(super) fn ask_field(
        &mut self,
        question: fn(Source) -> Question,
        descriptor: &[Id],
    ) -> Lifted<Option<u32>> {
        Ok(match self.ask_about(question, descriptor)? {
            Some(Answer::Words(words)) => words.first().copied(),
            _ => None,
        })
    }
}
