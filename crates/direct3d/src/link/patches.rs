//! The vertices of a primitive, the control points of a patch, and its constants.

use shaderd_guest::Stage;
use shaderd_ir::{BuiltIn, Op, PortId, PortKind, Type, Value};

use super::{Linker, REGISTERS, RegisterSet, varying, word_port};

/// A kind of register that only the stages with whole primitives have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word {
    InputVertex,
    OutputVertex,
    PatchConstant,
}

/// A patch constant that is also a tessellation factor.
#[derive(Clone, Copy)]
pub struct Level {
    pub register: usize,
    pub component: usize,
    pub built_in: BuiltIn,
    pub element: u32,
}

/// Patch constants count down from the last location that Vulkan promises them. That keeps them
/// apart from the control points, for drivers that number both together.
fn patch_location(register: usize) -> u32 {
    (REGISTERS + 29 - register as u32) % REGISTERS
}

impl Linker<'_, '_, '_> {
    fn word_port(&mut self, kind: Word, register: usize, component: usize) -> PortId {
        *self.linkage.word_ports.entry((kind, register, component)).or_insert_with(|| {
            self.module.ports.push(match kind {
                Word::PatchConstant => word_port(
                    PortKind::Patch {
                        location: patch_location(register),
                        component: component as u32,
                    },
                    self.module.stage == Stage::TessControl,
                ),
                _ => varying(register, component, kind == Word::OutputVertex, Default::default()),
            })
        })
    }

    /// Reads one of the `registers` of a kind, or 0. `vertex` must exist, if the kind has vertices.
    pub fn read_word(
        &mut self,
        (kind, registers): (Word, &RegisterSet),
        vertex: Value,
        register: usize,
        component: usize,
    ) -> Value {
        let op = match (kind, self.module.stage) {
            _ if !registers.contains(register, component) => return self.b.word(0),
            (Word::PatchConstant, Stage::TessControl) => {
                let variable = self.variables(register)[component];
                return self.b.read(variable);
            }
            (Word::InputVertex, Stage::TessControl | Stage::Geometry)
                if registers.is_position(register) =>
            {
                let port = self.built_in_port(BuiltIn::Position, false);
                let position = self.b.inst(Op::Input, Type::Vec4, port.raw().into(), &[vertex]);
                return self.b.extract(position, component);
            }
            (Word::OutputVertex, _) => Op::ReadOutput,
            _ => Op::Input,
        };
        let port = self.word_port(kind, register, component);
        self.b.inst(op, Type::B32, port.raw().into(), &[vertex])
    }

    /// For a hull shader that has no code for its control points.
    pub fn pass_control_point(&mut self, inputs: &RegisterSet, outputs: &RegisterSet) {
        for (register, component) in outputs.words() {
            let vertex = self.built_in(BuiltIn::InvocationId);
            let value = self.read_word((Word::InputVertex, inputs), vertex, register, component);
            let variable = self.variables(register)[component];
            self.b.write(variable, value);
        }
    }

    /// Stores this invocation's control point, and leaves the output registers to the constants.
    pub fn store_control_point(&mut self, outputs: &RegisterSet) {
        let vertex = self.built_in(BuiltIn::InvocationId);
        for (register, component) in outputs.words() {
            let variable = self.variables(register)[component];
            let (port, value) =
                (self.word_port(Word::OutputVertex, register, component), self.b.read(variable));
            self.b.inst(Op::Output, Type::Void, port.raw().into(), &[vertex, value]);
        }
        self.linkage.variables = Default::default();
    }

    /// The factors are constants too, so that the domain shader reads them as they were written.
    pub fn plan_patch_constants(&mut self, outputs: &RegisterSet, levels: &[Level]) {
        for (register, component) in outputs.words() {
            let variable = self.variables(register)[component];
            let port = self.word_port(Word::PatchConstant, register, component);
            self.export(port, None, [variable; 4]);
        }
        for &Level { register, component, built_in, element } in levels {
            let (port, variable) =
                (self.built_in_port(built_in, true), self.variables(register)[component]);
            self.export(port, Some(element), [variable; 4]);
        }
    }
}
