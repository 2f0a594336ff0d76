//! Transform feedback.

use shaderd_guest::{Answer, Capture, Failure, Question, Stage};
use shaderd_ir::{Interpolation, PortId};

use super::attribute::{COUNT, location, varying, word_port};
use super::outputs::Export;
use crate::lift::{Lifted, Lifter};

impl Lifter<'_, '_> {
    /// What cannot be recorded from its own port gets a copy, at a location that no stage reads.
    pub(super) fn plan_captures(&mut self) -> Lifted {
        let Some(Answer::Captures(captures)) = self.recorder.ask(Question::Captures) else {
            return Ok(());
        };
        if captures.is_empty() || !self.is_last_stage() {
            return Ok(());
        }
        let mut free = self.graphics.locations.free_outputs();
        let mut spare_words: [_; 4] = std::array::from_fn(|_| 0..0);
        for &capture in captures {
            let Capture { attribute, stream, buffer, .. } = capture;
            if attribute >= COUNT {
                return Err(Failure::malformed(format!(
                    "there is no attribute {attribute} to record"
                )));
            } else if stream != 0 && self.module.stage != Stage::Geometry {
                continue;
            } else if let Some(port) = self.recordable_port(capture) {
                self.module.captures.push((port, capture));
                continue;
            }
            let spare = &mut spare_words[buffer as usize];
            if spare.start == spare.end {
                *spare = free.next().map_or(0..0, |location| 4 * location..4 * location + 4);
            }
            let word = spare.next().ok_or_else(|| {
                Failure::limit("no location is left for the copies that transform feedback needs")
            })?;
            let port =
                self.port(word_port(varying(word / 4, word % 4, Interpolation::default()), true));
            let attributes = attribute..attribute + 1;
            self.graphics.outputs.exports.push(Export {
                port,
                element: 0,
                attributes,
                stream,
                change: None,
            });
            self.module.captures.push((port, capture));
        }
        Ok(())
    }

    fn recordable_port(&self, capture: Capture) -> Option<PortId> {
        location(capture.attribute).filter(|_| capture.stream == 0)?;
        let mut exports = self.graphics.outputs.exports.iter();
        let port = exports.find(|export| export.attributes.start == capture.attribute)?.port;
        self.module.captures.iter().all(|&(taken, _)| taken != port).then_some(port)
    }
}
