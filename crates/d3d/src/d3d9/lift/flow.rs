//! Control flow. Subroutines are expanded at each call.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::satisfies;
use shaderd_ir::{Block, Op, Type, Value, Variable};

use super::registers::misplaced;
use super::{Lifted, Lifter};
use crate::d3d9::decode::{Instruction, Opcode, Operands, Program, Register};

/// Constructs and calls open at once. Direct3D allows 24 branches, 4 loops and 4 calls.
const MAX_NESTING: usize = 256;
/// Direct3D's limit on a loop's count.
const MAX_TURNS: u32 = 255;

#[derive(Default)]
pub(super) struct Flow<'a> {
    open: Vec<Frame<'a>>,
    /// Where the main routine's early returns go.
    exit: Option<Block>,
    finished: bool,
}

enum Frame<'a> {
    /// `next` is where the arm that is open goes when it ends, unless an `else` ends it.
    If {
        next: Block,
        has_else: bool,
    },
    /// A `loop` has `aL` and its step, and a `rep` has not.
    Loop {
        start: Block,
        end: Block,
        counter: Option<(Variable, Value)>,
    },
    Call {
        label: u32,
        resume: Program<'a>,
        end: Block,
    },
}

impl<'a> Flow<'a> {
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// `aL`, which a subroutine inherits from its caller.
    pub fn counter(&self) -> Lifted<Variable> {
        let innermost = self.open.iter().rev().find_map(|frame| match frame {
            Frame::Loop { counter, .. } => counter.map(|(variable, _)| variable),
            _ => None,
        });
        innermost.ok_or_else(|| Failure::malformed("aL is used outside a loop"))
    }

    fn push(&mut self, frame: Frame<'a>) -> Lifted {
        self.open.push(frame);
        match self.open.len() {
            ..=MAX_NESTING => Ok(()),
            _ => Err(Failure::limit(format!("control flow nests more than {MAX_NESTING} deep"))),
        }
    }

    fn is_in_construct(&self) -> bool {
        matches!(self.open.last(), Some(Frame::If { .. } | Frame::Loop { .. }))
    }
}

fn unmatched() -> Failure {
    Failure::malformed("it does not match the construct that is open")
}

impl Lifter<'_, '_> {
    /// `if`, `else` and `endif`.
    pub fn conditional(&mut self, i: &Instruction, o: &Operands) -> Lifted {
        if matches!(i.opcode, Opcode::If | Opcode::Ifc) {
            let (holds, next) = (self.test(i, o)?, self.b.function.add_block());
            self.b.skip_unless(holds, next);
            return self.flow.push(Frame::If { next, has_else: false });
        }
        match (i.opcode, self.flow.open.pop()) {
            (Opcode::Else, Some(Frame::If { next, has_else: false })) => {
                let end = self.b.function.add_block();
                self.b.jump(end);
                self.b.switch_to(next);
                self.flow.push(Frame::If { next: end, has_else: true })
            }
            (Opcode::Endif, Some(Frame::If { next, .. })) => {
                self.b.continue_in(next);
                Ok(())
            }
            _ => Err(unmatched()),
        }
    }

    /// The condition of an `if` or a `break`.
    fn test(&mut self, i: &Instruction, o: &Operands) -> Lifted<Value> {
        match &o.sources[..o.source_count] {
            [x, y] => {
                let (x, y) = (self.read_scalar(x)?, self.read_scalar(y)?);
                Ok(satisfies(&mut self.b, i.comparison()?, [x, y]))
            }
            [condition] => self.condition(condition, 0),
            _ => Ok(self.b.bool(true)),
        }
    }

