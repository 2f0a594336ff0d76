//! A patch runs in lock step, so its code has no barriers. This puts them back.
//!
//! Source languages allow one only where every invocation passes exactly once. So such places are
//! enough: one goes at the last of them before each access that conflicts with an earlier one.

use hashbrown::HashSet;
use shaderd_ir::{Barrier, Block, Function, Module, Op, PortId, Terminator, Type, Value};

use crate::lift::Lifter;

/// An output, and its element if it belongs to the whole patch and is an array.
type Place = (PortId, Option<u64>);

#[derive(Default)]
struct Accesses {
    reads: HashSet<Place>,
    writes: HashSet<Place>,
    /// The writes that several invocations may make to the same word.
    shared_writes: HashSet<Place>,
}

impl Accesses {
    fn of(module: &Module, f: &Function, insts: impl IntoIterator<Item = Value>) -> Self {
        let mut accesses = Self::default();
        for value in insts.into_iter().filter(|&it| matches!(f[it].op, Op::Output | Op::ReadOutput))
        {
            let port = PortId::new(f[value].imm as usize);
            let is_shared = module.vertices(&module.ports[port]).is_none();
            let place = (port, f.bits(f.operands(value)[0]).filter(|_| is_shared));
            if f[value].op == Op::ReadOutput {
                accesses.reads.insert(place);
            } else {
                accesses.writes.insert(place);
                accesses.shared_writes.extend(is_shared.then_some(place));
            }
        }
        accesses
    }

    /// Adds `next`, and says whether a barrier must come before it.
    fn then(&mut self, next: Self) -> bool {
        let conflicts = !(next.reads.is_disjoint(&self.writes)
            && next.writes.is_disjoint(&self.reads)
            && next.shared_writes.is_disjoint(&self.writes));
        if conflicts {
            *self = Self::default();
        }
        self.reads.extend(next.reads);
        self.writes.extend(next.writes);
        conflicts
    }
}

impl Lifter<'_, '_> {
    pub(super) fn restore_barriers(&mut self) {
        let order = reverse_postorder(self.b.function);
        let once = passed_once(self.b.function, &order);
        let mut pending = Accesses::default();
        // Each run is a block that is passed once, and the branches and loops that follow it.
        for run in order.chunk_by(|_, &next| !once[next.index()]) {
            self.b.switch_to(run[0]);
            for value in std::mem::take(&mut self.b.function[run[0]].insts) {
                if pending.then(Accesses::of(&self.module, self.b.function, [value])) {
                    self.wait_for_patch();
                }
                self.b.place(value);
            }
            let function = &*self.b.function;
            let rest = run[1..].iter().flat_map(|&block| &function[block].insts).copied();
            if pending.then(Accesses::of(&self.module, function, rest)) {
                self.wait_for_patch();
            }
        }
    }

    fn wait_for_patch(&mut self) {
        let barrier = Barrier { wait: true, ..Barrier::default() };
        self.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
    }
}

fn reverse_postorder(f: &Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), f.block_table(false));
    let mut path = vec![(Block::ENTRY, f[Block::ENTRY].terminator.targets().iter())];
    while let Some((block, targets)) = path.last_mut() {
        if let Some(&target) = targets.find(|&&target| !seen[target]) {
            seen[target] = true;
            path.push((target, f[target].terminator.targets().iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// By block: whether no edge leads past it, no loop holds it, and no return comes before it.
fn passed_once(f: &Function, order: &[Block]) -> Vec<bool> {
    let mut positions = f.block_table(0);
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    // At each position, how many more spans of excluded blocks start than end.
    let mut changes = vec![0_i32; order.len() + 1];
    for (from, &block) in order.iter().enumerate() {
        let terminator = &f[block].terminator;
        let returns = (*terminator == Terminator::Return).then_some(order.len());
        for to in terminator.targets().iter().map(|&target| positions[target]).chain(returns) {
            let (start, end) = if to > from { (from + 1, to) } else { (to, from + 1) };
            changes[start] += 1;
            changes[end] -= 1;
        }
    }
    let (mut once, mut spans) = (vec![false; f.blocks.len()], 0);
    for (block, change) in order.iter().zip(changes) {
        spans += change;
        once[block.index()] = spans == 0;
    }
    once
}
