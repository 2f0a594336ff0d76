//! Globals, `alloca` and the pointers into them.
//!
//! No address can be seen as a number, so the layout is free: each scalar takes a word, or two.

use half::f16;
use hashbrown::HashMap;
use shaderd_direct3d::views::{MAX_SHARED_BYTES, table_word};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{Op, Resource, ResourceId, Value};

use super::operand::deeper;
use super::{Lifted, Lifter, Number, Numeric, Operand, wrong_type};
use crate::decode::{Constant, Definition, Global, Type, TypeId};

const PRIVATE_SPACE: u32 = 0;
const SHARED_SPACE: u32 = 3;
/// Of all private arrays together.
const MAX_PRIVATE_WORDS: u32 = 1 << 20;
/// One SPIR-V instruction must hold them.
const MAX_INITIAL_WORDS: u32 = 65_000;
/// A longer array gets its first contents from a loop.
const MAX_UNROLLED_WORDS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Private,
    Table,
    /// The table of one zero, on which DXC branches to keep a block with wave operations inside
    /// its loop. Folding the branch would let the block out, among lanes of other turns.
    BreakCondition,
    Shared,
    /// Two scalars of 16 bits to a word, for a shader whose shared memory would not fit otherwise.
    SharedShorts,
    /// Scalars of 64 bits, which the host must see as such if atomics are to work on them.
    SharedLongs,
}

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub id: ResourceId,
    pub layout: Layout,
    /// What offsets count up to.
    pub length: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub array: Array,
    pub offset: Value,
    /// Whether straying from the array is undefined.
    pub in_bounds: bool,
}

#[derive(Default)]
pub(super) struct Arrays {
    globals: HashMap<u32, Array>,
    private_words: u32,
    shared_words: u32,
    /// Whether shared memory is too large for a word for each scalar, once that is known.
    is_crowded: Option<bool>,
}

