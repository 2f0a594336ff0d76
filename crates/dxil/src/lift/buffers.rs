//! Constant, raw and structured buffers, counters, and the atomics of all views.

use shaderd_direct3d::views::{
    Contents, confine_structure, constant_address, count, load_word, structure_word,
};
use shaderd_guest::{Failure, Scalar, TexelFormat};
use shaderd_ir::arithmetic::{Pair, insert};
use shaderd_ir::cell::Cell;
use shaderd_ir::{Atomic, Builder, Op, Type, Value};

use super::handles::{View, wrong_kind};
use super::memory::{Short, read_words, write_words};
use super::{Call, Lifted, Lifter, Number, Numeric, Operand, choice, wrong_type};
use crate::decode::Operation;

/// Where an access to a raw or structured buffer starts.
#[derive(Clone, Copy)]
struct Start {
    handle: Value,
    writable: bool,
    /// It counts in the type's own size if that is 16 bits, and else in words.
    index: Value,
    /// It is known to be the start of a word.
    is_aligned: bool,
}

/// The word of a vector that `index` names, which may be known only when the shader runs.
pub(super) fn pick(b: &mut Builder, words: &[Value], index: Value) -> Value {
    (1..).zip(&words[1..]).fold(words[0], |others, (place, &word)| {
        let is_named = b.op_word(Op::IEq, index, place);
        b.select(is_named, word, others)
    })
}

impl Lifter<'_, '_> {
    fn constant_vector(&mut self, handle: u32, index: Value) -> Lifted<Value> {
        let (handle, view @ View { contents: Contents::Constants, .. }) = self.view(handle)? else {
            return Err(wrong_kind());
        };
        let array = self.array_of(handle, view, None);
        let buffer = &mut self.module.resources[array];
        let Some(index) = constant_address(&mut self.b, self.recorder, buffer, index) else {
            return Ok(self.b.word(0));
        };
        let operands = [self.descriptor(handle, array), index, Value::ABSENT, Value::ABSENT];
        Ok(self.b.inst(Op::Fetch, Type::Vec4, 0, &operands))
    }

    /// A row of 16 bytes, as two, four or eight numbers.
    pub fn load_constants(&mut self, c: &Call) -> Lifted<Operand> {
        let ((ty, _), row) = (self.members(c)?, self.word(c.arguments[1])?);
        let (vector, is_short) = (self.constant_vector(c.arguments[0], row)?, self.is_short(ty));
        let start = self.fields.len() as u32;
        for member in 0..if is_short { 8 } else { 4 / ty.words() } {
            let number = c.uses(member).then(|| {
                let b = &mut self.b;
                let low =
                    b.extract(vector, if is_short { member / 2 } else { member * ty.words() });
                let bits = match ty.words() {
                    2 => Pair { low, high: b.extract(vector, 2 * member + 1) },
                    _ if is_short => Pair {
                        low: b.op_word(Op::UShr, low, 16 * (member as u32 % 2)),
                        high: Value::ABSENT,
                    },
                    _ => Pair { low, high: Value::ABSENT },
                };
                self.loaded(ty, bits)
            });
            self.fields.push(number);
        }
        Ok(Operand::Struct(start, self.fields.len() as u32))
    }

    /// One number, at an offset in bytes that is a multiple of its size.
    pub fn load_constant(&mut self, c: &Call) -> Lifted<Number> {
        let (ty, offset) = (self.numeric(c.result)?, self.word(c.arguments[1])?);
        let [row, word, short] = [4, 2, 1].map(|bits| self.b.op_word(Op::UShr, offset, bits));
        let (vector, is_short) = (self.constant_vector(c.arguments[0], row)?, self.is_short(ty));
        let b = &mut self.b;
        let (words, first) =
            ([0, 1, 2, 3].map(|at| b.extract(vector, at)), b.op_word(Op::And, word, 3));
        let mut bits = read_words(b, ty, first, |b, index| pick(b, &words, index));
        if is_short {
            bits = Short::at(b, short).of(b, bits.low);
        }
        Ok(self.loaded(ty, bits))
    }

    /// `address` is a byte offset, or a structure's index and a byte offset within it.
    fn start(&mut self, handle: u32, address: &[u32], ty: Numeric) -> Lifted<Start> {
        let ((handle, view), first) = (self.view(handle)?, self.word(address[0])?);
        let is_short = self.is_short(ty);
        let (index, is_aligned) = match view.contents {
            Contents::Raw => (self.b.op_word(Op::UShr, first, if is_short { 1 } else { 2 }), false),
            Contents::Structured { stride } if is_short || stride.is_multiple_of(4) => {
                let offset = self.word(address[1])?;
                let b = &mut self.b;
                let structure = confine_structure(b, first, stride);
                if is_short {
                    let parts = [
                        b.op_word(Op::IMul, structure, stride / 2),
                        b.op_word(Op::UShr, offset, 1),
                    ];
                    let is_aligned =
                        b.function.bits(offset).is_some_and(|it| (it | u64::from(stride)) % 4 == 0);
                    (b.op(Op::IAdd, &parts), is_aligned)
                } else {
                    (structure_word(b, structure, stride, offset), true)
                }
            }
            _ => return Err(wrong_kind()),
        };
        Ok(Start {
            handle: self.plain_descriptor(handle, view),
            writable: view.writable,
            index,
            is_aligned,
        })
    }

