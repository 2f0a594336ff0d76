//! The module's metadata. Debug information keeps its numbers, and nothing else.

use super::stream::{Block, Stream, spells};
use super::{Bitcode, Decoded, Span};

const ENTRY_POINTS: &str = "dx.entryPoints";
const PRECISE: &str = "dx.precise";

#[derive(Clone, Copy, Debug)]
pub enum Metadata {
    Text(Span),
    /// The number of a value.
    Value(u32),
    /// Numbers of other metadata plus 1, or 0 for none.
    Node(Span),
    Debug,
}

impl Bitcode {
    pub(super) fn read_metadata(&mut self, stream: &mut Stream, block: Block) -> Decoded {
        let mut names_entries = false;
        let wanted = |code, length| match code {
            4 => length == ENTRY_POINTS.len(),
            6 => length == 1 + PRECISE.len(),
            other => matches!(other, 1..=5 | 10),
        };
        while let Some(code) = stream.next_record_if(block, wanted)? {
            let metadata = match code {
                1 => Metadata::Text(self.keep_text(&stream.fields)),
                2 => Metadata::Value(stream.field(1)?),
                3 | 5 => Metadata::Node(self.keep_numbers(&stream.fields)),
                // A name, for the list that follows.
                4 => {
                    names_entries = spells(&stream.fields, ENTRY_POINTS);
                    continue;
                }
                10 => {
                    if names_entries {
                        self.entry_point = Some(stream.field(0)?);
                    }
                    continue;
                }
                // A kind of attachment.
                6 => {
                    if spells(stream.fields_from(1), PRECISE) {
                        self.precise_kind = Some(stream.fields[0]);
                    }
                    continue;
                }
                _ => Metadata::Debug,
            };
            self.metadata.push(metadata);
        }
        Ok(())
    }
}
