//! Checks the rules that every pass relies on.

use index_vec::IndexVec;
use shaderd_guest::Failure;

use crate::dominators::Dominators;
use crate::{Block, Construct, Effect, Form, Function, Inst, Module, Op, Terminator, Type, Value};

type Checked = Result<(), String>;

fn ensure(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// A failure here is a fault in a front end or a pass, never in the guest's code.
pub fn verify(module: &Module) -> Result<(), Failure> {
    let function = &module.function;
    let invalid =
        |block: Block, rule: String| Failure::internal(format!("invalid IR in {block}: {rule}"));
    check_edges(function).map_err(|(block, rule)| invalid(block, rule))?;
    let mut verifier = Verifier {
        module,
        function,
        dominators: Dominators::new(function),
        places: function.value_table(None),
    };
    for (block, data) in function.blocks.iter_enumerated() {
        for (index, &value) in data.insts.iter().enumerate() {
            if verifier.places[value].replace((block, index)).is_some() {
                return Err(invalid(block, format!("{value} is placed twice")));
            }
        }
    }
    let mut blocks = verifier.dominators.preorder.iter();
    blocks.try_for_each(|&block| verifier.block(block).map_err(|rule| invalid(block, rule)))
}

/// The predecessor lists must be exactly the terminators' edges.
fn check_edges(function: &Function) -> Result<(), (Block, String)> {
    let mut sources = function.block_table(Vec::new());
    for (block, data) in function.blocks.iter_enumerated() {
        data.terminator.targets().iter().for_each(|&target| sources[target].push(block));
    }
    for (block, mut expected) in sources.into_iter_enumerated() {
        let mut listed = function[block].predecessors.to_vec();
        listed.sort_unstable();
        expected.dedup();
        ensure(listed == expected, "its predecessors are out of date")
            .and(ensure(block != Block::ENTRY || listed.is_empty(), "an edge leads to the entry"))
            .map_err(|rule| (block, rule))?;
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    dominators: Dominators,
    places: IndexVec<Value, Option<(Block, usize)>>,
}

impl Verifier<'_> {
    fn block(&self, block: Block) -> Checked {
        let data = &self.function[block];
        let phi_count = self.function.phis(block).count();
        for (index, &value) in data.insts.iter().enumerate() {
            let checked = match self.function[value].op {
                Op::Phi if index < phi_count => self.phi(block, value),
                Op::Phi => Err("it follows another instruction".into()),
                _ => self
                    .function
                    .operands(value)
                    .iter()
                    .try_for_each(|&operand| self.available(operand, block, index))
                    .and_then(|()| self.inst(value)),
            };
            checked
                .map_err(|rule| format!("{} {value}: {rule}", self.function[value].op.name()))?;
        }

        data.terminator
            .operand()
            .map_or(Ok(()), |operand| self.available(operand, block, usize::MAX))?;
        match &data.terminator {
            Terminator::Branch { condition, .. } => {
                ensure(self.function[*condition].ty == Type::Bool, "it branches on no boolean")?
            }
            Terminator::Switch { selector, cases, targets } => {
                ensure(self.function[*selector].ty == Type::B32, "it switches on no word")?;
                ensure(targets.len() == cases.len() + 1, "its cases and targets do not pair up")?;
            }
            _ => {}
        }
        let (Some(Construct::Selection { merge }) | Some(Construct::Loop { merge, .. })) =
            data.construct
        else {
            return Ok(());
        };
        let encloses =
            !self.dominators.is_reachable(merge) || self.dominators.dominates(block, merge);
        ensure(block < merge && encloses, "it does not dominate its merge")
    }

    fn available(&self, value: Value, block: Block, index: usize) -> Checked {
        let is_available = match self.places[value] {
            Some((home, position)) if home == block => position < index,
            Some((home, _)) => {
                self.dominators.is_reachable(home) && self.dominators.dominates(home, block)
            }
            None => {
                self.function[value].op.effect() == Effect::Floating
                    && self.function[value].op != Op::Alias
            }
        };
        if is_available {
            Ok(())
        } else {
            Err(format!("{value} is not defined on every path here"))
        }
    }

    fn phi(&self, block: Block, phi: Value) -> Checked {
        let (inputs, sources) = (self.function.operands(phi), &self.function[block].predecessors);
        ensure(inputs.len() == sources.len(), "it has not one input for each predecessor")?;
        inputs.iter().zip(sources).try_for_each(|(&input, &source)| {
            ensure(self.function[input].ty == self.function[phi].ty, "an input has another type")?;
            self.available(input, source, usize::MAX)
        })
    }

    fn inst(&self, value: Value) -> Checked {
        let Inst { op, ty, imm, .. } = self.function[value];
        let operands = self.function.operands(value);
        let type_of = |operand: &Value| self.function[*operand].ty;
        ensure(op.effect() != Effect::Floating, "it belongs in no block")?;
        if matches!(op, Op::Deferred | Op::DeferredEffect) {
            return Ok(());
        } else if op == Op::Vector {
            let fits = operands.len() == ty.components()
                && operands.iter().all(|operand| type_of(operand) == Type::B32);
            return ensure(fits, "its components do not make its type");
        }
        let count = op.operands().len();
        let lacks_least_level = op == Op::Sample && operands.len() + 1 == count;
        ensure(
            operands.len() == count || lacks_least_level,
            "it has the wrong number of operands",
        )?;
        let mut generic = None;
        let mut typed = op
            .operands()
            .iter()
            .copied()
            .zip(operands.iter().map(type_of))
            .chain([(op.result(), ty)]);
        ensure(
            typed.all(|(form, ty)| fits(form, ty, &mut generic)),
            "an operand or its result has the wrong type",
        )?;

        let data = operands.last().filter(|_| ty == Type::Void).map_or(ty, type_of);
        match op {
            Op::Extract => {
                ensure((imm as usize) < type_of(&operands[0]).components(), "no such component")
            }
            Op::Get | Op::Set => {
                let initial = self.function.variables.raw.get(imm as usize);
                ensure(initial.map(type_of) == Some(data), "no such variable of that type")
            }
            Op::Input | Op::Output | Op::ReadOutput => {
                let port = self.module.ports.raw.get(imm as usize).ok_or("no such port")?;
                let used_as = (op != Op::Input, data, type_of(&operands[0]).components());
                ensure(
                    (port.is_output, port.ty, self.module.dimensions(port).count()) == used_as,
                    "it does not fit its port",
                )
            }
            Op::Fetch | Op::Load | Op::Store | Op::Atomic => {
                let resource = self
                    .module
                    .resources
                    .get(self.function.resource(operands[0]))
                    .ok_or("no such resource")?;
                ensure(
                    resource.address_type() == type_of(&operands[1]),
                    "its address does not fit its resource",
                )
            }
            _ => Ok(()),
        }
    }
}

/// `generic` is the type that the instruction's `Float` or `Any` has turned out to be.
fn fits(form: Form, ty: Type, generic: &mut Option<Type>) -> bool {
    match form {
        Form::Void => ty == Type::Void,
        Form::Bool => ty == Type::Bool,
        Form::Int | Form::F32 => ty == Type::B32,
        Form::F16 => ty == Type::B16,
        Form::F64 => ty == Type::B64,
        Form::Handle => ty == Type::Handle,
        Form::Float => {
            matches!(ty, Type::B16 | Type::B32 | Type::B64) && *generic.get_or_insert(ty) == ty
        }
        Form::Any => {
            matches!(ty, Type::Bool | Type::B16 | Type::B32 | Type::B64)
                && *generic.get_or_insert(ty) == ty
        }
        Form::Ints | Form::Floats => ty.components() > 0,
        Form::MaybeInts | Form::MaybeFloats => ty.components() > 0 || ty == Type::Void,
        Form::Data => !matches!(ty, Type::Void | Type::Handle),
    }
}