    fn is_typed(&mut self, handle: u32) -> Lifted<bool> {
        Ok(matches!(self.view(handle)?.1.contents, Contents::Texels(_)))
    }

    pub fn load_buffer(&mut self, c: &Call) -> Lifted<Operand> {
        if self.is_typed(c.arguments[0])? {
            return self.load_typed_buffer(c);
        }
        let (ty, _) = self.members(c)?;
        let Start { handle, writable, index, .. } =
            self.start(c.arguments[0], &c.arguments[1..], ty)?;
        let is_short = self.is_short(ty);
        let members = [0, 1, 2, 3].map(|member| {
            c.uses(member).then(|| {
                let b = &mut self.b;
                let first = b.op_word(Op::IAdd, index, (member * ty.words()) as u32);
                let bits = if is_short {
                    let short = Short::at(b, first);
                    let word = load_word(b, handle, short.address, writable);
                    short.of(b, word)
                } else {
                    read_words(b, ty, first, |b, address| load_word(b, handle, address, writable))
                };
                self.loaded(ty, bits)
            })
        });
        // Vulkan cannot tell whether a buffer is mapped.
        let status = Number::word(self.b.word(0));
        Ok(self.structure(members.into_iter().chain([Some(status)])))
    }

    pub fn store_buffer(&mut self, c: &Call) -> Lifted {
        let (handle, address, values) = (c.arguments[0], &c.arguments[1..3], &c.arguments[3..7]);
        if self.is_typed(handle)? {
            return self.store_texel(handle, address, values);
        }
        let (values, mask) = (self.alike::<4>(values)?, self.literal(c.arguments[7])?);
        let ty = values[0].ty;
        let Start { handle, writable: true, index, is_aligned } =
            self.start(handle, address, ty)?
        else {
            return Err(wrong_kind());
        };
        let mut members = shaderd_direct3d::components(mask as u8).peekable();
        while let Some(member) = members.next() {
            let bits = self.stored(values[member]);
            let first = self.b.op_word(Op::IAdd, index, (member * ty.words()) as u32);
            if !self.is_short(ty) {
                write_words(&mut self.b, handle, first, bits);
                continue;
            }
            let short = Short::at(&mut self.b, first);
            match members.next_if(|&next| is_aligned && member % 2 == 0 && next == member + 1) {
                Some(next) => {
                    let upper = self.stored(values[next]).low;
                    let word = insert(&mut self.b, bits.low, upper, 16, 16);
                    self.b.op(Op::Store, &[handle, short.address, word]);
                }
                None => short.store(&mut self.b, handle, bits.low),
            }
        }
        Ok(())
    }

    pub fn update_counter(&mut self, c: &Call) -> Lifted<Number> {
        let upward = match self.literal(c.arguments[1])? as i8 {
            step @ (1 | -1) => step == 1,
            step => return Err(Failure::malformed(format!("a counter cannot change by {step}"))),
        };
        let counter = self.counter(c.arguments[0])?;
        Ok(Number::word(count(&mut self.b, counter, upward)))
    }

    pub fn view_atomic(&mut self, c: &Call) -> Lifted<Number> {
        use Atomic::*;
        let (handle, [x]) = (c.arguments[0], self.integers(&c.arguments[5..])?);
        let (atomic, address, expected) = match c.operation {
            Operation::AtomicBinOp => {
                let atomics = [Add, And, Or, Xor, SMin, SMax, UMin, UMax, Exchange];
                (choice(self.literal(c.arguments[1])?, &atomics)?, &c.arguments[2..5], None)
            }
            _ => (
                CompareExchange,
                &c.arguments[1..4],
                Some(self.integers::<2>(&c.arguments[4..])?[0]),
            ),
        };
        let cell = match (self.view(handle)?.1, x.ty) {
            (View { writable: false, .. }, _) => return Err(wrong_kind()),
            (View { contents: Contents::Texels(shape), .. }, Numeric::WORD | Numeric::Long) => {
                // Vulkan has no integer atomics on an image of floats, but can exchange its texels.
                let fits =
                    shape.scalar != Scalar::Float || (atomic, x.ty) == (Exchange, Numeric::WORD);
                let format = if x.ty == Numeric::Long {
                    TexelFormat::R64ui
                } else {
                    TexelFormat::single(shape.scalar)
                };
                let image = self.image(handle, Some(format), |_| true)?;
                if !fits {
                    return Err(Failure::unsupported(
                        "an atomic other than an exchange on an image of floats",
                    ));
                }
                Cell {
                    handle: image.handle,
                    address: self.vector(&address[..image.address_length], Self::word)?,
                }
            }
            (_, Numeric::WORD | Numeric::Long) => {
                let Start { handle, index, .. } = self.start(handle, address, x.ty)?;
                Cell { handle, address: index }
            }
            _ => return Err(wrong_type()),
        };
        Ok(self.atomic(cell, atomic, x, expected))
    }
}
