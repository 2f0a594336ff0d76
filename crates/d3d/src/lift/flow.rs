//! Control flow. Subroutines are expanded at each call.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{Block, Op, Terminator, Value};

use super::registers::{Number, undeclared};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Instruction, Opcode, Register, Tokens};

/// Constructs and calls open at once. Direct3D allows 64 constructs in a routine.
const MAX_NESTING: usize = 1024;

/// A subroutine's or a function body's.
type Label = (Register, u32);

pub(super) struct Flow<'a> {
    code: Tokens<'a>,
    /// The code after each label. Few shaders have any, so it is filled at the first call.
    labels: HashMap<Label, Tokens<'a>>,
    open: Vec<Frame<'a>>,
    /// Where every return goes, if they must all pass one place.
    shared_exit: Option<Block>,
    finished: bool,
}

enum Frame<'a> {
    /// The head's branch is written once it is known whether there is an `else`.
    If {
        head: Block,
        condition: Value,
        then: Block,
        otherwise: Option<Block>,
        end: Block,
    },
    Loop {
        start: Block,
        end: Block,
    },
    Switch(Box<Switch>),
    Call {
        label: Label,
        /// The other bodies that an `fcall` can reach, and the block of each.
        others: Vec<(Block, u32)>,
        resume: Tokens<'a>,
        end: Block,
    },
}

struct Switch {
    head: Block,
    selector: Value,
    cases: Vec<u32>,
    targets: Vec<Block>,
    default: Option<Block>,
    /// The block of the last label, and the offset after it: labels in a row share a block.
    last_label: Option<(Block, u32)>,
    end: Block,
}

impl<'a> Flow<'a> {
    pub fn new(code: Tokens<'a>) -> Self {
        Self { code, labels: HashMap::new(), open: Vec::new(), shared_exit: None, finished: false }
    }

    /// Whether the routine has just ended.
    pub fn take_finished(&mut self) -> bool {
        std::mem::take(&mut self.finished)
    }

    fn is_in_construct(&self) -> bool {
        !matches!(self.open.last(), None | Some(Frame::Call { .. }))
    }

    fn push(&mut self, frame: Frame<'a>) -> Lifted {
        if self.open.len() == MAX_NESTING {
            return Err(Failure::limit(format!("control flow nests more than {MAX_NESTING} deep")));
        }
        self.open.push(frame);
        Ok(())
    }

    fn subroutine(&mut self, label: Label) -> Lifted<Tokens<'a>> {
        let mut tokens = if self.labels.is_empty() { self.code } else { Tokens::default() };
        while !tokens.is_empty() {
            let instruction = Instruction::decode(&mut tokens)?;
            if instruction.opcode == Opcode::Label {
                let mut operands = Default::default();
                instruction.read_operands(&mut operands)?;
                self.labels.insert((operands[0].register, operands[0].number()?), tokens);
            }
        }
        self.labels
            .get(&label)
            .copied()
            .ok_or_else(|| undeclared(format_args!("label {}", label.1)))
    }
}

fn unmatched() -> Failure {
    Failure::malformed("it does not match the construct that is open")
}

