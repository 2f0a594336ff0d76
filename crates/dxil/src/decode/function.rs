//! A function's body.

use shaderd_guest::Failure;

use super::instruction::known;
use super::module::{ATTACHMENTS, CONSTANTS};
use super::stream::{Block, Item, Stream, short_record, signed};
use super::{
    Binary, Bitcode, Cast, Constant, Decoded, Definition, Instruction, Kind, Span, Type, Update,
};

/// Its values are numbered after the module's: parameters, constants, and then results.
#[derive(Debug, Default)]
pub struct Body {
    pub first_parameter: u32,
    pub first_constant: u32,
    pub constants: Vec<Definition>,
    /// One past the last result's number.
    pub value_count: u32,
    pub instructions: Vec<Instruction>,
    /// Where each block ends among the instructions.
    block_ends: Vec<u32>,
}

impl Body {
    pub fn block_count(&self) -> usize {
        self.block_ends.len()
    }

    /// The last of them ends the block.
    pub fn block(&self, number: usize) -> &[Instruction] {
        let start = number.checked_sub(1).map_or(0, |before| self.block_ends[before]);
        &self.instructions[start as usize..self.block_ends[number] as usize]
    }
}

/// Takes a record's fields in turn, and keeps those that are operands.
struct Operands<'a> {
    fields: &'a [u64],
    kept: &'a mut Vec<u32>,
    /// Operands count back from the number that the next result will have.
    next_value: u32,
}

impl Operands<'_> {
    fn number(&mut self) -> Decoded<u32> {
        self.fields.split_off_first().map(|&field| field as u32).ok_or_else(short_record)
    }

    /// A block, or a value by its own number.
    fn keep_number(&mut self) -> Decoded {
        self.number().map(|number| self.kept.push(number))
    }

    fn value(&mut self) -> Decoded<u32> {
        let value = self.next_value.wrapping_sub(self.number()?);
        self.kept.push(value);
        Ok(value)
    }

    /// A value whose type follows it, if it is not yet defined.
    fn typed_value(&mut self) -> Decoded {
        if self.value()? >= self.next_value {
            self.number()?;
        }
        Ok(())
    }

    fn two_values(&mut self) -> Decoded {
        self.typed_value()?;
        self.value().map(drop)
    }

    fn each(&mut self, read: impl Fn(&mut Self) -> Decoded) -> Decoded {
        while !self.fields.is_empty() {
            read(self)?;
        }
        Ok(())
    }

    fn instruction(&mut self, code: u32) -> Decoded<Kind> {
        Ok(match code {
            2 => {
                self.two_values()?;
                Kind::Binary(known(Binary::from_repr, self.number()?, "operator")?)
            }
            3 => {
                self.typed_value()?;
                let ty = self.number()?;
                Kind::Cast(Cast::decode(self.number()?)?, ty)
            }
            9 | 28 => self.two_values().and_then(|()| self.number()).map(Kind::Compare)?,
            29 => self.two_values().and_then(|()| self.typed_value()).map(|()| Kind::Select)?,
            26 => match (self.typed_value()?, self.number()?, self.fields) {
                ((), index, []) => Kind::ExtractValue(index),
                _ => return Err(forbidden("extractvalue with several indices")),
            },
            16 => {
                let ty = self.number()?;
                for &[value, block] in self.fields.as_chunks().0 {
                    self.kept
                        .extend([self.next_value.wrapping_sub(signed(value) as u32), block as u32]);
                }
                Kind::Phi(ty)
            }
            19 | 20 | 36 | 38 | 41 | 43..=46 => self.memory_instruction(code)?,
            34 => {
                const HAS_TYPE: u32 = 1 << 15;
                let (_attributes, convention, ty) =
                    (self.number()?, self.number()?, self.number()?);
                if convention & HAS_TYPE == 0 {
                    return Err(Failure::malformed("a call does not give its function's type"));
                }
                self.typed_value()?;
                self.each(|operands| operands.value().map(drop))?;
                Kind::Call(ty)
            }
            10 => self.each(Self::typed_value).map(|()| Kind::Ret)?,
            11 => {
                self.keep_number()?;
                if !self.fields.is_empty() {
                    self.keep_number()?;
                    self.value()?;
                }
                Kind::Br
            }
            12 => {
                let (_ty, _selector, ()) = (self.number()?, self.value()?, self.keep_number()?);
                self.each(|case| case.keep_number().and_then(|()| case.keep_number()))?;
                Kind::Switch
            }
            15 => Kind::Unreachable,
            6 => return Err(forbidden("extractelement")),
            7 => return Err(forbidden("insertelement")),
            8 => return Err(forbidden("shufflevector")),
            27 => return Err(forbidden("insertvalue")),
            _ => return Err(Failure::malformed(format!("DXIL has no instruction of code {code}"))),
        })
    }

    fn memory_instruction(&mut self, code: u32) -> Decoded<Kind> {
        Ok(match code {
            19 => {
                let (ty, _count_type) = (self.number()?, self.number()?);
                self.keep_number()?;
                Kind::Alloca(ty)
            }
            20 | 41 => self.typed_value().and_then(|()| self.number()).map(Kind::Load)?,
            36 => Kind::Fence,
            38 => {
                self.two_values()?;
                Kind::AtomicRmw(known(Update::from_repr, self.number()?, "atomic")?)
            }
            43 => {
                let (in_bounds, source) = (self.number()? != 0, self.number()?);
                self.typed_value()?;
                self.each(Self::typed_value)?;
                Kind::GetElementPtr { source, in_bounds }
            }
            44 | 45 => {
                self.typed_value().and_then(|()| self.typed_value()).map(|()| Kind::Store)?
            }
            _ => self.typed_value().and_then(|()| self.two_values()).map(|()| Kind::CmpXchg)?,
        })
    }
}

