//! One instruction's tokens.

use shaderd_guest::Failure;

use super::{Opcode, Operand, Tokens, bits};

/// An instruction whose operands are not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: Opcode,
    /// Bytes from the start of the container.
    pub offset: u32,
    /// The opcode token, whose bits 11 to 23 each opcode uses in its own way.
    pub token: u32,
    /// Immediate texel offsets, -8 to 7.
    pub texel_offset: [i8; 3],
    /// What Shader Model 5 repeats of the declaration of its resource. Zeros if it does not.
    pub view: ViewKind,
    /// `fcall` only: which entry of a function table.
    pub call_site: u32,
    body: Tokens<'a>,
}

/// A `t` or `u` register's type, in the bytecode's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewKind {
    pub dimension: u8,
    /// Of the first component.
    pub return_type: u8,
    pub stride: u16,
}

impl ViewKind {
    pub const RAW: u8 = 11;
    pub const STRUCTURED: u8 = 12;
}

impl<'a> Instruction<'a> {
    pub const MAX_OPERANDS: usize = 8;

    #[inline]
    pub fn decode(tokens: &mut Tokens<'a>) -> Result<Self, Failure> {
        let offset = tokens.offset();
        let token = tokens.read()?;
        let number = bits(token, 0, 11);
        let opcode = Opcode::from_repr(number)
            .ok_or_else(|| Failure::malformed(format!("unknown opcode {number}")).at(offset))?;
        let mut instruction = Self {
            opcode,
            offset,
            token,
            texel_offset: [0; 3],
            view: ViewKind::default(),
            call_site: 0,
            body: Tokens::default(),
        };
        instruction.read_body(tokens).map_err(|failure| instruction.blame(failure))?;
        Ok(instruction)
    }

    fn read_body(&mut self, tokens: &mut Tokens<'a>) -> Result<(), Failure> {
        // These can be too long for the opcode token, and then have their length in the next.
        let is_data = match self.opcode {
            Opcode::Customdata => true,
            Opcode::DclFunctionBody | Opcode::DclFunctionTable | Opcode::DclInterface => {
                self.flag(31)
            }
            _ => false,
        };
        let length = if is_data {
            tokens.read()?.checked_sub(2)
        } else {
            bits(self.token, 24, 7).checked_sub(1)
        };
        let length =
            length.ok_or_else(|| Failure::malformed("the instruction's length is too small"))?;
        self.body = tokens.split_off(length as usize)?;

        let mut last = self.token;
        while !is_data && bits(last, 31, 1) != 0 {
            last = self.body.read()?;
            match bits(last, 0, 6) {
                1 => {
                    self.texel_offset =
                        [9, 13, 17].map(|first| (bits(last, first, 4) as i8) << 4 >> 4)
                }
                2 => {
                    self.view.dimension = bits(last, 6, 5) as u8;
                    self.view.stride = bits(last, 11, 12) as u16;
                }
                3 => self.view.return_type = bits(last, 6, 4) as u8,
                _ => {}
            }
        }
        if self.opcode == Opcode::Fcall {
            self.call_site = self.body.read()?;
        }
        Ok(())
    }

    /// Fills in as many default `operands` as the opcode has, and returns the tokens after them.
    pub fn read_operands(
        &self,
        operands: &mut [Operand<'a>; Instruction::MAX_OPERANDS],
    ) -> Result<Tokens<'a>, Failure> {
        let mut tokens = self.body;
        for operand in &mut operands[..self.opcode.operand_count()] {
            operand.decode(&mut tokens, 0)?;
        }
        Ok(tokens)
    }

    pub fn flag(&self, bit: u32) -> bool {
        bits(self.token, bit, 1) != 0
    }

    /// Puts this instruction's name and offset on a failure.
    pub fn blame(&self, failure: Failure) -> Failure {
        failure.at(self.offset).in_instruction(self.opcode.mnemonic())
    }
}
