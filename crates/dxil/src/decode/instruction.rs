//! The instructions of LLVM that DXIL allows.

use shaderd_guest::Failure;
use strum::{FromRepr, IntoStaticStr, VariantArray};

use super::{Decoded, Span, TypeId};

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub kind: Kind,
    /// Bytes from the start of the container.
    pub offset: u32,
    /// The numbers of values, unless the kind says otherwise.
    pub operands: Span,
    /// The number of the value that it gives.
    pub result: Option<u32>,
    /// It lacks the flags for fast math, or has `dx.precise`.
    pub precise: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Binary(Binary),
    Cast(Cast, TypeId),
    /// LLVM's predicate: below 16 for floats, and from 32 for integers.
    #[strum(serialize = "cmp")]
    Compare(u32),
    /// The value if true, the value if false, and the condition.
    Select,
    ExtractValue(u32),
    /// Pairs of a value and a block.
    Phi(TypeId),
    GetElementPtr {
        source: TypeId,
        in_bounds: bool,
    },
    /// The operand is a count.
    Alloca(TypeId),
    Load(TypeId),
    /// The pointer and the value.
    Store,
    AtomicRmw(Update),
    /// The pointer, what is expected there, and the new value.
    CmpXchg,
    Fence,
    /// With the result's type. The function is the first operand.
    Call(TypeId),
    Ret,
    /// A block, or two and the condition.
    Br,
    /// The selector, the default block, and pairs of a constant and a block.
    Switch,
    Unreachable,
}

/// Floats use the signed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Binary { Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor }

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Cast {
    Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt,
    PtrToInt, IntToPtr, BitCast, AddrSpaceCast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Update { Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin }

impl Cast {
    pub(super) fn decode(number: u32) -> Decoded<Self> {
        known(Self::from_repr, number, "cast")
    }
}

pub(super) fn known<T>(from: fn(usize) -> Option<T>, number: u32, what: &str) -> Decoded<T> {
    from(number as usize).ok_or_else(|| Failure::malformed(format!("unknown {what} {number}")))
}

impl Kind {
    pub fn mnemonic(self) -> &'static str {
        match self {
            Self::Binary(operator) => operator.into(),
            Self::Cast(cast, _) => cast.into(),
            Self::Compare(..32) => "fcmp",
            Self::Compare(_) => "icmp",
            other => other.into(),
        }
    }

    pub fn ends_block(self) -> bool {
        matches!(self, Self::Ret | Self::Br | Self::Switch | Self::Unreachable)
    }
}
