//! Streams, and stream output.

use shaderd_guest::{Answer, Capture, Failure, Question, Setting, Stage};
use shaderd_ir::PortId;

use super::exports::Export;
use super::{Linker, REGISTERS, RegisterSet, register_number, varying};

impl Linker<'_, '_, '_> {
    /// Plans the outputs of a vertex, domain or geometry shader, given those of each stream.
    ///
    /// The rasterised one changes places with stream 0, since few devices can rasterise another.
    pub fn plan_streams(&mut self, streams: &[RegisterSet]) -> Result<(), Failure> {
        let mut numbers = [0, 1, 2, 3];
        let shown = match streams.len() {
            0 | 1 => 0,
            _ => self.recorder.ask_word_or(Setting::RasterisedStream, 0) as usize,
        };
        numbers.swap(0, shown);
        let empty = RegisterSet::default();
        let rasterised = streams.get(shown).unwrap_or(&empty);
        self.plan_vertex(rasterised)?;

        let mut captures =
            match self.recorder.ask_or(Question::Captures, Answer::Captures(Vec::new())) {
                Answer::Captures(captures) => captures,
                _ => Vec::new(),
            };
        captures.retain(|capture| capture.stream == 0 || self.module.stage == Stage::Geometry);
        captures.iter_mut().for_each(|capture| capture.stream = numbers[capture.stream as usize]);
        self.plan_captures(&captures, rasterised)?;
        let is_used = |&stream: &u32| stream == 0 || captures.iter().any(|it| it.stream == stream);
        self.linkage.streams = numbers.map(|stream| Some(stream).filter(is_used));
        Ok(())
    }

    /// A word that has no varying of its own to be recorded from is copied to an unused location.
    fn plan_captures(
        &mut self,
        captures: &[Capture],
        rasterised: &RegisterSet,
    ) -> Result<(), Failure> {
        let is_free =
            |&location: &usize| rasterised.masks[location] == 0 || rasterised.is_position(location);
        let mut free = (0..REGISTERS as usize).filter(is_free);
        let mut copies = Vec::new();
        for &capture in captures {
            let (register, component) =
                (register_number(capture.attribute / 4)?, capture.attribute as usize % 4);
            match self.unrecorded_varying(register, component).filter(|_| capture.stream == 0) {
                Some(port) => self.module.captures.push((port, capture)),
                None => copies.push((capture, self.variables(register)[component])),
            }
        }

        // The words of one location must agree on their stream.
        copies.sort_by_key(|(capture, _)| capture.stream);
        let streams = copies.chunk_by(|a, b| a.0.stream == b.0.stream);
        for vector in streams.flat_map(|stream| stream.chunks(4)) {
            let location = free.next().ok_or_else(|| {
                Failure::limit(format!(
                    "the outputs and their stream output need more than {REGISTERS} locations"
                ))
            })?;
            for (component, &(capture, variable)) in vector.iter().enumerate() {
                let port =
                    self.module.ports.push(varying(location, component, true, Default::default()));
                let Capture { stream, .. } = capture;
                self.linkage.exports.push(Export {
                    port,
                    element: None,
                    stream,
                    variables: [variable; 4],
                });
                self.module.captures.push((port, capture));
            }
        }
        Ok(())
    }

    fn unrecorded_varying(&self, register: usize, component: usize) -> Option<PortId> {
        let wanted = varying(register, component, true, Default::default());
        let port = self.module.ports.position(|port| *port == wanted)?;
        self.module.captures.iter().all(|&(taken, _)| taken != port).then_some(port)
    }
}
