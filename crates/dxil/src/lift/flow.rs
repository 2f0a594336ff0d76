//! Blocks, branches and phis. Functions are expanded at each call.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::Failure;
use shaderd_ir::{Block, Builder, Dominators, Function, Terminator, Value, limits};

use super::operand::Frame;
use super::{Lifted, Lifter, Numeric, Operand, wrong_type};
use crate::decode::{Bitcode, Body, Constant, Definition, Instruction, Kind, Operation};

const MAX_CALL_DEPTH: u32 = 32;

/// What a phi takes from one predecessor.
#[derive(Clone, Copy)]
struct Move {
    source: u32,
    phi: u32,
    value: u32,
}

/// A function's blocks in the IR, and the ways out of it.
struct Blocks {
    /// By number.
    starts: Vec<Block>,
    /// Sorted by source.
    moves: Vec<Move>,
    /// Blocks that are left open, with what each returns.
    returns: Vec<(Block, Option<Operand>)>,
}

/// The blocks that an instruction may go to, with a switch's default last.
fn targets(bitcode: &Bitcode, last: &Instruction) -> impl Iterator<Item = u32> {
    let operands = bitcode.numbers(last.operands);
    let (listed, step, default) = match last.kind {
        Kind::Br => (&operands[..operands.len().min(2)], 1, None),
        Kind::Switch => (operands.get(3..).unwrap_or_default(), 2, Some(operands[1])),
        _ => (&[][..], 1, None),
    };
    listed.iter().copied().step_by(step).chain(default)
}

/// The dominators of the bitcode's own graph, which give the order of lifting and tell whether a
/// value is defined where it is used.
fn dominators(bitcode: &Bitcode, body: &Body) -> Lifted<Option<Dominators>> {
    let count = body.block_count();
    let last = |block| body.block(block).last().expect("a block has its end");
    if count > limits::BLOCKS {
        return Err(Failure::limit(format!("a function has more than {} blocks", limits::BLOCKS)));
    }
    for i in (0..count).map(last) {
        if targets(bitcode, i).any(|target| !(1..count).contains(&(target as usize))) {
            let failure = Failure::malformed("a branch leads to the entry, or to no block");
            return Err(failure.at(i.offset).in_instruction(i.kind.mnemonic()));
        }
    }
    Ok((count > 1).then(|| {
        let mut graph = Function::default();
        graph.blocks.resize(count, Default::default());
        let mut b = Builder::new(&mut graph);
        for block in 0..count {
            let targets = targets(bitcode, last(block)).map(Block::from_raw).collect();
            b.switch_to(Block::new(block));
            b.terminate(Terminator::Switch { selector: Value::ABSENT, cases: Vec::new(), targets });
        }
        Dominators::new(&graph)
    }))
}

