//! Geometry shaders.

use shaderd_direct3d::link::Word;
use shaderd_guest::{Capture, Failure, Stage};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand, Register, bits};

fn stream_number(operand: &Operand) -> Lifted<usize> {
    match (operand.register, operand.number()?) {
        (Register::Stream, stream @ ..Capture::STREAMS) => Ok(stream as usize),
        _ => Err(Failure::malformed("a stream is one of m0 to m3")),
    }
}

impl Lifter<'_, '_> {
    pub fn declare_geometry(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Geometry)?;
        let (control, mut rest) = (bits(i.token, 11, 6), i.rest);
        match i.opcode {
            Opcode::DclInputprimitive => self.geometry.set_input(control)?,
            Opcode::DclOutputtopology => self.geometry.set_output(control)?,
            Opcode::DclMaxout => self.geometry.max_vertices = rest.read()?,
            Opcode::DclGsinstances => self.geometry.set_instances(rest.read()?)?,
            _ => {
                let outputs = &mut self.outputs;
                outputs.stream = stream_number(&i.operands[0])?;
                outputs
                    .streams
                    .resize(outputs.streams.len().max(outputs.stream + 1), Default::default());
            }
        }
        Ok(())
    }

    pub fn begin_geometry(&mut self) -> Lifted {
        let geometry = self.geometry;
        let emitter = self.linker().begin_geometry(geometry)?;
        self.files[Word::InputVertex as usize].vertices = emitter.input_vertices;
        self.emitter = Some(emitter);
        Ok(())
    }

    /// `emit`, `cut` and both, with or without a stream.
    pub fn emit(&mut self, i: &Decoded) -> Lifted {
        use Opcode::*;
        let emitter = self.emitter.ok_or_else(|| self.out_of_place())?;
        let stream = if i.opcode.operand_count() == 0 { 0 } else { stream_number(&i.operands[0])? };
        if !matches!(i.opcode, Cut | CutStream) {
            self.linker().emit(emitter, stream);
        }
        if !matches!(i.opcode, Emit | EmitStream) {
            self.linker().cut(stream);
        }
        Ok(())
    }
}
