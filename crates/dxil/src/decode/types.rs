//! The table of types.

use shaderd_guest::Failure;

use super::stream::{Block, Stream};
use super::{Bitcode, Decoded, Span};

pub type TypeId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Integer(u32),
    Half,
    Float,
    Double,
    Pointer {
        pointee: TypeId,
        space: u32,
    },
    /// Vectors too: they appear only in the types of resources and of arrays.
    Array {
        element: TypeId,
        length: u32,
    },
    Struct(Span),
    Function {
        result: TypeId,
        parameters: u32,
    },
    /// A label, metadata, or what DXIL lacks.
    Other,
}

impl Bitcode {
    pub fn ty(&self, id: TypeId) -> Decoded<Type> {
        self.sized(id).map(|&(ty, _)| ty)
    }

    /// How many words hold a value of the type, at one for each scalar of up to 32 bits.
    pub fn words(&self, id: TypeId) -> Decoded<u32> {
        self.sized(id).map(|&(_, words)| words)
    }

    fn sized(&self, id: TypeId) -> Decoded<&(Type, u32)> {
        let ty = self.types.get(id as usize);
        ty.ok_or_else(|| Failure::malformed(format!("type {id} is not defined")))
    }

    pub(super) fn read_types(&mut self, stream: &mut Stream, block: Block) -> Decoded {
        while let Some(code) = stream.next_record_if(block, |code, _| code != 19)? {
            let ty = match code {
                // The number of types, and a struct's name.
                1 | 19 => continue,
                2 => Type::Void,
                3 => Type::Float,
                4 => Type::Double,
                7 => Type::Integer(stream.field(0)?),
                8 => Type::Pointer { pointee: stream.field(0)?, space: stream.field(1)? },
                10 => Type::Half,
                11 | 12 => Type::Array { length: stream.field(0)?, element: stream.field(1)? },
                18 | 20 => Type::Struct(self.keep_numbers(stream.fields_from(1))),
                21 => Type::Function {
                    result: stream.field(1)?,
                    parameters: stream.fields_from(2).len() as u32,
                },
                _ => Type::Other,
            };
            // Members must come first, so no type contains itself.
            let words = match ty {
                Type::Double | Type::Integer(33..) => 2,
                Type::Array { element, length } => self.words(element)?.saturating_mul(length),
                Type::Struct(members) => self.words_of_all(self.numbers(members))?,
                _ => 1,
            };
            self.types.push((ty, words));
        }
        Ok(())
    }

    pub fn words_of_all(&self, members: &[TypeId]) -> Decoded<u32> {
        members.iter().try_fold(0, |sum, &member| Ok(self.words(member)?.saturating_add(sum)))
    }
}
