//! The values that no instruction computes.

use super::stream::{Block, Stream, short_record, signed};
use super::{Bitcode, Cast, Decoded, Span, TypeId};

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// For a global, the type of what it holds.
    pub ty: TypeId,
    pub constant: Constant,
}

/// Operands are the numbers of other values.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    /// An index of [`Bitcode::globals`].
    Global(u32),
    /// An index of [`Bitcode::functions`].
    Function(u32),
    Undefined,
    /// Of any type.
    Zero,
    /// An integer, with its sign extended, or a float.
    Bits(u64),
    Aggregate(Span),
    /// An array of scalars, which [`Bitcode::data`] gives.
    Data(Span),
    Cast(Cast, u32),
    /// A pointer and its indices.
    Address {
        source: TypeId,
        operands: Span,
    },
    /// Any other expression, by its record's code.
    Other(u32),
}

impl Bitcode {
    pub(super) fn read_constants(
        &mut self,
        stream: &mut Stream,
        block: Block,
        definitions: &mut Vec<Definition>,
    ) -> Decoded {
        // Until a record says otherwise it is `i32`, wherever that is in the table.
        let is_word = |(ty, _): &(super::Type, u32)| *ty == super::Type::Integer(32);
        let mut ty = *self.word_type.get_or_insert_with(|| {
            self.types.iter().position(is_word).map_or(TypeId::MAX, |id| id as TypeId)
        });
        while let Some(code) = stream.next_record(block)? {
            let first = || stream.fields.first().copied().ok_or_else(short_record);
            let constant = match code {
                1 => {
                    ty = stream.field(0)?;
                    continue;
                }
                2 => Constant::Zero,
                3 => Constant::Undefined,
                4 => Constant::Bits(signed(first()?)),
                6 => Constant::Bits(first()?),
                7 => Constant::Aggregate(self.keep_numbers(&stream.fields)),
                11 => Constant::Cast(Cast::decode(stream.field(0)?)?, stream.field(2)?),
                // The source's type, and then a type before each operand.
                12 | 20 if stream.fields.len() % 2 == 1 => {
                    let operands: Vec<_> =
                        stream.fields_from(2).iter().step_by(2).copied().collect();
                    Constant::Address {
                        source: stream.field(0)?,
                        operands: self.keep_numbers(&operands),
                    }
                }
                22 => Constant::Data(Span::append(&mut self.data, stream.fields.iter().copied())),
                other => Constant::Other(other),
            };
            definitions.push(Definition { ty, constant });
        }
        Ok(())
    }
}
