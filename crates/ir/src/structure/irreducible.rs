//! Cycles with several entries get a new single one, which dispatches to the old.

use shaderd_guest::Failure;

use super::loops;
use crate::carry;
use crate::dominators::{Dominators, depth_first};
use crate::{Block, Function, Op, Terminator, Type, limits};

pub(super) fn is_reducible(function: &Function, dominators: &Dominators) -> bool {
    dominators.preorder.iter().all(|&block| {
        let is_sound = |&source: &Block| {
            dominators.rank(source) < dominators.rank(block) || dominators.dominates(block, source)
        };
        function[block].predecessors.iter().all(is_sound)
    })
}

/// The function must have no phis.
pub(super) fn give_loops_one_entry(
    function: &mut Function,
    dominators: &Dominators,
) -> Result<(), Failure> {
    let mut marks = Marks::default();
    let mut regions = vec![(dominators.preorder.clone(), 0)];
    while let Some((region, depth)) = regions.pop() {
        for mut cycle in cycles(function, &region, &mut marks) {
            loops::check_depth(depth + 1)?;
            let inside = marks.set(&cycle);
            let is_inside = |block: Block| marks.has(block, inside);
            let is_entry = |&block: &Block| {
                !function[block].predecessors.iter().all(|&source| is_inside(source))
            };
            let entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            match entries[..] {
                [header] => cycle.retain(|&block| block != header),
                _ => add_dispatcher(function, &entries, is_inside)?,
            }
            // With the edges to its header gone, what cycles remain are the inner loops.
            regions.push((cycle, depth + 1));
        }
    }
    Ok(())
}

fn add_dispatcher(
    function: &mut Function,
    entries: &[Block],
    is_inside: impl Fn(Block) -> bool,
) -> Result<(), Failure> {
    limits::check(2 * entries.len(), limits::EDGES, "edges at one block")?;
    let choice = carry::new_variable(function, Type::B32);
    let dispatcher = function.add_block();
    for (number, &entry) in entries.iter().enumerate() {
        let number = function.floating(Op::Const, Type::B32, number as u64);
        // Edges from outside and from inside go apart, or their stub would be a second entry.
        let stubs = [(); 2].map(|()| {
            let stub = function.add_block();
            carry::set(function, stub, choice, number);
            function.terminate(stub, Terminator::Jump(dispatcher));
            stub
        });
        for source in std::mem::take(&mut function[entry].predecessors) {
            let stub = stubs[usize::from(is_inside(source))];
            let targets = function[source].terminator.targets_mut();
            targets.iter_mut().filter(|target| **target == entry).for_each(|target| *target = stub);
            function[stub].predecessors.push(source);
        }
    }
    let selector = carry::get(function, choice);
    function[dispatcher].insts.push(selector);
    let cases = (0..entries.len() as u32 - 1).collect();
    function
        .terminate(dispatcher, Terminator::Switch { selector, cases, targets: entries.to_vec() });
    function.check_budget()
}

/// The strongly connected components of two blocks or more, by Kosaraju's two walks.
fn cycles(function: &Function, region: &[Block], marks: &mut Marks) -> Vec<Vec<Block>> {
    let unvisited = marks.set(region);
    let mut postorder = Vec::new();
    for &root in region {
        if marks.take(root, unvisited) {
            depth_first(
                function,
                root,
                |block, _| marks.take(block, unvisited),
                |block| postorder.push(block),
            );
        }
    }

    let unclaimed = marks.set(region);
    let mut cycles = Vec::new();
    for &root in postorder.iter().rev() {
        let mut component = Vec::from_iter(marks.take(root, unclaimed).then_some(root));
        let mut done = 0;
        while let Some(&block) = component.get(done) {
            component.extend(
                function[block]
                    .predecessors
                    .iter()
                    .filter(|&&source| marks.take(source, unclaimed)),
            );
            done += 1;
        }
        if component.len() > 1 {
            cycles.push(component);
        }
    }
    cycles
}

/// Sets of blocks that cost their own size to make, not the function's.
#[derive(Default)]
struct Marks {
    marks: Vec<u32>,
    last: u32,
}

impl Marks {
    fn set(&mut self, blocks: &[Block]) -> u32 {
        self.last += 1;
        for block in blocks {
            self.marks.resize(self.marks.len().max(block.index() + 1), 0);
            self.marks[block.index()] = self.last;
        }
        self.last
    }

    fn has(&self, block: Block, mark: u32) -> bool {
        self.marks.get(block.index()) == Some(&mark)
    }

    /// Removes the block from a set, and returns whether it was there.
    fn take(&mut self, block: Block, mark: u32) -> bool {
        let found = self.has(block, mark);
        if found {
            self.marks[block.index()] = 0;
        }
        found
    }
}
