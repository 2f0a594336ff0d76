//! Drops the instructions that nothing visible depends on, cycles of phis included.

use crate::{Effect, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ahead,
    /// The sweep has gone by, and no user was known then.
    Passed,
    Live,
}

/// Also resolves the aliases in what remains.
///
/// One sweep from the end meets nearly every user before its operands. Only the others, such as
/// those round a loop, need a list.
pub fn remove_dead_code(function: &mut Function) {
    let mut states = function.value_table(State::Ahead);
    for block in function.blocks.indices() {
        function.resolve_terminator(block);
        function[block].terminator.operand().into_iter().for_each(|it| states[it] = State::Live);
    }
    let mut revived = Vec::new();
    for block in function.blocks.indices().rev() {
        let insts = std::mem::take(&mut function[block].insts);
        for &value in insts.iter().rev() {
            if states[value] != State::Live && function[value].op.effect() != Effect::Visible {
                states[value] = State::Passed;
                continue;
            }
            states[value] = State::Live;
            let mut next = Some(value);
            while let Some(user) = next {
                function.resolve_each_operand(user, |operand| {
                    if std::mem::replace(&mut states[operand], State::Live) == State::Passed {
                        revived.push(operand);
                    }
                });
                next = revived.pop();
            }
        }
        function[block].insts = insts;
    }
    for block in &mut function.blocks {
        block.insts.retain(|&value| states[value] == State::Live);
    }
}
