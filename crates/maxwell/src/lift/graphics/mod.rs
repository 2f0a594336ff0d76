//! The graphics stages: their header, attributes and fixed-function state.

mod attribute;
mod feedback;
mod fragment;
mod geometry;
mod header;
mod indexing;
mod inputs;
mod interpolation;
mod lock_step;
mod outputs;
mod patches;
mod vertex_a;

use shaderd_guest::{Answer, Failure, Question, RuntimeValue, Scalar, Setting, Stage};
use shaderd_ir::{BuiltIn, Op, Port, PortId, Primitives, Type, Value, Variable};

use self::header::Header;
use super::{Handler, Lifted, Lifter};
use crate::decode::Opcode;

#[derive(Default)]
pub(super) struct State {
    header: Header,
    locations: attribute::Locations,
    outputs: outputs::Outputs,
    interpolation: interpolation::Uses,
    vertex_a: vertex_a::VertexA,
    /// Whether `KIL` has run.
    killed: Option<Variable>,
}

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        Opcode::Ald => inputs::load,
        Opcode::Ast => outputs::store,
        Opcode::Al2p => indexing::physical_address,
        Opcode::Ipa => interpolation::interpolate,
        Opcode::Isberd => geometry::vertex_handle,
        Opcode::Out => geometry::output,
        Opcode::Kil => fragment::kill,
        Opcode::Pixld => fragment::load_pixel_state,
        // It lets the hardware cull early what clipping removes anyway.
        Opcode::VoteVtg => |_, _| Ok(()),
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    /// Runs in the entry block, before the code.
    pub fn begin_graphics(&mut self) -> Lifted {
        self.graphics.header = Header::of(self.code);
        match self.module.stage {
            Stage::Fragment => return Ok(()),
            Stage::Vertex => return self.begin_vertex(),
            Stage::TessControl => self.begin_control()?,
            Stage::TessEval => self.begin_evaluation(),
            Stage::Geometry => self.begin_geometry()?,
            Stage::VertexA | Stage::Compute => {}
        }
        self.plan_outputs(self.graphics.header.outputs(self.module.stage))
    }

    /// Runs at each `EXIT`.
    pub fn end_graphics(&mut self) -> Lifted {
        match self.module.stage {
            Stage::Fragment => self.export_fragment(),
            Stage::Geometry if self.graphics.header.is_passthrough() => self.pass_through()?,
            Stage::Geometry | Stage::TessControl => {}
            _ => match self.graphics.vertex_a.second_half {
                Some(second_half) => self.leave_vertex_a(second_half),
                None => self.export_vertex(0),
            },
        }
        Ok(())
    }

    /// Runs when all else is lifted.
    pub fn finish_graphics(&mut self) {
        match self.module.stage {
            Stage::Fragment => self.choose_fragment_modes(),
            Stage::TessControl => self.restore_barriers(),
            _ => {}
        }
    }

    /// `None` for a system register that this stage does not have.
    ///
    /// Each invocation's primitive is the first of its warp, and starts at lane 0. So the addresses
    /// that code makes from these are plain vertex numbers.
    pub fn graphics_register(&mut self, number: u32) -> Lifted<Option<Value>> {
        const LANE_ID: u32 = 0x00;
        const INVOCATION_ID: u32 = 0x11;
        const Y_DIRECTION: u32 = 0x12;
        const THREAD_KILL: u32 = 0x13;
        const AFFINITY: u32 = 0x1c;
        const INVOCATION_INFO: u32 = 0x1d;
        const W_SCALE_XY: u32 = 0x1e;
        const W_SCALE_Z: u32 = 0x1f;
        Ok(Some(match (number, self.module.stage) {
            (LANE_ID, Stage::Fragment) => return Ok(None),
            (LANE_ID | INVOCATION_ID, Stage::TessControl) | (INVOCATION_ID, Stage::Geometry) => {
                self.built_in(BuiltIn::InvocationId)
            }
            (THREAD_KILL, Stage::Fragment) => self.is_helper(),
            (LANE_ID | INVOCATION_ID | THREAD_KILL | AFFINITY, _) => self.b.word(0),
            (INVOCATION_INFO, _) => {
                let vertices = match self.module.primitives {
                    Some(Primitives::Geometry { input, .. }) => self.b.word(input.vertices()),
                    Some(_) => self.built_in(BuiltIn::PatchVertices),
                    None => self.b.word(0),
                };
                self.b.op_word(Op::Shl, vertices, 16)
            }
            (Y_DIRECTION, _) => {
                let direction = if self.is_set(Setting::LowerLeftOrigin) { -1.0 } else { 1.0 };
                self.b.float(direction)
            }
            (W_SCALE_XY | W_SCALE_Z, _) => self.b.float(1.0),
            _ => return Ok(None),
        }))
    }

    fn only_in_stages(&self, stages: &[Stage]) -> Lifted {
        let stage = self.module.stage;
        if stages.contains(&stage) {
            return Ok(());
        }
        Err(Failure::malformed(format!("it has no place in a {stage} shader")))
    }

    fn is_set(&mut self, setting: Setting) -> bool {
        self.recorder.ask_word(setting) == Some(1)
    }

    fn ask_scalar(&mut self, question: Question) -> Scalar {
        match self.recorder.ask(question) {
            Some(&Answer::Scalar(scalar)) => scalar,
            _ => Scalar::Float,
        }
    }

    fn private_word(&mut self, value: RuntimeValue) -> Value {
        self.b.inst(Op::Runtime, Type::B32, value as u64, &[])
    }

    fn port(&mut self, port: Port) -> PortId {
        self.module.port(port)
    }

    /// `vertex` counts only if the port has several.
    fn port_index(&mut self, id: PortId, vertex: Value, element: u32) -> Value {
        let port = &self.module.ports[id];
        let vertex =
            self.module.vertices(port).map(|count| self.b.op_word(Op::UMin, vertex, count - 1));
        let element = port.array_length.map(|_| self.b.word(element));
        match (vertex, element) {
            (Some(vertex), Some(element)) => self.b.vector(&[vertex, element]),
            _ => vertex.or(element).unwrap_or(Value::ABSENT),
        }
    }

    /// One word of a port: a component of a vector, or an element of an array.
    fn read_port(&mut self, port: Port, vertex: Value, part: u32) -> Value {
        let (op, ty) = (if port.is_output { Op::ReadOutput } else { Op::Input }, port.ty);
        let id = self.port(port);
        let index = self.port_index(id, vertex, part);
        let whole = self.b.inst(op, ty, id.raw().into(), &[index]);
        self.b.extract(whole, part as usize)
    }

    /// One word of an input that does not depend on the vertex.
    fn built_in_part(&mut self, built_in: BuiltIn, part: u32) -> Value {
        self.read_port(Port::built_in(built_in, false), Value::ABSENT, part)
    }

    /// A control stage writes its own vertex.
    fn write_port(&mut self, id: PortId, element: u32, words: &[Value]) {
        let vertex = self
            .module
            .vertices(&self.module.ports[id])
            .map(|_| self.built_in(BuiltIn::InvocationId));
        let element = self.module.ports[id].array_length.map(|_| self.b.word(element));
        let indices: Vec<_> = vertex.into_iter().chain(element).collect();
        let index = if indices.is_empty() { Value::ABSENT } else { self.b.vector(&indices) };
        let data = self.b.vector(words);
        self.b.inst(Op::Output, Type::Void, id.raw().into(), &[index, data]);
    }
}
