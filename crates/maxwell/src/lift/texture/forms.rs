//! Where each texture instruction keeps its operands.

use shaderd_guest::Dimension::{Cube, D1, D2, D3};
use shaderd_guest::Failure;
use shaderd_ir::sampling::{Values, unfolded};
use shaderd_ir::{Op, Value};

use super::access::{self, Operands, Run, Target, field};
use super::results::Results;
use super::{bindings, fetch, filter};
use crate::decode::{Form, Instruction};
use crate::lift::{Lifted, Lifter};

pub(super) fn is_bindless(i: Instruction) -> bool {
    i.form == Form::Bindless
}

/// The two runs of source registers.
pub(super) fn sources(i: Instruction) -> (Run, Run) {
    (Run(i.a()), Run(i.register(20)))
}

/// What most full forms start with: layer and position in the first run, handle in the second.
pub(super) fn leading(l: &mut Lifter, i: Instruction, target: Target) -> (Operands, Run) {
    let (mut a, mut b) = sources(i);
    let layer = a.next_if(l, target.arrayed).map(|word| layer(l, word));
    let position = a.take(l, target.axes());
    (Operands { layer, position, handle: b.next_if(l, is_bindless(i)), ..Operands::default() }, b)
}

/// Where a modifier of `TEX` or `TLD4` is. Without an index of a handle, they take its place.
fn modifier(i: Instruction, bound: u32) -> u32 {
    if is_bindless(i) { bound - 18 } else { bound }
}

pub(super) fn tex(l: &mut Lifter, i: Instruction) -> Lifted {
    let target = Target::of(i)?;
    let (has_offset, clamps) = (i.flag(modifier(i, 54)), i.flag(modifier(i, 58)));
    let (mut operands, mut b) =
        leading(l, i, Target { arrayed: target.arrayed || clamps, ..target });
    operands.layer = operands.layer.filter(|_| target.arrayed);
    if clamps {
        let word = l.read(i.a());
        operands.min_level = Some(min_level(l, word, 16));
    }
    match i.bits(modifier(i, 55), 3) {
        0 => {}
        1 => operands.level = Some(l.b.float(0.0)),
        // `LBA` and `LLA` let a quad share one lane's value.
        2 | 6 => operands.bias = Some(b.next(l)),
        3 | 7 => operands.level = Some(b.next(l)),
        mode => return Err(Failure::malformed(format!("there is no level mode {mode}"))),
    }
    if let Some(word) = b.next_if(l, has_offset) {
        operands.offsets = offsets(l, word, 0, target.axes());
    }
    operands.reference = b.next_if(l, i.flag(50));
    sample(l, i, target, operands, Results::full(i), None)
}

pub(super) fn txd(l: &mut Lifter, i: Instruction) -> Lifted {
    let target = Target::of(i)?;
    let (has_offset, clamps) = (i.flag(35), i.flag(50));
    if clamps && target.axes() > 2 {
        return Err(Failure::unsupported(".LC on a 3D or cube texture"));
    }
    let (mut a, mut b) = sources(i);
    let handle = a.next_if(l, is_bindless(i));
    let mut operands =
        Operands { handle, position: a.take(l, target.axes()), ..Operands::default() };
    let (packed, layer_bits) = (a.next(l), if clamps { 12 } else { 16 });
    operands.layer = target.arrayed.then(|| field(l, Op::UBitExtract, packed, 0, layer_bits));
    if has_offset {
        operands.offsets = offsets(l, packed, layer_bits, target.axes());
    }
    operands.min_level = clamps.then(|| min_level(l, packed, 20));
    for index in 0..2 * target.axes() {
        operands.gradients[index % 2].push(b.next(l));
    }
    sample(l, i, target, operands, Results::full(i), None)
}

