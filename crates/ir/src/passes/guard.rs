//! Puts single instructions under a condition, for the passes that adapt to a host.

use shaderd_guest::Failure;

use crate::{Block, Builder, Function, Inst, Op, Type, Value};

/// Offers each instruction to `condition_for`, which may append others before it. If it returns a
/// condition, the instruction runs only when that holds, and otherwise gives zeros.
pub(super) fn guard_each(
    function: &mut Function,
    mut condition_for: impl FnMut(&mut Builder, Value) -> Option<Value>,
) -> Result<(), Failure> {
    let mut builder = Builder::new(function);
    // Each old block now ends in the last of its pieces.
    let mut last_piece =
        builder.function.blocks.indices().collect::<index_vec::IndexVec<Block, Block>>();
    for block in last_piece.indices() {
        builder.switch_to(block);
        let terminator = std::mem::take(&mut builder.function[block].terminator);
        for value in std::mem::take(&mut builder.function[block].insts) {
            if let Some(condition) = condition_for(&mut builder, value) {
                guard(&mut builder, value, condition);
                builder.function.check_budget()?;
            } else {
                builder.place(value);
            }
        }
        last_piece[block] = builder.block();
        builder.function[last_piece[block]].terminator = terminator;
    }
    for block in last_piece.indices() {
        function[block].predecessors.iter_mut().for_each(|source| *source = last_piece[*source]);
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
    let operands = builder.function.operands(value).to_vec();
    let result = builder.append(op, ty, imm, &operands);
    builder.jump(after);
    builder.switch_to(after);
    if let Some(zeros) = zeros {
        builder.function.replace(value, Op::Phi, 0, &[zeros, result]);
        builder.place(value);
    }
}
