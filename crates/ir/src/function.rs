//! A function: flat arenas of instructions, operands and blocks.

use std::ops::{Index, IndexMut, Range};

use hashbrown::HashMap;
use index_vec::{IndexSlice, IndexVec, define_index_type, index_vec};
use shaderd_guest::Failure;
use smallvec::SmallVec;

use crate::{Barrier, Op, ResourceId, limits};

define_index_type! {
    /// An instruction, and the value that it gives.
    pub struct Value = u32;
    DISPLAY_FORMAT = "%{}";
}

define_index_type! {
    pub struct Block = u32;
    DISPLAY_FORMAT = "b{}";
}

define_index_type! {
    /// A place that is written more than once, until SSA replaces it.
    pub struct Variable = u32;
    DISPLAY_FORMAT = "${}";
}

impl Value {
    pub const ABSENT: Self = Self::from_raw_unchecked(0);

    pub fn present(self) -> Option<Self> {
        (self != Self::ABSENT).then_some(self)
    }
}

impl Block {
    /// No edge leads to it.
    pub const ENTRY: Self = Self::from_raw_unchecked(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Void,
    Bool,
    /// Only ever a half.
    B16,
    B32,
    B64,
    /// Vectors hold 32-bit components, and appear only around memory, images and ports.
    Vec2,
    Vec3,
    Vec4,
    Handle,
}

impl Type {
    /// The type of `count` 32-bit components, one to four.
    pub fn of_words(count: usize) -> Self {
        [Self::B32, Self::Vec2, Self::Vec3, Self::Vec4][count - 1]
    }

    /// How many 32-bit components it has: none unless [`Type::of_words`] gives it.
    pub fn components(self) -> usize {
        match self {
            Self::B32 => 1,
            Self::Vec2 => 2,
            Self::Vec3 => 3,
            Self::Vec4 => 4,
            Self::Void | Self::Bool | Self::B16 | Self::B64 | Self::Handle => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    operand_count: u16,
    first_operand: u32,
    /// Its meaning depends on the operation; 0 where it has none.
    pub imm: u64,
}

impl Inst {
    /// See [`Op::PROBE`].
    pub fn is_probe(&self) -> bool {
        matches!(self.op, Op::Fetch | Op::Load | Op::Sample | Op::Gather)
            && self.imm & Op::PROBE != 0
    }

    /// Whether it is a barrier at which the whole group waits.
    pub(crate) fn waits(&self) -> bool {
        self.op == Op::Barrier && Barrier::from_immediate(self.imm).wait
    }

    fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.operand_count)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    #[default]
    Unreachable,
    Return,
    /// Drops the fragment, and stops.
    Kill,
    Jump(Block),
    /// To the first target if the condition is true.
    Branch {
        condition: Value,
        targets: [Block; 2],
    },
    /// `targets` has one block for each of `cases`, and then the default.
    Switch {
        selector: Value,
        cases: Vec<u32>,
        targets: Vec<Block>,
    },
}

impl Terminator {
    pub fn targets(&self) -> &[Block] {
        match self {
            Self::Unreachable | Self::Return | Self::Kill => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch { targets, .. } => targets,
            Self::Switch { targets, .. } => targets,
        }
    }

    pub(crate) fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Unreachable | Self::Return | Self::Kill => &mut [],
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch { targets, .. } => targets,
            Self::Switch { targets, .. } => targets,
        }
    }

    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Branch { condition: operand, .. } | Self::Switch { selector: operand, .. } => {
                Some(*operand)
            }
            _ => None,
        }
    }

    pub(crate) fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Branch { condition: operand, .. } | Self::Switch { selector: operand, .. } => {
                Some(operand)
            }
            _ => None,
        }
    }

    /// Where control goes when the operand has this value.
    pub(crate) fn target_for(&self, operand: u32) -> Option<Block> {
        match self {
            Self::Unreachable | Self::Return | Self::Kill => None,
            Self::Jump(target) => Some(*target),
            Self::Branch { targets, .. } => Some(targets[usize::from(operand == 0)]),
            Self::Switch { cases, targets, .. } => {
                Some(targets[cases.iter().position(|&case| case == operand).unwrap_or(cases.len())])
            }
        }
    }
}

/// What a block of a structured function is the header of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Selection { merge: Block },
    Loop { merge: Block, latch: Block },
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis come first.
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Each once, however many of its edges lead here.
    pub predecessors: SmallVec<[Block; 2]>,
    /// On a loop's first block: where the guest says that lanes meet again after the loop.
    pub loop_exit: Option<Block>,
    pub construct: Option<Construct>,
}

