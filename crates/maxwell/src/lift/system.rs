//! System registers, and instructions that do nothing that a translation could show.

use shaderd_guest::{Failure, Question, Setting, Stage};
use shaderd_ir::{BuiltIn, Op, Port, Type, Value};

use super::{Handler, Lifted, Lifter};
use crate::decode::{Instruction, Opcode};

const MAX_THREADS: u32 = 1024;

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        Opcode::S2r | Opcode::Cs2r => read_system_register,
        Opcode::Nop | Opcode::Depbar => |_, _| Ok(()),
        _ => return None,
    })
}

fn read_system_register(l: &mut Lifter, i: Instruction) -> Lifted {
    let number = i.bits(20, 8);
    let value = match l.warp_register(number).or_else(|| l.common_register(number)) {
        Some(value) => Some(value),
        None if l.module.stage == Stage::Compute => l.compute_register(number),
        None => l.graphics_register(number)?,
    };
    l.write(
        i.destination(),
        value.ok_or_else(|| Failure::unsupported(format!("system register {number}")))?,
    );
    Ok(())
}

impl Lifter<'_, '_> {
    pub fn begin_compute(&mut self) -> Lifted {
        let size = match self.recorder.ask_words(Question::Setting(Setting::WorkgroupSize)) {
            Some(&[x, y, z]) => [x, y, z],
            _ => [1; 3],
        };
        if !(1..=MAX_THREADS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
            return Err(Failure::malformed(format!(
                "a work group must have 1 to {MAX_THREADS} threads"
            )));
        }
        self.module.modes.workgroup_size = Some(size);
        Ok(())
    }

    /// An input that is no array.
    pub fn built_in(&mut self, built_in: BuiltIn) -> Value {
        let port = Port::built_in(built_in, false);
        let ty = port.ty;
        let id = self
            .module
            .ports
            .position(|other| *other == port)
            .unwrap_or_else(|| self.module.ports.push(port));
        self.b.inst(Op::Input, ty, id.raw().into(), &[Value::ABSENT])
    }

    fn common_register(&mut self, number: u32) -> Option<Value> {
        const CLOCK_LOW: u32 = 0x50;
        let half = number.checked_sub(CLOCK_LOW).filter(|&half| half < 2)?;
        let clock = self.b.inst(Op::Clock, Type::Vec2, 0, &[]);
        Some(self.b.extract(clock, half as usize))
    }

    fn compute_register(&mut self, number: u32) -> Option<Value> {
        const THREAD_ID: u32 = 0x20;
        const GROUP_ID_X: u32 = 0x25;
        const THREAD_COUNT: u32 = 0x28;
        let mut axis = |built_in, axis: u32| {
            let vector = self.built_in(built_in);
            self.b.extract(vector, axis as usize)
        };
        Some(match number {
            THREAD_ID => {
                let [x, y, z] = [0, 1, 2].map(|index| axis(BuiltIn::LocalInvocationId, index));
                [(y, 16), (z, 26)].into_iter().fold(x, |packed, (id, shift)| {
                    let shifted = self.b.op_word(Op::Shl, id, shift);
                    self.b.op(Op::Or, &[packed, shifted])
                })
            }
            0x21..=0x23 => axis(BuiltIn::LocalInvocationId, number - THREAD_ID - 1),
            0x25..=0x27 => axis(BuiltIn::WorkgroupId, number - GROUP_ID_X),
            THREAD_COUNT => self.b.word(self.module.modes.workgroup_size?.into_iter().product()),
            _ => return None,
        })
    }
}
