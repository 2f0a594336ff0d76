//! The inputs of the stages that see whole primitives: geometry, hull and domain shaders.

use shaderd_direct3d::link::{Linker, RegisterSet, Word};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{Op, Value};

use super::inputs::{IndexRanges, system_value};
use super::registers::Components;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Operand, Register, SystemValue};

/// The registers of one [`Word`] kind.
#[derive(Default)]
pub(super) struct File {
    pub registers: RegisterSet,
    pub ranges: IndexRanges,
    pub vertices: u32,
}

/// By [`Word`].
pub(super) type Files = [File; 3];

impl Lifter<'_, '_> {
    pub fn has_primitives(&self) -> bool {
        matches!(self.module.stage, Stage::TessControl | Stage::TessEval | Stage::Geometry)
    }

    /// What an input operand names in this stage, and which of its indices is the register's.
    pub fn word_kind(&self, register: Register) -> Option<(Word, usize)> {
        use Stage::*;
        Some(match (register, self.module.stage) {
            (Register::Input | Register::InputControlPoint, TessControl | TessEval | Geometry) => {
                (Word::InputVertex, 1)
            }
            (Register::OutputControlPoint, TessControl) => (self.patch.control_points?, 1),
            (Register::PatchConstant, TessControl | TessEval) => (Word::PatchConstant, 0),
            _ => return None,
        })
    }

    pub fn declare_primitive_input(&mut self, i: &Decoded) -> Lifted {
        let operand = &i.operands[0];
        match self.word_kind(operand.register) {
            // What the control point phase writes is known already.
            None | Some((Word::OutputVertex, _)) => Ok(()),
            Some((kind, at)) => {
                let registers = &mut self.files[kind as usize].registers;
                registers.declare(operand.indices[at].offset, operand.mask, system_value(i))
            }
        }
    }

    /// A hull shader's declarations do not say which input is the position.
    pub fn include_input_signature(&mut self) -> Lifted {
        let registers = &mut self.files[Word::InputVertex as usize].registers;
        let mut positions =
            self.inputs.signature.iter().filter(|it| it.system == Some(SystemValue::Position));
        positions.try_for_each(|it| registers.declare(it.register, it.mask, it.system))?;
        registers.include(&self.inputs.signature, 0)
    }

    /// A vertex that does not exist reads as the last.
    pub fn read_primitive_input(
        &mut self,
        source: &Operand,
        mask: u8,
        (kind, at): (Word, usize),
    ) -> Lifted<Components> {
        let File { ranges, vertices, .. } = self.files[kind as usize];
        let vertex = match (kind, vertices.checked_sub(1)) {
            (Word::PatchConstant, _) => Value::ABSENT,
            (_, None) => return Err(Failure::malformed("there are no control points to read")),
            (_, Some(last)) => {
                let vertex = self.index(source, source.indices[0])?;
                self.b.op_word(Op::UMin, vertex, last)
            }
        };
        self.patch.reads_outputs |= kind == Word::OutputVertex;
        self.read_input(source, mask, (source.indices[at], ranges), |l, register, component| {
            l.primitive_word(kind, vertex, register, component)
        })
    }

    pub fn primitive_word(
        &mut self,
        kind: Word,
        vertex: Value,
        register: usize,
        component: usize,
    ) -> Value {
        let Self { linkage, b, module, recorder, files, .. } = self;
        let file = (kind, &files[kind as usize].registers);
        Linker { linkage, b, module, recorder }.read_word(file, vertex, register, component)
    }
}
