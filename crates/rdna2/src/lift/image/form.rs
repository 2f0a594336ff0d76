//! What an image instruction does, and which registers it takes.

use shaderd_guest::rdna2::Number;
use shaderd_guest::{Dimension, Failure, ImageShape, Scalar};
use shaderd_ir::arithmetic::field;
use shaderd_ir::{Op, Value};

use super::DESCRIPTOR_WORDS;
use crate::decode::{ImageFields, Instruction, Opcode, Operand};
use crate::lift::memory::Update;
use crate::lift::{Lifted, Lifter};

#[derive(Clone, Copy)]
pub(super) enum Action {
    Load {
        has_level: bool,
    },
    /// One component of four samples.
    LoadSamples,
    Store {
        has_level: bool,
    },
    Atomic(Update),
    Size,
    Level,
    Filter(Filter),
}

/// A sample or a gather.
#[derive(Clone, Copy)]
pub(super) struct Filter {
    pub gathers: bool,
    pub level: Level,
    pub clamps: bool,
    pub compares: bool,
    pub has_offsets: bool,
    has_half_gradients: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Implicit,
    Biased,
    Gradients,
    Given,
    Zero,
}

impl Action {
    pub fn of(opcode: Opcode) -> Option<Self> {
        let number = opcode.row().number;
        Some(match number {
            0x00..=0x05 => Self::Load { has_level: matches!(number, 0x01 | 0x04 | 0x05) },
            0x08..=0x0b => Self::Store { has_level: number & 1 != 0 },
            0x0e => Self::Size,
            0x0f..=0x1f => Self::Atomic(Update::numbered(number - 0x0f)?),
            0x60 => Self::Level,
            0x80 => Self::LoadSamples,
            0x20..=0x5f | 0xa0..=0xbf => Self::Filter(Filter::numbered(number)),
            // Coarse gradients, which differ only in being the same throughout a quad.
            0x68..=0x6f | 0xe8..=0xef => {
                Self::Filter(Filter::numbered(number & 0x81 | 0x22 | (number & 6) << 2))
            }
            _ => return None,
        })
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Store { .. } | Self::Atomic(_))
    }
}

