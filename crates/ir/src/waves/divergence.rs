//! Finds the stretches of a structured function that a work group may not run through as one.

use index_vec::IndexVec;

use crate::{Block, BuiltIn, Construct, Effect, Function, Module, Op, PortKind, Value};

/// A round carries divergence once round each loop. After so many, all is taken to diverge.
const MAX_ROUNDS: usize = 8;

/// `order` is the reachable blocks. The whole group enters a stretch together, at any one block,
/// and all of it leaves for the block that follows or, from the function's last, returns.
pub(super) fn stretches<'a>(module: &Module, order: &'a [Block]) -> Vec<&'a [Block]> {
    let function = &module.function;
    let mut analysis = Analysis {
        module,
        function,
        varies: function.value_table(false),
        is_partial: function.block_table(false),
    };
    if (0..MAX_ROUNDS).all(|_| analysis.round(order)) {
        return vec![order];
    }
    let runs = order.chunk_by(|_, &next| analysis.is_partial[next]);
    runs.filter(|run| run.len() > 1)
        // A loop's first block may follow one that has nothing to do with it.
        .map(|run| if analysis.splits(run[0]) { run } else { &run[1..] })
        .collect()
}

struct Analysis<'a> {
    module: &'a Module,
    function: &'a Function,
    /// Whether invocations may disagree on a value.
    varies: IndexVec<Value, bool>,
    /// Whether some invocations may be elsewhere while others run a block.
    is_partial: IndexVec<Block, bool>,
}

impl Analysis<'_> {
    /// Returns whether it found anything new.
    fn round(&mut self, order: &[Block]) -> bool {
        let function = self.function;
        let mut changed = false;
        let mut mark = |flag: &mut bool| changed |= !std::mem::replace(flag, true);
        // The latest block that some invocations may have gone ahead to.
        let mut ahead = 0;
        for &block in order {
            if let (true, Some(Construct::Loop { merge, .. })) =
                (self.is_partial[block], function[block].construct)
            {
                ahead = ahead.max(merge.index());
            }
            if block.index() < ahead {
                mark(&mut self.is_partial[block]);
            }
            let is_meeting = block != Block::ENTRY && block.index() == ahead;
            for &value in &function[block].insts {
                let is_choice = is_meeting && function[value].op == Op::Phi;
                if self.is_partial[block] || is_choice || self.may_vary(value) {
                    mark(&mut self.varies[value]);
                }
            }
            if self.is_partial[block] || self.splits(block) {
                let targets = function[block].terminator.targets();
                ahead = ahead.max(targets.iter().max().map_or(usize::MAX, |last| last.index()));
                if let Some(&header) = targets.iter().find(|&&target| target <= block) {
                    mark(&mut self.is_partial[header]);
                }
            }
        }
        changed
    }

    fn splits(&self, block: Block) -> bool {
        self.function[block].terminator.operand().is_some_and(|operand| self.varies[operand])
    }

    fn may_vary(&self, value: Value) -> bool {
        let inst = self.function[value];
        let by_nature = match inst.op {
            Op::Input => {
                self.module.ports[inst.imm as usize].kind != PortKind::BuiltIn(BuiltIn::WorkgroupId)
            }
            Op::WaveLane => true,
            Op::Phi | Op::Vector => false,
            op => op.effect() != Effect::Pure,
        };
        by_nature || self.function.operands(value).iter().any(|&operand| self.varies[operand])
    }
}
