//! Images.
//!
//! An instruction reads its registers at once, and is built when its descriptors are traced. The
//! instruction says how its address is laid out, and the T# what kind of image it goes to.

pub(super) mod cube;
mod form;
mod sample;
mod texels;

use hashbrown::HashSet;
use shaderd_guest::rdna2::{Format, Number};
use shaderd_guest::{
    Answer, Descriptor, Dimension, Failure, ImageShape, Question, Scalar, TexelFormat,
};
use shaderd_ir::sampling::{Image, Texel};
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Op, Value};

use self::form::{Action, Form};
use super::deferred::{Pending, Words};
use super::memory::{IDENTITY, pack_halves};
use super::{Handler, Lifted, Lifter};
use crate::decode::{Instruction, Opcode, Operand, Vector};

const DESCRIPTOR_WORDS: usize = 8;

#[derive(Default)]
pub(super) struct State {
    /// The shader must load from these as the storage images that it writes.
    written: HashSet<Candidate>,
}

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use Vector::*;
    match opcode {
        Opcode::Image(_) => Action::of(opcode).map(|_| lift as Handler),
        Opcode::Vector(v_cubeid_f32 | v_cubesc_f32 | v_cubetc_f32 | v_cubema_f32) => {
            Some(cube::lift)
        }
        _ => None,
    }
}

fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let form = Form::of(i)?;
    let operands = form.read(l)?;
    let count = form.results();
    let results = l.defer(Pending::Image(i), form.action.writes(), count, &operands);
    let first = Operand::Vector(form.fields.data);
    l.write_words(first, &results);
    if (form.fields.tfe || form.fields.lwe) && !form.action.writes() {
        // All of every image is resident.
        let status = l.b.word(0);
        l.write(first.plus(count), status);
    }
    Ok(())
}

/// How many of an instruction's operands say what it binds.
pub(super) fn traced_operands(i: Instruction) -> usize {
    Form::of(i).map_or(0, Form::traced_operands)
}

pub(super) fn plan(l: &mut Lifter, waiting: &[(Value, Pending)]) {
    for &(value, pending) in waiting {
        let Pending::Image(i) = pending else { continue };
        if Action::of(i.opcode).is_some_and(Action::writes) {
            let words = l.b.function.operands(value)[..DESCRIPTOR_WORDS].to_vec();
            // The instruction itself reports a failure.
            let candidates = l.candidates("the T#", &words).unwrap_or_default();
            l.images.written.extend(candidates.iter().cloned());
        }
    }
}

pub(super) fn finish(l: &mut Lifter, i: Instruction, operands: &[Value]) -> Lifted<Words> {
    let form = Form::of(i)?;
    let (traced, rest) = operands.split_at(form.traced_operands());
    let what = match form.action {
        Action::Filter(_) | Action::Level => "the T# or the S#",
        Action::Store { has_level: true } => "the T# or the level",
        _ => "the T#",
    };
    l.through_descriptor(what, traced, |l, terms| {
        let (descriptor, extra) = terms.split_at(DESCRIPTOR_WORDS);
        let is_written = l.images.written.contains(descriptor);
        let view = form.packed.map(|number| as_integers(l, descriptor, number)).transpose()?;
        let descriptor = view.as_deref().unwrap_or(descriptor);
        let target = Target { descriptor, shape: shape(l, descriptor, form)?, form, is_written };
        let mut scalar = target.shape.scalar;
        let texel = match form.action {
            Action::Filter(filter) => sample::filter(l, target, extra, filter, rest)?,
            Action::Level => {
                scalar = Scalar::Float;
                sample::level(l, target, extra, rest)?
            }
            Action::Size => {
                scalar = Scalar::Uint;
                texels::size(l, target, rest[0])?
            }
            Action::Load { has_level } => texels::load(l, target, has_level, rest)?,
            Action::LoadSamples => texels::load_samples(l, target, rest)?,
            Action::Store { .. } => return texels::store(l, target, extra.first().copied(), rest),
            Action::Atomic(update) => return texels::atomic(l, target, update, rest),
        };
        Ok(pack(l, form, texel, scalar))
    })
}

/// The image that an instruction goes to.
#[derive(Clone, Copy)]
struct Target<'a> {
    descriptor: &'a [Id],
    shape: ImageShape,
    form: Form,
    is_written: bool,
}

impl Target<'_> {
    fn sampled(self, l: &mut Lifter, shape: ImageShape) -> Lifted<Image> {
        let handle = l.bind(self.descriptor, Descriptor::SampledImage { shape }, false)?;
        Ok(Image { handle, shape, is_filterable: !shape.multisampled })
    }
}

/// The T# of a view whose texels are as large, and are one integer or whole words.
fn as_integers(l: &mut Lifter, descriptor: &[Id], number: Number) -> Lifted<Candidate> {
    let formats = || (1..).map_while(|index| Some((index, Format::from_number(index)?)));
    let own = match l.ask_about(Question::Format, descriptor)? {
        Some(Answer::Format(texel)) => texel,
        _ => TexelFormat::R32ui,
    };
    let view = formats().find(|(_, format)| format.texel() == Some(own)).and_then(|(_, own)| {
        let width = (8 * own.bytes()).min(32);
        formats()
            .find(|(_, it)| (it.bytes(), it.widths[0], it.number) == (own.bytes(), width, number))
    });
    let (view, _) =
        view.ok_or_else(|| Failure::malformed("no T# has the format that was given"))?;
    let (terms, mut words) = (&mut l.descriptors.terms, Candidate::from_slice(descriptor));
    for (word, mask, bits) in [(1, 0x1ff << 20, view << 20), (3, 0xfff, IDENTITY)] {
        let rest = terms.op_word(Op::And, words[word], !mask);
        words[word] = terms.op_word(Op::Or, rest, bits);
    }
    Ok(words)
}

/// Until the client has said, it is what the instruction expects.
fn shape(l: &mut Lifter, descriptor: &[Id], form: Form) -> Lifted<ImageShape> {
    let Some(Answer::Image(shape)) = l.ask_about(Question::Image, descriptor)? else {
        return Ok(form.expected);
    };
    let ImageShape { dimension, arrayed, multisampled, .. } = shape;
    match (dimension, arrayed, multisampled) {
        (Dimension::D2, ..) | (Dimension::D1 | Dimension::Cube, _, false) => Ok(shape),
        (Dimension::D3, false, false) => Ok(shape),
        _ => Err(Failure::malformed("no T# has the shape that was given")),
    }
}

/// The components that the instruction wants, as its registers hold them.
fn pack(l: &mut Lifter, form: Form, texel: Texel, scalar: Scalar) -> Words {
    let wanted = (0..4).filter(|component| form.mask() >> component & 1 != 0);
    let mut words: Words = wanted.map(|component| texel[component]).collect();
    words.resize(words.len().max(1), l.b.word(0));
    if form.fields.d16 { pack_halves(&mut l.b, &words, scalar) } else { words }
}
