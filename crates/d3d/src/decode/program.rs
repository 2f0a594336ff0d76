//! The chunk that holds the code.

use shaderd_guest::Failure;

use super::{Container, Tokens, Version};

#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub version: Version,
    pub instructions: Tokens<'a>,
}

impl<'a> Program<'a> {
    pub fn of(container: &Container<'a>) -> Result<Self, Failure> {
        let chunk = container
            .dxbc
            .ok_or_else(|| Failure::malformed("the container has no SHDR or SHEX chunk"))?;
        let mut tokens = chunk.tokens();
        let version = Version::read(&mut tokens)?;
        // The length counts itself and the version.
        let length =
            tokens.read()?.checked_sub(2).filter(|&length| length as usize <= tokens.len());
        let length = length.ok_or_else(|| {
            Failure::malformed("the program's length does not fit its chunk").at(chunk.offset)
        })?;
        Ok(Self { version, instructions: tokens.split_off(length as usize)? })
    }
}
