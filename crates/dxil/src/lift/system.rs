//! The values that the pipeline generates, and that are in no signature.

use shaderd_guest::Stage;
use shaderd_ir::arithmetic::{field, word_if};
use shaderd_ir::{BuiltIn, Op, Type, Value};

use super::{Call, Lifted, Lifter, Number, Operand, choice};
use crate::decode::Operation;

impl Lifter<'_, '_> {
    pub fn system_value(&mut self, c: &Call) -> Lifted<Operand> {
        use {Operation::*, Stage::*};
        let axis =
            c.arguments.first().map_or(Ok(0), |&axis| choice(self.literal(axis)?, &[0, 1, 2]))?;
        let built_in = match (c.operation, self.module.stage) {
            (IsHelperLane, _) => return Ok(Number::truth(self.is_helper()).into()),
            (CycleCounterLegacy, _) => {
                let clock = self.b.inst(Op::Clock, Type::Vec2, 0, &[]);
                let words = [0, 1].map(|word| self.b.extract(clock, word));
                return Ok(self.words(&words));
            }
            (InnerCoverage, Fragment) => {
                let is_covered = self.linker().built_in(BuiltIn::FullyCovered);
                return Ok(Number::word(word_if(&mut self.b, is_covered, 1)).into());
            }
            (ThreadId | ThreadIdInGroup | FlattenedThreadIdInGroup, Compute)
                if self.square_quads().is_some() =>
            {
                return Ok(Number::word(self.rearranged_id(c.operation, axis)).into());
            }
            (ThreadId, Compute) => BuiltIn::GlobalInvocationId,
            (GroupId, Compute) => BuiltIn::WorkgroupId,
            (ThreadIdInGroup, Compute) => BuiltIn::LocalInvocationId,
            (FlattenedThreadIdInGroup, Compute) => BuiltIn::LocalInvocationIndex,
            (SampleIndex, Fragment) => BuiltIn::SampleId,
            (Coverage, Fragment) => BuiltIn::SampleMask,
            (GSInstanceID, Geometry) | (OutputControlPointID, TessControl) => BuiltIn::InvocationId,
            (DomainLocation, TessEval) => BuiltIn::TessCoord,
            (PrimitiveID, TessControl | TessEval | Geometry | Fragment) => BuiltIn::PrimitiveId,
            (ViewID, stage) if stage != Compute => BuiltIn::ViewIndex,
            _ => return Err(self.out_of_place()),
        };
        let vector = self.linker().built_in(built_in);
        let (ty, word) = (self.numeric(c.result)?, self.b.extract(vector, axis));
        self.of_component(ty, word).map(Operand::Number)
    }

    pub fn is_helper(&mut self) -> Value {
        let Some(discarded) = self.interface.discarded else { return self.b.bool(false) };
        let reasons = [self.linker().built_in(BuiltIn::HelperInvocation), self.b.read(discarded)];
        self.b.op(Op::BoolOr, &reasons)
    }

    /// The thread group's size, if each four lanes must be a square of two by two threads.
    fn square_quads(&self) -> Option<[u32; 3]> {
        let is_even = |&[columns, rows, _]: &[u32; 3]| (columns | rows).is_multiple_of(2);
        self.module.modes.workgroup_size.filter(is_even).filter(|_| self.survey.needs_quads)
    }

    /// The host's lanes run along rows, so they stand for other threads than their own.
    fn rearranged_id(&mut self, operation: Operation, axis: usize) -> Value {
        let size @ [columns, rows, _] = self.square_quads().unwrap_or([2; 3]);
        let [index, group] = [BuiltIn::LocalInvocationIndex, BuiltIn::WorkgroupId]
            .map(|it| self.linker().built_in(it));
        let b = &mut self.b;
        let mut rest = b.op_word(Op::UShr, index, 2);
        let [x, y] = [(0, columns / 2), (1, rows / 2)].map(|(bit, quads)| {
            let quad = b.op_word(Op::URem, rest, quads);
            rest = b.op_word(Op::UDiv, rest, quads);
            let parts = [b.op_word(Op::Shl, quad, 1), field(b, index, bit, 1, false)];
            b.op(Op::Or, &parts)
        });
        let (local, group) = ([x, y, rest][axis], b.extract(group, axis));
        let mut place = |outer, length, inner| {
            let start = b.op_word(Op::IMul, outer, length);
            b.op(Op::IAdd, &[start, inner])
        };
        match operation {
            Operation::ThreadIdInGroup => local,
            Operation::ThreadId => place(group, size[axis], local),
            _ => {
                let row = place(rest, rows, y);
                place(row, columns, x)
            }
        }
    }
}
