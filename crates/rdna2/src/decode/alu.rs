//! The operands and modifiers of ALU instructions, the same way for every encoding.

use shaderd_guest::Failure;
use strum::FromRepr;

use super::operand::{EXEC, FIRST_VECTOR, LITERAL, NULL, VCC};
use super::{Extension, Format, Instruction, Opcode, Operand, Scalar, Type, Vector};

/// A part of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Select {
    /// The first bit, and how many there are.
    pub fn field(self) -> (u32, u32) {
        match self {
            Self::Word0 => (0, 16),
            Self::Word1 => (16, 16),
            Self::Dword => (0, 32),
            byte => (8 * byte as u32, 8),
        }
    }
}

/// What becomes of the rest of a register when a part of it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr)]
pub enum Unused {
    #[default]
    Zero,
    /// The bits above are the sign, and those below are zero.
    SignExtend,
    Preserve,
}

/// In the order in which they apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceModifiers {
    pub select: Select,
    pub sign_extend: bool,
    pub abs: bool,
    pub neg: bool,
}

/// In the order in which they apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResultModifiers {
    /// 1 doubles, 2 quadruples and 3 halves.
    pub omod: u8,
    pub clamp: bool,
    pub select: Select,
    pub unused: Unused,
}

/// How VOP3P reads a source, for the low and for the high half of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedModifiers {
    /// Whether the source's high half is read.
    pub op_sel: [bool; 2],
    pub neg: [bool; 2],
}

/// Which lane the first source is read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dpp {
    Dpp16 {
        control: u16,
        row_mask: u8,
        bank_mask: u8,
        bound_ctrl: bool,
        fetch_inactive: bool,
    },
    /// Three bits for each lane of a group of eight.
    Dpp8 {
        lanes: u32,
        fetch_inactive: bool,
    },
}

impl Instruction {
    /// The first register of the result.
    #[inline]
    pub fn destination(self) -> Operand {
        Operand::decode(self.operands[3].into(), 0)
    }

    /// Where the lane mask goes that some vector instructions have as a second result.
    pub fn carry_out(self) -> Option<Operand> {
        let code = if self.format == Format::Vop3 { self.bits(8, 7) } else { VCC };
        matches!(self.opcode, Opcode::Vector(opcode) if opcode.carries_out())
            .then(|| Operand::decode(code, 0))
    }

    /// The first register of one of the row's sources, whether it has a field or is implied.
    #[inline]
    pub fn source(self, index: usize) -> Operand {
        match self.operands[..3].get(index) {
            Some(&code) => Operand::decode(code.into(), self.literal),
            None => Operand::VCC,
        }
    }

    pub(super) fn find_operands(&mut self) {
        let destination = self.destination_code();
        let mut sources = self.source_codes(destination);
        self.literal = self.word_after_fields();
        match self.opcode {
            Opcode::Vector(opcode) if opcode.accumulates() => sources[2] = destination,
            Opcode::Vector(opcode) => {
                opcode.literal_source().into_iter().for_each(|index| sources[index] = LITERAL)
            }
            Opcode::Scalar(Scalar::s_setreg_imm32_b32) => {}
            _ if self.format != Format::Sopk => {}
            _ => {
                let ty = self.row.sources.get(usize::from(sources[0] != LITERAL));
                let is_signed = ty == Some(&Type::I32);
                self.literal = if is_signed { self.signed(0, 16) as u32 } else { self.bits(0, 16) };
            }
        }
        let [x, y, z] = sources;
        self.operands = [x as u16, y as u16, z as u16, destination as u16];
    }

    fn vector(self, first: u32) -> u32 {
        FIRST_VECTOR + self.bits(first, 8)
    }

