//! Conversion between registers and the elements of a formatted buffer.

use shaderd_guest::rdna2::{Format, Number};
use shaderd_guest::{Failure, Scalar};
use shaderd_ir::arithmetic::{Rounding, field, insert};
use shaderd_ir::sampling::{Texel, fit, to_integer};
use shaderd_ir::{Builder, Op, Value};

use super::access::{Access, Half, Place};
use crate::decode::Operand;
use crate::lift::deferred::Words;
use crate::lift::{Lifted, Lifter};

/// The swizzle that leaves each component in its place.
pub const IDENTITY: u32 = 0o7654;
const ONE: u32 = 1;
const FIRST_COMPONENT: u32 = 4;

/// A load or a store of `count` components, which take a register or half of one each.
#[derive(Clone, Copy)]
pub(super) struct Formatted {
    pub writes: bool,
    pub count: usize,
    pub half: Half,
}

impl Formatted {
    fn registers(self) -> usize {
        if self.half == Half::Whole { self.count } else { self.count.div_ceil(2) }
    }

    pub fn results(self) -> usize {
        if self.writes { 0 } else { self.registers() }
    }

    pub fn read_data(self, l: &mut Lifter, first: u8) -> Lifted<Words> {
        let mut words = l.read_words(Operand::Vector(first), self.registers() - self.results())?;
        if let (Half::High, [word]) = (self.half, &mut words[..]) {
            *word = l.b.op_word(Op::UShr, *word, 16);
        }
        Ok(words)
    }

    pub fn write_results(self, l: &mut Lifter, first: u8, words: &[Value]) {
        for (step, &word) in words.iter().enumerate() {
            let half = if 2 * step + 1 == self.count { self.half } else { Half::Whole };
            half.write(l, Operand::Vector(first).plus(step), word);
        }
    }

    /// Format 0 is that of a descriptor which is not bound.
    pub fn without_format(self, l: &mut Lifter, number: u32) -> Lifted<Words> {
        match number {
            0 => Ok(Words::from_elem(l.b.word(0), self.results())),
            _ => Err(Failure::malformed(format!("no buffer has the format {number}"))),
        }
    }

    pub fn perform(
        self,
        l: &mut Lifter,
        place: Place,
        format: Format,
        selectors: u32,
        data: &[Value],
    ) -> Lifted<Words> {
        let (bits, scalar) = (8 * format.bytes(), format.scalar());
        let (words, half) = (bits as usize / 32, Half::Whole);
        if self.writes {
            let b = &mut l.b;
            let given = match self.half {
                Half::Whole => data.into(),
                _ => unpack_halves(b, data, self.count, scalar),
            };
            let channels = fit(b, &given, 4);
            let components = unswizzle(b, &channels, selectors);
            let element = encode(b, format, components);
            let store =
                if words == 0 { Access::StorePart { bits, half } } else { Access::Store(words) };
            return store.perform(l, place, &element);
        }
        let load = match words {
            0 => Access::LoadPart { bits, signed: false, half },
            _ => Access::Load(words),
        };
        let element = load.perform(l, place, &[])?;
        let b = &mut l.b;
        let mut components = decode(b, format, &element);
        if format.widths.len() < 4 {
            components[3] = b.or_zero(place.in_range[0], components[3]);
        }
        let wanted = &swizzle(b, components, selectors, scalar)[..self.count];
        Ok(if self.half == Half::Whole { wanted.into() } else { pack_halves(b, wanted, scalar) })
    }
}

fn one(b: &mut Builder, scalar: Scalar) -> Value {
    if scalar == Scalar::Float { b.float(1.0) } else { b.word(1) }
}

/// What a load gives, under a descriptor's `DST_SEL` bits.
pub fn swizzle(b: &mut Builder, components: Texel, selectors: u32, scalar: Scalar) -> Texel {
    [0, 3, 6, 9].map(|shift| match selectors >> shift & 7 {
        ONE => one(b, scalar),
        selector @ FIRST_COMPONENT.. => components[(selector - FIRST_COMPONENT) as usize],
        _ => b.word(0),
    })
}

/// What a store must write for a load to give `channels`. A component that none selects is 0.
pub fn unswizzle(b: &mut Builder, channels: &[Value], selectors: u32) -> Texel {
    [0, 1, 2, 3].map(|component| {
        let channel =
            (0..4).find(|channel| selectors >> (3 * channel) & 7 == FIRST_COMPONENT + component);
        channel.map_or_else(|| b.word(0), |channel| channels[channel])
    })
}

