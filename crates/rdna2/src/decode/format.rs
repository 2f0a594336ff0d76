//! The encodings, which an instruction's leading bits tell apart.

use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Format {
    Sop2,
    Sopk,
    Sop1,
    Sopc,
    Sopp,
    Smem,
    Vop2,
    Vop1,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Scratch,
    Global,
    Exp,
}

impl Format {
    pub(super) fn of(word: u32) -> Option<Self> {
        Some(match word >> 23 {
            0x000..=0x0f7 => Self::Vop2,
            0x0f8..=0x0fb => Self::Vopc,
            0x0fc..=0x0ff => Self::Vop1,
            0x100..=0x15f => Self::Sop2,
            0x160..=0x17c => Self::Sopk,
            0x17d => Self::Sop1,
            0x17e => Self::Sopc,
            0x17f => Self::Sopp,
            0x198 => Self::Vop3p,
            _ => match (word >> 26, word >> 14 & 3) {
                (0x32, _) => Self::Vintrp,
                (0x35, _) => Self::Vop3,
                (0x36, _) => Self::Ds,
                (0x37, 0) => Self::Flat,
                (0x37, 1) => Self::Scratch,
                (0x37, 2) => Self::Global,
                (0x38, _) => Self::Mubuf,
                (0x3a, _) => Self::Mtbuf,
                (0x3c, _) => Self::Mimg,
                (0x3d, _) => Self::Smem,
                (0x3e, _) => Self::Exp,
                _ => return None,
            },
        })
    }

    /// How many words come before any literal, SDWA, DPP or further address.
    pub(super) fn words(self) -> usize {
        use Format::*;
        match self {
            Sop2 | Sopk | Sop1 | Sopc | Sopp | Vop2 | Vop1 | Vopc | Vintrp => 1,
            _ => 2,
        }
    }

    /// The opcode's number, from an instruction's first 64 bits.
    pub(super) fn number(self, word: u64) -> u32 {
        let bits = |first: u32, count: u32| (word >> first) as u32 & ((1 << count) - 1);
        match self {
            Self::Sop2 => bits(23, 7),
            Self::Sopk => bits(23, 5),
            Self::Sop1 => bits(8, 8),
            Self::Sopc | Self::Sopp | Self::Vop3p => bits(16, 7),
            Self::Smem | Self::Ds | Self::Mubuf => bits(18, 8),
            Self::Vop2 => bits(25, 6),
            Self::Vop1 => bits(9, 8),
            Self::Vopc => bits(17, 8),
            Self::Vop3 => bits(16, 10),
            Self::Vintrp => bits(16, 2),
            Self::Mtbuf => bits(16, 3) | bits(53, 1) << 3,
            Self::Mimg => bits(18, 7) | bits(0, 1) << 7,
            Self::Flat | Self::Scratch | Self::Global => bits(18, 7),
            Self::Exp => 0,
        }
    }
}