    pub fn begin_loop(&mut self, i: &Instruction, o: &Operands) -> Lifted {
        let control = o.sources[o.source_count - 1].name;
        if control.register != Register::Integer {
            return Err(misplaced(control));
        }
        let [count, first, step, _] = self.integer_constant(control.number);
        let count = self.b.op_word(Op::UMin, count, MAX_TURNS);
        let counter = (i.opcode == Opcode::Loop).then(|| {
            let variable = self.b.variable(Type::B32);
            self.b.write(variable, first);
            (variable, step)
        });
        let (turns, zero) = (self.b.variable(Type::B32), self.b.word(0));
        self.b.write(turns, zero);

        let [start, end] = [(); 2].map(|()| self.b.function.add_block());
        self.b.function[start].loop_exit = Some(end);
        self.b.continue_in(start);
        let done = self.b.read(turns);
        let goes_on = self.b.op(Op::ULt, &[done, count]);
        self.b.skip_unless(goes_on, end);
        let done = self.b.op_word(Op::IAdd, done, 1);
        self.b.write(turns, done);
        self.flow.push(Frame::Loop { start, end, counter })
    }

    pub fn end_loop(&mut self, i: &Instruction) -> Lifted {
        let Some(Frame::Loop { start, end, counter }) = self.flow.open.pop() else {
            return Err(unmatched());
        };
        match (i.opcode, counter) {
            (Opcode::Endloop, Some((variable, step))) => {
                let old = self.b.read(variable);
                let new = self.b.op(Op::IAdd, &[old, step]);
                self.b.write(variable, new);
            }
            (Opcode::Endrep, None) => {}
            _ => return Err(unmatched()),
        }
        self.b.jump(start);
        self.b.switch_to(end);
        Ok(())
    }

    pub fn leave_loop(&mut self, i: &Instruction, o: &Operands) -> Lifted {
        let enclosing = self.flow.open.iter().rfind(|frame| !matches!(frame, Frame::If { .. }));
        let Some(&Frame::Loop { end, .. }) = enclosing else { return Err(unmatched()) };
        let (holds, next) = (self.test(i, o)?, self.b.function.add_block());
        self.b.branch(holds, end, next);
        self.b.switch_to(next);
        Ok(())
    }

    pub fn call(&mut self, o: &Operands) -> Lifted {
        let name = o.sources[0].name;
        let code = self.declared.labels.get(&name.number);
        let &code = code
            .filter(|_| name.register == Register::Label)
            .ok_or_else(|| Failure::malformed(format!("there is no label {name}")))?;
        let is_same = |it: &Frame| matches!(it, Frame::Call { label, .. } if *label == name.number);
        if self.flow.open.iter().any(is_same) {
            return Err(Failure::malformed(format!("subroutine {name} calls itself")));
        }
        let end = self.b.function.add_block();
        if let [_, condition] = &o.sources[..o.source_count] {
            let holds = self.condition(condition, 0)?;
            self.b.skip_unless(holds, end);
        }
        let resume = std::mem::replace(&mut self.program, code);
        self.flow.push(Frame::Call { label: name.number, resume, end })
    }

    /// `ret`.
    pub fn leave_routine(&mut self) -> Lifted {
        if !self.flow.is_in_construct() {
            return self.end_routine();
        }
        let end = match self.flow.open.iter().rfind(|frame| matches!(frame, Frame::Call { .. })) {
            Some(&Frame::Call { end, .. }) => end,
            _ => *self.flow.exit.get_or_insert_with(|| self.b.function.add_block()),
        };
        self.b.jump(end);
        let unreachable = self.b.function.add_block();
        self.b.switch_to(unreachable);
        Ok(())
    }

    /// At a routine's last `ret`, or at the label or the end of code that comes in its place.
    pub fn end_routine(&mut self) -> Lifted {
        let end = match self.flow.open.pop() {
            Some(Frame::Call { resume, end, .. }) => {
                self.program = resume;
                Some(end)
            }
            Some(_) => return Err(Failure::malformed("the routine ends inside an if or a loop")),
            None => {
                self.flow.finished = true;
                self.flow.exit
            }
        };
        if let Some(end) = end {
            self.b.continue_in(end);
        }
        Ok(())
    }
}
