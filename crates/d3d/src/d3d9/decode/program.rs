//! A token stream, from its version token to its end token.

use std::fmt;

use shaderd_guest::{Failure, Stage};

use super::Instruction;
use crate::decode::Tokens;

/// The minor version of the `_sw` profiles.
const SOFTWARE: u8 = 0xff;

/// Whether `code` starts with the version token of a vertex or pixel shader.
pub fn is_bytecode(code: &[u8]) -> bool {
    matches!(code, [_, 1..=3, 0xfe | 0xff, 0xff, ..])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub stage: Stage,
    pub major: u8,
    pub minor: u8,
}

impl Version {
    pub fn of(code: &[u8]) -> Result<Self, Failure> {
        let &[minor, major, kind @ (0xfe | 0xff), 0xff, ..] = code else {
            return Err(Failure::malformed("not Direct3D 9 bytecode").at(0));
        };
        let stage = if kind == 0xfe { Stage::Vertex } else { Stage::Fragment };
        let version = Self { stage, major, minor };
        match (major, minor) {
            (1 | 2, 0 | 1) | (3, 0) | (2 | 3, SOFTWARE) => Ok(version),
            (1, 2..=4) if version.is_pixel() => Ok(version),
            _ => Err(Failure::malformed(format!("there is no profile {version}")).at(0)),
        }
    }

    pub fn is_pixel(self) -> bool {
        self.stage == Stage::Fragment
    }

    pub fn is_ps_1_x(self) -> bool {
        self.is_pixel() && self.major == 1
    }

    /// Before ps_1_4, `t` registers take the results of texture instructions.
    pub fn has_texture_stages(self) -> bool {
        self.is_ps_1_x() && self.minor < 4
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s_{}_", if self.is_pixel() { 'p' } else { 'v' }, self.major)?;
        match (self.major, self.minor) {
            (2, 1) => f.write_str("x"),
            (_, SOFTWARE) => f.write_str("sw"),
            (_, minor) => write!(f, "{minor}"),
        }
    }
}

/// A place among a shader's instructions.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub version: Version,
    tokens: Tokens<'a>,
}

impl<'a> Program<'a> {
    const END: u32 = 0xffff;

    pub fn parse(code: &'a [u8]) -> Result<Self, Failure> {
        Ok(Self { version: Version::of(code)?, tokens: Tokens::new(&code[4..], 4) })
    }

    /// Bytes from the version token to the next token.
    pub fn offset(&self) -> u32 {
        self.tokens.offset()
    }

    /// `None` at the end token, which it does not pass.
    pub fn next_instruction(&mut self) -> Result<Option<Instruction<'a>>, Failure> {
        match self.tokens.peek(0) {
            Some(Self::END) => Ok(None),
            Some(_) => Instruction::decode(&mut self.tokens, self.version).map(Some),
            None => {
                Err(Failure::malformed("the code is truncated: it has no end token")
                    .at(self.offset()))
            }
        }
    }

    /// Bytes from the version token to just past the end token.
    pub fn extent(mut self) -> Result<usize, Failure> {
        while self.next_instruction()?.is_some() {}
        Ok(self.offset() as usize + 4)
    }
}