/// Two to a word.
pub fn pack_halves(b: &mut Builder, components: &[Value], scalar: Scalar) -> Words {
    let pack = |pair: &[Value]| {
        pair.iter().zip([0, 16]).fold(b.word(0), |word, (&component, first)| {
            let half = match scalar {
                Scalar::Float => Rounding::Nearest.to_half(b, component),
                _ => component,
            };
            insert(b, word, half, first, 16)
        })
    };
    components.chunks(2).map(pack).collect()
}

pub fn unpack_halves(b: &mut Builder, words: &[Value], count: usize, scalar: Scalar) -> Words {
    let unpack = |index: usize| {
        let half = field(b, words[index / 2], 16 * (index as u32 % 2), 16, scalar == Scalar::Sint);
        if scalar == Scalar::Float { b.op(Op::HalfToF, &[half]) } else { half }
    };
    (0..count).map(unpack).collect()
}

/// For each component its word, its first bit there, and its width.
fn layout(format: Format) -> impl Iterator<Item = (usize, u32, u32)> {
    format.widths.iter().scan(0, |next, &width| {
        let first = std::mem::replace(next, *next + width);
        Some((first as usize / 32, first % 32, width))
    })
}

fn is_signed(number: Number) -> bool {
    matches!(number, Number::Snorm | Number::Sscaled | Number::Sint)
}

/// The largest integer of a component.
fn largest(number: Number, width: u32) -> u32 {
    u32::MAX >> (32 - width + u32::from(is_signed(number)))
}

pub fn decode(b: &mut Builder, format: Format, element: &[Value]) -> Texel {
    let number = format.number;
    let mut components = [b.word(0), b.word(0), b.word(0), one(b, format.scalar())];
    for (component, (word, first, width)) in components.iter_mut().zip(layout(format)) {
        if width == 32 {
            *component = element[word];
            continue;
        }
        let bits = field(b, element[word], first, width, is_signed(number));
        let to_float = if is_signed(number) { Op::SToF } else { Op::UToF };
        *component = match number {
            Number::Uint | Number::Sint => bits,
            Number::Uscaled | Number::Sscaled => b.op(to_float, &[bits]),
            Number::Unorm | Number::Snorm => {
                let whole = b.op(to_float, &[bits]);
                let ratio = b.op_word(Op::FDiv, whole, (largest(number, width) as f32).to_bits());
                let least = b.float(-1.0);
                if is_signed(number) { b.op(Op::FMax, &[ratio, least]) } else { ratio }
            }
            Number::Float => {
                // The shorter floats are halves without a sign and the last bits.
                let half = b.op_word(Op::Shl, bits, 15_u32.saturating_sub(width));
                b.op(Op::HalfToF, &[half])
            }
        };
    }
    components
}

fn encode(b: &mut Builder, format: Format, components: Texel) -> Words {
    let mut element = Words::from_elem(b.word(0), format.bytes().div_ceil(4) as usize);
    for (component, (word, first, width)) in components.into_iter().zip(layout(format)) {
        element[word] = match width {
            32 => component,
            _ => {
                let bits = narrow(b, component, format.number, width);
                insert(b, element[word], bits, first, width)
            }
        };
    }
    element
}

/// Saturates.
fn narrow(b: &mut Builder, x: Value, number: Number, width: u32) -> Value {
    let most = largest(number, width);
    let (least, factor, round) = match number {
        Number::Uint => return b.op_word(Op::UMin, x, most),
        Number::Sint => {
            let lowered = b.op_word(Op::SMin, x, most);
            return b.op_word(Op::SMax, lowered, !most);
        }
        Number::Float if width == 16 => return Rounding::Nearest.to_half(b, x),
        Number::Float => return short_float(b, x, width),
        Number::Unorm => (0.0, most as f32, Op::RoundEven),
        Number::Snorm => (-(most as f32), most as f32, Op::RoundEven),
        Number::Uscaled => (0.0, 1.0, Op::Trunc),
        Number::Sscaled => (!most as i32 as f32, 1.0, Op::Trunc),
    };
    let (is_number, scaled) = (b.op(Op::FEq, &[x, x]), b.op_word(Op::FMul, x, factor.to_bits()));
    let whole = to_integer(b, round, scaled, least, most as f32);
    b.or_zero(is_number, whole)
}

/// Rounds toward zero, and takes what is negative to 0.
fn short_float(b: &mut Builder, x: Value, width: u32) -> Value {
    let half = Rounding::Zero.to_half(b, x);
    let (is_positive, bits) =
        (b.op_word(Op::ULt, half, 1 << 15), b.op_word(Op::UShr, half, 15 - width));
    let (number, nan) = (b.or_zero(is_positive, bits), b.word(u32::MAX));
    let is_nan = b.op(Op::IsNan, &[x]);
    b.select(is_nan, nan, number)
}
