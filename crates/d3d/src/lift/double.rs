//! Double precision. A register holds two doubles: in `xy` and in `zw`.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::{reciprocal, to_signed, to_unsigned};
use shaderd_ir::{Op, Type, Value};

use super::float::{choose, compare};
use super::registers::{NO_COMPONENTS, Number};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand};

impl Lifter<'_, '_> {
    pub fn double_result(&mut self, i: &Decoded) -> Lifted {
        let destination = &i.operands[0];
        if !matches!(destination.mask, 0 | 0b0011 | 0b1100 | 0b1111) {
            return Err(Failure::malformed("the mask splits a double"));
        }
        let mut words = NO_COMPONENTS;
        for half in (0..2).filter(|half| destination.mask >> (2 * half) & 1 != 0) {
            let mut result = self.double(i, half)?;
            if i.saturates() {
                result = self.b.op(Op::Saturate, &[result]);
            }
            [words[2 * half], words[2 * half + 1]] =
                [Op::Low, Op::High].map(|op| self.b.op(op, &[result]));
        }
        let place = self.locate(destination)?;
        self.store(place, destination.mask, words);
        Ok(())
    }

    fn double(&mut self, i: &Decoded, half: usize) -> Lifted<Value> {
        let sources = &i.operands[1..i.opcode.operand_count()];
        // A 32-bit source has one component for each double.
        let word = |lifter: &mut Self, number| {
            Ok::<_, Failure>(lifter.read(&sources[0], 1 << half, number)?[half])
        };
        let op = match i.opcode {
            Opcode::Ftod => return word(self, Number::Float).map(|x| self.b.op(Op::Widen, &[x])),
            Opcode::Itod => {
                return word(self, Number::Integer)
                    .map(|x| self.b.inst(Op::SToF, Type::B64, 0, &[x]));
            }
            Opcode::Utod => {
                return word(self, Number::Integer)
                    .map(|x| self.b.inst(Op::UToF, Type::B64, 0, &[x]));
            }
            Opcode::Dmov => return self.read_double(&sources[0], half),
            Opcode::Drcp => {
                return self.read_double(&sources[0], half).map(|x| reciprocal(&mut self.b, x));
            }
            Opcode::Dmovc => {
                let condition = word(self, Number::Integer)?;
                let (if_set, if_zero) =
                    (self.read_double(&sources[1], half)?, self.read_double(&sources[2], half)?);
                return Ok(choose(&mut self.b, condition, if_set, if_zero));
            }
            Opcode::Dadd => Op::FAdd,
            Opcode::Dmul => Op::FMul,
            Opcode::Ddiv => Op::FDiv,
            Opcode::Dmin => Op::FMin,
            Opcode::Dmax => Op::FMax,
            _ => Op::Fma,
        };
        let mut operands = NO_COMPONENTS;
        for (operand, source) in operands.iter_mut().zip(sources) {
            *operand = self.read_double(source, half)?;
        }
        Ok(self.b.op(op, &operands[..sources.len()]))
    }

    /// The first double's result goes to the first component in the mask.
    pub fn double_source(&mut self, i: &Decoded) -> Lifted {
        let destination = &i.operands[0];
        if destination.mask.count_ones() > 2 {
            return Err(Failure::malformed("two doubles cannot give more than two results"));
        }
        let mut results = NO_COMPONENTS;
        for (half, component) in destination.components().enumerate() {
            let x = self.read_double(&i.operands[1], half)?;
            results[component] = match i.opcode {
                Opcode::Dtof => self.b.op(Op::Narrow, &[x]),
                Opcode::Dtoi => to_signed(&mut self.b, x),
                Opcode::Dtou => to_unsigned(&mut self.b, x),
                comparison => {
                    let y = self.read_double(&i.operands[2], half)?;
                    match comparison {
                        Opcode::Deq => compare(&mut self.b, Op::FEq, x, y),
                        Opcode::Dne => compare(&mut self.b, Op::FNe, x, y),
                        Opcode::Dlt => compare(&mut self.b, Op::FLt, x, y),
                        _ => compare(&mut self.b, Op::FLe, y, x),
                    }
                }
            };
        }
        self.write(i, destination, results)
    }

    fn read_double(&mut self, source: &Operand, half: usize) -> Lifted<Value> {
        let words = self.read_bits(source, 0b11 << (2 * half))?;
        let double = self.b.op(Op::Pack, &words[2 * half..][..2]);
        self.modify(source, double, Number::Float)
    }
}