#[derive(Clone, Debug)]
pub struct Function {
    insts: IndexVec<Value, Inst>,
    operands: Vec<Value>,
    floating: HashMap<(Op, Type, u64), Value>,
    /// Short cuts to constants, which are absent at first: false and true, and words by their hash.
    bools: [Value; 2],
    recent_words: [Value; 64],
    /// In a structured function, a construct's blocks lie between its header and its merge.
    pub blocks: IndexVec<Block, BlockData>,
    /// What each variable holds before it is first set.
    pub(crate) variables: IndexVec<Variable, Value>,
    /// Writes of variables that SSA has removed. Nothing refers to them, so they can serve again.
    pub(crate) spare_sets: Vec<Value>,
}

impl Default for Function {
    fn default() -> Self {
        let mut function = Self {
            insts: IndexVec::new(),
            operands: Vec::new(),
            floating: HashMap::new(),
            bools: [Value::ABSENT; 2],
            recent_words: [Value::ABSENT; 64],
            blocks: index_vec![BlockData::default()],
            variables: IndexVec::new(),
            spare_sets: Vec::new(),
        };
        function.create(Op::Absent, Type::Void, 0, &[]);
        function
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}

impl Function {
    /// Makes room for about this many instructions in all, so that the arenas seldom move.
    pub fn reserve(&mut self, instructions: usize) {
        let more = instructions.min(limits::INSTRUCTIONS).saturating_sub(self.insts.len());
        self.insts.reserve(more);
        self.operands.reserve(2 * more);
        self.floating.reserve(more.min(2048) / 8);
        self.variables.reserve(more.min(64));
    }

    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// A side table with `initial` for each value.
    pub fn value_table<T: Clone>(&self, initial: T) -> IndexVec<Value, T> {
        index_vec![initial; self.insts.len()]
    }

    pub fn block_table<T: Clone>(&self, initial: T) -> IndexVec<Block, T> {
        index_vec![initial; self.blocks.len()]
    }

    /// Like [`Self::block_table`] of the default, for types that are slow to clone.
    pub(crate) fn new_block_table<T: Default>(&self) -> IndexVec<Block, T> {
        self.blocks.iter().map(|_| T::default()).collect()
    }

    /// Every instruction that is in a block.
    pub fn placed(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| &block.insts).copied()
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self[block].insts.iter().copied().take_while(|&value| self[value].op == Op::Phi)
    }

    pub fn operands(&self, value: Value) -> &[Value] {
        &self.operands[self[value].operand_range()]
    }