    fn destination_code(self) -> u32 {
        match (self.opcode, self.format) {
            (Opcode::Compare(compare), _) if compare.writes_exec() => EXEC,
            (_, Format::Vopc) if self.extension == Extension::Sdwa && self.flag(47) => {
                self.bits(40, 7)
            }
            (_, Format::Vopc) => VCC,
            (Opcode::Compare(_) | Opcode::Vector(Vector::v_readlane_b32), _) => self.bits(0, 7),
            (Opcode::Vector(Vector::v_readfirstlane_b32), _) => self.bits(17, 7),
            (_, Format::Sop1 | Format::Sop2 | Format::Sopk) => self.bits(16, 7),
            (_, Format::Vop1 | Format::Vop2) => self.vector(17),
            (_, Format::Vop3 | Format::Vop3p) => self.vector(0),
            (_, Format::Vintrp) => self.vector(18),
            _ => NULL,
        }
    }

    fn source_codes(self, destination: u32) -> [u32; 3] {
        use Scalar::*;
        match (self.format, self.opcode) {
            (Format::Vop1 | Format::Vop2 | Format::Vopc, _) => self.short_sources(),
            (Format::Vop3, Opcode::Interp(_)) => {
                let accumulates = self.row.format == Format::Vintrp;
                [self.bits(41, 9), if accumulates { destination } else { self.bits(50, 9) }, NULL]
            }
            (Format::Vop3 | Format::Vop3p, _) => {
                [self.bits(32, 9), self.bits(41, 9), self.bits(50, 9)]
            }
            (Format::Vintrp, _) => [self.vector(0), destination, NULL],
            (Format::Sop1, _) => [self.bits(0, 8), destination, NULL],
            (Format::Sop2 | Format::Sopc, _) => [self.bits(0, 8), self.bits(8, 8), NULL],
            (_, Opcode::Scalar(s_setreg_imm32_b32 | s_movk_i32 | s_cmovk_i32)) => {
                [LITERAL, destination, NULL]
            }
            (Format::Sopk, _) => [destination, LITERAL, NULL],
            _ => [NULL; 3],
        }
    }

    fn short_sources(self) -> [u32; 3] {
        let is_sdwa = self.extension == Extension::Sdwa;
        let first = match self.extension {
            Extension::None => self.bits(0, 9),
            _ if is_sdwa && self.flag(55) => self.bits(32, 8),
            _ => self.vector(32),
        };
        let second = if is_sdwa && self.flag(63) { self.bits(9, 8) } else { self.vector(9) };
        // Where a literal comes between, the second field is the third source.
        [first, second, if self.row.sources.get(2) == Some(&Type::Mask) { VCC } else { second }]
    }

    /// Whether it has no modifier on any source or on its result, other than what its types imply.
    pub fn is_unmodified(self) -> bool {
        match self.format {
            Format::Vop3 => self.bits(8, 8) | self.bits(59, 5) == 0,
            format => format != Format::Vop3p && self.extension == Extension::None,
        }
    }

    /// VOP3's four bits that pick high halves: of each source, and of the destination.
    pub fn op_sel(self) -> u32 {
        if self.format == Format::Vop3 && self.carry_out().is_none() { self.bits(11, 4) } else { 0 }
    }

    /// VOP3P has `packed_modifiers` instead.
    pub fn source_modifiers(self, index: usize) -> SourceModifiers {
        let n = index as u32;
        let plain = SourceModifiers::default();
        match (self.format, self.extension, index) {
            (Format::Vop3, ..) => {
                // An interpolation's first field is the attribute.
                let field = n + u32::from(matches!(self.opcode, Opcode::Interp(_)));
                let ty = self.row.sources.get(index);
                let high = self.op_sel() >> field & 1 != 0 && ty.is_some_and(|ty| ty.is_half());
                SourceModifiers {
                    select: if high { Select::Word1 } else { Select::Dword },
                    abs: self.carry_out().is_none() && self.flag(8 + field),
                    neg: field < 3 && self.flag(61 + field),
                    ..plain
                }
            }
            (_, Extension::Sdwa, 0 | 1) => SourceModifiers {
                select: self.select(48 + 8 * n).unwrap_or_default(),
                sign_extend: self.flag(51 + 8 * n),
                neg: self.flag(52 + 8 * n),
                abs: self.flag(53 + 8 * n),
            },
            (_, Extension::Dpp16, 0 | 1) => {
                SourceModifiers { neg: self.flag(52 + 2 * n), abs: self.flag(53 + 2 * n), ..plain }
            }
            _ => plain,
        }
    }

