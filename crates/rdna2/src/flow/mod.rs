//! Follows the branches from the entry, and sums up each instruction that it meets.

pub mod cells;
mod discovery;
mod logic;
mod spills;
mod step;

use std::collections::BTreeSet;
use std::ops::Range;

use shaderd_guest::Failure;
use smallvec::SmallVec;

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
    /// The nodes' live registers, which are walked far more often than found.
    live_lists: Vec<u8>,
}

pub struct Node {
    steps: Range<usize>,
    pub exit: Exit<usize>,
    pub predecessors: SmallVec<[usize; 2]>,
    /// What may be read before it is written, from the node's start.
    pub live: Cells,
    live_list: Range<usize>,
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
        let mut graph = Self { wave, steps, nodes, slots, live_lists: Vec::new() };
        graph.find_live_cells();
        graph.live_lists.reserve(32 * graph.nodes.len());
        for node in &mut graph.nodes {
            let start = graph.live_lists.len();
            node.live.iter().for_each(|cell| graph.live_lists.push(cell as u8));
            node.live_list = start..graph.live_lists.len();
        }
        if !graph.wave.is_whole && graph.nodes.iter().any(|node| node.predecessors.len() > 1) {
            graph.find_numbers();
        }
        Ok(graph)
    }

    pub fn steps(&self, node: usize) -> &[Step] {
        &self.steps[self.nodes[node].steps.clone()]
    }

    pub fn live_registers(&self, node: usize) -> &[u8] {
        &self.live_lists[self.nodes[node].live_list.clone()]
    }

    /// Counts the live registers, and then every slot.
    pub fn live_cell(&self, node: usize, index: usize) -> Cell {
        let registers = self.live_registers(node);
        registers
            .get(index)
            .map_or_else(|| cells::FIRST_SLOT + index - registers.len(), |&cell| cell.into())
    }

    /// In wave64, the first cell of each pair that may hold a live mask, and its index for
    /// [`Self::live_cell`].
    pub fn live_pairs(&self, node: usize) -> impl Iterator<Item = (Cell, usize)> {
        let registers = if self.wave.size == 64 { self.live_registers(node) } else { &[] };
        registers.windows(2).enumerate().filter_map(|(index, pair)| {
            let first = usize::from(pair[0]);
            (pair[0] ^ pair[1] == 1 && !matches!(first, SURVIVORS | cells::M0))
                .then_some((first, index))
        })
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

    /// The later node that one jumps to, if it has one way in and does nothing else that counts.
    pub fn only_leads_to(&self, node: usize) -> Option<usize> {
        let Exit::Jump(target) = self.nodes[node].exit else { return None };
        let is_idle = |step: &Step| {
            matches!(step.action, Action::Nothing | Action::Scalar)
                && step.company == Company::None
                && (step.all_reads.0 & self.nodes[node].live.0)
                    | (step.all_writes.0 & self.nodes[target].live.0)
                    == 0
        };
        let is_stub = target > node && self.nodes[node].predecessors.len() == 1;
        (is_stub && self.steps(node).iter().all(is_idle)).then_some(target)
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
                let (reads, writes) = (step.all_reads, step.all_writes);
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
                let (reads, writes) = (step.all_reads, step.all_writes);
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
