//! `guest.toc` and `guest.data`, which hold each shader once.

use shaderd_guest::{Failure, limits};
use xxhash_rust::xxh3::xxh3_128;

use super::block::Block;
use super::budget::Budget;
use super::{HEADER_BYTES, check_version, part, refused};
use crate::blob::{Blob, Fields};
use crate::reader::{Reader, Reading};

const VERSION: u32 = 0x1_0001;
const ENTRY_BYTES: usize = 16;
const MAX_CONSTANT_BYTES: usize = 64 << 10;

pub struct GuestFiles<'a> {
    toc: Blob,
    data: Blob,
    budget: &'a Budget,
}

impl<'a> GuestFiles<'a> {
    pub fn open(reader: &mut Reader, budget: &'a Budget) -> Reading<Self> {
        let (toc, data) = (part(reader, "guest.toc")?, part(reader, "guest.data")?);
        let head = toc.read(0, 8)?;
        if !head.starts_with(b"TOCG") {
            return Err(refused("the header of guest.toc is damaged").into());
        }
        check_version(&head, VERSION..=VERSION)?;
        budget.add_file(toc.length() + data.length());
        Ok(Self { toc, data, budget })
    }

    pub fn count(&self) -> u64 {
        self.toc.length().saturating_sub(HEADER_BYTES).div_ceil(ENTRY_BYTES as u64)
    }

    /// Its code, and the start of its constant buffer 1.
    pub fn shader(&self, index: u64) -> Result<(Vec<u8>, Vec<u8>), Failure> {
        let entry = self.toc.read(HEADER_BYTES + index * ENTRY_BYTES as u64, ENTRY_BYTES);
        let entry = entry.ok().filter(|entry| entry.len() == ENTRY_BYTES);
        let entry =
            entry.ok_or_else(|| Failure::malformed(format!("guest.toc lacks shader {index}")))?;
        let [offset, code_bytes, constant_bytes, hash] = entry.words_at(0);
        if code_bytes as usize > limits::CODE_BYTES || constant_bytes as usize > MAX_CONSTANT_BYTES
        {
            return Err(Failure::limit(format!("shader {index} is longer than any can be")));
        }
        self.budget.spend(constant_bytes as usize);

        let constants = self.data.read(offset.into(), constant_bytes as usize).unwrap_or_default();
        let start = u64::from(offset) + u64::from(constant_bytes);
        let mut block = Block::open(&self.data, "guest.data", start, self.budget)?;
        block.bytes(code_bytes as usize)?;
        let code = block.take_bytes_read();
        if (xxh3_128(&constants) as u32).wrapping_mul(23) ^ xxh3_128(&code) as u32 != hash {
            return Err(Failure::malformed(format!("shader {index} does not match its checksum")));
        }
        Ok((code, constants))
    }
}
