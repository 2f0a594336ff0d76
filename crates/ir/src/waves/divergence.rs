//! Finds the stretches of a structured function that a work group may not run through as one.

use hashbrown::HashMap;
use index_vec::IndexVec;

use crate::dominators::Dominators;
use crate::passes::known::{Counter, Knowledge, with_constant};
use crate::{Block, BuiltIn, Construct, Effect, Function, Module, Op, Value};

/// A round carries divergence once round each loop. After so many, all is taken to diverge.
const MAX_ROUNDS: usize = 8;

/// `order` is the reachable blocks. The whole group enters a stretch together, at any one block,
/// and all of it leaves for the block that follows or, from the function's last, returns.
pub(super) fn stretches<'a>(
    module: &Module,
    dominators: &Dominators,
    order: &'a [Block],
) -> Vec<&'a [Block]> {
    let function = &module.function;
    let mut analysis = Analysis {
        module,
        function,
        strides: strides(module, dominators),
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

/// The counters by which a work group shares a loop's turns, as in `for (i = id; i < n; i += 64)`:
/// all invocations' values lie between the same two multiples of the step. Each has its loop's
/// header, and its step.
fn strides(module: &Module, dominators: &Dominators) -> HashMap<Value, (Block, u32)> {
    let f = &module.function;
    let phis = f.blocks.indices().flat_map(|block| f.phis(block).map(move |phi| (phi, block)));
    let counters = phis.filter_map(|(phi, header)| Some((phi, header, Counter::of(f, phi)?)));
    let counters: Vec<_> = counters.filter(|(.., counter)| counter.step > 1).collect();
    if counters.is_empty() {
        return HashMap::new();
    }
    let firsts = counters.iter().map(|(.., counter)| counter.first);
    let knowledge = Knowledge::find(module, dominators, firsts.collect());
    let strides = counters.into_iter().filter_map(|(phi, header, Counter { first, step })| {
        let first = knowledge.of(f, first);
        let is_stride = step.is_power_of_two() && first.least() / step == first.most() / step;
        is_stride.then_some((phi, (header, step)))
    });
    strides.collect()
}

struct Analysis<'a> {
    module: &'a Module,
    function: &'a Function,
    strides: HashMap<Value, (Block, u32)>,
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

    /// Whether it compares a stride with a bound that all invocations pass in the same turn.
    fn ends_stride(&self, comparison: Value) -> Option<bool> {
        let f = self.function;
        let (op, &[x, y]) = (f[comparison].op, f.operands(comparison)) else { return None };
        let is_strict = matches!(op, Op::ULt | Op::SLt);
        // The answer changes between `bound - 1` and `bound`.
        let (tested, bound) = match f.bits(y) {
            Some(bits) => (x, bits + u64::from(!is_strict)),
            None => (y, f.bits(x)? + u64::from(is_strict)),
        };
        let (counter, ahead) = with_constant(f, tested, Op::IAdd).unwrap_or((tested, 0));
        let &(header, step) = self.strides.get(&counter)?;
        Some(!self.is_partial[header] && (bound as u32 | ahead).is_multiple_of(step))
    }

    fn may_vary(&self, value: Value) -> bool {
        let inst = self.function[value];
        let by_nature = match inst.op {
            Op::Input => self.module.built_in(value) != Some(BuiltIn::WorkgroupId),
            Op::ULt | Op::ULe | Op::SLt | Op::SLe if self.ends_stride(value) == Some(true) => {
                return false;
            }
            Op::WaveLane => true,
            Op::Phi | Op::Vector => false,
            op => op.effect() != Effect::Pure,
        };
        by_nature || self.function.operands(value).iter().any(|&operand| self.varies[operand])
    }
}
