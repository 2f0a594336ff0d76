//! Which components of a texel go to which registers.

use shaderd_guest::{Failure, Scalar};
use shaderd_ir::arithmetic::Rounding;
use shaderd_ir::sampling::{Texel, Values, fit};
use shaderd_ir::{Op, Value};

use crate::decode::{Instruction, Register};
use crate::lift::{HALF_NAN, Lifted, Lifter};

#[derive(Clone, Copy)]
pub(super) struct Results {
    mask: u32,
    registers: [Register; 4],
    /// Two components share each register.
    halves: bool,
    /// The predicate that says that a texel is not resident.
    sparse: Option<u32>,
}

impl Results {
    pub fn consecutive(first: Register, mask: u32) -> Self {
        let registers = [0, 1, 2, 3].map(|step| first.plus(step));
        Self { mask, registers, halves: false, sparse: None }
    }

    pub fn with_sparse(self, predicate: u32) -> Self {
        Self { sparse: Some(predicate), ..self }
    }

    /// Those of a texture instruction's full form.
    pub fn full(i: Instruction) -> Self {
        Self::consecutive(i.destination(), i.bits(31, 4)).with_sparse(i.bits(51, 3))
    }

    /// Those of a scalar form, which names two pairs of registers.
    pub fn pairs(i: Instruction, mask: u32, halves: bool) -> Self {
        let (first, second) = (i.destination(), i.register(28));
        let registers = match halves {
            true => [first, second, Register::ZERO, Register::ZERO],
            false => [first, first.plus(1), second, second.plus(1)],
        };
        Self { mask, registers, halves, sparse: None }
    }

    /// Those of `TEXS` and `TLDS`.
    pub fn swizzled(i: Instruction) -> Lifted<Self> {
        let masks: &[u32] = match i.register(28) {
            Register::ZERO => &[0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1001, 0b1010, 0b1100],
            _ => &[0b0111, 0b1011, 0b1101, 0b1110, 0b1111],
        };
        let mask = masks.get(i.bits(50, 3) as usize);
        let mask =
            mask.ok_or_else(|| Failure::malformed("there is no such choice of components"))?;
        Ok(Self::pairs(i, *mask, !i.flag(59)))
    }

    /// What the registers get of a texel, in their order.
    pub fn pack(self, l: &mut Lifter, texel: Texel, scalar: Scalar) -> Texel {
        let chosen = (0..4).filter(|component| self.mask >> component & 1 != 0);
        let mut words: Values = chosen.map(|component| texel[component]).collect();
        if self.halves {
            words = words.chunks(2).map(|pair| pack_halves(l, pair, scalar)).collect();
        }
        let words = fit(&mut l.b, &words, 4);
        [0, 1, 2, 3].map(|index| words[index])
    }

    /// Takes what [`Self::pack`] gives.
    pub fn write(self, l: &mut Lifter, words: Texel) {
        let count = self.mask.count_ones().div_ceil(1 + u32::from(self.halves));
        for (register, word) in self.registers.into_iter().zip(words).take(count as usize) {
            l.write(register, word);
        }
        if let Some(predicate) = self.sparse {
            // A client's images are resident throughout.
            let is_missing = l.b.bool(false);
            l.set_predicate(predicate, is_missing);
        }
    }
}

fn pack_halves(l: &mut Lifter, pair: &[Value], scalar: Scalar) -> Value {
    let zero = l.b.word(0);
    pair.iter().rev().fold(zero, |high, &word| {
        let low = match scalar {
            Scalar::Float => Rounding::Nearest.to_half_or(&mut l.b, word, HALF_NAN),
            _ => l.b.op_word(Op::And, word, 0xffff),
        };
        let high = l.b.op_word(Op::Shl, high, 16);
        l.b.op(Op::Or, &[high, low])
    })
}
