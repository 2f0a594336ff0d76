//! Geometry, tessellation and transform feedback.

use rspirv::spirv::{
    Capability, Decoration, ExecutionMode as Mode, MemorySemantics, Op as Spv, Scope, Word,
};
use shaderd_guest::{Stage, TessDomain, TessOutput, TessSpacing, Topology};
use shaderd_ir::{Barrier, Inst, Module, Op, Primitives, Strip, Value};

use crate::body::Writer;

pub(crate) fn uses_streams(module: &Module) -> bool {
    let function = &module.function;
    let names_stream =
        |inst: Inst| matches!(inst.op, Op::EmitVertex | Op::EndPrimitive) && inst.imm != 0;
    module.stage == Stage::Geometry && function.placed().any(|value| names_stream(function[value]))
}

impl Writer<'_, '_> {
    pub fn emit(&mut self, value: Value) {
        let Inst { op, imm, .. } = self.function[value];
        let (plain, to_stream) = match op {
            Op::EmitVertex => (Spv::EmitVertex, Spv::EmitStreamVertex),
            _ => (Spv::EndPrimitive, Spv::EndStreamPrimitive),
        };
        if !self.uses.streams {
            return self.perform(plain, &[]);
        }
        self.declare.capability(Capability::GeometryStreams);
        let stream = self.declare.word(imm as Word);
        self.perform(to_stream, &[stream]);
    }

    /// Waiting orders a patch's outputs by itself, and this stage has no work group's memory.
    pub fn patch_barrier(&mut self, value: Value) {
        let Barrier { wait, group_memory, device_memory, .. } =
            Barrier::from_immediate(self.function[value].imm);
        if group_memory || device_memory {
            let semantics = MemorySemantics::ACQUIRE_RELEASE
                | MemorySemantics::UNIFORM_MEMORY
                | MemorySemantics::IMAGE_MEMORY;
            let operands =
                [Scope::Device as Word, semantics.bits()].map(|it| self.declare.word(it));
            self.perform(Spv::MemoryBarrier, &operands);
        }
        if wait {
            let operands = [Scope::Workgroup as Word, Scope::Invocation as Word, 0];
            let operands = operands.map(|word| self.declare.word(word));
            self.perform(Spv::ControlBarrier, &operands);
        }
    }

    pub fn primitive_modes(&mut self, main: Word) {
        self.decorate_captures(main);
        let Some(primitives) = self.module.primitives else { return };
        self.declare.capability(match primitives {
            Primitives::Geometry { .. } => Capability::Geometry,
            _ => Capability::Tessellation,
        });
        for (mode, literal) in modes(primitives) {
            self.declare.execution_mode(main, mode, literal.as_slice());
        }
    }

    fn decorate_captures(&mut self, main: Word) {
        for &(port, capture) in &self.module.captures {
            let Some(variable) = self.ports[port] else { continue };
            self.declare.decorate(variable, Decoration::XfbBuffer, Some(capture.buffer));
            self.declare.decorate(variable, Decoration::XfbStride, Some(capture.stride));
            self.declare.decorate(variable, Decoration::Offset, Some(capture.offset));
            if capture.stream != 0 {
                self.declare.capability(Capability::GeometryStreams);
                self.declare.decorate(variable, Decoration::Stream, Some(capture.stream));
            }
        }
        if !self.module.captures.is_empty() {
            self.declare.capability(Capability::TransformFeedback);
            self.declare.execution_mode(main, Mode::Xfb, &[]);
        }
    }
}

fn modes(primitives: Primitives) -> Vec<(Mode, Option<u32>)> {
    match primitives {
        Primitives::Patches { vertices } => vec![(Mode::OutputVertices, Some(vertices))],
        Primitives::Tessellation { domain, spacing, output } => {
            let spacing = match spacing {
                TessSpacing::Equal => Mode::SpacingEqual,
                TessSpacing::FractionalOdd => Mode::SpacingFractionalOdd,
                TessSpacing::FractionalEven => Mode::SpacingFractionalEven,
            };
            let order = match output {
                TessOutput::TrianglesCw => Mode::VertexOrderCw,
                _ => Mode::VertexOrderCcw,
            };
            let points = (output == TessOutput::Points).then_some(Mode::PointMode);
            [domain_mode(domain), spacing, order]
                .into_iter()
                .chain(points)
                .map(|mode| (mode, None))
                .collect()
        }
        Primitives::Hull { vertices, domain, spacing, output } => {
            [Primitives::Patches { vertices }, Primitives::Tessellation { domain, spacing, output }]
                .map(modes)
                .concat()
        }
        Primitives::Domain(domain) => vec![(domain_mode(domain), None)],
        Primitives::Geometry { input, output, max_vertices, invocations } => {
            let input = match input {
                Topology::Points => Mode::InputPoints,
                Topology::Lines => Mode::InputLines,
                Topology::LinesAdjacency => Mode::InputLinesAdjacency,
                Topology::Triangles => Mode::Triangles,
                Topology::TrianglesAdjacency => Mode::InputTrianglesAdjacency,
            };
            let output = match output {
                Strip::Points => Mode::OutputPoints,
                Strip::Lines => Mode::OutputLineStrip,
                Strip::Triangles => Mode::OutputTriangleStrip,
            };
            vec![
                (input, None),
                (output, None),
                (Mode::OutputVertices, Some(max_vertices)),
                (Mode::Invocations, Some(invocations)),
            ]
        }
    }
}

fn domain_mode(domain: TessDomain) -> Mode {
    match domain {
        TessDomain::Isolines => Mode::Isolines,
        TessDomain::Triangles => Mode::Triangles,
        TessDomain::Quads => Mode::Quads,
    }
}