    /// A 16-bit result goes to one half, and leaves the other as it is, unless SDWA says otherwise.
    pub fn result_modifiers(self) -> ResultModifiers {
        let mut modifiers = ResultModifiers::default();
        if self.row.destination.is_some_and(Type::is_half) {
            let high =
                self.op_sel() & 8 != 0 || self.opcode == Opcode::Vector(Vector::v_fma_mixhi_f16);
            modifiers.select = if high { Select::Word1 } else { Select::Word0 };
            modifiers.unused = Unused::Preserve;
        }
        match (self.format, self.extension) {
            (Format::Vop3, _) => {
                ResultModifiers { omod: self.bits(59, 2) as u8, clamp: self.flag(15), ..modifiers }
            }
            (Format::Vop3p, _) => ResultModifiers { clamp: self.flag(15), ..modifiers },
            (Format::Vop1 | Format::Vop2, Extension::Sdwa) => ResultModifiers {
                omod: self.bits(46, 2) as u8,
                clamp: self.flag(45),
                select: self.select(40).unwrap_or_default(),
                unused: self.unused().unwrap_or_default(),
            },
            _ => modifiers,
        }
    }

    /// For `v_fma_mix*`, `op_sel[1]` says that the source is a half, and `neg[1]` means abs.
    pub fn packed_modifiers(self, index: usize) -> PackedModifiers {
        let n = index as u32;
        if self.format != Format::Vop3p {
            let neg = self.source_modifiers(index).neg;
            return PackedModifiers { op_sel: [false, true], neg: [neg; 2] };
        }
        PackedModifiers {
            op_sel: [self.flag(11 + n), self.flag([59, 60, 14][index])],
            neg: [self.flag(61 + n), self.flag(8 + n)],
        }
    }

    pub fn dpp(self) -> Option<Dpp> {
        match self.extension {
            Extension::Dpp16 => Some(Dpp::Dpp16 {
                control: self.bits(40, 9) as u16,
                row_mask: self.bits(60, 4) as u8,
                bank_mask: self.bits(56, 4) as u8,
                bound_ctrl: self.flag(51),
                fetch_inactive: self.flag(50),
            }),
            Extension::Dpp8 => {
                Some(Dpp::Dpp8 { lanes: self.bits(40, 24), fetch_inactive: self.byte(0) == 0xea })
            }
            _ => None,
        }
    }

    fn select(self, first: u32) -> Option<Select> {
        Select::from_repr(self.bits(first, 3) as usize)
    }

    fn unused(self) -> Option<Unused> {
        Unused::from_repr(self.bits(43, 2) as usize)
    }

    /// Refuses the SDWA and DPP forms that mean nothing.
    pub(super) fn check_extension(self) -> Result<(), Failure> {
        let row = self.row;
        let wide = row.sources.iter().chain(&row.destination).any(|ty| ty.words() > 1);
        let literal = (0..row.sources.len()).any(|n| matches!(self.source(n), Operand::Literal(_)));
        if wide || literal {
            return Err(Failure::malformed("SDWA and DPP take no 64-bit operand and no literal"));
        }
        let sources =
            (0..row.sources.len().min(2) as u32).all(|n| self.select(48 + 8 * n).is_some());
        let result = self.format == Format::Vopc || self.select(40).and(self.unused()).is_some();
        if self.extension == Extension::Sdwa && !(sources && result) {
            return Err(Failure::malformed("an SDWA field has a reserved value"));
        }
        Ok(())
    }
}
