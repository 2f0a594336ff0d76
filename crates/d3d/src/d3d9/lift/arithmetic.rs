//! The arithmetic instructions.

use shaderd_guest::{Comparison, Failure};
use shaderd_ir::arithmetic::satisfies;
use shaderd_ir::{Builder, Derivative, Op, Type, Value};

use super::known::as_equality;
use super::math::{self, dot, multiply, of_magnitude, one_if, reciprocal, with};
use super::{Lifted, Lifter, Vector, XY, XYZ, XYZW};
use crate::d3d9::decode::{Instruction, Opcode, Operands, Register};
use crate::decode::components;

/// The largest exponent that `lit` takes.
const MAX_SHININESS: f32 = 127.9961;

/// One component of a result, from that component of each source.
type Rule = fn(&mut Builder, &[Value]) -> Value;

fn component_rule(opcode: Opcode) -> Option<Rule> {
    Some(match opcode {
        Opcode::Mov => |_, x| x[0],
        Opcode::Add => |b, x| b.op(Op::FAdd, x),
        Opcode::Sub => |b, x| b.op(Op::FSub, x),
        Opcode::Mul => |b, x| multiply(b, x[0], x[1]),
        Opcode::Mad => |b, x| math::multiply_add(b, x[0], x[1], x[2]),
        Opcode::Lrp => |b, x| math::mix(b, x[0], x[1], x[2]),
        Opcode::Min => |b, x| b.op(Op::FMin, x),
        Opcode::Max => |b, x| b.op(Op::FMax, x),
        Opcode::Abs => |b, x| b.op(Op::FAbs, x),
        Opcode::Frc => |b, x| b.op(Op::Fract, x),
        Opcode::Slt => |b, x| set_if(b, Comparison::Less, x[0], x[1]),
        Opcode::Sge => |b, x| set_if(b, Comparison::GreaterOrEqual, x[0], x[1]),
        Opcode::Sgn => |b, x| sign(b, x[0]),
        Opcode::Cmp => |b, x| match as_equality(b, x[0]) {
            Some((tested, other)) => choose(b, &[tested, x[1], x[2]], Comparison::Equal, other),
            None => choose(b, x, Comparison::GreaterOrEqual, 0.0),
        },
        Opcode::Cnd => |b, x| choose(b, x, Comparison::Greater, 0.5),
        Opcode::Dsx => |b, x| b.inst(Op::Derivative, Type::B32, Derivative::CoarseX as u64, x),
        Opcode::Dsy => |b, x| b.inst(Op::Derivative, Type::B32, Derivative::CoarseY as u64, x),
        _ => return None,
    })
}

/// All components of a result, from one component of each source.
fn scalar_rule(opcode: Opcode) -> Option<Rule> {
    Some(match opcode {
        Opcode::Rcp => |b, x| reciprocal(b, x[0]),
        Opcode::Rsq => |b, x| of_magnitude(b, Op::Rsqrt, x[0]),
        Opcode::Exp | Opcode::Expp => |b, x| b.op(Op::Exp2, x),
        Opcode::Log | Opcode::Logp => |b, x| of_magnitude(b, Op::Log2, x[0]),
        Opcode::Pow => |b, x| math::power(b, x[0], x[1]),
        _ => return None,
    })
}

fn set_if(b: &mut Builder, comparison: Comparison, x: Value, y: Value) -> Value {
    let holds = satisfies(b, comparison, [x, y]);
    one_if(b, holds)
}

fn sign(b: &mut Builder, x: Value) -> Value {
    let [zero, minus_one] = [0.0, -1.0].map(|constant| b.float(constant));
    let otherwise = set_if(b, Comparison::Greater, x, zero);
    choose(b, &[x, minus_one, otherwise], Comparison::Less, 0.0)
}

fn choose(b: &mut Builder, x: &[Value], comparison: Comparison, threshold: f32) -> Value {
    let threshold = b.float(threshold);
    let holds = satisfies(b, comparison, [x[0], threshold]);
    b.select(holds, x[1], x[2])
}

fn lighting(b: &mut Builder, [diffuse, specular, _, shininess]: Vector) -> Vector {
    let [zero, one] = [0.0, 1.0].map(|constant| b.float(constant));
    let facing = [diffuse, specular].map(|cosine| b.op(Op::FLt, &[zero, cosine]));
    let is_lit = b.op(Op::BoolAnd, &facing);
    let exponent = math::clamp(b, shininess, MAX_SHININESS);
    let highlight = math::power(b, specular, exponent);
    [one, with(b, Op::FMax, diffuse, 0.0), b.or_zero(is_lit, highlight), one]
}

fn cross(b: &mut Builder, x: Vector, y: Vector) -> Vector {
    let [first, second, third] = [[1, 2], [2, 0], [0, 1]].map(|[i, j]| {
        let products = [multiply(b, x[i], y[j]), multiply(b, x[j], y[i])];
        b.op(Op::FSub, &products)
    });
    [first, second, third, Value::ABSENT]
}

