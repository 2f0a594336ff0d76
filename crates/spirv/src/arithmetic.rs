//! Instructions that compute from their operands alone.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, Word};
use shaderd_guest::{Failure, Scalar};
use shaderd_ir::{Derivative, Form, Inst, Op, Type, Value};

use crate::body::{Ids, Writer};

impl Writer<'_, '_> {
    pub fn arithmetic(&mut self, value: Value) -> Result<(), Failure> {
        let Inst { op, ty, imm, .. } = self.function[value];
        if op == Op::SMax && self.absolute_value(value) {
            return Ok(());
        }
        self.note_floats(value);
        let extended = extended_instruction(op);
        let Some(instruction) = core_instruction(op).or(extended.and(Some(Spv::ExtInst))) else {
            return self.sequence(value);
        };
        let (open, id) = self.open(value, instruction);
        if let Some(extended) = extended {
            self.code.add(self.declare.extended_instructions());
            self.code.add(extended as Word);
        }
        if op == Op::FEq && self.function.bits(self.function.operands(value)[0]).is_some() {
            // NVIDIA's driver knows Direct3D 9's multiplication only with the zero on the right.
            let operands = [1, 0].map(|index| self.operand(value, index));
            operands.into_iter().for_each(|id| self.code.add(id));
        } else {
            self.add_operands(value);
        }
        match op {
            Op::Extract => self.code.add(imm as Word),
            Op::ToHalf => self.uses.float16 = true,
            Op::Saturate => self.zero_and_one(ty).into_iter().for_each(|id| self.code.add(id)),
            _ => {}
        }
        self.code.close(open);
        if op.can_be_precise() && imm != 0 {
            self.declare.decorate(id, Decoration::NoContraction, None);
        }
        Ok(())
    }

    /// Writes the greater of a word and its negation as such, if the maximum is that. NVIDIA's
    /// compiler (driver 580) loses the negation when it joins this maximum with another.
    fn absolute_value(&mut self, maximum: Value) -> bool {
        let function = self.function;
        let negated = |value: Value| match (function[value].op, function.operands(value)) {
            (Op::INeg, &[word]) => Some(word),
            (Op::ISub, &[zero, word]) if function.bits(zero) == Some(0) => Some(word),
            _ => None,
        };
        let pair = function.operands(maximum);
        let Some(plain) = (0..2).find(|&index| negated(pair[1 - index]) == Some(pair[index]))
        else {
            return false;
        };
        let (set, word) = (self.declare.extended_instructions(), self.operand(maximum, plain));
        self.define(maximum, Spv::ExtInst, &[set, Glsl::SAbs as Word, word]);
        true
    }

    /// Float modes are asked of the host only for the widths that are computed in.
    fn note_floats(&mut self, value: Value) {
        if let Some(Form::Float | Form::F16 | Form::F32 | Form::F64) =
            self.function[value].op.operands().first()
        {
            match self.function[self.function.operands(value)[0]].ty {
                Type::B16 => self.uses.float16 = true,
                Type::B64 => self.uses.float64 = true,
                _ => self.uses.float32 = true,
            }
        }
    }

    fn zero_and_one(&mut self, ty: Type) -> [Word; 2] {
        let one = match ty {
            Type::B16 => 0x3c00,
            Type::B64 => 1_f64.to_bits(),
            _ => 1_f32.to_bits().into(),
        };
        [0, one].map(|bits| self.declare.constant(ty, Scalar::Float, bits))
    }

    /// Operations that are no single instruction with the same operands.
    fn sequence(&mut self, value: Value) -> Result<(), Failure> {
        let Inst { op, imm, .. } = self.function[value];
        let operands = 0..self.function.operands(value).len();
        let ids: &[Word] = &operands.map(|index| self.operand(value, index)).collect::<Ids>();
        let (last, operands): (Spv, &[Word]) = match op {
            Op::Pack => {
                let pair = self.declare.ty(Type::Vec2, Scalar::Uint);
                (Spv::Bitcast, &[self.compute(Spv::CompositeConstruct, pair, ids)])
            }
            Op::Low | Op::High => {
                let pair = self.declare.ty(Type::Vec2, Scalar::Uint);
                (
                    Spv::CompositeExtract,
                    &[self.compute(Spv::Bitcast, pair, ids), (op == Op::High).into()],
                )
            }
            Op::UMulHigh | Op::SMulHigh => {
                let word = self.declare.ty(Type::B32, Scalar::Uint);
                let halves = self.declare.other_type(Spv::TypeStruct, [word, word]);
                let multiply =
                    if op == Op::UMulHigh { Spv::UMulExtended } else { Spv::SMulExtended };
                (Spv::CompositeExtract, &[self.compute(multiply, halves, ids), 1])
            }
            Op::HalfToF => {
                let pair = self.declare.ty(Type::Vec2, Scalar::Float);
                let operands =
                    [self.declare.extended_instructions(), Glsl::UnpackHalf2x16 as Word, ids[0]];
                (Spv::CompositeExtract, &[self.compute(Spv::ExtInst, pair, &operands), 0])
            }
            Op::Derivative => {
                self.declare.capability(Capability::DerivativeControl);
                (derivative(imm), ids)
            }
            Op::HalfOfBits => {
                let pair = self.declare.half_pair();
                (Spv::CompositeExtract, &[self.compute(Spv::Bitcast, pair, ids), 0])
            }
            Op::BitsOfHalf => {
                let (pair, zero) =
                    (self.declare.half_pair(), self.declare.constant(Type::B16, Scalar::Float, 0));
                (Spv::Bitcast, &[self.compute(Spv::CompositeConstruct, pair, &[ids[0], zero])])
            }
            Op::LongDivide => {
                let long = self.declare.long();
                let operands = [0, 1].map(|index| self.join_words(ids[index]));
                (Spv::Bitcast, &[self.compute(Spv::UDiv, long, &operands)])
            }
            Op::Clock => (Spv::ReadClockKHR, &[self.subgroup(Capability::ShaderClockKHR)]),
            _ => return self.across_lanes(value, ids).map(drop),
        };
        self.define(value, last, operands);
        Ok(())
    }
}

