//! Calls, and the family that each `dx.op` operation belongs to.

use shaderd_guest::Failure;

use super::{Lifted, Lifter, Numeric, Operand, wrong_type};
use crate::decode::{Instruction, Operation, Type, TypeId};

/// A call of an operation.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub operation: Operation,
    /// As many as the operation takes, after its number.
    pub arguments: &'a [u32],
    pub result: TypeId,
    /// A bit for each member of the result that the code extracts.
    used: u8,
}

impl Call<'_> {
    pub fn uses(&self, member: usize) -> bool {
        self.used >> member & 1 != 0
    }
}

impl Lifter<'_, '_> {
    pub fn call(
        &mut self,
        i: &Instruction,
        result: TypeId,
        operands: &[u32],
    ) -> Lifted<Option<Operand>> {
        let (bitcode, frame) = (self.bitcode, self.frame());
        let Some(number) = bitcode.operation_number(frame.body, operands) else {
            let name = bitcode.text(bitcode.function(operands[0])?.name);
            // These speak only to an optimiser or a debugger.
            if name.starts_with(b"llvm.lifetime.") || name.starts_with(b"llvm.dbg.") {
                return Ok(None);
            }
            let arguments = operands[1..].iter().map(|&argument| self.operand(argument));
            let arguments = arguments.collect::<Lifted<Vec<_>>>()?;
            return self.expand(operands[0], &arguments);
        };
        let operation = Operation::from_repr(number)
            .ok_or_else(|| Failure::unsupported(format!("operation {number}")))?;
        if let Some(family) = operation.refusal() {
            return Err(Failure::unsupported(family));
        } else if operands.len() != 2 + operation.argument_count() {
            return Err(Failure::malformed("the operation has the wrong number of arguments"));
        }
        let used = i.result.map_or(0, |number| frame.used[number as usize]);
        self.operation(&Call { operation, arguments: &operands[2..], result, used })
    }

    /// The type of a result's first member, and its number of members.
    pub fn members(&mut self, c: &Call) -> Lifted<(Numeric, usize)> {
        let Type::Struct(members) = self.bitcode.ty(c.result)? else { return Err(wrong_type()) };
        let members = self.bitcode.numbers(members);
        Ok((self.numeric(*members.first().ok_or_else(wrong_type)?)?, members.len()))
    }

    fn operation(&mut self, c: &Call) -> Lifted<Option<Operand>> {
        use Operation::*;
        Ok(Some(match c.operation {
            LoadInput
            | LoadOutputControlPoint
            | LoadPatchConstant
            | EvalSnapped
            | EvalSampleIndex
            | EvalCentroid
            | AttributeAtVertex => self.load_input(c)?.into(),
            SampleIndex
            | Coverage
            | InnerCoverage
            | ThreadId
            | GroupId
            | ThreadIdInGroup
            | FlattenedThreadIdInGroup
            | GSInstanceID
            | DomainLocation
            | OutputControlPointID
            | PrimitiveID
            | ViewID
            | IsHelperLane
            | CycleCounterLegacy => self.system_value(c)?,

            FAbs | Saturate | Frc | Sqrt | Rsqrt | RoundNe | RoundNi | RoundPi | RoundZ | Cos
            | Sin | Tan | Acos | Asin | Atan | Hcos | Hsin | Htan | Exp | Log => {
                self.float_function(c)?.into()
            }
            IsNaN | IsInf | IsFinite | IsNormal => self.classify(c)?.into(),
            FMax | FMin | FMad | Fma | Dot2 | Dot3 | Dot4 | Dot2AddHalf => {
                self.float_combination(c)?.into()
            }
            Bfrev | Countbits | FirstbitLo | FirstbitHi | FirstbitSHi => {
                self.bit_function(c)?.into()
            }
            IMax | IMin | UMax | UMin | IMad | UMad => self.integer_combination(c)?.into(),
            IMul | UMul | UDiv | UAddc | USubb => self.two_results(c)?,
            Msad | Ibfe | Ubfe | Bfi => self.bit_field(c)?.into(),
            Dot4AddI8Packed | Dot4AddU8Packed => self.packed_dot(c)?.into(),
            Pack4x8 => self.pack(c)?.into(),
            Unpack4x8 => self.unpack(c)?,
            MakeDouble | SplitDouble | BitcastI16toF16 | BitcastF16toI16 | BitcastI32toF32
            | BitcastF32toI32 | BitcastI64toF64 | BitcastF64toI64 | LegacyF32ToF16
            | LegacyF16ToF32 | LegacyDoubleToFloat | LegacyDoubleToSInt32
            | LegacyDoubleToUInt32 => self.conversion(c)?,

            CreateHandle | CreateHandleFromBinding | CreateHandleFromHeap | AnnotateHandle => {
                Operand::Handle(self.create_handle(c)?)
            }
            CBufferLoad => self.load_constant(c)?.into(),
            CBufferLoadLegacy => self.load_constants(c)?,
            BufferLoad | RawBufferLoad => self.load_buffer(c)?,
            BufferUpdateCounter => self.update_counter(c)?.into(),
            AtomicBinOp | AtomicCompareExchange => self.view_atomic(c)?.into(),
            Sample | SampleBias | SampleLevel | SampleGrad | SampleCmp | SampleCmpLevelZero => {
                self.sample(c)?
            }
            TextureGather | TextureGatherCmp => self.gather(c)?,
            TextureLoad => self.load_texture(c)?,
            CalculateLOD => self.level_of_detail(c)?.into(),
            GetDimensions => self.dimensions(c)?,
            Texture2DMSGetSamplePosition | RenderTargetGetSamplePosition => {
                self.sample_position(c)?
            }
            RenderTargetGetSampleCount => self.target_samples().into(),
            CheckAccessFullyMapped => self.check_mapped(c)?.into(),

            DerivCoarseX | DerivCoarseY | DerivFineX | DerivFineY => self.derivative(c)?.into(),
            QuadReadLaneAt | QuadOp => self.quad(c)?.into(),
            WaveIsFirstLane
            | WaveGetLaneIndex
            | WaveGetLaneCount
            | WaveAnyTrue
            | WaveAllTrue
            | WaveActiveAllEqual
            | WaveActiveBallot
            | WaveReadLaneAt
            | WaveReadLaneFirst
            | WaveActiveOp
            | WaveActiveBit
            | WavePrefixOp
            | WaveAllBitCount
            | WavePrefixBitCount
            | WaveMatch
            | WaveMultiPrefixOp
            | WaveMultiPrefixBitCount => self.wave(c)?,
            _ => return self.effect(c).map(|()| None),
        }))
    }

    fn effect(&mut self, c: &Call) -> Lifted {
        use Operation::*;
        match c.operation {
            StoreOutput | StorePatchConstant => self.store_output(c),
            EmitStream | CutStream | EmitThenCutStream => self.emit(c),
            Discard => self.discard(c),
            BufferStore | RawBufferStore => self.store_buffer(c),
            TextureStore => {
                self.store_texel(c.arguments[0], &c.arguments[1..4], &c.arguments[4..8])
            }
            Barrier => self.barrier(c),
            _ => Err(Failure::internal("the operation is neither lifted nor refused")),
        }
    }
}
