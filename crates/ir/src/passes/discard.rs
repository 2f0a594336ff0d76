//! Discards for hosts that can only kill a fragment outright, which would spoil its neighbours'
//! derivatives. The fragment runs on without storing, and is killed when it returns.

use shaderd_guest::{Failure, Feature, Recorder, Stage};

use super::guard::guard_each;
use crate::{Builder, Module, Op, Terminator, Type};

/// Returns whether the module changed, and must be optimised again.
pub fn defer_discard(module: &mut Module, recorder: &mut Recorder) -> Result<bool, Failure> {
    let Module { function, resources, stage: Stage::Fragment, .. } = module else {
        return Ok(false);
    };
    let discards: Vec<_> =
        function.placed().filter(|&value| function[value].op == Op::Discard).collect();
    if discards.is_empty() || recorder.has(Feature::Demote) {
        return Ok(false);
    }

    let mut builder = Builder::new(function);
    let discarded = builder.variable(Type::Bool);
    let yes = builder.bool(true);
    for discard in discards {
        builder.function.replace(discard, Op::Set, discarded.raw().into(), &[yes]);
    }
    for block in builder.function.blocks.indices() {
        if builder.function[block].terminator == Terminator::Return {
            let [kill, finish] = [Terminator::Kill, Terminator::Return].map(|terminator| {
                let end = builder.function.add_block();
                builder.function.terminate(end, terminator);
                end
            });
            builder.switch_to(block);
            let condition = builder.read(discarded);
            builder.branch(condition, kill, finish);
        }
    }

    guard_each(function, |builder, value| {
        let function = &*builder.function;
        let escapes = matches!(function[value].op, Op::Store | Op::Atomic)
            && resources[function.accessed(value)].descriptor().is_some();
        escapes.then(|| {
            let discarded = builder.read(discarded);
            builder.op(Op::BoolNot, &[discarded])
        })
    })?;
    Ok(true)
}
