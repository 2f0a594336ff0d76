//! The pipeline caches of yuzu, Sudachi, Citron and Eden.
//!
//! Records have no length or checksum, and forks have given one version to several layouts. So
//! each record is measured by its own counts, and the layout is the one under which they agree.

mod environment;
mod key;

use std::io;

use shaderd_guest::{Failure, Stage};

use self::environment::{Environment, LONGEST_HEAD};
use self::key::Layout;
use crate::blob::{Blob, Fields};
use crate::maxwell::State;
use crate::reader::{Reader, Reading};
use crate::{Attachment, PassedOver, Program, title};

const HEADER_BYTES: u64 = 12;
const MAX_STAGES: u32 = 6;
const COMPUTE_KEY_BYTES: usize = 24;
/// Enough of a record to know it for one.
const START_BYTES: usize = 4 + LONGEST_HEAD;
const SEARCH_BYTES: usize = 16 << 10;

pub fn has_magic(head: &[u8]) -> bool {
    head.starts_with(b"yuzucach") || head.starts_with(b"sudachi0")
}

pub fn read(reader: &mut Reader) -> Reading {
    let version = reader.head.u32_at(8);
    let layouts = Layout::candidates(version, reader.name.contains("opengl"));
    if layouts.is_empty() {
        return Err(PassedOver::Refused(format!(
            "it is a yuzu-family cache, but of version {version}, which this build does not know"
        ))
        .into());
    }
    let (blob, title) = (reader.open()?, title::find(reader.path));
    let mut cache = Cache { blob, layouts };
    let (mut offset, mut number) = (HEADER_BYTES, 0);
    while offset < cache.blob.length() {
        number += 1;
        let program = match cache.measure(offset)? {
            Some(record) => {
                offset = record.end();
                Ok(Program { title: title.clone(), ..record.program(&cache.blob)? })
            }
            None => {
                let start = offset;
                offset = cache.next_record(start + 1)?;
                let is_last = offset == cache.blob.length();
                let fault = if is_last { "is cut short or damaged" } else { "is damaged" };
                Err(Failure::malformed(format!("the record at byte {start} {fault}")))
            }
        };
        reader.found(Some(number), program)?;
    }
    Ok(())
}

struct Cache {
    blob: Blob,
    /// The likeliest first. One is left once a record has proved it.
    layouts: Vec<Layout>,
}

/// Where a record's parts lie.
struct Record {
    environments: Vec<Environment>,
    key_offset: u64,
    /// `None` for a compute program.
    layout: Option<Layout>,
}

impl Cache {
    /// `None` if no whole record starts at `offset`. It reads no code, so a failure costs little.
    fn measure(&mut self, offset: u64) -> io::Result<Option<Record>> {
        let count = self.blob.read(offset, 4)?.u32_at(0);
        let (mut environments, mut next) = (Vec::<Environment>::new(), offset + 4);
        for _ in 0..count.min(MAX_STAGES) {
            let head = self.blob.read(next, LONGEST_HEAD)?;
            let Some(environment) = Environment::measure(&head, next) else { return Ok(None) };
            next = environment.end();
            environments.push(environment);
        }
        let stages: Vec<_> = environments.iter().map(|environment| environment.stage).collect();
        let is_pipeline = stages.is_sorted_by(|a, b| a < b) && !stages.contains(&Stage::Compute);
        let layout = match stages[..] {
            [Stage::Compute] => None,
            [_, ..] if is_pipeline && count <= MAX_STAGES => {
                let hashes = self.blob.read(next, key::HASH_BYTES)?;
                if key::stage_count(&hashes) != stages.len() {
                    return Ok(None);
                }
                Some(self.layout_at(next)?)
            }
            _ => return Ok(None),
        };
        let record = Record { environments, key_offset: next, layout };
        Ok((record.end() <= self.blob.length()).then_some(record))
    }

    /// That of the key at `offset`, by what follows it.
    fn layout_at(&mut self, offset: u64) -> io::Result<Layout> {
        if let [only] = self.layouts[..] {
            return Ok(only);
        }
        for layout in self.layouts.clone() {
            let end = offset + layout.bytes() as u64;
            if end == self.blob.length() || may_start_record(&self.blob.read(end, START_BYTES)?) {
                self.layouts = vec![layout];
                break;
            }
        }
        Ok(self.layouts[0])
    }

    /// Where the first whole record from `offset` on starts, or else the file ends.
    fn next_record(&mut self, mut offset: u64) -> io::Result<u64> {
        while offset < self.blob.length() {
            let window = self.blob.read(offset, SEARCH_BYTES + START_BYTES)?;
            for start in 0..window.len().min(SEARCH_BYTES) {
                let candidate = offset + start as u64;
                if may_start_record(&window[start..]) && self.measure(candidate)?.is_some() {
                    return Ok(candidate);
                }
            }
            offset += SEARCH_BYTES as u64;
        }
        Ok(self.blob.length())
    }
}

fn may_start_record(bytes: &[u8]) -> bool {
    (1..=MAX_STAGES).contains(&bytes.u32_at(0)) && Environment::measure(&bytes[4..], 0).is_some()
}

impl Record {
    fn key_bytes(&self) -> usize {
        self.layout.map_or(COMPUTE_KEY_BYTES, Layout::bytes)
    }

    fn end(&self) -> u64 {
        self.key_offset + self.key_bytes() as u64
    }

    fn program(&self, blob: &Blob) -> io::Result<Program> {
        let key = blob.read(self.key_offset, self.key_bytes())?;
        let mut state = State::default();
        let shaders =
            self.environments.iter().map(|environment| environment.read(blob, &mut state));
        let shaders = shaders.collect::<io::Result<_>>()?;
        let format = match self.layout {
            Some(layout) => {
                state.pipeline = layout.pipeline(&key);
                layout.name()
            }
            None => "yuzu-compute-key",
        };
        let attachment = Some(Attachment { format: format.to_owned(), bytes: key });
        Ok(Program { attachment, ..Program::with_state(shaders, state) })
    }
}
