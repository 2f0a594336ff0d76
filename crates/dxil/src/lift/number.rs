//! How the IR holds each of DXIL's scalars.

use half::f16;
use shaderd_guest::{Failure, Feature};
use shaderd_ir::arithmetic::{Pair, Rounding, field, word_if};
use shaderd_ir::{Op, Type, Value};

use super::{Lifted, Lifter, wrong_type};
use crate::decode::{self, Entry, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numeric {
    Bool,
    /// Of 8, 16 or 32 bits. The word that holds it has zeros above them.
    Integer(u8),
    /// An integer of 64 bits, as two words.
    Long,
    Half,
    Float,
    Double,
}

impl Numeric {
    pub const WORD: Self = Self::Integer(32);

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Integer(bits) => bits.into(),
            Self::Half => 16,
            Self::Float => 32,
            Self::Long | Self::Double => 64,
        }
    }

    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub ty: Numeric,
    pub value: Value,
    /// Absent unless it is a `Long`.
    pub high: Value,
}

impl Number {
    pub fn new(ty: Numeric, value: Value) -> Self {
        Self { ty, value, high: Value::ABSENT }
    }

    pub fn truth(value: Value) -> Self {
        Self::new(Numeric::Bool, value)
    }

    pub fn word(value: Value) -> Self {
        Self::new(Numeric::WORD, value)
    }

    pub fn float(value: Value) -> Self {
        Self::new(Numeric::Float, value)
    }

    pub fn long(Pair { low, high }: Pair) -> Self {
        Self { ty: Numeric::Long, value: low, high }
    }