impl<'a> Lifter<'a, '_> {
    fn start_of(&mut self, array: Array) -> Pointer {
        Pointer { array, offset: self.b.word(0), in_bounds: true }
    }

    pub fn allocate(&mut self, ty: TypeId, count: u32) -> Lifted<Operand> {
        let array =
            self.private_array(self.bitcode.words(ty)?.saturating_mul(self.literal(count)?))?;
        Ok(Operand::Pointer(self.start_of(array)))
    }

    fn private_array(&mut self, words: u32) -> Lifted<Array> {
        let words = words.max(1);
        self.arrays.private_words = self.arrays.private_words.saturating_add(words);
        if self.arrays.private_words > MAX_PRIVATE_WORDS {
            return Err(Failure::limit(format!(
                "private arrays hold more than {MAX_PRIVATE_WORDS} words"
            )));
        }
        Ok(Array {
            id: self.module.resources.push(Resource::Local { words }),
            layout: Layout::Private,
            length: words,
        })
    }

    pub fn global(&mut self, index: u32, ty: TypeId) -> Lifted<Pointer> {
        if let Some(&array) = self.arrays.globals.get(&index) {
            return Ok(self.start_of(array));
        }
        let global = self.bitcode.globals[index as usize];
        let array = match global {
            Global { space: SHARED_SPACE, .. } => self.shared_array(ty)?,
            Global { space: PRIVATE_SPACE, is_constant: true, initial: Some(initial), name } => {
                let is_break = self.bitcode.text(name) == b"dx.break.cond";
                let table = self.table(ty, initial)?;
                Array {
                    layout: if is_break { Layout::BreakCondition } else { Layout::Table },
                    ..table
                }
            }
            Global { space: PRIVATE_SPACE, .. } => self.private_array(self.bitcode.words(ty)?)?,
            Global { space, .. } => {
                return Err(Failure::unsupported(format!("a global in address space {space}")));
            }
        };
        self.arrays.globals.insert(index, array);
        Ok(self.start_of(array))
    }

    /// Each global with its index and the type of its contents.
    fn globals(&self) -> impl Iterator<Item = (u32, Global, TypeId)> + use<'a> {
        let bitcode = self.bitcode;
        let globals =
            bitcode.definitions.iter().filter_map(|definition| match definition.constant {
                Constant::Global(index) => {
                    Some((index, bitcode.globals[index as usize], definition.ty))
                }
                _ => None,
            });
        globals.take(bitcode.globals.len())
    }

    fn shared_array(&mut self, ty: TypeId) -> Lifted<Array> {
        self.only_in(&[Stage::Compute])?;
        let (bitcode, most) = (self.bitcode, MAX_SHARED_BYTES / 4);
        let all = self.globals().filter(|(_, global, _)| global.space == SHARED_SPACE);
        let all = all.map(|(.., ty)| bitcode.words(ty).map_or(0, u64::from));
        let is_crowded =
            *self.arrays.is_crowded.get_or_insert_with(|| all.sum::<u64>() > most.into());
        let (length, mut element, mut depth) = (bitcode.words(ty)?.max(1), ty, 0);
        while let Type::Array { element: inner, .. } = bitcode.ty(element)? {
            (element, depth) = (inner, deeper(depth)?);
        }
        let (layout, words) = match self.numeric(element) {
            Ok(ty) if is_crowded && self.is_short(ty) => (Layout::SharedShorts, length.div_ceil(2)),
            Ok(Numeric::Long) if self.survey.has_shared_atomics => (Layout::SharedLongs, length),
            _ => (Layout::Shared, length),
        };
        self.arrays.shared_words = self.arrays.shared_words.saturating_add(words);
        if self.arrays.shared_words > most {
            return Err(Failure::malformed(format!(
                "shared memory has more than {MAX_SHARED_BYTES} bytes"
            )));
        }
        Ok(Array { id: self.module.resources.push(Resource::Shared { words }), layout, length })
    }

    fn table(&mut self, ty: TypeId, initial: u32) -> Lifted<Array> {
        let length = self.bitcode.words(ty)?.max(1);
        if length > MAX_INITIAL_WORDS {
            return Err(Failure::limit(format!(
                "a global starts with more than {MAX_INITIAL_WORDS} words"
            )));
        }
        self.spend(length as usize)?;
        let mut words = Vec::with_capacity(length as usize);
        self.flatten(initial, &mut words, 0)?;
        words.resize(length as usize, 0);
        Ok(Array {
            id: self.module.resources.push(Resource::Table(words)),
            layout: Layout::Table,
            length,
        })
    }

    fn flatten(&mut self, value: u32, words: &mut Vec<u32>, depth: u32) -> Lifted {
        let Definition { ty, constant } = self.definition(value).ok_or_else(wrong_type)?;
        let (depth, length) = (deeper(depth)?, self.bitcode.words(ty)? as usize);
        self.spend(1 + length)?;
        match (constant, self.bitcode.ty(ty)?) {
            (Constant::Zero | Constant::Undefined, _) => words.resize(words.len() + length, 0),
            (Constant::Bits(bits), _) => self.flatten_scalars(ty, &[bits], words)?,
            (Constant::Data(data), Type::Array { element, .. }) => {
                self.flatten_scalars(element, self.bitcode.data(data), words)?
            }
            (Constant::Aggregate(members), _) => self
                .bitcode
                .numbers(members)
                .iter()
                .try_for_each(|&it| self.flatten(it, words, depth))?,
            _ => {
                return Err(Failure::unsupported(
                    "a global that starts as an address or an expression",
                ));
            }
        }
        Ok(())
    }

    fn flatten_scalars(&mut self, ty: TypeId, scalars: &[u64], words: &mut Vec<u32>) -> Lifted {
        let ty = self.numeric(ty)?;
        self.spend(scalars.len())?;
        for &bits in scalars {
            match ty.bits() {
                64 => words.extend([bits as u32, (bits >> 32) as u32]),
                _ if self.stored_type(ty) != ty => {
                    words.push(f16::from_bits(bits as u16).to_f32().to_bits())
                }
                count => words.push(bits as u32 & (u32::MAX >> (32 - count))),
            }
        }
        Ok(())
    }

    /// Gives the globals that can be written their first contents.
    pub fn initialise_globals(&mut self) -> Lifted {
        for (index, global, ty) in self.globals() {
            let Global { space: PRIVATE_SPACE, is_constant: false, initial: Some(initial), .. } =
                global
            else {
                continue;
            };
            if matches!(
                self.definition(initial),
                Some(Definition { constant: Constant::Undefined, .. })
            ) {
                continue;
            }
            let (array, table) = (self.global(index, ty)?.array, self.table(ty, initial)?);
            let copy = |l: &mut Self, offset: Value| {
                let (handle, word) =
                    (l.b.handle(array.id), table_word(&mut l.b, &l.module, table.id, offset));
                l.b.op(Op::Store, &[handle, offset, word]);
            };
            if array.length <= MAX_UNROLLED_WORDS {
                for offset in 0..array.length {
                    let offset = self.b.word(offset);
                    copy(self, offset);
                }
                continue;
            }
            let counter = self.b.variable(shaderd_ir::Type::B32);
            self.repeat(|l| {
                let offset = l.b.read(counter);
                copy(l, offset);
                let next = l.b.op_word(Op::IAdd, offset, 1);
                l.b.write(counter, next);
                Ok(l.b.op_word(Op::ULt, next, array.length))
            })?;
        }
        Ok(())
    }

    /// `getelementptr`. `depth` is how deep in a constant it is.
    pub fn address(
        &mut self,
        source: TypeId,
        operands: &[u32],
        in_bounds: bool,
        depth: u32,
    ) -> Lifted<Operand> {
        let (&base, indices) = operands.split_first().ok_or_else(wrong_type)?;
        let Operand::Pointer(mut pointer) = self.nested_operand(base, depth)? else {
            return Err(wrong_type());
        };
        let mut ty = Type::Array { element: source, length: 0 };
        self.spend(indices.len())?;
        for &index in indices {
            let (step, inner) = match ty {
                Type::Array { element, .. } => {
                    let index = self.nested_operand(index, depth)?.number()?;
                    (self.scaled_index(index, self.bitcode.words(element)?)?, element)
                }
                Type::Struct(members) => {
                    let (members, index) =
                        (self.bitcode.numbers(members), self.literal(index)? as usize);
                    let &member = members.get(index).ok_or_else(wrong_type)?;
                    self.spend(index)?;
                    (self.b.word(self.bitcode.words_of_all(&members[..index])?), member)
                }
                _ => return Err(wrong_type()),
            };
            (pointer.offset, ty) =
                (self.b.op(Op::IAdd, &[pointer.offset, step]), self.bitcode.ty(inner)?);
        }
        Ok(Operand::Pointer(Pointer { in_bounds: pointer.in_bounds && in_bounds, ..pointer }))
    }

    fn scaled_index(&mut self, index: Number, words: u32) -> Lifted<Value> {
        if index.ty.is_float() {
            return Err(wrong_type());
        }
        let index = self.extended(index, true);
        Ok(self.b.op_word(Op::IMul, index, words))
    }
}
