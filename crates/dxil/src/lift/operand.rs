//! What each value of the bitcode has been lifted to.

use hashbrown::HashMap;
use shaderd_guest::Failure;
use shaderd_ir::{Block, Dominators, Value, Variable};

use super::arrays::Pointer;
use super::handles::Handle;
use super::{Lifted, Lifter, Number, Numeric, wrong_type};
use crate::decode::{Body, Constant, Definition};

/// How deep constants may nest. A cycle among them ends here too.
const MAX_CONSTANT_DEPTH: u32 = 16;

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Number(Number),
    Pointer(Pointer),
    Handle(Handle),
    /// A range of the lifter's fields.
    Struct(u32, u32),
}

impl From<Number> for Operand {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl Operand {
    pub fn number(self) -> Lifted<Number> {
        if let Self::Number(number) = self { Ok(number) } else { Err(wrong_type()) }
    }

    /// What of it is known only when the shader runs. One or both may be absent.
    fn parts(self) -> [Value; 2] {
        match self {
            Self::Number(number) => [number.value, number.high],
            Self::Pointer(pointer) => [pointer.offset, Value::ABSENT],
            Self::Handle(handle) => [handle.register, Value::ABSENT],
            Self::Struct(..) => [Value::ABSENT; 2],
        }
    }

    /// One of several that control flow chooses among, so a handle may differ between lanes.
    fn with_parts(self, [value, high]: [Value; 2]) -> Self {
        match self {
            Self::Number(number) => Self::Number(Number { value, high, ..number }),
            Self::Pointer(pointer) => Self::Pointer(Pointer { offset: value, ..pointer }),
            Self::Handle(handle) => {
                Self::Handle(Handle { register: value, is_uniform: false, ..handle })
            }
            Self::Struct(..) => self,
        }
    }

    fn check_alike(self, other: Self) -> Lifted {
        match (self, other) {
            (Self::Number(x), Self::Number(y)) if x.ty == y.ty => Ok(()),
            (Self::Pointer(x), Self::Pointer(y)) if x.array.id == y.array.id => Ok(()),
            (Self::Handle(x), Self::Handle(y)) if (x.origin, x.view) == (y.origin, y.view) => {
                Ok(())
            }
            (Self::Pointer(_), Self::Pointer(_)) | (Self::Handle(_), Self::Handle(_)) => {
                Err(Failure::unsupported("a choice between different arrays or ranges"))
            }
            _ => Err(wrong_type()),
        }
    }
}

/// Takes an operand from one block to another, as a phi does.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    first: Operand,
    variables: [Option<Variable>; 2],
}

/// One call of a function. Its blocks go by their numbers in the bitcode.
pub(super) struct Frame<'a> {
    pub body: &'a Body,
    /// By number, each with the block that defines it.
    pub values: Vec<Option<(Operand, Block)>>,
    /// By number, a bit for each member of a struct that is extracted.
    pub used: Vec<u8>,
    pub phis: HashMap<u32, Carrier>,
    pub block: Block,
    /// `None` if there is only one block.
    pub dominators: Option<Dominators>,
}

