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
    values: IndexVec<Value, Usage>,
    resources: IndexVec<ResourceId, Option<Scalar>>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// `None` until decided, and for constants, which come in any type.
    class: Option<Scalar>,
    /// Whether some user wants it as an integer, and as a float.
    is_wanted_as: [bool; 2],
    votes: Votes,
}

impl Usage {
    fn want(&mut self, class: Scalar) {
        self.is_wanted_as[usize::from(class == Scalar::Float)] = true;
        self.votes += vote(Some(class));
    }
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

fn is_flexible(form: Form) -> bool {
    matches!(form, Form::Any | Form::Data)
}

impl<'a> Classes<'a> {
    pub fn infer(module: &'a Module) -> Self {
        let function = &module.function;
        let image_classes = module
            .resources
            .iter()
            .map(|resource| Some(without_sign(resource.image_shape()?.scalar)));
        let values = function.value_table(Usage::default());
        let mut classes = Self { module, values, resources: image_classes.collect() };
        let flexible = classes.settle_arithmetic();
        classes.pass_on_votes(&flexible);
        classes.decide_resources(&flexible);
        classes.decide_values(&flexible);
        for &user in &flexible {
            classes.want_flexible_operands(user);
        }
        classes
    }

    pub fn of(&self, value: Value) -> Scalar {
        self.values[value].class.unwrap_or(Scalar::Uint)
    }

    pub fn of_resource(&self, resource: ResourceId) -> Scalar {
        self.resources[resource].unwrap_or(Scalar::Uint)
    }

    /// Whether some user wants the value as the other class.
    pub fn needs_cast(&self, value: Value) -> bool {
        let is_float = self.of(value) == Scalar::Float;
        self.values[value].is_wanted_as[usize::from(!is_float)]
            && self.module.function[value].ty.components() > 0
    }

    /// The class in which an instruction takes one of its operands, as far as that is decided.
    pub fn wanted(&self, user: Value, index: usize) -> Option<Scalar> {
        self.wanted_as(user, self.module.function[user].op.operands().get(index).copied())
    }

    /// Like [`Self::wanted`], from the operand's form, if the operation gives it one.
    #[inline]
    pub fn wanted_as(&self, user: Value, form: Option<Form>) -> Option<Scalar> {
        match form {
            Some(Form::Data) if self.module.function[user].op != Op::Extract => self.held(user),
            Some(Form::Data | Form::Any) | None => self.values[user].class,
            Some(form) => class_of(form),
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
                self.resources[function.accessed(value)]
            }
            _ => None,
        }
    }

    /// Notes every class that an operation fixes. Returns the instructions that leave some open.
    fn settle_arithmetic(&mut self) -> Vec<Value> {
        let function = &self.module.function;
        let mut flexible = Vec::with_capacity(function.value_count() / 2);
        for block in &function.blocks {
            if let Terminator::Switch { selector, .. } = block.terminator {
                self.values[selector].want(Scalar::Uint);
            }
            for &user in &block.insts {
                let op = function[user].op;
                let mut leaves_open = is_flexible(op.result()) || op == Op::Atomic;
                self.values[user].class = class_of(op.result());
                for (&operand, &form) in function.operands(user).iter().zip(op.operands()) {
                    match class_of(form) {
                        Some(class) => self.values[operand].want(class),
                        None => leaves_open |= is_flexible(form),
                    }
                }
                if leaves_open {
                    flexible.push(user);
                }
            }
        }
        flexible
    }

    /// Notes the classes that are decided so far among the operands whose form fixes none.
    fn want_flexible_operands(&mut self, user: Value) {
        let function = &self.module.function;
        let forms = function[user].op.operands();
        for (index, &operand) in function.operands(user).iter().enumerate() {
            let form = forms.get(index).copied();
            if form.is_none_or(is_flexible)
                && let Some(class) = self.wanted_as(user, form)
            {
                self.values[operand].want(class);
            }
        }
    }

    fn pass_on_votes(&mut self, flexible: &[Value]) {
        let function = &self.module.function;
        for &user in flexible.iter().rev() {
            match function[user].op {
                // These only pass on what their own users want.
                Op::Extract | Op::Vector | Op::Select => {
                    let inherited = self.values[user].votes.signum();
                    function
                        .operands(user)
                        .iter()
                        .for_each(|&it| self.values[it].votes += inherited);
                }
                Op::Output | Op::Store => self.want_flexible_operands(user),
                _ => {}
            }
        }
    }

    fn decide_resources(&mut self, flexible: &[Value]) {
        let function = &self.module.function;
        let mut totals: IndexVec<ResourceId, Votes> = index_vec![0; self.resources.len()];
        for &value in flexible {
            let operand = |index: usize| function.operands(value)[index];
            let resource = || function.resource(operand(0));
            match function[value].op {
                Op::Fetch | Op::Load => totals[resource()] += self.values[value].votes.signum(),
                Op::Store if function[operand(2)].ty == Type::Vec2 => {
                    self.resources[resource()] = Some(Scalar::Uint)
                }
                Op::Store => totals[resource()] += vote(self.values[operand(2)].class),
                Op::Atomic => _ = self.resources[resource()].get_or_insert(Scalar::Uint),
                _ => {}
            }
        }
        for (class, total) in self.resources.iter_mut().zip(totals) {
            *class = class.or(winner(total));
        }
    }

    fn decide_values(&mut self, flexible: &[Value]) {
        let function = &self.module.function;
        let mut open = Vec::with_capacity(flexible.len());
        for &value in flexible {
            let class = match function[value].op {
                Op::Extract => self.values[function.operands(value)[0]].class,
                _ => self.values[value].class.or_else(|| self.held(value)),
            };
            self.values[value].class = class;
            match (function[value].op, class) {
                (Op::Store, _) => self.values[function.operands(value)[2]].votes += vote(class),
                (_, None) if function[value].ty.components() > 0 => open.push(value),
                _ => {}
            }
        }

        let mut webs = Webs(self.values.indices().collect());
        for &value in open.iter().filter(|&&value| function[value].op != Op::Vector) {
            let is_data = |operand: &&Value| {
                function[**operand].ty.components() > 0
                    && function[**operand].op.effect() != Effect::Floating
            };
            for &operand in function.operands(value).iter().filter(is_data) {
                match self.values[operand].class {
                    None => webs.join(value, operand),
                    class => self.values[value].votes += vote(class),
                }
            }
        }
        for &value in &open {
            let own = std::mem::take(&mut self.values[value].votes);
            self.values[webs.root(value)].votes += own;
        }
        for &value in &open {
            self.values[value].class = winner(self.values[webs.root(value)].votes);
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
