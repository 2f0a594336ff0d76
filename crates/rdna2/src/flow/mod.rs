//! Follows the branches from the entry, and sums up each instruction that it meets.

pub mod cells;
mod discovery;
mod logic;
mod spills;
mod step;

use std::collections::BTreeSet;
use std::ops::Range;

use shaderd_guest::Failure;

use self::cells::{Cell, Cells, EXEC, SCC, SURVIVORS};
pub use self::discovery::unknown_target;
pub use self::logic::{Gate, Logic};
pub use self::step::{Action, Company, Step};
use crate::decode::{Control, Opcode, Operand, Scalar};

/// The state that decides what registers mean.
#[derive(Clone, Debug)]
pub struct Wave {
    pub size: u32,
    /// The VGPRs that have one value for lanes n and n + 32. It starts at 256 if there are none.
    pub shared_vectors: Range<u16>,
    /// Whether the host runs every lane, so that a ballot of a number's bits gives the number back.
    pub is_whole: bool,
}

impl Wave {
    /// How many SGPRs hold a lane mask.
    pub fn mask_words(&self) -> usize {
        self.size as usize / 32
    }
}

/// A subroutine has nodes of its own for each call.
pub struct Graph {
    pub wave: Wave,
    pub steps: Vec<Step>,
    /// In the order of the code. The last has no steps, and is the only one that ends.
    pub nodes: Vec<Node>,
    /// The VGPR of each spill slot.
    pub slots: Vec<u8>,
}

pub struct Node {
    steps: Range<usize>,
    pub exit: Exit<usize>,
    pub predecessors: Vec<usize>,
    /// What may be read before it is written, from the node's start.
    pub live: Cells,
    /// Those of them that may be read as numbers. It is found only if the wave is not whole.
    numbers: Cells,
}

#[derive(Clone, Copy, Debug)]
pub enum Exit<T> {
    End,
    Jump(T),
    /// The registers must still hold the address that the call left.
    Return {
        address: Operand,
        offset: u32,
        target: T,
    },
    /// To `any` if a bit of the cell is set. VCC and EXEC count as whole masks.
    Branch {
        test: Cell,
        any: T,
        none: T,
    },
}

impl<T: Copy> Exit<T> {
    pub fn targets(self) -> impl Iterator<Item = T> {
        let targets = match self {
            Self::End => [None, None],
            Self::Jump(target) | Self::Return { target, .. } => [Some(target), None],
            Self::Branch { any, none, .. } => [Some(any), Some(none)],
        };
        targets.into_iter().flatten()
    }
}

/// Whether the graph, rather than a handler, gives the opcode its meaning.
fn steers(opcode: Opcode) -> bool {
    use Control::*;
    match opcode {
        Opcode::Control(opcode) => {
            matches!(opcode, s_endpgm | s_endpgm_ordered_ps_done | s_branch)
                || Opcode::Control(opcode).mnemonic().starts_with("s_cbranch")
        }
        Opcode::Scalar(opcode) => {
            matches!(opcode, Scalar::s_setpc_b64 | Scalar::s_swappc_b64 | Scalar::s_call_b64)
        }
        _ => false,
    }
}

/// Whether the opcode needs no handler: it steers, waits, hints, or is logic.
pub fn is_understood(opcode: Opcode) -> bool {
    step::does_nothing(opcode)
        || steers(opcode)
        || matches!(opcode, Opcode::Scalar(opcode) if Logic::shape(opcode).is_some())
}

impl Graph {
    pub fn discover(code: &[u8], wave: Wave, folds_spills: bool) -> Result<Self, Failure> {
        let (mut steps, mut nodes) = discovery::run(code, &wave)?;
        for index in 0..nodes.len() {
            nodes[index].exit.targets().for_each(|target| nodes[target].predecessors.push(index));
        }
        let slots = if folds_spills { spills::assign_slots(&mut steps, &wave) } else { Vec::new() };
        let mut graph = Self { wave, steps, nodes, slots };
        graph.find_live_cells();
        if !graph.wave.is_whole && graph.nodes.iter().any(|node| node.predecessors.len() > 1) {
            graph.find_numbers();
        }
        Ok(graph)
    }

    pub fn steps(&self, node: usize) -> &[Step] {
        &self.steps[self.nodes[node].steps.clone()]
    }