    pub(crate) fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value].operand_range()]
    }

    /// The bits of a constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        (self[value].op == Op::Const).then_some(self[value].imm)
    }

    /// The resource that a handle names.
    pub fn resource(&self, handle: Value) -> ResourceId {
        ResourceId::new(self[handle].imm as usize)
    }

    /// The resource that an instruction's first operand names.
    pub fn accessed(&self, access: Value) -> ResourceId {
        self.resource(self.operands(access)[0])
    }

    #[inline]
    pub fn check_budget(&self) -> Result<(), Failure> {
        limits::check(self.insts.len(), limits::INSTRUCTIONS, "IR instructions")?;
        limits::check(self.operands.len(), limits::OPERANDS, "IR operands")?;
        limits::check(self.blocks.len(), limits::BLOCKS, "blocks")
    }

    /// Makes an instruction that is in no block yet.
    #[inline(always)]
    pub(crate) fn create(&mut self, op: Op, ty: Type, imm: u64, operands: &[Value]) -> Value {
        let inst = self.with_operands(op, ty, imm, operands);
        self.insts.push(inst)
    }

    pub(crate) fn create_set(&mut self, variable: Variable, value: Value) -> Value {
        let Some(set) = self.spare_sets.pop() else {
            return self.create(Op::Set, Type::Void, variable.raw().into(), &[value]);
        };
        self.insts[set].imm = variable.raw().into();
        self.operands[self.insts[set].first_operand as usize] = value;
        set
    }

    /// Its operands are absent at first.
    pub(crate) fn create_phi(&mut self, ty: Type, inputs: usize) -> Value {
        let mut phi = self.with_operands(Op::Phi, ty, 0, &[]);
        phi.operand_count = inputs.try_into().expect("edges are limited");
        self.operands.resize(self.operands.len() + inputs, Value::ABSENT);
        self.insts.push(phi)
    }

    /// Changes an instruction under its users.
    pub(crate) fn replace(&mut self, value: Value, op: Op, imm: u64, operands: &[Value]) {
        self.insts[value] = self.with_operands(op, self[value].ty, imm, operands);
    }

    #[inline(always)]
    fn with_operands(&mut self, op: Op, ty: Type, imm: u64, operands: &[Value]) -> Inst {
        let first_operand = self.operands.len() as u32;
        // Copies of a known length need no call of `memcpy`.
        match *operands {
            [x] => self.operands.push(x),
            [x, y] => self.operands.extend([x, y]),
            [x, y, z] => self.operands.extend([x, y, z]),
            _ => self.operands.extend_from_slice(operands),
        }
        let operand_count = operands.len().try_into().expect("edges are limited");
        Inst { op, ty, operand_count, first_operand, imm }
    }

    /// Keeps the operands whose place in `keep` is true.
    pub(crate) fn retain_operands(&mut self, value: Value, keep: &[bool]) {
        let operands = self.operands_mut(value);
        let mut count = 0;
        for index in (0..keep.len()).filter(|&index| keep[index]) {
            operands[count] = operands[index];
            count += 1;
        }
        self.insts[value].operand_count = count as u16;
    }

    pub(crate) fn floating(&mut self, op: Op, ty: Type, imm: u64) -> Value {
        let inst = Inst { op, ty, operand_count: 0, first_operand: 0, imm };
        *self.floating.entry((op, ty, imm)).or_insert_with(|| self.insts.push(inst))
    }

    #[inline]
    pub(crate) fn word(&mut self, bits: u32) -> Value {
        let slot = bits.wrapping_mul(0x9e37_79b9) as usize >> 26;
        let known = self.recent_words[slot];
        if known == Value::ABSENT || self[known].imm != bits.into() {
            self.recent_words[slot] = self.floating(Op::Const, Type::B32, bits.into());
        }
        self.recent_words[slot]
    }

    #[inline]
    pub(crate) fn bool(&mut self, bit: bool) -> Value {
        if self.bools[usize::from(bit)] == Value::ABSENT {
            self.bools[usize::from(bit)] = self.floating(Op::Const, Type::Bool, bit.into());
        }
        self.bools[usize::from(bit)]
    }

    pub(crate) fn undefined(&mut self, ty: Type) -> Value {
        self.floating(Op::Undef, ty, 0)
    }

    /// Makes `value` stand for `target`, until [`Self::resolve_aliases`] or the removal of dead code.
    pub(crate) fn alias(&mut self, value: Value, target: Value) {
        let inst = &mut self.insts[value];
        (inst.op, inst.imm, inst.operand_count) = (Op::Alias, target.raw().into(), 0);
    }

    /// Also shows `visit` each operand.
    #[inline(always)]
    pub(crate) fn resolve_each_operand(&mut self, value: Value, mut visit: impl FnMut(Value)) {
        let insts = self.insts.as_mut_slice();
        for operand in &mut self.operands[insts[value].operand_range()] {
            resolve(insts, operand);
            visit(*operand);
        }
    }

    pub(crate) fn resolve_operands(&mut self, value: Value) {
        self.resolve_each_operand(value, drop);
    }

    pub(crate) fn resolve_terminator(&mut self, block: Block) {
        if let Some(operand) = self.blocks[block].terminator.operand_mut() {
            resolve(&mut self.insts, operand);
        }
    }

    pub(crate) fn resolve_aliases(&mut self) {
        self.operands.iter_mut().for_each(|operand| resolve(&mut self.insts, operand));
        self.blocks.indices().for_each(|block| self.resolve_terminator(block));
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Ends a block that has no edges yet.
    pub(crate) fn terminate(&mut self, block: Block, terminator: Terminator) {
        for &target in terminator.targets() {
            let predecessors = &mut self[target].predecessors;
            if predecessors.last() != Some(&block) {
                predecessors.push(block);
            }
        }
        self[block].terminator = terminator;
    }
}

/// Replaces an alias by what it stands for.
#[inline]
fn resolve(insts: &mut IndexSlice<Value, [Inst]>, value: &mut Value) {
    while insts[*value].op == Op::Alias {
        let next = Value::from_raw_unchecked(insts[*value].imm as u32);
        // Halving the path keeps long chains from being walked twice.
        if insts[next].op == Op::Alias {
            insts[*value].imm = insts[next].imm;
        }
        *value = next;
    }
}
