//! Walks the function: its blocks, its control flow, and the id of each value.

use index_vec::{IndexVec, index_vec};
use rspirv::spirv::{self, Capability, FunctionControl, LoopControl, SelectionControl, Word};
use shaderd_guest::{Failure, Recipe, Recorder, Scalar, Stage};
use shaderd_ir::{
    Block, Construct, Function, Inst, Module, Op, PortId, ResourceId, Terminator, Type, Value,
};
use smallvec::SmallVec;

use crate::booleans::Booleans;
use crate::classes::Classes;
use crate::declarations::Declarations;
use crate::memory::short_array_indices;
use crate::primitives::uses_streams;
use crate::residency::Probe;
use crate::resources::Declared;
use crate::words::{Open, Words};

pub(crate) type Ids = SmallVec<[Word; 12]>;

/// The state of one module's writing. Each family of instructions adds its methods in its own file.
pub(crate) struct Writer<'a, 'r> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub recorder: &'a mut Recorder<'r>,
    pub classes: Classes<'a>,
    pub declare: Declarations,
    pub code: Words,
    pub recipe: Recipe,
    /// Each as it is, and as longs.
    pub resources: IndexVec<ResourceId, [Option<Declared>; 2]>,
    pub ports: IndexVec<PortId, Option<Word>>,
    pub private_data: Option<Word>,
    pub uses: Uses,
    pub probe: Option<Probe>,
    pub booleans: Booleans,
    /// In order. A loop with one of them as its counter is worth unrolling.
    short_array_indices: Vec<Value>,
    /// Each value as an integer and as a float. Ids are made when first mentioned; 0 before that.
    ids: IndexVec<Value, [Word; 2]>,
    labels: IndexVec<Block, Word>,
}

/// What the entry point's modes depend on.
#[derive(Default)]
pub(crate) struct Uses {
    pub float16: bool,
    pub float32: bool,
    pub float64: bool,
    pub interlock: bool,
    /// Some vertex goes to a stream other than 0.
    pub streams: bool,
    /// What a fence for buffers and images covers, once there is one.
    pub fenced: Option<spirv::MemorySemantics>,
}

impl<'a, 'r> Writer<'a, 'r> {
    pub fn new(module: &'a Module, recorder: &'a mut Recorder<'r>) -> Self {
        let function = &module.function;
        let instructions: usize = function.blocks.iter().map(|block| block.insts.len() + 2).sum();
        Self {
            module,
            function,
            recorder,
            classes: Classes::infer(module),
            declare: Declarations::new(),
            code: Words::with_capacity(7 * instructions + 16),
            recipe: Recipe::default(),
            resources: index_vec![[None; 2]; module.resources.len()],
            ports: index_vec![None; module.ports.len()],
            private_data: None,
            uses: Uses { streams: uses_streams(module), ..Uses::default() },
            probe: None,
            booleans: Booleans::default(),
            short_array_indices: short_array_indices(module),
            ids: function.value_table([0; 2]),
            labels: function.block_table(0),
        }
    }

    /// Writes the function, and returns its id.
    pub fn function(&mut self) -> Result<Word, Failure> {
        let void = self.declare.ty(Type::Void, Scalar::Uint);
        let signature = self.declare.other_type(spirv::Op::TypeFunction, [void]);
        let main =
            self.compute(spirv::Op::Function, void, &[FunctionControl::NONE.bits(), signature]);
        self.label(Block::ENTRY);
        for block in self.function.blocks.indices() {
            // Every block that is in use has been named by an earlier one.
            if self.labels[block] != 0 {
                self.block(block)?;
            }
        }
        self.perform(spirv::Op::FunctionEnd, &[]);
        Ok(main)
    }

    fn block(&mut self, block: Block) -> Result<(), Failure> {
        let function = self.function;
        self.perform(spirv::Op::Label, &[self.labels[block]]);
        if block == Block::ENTRY {
            self.declare_booleans()?;
        }
        let (phis, rest) = function[block].insts.split_at(function.phis(block).count());
        let is_boolean = |phi: Value| function[phi].ty == Type::Bool;
        phis.iter().filter(|&&phi| !is_boolean(phi)).for_each(|&phi| self.phi(block, phi));
        for &phi in phis {
            if is_boolean(phi) { self.load_boolean(phi) } else { self.cast_if_wanted(phi) }
        }
        if block == Block::ENTRY && self.module.modes.per_sample {
            self.force_sample_rate();
        }
        for &value in rest {
            self.instruction(value)?;
            self.cast_if_wanted(value);
        }
        self.probe = None;
        self.store_booleans(block);
        self.terminator(block);
        Ok(())
    }

