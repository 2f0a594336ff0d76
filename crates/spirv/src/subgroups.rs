//! Instructions that compute with other lanes' operands.

use rspirv::spirv::{Capability, GroupOperation, Op as Spv, Scope, Word};
use shaderd_guest::Failure;
use shaderd_ir::{Inst, Op, Value};

use crate::body::{Ids, Writer};

impl Writer<'_, '_> {
    pub fn across_lanes(&mut self, value: Value, operands: &[Word]) -> Result<Word, Failure> {
        use Capability::*;
        let Inst { op, imm, .. } = self.function[value];
        let (instruction, capability) = match op {
            Op::Ballot => (Spv::GroupNonUniformBallot, GroupNonUniformBallot),
            Op::BallotCount => (Spv::GroupNonUniformBallotBitCount, GroupNonUniformBallot),
            Op::BallotFirst => (Spv::GroupNonUniformBallotFindLSB, GroupNonUniformBallot),
            Op::FirstLane => (Spv::GroupNonUniformBroadcastFirst, GroupNonUniformBallot),
            Op::Shuffle => (Spv::GroupNonUniformShuffle, GroupNonUniformShuffle),
            Op::QuadSwap => (Spv::GroupNonUniformQuadSwap, GroupNonUniformQuad),
            Op::QuadLane => (Spv::GroupNonUniformQuadBroadcast, GroupNonUniformQuad),
            Op::Reduce | Op::FReduce => {
                (reduction(Op::of_reduction(imm))?, GroupNonUniformArithmetic)
            }
            _ => return Err(unexpected(op)),
        };
        let mut ids = Ids::from_slice(&[self.subgroup(capability)]);
        if matches!(op, Op::Reduce | Op::FReduce | Op::BallotCount) {
            let span = if imm & Op::PREFIX == 0 {
                GroupOperation::Reduce
            } else {
                GroupOperation::ExclusiveScan
            };
            ids.push(span as Word);
        }
        ids.extend_from_slice(operands);
        if matches!(op, Op::QuadSwap | Op::QuadLane) {
            // SPIR-V numbers the directions of a swap from 0.
            ids.push(self.declare.word(imm as Word - Word::from(op == Op::QuadSwap)));
        }
        Ok(self.define(value, instruction, &ids))
    }

    /// The scope operand of a subgroup instruction that needs `capability`.
    pub fn subgroup(&mut self, capability: Capability) -> Word {
        self.declare.capability(capability);
        self.declare.word(Scope::Subgroup as Word)
    }
}

fn reduction(op: Op) -> Result<Spv, Failure> {
    Ok(match op {
        Op::IAdd => Spv::GroupNonUniformIAdd,
        Op::IMul => Spv::GroupNonUniformIMul,
        Op::SMin => Spv::GroupNonUniformSMin,
        Op::UMin => Spv::GroupNonUniformUMin,
        Op::SMax => Spv::GroupNonUniformSMax,
        Op::UMax => Spv::GroupNonUniformUMax,
        Op::And => Spv::GroupNonUniformBitwiseAnd,
        Op::Or => Spv::GroupNonUniformBitwiseOr,
        Op::Xor => Spv::GroupNonUniformBitwiseXor,
        Op::FAdd => Spv::GroupNonUniformFAdd,
        Op::FMul => Spv::GroupNonUniformFMul,
        Op::FMin => Spv::GroupNonUniformFMin,
        Op::FMax => Spv::GroupNonUniformFMax,
        _ => return Err(unexpected(op)),
    })
}

fn unexpected(op: Op) -> Failure {
    Failure::internal(format!("{} reached the SPIR-V writer", op.name()))
}
