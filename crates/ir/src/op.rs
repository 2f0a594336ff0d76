//! The operations: one table row each, with what they take, give and do.

use strum::{FromRepr, VariantArray};

/// What an operand or result must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Void,
    Bool,
    /// A 32-bit integer.
    Int,
    F16,
    F32,
    F64,
    /// A float of any width, the same throughout the instruction.
    Float,
    /// Any type, the same throughout the instruction.
    Any,
    /// One to four 32-bit integers.
    Ints,
    /// One to four 32-bit floats.
    Floats,
    /// What the instruction's resource, port or variable holds.
    Data,
    Handle,
    /// Like [`Form::Ints`], or [`Value::ABSENT`](crate::Value::ABSENT).
    MaybeInts,
    /// Like [`Form::Floats`], or [`Value::ABSENT`](crate::Value::ABSENT).
    MaybeFloats,
}

/// What a pass may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Belongs to no block, and is available everywhere.
    Floating,
    /// Depends on its operands alone: equal ones can be merged.
    Pure,
    /// Depends on where it stands, on memory or on other lanes: it can only be dropped if unused.
    Pinned,
    /// Must run.
    Visible,
}

macro_rules! ops {
    ($($(#[$doc:meta])* $name:ident $text:literal ($($operand:ident)*) $result:ident $effect:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
        pub enum Op {
            $($(#[$doc])* $name,)*
        }

        const ROWS: &[Row] = &[$(Row {
            name: $text,
            operands: &[$(Form::$operand),*],
            result: Form::$result,
            effect: Effect::$effect,
        },)*];
    };
}

struct Row {
    name: &'static str,
    operands: &'static [Form],
    result: Form,
    effect: Effect,
}

ops! {
    /// An optional operand that is left out.
    Absent "absent" () Void Floating,
    /// The immediate is the bits.
    Const "const" () Data Floating,
    Undef "undef" () Data Floating,
    /// The immediate is a [`ResourceId`](crate::ResourceId).
    Handle "handle" () Handle Floating,
    /// Stands for the value in its immediate, within a pass only.
    Alias "alias" () Data Floating,

    /// A front end's own instruction, which it lifts once the operands are in SSA form. It takes
    /// any number of them, and only the front end knows what the immediate means.
    Deferred "deferred" () Data Pinned,
    DeferredEffect "deferred_effect" () Data Visible,

    /// Reads the [`Variable`](crate::Variable) in the immediate.
    Get "get" () Data Pinned,
    Set "set" (Data) Void Visible,
    /// Takes one operand for each predecessor of its block, in their order.
    Phi "phi" () Any Pinned,
    Select "select" (Bool Any Any) Any Pure,
    /// Takes two to four 32-bit operands. It stays beside its user, which decides their type.
    Vector "vector" () Data Pinned,
    /// The immediate is the component.
    Extract "extract" (Data) Data Pure,
    /// A double from its low and high words.
    Pack "pack" (Int Int) F64 Pure,
    Low "low" (F64) Int Pure,
    High "high" (F64) Int Pure,

    BoolNot "bool_not" (Bool) Bool Pure,
    BoolAnd "bool_and" (Bool Bool) Bool Pure,
    BoolOr "bool_or" (Bool Bool) Bool Pure,
    BoolXor "bool_xor" (Bool Bool) Bool Pure,

    INeg "ineg" (Int) Int Pure,
    IAdd "iadd" (Int Int) Int Pure,
    ISub "isub" (Int Int) Int Pure,
    IMul "imul" (Int Int) Int Pure,
    UMulHigh "umul_high" (Int Int) Int Pure,
    SMulHigh "smul_high" (Int Int) Int Pure,
    /// The divisor must not be 0.
    UDiv "udiv" (Int Int) Int Pure,
    URem "urem" (Int Int) Int Pure,
    /// Of unsigned integers of 64 bits, each as two words.
    LongDivide "long_divide" (Ints Ints) Ints Pure,
    UMin "umin" (Int Int) Int Pure,
    /// Keeps an address inside an array, whose last is the second operand, a constant. One that is
    /// outside becomes any that is inside, or else its access gives zero and does nothing.
    Confine "confine" (Int Int) Int Pure,
    UMax "umax" (Int Int) Int Pure,
    SMin "smin" (Int Int) Int Pure,
    SMax "smax" (Int Int) Int Pure,
    Not "not" (Int) Int Pure,
    And "and" (Int Int) Int Pure,
    Or "or" (Int Int) Int Pure,
    Xor "xor" (Int Int) Int Pure,
    /// Shifts by 32 or more give any value.
    Shl "shl" (Int Int) Int Pure,
    UShr "ushr" (Int Int) Int Pure,
    SShr "sshr" (Int Int) Int Pure,
    BitCount "bit_count" (Int) Int Pure,
    BitReverse "bit_reverse" (Int) Int Pure,
    /// Bit searches count from bit 0, and give -1 if they find nothing.
    FindLsb "find_lsb" (Int) Int Pure,
    UFindMsb "ufind_msb" (Int) Int Pure,
    SFindMsb "sfind_msb" (Int) Int Pure,
    /// Base, field, offset, width. A field that runs past bit 31 gives any value.
    BitInsert "bit_insert" (Int Int Int Int) Int Pure,
    /// Base, offset, width.
    UBitExtract "ubit_extract" (Int Int Int) Int Pure,
    SBitExtract "sbit_extract" (Int Int Int) Int Pure,
    IEq "ieq" (Int Int) Bool Pure,
    INe "ine" (Int Int) Bool Pure,
    ULt "ult" (Int Int) Bool Pure,
    ULe "ule" (Int Int) Bool Pure,
    SLt "slt" (Int Int) Bool Pure,
    SLe "sle" (Int Int) Bool Pure,

    FNeg "fneg" (Float) Float Pure,
    FAbs "fabs" (Float) Float Pure,
    /// On these five, an immediate of 1 forbids fusing and reordering.
    FAdd "fadd" (Float Float) Float Pure,
    FSub "fsub" (Float Float) Float Pure,
    FMul "fmul" (Float Float) Float Pure,
    FDiv "fdiv" (Float Float) Float Pure,
    /// May round once or twice.
    Fma "fma" (Float Float Float) Float Pure,
    /// A NaN loses to a number.
    FMin "fmin" (Float Float) Float Pure,
    FMax "fmax" (Float Float) Float Pure,
    /// Clamps to 0..=1, and NaN to 0.
    Saturate "saturate" (Float) Float Pure,
    Floor "floor" (Float) Float Pure,
    Ceil "ceil" (Float) Float Pure,
    Trunc "trunc" (Float) Float Pure,
    RoundEven "round_even" (Float) Float Pure,
    Fract "fract" (Float) Float Pure,
    Sqrt "sqrt" (Float) Float Pure,
    Rsqrt "rsqrt" (Float) Float Pure,
    Exp2 "exp2" (F32) F32 Pure,
    Log2 "log2" (F32) F32 Pure,
    Sin "sin" (F32) F32 Pure,
    Cos "cos" (F32) F32 Pure,
    Tan "tan" (F32) F32 Pure,
    Asin "asin" (F32) F32 Pure,
    Acos "acos" (F32) F32 Pure,
    Atan "atan" (F32) F32 Pure,
    Sinh "sinh" (F32) F32 Pure,
    Cosh "cosh" (F32) F32 Pure,
    Tanh "tanh" (F32) F32 Pure,
    /// Only `FNe` is true of a NaN.
    FEq "feq" (Float Float) Bool Pure,
    FNe "fne" (Float Float) Bool Pure,
    FLt "flt" (Float Float) Bool Pure,
    FLe "fle" (Float Float) Bool Pure,
    IsNan "is_nan" (Float) Bool Pure,

    /// Rounds toward zero. A float that does not fit gives any value.
    FToS "f_to_s" (Float) Int Pure,
    FToU "f_to_u" (Float) Int Pure,
    SToF "s_to_f" (Int) Float Pure,
    UToF "u_to_f" (Int) Float Pure,
    Widen "widen" (F32) F64 Pure,
    Narrow "narrow" (F64) F32 Pure,
    /// Reads the low 16 bits as a half.
    HalfToF "half_to_f" (Int) F32 Pure,
    ToHalf "to_half" (F32) F16 Pure,
    FromHalf "from_half" (F16) F32 Pure,
    /// From the low 16 bits.
    HalfOfBits "half_of_bits" (Int) F16 Pure,
    BitsOfHalf "bits_of_half" (F16) Int Pure,

    /// The immediate is a [`PortId`](crate::PortId), and the operand indexes its vertices, then its
    /// array: a word for each of the two that it has.
    Input "input" (MaybeInts) Data Pure,
    Output "output" (MaybeInts Data) Void Visible,
    /// What an invocation of this patch has written to an output.
    ReadOutput "read_output" (MaybeInts) Data Pinned,
    /// The immediate is the stream. All outputs are undefined after a vertex.
    EmitVertex "emit_vertex" () Void Visible,
    EndPrimitive "end_primitive" () Void Visible,
    InputAtCentroid "input_at_centroid" () Floats Pinned,
    InputAtSample "input_at_sample" (Int) Floats Pinned,
    /// The operand is an offset from the pixel's centre, in pixels.
    InputAtOffset "input_at_offset" (Floats) Floats Pinned,
    /// The immediate is a [`RuntimeValue`](shaderd_guest::RuntimeValue).
    Runtime "runtime" () Int Pure,
    /// The immediate is a [`Derivative`].
    Derivative "derivative" (F32) F32 Pinned,
    /// Drops the fragment's outputs and later stores. It runs on, for its neighbours' derivatives.
    Discard "discard" () Void Visible,

    /// One of an array of descriptors, which is the immediate. It stays beside its user. The index
    /// must be the same throughout a draw or work group.
    Element "element" (Int) Handle Pinned,
    NonUniformElement "non_uniform_element" (Int) Handle Pinned,
    /// Reads what never changes: address, level, sample. An address counts vectors in a uniform
    /// buffer, texels in an image, and words elsewhere. Outside a bound resource, reads give zeros
    /// and writes do nothing. An address outside any other resource is the front end's fault.
    Fetch "fetch" (Handle Ints MaybeInts MaybeInts) Data Pure,
    Load "load" (Handle Ints) Data Pinned,
    Store "store" (Handle Ints Data) Void Visible,
    /// Address, value, comparand. The immediate is an [`Atomic`]. Gives the old value.
    ///
    /// Two words at an even address are one integer of 64 bits. A shared array that is once seen so
    /// must be so in all of its loads and stores.
    Atomic "atomic" (Handle Ints Ints MaybeInts) Ints Visible,
    /// One past the last address, at a level.
    Size "size" (Handle MaybeInts) Ints Pure,
    Levels "levels" (Handle) Int Pure,
    Samples "samples" (Handle) Int Pure,
    /// Image, sampler, coordinates, constant offset, depth reference, level, bias, two gradients.
    /// A least level may follow, unless there is a level.
    Sample "sample" (Handle Handle Floats MaybeInts MaybeFloats MaybeFloats MaybeFloats MaybeFloats MaybeFloats MaybeFloats) Data Pinned,
    /// Image, sampler, coordinates, offset, depth reference. The immediate is the component.
    Gather "gather" (Handle Handle Floats MaybeInts MaybeFloats) Data Pure,
    /// The level that a sample would read, clamped and not.
    QueryLod "query_lod" (Handle Handle Floats) Floats Pinned,

    /// The immediate is a [`Barrier`].
    Barrier "barrier" () Void Visible,
    /// Between these two, overlapping fragments run in the order of their primitives.
    BeginInterlock "begin_interlock" () Void Visible,
    EndInterlock "end_interlock" () Void Visible,
    /// A bit for each active lane of the subgroup whose operand is true, in four words.
    Ballot "ballot" (Bool) Ints Pinned,
    /// The first operand as an active lane, the second, holds it.
    Shuffle "shuffle" (Int Int) Int Pinned,
    /// The operand as the first active lane holds it.
    FirstLane "first_lane" (Int) Int Pinned,
    /// The immediate is the operation that combines the active lanes' operands, and [`Op::PREFIX`].
    Reduce "reduce" (Int) Int Pinned,
    FReduce "freduce" (Float) Float Pinned,
    /// How many lanes a ballot has. The immediate may be [`Op::PREFIX`].
    BallotCount "ballot_count" (Ints) Int Pinned,
    /// The first lane of a ballot, which must have one.
    BallotFirst "ballot_first" (Ints) Int Pinned,
    /// The operand in the lane of the quad whose number differs by the immediate's bits.
    QuadSwap "quad_swap" (Int) Int Pinned,
    /// The operand in the lane of the quad that the immediate names.
    QuadLane "quad_lane" (Int) Int Pinned,
    /// These three speak of a guest's wave, whose width is the immediate. Wave lowering removes them.
    WaveLane "wave_lane" () Int Pure,
    WaveBallot "wave_ballot" (Bool) Ints Pinned,
    WaveShuffle "wave_shuffle" (Int Int) Int Pinned,
    /// A cycle count, in two words.
    Clock "clock" () Ints Pinned,
}

impl Op {
    /// In the immediate of a `Fetch`, `Load`, `Sample` or `Gather` of an image: it gives no texel,
    /// but 1 if one that it reads is not resident, and else 0. Right before the same access
    /// without this, it costs nothing.
    pub const PROBE: u64 = 1 << 8;
    /// In the immediate of a reduction: only the lanes before this one count.
    pub const PREFIX: u64 = 1 << 8;

    /// The operation in the immediate of a `Reduce` or an `FReduce`.
    pub fn of_reduction(imm: u64) -> Self {
        Self::VARIANTS[(imm & !Self::PREFIX) as usize]
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// Empty for `Phi`, `Vector` and the deferred ones, which take any number.
    pub fn operands(self) -> &'static [Form] {
        ROWS[self as usize].operands
    }

    pub fn result(self) -> Form {
        ROWS[self as usize].result
    }

    pub fn effect(self) -> Effect {
        ROWS[self as usize].effect
    }

    /// Whether the immediate says "precise".
    pub fn can_be_precise(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::Fma)
    }

    pub(crate) fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, BoolAnd | BoolOr | BoolXor | And | Or | Xor | IEq | INe | FEq | FNe)
            || matches!(
                self,
                IAdd | IMul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | FAdd | FMul
            )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u64)]
pub enum Atomic {
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u64)]
pub enum Derivative {
    CoarseX,
    CoarseY,
    FineX,
    FineY,
}

/// What a barrier orders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// The whole work group, or patch, waits here.
    pub wait: bool,
    pub shared_memory: bool,
    /// Buffers and images, as the work group sees them.
    pub group_memory: bool,
    /// Buffers and images, as the whole device sees them.
    pub device_memory: bool,
}

impl Barrier {
    pub fn to_immediate(self) -> u64 {
        let flags = [self.wait, self.shared_memory, self.group_memory, self.device_memory];
        flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u64::from(flag))
    }

    pub fn from_immediate(bits: u64) -> Self {
        let [wait, shared_memory, group_memory, device_memory] =
            [1, 2, 4, 8].map(|bit| bits & bit != 0);
        Self { wait, shared_memory, group_memory, device_memory }
    }
}
