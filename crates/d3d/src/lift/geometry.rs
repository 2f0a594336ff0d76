//! Geometry shaders.

use shaderd_guest::{Capture, Failure, Stage, Topology};
use shaderd_ir::{Op, Primitives, Strip, Type, Variable};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand, Register, bits};
use crate::link::Word;

const MAX_VERTICES: u32 = 1024;
const MAX_INSTANCES: u32 = 32;

#[derive(Default)]
pub(super) struct Geometry {
    input: Option<Topology>,
    output: Option<Strip>,
    max_vertices: u32,
    instances: u32,
    emitted: Option<Variable>,
    /// Vulkan's number for each stream that leads anywhere.
    pub streams: [Option<u32>; 4],
}

fn stream_number(operand: &Operand) -> Lifted<usize> {
    match (operand.register, operand.number()?) {
        (Register::Stream, stream @ ..Capture::STREAMS) => Ok(stream as usize),
        _ => Err(Failure::malformed("a stream is one of m0 to m3")),
    }
}

pub(super) fn count_up_to(count: u32, most: u32, what: &str) -> Lifted<u32> {
    if (1..=most).contains(&count) {
        Ok(count)
    } else {
        Err(Failure::malformed(format!("there must be 1 to {most} {what}, not {count}")))
    }
}

/// Vulkan gives a geometry stage no patches, but a list of primitives with as many vertices will do.
fn input_topology(primitive: u32) -> Lifted<Topology> {
    Ok(match primitive {
        1 | 8 => Topology::Points,
        2 | 9 => Topology::Lines,
        3 | 10 => Topology::Triangles,
        6 | 11 => Topology::LinesAdjacency,
        7 | 13 => Topology::TrianglesAdjacency,
        12 | 14..=39 => {
            return Err(Failure::unsupported(format!(
                "a geometry shader that takes patches of {} control points",
                primitive - 7
            )));
        }
        _ => return Err(Failure::malformed(format!("unknown input primitive {primitive}"))),
    })
}

impl Lifter<'_, '_> {
    pub fn declare_geometry(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Geometry)?;
        let (geometry, mut rest) = (&mut self.geometry, i.rest);
        match (i.opcode, bits(i.token, 11, 6)) {
            (Opcode::DclInputprimitive, primitive) => {
                geometry.input = Some(input_topology(primitive)?)
            }
            (Opcode::DclOutputtopology, 1) => geometry.output = Some(Strip::Points),
            (Opcode::DclOutputtopology, 3) => geometry.output = Some(Strip::Lines),
            (Opcode::DclOutputtopology, 5) => geometry.output = Some(Strip::Triangles),
            (Opcode::DclOutputtopology, _) => {
                return Err(Failure::malformed(
                    "the output must be points, or strips of lines or triangles",
                ));
            }
            (Opcode::DclMaxout, _) => geometry.max_vertices = rest.read()?,
            (Opcode::DclGsinstances, _) => {
                geometry.instances = count_up_to(rest.read()?, MAX_INSTANCES, "instances")?
            }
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
        let Geometry { input, output, max_vertices, instances, .. } = self.geometry;
        let input = input
            .ok_or_else(|| Failure::malformed("the geometry shader declares no input primitive"))?;
        self.module.primitives = Some(Primitives::Geometry {
            input,
            // A shader that only writes to UAVs has no output.
            output: output.unwrap_or(Strip::Points),
            max_vertices: count_up_to(max_vertices.max(1), MAX_VERTICES, "output vertices")?,
            invocations: instances.max(1),
        });
        self.files[Word::InputVertex as usize].vertices = input.vertices();
        let (emitted, zero) = (self.b.variable(Type::B32), self.b.word(0));
        self.b.write(emitted, zero);
        self.geometry.emitted = Some(emitted);
        Ok(())
    }

    /// `emit`, `cut` and both, with or without a stream.
    pub fn emit(&mut self, i: &Decoded) -> Lifted {
        use Opcode::*;
        let emitted = self.geometry.emitted.ok_or_else(|| self.out_of_place())?;
        let stream = if i.opcode.operand_count() == 0 { 0 } else { stream_number(&i.operands[0])? };
        let stream = self.geometry.streams[stream];
        if !matches!(i.opcode, Cut | CutStream) {
            // Direct3D drops the vertices past the declared number. In Vulkan they are undefined.
            let count = self.b.read(emitted);
            let fits = self.b.op_word(Op::ULt, count, self.geometry.max_vertices);
            let count = self.b.op_word(Op::IAdd, count, 1);
            self.b.write(emitted, count);
            if let Some(stream) = stream {
                self.when(fits, |l| {
                    l.linker().store_outputs(stream);
                    l.b.inst(Op::EmitVertex, Type::Void, stream.into(), &[]);
                    Ok(())
                })?;
            }
        }
        if let Some(stream) = stream.filter(|_| !matches!(i.opcode, Emit | EmitStream)) {
            self.b.inst(Op::EndPrimitive, Type::Void, stream.into(), &[]);
        }
        Ok(())
    }
}