impl<'a> Lifter<'a, '_> {
    /// Lifts a function from the current block on, and leaves open the block that it returns to.
    pub fn expand(&mut self, function: u32, arguments: &[Operand]) -> Lifted<Option<Operand>> {
        let function = self.bitcode.function(function)?;
        let Some(body) = &function.body else {
            let name = self.bitcode.text(function.name);
            let name = name[..name.len().min(80)].escape_ascii();
            return Err(Failure::unsupported(format!("a call of {name}, which has no body")));
        };
        if arguments.len() != (body.first_constant - body.first_parameter) as usize {
            return Err(Failure::malformed("a call has the wrong number of arguments"));
        } else if self.depth == MAX_CALL_DEPTH {
            return Err(Failure::limit(format!(
                "calls recurse, or nest more than {MAX_CALL_DEPTH} deep"
            )));
        }
        self.spend(body.value_count as usize + body.instructions.len())?;
        let (frame, moves) = self.prepare(body, arguments)?;
        let caller = self.frame.replace(frame);
        self.depth += 1;
        let result = self.blocks(body, moves);
        self.depth -= 1;
        self.frame = caller;
        result
    }

    fn prepare(&mut self, body: &'a Body, arguments: &[Operand]) -> Lifted<(Frame<'a>, Vec<Move>)> {
        let (mut used, mut moves) = (vec![0; body.value_count as usize], Vec::new());
        for i in &body.instructions {
            let operands = self.bitcode.numbers(i.operands);
            self.steps += operands.len();
            match (i.kind, i.result) {
                (Kind::ExtractValue(index @ ..8), _) => {
                    used.get_mut(operands[0] as usize).into_iter().for_each(|it| *it |= 1 << index)
                }
                (Kind::Phi(_), Some(phi)) => {
                    moves.extend(operands.as_chunks().0.iter().map(|&[value, source]| Move {
                        source,
                        phi,
                        value,
                    }))
                }
                _ => {}
            }
        }
        self.spend(0)?;
        moves.sort_by_key(|it| it.source);
        let mut values = vec![None; body.value_count as usize];
        for (value, &argument) in values[body.first_parameter as usize..].iter_mut().zip(arguments)
        {
            *value = Some((argument, Block::ENTRY));
        }
        let dominators = dominators(self.bitcode, body)?;
        Ok((
            Frame { body, values, used, phis: HashMap::new(), block: Block::ENTRY, dominators },
            moves,
        ))
    }

    fn blocks(&mut self, body: &Body, moves: Vec<Move>) -> Lifted<Option<Operand>> {
        let dominators = self.frame().dominators.as_ref();
        let order = dominators.map_or(vec![Block::ENTRY], |it| it.reverse_postorder.clone());
        let mut starts = vec![self.b.block(); body.block_count()];
        order[1..].iter().for_each(|it| starts[it.index()] = self.b.function.add_block());
        let mut blocks = Blocks { starts, moves, returns: Vec::new() };
        for block in order {
            self.frame().block = block;
            self.b.switch_to(blocks.starts[block.index()]);
            for i in body.block(block.index()) {
                self.step(i, block, &mut blocks).map_err(|failure| self.blame(i, failure))?;
            }
        }
        self.join_returns(&blocks.returns)
    }

    fn step(&mut self, i: &Instruction, block: Block, blocks: &mut Blocks) -> Lifted {
        if i.kind.ends_block() {
            return self.end_block(i, block.raw(), blocks);
        }
        if let (Some(operand), Some(number)) = (self.instruction(i)?, i.result) {
            self.frame().values[number as usize] = Some((operand, block));
        }
        self.b.function.check_budget()
    }

    /// Puts an instruction's name and offset on a failure, unless it arose in a function called.
    fn blame(&mut self, i: &Instruction, failure: Failure) -> Failure {
        if failure.offset.is_some() {
            return failure;
        }
        let (bitcode, body) = (self.bitcode, self.frame().body);
        let number = bitcode.operation_number(body, bitcode.numbers(i.operands));
        let operation =
            number.and_then(Operation::from_repr).filter(|_| matches!(i.kind, Kind::Call(_)));
        failure.at(i.offset).in_instruction(operation.map_or(i.kind.mnemonic(), Operation::name))
    }

    pub fn phi(&mut self, i: &Instruction) -> Lifted<Operand> {
        let carrier = i.result.and_then(|number| self.frame().phis.get(&number).copied());
        let carrier =
            carrier.ok_or_else(|| Failure::malformed("no earlier block gives it a value"))?;
        Ok(self.take(carrier))
    }

    fn end_block(&mut self, i: &Instruction, block: u32, blocks: &mut Blocks) -> Lifted {
        let first = blocks.moves.partition_point(|it| it.source < block);
        for &Move { phi, value, .. } in
            blocks.moves[first..].iter().take_while(|it| it.source == block)
        {
            // A number that is undefined is 0. A pointer or a handle has nothing to stand in for it.
            if let Some(Definition { ty, constant: Constant::Undefined }) = self.definition(value)
                && self.numeric(ty).is_err()
            {
                continue;
            }
            let operand = self.operand(value)?;
            match self.frame().phis.get(&phi).copied() {
                Some(carrier) => self.put(carrier, operand)?,
                None => _ = self.carrier(operand).map(|it| self.frame().phis.insert(phi, it))?,
            }
        }
        let start = |target: u32| blocks.starts[target as usize];
        match (i.kind, self.bitcode.numbers(i.operands)) {
            (Kind::Br, &[target]) => self.b.jump(start(target)),
            (Kind::Br, &[if_true, if_false, condition]) => {
                let condition = self.truth(condition)?;
                self.b.branch(condition, start(if_true), start(if_false));
            }
            (Kind::Switch, operands) => {
                self.switch(operands, targets(self.bitcode, i).map(start).collect())?
            }
            (Kind::Ret, operands) => {
                let result = operands.first().map(|&value| self.operand(value)).transpose()?;
                blocks.returns.push((self.b.block(), result));
            }
            _ => self.b.terminate(Terminator::Unreachable),
        }
        Ok(())
    }

    fn switch(&mut self, operands: &[u32], targets: Vec<Block>) -> Lifted {
        let x = self.number(operands[0])?;
        if x.ty.is_float() {
            return Err(wrong_type());
        }
        let mask = u64::MAX >> (64 - x.ty.bits());
        let labels =
            operands[2..].iter().step_by(2).map(|&label| Ok(self.long_literal(label)? & mask));
        let labels = labels.collect::<Lifted<Vec<_>>>()?;
        if labels.iter().collect::<HashSet<_>>().len() != labels.len() {
            return Err(Failure::malformed("a switch has the same case twice"));
        }
        let (selector, cases) = if x.ty == Numeric::Long {
            // The IR switches on words: here, the place of the case that matches.
            let mut place = self.b.word(u32::MAX);
            for (index, &label) in (0..).zip(&labels) {
                let (label, index) = (self.constant(x.ty, label), self.b.word(index));
                let matches = x.pair().equals(&mut self.b, label.pair());
                place = self.b.select(matches, index, place);
                self.spend(1)?;
            }
            (place, (0..labels.len() as u32).collect())
        } else {
            (self.extended(x, false), labels.into_iter().map(|label| label as u32).collect())
        };
        self.b.terminate(Terminator::Switch { selector, cases, targets });
        Ok(())
    }

    fn join_returns(&mut self, returns: &[(Block, Option<Operand>)]) -> Lifted<Option<Operand>> {
        if let &[(block, result)] = returns {
            self.b.switch_to(block);
            return Ok(result);
        }
        let (exit, mut carrier) = (self.b.function.add_block(), None);
        for &(block, result) in returns {
            self.b.switch_to(block);
            match (carrier, result) {
                (Some(carrier), Some(result)) => self.put(carrier, result)?,
                (None, Some(result)) => carrier = Some(self.carrier(result)?),
                (_, None) => {}
            }
            self.b.jump(exit);
        }
        self.b.switch_to(exit);
        Ok(carrier.map(|carrier| self.take(carrier)))
    }

    /// Lifts `then` so that it runs only if `condition` holds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Lifted) -> Lifted {
        if let Some(holds) = self.b.function.bits(condition) {
            return if holds == 0 { Ok(()) } else { then(self) };
        }
        let after = self.b.function.add_block();
        self.b.skip_unless(condition, after);
        then(self)?;
        self.b.continue_in(after);
        Ok(())
    }

    /// Lifts `turn` as a loop, which goes on while the condition that it gives holds.
    pub fn repeat(&mut self, turn: impl FnOnce(&mut Self) -> Lifted<Value>) -> Lifted {
        let [start, after] = [(); 2].map(|()| self.b.function.add_block());
        self.b.continue_in(start);
        let again = turn(self)?;
        self.b.branch(again, start, after);
        self.b.switch_to(after);
        Ok(())
    }
}
