//! Appends instructions to a block, folding as it goes.

use index_vec::IndexVec;

use crate::fold::fold;
use crate::{Block, Form, Function, Op, ResourceId, Terminator, Type, Value, Variable};

/// Variables are forwarded within a block here. Only the first read and the last write of each
/// become instructions, which SSA construction later removes. Blocks can therefore be built in any
/// order, each in one go.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// Whether float arithmetic from now on forbids fusing and reordering.
    pub precise: bool,
    block: Block,
    held: IndexVec<Variable, Held>,
    touched: Vec<Variable>,
}

/// A variable's value in the current block.
#[derive(Clone, Copy, Default)]
struct Held {
    value: Option<Value>,
    written: bool,
}

impl<'f> Builder<'f> {
    /// Starts at the end of the entry block.
    pub fn new(function: &'f mut Function) -> Self {
        if function.value_count() == 1 {
            function.reserve(256);
        }
        let mut held = IndexVec::with_capacity(function.variables.raw.capacity());
        held.resize(function.variables.len(), Held::default());
        let touched = Vec::with_capacity(held.raw.capacity());
        Self { function, precise: false, block: Block::ENTRY, held, touched }
    }

    /// Takes the function up again after a pass, which has removed its variables.
    pub fn restart(&mut self) {
        self.held = self.function.variables.iter().map(|_| Held::default()).collect();
        self.touched.clear();
        self.block = Block::ENTRY;
    }

    pub fn block(&self) -> Block {
        self.block
    }

