//! What a stage finds in its registers, and what it hands on.

mod compute;
mod export;
mod interpolation;
mod pixel;
mod targets;
mod vertex;

use hashbrown::HashMap;
use shaderd_guest::{Failure, Setting, Stage};
use shaderd_ir::{BuiltIn, Op, Port, Type, Value, Variable};

use self::interpolation::{Mode, Plan};
use super::deferred::{self, Words};
use super::{Handler, Lifted, Lifter};
use crate::decode::{Control, Instruction, Interp, Opcode};

#[derive(Default)]
pub(super) struct State {
    /// The registers at the entry are no stand-in.
    pub is_known: bool,
    is_primitive_shader: bool,
    /// Whether the last export with a valid mask left this pixel out.
    killed: Option<Variable>,
    /// For each parameter, the components that some export has given.
    exported: [u8; 32],
    interpolation: Plan,
    /// The bits of each of the registers below that something reads as a number.
    demands: HashMap<Value, u32>,
}

/// A register whose value depends on what the shader does with it.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    /// A barycentric coordinate: i, or else j.
    Weight {
        mode: Mode,
        is_first: bool,
    },
    /// What `v_interp_p1_f32` gives. It takes i.
    HalfInterpolated(Instruction),
    /// It takes the first half and j, or nothing if it is a move.
    Interpolated(Instruction),
    Ancillary,
    /// Vulkan has no such input.
    Missing(&'static str),
}

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use Interp::*;
    Some(match opcode {
        Opcode::Export => export::lift,
        Opcode::Interp(v_interp_p1_f32 | v_interp_p2_f32 | v_interp_mov_f32) => interpolation::lift,
        Opcode::Control(Control::s_sendmsg) => vertex::message,
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    pub(super) fn begin_stage(&mut self) -> Lifted {
        let stage = self.module.stage;
        self.stage.is_primitive_shader =
            stage == Stage::Vertex && self.setting(Setting::PrimitiveShader) != 0;
        let first = if self.stage.is_primitive_shader { vertex::SYSTEM_REGISTERS } else { 0 };
        let count = self.setting(Setting::UserRegisterCount) as u8;
        for index in 0..count {
            let value = self.user_register(index.into());
            self.set_sgpr(first + index, value);
        }
        match stage {
            Stage::Compute => compute::begin(self, count),
            Stage::Vertex => vertex::begin(self),
            Stage::Fragment => pixel::begin(self),
            _ => return Err(Failure::unsupported(format!("a {stage} stage"))),
        }
        self.stage.is_known = self.recorder.open_questions().is_empty();
        Ok(())
    }

    pub(super) fn end_stage(&mut self) -> Lifted {
        if let Some(killed) = self.stage.killed {
            let is_killed = self.b.read(killed);
            self.b.discard_if(is_killed);
        }
        Ok(())
    }

    /// 0 stands in for what is not known yet.
    fn setting(&mut self, setting: Setting) -> u32 {
        self.recorder.ask_word(setting).unwrap_or(0)
    }

    fn stage_value(&mut self, pending: Pending, operands: &[Value]) -> Value {
        self.defer_word(deferred::Pending::Stage(pending), operands)
    }

    /// Of an array, the first element.
    pub(super) fn built_in(&mut self, built_in: BuiltIn) -> Value {
        let port = Port::built_in(built_in, false);
        let index = port.array_length.map_or(Value::ABSENT, |_| self.b.word(0));
        let (ty, id) = (port.ty, self.module.port(port));
        self.b.inst(Op::Input, ty, id.raw().into(), &[index])
    }

    fn output(&mut self, port: Port, element: u32, value: Value) {
        let index = port.array_length.map_or(Value::ABSENT, |_| self.b.word(element));
        let id = self.module.port(port);
        self.b.inst(Op::Output, Type::Void, id.raw().into(), &[index, value]);
    }

    /// A helper invocation's atomics give any value, so it might never leave a loop of them.
    pub(super) fn unless_helper(&mut self, condition: Value) -> Value {
        if self.module.stage != Stage::Fragment {
            return condition;
        }
        let is_helper = self.built_in(BuiltIn::HelperInvocation);
        let is_real = self.b.op(Op::BoolNot, &[is_helper]);
        self.b.op(Op::BoolAnd, &[condition, is_real])
    }
}

pub(super) fn plan(l: &mut Lifter, waiting: &[(Value, deferred::Pending)]) -> Lifted {
    if l.module.stage != Stage::Compute {
        find_demands(l);
        l.stage.interpolation = Plan::new(l, waiting)?;
    }
    Ok(())
}

/// A phi or a select is no demand: a register that some lanes overwrite keeps its old value in the
/// others, which never read it.
fn find_demands(l: &mut Lifter) {
    let function = &*l.b.function;
    let pending = |value| match l.deferred.get(function, value) {
        Some(deferred::Pending::Stage(pending)) => Some(pending),
        _ => None,
    };
    for user in function.placed() {
        let (op, operands) = (function[user].op, function.operands(user));
        if matches!(op, Op::Phi | Op::Select) || pending(user).is_some() {
            continue;
        }
        let constant = |index: usize| function.bits(operands[index]).map(|bits| bits as u32);
        for &operand in operands.iter().filter(|&&operand| pending(operand).is_some()) {
            let bits = match op {
                Op::And => constant(0).or(constant(1)),
                Op::UShr => constant(1).map(|count| u32::MAX.unbounded_shl(count)),
                Op::UBitExtract => constant(1)
                    .zip(constant(2))
                    .map(|(first, count)| (!u32::MAX.unbounded_shl(count)).unbounded_shl(first)),
                _ => None,
            };
            *l.stage.demands.entry(operand).or_default() |= bits.unwrap_or(u32::MAX);
        }
    }
}

pub(super) fn finish(l: &mut Lifter, pending: Pending, value: Value) -> Lifted<Words> {
    let demand = l.stage.demands.get(&value).copied();
    let word = match (pending, demand) {
        (Pending::Missing(name), Some(_)) => {
            return Err(Failure::unsupported(format!("the input {name}")));
        }
        (Pending::Missing(_), None) => l.b.word(0),
        (Pending::Ancillary, _) => pixel::ancillary(l, demand.unwrap_or(u32::MAX)),
        (Pending::Weight { is_first, .. }, _) => {
            interpolation::weight(l, is_first, demand.is_some())?
        }
        (Pending::HalfInterpolated(i), Some(_)) => {
            return Err(i.blame(Failure::unsupported("half an interpolation, used as a number")));
        }
        (Pending::HalfInterpolated(_), None) => l.b.function.operands(value)[0],
        (Pending::Interpolated(i), _) => interpolation::finish(l, i, value),
    };
    Ok(Words::from_elem(word, 1))
}