    /// The live registers, and then every slot.
    pub fn live_cells(&self, node: usize) -> impl Iterator<Item = Cell> + use<> {
        self.nodes[node].live.iter().chain(cells::FIRST_SLOT..self.cell_count())
    }

    /// In wave64, the first cell of each pair that may hold a live mask, and its place in
    /// [`Self::live_cells`].
    pub fn live_pairs(&self, node: usize) -> impl Iterator<Item = (Cell, usize)> + use<> {
        const EVEN: u128 = (u128::MAX / 3) & !(1 << SURVIVORS | 1 << cells::M0);
        let live = self.nodes[node].live;
        let firsts = Cells(if self.wave.size == 64 { live.0 & live.0 >> 1 & EVEN } else { 0 });
        firsts.iter().filter_map(move |cell| Some((cell, live.position(cell)?)))
    }

    pub fn live_count(&self, node: usize) -> usize {
        self.nodes[node].live.0.count_ones() as usize + 2 * self.slots.len()
    }

    pub fn first_step(&self, node: usize) -> usize {
        self.nodes[node].steps.start
    }

    /// Steps are numbered from 0. The entry follows them, and then two sites for each node.
    pub fn site_of_join(&self, node: usize) -> u32 {
        (self.steps.len() + 1 + 2 * node) as u32
    }

    pub fn site_of_exit(&self, node: usize) -> u32 {
        self.site_of_join(node) + 1
    }

    pub fn cell_count(&self) -> usize {
        cells::FIRST_SLOT + 2 * self.slots.len()
    }

    pub fn passes_scc_on(&self, node: usize) -> bool {
        self.nodes[node].exit.targets().any(|target| self.nodes[target].live.contains(SCC))
    }

    /// What must leave a node as a whole word, lest a number on another path become a mask.
    pub fn numbers_after(&self, node: usize) -> Cells {
        let targets = self.nodes[node].exit.targets().map(|target| &self.nodes[target]);
        let joins = targets.filter(|target| target.predecessors.len() > 1);
        Cells(joins.fold(0, |all, join| all | join.numbers.0 & join.live.0))
    }

    fn find_numbers(&mut self) {
        let mut pending: BTreeSet<_> = (0..self.nodes.len()).collect();
        while let Some(index) = pending.pop_last() {
            let targets = self.nodes[index].exit.targets();
            let mut numbers = targets.fold(0, |all, target| all | self.nodes[target].numbers.0);
            for step in self.steps(index).iter().rev() {
                let (reads, writes) = step.cells(&self.wave);
                let copies = matches!(
                    step.action,
                    Action::Logic(Logic { gate: Gate::Move | Gate::Select, .. })
                );
                let read = if copies && numbers & writes.0 != 0 { reads } else { step.reads };
                numbers = (numbers & !writes.0 | read.0) & !(3 << EXEC | 1 << SCC);
            }
            if std::mem::replace(&mut self.nodes[index].numbers.0, numbers) != numbers {
                pending.extend(&self.nodes[index].predecessors);
            }
        }
    }

    fn find_live_cells(&mut self) {
        let mut written = vec![0; self.nodes.len()];
        for (index, written) in written.iter_mut().enumerate() {
            let mut live = Cells::default();
            match self.nodes[index].exit {
                Exit::End => live.insert(SURVIVORS),
                Exit::Branch { test: test @ (cells::VCC | EXEC), .. } => {
                    live.add(Operand::Scalar(test as u8), self.wave.mask_words(), 0)
                }
                Exit::Branch { test, .. } => live.insert(test),
                Exit::Jump(_) | Exit::Return { .. } => {}
            }
            for step in self.steps(index).iter().rev() {
                let (reads, writes) = step.cells(&self.wave);
                live.0 = live.0 & !writes.0 | reads.0;
                *written |= writes.0;
            }
            self.nodes[index].live = live;
        }
        let mut pending: Vec<_> = (0..self.nodes.len()).collect();
        while let Some(index) = pending.pop() {
            for edge in 0..self.nodes[index].predecessors.len() {
                let source = self.nodes[index].predecessors[edge];
                let more = self.nodes[index].live.0 & !written[source] & !self.nodes[source].live.0;
                if more != 0 {
                    self.nodes[source].live.0 |= more;
                    pending.push(source);
                }
            }
        }
    }
}