    /// Moves on from a block that has ended.
    pub fn switch_to(&mut self, block: Block) {
        self.write_back();
        self.block = block;
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        if matches!(terminator, Terminator::Return | Terminator::Kill) {
            // Nothing can read them.
            self.touched.drain(..).for_each(|variable| self.held[variable] = Held::default());
        }
        self.write_back();
        self.function.terminate(self.block, terminator);
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Terminator::Jump(target));
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Terminator::Branch { condition, targets: [if_true, if_false] });
    }

    /// Ends the block with a jump to `block`, and goes on there.
    pub fn continue_in(&mut self, block: Block) {
        self.jump(block);
        self.switch_to(block);
    }

    /// Goes on in a block that runs only if `condition` holds. Otherwise control goes to `skip`.
    pub fn skip_unless(&mut self, condition: Value, skip: Block) {
        let taken = self.function.add_block();
        self.branch(condition, taken, skip);
        self.switch_to(taken);
    }

    pub fn discard_if(&mut self, condition: Value) {
        let next = self.function.add_block();
        self.skip_unless(condition, next);
        self.op(Op::Discard, &[]);
        self.continue_in(next);
    }

    /// A variable that starts as zero.
    pub fn variable(&mut self, ty: Type) -> Variable {
        let zero = self.constant(ty, 0);
        self.held.push(Held::default());
        self.function.variables.push(zero)
    }

    #[inline]
    pub fn read(&mut self, variable: Variable) -> Value {
        self.held[variable].value.unwrap_or_else(|| self.first_read(variable))
    }

    fn first_read(&mut self, variable: Variable) -> Value {
        let ty = self.function[self.function.variables[variable]].ty;
        let value = self.append(Op::Get, ty, variable.raw().into(), &[]);
        self.held[variable].value = Some(value);
        self.touched.push(variable);
        value
    }

    #[inline]
    pub fn write(&mut self, variable: Variable, value: Value) {
        match self.held[variable].value {
            Some(old) if old == value => return,
            Some(_) => {}
            None => self.touched.push(variable),
        }
        self.held[variable] = Held { value: Some(value), written: true };
    }

    fn write_back(&mut self) {
        while let Some(variable) = self.touched.pop() {
            if let Held { value: Some(value), written: true } =
                std::mem::take(&mut self.held[variable])
            {
                self.append(Op::Set, Type::Void, variable.raw().into(), &[value]);
            }
        }
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match (ty, u32::try_from(bits)) {
            (Type::B32, Ok(word)) => self.word(word),
            (Type::Bool, Ok(bit @ (0 | 1))) => self.bool(bit != 0),
            _ => self.function.floating(Op::Const, ty, bits),
        }
    }

    #[inline]
    pub fn bool(&mut self, value: bool) -> Value {
        self.function.bool(value)
    }

    #[inline]
    pub fn word(&mut self, value: u32) -> Value {
        self.function.word(value)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.word(value.to_bits())
    }

    /// `value` as a float of the same width as `like`.
    pub fn float_like(&mut self, like: Value, value: f64) -> Value {
        match self.function[like].ty {
            Type::B16 => self.constant(Type::B16, half::f16::from_f64(value).to_bits().into()),
            Type::B64 => self.constant(Type::B64, value.to_bits()),
            _ => self.float(value as f32),
        }
    }

    pub fn handle(&mut self, resource: ResourceId) -> Value {
        self.function.floating(Op::Handle, Type::Handle, resource.raw().into())
    }

    /// The handle of one of an array of descriptors, for the instruction that comes next.
    pub fn element(&mut self, array: ResourceId, index: Value, is_uniform: bool) -> Value {
        let op = if is_uniform { Op::Element } else { Op::NonUniformElement };
        self.append(op, Type::Handle, array.raw().into(), &[index])
    }

    /// An operation whose type follows from its operands, and that needs no immediate.
    #[inline]
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        match *operands {
            [x, y] => self.binary(op, x, y),
            _ => self.other(op, operands),
        }
    }

    /// Most have two operands, and knowing that unrolls all that follows.
    #[inline(never)]
    fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.typed(op, &[x, y])
    }

    #[inline(never)]
    fn other(&mut self, op: Op, operands: &[Value]) -> Value {
        self.typed(op, operands)
    }

    #[inline(always)]
    fn typed(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = match op.result() {
            Form::Void => Type::Void,
            Form::Bool => Type::Bool,
            Form::F16 => Type::B16,
            Form::F64 => Type::B64,
            form @ (Form::Float | Form::Any) => {
                let like = op.operands().iter().position(|&operand| operand == form);
                like.map_or(Type::B32, |index| self.function[operands[index]].ty)
            }
            _ => Type::B32,
        };
        self.fold_or_append(op, ty, (self.precise && op.can_be_precise()).into(), operands)
    }

    /// An operation whose second operand is a 32-bit constant.
    pub fn op_word(&mut self, op: Op, left: Value, right: u32) -> Value {
        let right = self.word(right);
        self.op(op, &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, &[condition, if_true, if_false])
    }

    /// All ones if `condition` holds, else zero.
    pub fn mask(&mut self, condition: Value) -> Value {
        let [ones, zero] = [self.word(u32::MAX), self.word(0)];
        self.select(condition, ones, zero)
    }

    /// `value` if `condition` holds, else zero.
    pub fn or_zero(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.word(0);
        self.select(condition, value, zero)
    }

    /// One component stands for itself.
    pub fn vector(&mut self, components: &[Value]) -> Value {
        match components {
            [only] => *only,
            _ => self.append(Op::Vector, Type::of_words(components.len()), 0, components),
        }
    }

    /// A scalar is every component of itself.
    pub fn extract(&mut self, vector: Value, component: usize) -> Value {
        match self.function[vector].ty {
            Type::B32 => vector,
            _ => self.inst(Op::Extract, Type::B32, component as u64, &[vector]),
        }
    }

    pub fn inst(&mut self, op: Op, ty: Type, imm: u64, operands: &[Value]) -> Value {
        self.fold_or_append(op, ty, imm, operands)
    }

    #[inline(always)]
    fn fold_or_append(&mut self, op: Op, ty: Type, imm: u64, operands: &[Value]) -> Value {
        match fold(self, op, ty, imm, operands) {
            Some(simpler) => simpler,
            None => self.append(op, ty, imm, operands),
        }
    }

    #[inline(always)]
    pub(crate) fn append(&mut self, op: Op, ty: Type, imm: u64, operands: &[Value]) -> Value {
        let value = self.function.create(op, ty, imm, operands);
        self.place(value);
        value
    }

    /// Appends an instruction that a [`Rewrite`](crate::Rewrite) has taken out.
    #[inline(always)]
    pub fn place(&mut self, value: Value) {
        let insts = &mut self.function[self.block].insts;
        if insts.len() == insts.capacity() {
            // Doubling from four would move most blocks several times.
            insts.reserve(16 + 2 * insts.len());
        }
        insts.push(value);
    }
}
