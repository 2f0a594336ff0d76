//! What a geometry shader takes and emits.

use shaderd_guest::{Failure, Topology};
use shaderd_ir::{Op, Primitives, Strip, Type, Variable};

use super::{Linker, count_up_to};

const MAX_VERTICES: u32 = 1024;
const MAX_INSTANCES: u32 = 32;

/// A geometry shader's declarations. The setters take the numbers that its code has.
#[derive(Clone, Copy, Default)]
pub struct Geometry {
    input: Option<Topology>,
    output: Option<Strip>,
    pub max_vertices: u32,
    instances: u32,
}

impl Geometry {
    pub fn set_input(&mut self, primitive: u32) -> Result<(), Failure> {
        self.input = Some(input_topology(primitive)?);
        Ok(())
    }

    pub fn set_output(&mut self, topology: u32) -> Result<(), Failure> {
        self.output = Some(match topology {
            1 => Strip::Points,
            3 => Strip::Lines,
            5 => Strip::Triangles,
            _ => {
                let message = "the output must be points, or strips of lines or triangles";
                return Err(Failure::malformed(message));
            }
        });
        Ok(())
    }

    pub fn set_instances(&mut self, count: u32) -> Result<(), Failure> {
        self.instances = count_up_to(count, MAX_INSTANCES, "instances")?;
        Ok(())
    }
}

/// Vulkan gives a geometry stage no patches, but a list of primitives with as many vertices will do.
fn input_topology(primitive: u32) -> Result<Topology, Failure> {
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

#[derive(Clone, Copy)]
pub struct Emitter {
    pub input_vertices: u32,
    max_vertices: u32,
    emitted: Variable,
}

impl Linker<'_, '_, '_> {
    pub fn begin_geometry(&mut self, geometry: Geometry) -> Result<Emitter, Failure> {
        let Geometry { input, output, max_vertices, instances } = geometry;
        let input = input
            .ok_or_else(|| Failure::malformed("the geometry shader declares no input primitive"))?;
        self.module.primitives = Some(Primitives::Geometry {
            input,
            // A shader that only writes to UAVs has no output.
            output: output.unwrap_or(Strip::Points),
            max_vertices: count_up_to(max_vertices.max(1), MAX_VERTICES, "output vertices")?,
            invocations: instances.max(1),
        });
        let (emitted, zero) = (self.b.variable(Type::B32), self.b.word(0));
        self.b.write(emitted, zero);
        Ok(Emitter { input_vertices: input.vertices(), max_vertices, emitted })
    }

    /// Direct3D drops the vertices past the declared number. In Vulkan they are undefined.
    pub fn emit(&mut self, emitter: Emitter, stream: usize) {
        let count = self.b.read(emitter.emitted);
        let fits = self.b.op_word(Op::ULt, count, emitter.max_vertices);
        let count = self.b.op_word(Op::IAdd, count, 1);
        self.b.write(emitter.emitted, count);
        let Some(stream) = self.linkage.streams[stream] else { return };
        let after = (self.b.function.bits(fits) != Some(1)).then(|| self.b.function.add_block());
        after.inspect(|&after| self.b.skip_unless(fits, after));
        self.store_outputs(stream);
        self.b.inst(Op::EmitVertex, Type::Void, stream.into(), &[]);
        after.inspect(|&after| self.b.continue_in(after));
    }

    pub fn cut(&mut self, stream: usize) {
        if let Some(stream) = self.linkage.streams[stream] {
            self.b.inst(Op::EndPrimitive, Type::Void, stream.into(), &[]);
        }
    }
}