    pub fn pair(self) -> Pair {
        Pair { low: self.value, high: self.high }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Halves {
    /// A minimum precision. It is a single, and types of 16 bits take a word in memory.
    Relaxed,
    /// A single that is rounded after each operation, for a host that has no halves.
    Rounded,
    Native,
    /// One of the last two: the host is asked when a half is first met.
    Undecided,
}

impl Halves {
    pub fn new(entry: &Entry) -> Self {
        if entry.flags & Entry::NATIVE_16_BITS == 0 { Self::Relaxed } else { Self::Undecided }
    }
}

impl Lifter<'_, '_> {
    pub fn numeric(&mut self, id: TypeId) -> Lifted<Numeric> {
        Ok(match self.bitcode.ty(id)? {
            decode::Type::Integer(1) => Numeric::Bool,
            decode::Type::Integer(bits @ (8 | 16 | 32)) => Numeric::Integer(bits as u8),
            decode::Type::Integer(64) => Numeric::Long,
            decode::Type::Integer(bits) => {
                return Err(Failure::malformed(format!("DXIL has no integer of {bits} bits")));
            }
            decode::Type::Float => Numeric::Float,
            decode::Type::Double => Numeric::Double,
            decode::Type::Half => {
                if self.halves == Halves::Undecided {
                    let is_native = self.recorder.has(Feature::Float16);
                    self.halves = if is_native { Halves::Native } else { Halves::Rounded };
                }
                Numeric::Half
            }
            _ => return Err(wrong_type()),
        })
    }

    /// Whether a buffer holds it in 16 bits.
    pub fn is_short(&self, ty: Numeric) -> bool {
        ty.bits() == 16 && self.halves != Halves::Relaxed
    }

    pub fn constant(&mut self, ty: Numeric, bits: u64) -> Number {
        let bits = bits & (u64::MAX >> (64 - ty.bits()));
        let value = match ty {
            Numeric::Long => return Number::long(Pair::constant(&mut self.b, bits)),
            Numeric::Bool => self.b.bool(bits != 0),
            Numeric::Double => self.b.constant(Type::B64, bits),
            Numeric::Half if self.halves == Halves::Native => self.b.constant(Type::B16, bits),
            Numeric::Half => self.b.float(f16::from_bits(bits as u16).to_f32()),
            Numeric::Integer(_) | Numeric::Float => self.b.word(bits as u32),
        };
        Number::new(ty, value)
    }

    /// A half or a single, as a single.
    pub fn single(&mut self, x: Number) -> Value {
        match self.b.function[x.value].ty {
            Type::B16 => self.b.op(Op::FromHalf, &[x.value]),
            _ => x.value,
        }
    }

    /// What was computed as a float of type `ty`, or for a half also as a single.
    pub fn rounded(&mut self, ty: Numeric, x: Value) -> Number {
        let value = match (ty, self.halves, self.b.function[x].ty) {
            (Numeric::Half, Halves::Native, Type::B32) => self.b.op(Op::ToHalf, &[x]),
            (Numeric::Half, Halves::Rounded, _) => {
                let bits = Rounding::Nearest.to_half(&mut self.b, x);
                self.b.op(Op::HalfToF, &[bits])
            }
            _ => x,
        };
        Number::new(ty, value)
    }

    /// An integer of up to 32 bits, as a word.
    pub fn extended(&mut self, x: Number, signed: bool) -> Value {
        match x.ty {
            Numeric::Bool => word_if(&mut self.b, x.value, if signed { u32::MAX } else { 1 }),
            Numeric::Integer(bits @ ..32) if signed => {
                field(&mut self.b, x.value, 0, bits.into(), true)
            }
            _ => x.value,
        }
    }

    /// The low bits of a word, as an integer of up to 32 bits.
    pub fn truncated(&mut self, ty: Numeric, word: Value) -> Number {
        let value = match ty.bits() {
            32.. => word,
            bits => field(&mut self.b, word, 0, bits, false),
        };
        Number::new(ty, if ty == Numeric::Bool { self.b.op_word(Op::INe, value, 0) } else { value })
    }

    /// A number's bits. The high word is absent unless there are 64.
    pub fn bits_of(&mut self, x: Number) -> Pair {
        let low = match x.ty {
            Numeric::Long => return x.pair(),
            Numeric::Double => return Pair::of_double(&mut self.b, x.value),
            Numeric::Half if self.halves == Halves::Native => self.b.op(Op::BitsOfHalf, &[x.value]),
            Numeric::Half => Rounding::Nearest.to_half(&mut self.b, x.value),
            _ => self.extended(x, false),
        };
        Pair { low, high: Value::ABSENT }
    }

    /// The reverse of [`Self::bits_of`]. Bits above the type's are ignored.
    pub fn with_bits(&mut self, ty: Numeric, bits: Pair) -> Number {
        let value = match ty {
            Numeric::Long => return Number::long(bits),
            Numeric::Bool | Numeric::Integer(_) => return self.truncated(ty, bits.low),
            Numeric::Double => bits.to_double(&mut self.b),
            Numeric::Half if self.halves == Halves::Native => {
                self.b.op(Op::HalfOfBits, &[bits.low])
            }
            Numeric::Half => self.b.op(Op::HalfToF, &[bits.low]),
            Numeric::Float => bits.low,
        };
        Number::new(ty, value)
    }

    /// The type that a number has in memory.
    pub fn stored_type(&self, ty: Numeric) -> Numeric {
        if (ty, self.halves) == (Numeric::Half, Halves::Relaxed) { Numeric::Float } else { ty }
    }

    pub fn stored(&mut self, x: Number) -> Pair {
        self.bits_of(Number { ty: self.stored_type(x.ty), ..x })
    }

    pub fn loaded(&mut self, ty: Numeric, bits: Pair) -> Number {
        Number { ty, ..self.with_bits(self.stored_type(ty), bits) }
    }

    /// A component of a signature or a texel, which has 32 bits whatever the code computes in.
    pub fn of_component(&mut self, ty: Numeric, word: Value) -> Lifted<Number> {
        Ok(match ty {
            Numeric::Bool => Number::truth(self.b.op_word(Op::INe, word, 0)),
            Numeric::Integer(_) => self.truncated(ty, word),
            Numeric::Half | Numeric::Float => self.rounded(ty, word),
            Numeric::Long | Numeric::Double => return Err(wrong_type()),
        })
    }

    pub fn component(&mut self, x: Number, signed: bool) -> Lifted<Value> {
        match x.ty {
            Numeric::Bool | Numeric::Integer(_) => Ok(self.extended(x, signed)),
            Numeric::Half | Numeric::Float => Ok(self.single(x)),
            Numeric::Long | Numeric::Double => Err(wrong_type()),
        }
    }

    /// Passes each of the words that hold a number through `change`, which only moves them.
    pub fn each_word(
        &mut self,
        x: Number,
        mut change: impl FnMut(&mut Self, Value) -> Value,
    ) -> Number {
        if self.b.function[x.value].ty == Type::B32 && x.ty != Numeric::Long {
            return Number::new(x.ty, change(self, x.value));
        }
        let Pair { low, high } = self.bits_of(x);
        let [low, high] =
            [low, high].map(|word| word.present().map_or(word, |it| change(self, it)));
        self.with_bits(x.ty, Pair { low, high })
    }

    /// `x` and `y` are of one type.
    pub fn either(&mut self, condition: Value, x: Number, y: Number) -> Number {
        match x.ty {
            Numeric::Long => Number::long(Pair::select(&mut self.b, condition, x.pair(), y.pair())),
            ty => Number::new(ty, self.b.select(condition, x.value, y.value)),
        }
    }
}