impl<'a> Lifter<'a, '_> {
    pub fn nesting(&mut self, i: &Decoded) -> Lifted {
        match i.opcode {
            Opcode::If => {
                let condition = self.condition(i)?;
                let (head, then, end) =
                    (self.b.block(), self.fresh_block(), self.b.function.add_block());
                self.flow.push(Frame::If { head, condition, then, otherwise: None, end })
            }
            Opcode::Else => {
                let Some(Frame::If { otherwise: otherwise @ None, end, .. }) =
                    self.flow.open.last_mut()
                else {
                    return Err(unmatched());
                };
                self.b.jump(*end);
                let block = *otherwise.insert(self.b.function.add_block());
                self.b.switch_to(block);
                Ok(())
            }
            Opcode::Loop => {
                let [start, end] = [(); 2].map(|()| self.b.function.add_block());
                self.b.function[start].loop_exit = Some(end);
                self.continue_in(start);
                self.flow.push(Frame::Loop { start, end })
            }
            Opcode::Switch => {
                let selector = self.read_scalar(&i.operands[0], Number::Integer)?;
                let (head, end) = (self.b.block(), self.b.function.add_block());
                self.fresh_block();
                let switch = Switch {
                    head,
                    selector,
                    cases: Vec::new(),
                    targets: Vec::new(),
                    default: None,
                    last_label: None,
                    end,
                };
                self.flow.push(Frame::Switch(Box::new(switch)))
            }
            Opcode::Case | Opcode::Default => self.case(i),
            closer => self.close(closer),
        }
    }

    fn case(&mut self, i: &Decoded) -> Lifted {
        let Some(Frame::Switch(switch)) = self.flow.open.last_mut() else {
            return Err(unmatched());
        };
        let block = match switch.last_label {
            Some((block, after)) if after == i.offset => block,
            _ => {
                let block = self.b.function.add_block();
                self.b.jump(block);
                self.b.switch_to(block);
                block
            }
        };
        switch.last_label = Some((block, self.tokens.offset()));
        match (i.opcode, i.operands[0].register) {
            (Opcode::Default, _) if switch.default.replace(block).is_none() => {}
            (Opcode::Case, Register::Immediate32) => {
                switch.cases.push(i.operands[0].immediate[0]);
                switch.targets.push(block);
            }
            _ => return Err(Failure::malformed("a switch has one default, and constant cases")),
        }
        Ok(())
    }

    fn close(&mut self, closer: Opcode) -> Lifted {
        let (head, terminator, end) = match (closer, self.flow.open.pop()) {
            (Opcode::Endloop, Some(Frame::Loop { start, end })) => {
                self.b.jump(start);
                self.b.switch_to(end);
                return Ok(());
            }
            (Opcode::Endif, Some(Frame::If { head, condition, then, otherwise, end })) => (
                head,
                Terminator::Branch { condition, targets: [then, otherwise.unwrap_or(end)] },
                end,
            ),
            (Opcode::Endswitch, Some(Frame::Switch(switch))) => {
                let Switch { head, selector, cases, mut targets, default, end, .. } = *switch;
                if cases.iter().collect::<HashSet<_>>().len() != cases.len() {
                    return Err(Failure::malformed("a switch has the same case twice"));
                }
                targets.push(default.unwrap_or(end));
                (head, Terminator::Switch { selector, cases, targets }, end)
            }
            _ => return Err(unmatched()),
        };
        self.b.jump(end);
        self.b.switch_to(head);
        self.b.terminate(terminator);
        self.b.switch_to(end);
        Ok(())
    }

    /// `break` and `continue`.
    pub fn leave_construct(&mut self, i: &Decoded) -> Lifted {
        let breaks = matches!(i.opcode, Opcode::Break | Opcode::Breakc);
        let mut routine =
            self.flow.open.iter().rev().take_while(|frame| !matches!(frame, Frame::Call { .. }));
        let target = routine.find_map(|frame| match frame {
            Frame::Loop { start, end } => Some(if breaks { *end } else { *start }),
            Frame::Switch(switch) if breaks => Some(switch.end),
            _ => None,
        });
        let target = target.ok_or_else(unmatched)?;
        self.go_to(i, target)
    }

    pub fn call(&mut self, i: &Decoded) -> Lifted {
        let label = (Register::Label, i.operands[i.opcode.operand_count() - 1].number()?);
        let end = self.b.function.add_block();
        if i.opcode == Opcode::Callc {
            self.skip_unless(i, end)?;
        }
        self.enter(label, Vec::new(), end)
    }

    /// Lifts each function body into its block, and then goes on in `end`.
    pub fn call_each(&mut self, mut bodies: Vec<(Block, u32)>, end: Block) -> Lifted {
        let Some((block, body)) = bodies.pop() else {
            self.b.switch_to(end);
            return Ok(());
        };
        self.b.switch_to(block);
        self.enter((Register::FunctionBody, body), bodies, end)
    }

    fn enter(&mut self, label: Label, others: Vec<(Block, u32)>, end: Block) -> Lifted {
        let is_same =
            |frame: &Frame| matches!(frame, Frame::Call { label: open, .. } if *open == label);
        if self.flow.open.iter().any(is_same) {
            return Err(Failure::malformed(format!("subroutine {} calls itself", label.1)));
        }
        let resume = std::mem::replace(&mut self.tokens, self.flow.subroutine(label)?);
        self.flow.push(Frame::Call { label, others, resume, end })
    }

    /// `ret` and `retc`.
    pub fn leave_routine(&mut self, i: &Decoded) -> Lifted {
        if i.opcode == Opcode::Ret && !self.flow.is_in_construct() {
            return self.end_routine();
        }
        let caller = self.flow.open.iter().rev().find_map(|frame| match frame {
            Frame::Call { end, .. } => Some(*end),
            _ => None,
        });
        if let Some(target) = caller.or(self.flow.shared_exit) {
            return self.go_to(i, target);
        }
        let next = self.b.function.add_block();
        if i.opcode == Opcode::Retc {
            self.skip_unless(i, next)?;
        }
        self.return_from_shader();
        self.b.switch_to(next);
        Ok(())
    }

    /// At a routine's last `ret`, or at the label or the end of code that comes in its place.
    pub fn end_routine(&mut self) -> Lifted {
        if self.flow.is_in_construct() {
            return Err(Failure::malformed("the routine ends inside an if, a loop or a switch"));
        }
        if let Some(Frame::Call { others, resume, end, .. }) = self.flow.open.pop() {
            self.tokens = resume;
            self.b.jump(end);
            return self.call_each(others, end);
        }
        if let Some(exit) = self.flow.shared_exit.take() {
            self.continue_in(exit);
        }
        self.flow.finished = true;
        Ok(())
    }

    /// A geometry shader's outputs leave with its vertices instead.
    pub fn return_from_shader(&mut self) {
        if self.module.stage != Stage::Geometry {
            self.linker().store_outputs(0);
        }
        self.b.terminate(Terminator::Return);
    }

    /// Makes each return of the next routine go to its end, for more to follow there.
    pub fn share_exit(&mut self) {
        self.flow.shared_exit = Some(self.b.function.add_block());
    }

    pub fn discard(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Fragment)?;
        let next = self.b.function.add_block();
        self.skip_unless(i, next)?;
        self.b.op(Op::Discard, &[]);
        self.continue_in(next);
        Ok(())
    }

    /// Jumps, if the instruction has no condition or its condition holds.
    fn go_to(&mut self, i: &Decoded, target: Block) -> Lifted {
        let next = self.b.function.add_block();
        if i.opcode.operand_count() == 0 {
            self.b.jump(target);
        } else {
            let condition = self.condition(i)?;
            self.b.branch(condition, target, next);
        }
        self.b.switch_to(next);
        Ok(())
    }

    /// Goes on in a block that runs only if the instruction's condition holds.
    fn skip_unless(&mut self, i: &Decoded, skip: Block) -> Lifted {
        let condition = self.condition(i)?;
        let taken = self.b.function.add_block();
        self.b.branch(condition, taken, skip);
        self.b.switch_to(taken);
        Ok(())
    }

    fn condition(&mut self, i: &Decoded) -> Lifted<Value> {
        let value = self.read_scalar(&i.operands[0], Number::Integer)?;
        Ok(self.b.op_word(if i.flag(18) { Op::INe } else { Op::IEq }, value, 0))
    }

    fn continue_in(&mut self, block: Block) {
        self.b.jump(block);
        self.b.switch_to(block);
    }

    /// Leaves the current block open, for its terminator to be written later.
    pub fn fresh_block(&mut self) -> Block {
        let block = self.b.function.add_block();
        self.b.switch_to(block);
        block
    }
}
