//! Writes the blocks out again as nested constructs, following the plan.
//!
//! An edge that is neither inline, a `break` nor a `continue` *falls*: control drops out of the
//! constructs around it until it meets its target. Counting the edges in flight tells whether any
//! could pass a block by, and so whether that block needs a test of the route.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::plan::Plan;
use crate::carry;
use crate::{Block, BlockData, Construct, Function, Op, Terminator, Type, Value, Variable};

/// Past this depth only the smaller arms of a branch nest, so depth and recursion grow with the
/// logarithm of the graph, and stay far below SPIR-V's limit.
const FREE_NESTING: u32 = 64;

/// Returns whether a route is tested, which adds paths that the old graph lacked.
pub(super) fn nest(function: &mut Function, plan: &Plan) -> bool {
    let arrivals = function.block_table(0);
    let old = std::mem::replace(&mut function.blocks, index_vec![BlockData::default()]);
    function.blocks.reserve(2 * old.len());
    let route = carry::new_variable(function, Type::B32);
    let mut nester = Nester {
        function,
        plan,
        old,
        route,
        arrivals,
        current: Some(Block::ENTRY),
        loops: Vec::new(),
        depth: 0,
        tests_route: false,
    };
    let falling = nester.sequence(Block::ENTRY, Nester::block);
    debug_assert_eq!(falling, 0, "every edge has met its target");
    nester.tests_route
}

struct Nester<'a> {
    function: &'a mut Function,
    plan: &'a Plan,
    old: IndexVec<Block, BlockData>,
    route: Variable,
    /// How many edges are in flight to each old block.
    arrivals: IndexVec<Block, u32>,
    /// The new block being written, unless control cannot get here.
    current: Option<Block>,
    loops: Vec<OpenLoop>,
    depth: u32,
    tests_route: bool,
}

struct OpenLoop {
    header: Block,
    /// New blocks that end in a jump to the latch, and to the merge.
    continues: Vec<Block>,
    breaks: Vec<Block>,
    /// How many edges are in flight after the loop.
    leaving: u32,
}

/// Old blocks still to be written in the current sequence, the next one last.
type Upcoming = SmallVec<[Block; 8]>;

