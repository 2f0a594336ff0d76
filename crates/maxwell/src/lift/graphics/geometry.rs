//! The geometry stage.

use shaderd_guest::{Attributes, Failure, Setting, Stage, Topology};
use shaderd_ir::{Op, Primitives, Strip, Type};

use super::attribute::{COUNT, FRONT_FACING, is_per_vertex};
use super::inputs::BEFORE_RASTERISER;
use crate::decode::Instruction;
use crate::lift::registers::Immediate;
use crate::lift::{Lifted, Lifter};

const STREAMS: u32 = 4;
const MAX_INVOCATIONS: u32 = 32;
const MAX_VERTICES: u32 = 1024;

/// `ISBERD`. Here a vertex's handle is its number.
pub(super) fn vertex_handle(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(BEFORE_RASTERISER)?;
    let modifiers = [
        (31, 1, ".SKEW"),
        (32, 1, ".O"),
        (33, 2, ".PATCH, .PRIM or .ATTR"),
        (47, 2, ".U16 or .32"),
    ];
    if let Some((.., name)) = modifiers.iter().find(|&&(first, count, _)| i.bits(first, count) != 0)
    {
        return Err(Failure::unsupported(format!("the modifier {name}")));
    }
    let number = l.read(i.a());
    l.write(i.destination(), number);
    Ok(())
}

/// `OUT`. The handle of the next vertex, which it gives, means nothing here.
pub(super) fn output(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(&[Stage::Geometry])?;
    let (emits, cuts) = (i.flag(39), i.flag(40));
    if !emits && !cuts {
        return Err(Failure::malformed("it neither emits nor cuts"));
    } else if l.graphics.header.is_passthrough() {
        return Err(Failure::malformed("a passthrough stage emits by itself"));
    }
    let operand = l.source_b(i, Immediate::Integer)?;
    let chosen = l.b.op_word(Op::And, operand, STREAMS - 1);
    for stream in 0..STREAMS {
        // Only the first is rasterised.
        if stream != 0 && l.module.captures.iter().all(|(_, capture)| capture.stream != stream) {
            continue;
        }
        let is_chosen = l.b.op_word(Op::IEq, chosen, stream);
        l.when(is_chosen, |l| {
            if emits {
                l.emit_vertex(stream);
            }
            if cuts {
                l.b.inst(Op::EndPrimitive, Type::Void, stream.into(), &[]);
            }
            Ok(())
        })?;
    }
    let handle = l.b.word(0);
    l.write(i.destination(), handle);
    Ok(())
}

/// What a primitive is without its neighbours, and which of the input vertices are its own.
fn own_vertices(topology: Topology) -> (Strip, &'static [u32]) {
    match topology {
        Topology::Points => (Strip::Points, &[0]),
        Topology::Lines => (Strip::Lines, &[0, 1]),
        Topology::LinesAdjacency => (Strip::Lines, &[1, 2]),
        Topology::Triangles => (Strip::Triangles, &[0, 1, 2]),
        Topology::TrianglesAdjacency => (Strip::Triangles, &[0, 2, 4]),
    }
}

impl Lifter<'_, '_> {
    fn input_topology(&mut self) -> Topology {
        let word = self.recorder.ask_word(Setting::InputTopology);
        word.and_then(Topology::from_repr).unwrap_or(Topology::Triangles)
    }

    pub(super) fn begin_geometry(&mut self) -> Lifted {
        let (header, input) = (self.graphics.header, self.input_topology());
        let (output, max_vertices, invocations) = if header.is_passthrough() {
            let (strip, vertices) = own_vertices(input);
            (strip, vertices.len() as u32, 1)
        } else {
            let unknown = || Failure::malformed("the header names no output topology");
            (
                header.strip().ok_or_else(unknown)?,
                header.max_vertices().max(1),
                header.threads().max(1),
            )
        };
        if max_vertices > MAX_VERTICES || invocations > MAX_INVOCATIONS {
            return Err(Failure::malformed(format!(
                "a geometry stage has at most {MAX_INVOCATIONS} invocations of {MAX_VERTICES} vertices"
            )));
        }
        self.module.primitives =
            Some(Primitives::Geometry { input, output, max_vertices, invocations });
        Ok(())
    }

    fn emit_vertex(&mut self, stream: u32) {
        self.export_vertex(stream);
        self.b.inst(Op::EmitVertex, Type::Void, stream.into(), &[]);
    }

    /// What a passthrough stage hands on beside its `own` outputs: all that reaches it.
    pub(super) fn plan_passthrough(&mut self, own: Attributes) -> Attributes {
        // No stage can write this one, so it counts as written only where there is none before.
        let is_alone = self.recorder.is_written(FRONT_FACING);
        let mut passed = Attributes::default();
        for attribute in (0..COUNT).filter(|&attribute| is_per_vertex(attribute)) {
            let arrives = match is_alone {
                true => self.graphics.header.reads(attribute),
                false => self.recorder.is_written(attribute),
            };
            if arrives {
                passed.insert(attribute);
            }
            if arrives || own.contains(attribute) {
                self.graphics.outputs.stored.insert(attribute, self.b.variable(Type::Bool));
            }
        }
        passed
    }

    /// Emits the input primitive, with what the code has stored in place of each vertex's own.
    pub(super) fn pass_through(&mut self) -> Lifted {
        let outputs = &self.graphics.outputs;
        let passed: Vec<_> = (outputs.stored.iter())
            .map(|(&attribute, &stored)| (attribute, stored, outputs.variables[&attribute]))
            .collect();
        for &vertex in own_vertices(self.input_topology()).1 {
            let vertex = self.b.word(vertex);
            for &(attribute, stored, variable) in &passed {
                let (is_stored, own) = (self.b.read(stored), self.b.read(variable));
                let input = self.input(attribute, vertex)?;
                let value = self.b.select(is_stored, own, input);
                self.b.write(variable, value);
            }
            self.emit_vertex(0);
        }
        Ok(())
    }
}
