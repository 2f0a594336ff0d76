//! Decides whether each word is a float or an unsigned integer, so that few need a bitcast.
//!
//! Arithmetic, images and ports leave no choice. Buffers and arrays take the type that most of
//! their uses want; then so does each web of phis and selects. SPIR-V's signed operations accept
//! unsigned operands, so signed types appear only where an image or a port has one.

use index_vec::{IndexVec, index_vec};
use shaderd_guest::Scalar;
use shaderd_ir::{Effect, Form, Module, Op, ResourceId, Terminator, Type, Value};

pub(crate) struct Classes<'a> {
    module: &'a Module,
    /// `None` until decided, and for constants, which come in any type.
    values: IndexVec<Value, Option<Scalar>>,
    resources: IndexVec<ResourceId, Option<Scalar>>,
    needs_cast: IndexVec<Value, bool>,
}

/// Uses that want a float, less those that want an integer.
type Votes = i32;

fn vote(class: Option<Scalar>) -> Votes {
    class.map_or(0, |class| if class == Scalar::Float { 1 } else { -1 })
}

fn winner(votes: Votes) -> Option<Scalar> {
    Some(if votes > 0 { Scalar::Float } else { Scalar::Uint })
}

fn without_sign(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Float { Scalar::Float } else { Scalar::Uint }
}

fn class_of(form: Form) -> Option<Scalar> {
    match form {
        Form::Int | Form::Ints | Form::MaybeInts => Some(Scalar::Uint),
        Form::F16 | Form::F32 | Form::F64 | Form::Float | Form::Floats | Form::MaybeFloats => {
            Some(Scalar::Float)
        }
        Form::Void | Form::Bool | Form::Any | Form::Data | Form::Handle => None,
    }
}

impl<'a> Classes<'a> {
    pub fn infer(module: &'a Module) -> Self {
        let function = &module.function;
        let image_classes = module
            .resources
            .iter()
            .map(|resource| Some(without_sign(resource.image_shape()?.scalar)));
        let mut classes = Self {
            module,
            values: function.value_table(None),
            resources: image_classes.collect(),
            needs_cast: function.value_table(false),
        };
        let order: Vec<Value> = function.placed().collect();
        let mut votes = classes.count_votes(&order);
        classes.decide_resources(&order, &votes);
        classes.decide_values(&order, &mut votes);
        for &user in &order {
            for (index, &operand) in function.operands(user).iter().enumerate() {
                let differs = vote(classes.wanted(user, index)) * vote(classes.values[operand]) < 0;
                classes.needs_cast[operand] |= differs && function[operand].ty.components() > 0;
            }
        }
        for selector in classes.selectors() {
            classes.needs_cast[selector] |= classes.of(selector) == Scalar::Float;
        }
        classes
    }

    /// What switches test, which they take as integers.
    fn selectors(&self) -> impl Iterator<Item = Value> + use<'a> {
        self.module.function.blocks.iter().filter_map(|block| match block.terminator {
            Terminator::Switch { selector, .. } => Some(selector),
            _ => None,
        })
    }

    pub fn of(&self, value: Value) -> Scalar {
        self.values[value].unwrap_or(Scalar::Uint)
    }

    pub fn of_resource(&self, resource: ResourceId) -> Scalar {
        self.resources[resource].unwrap_or(Scalar::Uint)
    }

    /// Whether some user wants the value as the other class.
    pub fn needs_cast(&self, value: Value) -> bool {
        self.needs_cast[value]
    }

    /// The class in which an instruction takes one of its operands, as far as that is decided.
    #[inline]
    pub fn wanted(&self, user: Value, index: usize) -> Option<Scalar> {
        let op = self.module.function[user].op;
        match op.operands().get(index) {
            Some(Form::Data) if op != Op::Extract => self.held(user),
            Some(Form::Data | Form::Any) | None => self.values[user],
            Some(&form) => class_of(form),
        }
    }

    /// The class of what the instruction's port or resource holds.
    fn held(&self, value: Value) -> Option<Scalar> {
        let function = &self.module.function;
        match function[value].op {
            Op::Input | Op::Output | Op::ReadOutput => {
                Some(without_sign(self.module.ports[function[value].imm as usize].scalar))
            }
            _ if function[value].is_probe() => Some(Scalar::Uint),
            Op::Fetch | Op::Load | Op::Store | Op::Sample | Op::Gather => {
                self.resources[function.resource(function.operands(value)[0])]
            }
            _ => None,
        }
    }

    fn count_votes(&self, order: &[Value]) -> IndexVec<Value, Votes> {
        let function = &self.module.function;
        let mut votes: IndexVec<Value, Votes> = function.value_table(0);
        self.selectors().for_each(|selector| votes[selector] -= 1);
        for &user in order.iter().rev() {
            // These only pass on what their own users want.
            let inherited = match function[user].op {
                Op::Extract | Op::Vector | Op::Select => votes[user].signum(),
                _ => 0,
            };
            for (index, &operand) in function.operands(user).iter().enumerate() {
                votes[operand] += vote(self.wanted(user, index)) + inherited;
            }
        }
        votes
    }

    fn decide_resources(&mut self, order: &[Value], votes: &IndexVec<Value, Votes>) {
        let function = &self.module.function;
        let mut totals: IndexVec<ResourceId, Votes> = index_vec![0; self.resources.len()];
        for &value in order {
            let operands = function.operands(value);
            let resource = || function.resource(operands[0]);
            match function[value].op {
                Op::Fetch | Op::Load => totals[resource()] += votes[value].signum(),
                Op::Store if function[operands[2]].ty == Type::Vec2 => {
                    self.resources[resource()] = Some(Scalar::Uint)
                }
                Op::Store => {
                    totals[resource()] += vote(class_of(function[operands[2]].op.result()))
                }
                Op::Atomic => _ = self.resources[resource()].get_or_insert(Scalar::Uint),
                _ => {}
            }
        }
        for (class, total) in self.resources.iter_mut().zip(totals) {
            *class = class.or(winner(total));
        }
    }

    fn decide_values(&mut self, order: &[Value], votes: &mut IndexVec<Value, Votes>) {
        let function = &self.module.function;
        let mut open = Vec::new();
        for &value in order {
            self.values[value] = match function[value].op {
                Op::Extract => self.values[function.operands(value)[0]],
                op => class_of(op.result()).or_else(|| self.held(value)),
            };
            match (function[value].op, self.values[value]) {
                (Op::Store, class) => votes[function.operands(value)[2]] += vote(class),
                (_, None) if function[value].ty.components() > 0 => open.push(value),
                _ => {}
            }
        }

        let mut webs = Webs(votes.indices().collect());
        for &value in open.iter().filter(|&&value| function[value].op != Op::Vector) {
            let is_data = |operand: &&Value| {
                function[**operand].ty.components() > 0
                    && function[**operand].op.effect() != Effect::Floating
            };
            for &operand in function.operands(value).iter().filter(is_data) {
                match self.values[operand] {
                    None => webs.join(value, operand),
                    class => votes[value] += vote(class),
                }
            }
        }
        for &value in &open {
            let root = webs.root(value);
            let own = std::mem::take(&mut votes[value]);
            votes[root] += own;
        }
        for &value in &open {
            self.values[value] = winner(votes[webs.root(value)]);
        }
    }
}

/// Disjoint sets of values that share a class.
struct Webs(IndexVec<Value, Value>);

impl Webs {
    fn root(&mut self, mut value: Value) -> Value {
        while self.0[value] != value {
            self.0[value] = self.0[self.0[value]];
            value = self.0[value];
        }
        value
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}