impl<'a> Lifter<'a, '_> {
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frame.as_mut().expect("instructions are lifted within a function")
    }

    /// `None` for what is no constant.
    pub fn definition(&self, number: u32) -> Option<Definition> {
        match &self.frame {
            Some(frame) => self.bitcode.definition(frame.body, number),
            None => self.bitcode.definitions.get(number as usize).copied(),
        }
    }

    pub fn operand(&mut self, number: u32) -> Lifted<Operand> {
        self.nested_operand(number, 0)
    }

    #[inline]
    pub fn nested_operand(&mut self, number: u32, depth: u32) -> Lifted<Operand> {
        let Frame { values, block, dominators, .. } = &*self.frame();
        let reaches = |home| {
            home == *block || dominators.as_ref().is_some_and(|it| it.dominates(home, *block))
        };
        match values.get(number as usize) {
            Some(&Some((operand, home))) if reaches(home) => Ok(operand),
            _ => self.first_use(number, depth),
        }
    }

    fn first_use(&mut self, number: u32, depth: u32) -> Lifted<Operand> {
        let Definition { ty, constant } = self.definition(number).ok_or_else(|| {
            Failure::malformed(format!("value {number} is not defined on every path to its use"))
        })?;
        let depth = deeper(depth)?;
        let operand = match constant {
            Constant::Global(index) => Operand::Pointer(self.global(index, ty)?),
            Constant::Undefined | Constant::Zero => {
                self.numeric(ty).map(|ty| self.constant(ty, 0))?.into()
            }
            Constant::Bits(bits) => self.numeric(ty).map(|ty| self.constant(ty, bits))?.into(),
            Constant::Cast(cast, value) => {
                self.nested_operand(value, depth).and_then(|x| self.cast(cast, x, ty))?
            }
            Constant::Address { source, operands } => {
                self.address(source, self.bitcode.numbers(operands), true, depth)?
            }
            Constant::Function(_) | Constant::Aggregate(_) | Constant::Data(_) => {
                return Err(wrong_type());
            }
            Constant::Other(code) => {
                return Err(Failure::unsupported(format!("a constant expression of code {code}")));
            }
        };
        // What did not fold has become an instruction of this block.
        let folded = operand
            .parts()
            .iter()
            .all(|&it| it == Value::ABSENT || self.b.function.bits(it).is_some());
        if folded {
            self.frame().values[number as usize] = Some((operand, Block::ENTRY));
        }
        self.spend(1).map(|()| operand)
    }

    pub fn number(&mut self, number: u32) -> Lifted<Number> {
        self.operand(number)?.number()
    }

    /// The first few operands, which must be of one type.
    pub fn alike<const N: usize>(&mut self, numbers: &[u32]) -> Lifted<[Number; N]> {
        let mut all = [self.number(numbers[0])?; N];
        for index in 1..N {
            all[index] = self.number(numbers[index])?;
            if all[index].ty != all[0].ty {
                return Err(wrong_type());
            }
        }
        Ok(all)
    }

    pub fn typed(&mut self, number: u32, ty: Numeric) -> Lifted<Value> {
        Some(self.number(number)?).filter(|x| x.ty == ty).map(|x| x.value).ok_or_else(wrong_type)
    }

    pub fn truth(&mut self, number: u32) -> Lifted<Value> {
        self.typed(number, Numeric::Bool)
    }

    pub fn float(&mut self, number: u32) -> Lifted<Value> {
        self.typed(number, Numeric::Float)
    }

    pub fn word(&mut self, number: u32) -> Lifted<Value> {
        match self.number(number)? {
            Number { ty: Numeric::Integer(_), value, .. } => Ok(value),
            _ => Err(wrong_type()),
        }
    }

    /// The first few operands, as `read` takes them.
    pub fn each<const N: usize>(
        &mut self,
        numbers: &[u32],
        read: fn(&mut Self, u32) -> Lifted<Value>,
    ) -> Lifted<[Value; N]> {
        let mut values = [Value::ABSENT; N];
        for (value, &number) in values.iter_mut().zip(numbers) {
            *value = read(self, number)?;
        }
        Ok(values)
    }

    /// Up to four operands as one vector.
    pub fn vector(
        &mut self,
        numbers: &[u32],
        read: fn(&mut Self, u32) -> Lifted<Value>,
    ) -> Lifted<Value> {
        let values: [Value; 4] = self.each(numbers, read)?;
        Ok(self.b.vector(&values[..numbers.len()]))
    }

    pub fn literal(&self, number: u32) -> Lifted<u32> {
        self.long_literal(number).map(|bits| bits as u32)
    }

    pub fn long_literal(&self, number: u32) -> Lifted<u64> {
        match self.definition(number).map(|it| it.constant) {
            Some(Constant::Zero | Constant::Undefined) => Ok(0),
            Some(Constant::Bits(bits)) => Ok(bits),
            _ => Err(Failure::malformed("an operand that must be a constant is none")),
        }
    }

    /// The members of a constant struct.
    pub fn literals<const N: usize>(&self, number: u32) -> Lifted<[u32; N]> {
        let members = self.frame.as_ref().and_then(|it| self.bitcode.literals(it.body, number));
        members.ok_or_else(wrong_type)
    }

    pub fn structure(&mut self, members: impl IntoIterator<Item = Option<Number>>) -> Operand {
        let start = self.fields.len() as u32;
        self.fields.extend(members);
        Operand::Struct(start, self.fields.len() as u32)
    }

    pub fn words(&mut self, members: &[Value]) -> Operand {
        self.structure(members.iter().map(|&word| Some(Number::word(word))))
    }

    pub fn field(&mut self, number: u32, index: u32) -> Lifted<Number> {
        let Operand::Struct(start, end) = self.operand(number)? else { return Err(wrong_type()) };
        let member = self.fields[start as usize..end as usize].get(index as usize);
        member
            .copied()
            .flatten()
            .ok_or_else(|| Failure::malformed(format!("there is no member {index}")))
    }

    pub fn select(&mut self, condition: Value, [x, y]: [Operand; 2]) -> Lifted<Operand> {
        x.check_alike(y)?;
        let mut parts = x.parts();
        for (part, other) in parts.iter_mut().zip(y.parts()).filter(|(_, it)| *it != Value::ABSENT)
        {
            *part = self.b.select(condition, *part, other);
        }
        Ok(x.with_parts(parts))
    }

    /// A carrier that holds `first` from here on.
    pub fn carrier(&mut self, first: Operand) -> Lifted<Carrier> {
        let variables = first.parts().map(|part| {
            let ty = self.b.function[part.present()?].ty;
            Some(self.b.variable(ty))
        });
        let carrier = Carrier { first, variables };
        self.put(carrier, first).map(|()| carrier)
    }

    pub fn put(&mut self, carrier: Carrier, operand: Operand) -> Lifted {
        carrier.first.check_alike(operand)?;
        for (variable, part) in carrier.variables.into_iter().flatten().zip(operand.parts()) {
            self.b.write(variable, part);
        }
        Ok(())
    }

    pub fn take(&mut self, carrier: Carrier) -> Operand {
        carrier
            .first
            .with_parts(carrier.variables.map(|it| it.map_or(Value::ABSENT, |it| self.b.read(it))))
    }
}

pub(super) fn deeper(depth: u32) -> Lifted<u32> {
    if depth == MAX_CONSTANT_DEPTH {
        return Err(Failure::limit(format!("constants nest more than {MAX_CONSTANT_DEPTH} deep")));
    }
    Ok(depth + 1)
}
