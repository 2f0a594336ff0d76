//! An instruction's operands, and their wait until its handle can be traced.

use hashbrown::HashMap;
use shaderd_guest::{Dimension, Failure, Setting, Source};
use shaderd_ir::sampling::{Texel, Values, axes, components};
use shaderd_ir::trace::{Id, Term, Terms};
use shaderd_ir::{Op, Type, Value};

use super::handles::{evaluate, trace};
use crate::decode::{Instruction, Register};
use crate::lift::{Lifted, Lifter};

/// What an instruction takes its image to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub dimension: Dimension,
    pub arrayed: bool,
}

impl Target {
    pub const fn plain(dimension: Dimension) -> Self {
        Self { dimension, arrayed: false }
    }

    pub const fn array(dimension: Dimension) -> Self {
        Self { dimension, arrayed: true }
    }

    /// That of a texture instruction's full form.
    pub fn of(i: Instruction) -> Lifted<Self> {
        use Dimension::*;
        match ([D1, D2, D3, Cube][i.bits(29, 2) as usize], i.flag(28)) {
            (D3, true) => Err(Failure::unsupported("an array of 3D textures")),
            (dimension, arrayed) => Ok(Self { dimension, arrayed }),
        }
    }

    /// The components of a position within one layer.
    pub fn axes(self) -> usize {
        axes(self.dimension)
    }
}

#[derive(Clone, Default)]
pub(super) struct Operands {
    /// Without one, the instruction says where among the bound handles its own is.
    pub handle: Option<Value>,
    pub position: Values,
    /// An integer.
    pub layer: Option<Value>,
    pub level: Option<Value>,
    pub bias: Option<Value>,
    pub min_level: Option<Value>,
    /// Along the screen's x, and along its y.
    pub gradients: [Values; 2],
    /// One for each axis, or two for each texel of a gather.
    pub offsets: Values,
    pub reference: Option<Value>,
    pub sample: Option<Value>,
    pub data: Values,
}

impl Operands {
    fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        let Self { handle, layer, level, bias, min_level, reference, sample, .. } = self;
        let [along_x, along_y] = &mut self.gradients;
        let lists = [&mut self.position, along_x, along_y, &mut self.offsets, &mut self.data];
        let singles = [handle, layer, level, bias, min_level, reference, sample];
        singles.into_iter().flatten().chain(lists.into_iter().flatten())
    }
}

/// Consecutive registers, which are read in turn.
pub(super) struct Run(pub Register);

impl Run {
    pub fn next(&mut self, l: &mut Lifter) -> Value {
        let next = self.0.plus(1);
        l.read(std::mem::replace(&mut self.0, next))
    }

    pub fn next_if(&mut self, l: &mut Lifter, is_present: bool) -> Option<Value> {
        is_present.then(|| self.next(l))
    }

    pub fn take(&mut self, l: &mut Lifter, count: usize) -> Values {
        (0..count).map(|_| self.next(l)).collect()
    }
}

/// The index of a bound handle, in words.
pub(super) fn bound_index(i: Instruction) -> u32 {
    i.bits(36, 13)
}

/// What `build` makes of the image that the instruction names, if any of it is used.
pub(super) fn read(
    l: &mut Lifter,
    i: Instruction,
    operands: Operands,
    build: impl Fn(&mut Lifter, &Source, &Operands) -> Lifted<Texel> + 'static,
) -> Texel {
    enqueue(l, i, operands, false, build)
}

/// Like [`read`], for what changes the image.
pub(super) fn change(
    l: &mut Lifter,
    i: Instruction,
    operands: Operands,
    build: impl Fn(&mut Lifter, &Source, &Operands) -> Lifted<Texel> + 'static,
) -> Texel {
    enqueue(l, i, operands, true, build)
}

/// A result that fails the translation if anything uses it.
pub(super) fn refuse_if_used(l: &mut Lifter, i: Instruction, what: &'static str) -> Value {
    l.defer(i, Type::B32, &[], move |_, _| Err(Failure::unsupported(what)))
}

fn enqueue(
    l: &mut Lifter,
    i: Instruction,
    mut operands: Operands,
    has_effect: bool,
    build: impl Fn(&mut Lifter, &Source, &Operands) -> Lifted<Texel> + 'static,
) -> Texel {
    let mut values = vec![l.predicate(i.guard())];
    values.extend(operands.values().map(|value| *value));
    let finish = move |l: &mut Lifter, values: &[Value]| {
        operands.values().zip(&values[1..]).for_each(|(old, &new)| *old = new);
        let mut terms = Terms::default();
        let handles = match operands.handle {
            Some(handle) => trace(l, &mut terms, handle, values[0])?,
            None => bound_handle(l, &mut terms, i).into_iter().collect(),
        };
        let build =
            |l: &mut Lifter, id| build(l, &Source::Expression(terms.expression(&[id])?), &operands);
        let texel = match (&handles[..], operands.handle) {
            (&[only], _) => build(l, only)?,
            ([_, ..], Some(handle)) => choose(l, &terms, &handles, handle, build)?,
            _ => [l.b.word(0); 4],
        };
        Ok(l.b.vector(&texel))
    };
    let texel = match has_effect {
        true => l.defer_effect(i, Type::Vec4, &values, finish),
        false => l.defer(i, Type::Vec4, &values, finish),
    };
    components(&mut l.b, texel)
}

/// `None` while it is unknown which buffer holds the handles.
fn bound_handle(l: &mut Lifter, terms: &mut Terms, i: Instruction) -> Option<Id> {
    let slot = l.recorder.ask_word(Setting::TextureBufferSlot)?;
    let offset = terms.word(4 * bound_index(i));
    Some(terms.add(Term::Word { slot, offset }))
}

/// Builds the access once for each candidate, and runs the first that `handle` equals.
fn choose(
    l: &mut Lifter,
    terms: &Terms,
    candidates: &[Id],
    handle: Value,
    build: impl Fn(&mut Lifter, Id) -> Lifted<Texel>,
) -> Lifted<Texel> {
    let results = [(); 4].map(|()| l.b.variable(Type::B32));
    let after = l.b.function.add_block();
    let mut built = HashMap::new();
    for (index, &candidate) in candidates.iter().enumerate() {
        let mut otherwise = after;
        if index + 1 < candidates.len() {
            let value = evaluate(l, terms, candidate, &mut built)?;
            let (is_it, inside) = (l.b.op(Op::IEq, &[handle, value]), l.b.function.add_block());
            otherwise = l.b.function.add_block();
            l.b.branch(is_it, inside, otherwise);
            l.b.switch_to(inside);
        }
        let texel = build(l, candidate)?;
        results.into_iter().zip(texel).for_each(|(result, value)| l.b.write(result, value));
        l.b.jump(after);
        l.b.switch_to(otherwise);
    }
    Ok(results.map(|result| l.b.read(result)))
}

/// `op` is [`Op::UBitExtract`] or [`Op::SBitExtract`].
pub(super) fn field(l: &mut Lifter, op: Op, word: Value, first: u32, count: u32) -> Value {
    let operands = [word, l.b.word(first), l.b.word(count)];
    l.b.op(op, &operands)
}
