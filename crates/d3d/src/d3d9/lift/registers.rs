//! Reads and writes operands. Each component of a register that is no constant is a variable.

use shaderd_guest::Failure;
use shaderd_ir::{Builder, Op, Type, Value, Variable};
use strum::EnumCount;

use super::math::{divide_or_one, with};
use super::{Lifted, Lifter, Vector};
use crate::d3d9::decode::{Modifier, Name, Operands, Register, Source, Version};
use crate::decode::components;

/// The variables of each register that has been named so far.
#[derive(Default)]
pub(super) struct Registers([Vec<Option<[Variable; 4]>>; Register::COUNT]);

impl Registers {
    pub fn get(&self, name: Name) -> Option<[Variable; 4]> {
        *self.0[name.register as usize].get(name.number as usize)?
    }
}

/// How many variable registers of a kind a shader can have.
fn count(register: Register, version: Version) -> u32 {
    match (register, version.is_pixel(), version.major) {
        (Register::Temp, ..) => 32,
        (Register::Predicate, _, 2..) | (Register::Address, false, _) => 1,
        (Register::Input, false, _) => 17,
        (Register::Misc, true, 3) => 2,
        (Register::Input, true, 3) | (Register::Output, false, _) => 16,
        (Register::Input, true, _) | (Register::VertexColor, false, ..3) => 2,
        (Register::Texture, true, ..3) | (Register::TexCoord, false, _) => 8,
        (Register::Rasteriser, false, ..3) => 3,
        (Register::Target, true, 2..) => 4,
        (Register::Depth, true, _) => 1,
        _ => 0,
    }
}

pub(super) fn misplaced(name: Name) -> Failure {
    Failure::malformed(format!("{name} cannot be used here"))
}

fn modify(b: &mut Builder, modifier: Modifier, x: Value) -> Value {
    use Modifier::*;
    let changed = match modifier {
        Bias | NegateBias => with(b, Op::FSub, x, 0.5),
        Sign | NegateSign => {
            let [two, minus_one] = [2.0, -1.0].map(|constant| b.float(constant));
            b.op(Op::Fma, &[x, two, minus_one])
        }
        Complement => {
            let one = b.float(1.0);
            b.op(Op::FSub, &[one, x])
        }
        Double | NegateDouble => with(b, Op::FMul, x, 2.0),
        Abs | NegateAbs => b.op(Op::FAbs, &[x]),
        None | Negate | DivideByZ | DivideByW | Not => x,
    };
    match modifier {
        Negate | NegateBias | NegateSign | NegateDouble | NegateAbs => b.op(Op::FNeg, &[changed]),
        _ => changed,
    }
}

impl Lifter<'_, '_> {
    pub fn check_exists(&self, name: Name) -> Lifted {
        if name.number >= count(name.register, self.version) {
            return Err(Failure::malformed(format!("{} has no register {name}", self.version)));
        }
        Ok(())
    }

    pub fn variables(&mut self, name: Name) -> Lifted<[Variable; 4]> {
        if let Some(variables) = self.registers.get(name) {
            return Ok(variables);
        }
        self.check_exists(name)?;
        let ty = if name.register == Register::Predicate { Type::Bool } else { Type::B32 };
        let file = &mut self.registers.0[name.register as usize];
        file.resize(file.len().max(name.number as usize + 1), None);
        Ok(*file[name.number as usize].insert([(); 4].map(|()| self.b.variable(ty))))
    }

    pub fn set(&mut self, name: Name, mask: u8, values: Vector) -> Lifted {
        let variables = self.variables(name)?;
        components(mask).for_each(|axis| self.b.write(variables[axis], values[axis]));
        Ok(())
    }

    /// The components of a source that `mask` selects, swizzled and modified.
    pub fn read(&mut self, source: &Source, mask: u8) -> Lifted<Vector> {
        let divisor = match source.modifier {
            Modifier::DivideByZ => Some(2),
            Modifier::DivideByW => Some(3),
            Modifier::Not => return Err(Failure::malformed("only a condition can take `!`")),
            _ => None,
        };
        let mask = mask | divisor.map_or(0, |axis| 1 << axis);
        let wanted = components(mask).fold(0, |wanted, axis| wanted | 1 << source.swizzle[axis]);
        let mut values = self.read_register(source, wanted)?;
        for axis in components(wanted) {
            values[axis] = modify(&mut self.b, source.modifier, values[axis]);
        }
        let mut values = source.swizzle.map(|axis| values[usize::from(axis)]);
        if let Some(divisor) = divisor.map(|axis| values[axis]) {
            for axis in components(mask) {
                values[axis] = divide_or_one(&mut self.b, values[axis], divisor);
            }
        }
        Ok(values)
    }

    /// A source that should name one component. Where it names none, that is w.
    pub fn read_scalar(&mut self, source: &Source) -> Lifted<Value> {
        Ok(self.read(source, 0b1000)?[3])
    }