    fn phi(&mut self, block: Block, phi: Value) {
        let (open, _) = self.open(phi, spirv::Op::Phi);
        let (function, class) = (self.function, self.classes.of(phi));
        for (&input, &source) in function.operands(phi).iter().zip(&function[block].predecessors) {
            let pair = [self.id_as(input, class), self.label(source)];
            pair.into_iter().for_each(|id| self.code.add(id));
        }
        self.code.close(open);
    }

    fn instruction(&mut self, value: Value) -> Result<(), Failure> {
        let op = self.function[value].op;
        match op {
            _ if self.probe.is_some() && self.reuse_probe(value) => {}
            // Their users write them.
            Op::Element | Op::NonUniformElement => {}
            Op::Input
            | Op::Output
            | Op::ReadOutput
            | Op::InputAtCentroid
            | Op::InputAtSample
            | Op::InputAtOffset => self.port_access(value),
            Op::Vector if self.is_constant_vector(value) => {}
            Op::Runtime => self.runtime_value(value),
            Op::Fetch | Op::Load | Op::Store | Op::Atomic | Op::Size => self.memory_access(value),
            Op::Sample | Op::Gather | Op::QueryLod => self.sample(value),
            Op::Levels | Op::Samples => self.image_query(value),
            Op::EmitVertex | Op::EndPrimitive => self.emit(value),
            Op::Barrier if self.module.stage == Stage::TessControl => self.patch_barrier(value),
            Op::Barrier => self.barrier(value),
            Op::Discard => {
                self.declare.capability(Capability::DemoteToHelperInvocation);
                self.perform(spirv::Op::DemoteToHelperInvocation, &[]);
            }
            Op::BeginInterlock => self.perform(spirv::Op::BeginInvocationInterlockEXT, &[]),
            Op::EndInterlock => {
                self.uses.interlock = true;
                self.perform(spirv::Op::EndInvocationInterlockEXT, &[]);
            }
            _ => return self.arithmetic(value),
        }
        Ok(())
    }

