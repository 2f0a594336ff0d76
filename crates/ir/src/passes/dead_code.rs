//! Drops the instructions that nothing visible depends on, cycles of phis included.

use index_vec::IndexSlice;

use crate::{Effect, Function, Value};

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
    let states = states.as_mut_slice();
    let (mut revived, mut doubtful) = (Vec::new(), Vec::new());
    for block in function.blocks.indices().rev() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut has_passed = false;
        for &value in insts.iter().rev() {
            if states[value] != State::Live && function[value].op.effect() != Effect::Visible {
                (states[value], has_passed) = (State::Passed, true);
                continue;
            }
            states[value] = State::Live;
            mark_operands(function, value, states, &mut revived);
        }
        function[block].insts = insts;
        doubtful.extend(has_passed.then_some(block));
    }
    while let Some(user) = revived.pop() {
        mark_operands(function, user, states, &mut revived);
    }
    for block in doubtful {
        function[block].insts.retain(|&value| states[value] == State::Live);
    }
}

#[inline(always)]
fn mark_operands(
    function: &mut Function,
    user: Value,
    states: &mut IndexSlice<Value, [State]>,
    revived: &mut Vec<Value>,
) {
    function.resolve_each_operand(user, |operand| {
        if std::mem::replace(&mut states[operand], State::Live) == State::Passed {
            revived.push(operand);
        }
    });
}
