//! The text form, for people and for snapshot tests. Values are numbered as they appear.

use std::fmt::{self, Display, Formatter};

use index_vec::IndexVec;
use shaderd_guest::RuntimeValue;
use strum::VariantArray;

use crate::{
    Atomic, Barrier, Block, Construct, Derivative, Function, Inst, Module, Op, PortId, Resource,
    ResourceId, Terminator, Type, Value, Variable,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {:?}", self.stage, self.modes)?;
        if let Some(primitives) = self.primitives {
            writeln!(f, "{primitives:?}")?;
        }
        for (id, resource) in self.resources.iter_enumerated() {
            match resource {
                Resource::Bound { slot, descriptor, coherent: false, .. } => {
                    writeln!(f, "{id} = {slot} {descriptor:?}")
                }
                Resource::Bound { slot, descriptor, .. } => {
                    writeln!(f, "{id} = {slot} coherent {descriptor:?}")
                }
                other => writeln!(f, "{id} = {other:?}"),
            }?;
        }
        for (id, port) in self.ports.iter_enumerated() {
            let direction = if port.is_output { "out" } else { "in" };
            writeln!(f, "{id} = {direction} {} {} {:?}", port.ty, port.scalar, port.kind)?;
        }
        self.function.fmt(f)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut numbers = self.value_table(None);
        let results = self.placed().filter(|&value| self[value].ty != Type::Void);
        results.enumerate().for_each(|(number, value)| numbers[value] = Some(number));
        let printer = Printer { function: self, numbers };
        let mut used = self
            .blocks
            .indices()
            .filter(|&block| block == Block::ENTRY || !self[block].predecessors.is_empty());
        used.try_for_each(|block| printer.block(f, block))
    }
}

struct Printer<'a> {
    function: &'a Function,
    numbers: IndexVec<Value, Option<usize>>,
}

impl Printer<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = &self.function[block];
        match data.construct {
            Some(Construct::Selection { merge }) => {
                writeln!(f, "{block}: selection, merge {merge}")
            }
            Some(Construct::Loop { merge, latch }) => {
                writeln!(f, "{block}: loop, latch {latch}, merge {merge}")
            }
            None => writeln!(f, "{block}:"),
        }?;
        data.insts.iter().try_for_each(|&value| self.inst(f, block, value))?;
        match &data.terminator {
            Terminator::Unreachable => writeln!(f, "    unreachable"),
            Terminator::Return => writeln!(f, "    return"),
            Terminator::Kill => writeln!(f, "    kill"),
            Terminator::Jump(target) => writeln!(f, "    jump {target}"),
            Terminator::Branch { condition, targets: [if_true, if_false] } => {
                writeln!(f, "    branch {} {if_true} {if_false}", self.name(*condition))
            }
            Terminator::Switch { selector, cases, targets } => {
                write!(f, "    switch {}", self.name(*selector))?;
                cases
                    .iter()
                    .zip(targets)
                    .try_for_each(|(case, target)| write!(f, " {case}:{target}"))?;
                writeln!(f, " else:{}", targets[cases.len()])
            }
        }
    }

    fn inst(&self, f: &mut Formatter<'_>, block: Block, value: Value) -> fmt::Result {
        let Inst { op, ty, imm, .. } = self.function[value];
        f.write_str("    ")?;
        if ty != Type::Void {
            write!(f, "{}: {ty} = ", self.name(value))?;
        }
        f.write_str(op.name())?;
        if let Some(immediate) = immediate(op, imm) {
            write!(f, " {immediate}")?;
        }
        for (index, &operand) in self.function.operands(value).iter().enumerate() {
            match self.function[block].predecessors.get(index).filter(|_| op == Op::Phi) {
                Some(source) => write!(f, " {source}:{}", self.name(operand)),
                None => write!(f, " {}", self.name(operand)),
            }?;
        }
        writeln!(f)
    }

    fn name(&self, value: Value) -> String {
        let Inst { op, ty, imm, .. } = self.function[value];
        match (op, self.numbers[value]) {
            (_, Some(number)) => format!("%{number}"),
            (Op::Absent, _) => "_".into(),
            (Op::Const, _) if ty == Type::Bool => (imm != 0).to_string(),
            (Op::Const, _) if imm < 0x1_0000 => imm.to_string(),
            (Op::Const, _) => format!("{imm:#x}"),
            (Op::Handle, _) => self.function.resource(value).to_string(),
            _ => op.name().into(),
        }
    }
}

fn immediate(op: Op, imm: u64) -> Option<String> {
    Some(match op {
        Op::Fetch | Op::Load | Op::Sample | Op::Gather if imm & Op::PROBE != 0 => "probe".into(),
        Op::Element | Op::NonUniformElement => ResourceId::new(imm as usize).to_string(),
        Op::Get | Op::Set => Variable::new(imm as usize).to_string(),
        Op::Extract | Op::Gather => format!(".{}", "xyzw".chars().nth(imm as usize)?),
        Op::EmitVertex | Op::EndPrimitive => imm.to_string(),
        Op::Input
        | Op::Output
        | Op::ReadOutput
        | Op::InputAtCentroid
        | Op::InputAtSample
        | Op::InputAtOffset => PortId::new(imm as usize).to_string(),
        Op::Runtime => format!("{:?}", RuntimeValue::VARIANTS.get(imm as usize)?),
        Op::Derivative => format!("{:?}", Derivative::from_repr(imm)?),
        Op::Atomic => format!("{:?}", Atomic::from_repr(imm)?),
        Op::Reduce | Op::FReduce => format!(
            "{}{}",
            if imm & Op::PREFIX == 0 { "" } else { "prefix " },
            Op::of_reduction(imm).name()
        ),
        Op::BallotCount if imm != 0 => "prefix".into(),
        Op::QuadSwap | Op::QuadLane => imm.to_string(),
        Op::Barrier => format!("{:?}", Barrier::from_immediate(imm)),
        _ => (op.can_be_precise() && imm != 0).then_some("precise")?.into(),
    })
}
