//! One instruction of one to five words.

use shaderd_guest::Failure;

use super::operand::LITERAL;
use super::{Format, Opcode, Row, Scalar};

/// What the word after a VOP1, VOP2 or VOPC instruction is, when it is no literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    None,
    Sdwa,
    Dpp16,
    Dpp8,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub row: &'static Row,
    pub format: Format,
    pub extension: Extension,
    /// Bytes from the start of the shader.
    pub offset: u32,
    words: [u32; 5],
    length: u8,
    /// An ALU instruction's three sources and destination, each as a field of nine bits has it.
    pub(super) operands: [u16; 4],
    pub(super) literal: u32,
}

impl Instruction {
    #[inline]
    pub fn decode(code: &[u8], offset: u32) -> Result<Self, Failure> {
        let (rest, _) = code.get(offset as usize..).unwrap_or_default().as_chunks();
        let cut_off = |what| Failure::malformed(format!("the code ends {what}")).at(offset);
        if rest.is_empty() {
            return Err(cut_off("before its last instruction"));
        }
        let words = match rest.first_chunk() {
            Some(words) => words.map(u32::from_le_bytes),
            None => std::array::from_fn(|n| rest.get(n).copied().map_or(0, u32::from_le_bytes)),
        };
        let unknown =
            || Failure::malformed(format!("{:#010x} is no instruction", words[0])).at(offset);
        let format = Format::of(words[0]).ok_or_else(unknown)?;
        let number = format.number(u64::from(words[0]) | u64::from(words[1]) << 32);
        let opcode = Opcode::look_up(format, number).ok_or_else(unknown)?;
        let extension = match (format, words[0] & 0x1ff) {
            (Format::Vop1 | Format::Vop2 | Format::Vopc, code) => match code {
                0xe9 | 0xea => Extension::Dpp8,
                0xf9 => Extension::Sdwa,
                0xfa => Extension::Dpp16,
                _ => Extension::None,
            },
            _ => Extension::None,
        };
        let (row, operands, literal) = (opcode.row(), [0; 4], 0);
        let mut instruction =
            Self { opcode, row, format, extension, offset, words, length: 0, operands, literal };
        let length = format.words() + instruction.further_words();
        if length > rest.len() {
            return Err(instruction.blame(cut_off("inside an instruction")));
        }
        instruction.length = length as u8;
        instruction.words = std::array::from_fn(|n| if n < length { words[n] } else { 0 });
        instruction.find_operands();
        if extension != Extension::None {
            instruction.check_extension().map_err(|failure| instruction.blame(failure))?;
        }
        Ok(instruction)
    }

    fn further_words(self) -> usize {
        let sources = self.row.sources.len();
        let any_literal = |first: u32, width: u32, fields: usize| {
            (0..sources.min(fields) as u32).any(|n| self.bits(first + n * width, width) == LITERAL)
        };
        usize::from(match (self.opcode, self.format) {
            (_, Format::Mimg) => return self.bits(1, 2) as usize,
            _ if self.extension != Extension::None => true,
            (Opcode::Scalar(Scalar::s_setreg_imm32_b32), _) => true,
            (Opcode::Vector(opcode), _) if opcode.literal_source().is_some() => true,
            (Opcode::Interp(_), _) => false,
            (Opcode::Vector(opcode), Format::Vop3) if opcode.accumulates() => any_literal(32, 9, 2),
            (_, Format::Sop1) => any_literal(0, 8, 1),
            (_, Format::Sop2 | Format::Sopc) => any_literal(0, 8, 2),
            (_, Format::Vop1 | Format::Vop2 | Format::Vopc) => any_literal(0, 9, 1),
            (_, Format::Vop3 | Format::Vop3p) => any_literal(32, 9, 3),
            _ => false,
        })
    }

    pub fn words(&self) -> &[u32] {
        &self.words[..self.length.into()]
    }

    /// The offset of the next instruction.
    pub fn end(self) -> u32 {
        self.offset + 4 * u32::from(self.length)
    }

    /// Up to 32 of the first 64 bits, from bit `first` up.
    pub fn bits(self, first: u32, count: u32) -> u32 {
        let word = u64::from(self.words[0]) | u64::from(self.words[1]) << 32;
        (word >> first & ((1 << count) - 1)) as u32
    }

    pub fn signed(self, first: u32, count: u32) -> i32 {
        (self.bits(first, count) << (32 - count)) as i32 >> (32 - count)
    }

    pub fn flag(self, bit: u32) -> bool {
        self.bits(bit, 1) != 0
    }

    pub(super) fn byte(self, first: u32) -> u8 {
        self.bits(first, 8) as u8
    }

    pub(super) fn word_after_fields(self) -> u32 {
        self.words[self.format.words()]
    }

    /// The immediate of SOPP and SOPK.
    pub fn simm16(self) -> u16 {
        self.words[0] as u16
    }

    /// What `s_getreg` and `s_setreg` name: a register, its first bit, and how many bits.
    pub fn hardware_register(self) -> (u32, u32, u32) {
        (self.bits(0, 6), self.bits(6, 5), self.bits(11, 5) + 1)
    }

    /// Where a branch or `s_call_b64` leads, which may be outside the code.
    pub fn branch_target(self) -> i64 {
        i64::from(self.end()) + 4 * i64::from(self.simm16() as i16)
    }

    /// Puts this instruction's name and offset on a failure.
    pub fn blame(self, failure: Failure) -> Failure {
        failure.at(self.offset).in_instruction(self.opcode.mnemonic())
    }
}
