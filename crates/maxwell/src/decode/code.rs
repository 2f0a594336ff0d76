//! A window of guest memory that starts with a shader, and may end before or after it.

use shaderd_guest::{Failure, Question, Refusal, Stage, limits};

use super::Instruction;

const HEADER_BYTES: u32 = 0x50;
/// A scheduling word and three instructions.
const BUNDLE_BYTES: u32 = 32;

/// Offsets count from the start of the window, header included.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    window: &'a [u8],
    start: u32,
}

impl<'a> Code<'a> {
    pub fn new(window: &'a [u8], stage: Stage) -> Self {
        Self { window, start: if stage == Stage::Compute { 0 } else { HEADER_BYTES } }
    }

    /// The program header: empty for a compute shader, and if the window ends inside it.
    pub fn header(&self) -> &'a [u8] {
        self.window.get(..self.start as usize).unwrap_or_default()
    }

    /// Where the first scheduling word is, which is what absolute targets count from.
    pub fn start(&self) -> u32 {
        self.start
    }

    /// `offset`, or the instruction after it if it is a scheduling word.
    pub fn skip_schedule(&self, offset: u32) -> u32 {
        if (offset - self.start).is_multiple_of(BUNDLE_BYTES) { offset + 8 } else { offset }
    }

    /// The instruction that a branch to `offset` leads to.
    pub fn target(&self, offset: i64) -> Result<u32, Failure> {
        if offset < self.start.into() || offset >= limits::CODE_BYTES as i64 || offset % 8 != 0 {
            return Err(Failure::malformed(format!(
                "the target {offset} is no instruction of the shader"
            )));
        }
        Ok(self.skip_schedule(offset as u32))
    }

    #[inline]
    pub fn instruction(&self, offset: u32) -> Result<Instruction, Refusal> {
        match self.window.get(offset as usize..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => Ok(Instruction::decode(u64::from_le_bytes(*bytes), offset)?),
            None => Err(past_the_window(offset)),
        }
    }
}

#[cold]
fn past_the_window(offset: u32) -> Refusal {
    if offset as usize + 8 > limits::CODE_BYTES {
        return Failure::limit(format!("the code is longer than {} bytes", limits::CODE_BYTES))
            .into();
    }
    Refusal::Needs(vec![Question::Code { length: offset + 8 }])
}
