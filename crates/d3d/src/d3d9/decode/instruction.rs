//! One instruction's tokens.

use shaderd_guest::{Comparison, Failure};

use super::{Destination, Opcode, Source, Version};
use crate::decode::{Tokens, bits};

/// An instruction whose operands are not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: Opcode,
    /// Bytes from the version token.
    pub offset: u32,
    pub version: Version,
    token: u32,
    body: Tokens<'a>,
}

/// Those that an instruction lacks keep their defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operands {
    pub destination: Destination,
    pub predicate: Option<Source>,
    pub sources: [Source; 4],
    pub source_count: usize,
    pub literals: [u32; 4],
}

impl<'a> Instruction<'a> {
    pub(super) fn decode(tokens: &mut Tokens<'a>, version: Version) -> Result<Self, Failure> {
        let offset = tokens.offset();
        let token = tokens.read()?;
        let number = bits(token, 0, 16);
        let opcode = Opcode::from_repr(number)
            .ok_or_else(|| Failure::malformed(format!("unknown opcode {number}")).at(offset))?;
        let length = match (opcode, version.major) {
            (Opcode::Comment, _) => bits(token, 16, 15) as usize,
            (_, 1) => {
                let registers =
                    usize::from(opcode.has_destination()) + opcode.source_count(version);
                registers + opcode.literal_count()
            }
            _ => bits(token, 24, 4) as usize,
        };
        let instruction = Self { opcode, offset, version, token, body: Tokens::default() };
        let body = tokens.split_off(length).map_err(|failure| instruction.blame(failure))?;
        Ok(Self { body, ..instruction })
    }

    pub fn operands(&self) -> Result<Operands, Failure> {
        let (opcode, version, mut tokens) = (self.opcode, self.version, self.body);
        let mut operands = Operands::default();
        if opcode == Opcode::Comment {
            return Ok(operands);
        } else if opcode == Opcode::Dcl {
            operands.literals[0] = tokens.read()?;
        }
        if opcode.has_destination() {
            operands.destination = Destination::decode(&mut tokens, version)?;
        }
        if bits(self.token, 28, 1) != 0 {
            if !opcode.has_destination() || opcode.literal_count() != 0 || version.major == 1 {
                return Err(Failure::malformed("this cannot be predicated"));
            }
            operands.predicate = Some(Source::decode(&mut tokens, version)?);
        }
        if opcode != Opcode::Dcl {
            for literal in &mut operands.literals[..opcode.literal_count()] {
                *literal = tokens.read()?;
            }
        }
        operands.source_count = match opcode {
            Opcode::Sgn | Opcode::Sincos if tokens.len() > 2 => 3,
            _ => opcode.source_count(version),
        };
        for source in &mut operands.sources[..operands.source_count] {
            *source = Source::decode(&mut tokens, version)?;
        }
        if !tokens.is_empty() {
            return Err(Failure::malformed("the instruction is longer than its operands"));
        }
        Ok(operands)
    }

    /// Whether it runs at the same time as the instruction before it.
    pub fn is_coissued(&self) -> bool {
        self.version.is_ps_1_x() && self.opcode != Opcode::Comment && bits(self.token, 30, 1) != 0
    }

    /// Whether a `texld` is a `texldp`.
    pub fn projects(&self) -> bool {
        self.opcode == Opcode::Texld && self.version.major > 1 && bits(self.token, 16, 1) != 0
    }

    /// Whether a `texld` is a `texldb`.
    pub fn biases(&self) -> bool {
        self.opcode == Opcode::Texld && self.version.major > 1 && bits(self.token, 17, 1) != 0
    }

    pub fn comparison(&self) -> Result<Comparison, Failure> {
        Ok(match bits(self.token, 16, 3) {
            1 => Comparison::Greater,
            2 => Comparison::Equal,
            3 => Comparison::GreaterOrEqual,
            4 => Comparison::Less,
            5 => Comparison::NotEqual,
            6 => Comparison::LessOrEqual,
            other => return Err(Failure::malformed(format!("unknown comparison {other}"))),
        })
    }

    /// Puts this instruction's name and offset on a failure.
    pub fn blame(&self, failure: Failure) -> Failure {
        failure.at(self.offset).in_instruction(self.opcode.mnemonic(self.version))
    }
}