impl Lifter<'_, '_> {
    pub fn arithmetic(&mut self, i: &Instruction, o: &Operands) -> Lifted<Vector> {
        let [first, second, third, _] = &o.sources;
        let target = o.destination.name.register;
        if (i.opcode == Opcode::Setp) != (target == Register::Predicate)
            || (i.opcode == Opcode::Mova && target != Register::Address)
        {
            return Err(Failure::malformed(format!("this cannot write {}", o.destination.name)));
        }
        Ok(match i.opcode {
            Opcode::Mov | Opcode::Mova if target == Register::Address => {
                // vs_1_1's `mov` rounds down, whatever its documentation says.
                let round = if self.version.major == 1 { Op::Floor } else { Op::RoundEven };
                self.each_component(o, 1, |b, x| {
                    let whole = b.op(round, x);
                    b.op(Op::FToS, &[whole])
                })?
            }
            _ if target == Register::Address => {
                return Err(Failure::malformed("only a move can write a0"));
            }
            Opcode::Setp => {
                let comparison = i.comparison()?;
                self.each_component(o, 2, |b, x| satisfies(b, comparison, [x[0], x[1]]))?
            }
            Opcode::Dp3 => [self.dot_product(o, 3, 0)?; 4],
            Opcode::Dp4 => [self.dot_product(o, 4, 0)?; 4],
            Opcode::Dp2add => {
                let (x, y) = (self.read(first, XY)?, self.read(second, XY)?);
                let addend = self.read_scalar(third)?;
                let sum = math::multiply_add(&mut self.b, x[0], y[0], addend);
                [math::multiply_add(&mut self.b, x[1], y[1], sum); 4]
            }
            Opcode::M4x4 => self.transform(o, 4, 4)?,
            Opcode::M4x3 => self.transform(o, 4, 3)?,
            Opcode::M3x4 => self.transform(o, 3, 4)?,
            Opcode::M3x3 => self.transform(o, 3, 3)?,
            Opcode::M3x2 => self.transform(o, 3, 2)?,
            Opcode::Crs => {
                let (x, y) = (self.read(first, XYZ)?, self.read(second, XYZ)?);
                cross(&mut self.b, x, y)
            }
            Opcode::Nrm => {
                let x = self.read(first, XYZ)?;
                let square = dot(&mut self.b, &x[..3], &x);
                let scale = self.b.op(Op::Rsqrt, &[square]);
                self.each_component(o, 1, |b, x| multiply(b, x[0], scale))?
            }
            Opcode::Lit => {
                let x = self.read(first, XYZW)?;
                lighting(&mut self.b, x)
            }
            Opcode::Dst => {
                let (x, y) = (self.read(first, 0b0110)?, self.read(second, 0b1010)?);
                [self.b.float(1.0), multiply(&mut self.b, x[1], y[1]), x[2], y[3]]
            }
            Opcode::Sincos => {
                let angle = [self.read_scalar(first)?];
                let [cosine, sine] = [Op::Cos, Op::Sin].map(|op| self.b.op(op, &angle));
                [cosine, sine, Value::ABSENT, Value::ABSENT]
            }
            Opcode::Expp if self.version.major == 1 => {
                let (x, b) = ([self.read_scalar(first)?], &mut self.b);
                let whole = b.op(Op::Floor, &x);
                [b.op(Op::Exp2, &[whole]), b.op(Op::Fract, &x), b.op(Op::Exp2, &x), b.float(1.0)]
            }
            opcode => self.apply_rule(opcode, o)?,
        })
    }

    fn apply_rule(&mut self, opcode: Opcode, o: &Operands) -> Lifted<Vector> {
        let count = opcode.source_count(self.version);
        if let Some(rule) = component_rule(opcode) {
            return self.each_component(o, count, rule);
        }
        let rule = scalar_rule(opcode).ok_or_else(|| Failure::internal("no rule lifts this"))?;
        let mut arguments = [Value::ABSENT; 2];
        for (argument, source) in arguments.iter_mut().zip(&o.sources[..count]) {
            *argument = self.read_scalar(source)?;
        }
        Ok([rule(&mut self.b, &arguments[..count]); 4])
    }

    fn each_component(
        &mut self,
        o: &Operands,
        count: usize,
        rule: impl Fn(&mut Builder, &[Value]) -> Value,
    ) -> Lifted<Vector> {
        let mut sources = [[Value::ABSENT; 4]; 3];
        for (values, source) in sources.iter_mut().zip(&o.sources[..count]) {
            *values = self.read(source, o.destination.mask)?;
        }
        let mut result = [Value::ABSENT; 4];
        for axis in components(o.destination.mask) {
            result[axis] = rule(&mut self.b, &sources.map(|values| values[axis])[..count]);
        }
        Ok(result)
    }

    /// The first source times the register that lies `row` after the second.
    fn dot_product(&mut self, o: &Operands, length: usize, row: usize) -> Lifted<Value> {
        let (mask, mut second) = ((1 << length) - 1, o.sources[1]);
        second.name.number += row as u32;
        let (x, y) = (self.read(&o.sources[0], mask)?, self.read(&second, mask)?);
        Ok(dot(&mut self.b, &x[..length], &y))
    }

    fn transform(&mut self, o: &Operands, columns: usize, rows: usize) -> Lifted<Vector> {
        let mut result = [Value::ABSENT; 4];
        for row in components(o.destination.mask).filter(|&row| row < rows) {
            result[row] = self.dot_product(o, columns, row)?;
        }
        Ok(result)
    }
}
