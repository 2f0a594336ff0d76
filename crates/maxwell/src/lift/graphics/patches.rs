//! The tessellation stages, and the attributes that a patch has once.

use std::ops::Range;

use shaderd_guest::{
    Attributes, Failure, Question, Setting, Stage, TessDomain, TessOutput, TessSpacing,
};
use shaderd_ir::{BuiltIn, Port, PortKind, Primitives, Value};

use super::attribute::word_port;
use super::indexing::Reach;
use crate::lift::{Lifted, Lifter};

/// The bit of `ALD` and `AST` that says `.P`.
pub(super) const PATCH: u32 = 31;

const OUTER_LEVELS: Range<u32> = 0..4;
const INNER_LEVELS: Range<u32> = 4..6;
const GENERICS: Range<u32> = 8..128;

/// The port of a patch's word, and which element of it that is. Locations are shared with the
/// vertices' attributes, so they count down from the last that Vulkan promises a patch.
fn port(word: u32, is_output: bool) -> Option<(Port, u32)> {
    if OUTER_LEVELS.contains(&word) {
        Some((Port::built_in(BuiltIn::TessLevelOuter, is_output), word))
    } else if INNER_LEVELS.contains(&word) {
        Some((Port::built_in(BuiltIn::TessLevelInner, is_output), word - INNER_LEVELS.start))
    } else if GENERICS.contains(&word) {
        let kind = PortKind::Patch { location: (GENERICS.end - 1 - word) / 4, component: word % 4 };
        Some((word_port(kind, is_output), 0))
    } else {
        None
    }
}

impl Lifter<'_, '_> {
    pub(super) fn begin_control(&mut self) -> Lifted {
        let (vertices, most) = (self.graphics.header.threads(), Primitives::MAX_PATCH_VERTICES);
        if !(1..=most).contains(&vertices) {
            return Err(Failure::malformed(format!("a patch must have 1 to {most} vertices")));
        }
        self.module.primitives = Some(Primitives::Patches { vertices });
        GENERICS.into_iter().try_for_each(|word| {
            let default = self.patch_default(word);
            self.write_patch(word, default)
        })
    }

    pub(super) fn begin_evaluation(&mut self) {
        let answer = self.recorder.ask_words(Question::Setting(Setting::Tessellation));
        let word = |index: usize| answer.and_then(|words| words.get(index).copied());
        self.module.primitives = Some(Primitives::Tessellation {
            domain: word(0).and_then(TessDomain::from_repr).unwrap_or(TessDomain::Triangles),
            spacing: word(1).and_then(TessSpacing::from_repr).unwrap_or(TessSpacing::Equal),
            output: word(2).and_then(TessOutput::from_repr).unwrap_or(TessOutput::TrianglesCcw),
        });
    }

    fn patch_default(&mut self, word: u32) -> Value {
        self.b.float(if word % 4 == 3 { 1.0 } else { 0.0 })
    }

    /// The port of a word that the control stage writes.
    fn patch_port(&mut self, word: u32) -> Lifted<Option<(Port, u32)>> {
        let stage = self.module.stage;
        let Some((port, element)) = port(word, stage == Stage::TessControl) else {
            return Ok(None);
        };
        let is_written = !GENERICS.contains(&word)
            || match stage {
                Stage::TessControl => {
                    self.graphics.header.outputs(stage).contains(Attributes::PATCH + word)
                }
                _ => self.recorder.is_written(Attributes::PATCH + word),
            };
        if let (true, PortKind::Patch { location, .. }) = (is_written, &port.kind) {
            self.graphics.locations.claim(*location, Attributes::PATCH + word, port.is_output)?;
        }
        Ok(is_written.then_some((port, element)))
    }

    fn write_patch(&mut self, word: u32, value: Value) -> Lifted {
        if let Some((port, element)) = self.patch_port(word)? {
            let port = self.port(port);
            self.write_port(port, element, &[value]);
        }
        Ok(())
    }

    pub(super) fn load_patch(&mut self, reach: &Reach) -> Lifted<Value> {
        self.only_in_stages(&[Stage::TessControl, Stage::TessEval])?;
        self.choose(
            reach,
            |_, word| word < GENERICS.end,
            |l, word| {
                Ok(match l.patch_port(word)? {
                    Some((port, element)) => l.read_port(port, Value::ABSENT, element),
                    None => l.patch_default(word),
                })
            },
        )
    }

    pub(super) fn store_patch(&mut self, reach: &Reach, value: Value) -> Lifted {
        self.only_in_stages(&[Stage::TessControl])?;
        let written = self.graphics.header.outputs(Stage::TessControl);
        let is_listed = |_: &Self, word| written.contains(Attributes::PATCH + word);
        self.for_each_reached(reach, is_listed, |l, word, is_meant| {
            l.when(is_meant, |l| l.write_patch(word, value))
        })
    }
}