    fn terminator(&mut self, block: Block) {
        let data = &self.function[block];
        let operand = data.terminator.operand().map(|operand| self.id_as(operand, Scalar::Uint));
        match data.construct {
            Some(Construct::Selection { merge }) => {
                let merge = self.label(merge);
                self.perform(spirv::Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
            }
            Some(Construct::Loop { merge, latch }) => {
                let [merge, latch] = [merge, latch].map(|block| self.label(block));
                let mut control = LoopControl::NONE;
                let is_index = |phi| self.short_array_indices.binary_search(&phi).is_ok();
                control.set(LoopControl::UNROLL, self.function.phis(block).any(is_index));
                self.perform(spirv::Op::LoopMerge, &[merge, latch, control.bits()]);
            }
            None => {}
        }
        let mut targets = data.terminator.targets();
        let open = self.code.open(match data.terminator {
            Terminator::Unreachable => spirv::Op::Unreachable,
            Terminator::Return => spirv::Op::Return,
            Terminator::Kill => spirv::Op::Kill,
            Terminator::Jump(_) => spirv::Op::Branch,
            Terminator::Branch { .. } => spirv::Op::BranchConditional,
            Terminator::Switch { .. } => spirv::Op::Switch,
        });
        operand.into_iter().for_each(|id| self.code.add(id));
        let mut cases: &[u32] = &[];
        if let Terminator::Switch { cases: literals, .. } = &data.terminator {
            let default = self.label(targets[literals.len()]);
            self.code.add(default);
            (cases, targets) = (literals, &targets[..literals.len()]);
        }
        for (index, &target) in targets.iter().enumerate() {
            let label = self.label(target);
            cases.get(index).into_iter().for_each(|&case| self.code.add(case));
            self.code.add(label);
        }
        self.code.close(open);
    }

    fn label(&mut self, block: Block) -> Word {
        if self.labels[block] == 0 {
            self.labels[block] = self.declare.id();
        }
        self.labels[block]
    }

    /// A cast stands right behind its value, where it reaches all users.
    #[inline]
    fn cast_if_wanted(&mut self, value: Value) {
        if self.classes.needs_cast(value) && !self.is_constant_vector(value) {
            let own = self.classes.of(value);
            let other = if own == Scalar::Float { Scalar::Uint } else { Scalar::Float };
            let ty = self.declare.ty(self.function[value].ty, other);
            let operands = [ty, self.id_as(value, other), self.id_as(value, own)];
            self.perform(spirv::Op::Bitcast, &operands);
        }
    }

    #[inline]
    pub fn id_as(&mut self, value: Value, class: Scalar) -> Word {
        match self.ids[value][usize::from(class == Scalar::Float)] {
            0 => self.first_mention(value, class),
            id => id,
        }
    }

    fn first_mention(&mut self, value: Value, class: Scalar) -> Word {
        let Inst { op, ty, imm, .. } = self.function[value];
        let id = match op {
            Op::Const => self.declare.constant(ty, class, imm),
            Op::Vector if self.is_constant_vector(value) => {
                let words = self.constant_components(value).unwrap_or_default();
                self.declare.constant_vector(ty, class, &words)
            }
            Op::Undef => {
                let ty = self.declare.ty(ty, class);
                self.declare.global(spirv::Op::Undef, ty, &[])
            }
            _ => self.declare.id(),
        };
        self.name(value, class, id);
        id
    }

    #[inline]
    fn name(&mut self, value: Value, class: Scalar, id: Word) {
        match self.function[value].ty.components() {
            0 => self.ids[value] = [id; 2],
            _ => self.ids[value][usize::from(class == Scalar::Float)] = id,
        }
    }

    /// Adds all of an instruction's operands to the one that is open.
    #[inline]
    pub fn add_operands(&mut self, user: Value) {
        let function = self.function;
        let forms = function[user].op.operands();
        for (index, &operand) in function.operands(user).iter().enumerate() {
            let class = self.classes.wanted_as(user, forms.get(index).copied());
            let id = self.id_as(operand, class.unwrap_or(Scalar::Uint));
            self.code.add(id);
        }
    }

    /// The id of an instruction's operand, in the class that it takes it in.
    #[inline]
    pub fn operand(&mut self, user: Value, index: usize) -> Word {
        let class = self.classes.wanted(user, index).unwrap_or(Scalar::Uint);
        self.id_as(self.function.operands(user)[index], class)
    }

    pub fn optional_operand(&mut self, user: Value, index: usize) -> Option<Word> {
        self.function.operands(user).get(index)?.present().map(|_| self.operand(user, index))
    }

    /// Such a vector is declared where it is first mentioned, as other constants are.
    fn is_constant_vector(&self, value: Value) -> bool {
        let function = self.function;
        function[value].op == Op::Vector
            && function.operands(value).iter().all(|&part| function[part].op == Op::Const)
    }

    /// The components of a constant word or vector.
    pub fn constant_components(&self, value: Value) -> Option<SmallVec<[u64; 4]>> {
        match self.function[value].op {
            Op::Vector => {
                self.function.operands(value).iter().map(|&part| self.function.bits(part)).collect()
            }
            _ => self.function.bits(value).map(|bits| [bits].into_iter().collect()),
        }
    }

    /// An instruction without a result.
    pub fn perform(&mut self, op: spirv::Op, operands: &[Word]) {
        self.code.push(op, operands, &[]);
    }

    /// An instruction whose result is a step on the way to a value.
    pub fn compute(&mut self, op: spirv::Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.declare.id();
        self.code.push(op, &[ty, id], operands);
        id
    }

    /// The instruction that gives `value`.
    pub fn define(&mut self, value: Value, op: spirv::Op, operands: &[Word]) -> Word {
        let (open, id) = self.open(value, op);
        operands.iter().for_each(|&word| self.code.add(word));
        self.code.close(open);
        id
    }

    /// Like [`Self::define`], with the operands still to come.
    #[inline(always)]
    pub fn open(&mut self, value: Value, op: spirv::Op) -> (Open, Word) {
        let class = self.classes.of(value);
        let ty = self.declare.ty(self.function[value].ty, class);
        // Only a phi mentions a value before it is defined.
        let id = match self.ids[value][usize::from(class == Scalar::Float)] {
            0 => self.declare.id(),
            id => id,
        };
        self.name(value, class, id);
        let open = self.code.open(op);
        self.code.add(ty);
        self.code.add(id);
        (open, id)
    }

    /// Like [`Self::define`], for an instruction that reads an image or port of this scalar type.
    pub fn define_from(&mut self, value: Value, scalar: Scalar, op: spirv::Op, operands: &[Word]) {
        if scalar == Scalar::Sint {
            let ty = self.declare.ty(self.function[value].ty, scalar);
            let signed = self.compute(op, ty, operands);
            self.define(value, spirv::Op::Bitcast, &[signed]);
        } else {
            self.define(value, op, operands);
        }
    }

    /// Like [`Self::operand`], for what is written to an image or port of this scalar type.
    pub fn operand_for(&mut self, user: Value, index: usize, scalar: Scalar) -> Word {
        let id = self.operand(user, index);
        if scalar != Scalar::Sint {
            return id;
        }
        let ty = self.declare.ty(self.function[self.function.operands(user)[index]].ty, scalar);
        self.compute(spirv::Op::Bitcast, ty, &[id])
    }
}
