//! Finds the lanes of VGPRs that compilers use as extra scalar registers.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::{Cells, FIRST_SLOT};
use super::{Action, Company, Step, Wave};
use crate::decode::{Opcode, Operand, Type, Vector};

/// More than compilers use. Further lanes are read and written as what they are.
const MAX_SLOTS: usize = 512;

/// Gives a slot to each lane that is both written and read by a constant number, and returns the
/// slots' VGPRs. A slot has two cells, for the two halves that a wave64 mask may be.
pub fn assign_slots(steps: &mut [Step], wave: &Wave) -> Vec<u8> {
    let lane_of = |step: &Step| {
        let (is_write, register) = match step.i.opcode {
            Opcode::Vector(Vector::v_writelane_b32) => (true, step.i.destination()),
            Opcode::Vector(Vector::v_readlane_b32) => (false, step.i.source(0)),
            _ => return None,
        };
        let Operand::Vector(register) = register else { return None };
        let lane = step.i.source(1).constant(Type::B32)? as u32 % wave.size;
        let is_shared = wave.shared_vectors.contains(&register.into());
        (!is_shared).then_some((is_write, (register, lane)))
    };
    let accesses: BTreeSet<_> = steps.iter().filter_map(lane_of).collect();
    if accesses.is_empty() {
        return Vec::new();
    }
    let both =
        accesses.iter().filter(|(is_write, lane)| *is_write && accesses.contains(&(false, *lane)));
    let slots: BTreeMap<_, _> = both.map(|(_, lane)| *lane).zip(0..MAX_SLOTS).collect();
    for step in steps {
        let Some((is_write, lane)) = lane_of(step) else { continue };
        step.vectors = 0..0;
        if let Some(slot) = slots.get(&lane) {
            let cell = FIRST_SLOT + 2 * slot;
            step.action = if is_write { Action::Spill(cell) } else { Action::Reload(cell) };
            step.company = Company::None;
            if matches!(step.i.source(0), Operand::Scalar(_)) {
                step.reads = Cells::default();
            }
            step.sum_up(wave);
        }
    }
    slots.into_keys().map(|(register, _)| register).collect()
}
