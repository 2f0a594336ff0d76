//! Four bytes in a word.

use shaderd_ir::Op;
use shaderd_ir::arithmetic::{field, insert};

use super::{Call, Lifted, Lifter, Number, Numeric, Operand, choice, wrong_type};
use crate::decode::Operation;

const BYTES: [u32; 4] = [0, 8, 16, 24];

impl Lifter<'_, '_> {
    pub fn packed_dot(&mut self, c: &Call) -> Lifted<Number> {
        let [start, x, y] = self.each(c.arguments, Self::word)?;
        let (b, signed) = (&mut self.b, c.operation == Operation::Dot4AddI8Packed);
        Ok(Number::word(BYTES.into_iter().fold(start, |sum, first| {
            let factors = [x, y].map(|word| field(b, word, first, 8, signed));
            let product = b.op(Op::IMul, &factors);
            b.op(Op::IAdd, &[sum, product])
        })))
    }

    /// Both modes that clamp take signed numbers.
    pub fn pack(&mut self, c: &Call) -> Lifted<Number> {
        let bounds =
            choice(self.literal(c.arguments[0])?, &[None, Some((0, 255)), Some((-128_i32, 127))])?;
        let mut word = self.b.word(0);
        for (x, first) in self.integers::<4>(&c.arguments[1..])?.into_iter().zip(BYTES) {
            let mut byte = self.component(x, true)?;
            if let Some((least, most)) = bounds {
                byte = self.b.op_word(Op::SMax, byte, least as u32);
                byte = self.b.op_word(Op::SMin, byte, most);
            }
            word = insert(&mut self.b, word, byte, first, 8);
        }
        Ok(Number::word(word))
    }

    pub fn unpack(&mut self, c: &Call) -> Lifted<Operand> {
        let (ty @ Numeric::Integer(_), _) = self.members(c)? else { return Err(wrong_type()) };
        let signed = choice(self.literal(c.arguments[0])?, &[false, true])?;
        let word = self.word(c.arguments[1])?;
        let bytes = BYTES.map(|first| {
            let byte = field(&mut self.b, word, first, 8, signed);
            Some(self.truncated(ty, byte))
        });
        Ok(self.structure(bytes))
    }
}
