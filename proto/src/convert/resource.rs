use shaderd_guest::{ImageShape, Slot, Source};

use super::enums::{Numbered, named};
use super::{InvalidField, Result, field};
use crate::v1::{self, source::Kind};

impl From<&Source> for v1::Source {
    fn from(source: &Source) -> Self {
        let kind = match source {
            Source::Slot(slot) => Kind::Slot(slot.into()),
            Source::Expression(expression) => Kind::Expression(expression.into()),
            Source::Memory(expression) => Kind::Memory(expression.into()),
            Source::Words(expression) => Kind::Words(expression.into()),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Source> for Source {
    type Error = InvalidField;

    fn try_from(source: v1::Source) -> Result<Self> {
        match source.kind.ok_or_else(InvalidField::missing)? {
            Kind::Slot(slot) => field("slot", slot).map(Self::Slot),
            Kind::Expression(expression) => field("expression", expression).map(Self::Expression),
            Kind::Memory(expression) => field("memory", expression).map(Self::Memory),
            Kind::Words(expression) => field("words", expression).map(Self::Words),
        }
    }
}

impl From<&Slot> for v1::Slot {
    fn from(&Slot { class, space, index }: &Slot) -> Self {
        Self { slot_class: class.number(), space, index }
    }
}

impl TryFrom<v1::Slot> for Slot {
    type Error = InvalidField;

    fn try_from(v1::Slot { slot_class, space, index }: v1::Slot) -> Result<Self> {
        Ok(Self { class: named("slot_class", slot_class)?, space, index })
    }
}

impl From<&ImageShape> for v1::ImageShape {
    fn from(&ImageShape { dimension, arrayed, multisampled, scalar }: &ImageShape) -> Self {
        Self { dimension: dimension.number(), arrayed, multisampled, scalar: scalar.number() }
    }
}

impl TryFrom<v1::ImageShape> for ImageShape {
    type Error = InvalidField;

    fn try_from(shape: v1::ImageShape) -> Result<Self> {
        Ok(Self {
            dimension: named("dimension", shape.dimension)?,
            arrayed: shape.arrayed,
            multisampled: shape.multisampled,
            scalar: named("scalar", shape.scalar)?,
        })
    }
}
