//! Finds the code that can run, and its graph.
//!
//! `SYNC`, `BRK`, `CONT` and `RET` go wherever the stack says, so a place in the graph is an offset
//! together with a stack. A subroutine thus gets its own nodes at each call.

mod jump_table;
mod stack;

use std::collections::BTreeMap;

use shaderd_guest::{Failure, Recorder, Refusal};
use smallvec::SmallVec;

pub(crate) use self::jump_table::{Table, Tables};
use self::stack::{Stack, Stacks, Token};
use crate::decode::{Code, Instruction, Opcode, Predicate};

/// Instructions reached, counting a subroutine's at each call.
const MAX_INSTRUCTIONS: u32 = 1 << 19;
/// The test of the condition code that always holds.
const ALWAYS: u32 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    stack: Stack,
    pub offset: u32,
}

/// A run of instructions, and the way out of it.
#[derive(Clone, Default)]
pub(crate) struct Node {
    /// The offset after the last instruction that does not steer; 0 until the node is scanned.
    pub end: u32,
    pub action: Action,
    /// The instruction whose guard and test decide the action, and where to go if they fail.
    pub otherwise: Option<(Instruction, Place)>,
    /// Where the guest has just said that lanes will meet again.
    pub reconvergence: Option<Place>,
}

#[derive(Clone, Default)]
pub(crate) enum Action {
    #[default]
    Exit,
    Go(Place),
    /// A `BRX`, with each value of its register and where that leads.
    Dispatch(Instruction, Vec<(u32, Place)>),
}

impl Node {
    /// Where it leads, if that is one place.
    pub fn successor(&self) -> Option<Place> {
        match self {
            Self { action: Action::Go(next), otherwise: None, .. } => Some(*next),
            _ => None,
        }
    }

    fn targets(&self) -> impl Iterator<Item = Place> {
        let (only, cases) = match &self.action {
            Action::Exit => (None, &[][..]),
            Action::Go(place) => (Some(*place), &[][..]),
            Action::Dispatch(_, cases) => (None, &cases[..]),
        };
        let otherwise = self.otherwise.map(|(_, place)| place);
        otherwise.into_iter().chain(only).chain(cases.iter().map(|&(_, place)| place))
    }
}

pub(crate) struct Graph {
    pub entry: Place,
    pub nodes: BTreeMap<Place, Node>,
    /// The end of the last instruction that was reached.
    pub extent: u32,
    /// By the offset of a `BRX`, the load of its target, if the table's bounds are not near it.
    pub unbounded_loads: BTreeMap<u32, Instruction>,
}

struct Explorer<'a, 'r> {
    code: Code<'a>,
    tables: Option<(&'a mut Recorder<'r>, &'a Tables)>,
    graph: Graph,
    stacks: Stacks,
    unscanned: Vec<Place>,
    steps: u32,
}

impl Graph {
    /// Without a recorder no jump table is followed. With one, nor is any that it cannot answer.
    /// It comes with the tables that have been traced.
    pub fn discover<'a>(
        code: Code<'a>,
        tables: Option<(&'a mut Recorder, &'a Tables)>,
    ) -> Result<Self, Refusal> {
        let entry = Place { stack: Stack::default(), offset: code.skip_schedule(code.start()) };
        let graph =
            Self { entry, nodes: BTreeMap::new(), extent: 0, unbounded_loads: BTreeMap::new() };
        let mut explorer = Explorer {
            code,
            tables,
            graph,
            stacks: Stacks::default(),
            unscanned: Vec::new(),
            steps: 0,
        };
        explorer.reach(entry);
        while let Some(place) = explorer.unscanned.pop() {
            explorer.scan(place)?;
        }
        Ok(explorer.graph)
    }

    /// In order: where a branch leads, where ways join, and where lanes are to meet again.
    pub fn block_starts(&self) -> Vec<Place> {
        // Each that needs a block is listed at least twice.
        let mut mentions = vec![self.entry];
        for node in self.nodes.values() {
            let meeting = node.reconvergence.filter(|place| self.nodes.contains_key(place));
            mentions.extend(node.targets().chain(meeting));
            if node.successor().is_none() {
                mentions.extend(node.targets());
            }
        }
        mentions.sort_unstable();
        mentions.chunk_by(Place::eq).filter(|same| same.len() > 1).map(|same| same[0]).collect()
    }
}

/// Whether an opcode is the graph's business, and not a lifter's.
pub(crate) fn steers(opcode: Opcode) -> bool {
    pushed_token(opcode).is_some()
        || popped_token(opcode).is_some()
        || matches!(opcode, Opcode::Bra | Opcode::Brx | Opcode::Cal)
}

fn pushed_token(opcode: Opcode) -> Option<Token> {
    Some(match opcode {
        Opcode::Ssy => Token::Sync,
        Opcode::Pbk => Token::Break,
        Opcode::Pcnt => Token::Continue,
        Opcode::Pret => Token::Return,
        Opcode::Pexit => Token::Exit,
        Opcode::Plongjmp => Token::LongJump,
        _ => return None,
    })
}