    fn read_register(&mut self, source: &Source, mask: u8) -> Lifted<Vector> {
        let (name, mut values) = (source.name, [Value::ABSENT; 4]);
        let index = self.index(name, source.index)?;
        let variables = match (name.register, index) {
            (Register::Float, _) => return self.float_constant(name.number, index, mask),
            (Register::Input, Some(index)) => {
                values = [self.b.word(0); 4];
                for (is_named, variables) in self.candidates(name.register, index) {
                    for axis in components(mask) {
                        let value = self.b.read(variables[axis]);
                        values[axis] = self.b.select(is_named, value, values[axis]);
                    }
                }
                return Ok(values);
            }
            (Register::Temp, None) => self.variables(name)?,
            (Register::Input | Register::Texture | Register::Misc, None) => self.input(name)?,
            _ => return Err(misplaced(name)),
        };
        components(mask).for_each(|axis| values[axis] = self.b.read(variables[axis]));
        Ok(values)
    }

    /// The number of a register that is addressed relatively.
    fn index(&mut self, base: Name, index: Option<(Name, usize)>) -> Lifted<Option<Value>> {
        let variable = match index {
            None => return Ok(None),
            Some((Name::COUNTER, _)) => self.flow.counter()?,
            Some((name, axis)) if name.register == Register::Address => self.variables(name)?[axis],
            Some((name, _)) => return Err(misplaced(name)),
        };
        let offset = self.b.read(variable);
        Ok(Some(self.b.op_word(Op::IAdd, offset, base.number)))
    }

    /// Each declared register of a kind, and whether it is the one that `index` names.
    fn candidates(&mut self, register: Register, index: Value) -> Vec<(Value, [Variable; 4])> {
        let file = (0..).zip(&self.registers.0[register as usize]);
        file.filter_map(|(number, &variables)| {
            variables.map(|variables| (self.b.op_word(Op::IEq, index, number), variables))
        })
        .collect()
    }

    /// A `b` or `p` register as a boolean, at one place of its swizzle.
    pub fn condition(&mut self, source: &Source, axis: usize) -> Lifted<Value> {
        let value = match source.name.register {
            Register::Bool => self.bool_constant(source.name.number),
            Register::Predicate => {
                let variables = self.variables(source.name)?;
                self.b.read(variables[usize::from(source.swizzle[axis])])
            }
            _ => return Err(misplaced(source.name)),
        };
        match source.modifier {
            Modifier::None => Ok(value),
            Modifier::Not => Ok(self.b.op(Op::BoolNot, &[value])),
            _ => Err(Failure::malformed("a condition takes no modifier but `!`")),
        }
    }

    /// Writes a result, scaled, saturated and predicated. An absent component is left as it was.
    pub fn write(&mut self, o: &Operands, mut values: Vector) -> Lifted {
        let to = &o.destination;
        let is_float = !matches!(to.name.register, Register::Address | Register::Predicate);
        let is_input = match to.name.register {
            Register::Texture => !self.version.has_texture_stages(),
            register => matches!(register, Register::Input | Register::Misc),
        };
        if is_input || (!is_float && (to.saturate || to.shift != 0)) {
            return Err(misplaced(to.name));
        }
        // These hold one number, whichever component the mask names.
        let mask = match (to.name, components(to.mask).next()) {
            (Name::FOG | Name::POINT_SIZE | Name::DEPTH, Some(axis)) => {
                values[0] = values[axis];
                1
            }
            _ => to.mask,
        };
        let mask = components(mask)
            .filter(|&axis| values[axis] != Value::ABSENT)
            .fold(0, |mask, axis| mask | 1 << axis);
        let mut enabled = [self.b.bool(true); 4];
        for axis in components(mask) {
            if to.shift != 0 {
                values[axis] = with(&mut self.b, Op::FMul, values[axis], scale(to.shift));
            }
            if to.saturate {
                values[axis] = self.b.op(Op::Saturate, &[values[axis]]);
            }
            if let Some(predicate) = &o.predicate {
                enabled[axis] = self.condition(predicate, axis)?;
            }
        }
        match (self.index(to.name, to.index)?, o.predicate) {
            (None, None) => return self.set(to.name, mask, values),
            (None, Some(_)) => {
                let variables = self.variables(to.name)?;
                self.write_where(variables, mask, enabled, values);
            }
            (Some(index), _) if to.name.register == Register::Output => {
                for (is_named, variables) in self.candidates(Register::Output, index) {
                    let enabled = enabled.map(|it| self.b.op(Op::BoolAnd, &[is_named, it]));
                    self.write_where(variables, mask, enabled, values);
                }
            }
            (Some(_), _) => return Err(misplaced(to.name)),
        }
        Ok(())
    }

    fn write_where(&mut self, variables: [Variable; 4], mask: u8, enabled: Vector, values: Vector) {
        for axis in components(mask) {
            let old = self.b.read(variables[axis]);
            let new = self.b.select(enabled[axis], values[axis], old);
            self.b.write(variables[axis], new);
        }
    }
}

fn scale(shift: i8) -> f32 {
    f32::from_bits(((127 + i32::from(shift)) as u32) << 23)
}
