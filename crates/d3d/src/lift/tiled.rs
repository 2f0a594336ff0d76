//! Tiled resources: the status of a read, and the clamp on its level.
//!
//! A status is opaque to the shader. Here it is 1 if something was not mapped, and else 0.

use shaderd_guest::Feature;
use shaderd_ir::{Op, Type, Value};

use super::registers::Number;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Instruction, Opcode, Operand, Register};

impl<'a> Decoded<'a> {
    /// As the `plain` instruction, with the clamp after its operands and the status last of all.
    pub fn as_plain(&self, plain: Opcode) -> Self {
        let mut decoded = *self;
        decoded.instruction.opcode = plain;
        decoded.operands[1..].rotate_left(1);
        decoded
    }

    /// Null if the instruction gives none.
    pub fn status(&self) -> &Operand<'a> {
        &self.operands[Instruction::MAX_OPERANDS - 1]
    }
}

impl Lifter<'_, '_> {
    /// Reads an image, and writes the result and the status.
    pub fn read_image(
        &mut self,
        i: &Decoded,
        resource: &Operand,
        (op, ty, imm): (Op, Type, u64),
        operands: &[Value],
    ) -> Lifted {
        // A host that cannot tell has no tiled resources of a tier with feedback.
        let status =
            match i.status().register != Register::Null && self.recorder.has(Feature::Residency) {
                true => Some(self.b.inst(op, Type::B32, imm | Op::PROBE, operands)),
                false => None,
            };
        let texel = self.b.inst(op, ty, imm, operands);
        self.write_with_status(i, resource, status, |l, component| l.b.extract(texel, component))
    }

    /// Like [`Self::write_swizzled`]. Without a `status`, everything is mapped.
    pub fn write_with_status(
        &mut self,
        i: &Decoded,
        resource: &Operand,
        status: Option<Value>,
        component: impl FnMut(&mut Self, usize) -> Value,
    ) -> Lifted {
        let place = self.locate(i.status())?;
        self.write_swizzled(i, resource, component)?;
        if i.status().mask != 0 {
            let status = status.unwrap_or_else(|| self.b.word(0));
            self.store(place, i.status().mask, [status; 4]);
        }
        Ok(())
    }

    /// FXC clamps to 0 where the source has no clamp.
    pub fn least_level(&mut self, i: &Decoded) -> Lifted<Option<Value>> {
        let clamp = &i.operands[i.opcode.operand_count()];
        if clamp.register == Register::Null {
            return Ok(None);
        }
        let level = self.read_scalar(clamp, Number::Float)?;
        Ok(Some(level).filter(|&level| self.b.function.bits(level) != Some(0)))
    }

    pub fn check_mapped(&mut self, i: &Decoded) -> Lifted {
        let status = self.read_scalar(&i.operands[1], Number::Integer)?;
        let is_mapped = self.b.op_word(Op::IEq, status, 0);
        let result = self.b.mask(is_mapped);
        self.write(i, &i.operands[0], [result; 4])
    }
}