fn derivative(imm: u64) -> Spv {
    match Derivative::from_repr(imm).expect("the front end made it from a derivative") {
        Derivative::CoarseX => Spv::DPdxCoarse,
        Derivative::CoarseY => Spv::DPdyCoarse,
        Derivative::FineX => Spv::DPdxFine,
        Derivative::FineY => Spv::DPdyFine,
    }
}

fn core_instruction(op: Op) -> Option<Spv> {
    Some(match op {
        Op::Select => Spv::Select,
        Op::Vector => Spv::CompositeConstruct,
        Op::Extract => Spv::CompositeExtract,
        Op::BoolNot => Spv::LogicalNot,
        Op::BoolAnd => Spv::LogicalAnd,
        Op::BoolOr => Spv::LogicalOr,
        Op::BoolXor => Spv::LogicalNotEqual,
        Op::INeg => Spv::SNegate,
        Op::IAdd => Spv::IAdd,
        Op::ISub => Spv::ISub,
        Op::IMul => Spv::IMul,
        Op::UDiv => Spv::UDiv,
        Op::URem => Spv::UMod,
        Op::Not => Spv::Not,
        Op::And => Spv::BitwiseAnd,
        Op::Or => Spv::BitwiseOr,
        Op::Xor => Spv::BitwiseXor,
        Op::Shl => Spv::ShiftLeftLogical,
        Op::UShr => Spv::ShiftRightLogical,
        Op::SShr => Spv::ShiftRightArithmetic,
        Op::BitCount => Spv::BitCount,
        Op::BitReverse => Spv::BitReverse,
        Op::BitInsert => Spv::BitFieldInsert,
        Op::UBitExtract => Spv::BitFieldUExtract,
        Op::SBitExtract => Spv::BitFieldSExtract,
        Op::IEq => Spv::IEqual,
        Op::INe => Spv::INotEqual,
        Op::ULt => Spv::ULessThan,
        Op::ULe => Spv::ULessThanEqual,
        Op::SLt => Spv::SLessThan,
        Op::SLe => Spv::SLessThanEqual,
        Op::FNeg => Spv::FNegate,
        Op::FAdd => Spv::FAdd,
        Op::FSub => Spv::FSub,
        Op::FMul => Spv::FMul,
        Op::FDiv => Spv::FDiv,
        Op::FEq => Spv::FOrdEqual,
        Op::FNe => Spv::FUnordNotEqual,
        Op::FLt => Spv::FOrdLessThan,
        Op::FLe => Spv::FOrdLessThanEqual,
        Op::IsNan => Spv::IsNan,
        Op::FToS => Spv::ConvertFToS,
        Op::FToU => Spv::ConvertFToU,
        Op::SToF => Spv::ConvertSToF,
        Op::UToF => Spv::ConvertUToF,
        Op::Widen | Op::Narrow | Op::ToHalf | Op::FromHalf => Spv::FConvert,
        _ => return None,
    })
}

fn extended_instruction(op: Op) -> Option<Glsl> {
    Some(match op {
        Op::UMin | Op::Confine => Glsl::UMin,
        Op::UMax => Glsl::UMax,
        Op::SMin => Glsl::SMin,
        Op::SMax => Glsl::SMax,
        Op::FindLsb => Glsl::FindILsb,
        Op::UFindMsb => Glsl::FindUMsb,
        Op::SFindMsb => Glsl::FindSMsb,
        Op::FAbs => Glsl::FAbs,
        Op::Fma => Glsl::Fma,
        Op::FMin => Glsl::NMin,
        Op::FMax => Glsl::NMax,
        Op::Saturate => Glsl::NClamp,
        Op::Floor => Glsl::Floor,
        Op::Ceil => Glsl::Ceil,
        Op::Trunc => Glsl::Trunc,
        Op::RoundEven => Glsl::RoundEven,
        Op::Fract => Glsl::Fract,
        Op::Sqrt => Glsl::Sqrt,
        Op::Rsqrt => Glsl::InverseSqrt,
        Op::Exp2 => Glsl::Exp2,
        Op::Log2 => Glsl::Log2,
        Op::Sin => Glsl::Sin,
        Op::Cos => Glsl::Cos,
        Op::Tan => Glsl::Tan,
        Op::Asin => Glsl::Asin,
        Op::Acos => Glsl::Acos,
        Op::Atan => Glsl::Atan,
        Op::Sinh => Glsl::Sinh,
        Op::Cosh => Glsl::Cosh,
        Op::Tanh => Glsl::Tanh,
        _ => return None,
    })
}
