//! Drops the instructions that nothing visible depends on, cycles of phis included.

use crate::{Effect, Function};

pub fn remove_dead_code(function: &mut Function) {
    let mut live = function.value_table(false);
    let mut pending: Vec<_> =
        function.blocks.iter().filter_map(|block| block.terminator.operand()).collect();
    pending
        .extend(function.placed().filter(|&value| function[value].op.effect() == Effect::Visible));
    pending.iter().for_each(|&value| live[value] = true);
    while let Some(value) = pending.pop() {
        for &operand in function.operands(value) {
            if !std::mem::replace(&mut live[operand], true) {
                pending.push(operand);
            }
        }
    }
    for block in &mut function.blocks {
        block.insts.retain(|&value| live[value]);
    }
}