fn popped_token(opcode: Opcode) -> Option<Token> {
    Some(match opcode {
        Opcode::Sync => Token::Sync,
        Opcode::Brk => Token::Break,
        Opcode::Cont => Token::Continue,
        Opcode::Ret => Token::Return,
        Opcode::Exit => Token::Exit,
        Opcode::Longjmp => Token::LongJump,
        _ => return None,
    })
}

impl Explorer<'_, '_> {
    /// Makes a node start at `place`, splitting the one that runs across it.
    fn reach(&mut self, place: Place) {
        let before = self
            .graph
            .nodes
            .range_mut(..=place)
            .next_back()
            .filter(|(start, _)| start.stack == place.stack);
        let node = match before {
            Some((start, _)) if *start == place => return,
            // A node's steering instruction, at its end, counts as its own.
            Some((_, node)) if place.offset <= node.end => std::mem::replace(
                node,
                Node { end: place.offset, action: Action::Go(place), ..Node::default() },
            ),
            _ => {
                self.unscanned.push(place);
                Node::default()
            }
        };
        self.graph.nodes.insert(place, node);
    }

    fn scan(&mut self, start: Place) -> Result<(), Refusal> {
        let after = self.graph.nodes.range(Place { offset: start.offset + 8, ..start }..).next();
        let next_node = after.map(|(&place, _)| place).filter(|place| place.stack == start.stack);
        let mut here = start;
        let node = loop {
            if Some(here) == next_node {
                break Node { end: here.offset, action: Action::Go(here), ..Node::default() };
            }
            self.steps += 1;
            if self.steps > MAX_INSTRUCTIONS {
                let message = format!(
                    "the shader has more than {MAX_INSTRUCTIONS} instructions once its calls are expanded"
                );
                return Err(Failure::limit(message).into());
            }
            let i = self.code.instruction(here.offset)?;
            self.graph.extent = self.graph.extent.max(here.offset + 8);
            let next = Place { offset: self.code.skip_schedule(here.offset + 8), ..here };
            if steers(i.opcode) {
                break self.steer(i, next).map_err(|failure| i.blame(failure))?;
            } else if matches!(i.opcode, Opcode::Jmp | Opcode::Jmx | Opcode::Jcal) {
                return Err(i.blame(Failure::unsupported("a jump to an absolute address")).into());
            }
            here = next;
        };

        let targets: SmallVec<[Place; 2]> = node.targets().collect();
        self.steps += targets.len() as u32;
        self.graph.nodes.insert(start, node);
        targets.into_iter().for_each(|place| self.reach(place));
        Ok(())
    }

    /// The node that ends in `i`.
    fn steer(&mut self, i: Instruction, next: Place) -> Result<Node, Failure> {
        let node = Node { end: i.offset, ..Node::default() };
        if let Some(token) = pushed_token(i.opcode) {
            let target = Place { offset: self.target(i)?, ..next };
            let stack = self.stacks.push(next.stack, token, target.offset)?;
            let reconvergence = matches!(token, Token::Break | Token::Sync).then_some(target);
            return Ok(Node { action: Action::Go(Place { stack, ..next }), reconvergence, ..node });
        } else if i.opcode == Opcode::Cal {
            let stack = self.stacks.push(next.stack, Token::Return, next.offset)?;
            return Ok(Node {
                action: Action::Go(Place { stack, offset: self.target(i)? }),
                ..node
            });
        }

        let never =
            i.guard() == Predicate { negated: true, ..Predicate::TRUE } || i.bits(0, 5) == 0;
        let action = match popped_token(i.opcode) {
            _ if never => return Ok(Node { action: Action::Go(next), ..node }),
            Some(token) => self.pop(next.stack, token)?,
            None if i.opcode == Opcode::Bra => {
                Action::Go(Place { offset: self.target(i)?, ..next })
            }
            None => {
                let place = |(value, offset)| (value, Place { offset, ..next });
                Action::Dispatch(i, self.cases(i)?.into_iter().map(place).collect())
            }
        };
        let is_conditional = i.guard() != Predicate::TRUE || i.bits(0, 5) != ALWAYS;
        Ok(Node { action, otherwise: is_conditional.then_some((i, next)), ..node })
    }

    fn cases(&mut self, brx: Instruction) -> Result<Vec<(u32, u32)>, Failure> {
        let Some((recorder, traced)) = &mut self.tables else { return Ok(Vec::new()) };
        let (load, table) = jump_table::find(self.code, brx)?;
        if table.is_none() {
            self.graph.unbounded_loads.insert(brx.offset, load);
        }
        match table.or_else(|| traced.get(&brx.offset).copied()) {
            Some(table) => jump_table::targets(self.code, brx, table, recorder),
            None => Ok(Vec::new()),
        }
    }

    fn pop(&self, stack: Stack, token: Token) -> Result<Action, Failure> {
        match self.stacks.find(stack, token) {
            Some(entry) => Ok(Action::Go(Place { stack: entry.below, offset: entry.target })),
            None if token == Token::Exit => Ok(Action::Exit),
            None => Err(Failure::malformed("nothing on the stack says where it goes")),
        }
    }

    fn target(&self, i: Instruction) -> Result<u32, Failure> {
        if i.flag(5) {
            return Err(Failure::unsupported("a target in a constant buffer"));
        }
        self.code.target(i64::from(i.offset) + 8 + i64::from(i.signed(20, 24)))
    }
}