/// Each method that writes code returns how many edges fall out of its end.
impl Nester<'_> {
    /// Writes `first`, and then all the blocks that it puts in the queue.
    fn sequence(&mut self, first: Block, write: fn(&mut Self, Block, &mut Upcoming) -> u32) -> u32 {
        let mut upcoming = Upcoming::new();
        self.depth += 1;
        let mut falling = write(self, first, &mut upcoming);
        while let Some(next) = upcoming.pop() {
            let passing = falling - std::mem::take(&mut self.arrivals[next]);
            falling = passing;
            if passing == 0 {
                falling += self.node(next, &mut upcoming);
                continue;
            }
            self.test_route(next, |nester, taken| match taken {
                true if nester.depth < FREE_NESTING => falling += nester.sequence(next, Self::node),
                true => falling += nester.node(next, &mut upcoming),
                false => {}
            });
        }
        self.depth -= 1;
        falling
    }

    /// A block, or the whole loop that it heads.
    fn node(&mut self, old: Block, upcoming: &mut Upcoming) -> u32 {
        if !self.plan[old].is_header {
            return self.block(old, upcoming);
        }
        upcoming.extend_from_slice(&self.plan[old].exits);
        let before = self.end_block();
        let header = self.start_block([before]);
        self.start_block([header]);
        self.loops.push(OpenLoop {
            header: old,
            continues: Vec::new(),
            breaks: Vec::new(),
            leaving: 0,
        });

        let falling = self.sequence(old, Self::block);
        let returning = std::mem::take(&mut self.arrivals[old]);
        match (returning, falling - returning) {
            (0, 0) => {}
            (_, 0) => self.end_turn(true),
            (0, _) => self.end_turn(false),
            _ => self.test_route(old, Self::end_turn),
        }

        let OpenLoop { continues, breaks, leaving, .. } =
            self.loops.pop().expect("the loop is open");
        let latch = self.start_block(continues);
        self.function.terminate(latch, Terminator::Jump(header));
        let merge = self.start_block(breaks);
        self.function[header].construct = Some(Construct::Loop { merge, latch });
        leaving + falling - returning
    }

    /// A block's instructions and its terminator.
    fn block(&mut self, old: Block, upcoming: &mut Upcoming) -> u32 {
        upcoming.extend_from_slice(&self.plan[old].joins);
        let BlockData { mut insts, terminator, .. } = std::mem::take(&mut self.old[old]);
        let current = self.current();
        match &mut self.function[current].insts {
            empty if empty.is_empty() => *empty = insts,
            existing => existing.append(&mut insts),
        }
        let mut targets = SmallVec::<[Block; 2]>::from_slice(terminator.targets());
        targets.sort_unstable();
        targets.dedup();
        match targets[..] {
            [] => {
                let last = self.end_block();
                self.function.terminate(last, terminator);
                0
            }
            [target] => self.edge(old, target, upcoming),
            _ => self.branches(old, terminator, targets, upcoming),
        }
    }

    fn branches(
        &mut self,
        old: Block,
        mut terminator: Terminator,
        mut targets: SmallVec<[Block; 2]>,
        upcoming: &mut Upcoming,
    ) -> u32 {
        let deep = self.depth >= FREE_NESTING;
        targets.sort_by_key(|&target| {
            self.is_inline(old, target).then(|| deep.then_some(self.plan[target].size))
        });

        let mut falling = 0;
        let mut arms = SmallVec::<[(Block, Block); 2]>::new();
        let header = self.selection(targets.len(), |nester, arm| {
            let target = targets[arm];
            arms.push((target, nester.current()));
            // After `if (c) break;` the rest goes on at the same depth.
            let goes_after = arm + 1 == targets.len() && (falling == 0 || deep);
            falling += match nester.is_inline(old, target) && !goes_after {
                true => nester.sequence(target, Self::node),
                false => nester.edge(old, target, upcoming),
            };
        });
        arms.sort_unstable();
        for target in terminator.targets_mut() {
            *target = arms[arms.partition_point(|arm| arm.0 < *target)].1;
        }
        self.function.terminate(header, terminator);
        falling
    }

    fn is_inline(&self, source: Block, target: Block) -> bool {
        self.plan[target].inline_in == Some(source)
    }

    fn edge(&mut self, source: Block, target: Block, upcoming: &mut Upcoming) -> u32 {
        let innermost = self.loops.last().map(|open| open.header);
        if innermost == Some(target) {
            self.end_turn(true);
            return 0;
        }
        let number = self.route_number(target);
        carry::set(self.function, self.current(), self.route, number);
        self.arrivals[target] += 1;
        if self.is_inline(source, target) {
            upcoming.push(target);
        }
        match self.loops.last_mut() {
            Some(open) if self.plan[target].scope != innermost => {
                open.leaving += 1;
                self.end_turn(false);
                0
            }
            _ => 1,
        }
    }

    /// Ends the current block with a `continue` or a `break`.
    fn end_turn(&mut self, again: bool) {
        let last = self.end_block();
        let open = self.loops.last_mut().expect("a loop is open");
        if again { &mut open.continues } else { &mut open.breaks }.push(last);
    }

    /// Writes two arms, telling each whether the route is `target`.
    fn test_route(&mut self, target: Block, mut write_arm: impl FnMut(&mut Self, bool)) {
        self.tests_route = true;
        let operands = [carry::get(self.function, self.route), self.route_number(target)];
        let condition = self.function.create(Op::IEq, Type::Bool, 0, &operands);
        let current = self.current();
        self.function[current].insts.extend([operands[0], condition]);
        let mut targets = [current; 2];
        let header = self.selection(2, |nester, arm| {
            targets[arm] = nester.current();
            write_arm(nester, arm == 0);
        });
        self.function.terminate(header, Terminator::Branch { condition, targets });
    }

    /// Writes each arm in a new block, and then their merge. Returns the header, still to be ended.
    fn selection(&mut self, arms: usize, mut write_arm: impl FnMut(&mut Self, usize)) -> Block {
        let header = self.end_block();
        let mut ends = SmallVec::<[Block; 2]>::new();
        for arm in 0..arms {
            self.current = Some(self.function.add_block());
            write_arm(self, arm);
            ends.extend(self.current.take());
        }
        let merge = self.start_block(ends);
        self.function[header].construct = Some(Construct::Selection { merge });
        header
    }

    /// A new block that `sources` jump to. Without any, control cannot get there.
    fn start_block(&mut self, sources: impl IntoIterator<Item = Block>) -> Block {
        let block = self.function.add_block();
        self.current = None;
        for source in sources {
            self.function.terminate(source, Terminator::Jump(block));
            self.current = Some(block);
        }
        block
    }

    fn current(&self) -> Block {
        self.current.expect("an edge leads here")
    }

    fn end_block(&mut self) -> Block {
        self.current.take().expect("an edge leads here")
    }

    fn route_number(&mut self, target: Block) -> Value {
        self.function.word(target.raw())
    }
}