fn forbidden(what: &str) -> Failure {
    Failure::unsupported("vectors and aggregates as values, which only libraries have")
        .in_instruction(what)
}

impl Bitcode {
    /// `None` for a parameter or a result.
    pub fn definition(&self, body: &Body, value: u32) -> Option<Definition> {
        let own = || body.constants.get(value.checked_sub(body.first_constant)? as usize);
        self.definitions.get(value as usize).or_else(own).copied()
    }

    /// The bits of a scalar that is a plain constant.
    pub fn literal(&self, body: &Body, value: u32) -> Option<u64> {
        match self.definition(body, value)?.constant {
            Constant::Zero => Some(0),
            Constant::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// The members of a constant struct of integers.
    pub fn literals<const N: usize>(&self, body: &Body, value: u32) -> Option<[u32; N]> {
        let mut words = [0; N];
        match self.definition(body, value)?.constant {
            Constant::Zero => {}
            Constant::Aggregate(members) => {
                for (word, &member) in words.iter_mut().zip(self.numbers(members).get(..N)?) {
                    *word = self.literal(body, member)? as u32;
                }
            }
            _ => return None,
        }
        Some(words)
    }

    /// The number of the [`Operation`](super::Operation) that a call with these operands names.
    pub fn operation_number(&self, body: &Body, operands: &[u32]) -> Option<u32> {
        let &[function, number, ..] = operands else { return None };
        let is_operation = self.text(self.function(function).ok()?.name).starts_with(b"dx.op.");
        self.literal(body, number).filter(|_| is_operation).map(|number| number as u32)
    }

    pub(super) fn read_body(
        &mut self,
        stream: &mut Stream,
        block: Block,
        parameters: u32,
    ) -> Decoded<Body> {
        let first_parameter = self.definitions.len() as u32;
        let first_constant = first_parameter + parameters;
        let mut body = Body {
            first_parameter,
            first_constant,
            value_count: first_constant,
            ..Body::default()
        };
        body.instructions.reserve(block.expected_records());
        loop {
            match stream.next_if(block, |code, _| code != 35)? {
                // The number of blocks, and places in the source.
                Item::Record(1 | 33 | 35) => {}
                Item::Record(code) => self.read_instruction(stream, code, &mut body)?,
                Item::Block(inner) if inner.kind == CONSTANTS && body.instructions.is_empty() => {
                    self.read_constants(stream, inner, &mut body.constants)?;
                    body.value_count = first_constant + body.constants.len() as u32;
                }
                Item::Block(inner) if inner.kind == ATTACHMENTS && self.precise_kind.is_some() => {
                    self.read_attachments(stream, inner, &mut body)?
                }
                // Names, debug information and the orders of uses.
                Item::Block(inner) => stream.skip(inner),
                Item::End if body.instructions.last().is_some_and(|it| it.kind.ends_block()) => {
                    return Ok(body);
                }
                Item::End => return Err(Failure::malformed("a function ends inside a block")),
            }
        }
    }

    fn read_instruction(&mut self, stream: &Stream, code: u32, body: &mut Body) -> Decoded {
        let start = self.numbers.len() as u32;
        let mut operands = Operands {
            fields: &stream.fields,
            kept: &mut self.numbers,
            next_value: body.value_count,
        };
        let mut kind = operands.instruction(code)?;
        // The lowest flag of a float's operator allows any algebra.
        let is_fast = operands.fields.first().is_some_and(|flags| flags & 1 != 0);
        let precise = matches!(kind, Kind::Binary(_)) && !is_fast;
        let has_result = match &mut kind {
            Kind::Call(ty) => {
                *ty = self.signature(*ty)?.0;
                self.ty(*ty)? != Type::Void
            }
            Kind::Store | Kind::Fence => false,
            other => !other.ends_block(),
        };
        let operands = Span { start, end: self.numbers.len() as u32 };
        let result = has_result.then_some(body.value_count);
        body.value_count += u32::from(has_result);
        body.instructions.push(Instruction {
            kind,
            offset: stream.offset,
            operands,
            result,
            precise,
        });
        if kind.ends_block() {
            body.block_ends.push(body.instructions.len() as u32);
        }
        Ok(())
    }

    /// A record is an instruction's index, and then pairs of a kind and a node.
    fn read_attachments(&self, stream: &mut Stream, block: Block, body: &mut Body) -> Decoded {
        while stream.next_record(block)?.is_some() {
            let mut kinds = stream.fields_from(1).iter().step_by(2);
            if stream.fields.len() % 2 == 1
                && kinds.any(|&kind| Some(kind) == self.precise_kind)
                && let Some(instruction) = body.instructions.get_mut(stream.fields[0] as usize)
            {
                instruction.precise = true;
            }
        }
        Ok(())
    }
}
