//! Puts single instructions under a condition, for the passes that adapt to a host.

use shaderd_guest::Failure;

use crate::{Builder, Function, Inst, Op, Rewrite, Type, Value};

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