impl Filter {
    fn numbered(number: u16) -> Self {
        use Level::*;
        let kind = usize::from(number & 7);
        Self {
            gathers: number & 0x40 != 0,
            level: [Implicit, Implicit, Gradients, Gradients, Given, Biased, Biased, Zero][kind],
            clamps: matches!(kind, 1 | 3 | 6),
            compares: number & 8 != 0,
            has_offsets: number & 0x10 != 0,
            has_half_gradients: number & 0x80 != 0,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Form {
    pub action: Action,
    pub fields: ImageFields,
    /// What `DIM` says.
    pub expected: ImageShape,
    /// A `_pck` form takes a texel's bits as integers of this kind, whatever its format.
    pub packed: Option<Number>,
}

/// The address registers, which are read in turn.
struct Addresses {
    fields: ImageFields,
    next: usize,
}

impl Addresses {
    /// Appends `count` values, of a register each or of half of one.
    fn take(
        &mut self,
        l: &mut Lifter,
        values: &mut Vec<Value>,
        count: usize,
        halves: Option<Scalar>,
    ) -> Lifted {
        let per_word = 1 + usize::from(halves.is_some());
        for index in 0..count {
            let register = self.fields.address(self.next + index / per_word);
            let register =
                register.ok_or_else(|| Failure::malformed("too few address registers"))?;
            let mut value = l.vgpr(register);
            if let Some(scalar) = halves {
                value = field(&mut l.b, value, 16 * (index as u32 % 2), 16, false);
                if scalar == Scalar::Float {
                    value = l.b.op(Op::HalfToF, &[value]);
                }
            }
            values.push(value);
        }
        self.next += count.div_ceil(per_word);
        Ok(())
    }
}

impl Form {
    pub fn of(i: Instruction) -> Lifted<Self> {
        use Dimension::*;
        let fields = i.image();
        let action = Action::of(i.opcode).ok_or_else(|| Failure::unsupported("the instruction"))?;
        let expected = ImageShape {
            dimension: [D1, D2, D3, Cube, D1, D2, D2, D2][usize::from(fields.dim)],
            arrayed: matches!(fields.dim, 4 | 5 | 7),
            multisampled: fields.dim >= 6,
            scalar: Scalar::Float,
        };
        let packed = match i.opcode.row().number {
            0x02 | 0x04 | 0x0a | 0x0b => Some(Number::Uint),
            0x03 | 0x05 => Some(Number::Sint),
            _ => None,
        };
        Ok(Self { action, fields, expected, packed })
    }

    /// The coordinates within a layer or a face.
    pub fn axes(self) -> usize {
        match self.expected.dimension {
            Dimension::D1 => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    pub fn has_layer(self) -> bool {
        self.expected.arrayed || self.expected.dimension == Dimension::Cube
    }

    /// With the layer and the sample.
    fn coordinates(self) -> usize {
        self.axes() + usize::from(self.has_layer()) + usize::from(self.expected.multisampled)
    }

    /// The components of the data.
    pub fn mask(self) -> u8 {
        match self.action {
            Action::Filter(Filter { gathers: true, .. }) | Action::LoadSamples => 0xf,
            _ => self.fields.dmask,
        }
    }

    /// The one that a gather takes of each texel.
    pub fn component(self) -> usize {
        self.fields.dmask.trailing_zeros() as usize % 4
    }

    fn data_registers(self) -> usize {
        let components = self.mask().count_ones().max(1) as usize;
        if self.fields.d16 { components.div_ceil(2) } else { components }
    }

    pub fn results(self) -> usize {
        match self.action {
            Action::Store { .. } => 0,
            Action::Atomic(_) => self.fields.glc.into(),
            _ => self.data_registers(),
        }
    }

    /// The T#, and then the S# or the level of a store.
    pub fn traced_operands(self) -> usize {
        DESCRIPTOR_WORDS
            + match self.action {
                Action::Filter(_) | Action::Level => 4,
                Action::Store { has_level } => has_level.into(),
                _ => 0,
            }
    }

    /// The traced operands, the rest of the address with 32 bits for each part, and the data.
    pub fn read(self, l: &mut Lifter) -> Lifted<Vec<Value>> {
        let Self { action, fields, .. } = self;
        let mut values = l.read_words(fields.resource, if fields.r128 { 4 } else { 8 })?.into_vec();
        values.resize(DESCRIPTOR_WORDS, l.b.word(0));
        let mut addresses = Addresses { fields, next: 0 };
        let (floats, integers) =
            (fields.a16.then_some(Scalar::Float), fields.a16.then_some(Scalar::Uint));
        if matches!(action, Action::Filter(_) | Action::Level) {
            values.extend(l.read_words(fields.sampler, 4)?);
        }
        match action {
            Action::Filter(filter) => {
                addresses.take(l, &mut values, filter.has_offsets.into(), None)?;
                addresses.take(l, &mut values, (filter.level == Level::Biased).into(), floats)?;
                addresses.take(l, &mut values, filter.compares.into(), None)?;
                for _ in 0..2 * usize::from(filter.level == Level::Gradients) {
                    let halves = filter.has_half_gradients.then_some(Scalar::Float);
                    addresses.take(l, &mut values, self.axes(), halves)?;
                }
                let has_last = filter.level == Level::Given || filter.clamps;
                addresses.take(
                    l,
                    &mut values,
                    self.coordinates() + usize::from(has_last),
                    floats,
                )?;
            }
            Action::Level => addresses.take(l, &mut values, self.coordinates(), floats)?,
            Action::Size => addresses.take(l, &mut values, 1, integers)?,
            Action::Load { has_level } | Action::Store { has_level } => {
                addresses.take(
                    l,
                    &mut values,
                    self.coordinates() + usize::from(has_level),
                    integers,
                )?;
                if has_level && action.writes() {
                    values[DESCRIPTOR_WORDS..].rotate_right(1);
                }
            }
            Action::LoadSamples | Action::Atomic(_) => {
                addresses.take(l, &mut values, self.coordinates(), integers)?;
            }
        }
        let count = match action {
            Action::Store { .. } => self.data_registers(),
            Action::Atomic(update) if fields.dmask.count_ones() as usize > update.operands() => {
                return Err(Failure::unsupported("a 64-bit atomic on an image"));
            }
            Action::Atomic(update) => update.operands(),
            _ => 0,
        };
        values.extend(l.read_words(Operand::Vector(fields.data), count)?);
        Ok(values)
    }
}