pub(super) fn tld4(l: &mut Lifter, i: Instruction) -> Lifted {
    let target = Target::of(i)?;
    let (mut operands, mut b) = leading(l, i, target);
    match i.bits(modifier(i, 54), 2) {
        0 => {}
        1 => operands.offsets = gather_offsets(l, &mut b, 2),
        2 => operands.offsets = gather_offsets(l, &mut b, 8),
        _ => return Err(Failure::malformed("there is no offset mode 3")),
    }
    operands.reference = b.next_if(l, i.flag(50));
    sample(l, i, target, operands, Results::full(i), Some(i.bits(modifier(i, 56), 2)))
}

pub(super) fn tld(l: &mut Lifter, i: Instruction) -> Lifted {
    let target = Target::of(i)?;
    let (mut operands, mut b) = leading(l, i, target);
    operands.level = b.next_if(l, i.flag(55));
    if let Some(word) = b.next_if(l, i.flag(35)) {
        operands.offsets = offsets(l, word, 0, target.axes());
    }
    operands.sample = b.next_if(l, i.flag(50));
    load(l, i, target, operands, Results::full(i), i.flag(54))
}

/// An operand of a scalar form.
#[derive(Clone, Copy)]
enum Part {
    Axis,
    Layer,
    Level,
    Offset,
    GatherOffset,
    Reference,
    Sample,
}

fn scalar_operands(l: &mut Lifter, i: Instruction, first: &[Part], second: &[Part]) -> Operands {
    let mut operands = Operands::default();
    let (a, b) = sources(i);
    for (mut run, parts) in [(a, first), (b, second)] {
        for part in parts {
            match part {
                Part::Axis => operands.position.push(run.next(l)),
                Part::Layer => operands.layer = Some(run.next(l)).map(|word| layer(l, word)),
                Part::Level => operands.level = Some(run.next(l)),
                Part::Offset => {
                    let word = run.next(l);
                    operands.offsets = offsets(l, word, 0, 2);
                }
                Part::GatherOffset => operands.offsets = gather_offsets(l, &mut run, 2),
                Part::Reference => operands.reference = Some(run.next(l)),
                Part::Sample => operands.sample = Some(run.next(l)),
            }
        }
    }
    operands
}

pub(super) fn texs(l: &mut Lifter, i: Instruction) -> Lifted {
    use Part::*;
    let mode = i.bits(53, 4);
    let (target, first, second): (_, &[Part], &[Part]) = match mode {
        0 => (Target::plain(D1), &[Axis], &[]),
        1 | 2 => (Target::plain(D2), &[Axis], &[Axis]),
        3 => (Target::plain(D2), &[Axis, Axis], &[Level]),
        4 | 6 => (Target::plain(D2), &[Axis, Axis], &[Reference]),
        5 => (Target::plain(D2), &[Axis, Axis], &[Level, Reference]),
        7 | 8 => (Target::array(D2), &[Layer, Axis], &[Axis]),
        9 => (Target::array(D2), &[Layer, Axis], &[Axis, Reference]),
        10 | 11 => (Target::plain(D3), &[Axis, Axis], &[Axis]),
        12 => (Target::plain(Cube), &[Axis, Axis], &[Axis]),
        13 => (Target::plain(Cube), &[Axis, Axis], &[Axis, Level]),
        _ => return Err(no_such_mode(mode)),
    };
    let mut operands = scalar_operands(l, i, first, second);
    let is_level_zero = matches!(mode, 0 | 2 | 6 | 8 | 9 | 11);
    if is_level_zero {
        operands.level = Some(l.b.float(0.0));
    }
    sample(l, i, target, operands, Results::swizzled(i)?, None)
}

