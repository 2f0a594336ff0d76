//! A work group: its subgroups in turn, each in lock step.
//!
//! The lanes that are earliest in block order always go first. In a structured function that makes
//! lanes meet again at every merge and latch, as they do on a GPU.

use std::ops::Range;

use super::lane::{Lane, Register, Status, scalar};
use super::memory::{self, Arrays};
use super::{Interpreter, Invocation, Trap};
use crate::eval::ARBITRARY;
use crate::{Barrier, BuiltIn, Module, Op, PortKind, Resource, Value};

pub(super) struct Group<'a> {
    interpreter: &'a mut Interpreter,
    module: &'a Module,
    size: [u32; 3],
    id: [u32; 3],
    lanes: Vec<Lane>,
    shared: Arrays,
    /// Empty in a compute stage.
    invocations: &'a mut [Invocation],
}

impl<'a> Group<'a> {
    pub fn new(
        interpreter: &'a mut Interpreter,
        module: &'a Module,
        size: [u32; 3],
        id: [u32; 3],
        invocations: &'a mut [Invocation],
    ) -> Self {
        let lanes = vec![Lane::new(module); size.iter().product::<u32>() as usize];
        let shared = Arrays::new(module, |resource| !matches!(resource, Resource::Local { .. }));
        Self { interpreter, module, size, id, lanes, shared, invocations }
    }

    pub fn run(&mut self) -> Result<(), Trap> {
        let width = self.interpreter.subgroup_size;
        loop {
            for first in (0..self.lanes.len()).step_by(width) {
                self.run_subgroup(first..self.lanes.len().min(first + width))?;
            }
            let mut waiting =
                self.lanes.iter_mut().filter(|lane| lane.status == Status::Waiting).peekable();
            let Some(barrier) = waiting.peek().map(|lane| lane.position) else { return Ok(()) };
            for lane in waiting {
                if lane.position != barrier {
                    return Err(Trap::DivergentBarrier);
                }
                lane.status = Status::Running;
            }
        }
    }

    /// Until each lane has finished or waits.
    fn run_subgroup(&mut self, subgroup: Range<usize>) -> Result<(), Trap> {
        let function = &self.module.function;
        let mut active = Vec::new();
        loop {
            let running =
                subgroup.clone().filter(|&lane| self.lanes[lane].status == Status::Running);
            let Some(position) = running.clone().map(|lane| self.lanes[lane].position).min() else {
                return Ok(());
            };
            active.clear();
            active.extend(running.filter(|&lane| self.lanes[lane].position == position));
            self.interpreter.steps =
                self.interpreter.steps.checked_sub(1).ok_or(Trap::OutOfSteps)?;

            for &lane in &active {
                if let Some(&value) = function[position.0].insts.get(position.1) {
                    self.lanes[lane].registers[value] = self.execute(value, lane, &active)?;
                    self.lanes[lane].position.1 += 1;
                } else {
                    self.lanes[lane].leave_block(function)?;
                }
            }
        }
    }

    fn execute(&mut self, value: Value, lane: usize, active: &[usize]) -> Result<Register, Trap> {
        let function = &self.module.function;
        let width = self.interpreter.subgroup_size;
        match function[value].op {
            Op::Input => self.input(&self.module.ports[function[value].imm as usize].kind, lane),
            Op::Output => {
                let port = self.module.ports[function[value].imm as usize].kind.clone();
                let ([index, data], own) =
                    ([0, 1].map(|n| function.operands(value)[n]), &self.lanes[lane]);
                let index = if index == Value::ABSENT { 0 } else { own.word(index) };
                let output = (port, index, own.registers[data]);
                self.invocation(lane)?.outputs.push(output);
                Ok([0; 4])
            }
            Op::Discard => {
                self.invocation(lane)?.is_discarded = true;
                Ok([0; 4])
            }
            Op::Element | Op::NonUniformElement => {
                Ok(scalar(self.lanes[lane].word(function.operands(value)[0]).into()))
            }
            Op::Fetch | Op::Load | Op::Store | Op::Atomic | Op::Size => memory::access(
                self.module,
                value,
                &mut self.lanes[lane],
                &mut self.shared,
                self.interpreter,
            ),
            Op::Barrier => {
                if Barrier::from_immediate(function[value].imm).wait {
                    self.lanes[lane].status = Status::Waiting;
                }
                Ok([0; 4])
            }
            Op::Ballot | Op::Shuffle => Ok(self.across_lanes(value, lane, active, width)),
            Op::WaveLane => Ok(scalar(lane as u64 % function[value].imm)),
            Op::WaveBallot | Op::WaveShuffle => {
                let wave = function[value].imm as usize;
                if width < wave.min(self.lanes.len()) {
                    return Err(Trap::Unsupported("a wave that is wider than a subgroup"));
                }
                Ok(self.across_lanes(value, lane, active, wave))
            }
            _ => self.lanes[lane].compute(function, value),
        }
    }

    /// A ballot or a shuffle among the `width` lanes that `lane` is one of.
    fn across_lanes(&self, value: Value, lane: usize, active: &[usize], width: usize) -> Register {
        let operands = self.module.function.operands(value);
        let mut peers = active.iter().copied().filter(|other| other / width == lane / width);
        if let [data, source] = *operands {
            let wanted = self.lanes[lane].word(source) as usize;
            let source = peers.find(|other| other % width == wanted);
            return source.map_or([ARBITRARY; 4], |other| self.lanes[other].registers[data]);
        }
        let voters = peers.filter(|&other| self.lanes[other].word(operands[0]) != 0);
        let bits = voters.fold(0_u128, |bits, other| bits | 1 << (other % width));
        [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
    }

    fn invocation(&mut self, lane: usize) -> Result<&mut Invocation, Trap> {
        self.invocations.get_mut(lane).ok_or(Trap::Unsupported("an output of a work group"))
    }

    fn input(&self, port: &PortKind, lane: usize) -> Result<Register, Trap> {
        let mut given = self.invocations.get(lane).into_iter().flat_map(|it| &it.inputs);
        if let Some(&(_, words)) = given.find(|input| input.0 == *port) {
            return Ok(words);
        }
        let ([columns, rows, _], index) = (self.size, lane as u32);
        let local = [index % columns, index / columns % rows, index / (columns * rows)];
        let vector = |axis: &dyn Fn(usize) -> u32| [axis(0), axis(1), axis(2), 0];
        let width = self.interpreter.subgroup_size as u64;
        Ok(match port {
            PortKind::BuiltIn(BuiltIn::WorkgroupId) => vector(&|axis| self.id[axis]),
            PortKind::BuiltIn(BuiltIn::LocalInvocationId) => vector(&|axis| local[axis]),
            PortKind::BuiltIn(BuiltIn::GlobalInvocationId) => {
                vector(&|axis| self.id[axis] * self.size[axis] + local[axis])
            }
            PortKind::BuiltIn(BuiltIn::LocalInvocationIndex) => scalar(lane as u64),
            PortKind::BuiltIn(BuiltIn::SubgroupSize) => scalar(width),
            PortKind::BuiltIn(BuiltIn::SubgroupLocalInvocationId) => scalar(lane as u64 % width),
            _ => return Err(Trap::Unsupported("an input that was not given")),
        })
    }
}
