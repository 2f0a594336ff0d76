//! Quads and derivatives. Helper lanes take part in these.

use shaderd_guest::{Failure, Feature, Stage};
use shaderd_ir::arithmetic::has_bits;
use shaderd_ir::{BuiltIn, Derivative, Op, Type, Value};

use super::buffers::pick;
use super::{Call, Lifted, Lifter, Number, Numeric, choice, wrong_type};
use crate::decode::Operation;

const WITH_QUADS: &[Stage] = &[Stage::Fragment, Stage::Compute];

impl Lifter<'_, '_> {
    /// Whether the host takes derivatives here by itself.
    pub fn has_derivatives(&mut self) -> Lifted<bool> {
        self.only_in(WITH_QUADS)?;
        let Some(size) = self.module.modes.workgroup_size else { return Ok(true) };
        if !size.iter().product::<u32>().is_multiple_of(4) {
            return Err(Failure::malformed("the thread group is not made of whole quads"));
        }
        self.module.modes.quad_derivatives = self.recorder.has(Feature::ComputeDerivatives);
        Ok(self.module.modes.quad_derivatives)
    }

    pub fn derivative(&mut self, c: &Call) -> Lifted<Number> {
        let x @ Number { ty: Numeric::Half | Numeric::Float, .. } = self.number(c.arguments[0])?
        else {
            return Err(wrong_type());
        };
        let kind = match c.operation {
            Operation::DerivCoarseX => Derivative::CoarseX,
            Operation::DerivCoarseY => Derivative::CoarseY,
            Operation::DerivFineX => Derivative::FineX,
            _ => Derivative::FineY,
        };
        let single = self.single(x);
        let slope = match self.has_derivatives()? {
            true => self.b.inst(Op::Derivative, Type::B32, kind as u64, &[single]),
            false => self.quad_difference(single, kind),
        };
        Ok(self.rounded(x.ty, slope))
    }

    pub fn quad_difference(&mut self, x: Value, kind: Derivative) -> Value {
        // The bit of a lane's number that changes along the axis.
        let step = if matches!(kind, Derivative::CoarseX | Derivative::FineX) { 1 } else { 2 };
        let ends = if matches!(kind, Derivative::CoarseX | Derivative::CoarseY) {
            [step, 0].map(|lane| self.b.inst(Op::QuadLane, Type::B32, lane, &[x]))
        } else {
            let lane = self.linker().built_in(BuiltIn::SubgroupLocalInvocationId);
            let b = &mut self.b;
            let (is_far, other) =
                (has_bits(b, lane, step as u32), b.inst(Op::QuadSwap, Type::B32, step, &[x]));
            [b.select(is_far, x, other), b.select(is_far, other, x)]
        };
        self.b.op(Op::FSub, &ends)
    }

    pub fn quad(&mut self, c: &Call) -> Lifted<Number> {
        self.only_in(WITH_QUADS)?;
        self.module.modes.reconverges = true;
        let x = self.number(c.arguments[0])?;
        Ok(match c.operation {
            Operation::QuadOp => {
                let mask = choice(self.literal(c.arguments[1])?, &[1, 2, 3])?;
                self.each_word(x, |l, word| l.b.inst(Op::QuadSwap, Type::B32, mask, &[word]))
            }
            _ => {
                let lane = self.word(c.arguments[1])?;
                let lane = self.b.op_word(Op::And, lane, 3);
                self.each_word(x, |Lifter { b, .. }, word| {
                    let all =
                        [0, 1, 2, 3].map(|lane| b.inst(Op::QuadLane, Type::B32, lane, &[word]));
                    pick(b, &all, lane)
                })
            }
        })
    }
}
