//! Puts single instructions under a condition, and joins those that share one.

use shaderd_guest::Failure;

use crate::dominators::Dominators;
use crate::{Block, Builder, Effect, Function, Inst, Op, Rewrite, Terminator, Type, Value};

/// Offers each instruction to `condition_for`, which may append others before it. If it returns a
/// condition, the instruction runs only when that holds, and otherwise gives zeros.
pub(super) fn guard_each(
    function: &mut Function,
    mut condition_for: impl FnMut(&mut Builder, Value) -> Option<Value>,
) -> Result<(), Failure> {
    let mut builder = Builder::new(function);
    let mut rewrite = Rewrite::new(builder.function);
    while let Some(value) = rewrite.next(&mut builder) {
        renew_elements(&mut builder, value);
        match condition_for(&mut builder, value) {
            Some(condition) => guard(&mut builder, value, condition),
            None => builder.place(value),
        }
        builder.function.check_budget()?;
    }
    Ok(())
}

fn guard(builder: &mut Builder, value: Value, condition: Value) {
    let Inst { op, ty, imm, .. } = builder.function[value];
    let zeros = (ty != Type::Void).then(|| {
        let zero = builder.word(0);
        builder.vector(&[zero; 4][..ty.components()])
    });
    let [inside, after] = [(); 2].map(|()| builder.function.add_block());
    builder.branch(condition, inside, after);
    builder.switch_to(inside);
    renew_elements(builder, value);
    let operands = builder.function.operands(value).to_vec();
    let result = builder.append(op, ty, imm, &operands);
    builder.jump(after);
    builder.switch_to(after);
    if let Some(zeros) = zeros {
        builder.function.replace(value, Op::Phi, 0, &[zeros, result]);
        builder.place(value);
    }
}

/// Makes one of two branches round a block each, where they have the same condition and only
/// arithmetic between. A driver can then join the accesses in them.
pub(super) fn join_guards(f: &mut Function, dominators: &Dominators) {
    for &block in &dominators.reverse_postorder {
        let Some((condition, first, middle)) = as_guard(f, block) else { continue };
        let Some((other, second, _)) = as_guard(f, middle) else { continue };
        if condition == other
            && f[middle].predecessors.len() == 2
            && f[middle].insts.iter().all(|&value| f[value].op.effect() == Effect::Pure)
        {
            let mut insts = std::mem::take(&mut f[first]).insts;
            insts.append(&mut f[second].insts);
            f[second].insts = insts;
            f[block].terminator = Terminator::Jump(middle);
            f[middle].predecessors.retain(|source| *source == block);
        }
    }
}

/// The condition, the one block that runs if it holds, and the block that follows either way.
pub(crate) fn as_guard(f: &Function, block: Block) -> Option<(Value, Block, Block)> {
    let Terminator::Branch { condition, targets: [inside, after] } = f[block].terminator else {
        return None;
    };
    let is_guard = f[inside].terminator == Terminator::Jump(after)
        && f[inside].predecessors.len() == 1
        && f.phis(inside).next().is_none();
    is_guard.then_some((condition, inside, after))
}

/// Keeps an array's element in the block of its user, since no phi can carry a handle.
fn renew_elements(builder: &mut Builder, user: Value) {
    for index in 0..builder.function.operands(user).len().min(2) {
        let handle = builder.function.operands(user)[index];
        let Inst { op, ty, imm, .. } = builder.function[handle];
        if let (Type::Handle, &[element]) = (ty, builder.function.operands(handle)) {
            builder.function.operands_mut(user)[index] = builder.append(op, ty, imm, &[element]);
        }
    }
}