pub(super) fn tlds(l: &mut Lifter, i: Instruction) -> Lifted {
    use Part::*;
    let (target, first, second): (_, &[Part], &[Part]) = match i.bits(53, 4) {
        0 => (Target::plain(D1), &[Axis], &[]),
        1 => (Target::plain(D1), &[Axis], &[Level]),
        2 => (Target::plain(D2), &[Axis], &[Axis]),
        4 => (Target::plain(D2), &[Axis, Axis], &[Offset]),
        5 => (Target::plain(D2), &[Axis, Axis], &[Level]),
        6 => (Target::plain(D2), &[Axis, Axis], &[Sample]),
        7 => (Target::plain(D3), &[Axis, Axis], &[Axis]),
        8 => (Target::array(D2), &[Layer], &[Axis, Axis]),
        12 => (Target::plain(D2), &[Axis, Axis], &[Level, Offset]),
        mode => return Err(no_such_mode(mode)),
    };
    let operands = scalar_operands(l, i, first, second);
    load(l, i, target, operands, Results::swizzled(i)?, false)
}

pub(super) fn tld4s(l: &mut Lifter, i: Instruction) -> Lifted {
    use Part::*;
    let (has_offset, compares) = (i.flag(51), i.flag(50));
    let (first, second): (&[Part], &[Part]) = match (has_offset, compares) {
        (false, false) => (&[Axis], &[Axis]),
        (false, true) => (&[Axis, Axis], &[Reference]),
        (true, false) => (&[Axis, Axis], &[GatherOffset]),
        (true, true) => (&[Axis, Axis], &[GatherOffset, Reference]),
    };
    let operands = scalar_operands(l, i, first, second);
    let results = Results::pairs(i, 0b1111, i.flag(55));
    sample(l, i, Target::plain(D2), operands, results, Some(i.bits(52, 2)))
}

/// `gathered` is the component that a gather reads.
fn sample(
    l: &mut Lifter,
    i: Instruction,
    target: Target,
    operands: Operands,
    results: Results,
    gathered: Option<u32>,
) -> Lifted {
    let words = access::read(l, i, operands, move |l, source, operands| {
        let sampling = filter::prepare(l, source, target, operands)?;
        let texel = match gathered {
            Some(component) => filter::gather(l, &sampling, operands, component),
            None => filter::sample(l, &sampling, operands),
        };
        Ok(results.pack(l, texel, sampling.image.shape.scalar))
    });
    results.write(l, words);
    Ok(())
}

fn load(
    l: &mut Lifter,
    i: Instruction,
    target: Target,
    operands: Operands,
    results: Results,
    clamps: bool,
) -> Lifted {
    let words = access::read(l, i, operands, move |l, source, operands| {
        let shape = unfolded(bindings::shape(l, source, target)?);
        if let Some(stand_in) = l.textures.stand_ins.get_mut(source) {
            stand_in.multisampled |= operands.sample.is_some();
        }
        let image = bindings::texture(l, source, shape)?;
        let texel = fetch::fetch(l, image, operands, clamps);
        Ok(results.pack(l, texel, shape.scalar))
    });
    results.write(l, words);
    Ok(())
}

pub(super) fn layer(l: &mut Lifter, word: Value) -> Value {
    l.b.op_word(Op::And, word, 0xffff)
}

fn offsets(l: &mut Lifter, word: Value, first: u32, axes: usize) -> Values {
    (0..axes as u32).map(|axis| field(l, Op::SBitExtract, word, first + 4 * axis, 4)).collect()
}

/// Each has six bits of a byte.
fn gather_offsets(l: &mut Lifter, run: &mut Run, count: usize) -> Values {
    let words = run.take(l, count.div_ceil(4));
    let offset = |index| field(l, Op::SBitExtract, words[index / 4], index as u32 % 4 * 8, 6);
    (0..count).map(offset).collect()
}

/// Four bits before the point, and eight after it.
fn min_level(l: &mut Lifter, word: Value, first: u32) -> Value {
    let fixed = field(l, Op::UBitExtract, word, first, 12);
    let steps = l.b.op(Op::UToF, &[fixed]);
    l.b.op_word(Op::FMul, steps, (1.0_f32 / 256.0).to_bits())
}

fn no_such_mode(mode: u32) -> Failure {
    Failure::malformed(format!("there is no mode {mode}"))
}
