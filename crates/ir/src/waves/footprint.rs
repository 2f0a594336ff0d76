//! Which words the invocations of a work group may touch through an address.
//!
//! Addresses that lie inside a resource are taken not to have wrapped on the way.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use hashbrown::HashMap;

use crate::dominators::Dominators;
use crate::passes::known::{Counter, Knowledge, field_above, with_constant};
use crate::{BuiltIn, Effect, Inst, Module, Op, Type, Value};

/// No resource has so many words, so only a stray address meets a mask or a clamp beyond it.
const ADDRESS_BITS: u32 = 28;
/// Larger factors are a hash's, and do wrap.
const MAX_FACTOR: i64 = 1 << 16;
const MAX_DEPTH: usize = 24;

/// An invocation's word is `origin + strides · its id + offset`, plus any multiple of `period`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Footprint {
    /// A fingerprint of the terms that are the same in the whole group, at all times.
    origin: u64,
    strides: [i64; 3],
    offset: i64,
    period: i64,
    /// It may instead be a constant that is past the end of any resource.
    strays: bool,
}

impl Footprint {
    pub const ANYWHERE: Self =
        Self { origin: 0, strides: [0; 3], offset: 0, period: 1, strays: false };

    /// Whether two different invocations of a group of this size may reach the same word.
    pub fn crosses(self, other: Self, size: [u32; 3]) -> bool {
        if self.origin != other.origin {
            return true;
        }
        let (apart, period) = (self.offset - other.offset, gcd(self.period, other.period));
        let grid = self.strides.into_iter().chain(other.strides).fold(period, gcd);
        if !apart.unsigned_abs().is_multiple_of(grid.unsigned_abs()) {
            return false;
        }
        let Some(row) = self.row(size).filter(|_| self.strides == other.strides) else {
            return true;
        };
        let rest = apart.checked_rem_euclid(period);
        let distance = rest.map_or(apart.abs(), |rest| rest.min(period - rest));
        (1..row).contains(&distance) || (1..row).contains(&period)
    }

    /// How many words the group spans, if no two of its invocations have the same one.
    fn row(self, size: [u32; 3]) -> Option<i64> {
        let mut axes = self.strides.into_iter().zip(size).filter(|&(_, count)| count > 1);
        axes.try_fold(1, |span, (stride, count)| {
            (stride.abs() >= span).then(|| stride.abs() * i64::from(count))
        })
    }

    fn is_fixed(self) -> bool {
        self.strides == [0; 3] && self.period == 0 && !self.strays
    }

    fn plus(self, other: Self) -> Self {
        Self {
            origin: self.origin.wrapping_add(other.origin),
            strides: std::array::from_fn(|axis| self.strides[axis] + other.strides[axis]),
            offset: signed((self.offset + other.offset) as u32),
            period: gcd(self.period, other.period),
            strays: self.strays || other.strays,
        }
    }

    fn times(self, factor: i64) -> Self {
        Self {
            origin: self.origin.wrapping_mul(factor as u64),
            strides: self.strides.map(|stride| stride * factor),
            offset: signed((self.offset * factor) as u32),
            period: self.period * factor.abs(),
            ..self
        }
    }

    fn lowest(self, bits: u32) -> Option<Self> {
        if bits >= ADDRESS_BITS {
            return Some(self);
        }
        (!self.strays).then(|| Self { period: gcd(self.period, 1 << bits), ..self })
    }

    fn shifted_right(self, count: u32) -> Option<Self> {
        let (origin, carries) = match self.origin {
            0 => (0, 0),
            origin => (fingerprint((origin, count)), self.offset),
        };
        let is_exact = |part: &i64| part.trailing_zeros() >= count;
        if !self.strides.iter().chain(&[self.period, carries]).all(is_exact) {
            return None;
        }
        let strides = self.strides.map(|stride| stride >> count);
        Self { origin, strides, offset: self.offset >> count, period: self.period >> count, ..self }
            .lowest(32 - count)
    }

    fn is_modest(&self) -> bool {
        self.strides.iter().all(|stride| stride.abs() <= MAX_FACTOR)
            && self.period <= 1 << ADDRESS_BITS
    }
}

fn signed(word: u32) -> i64 {
    word.cast_signed().into()
}

fn gcd(x: i64, y: i64) -> i64 {
    if y == 0 { x.abs() } else { gcd(y, x % y) }
}

fn fingerprint(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(parts)
}

pub(super) struct Footprints<'a> {
    module: &'a Module,
    knowledge: Knowledge,
    found: HashMap<Value, Footprint>,
}

impl<'a> Footprints<'a> {
    pub fn new(module: &'a Module, dominators: &Dominators, addresses: Vec<Value>) -> Self {
        let knowledge = Knowledge::find(module, dominators, addresses);
        Self { module, knowledge, found: HashMap::new() }
    }

    /// An image's coordinates may be anywhere.
    pub fn of(&mut self, address: Value) -> Footprint {
        let is_word = self.module.function[address].ty == Type::B32;
        if is_word { self.trace(address, MAX_DEPTH) } else { Footprint::ANYWHERE }
    }

    /// The least and the most that an address can be.
    pub fn bounds(&self, address: Value) -> [u32; 2] {
        let known = self.knowledge.of(&self.module.function, address);
        [known.least(), known.most()]
    }

    fn trace(&mut self, value: Value, depth: usize) -> Footprint {
        let f = &self.module.function;
        if let Some(bits) = f.bits(value) {
            return Footprint { offset: signed(bits as u32), ..Footprint::default() };
        } else if let Some(&found) = self.found.get(&value) {
            return found;
        }
        let traced = depth.checked_sub(1).and_then(|depth| {
            self.sum(value, depth).filter(Footprint::is_modest).or_else(|| self.fixed(value, depth))
        });
        let found = traced.unwrap_or_else(|| {
            let known = self.knowledge.of(f, value);
            let period = 1 << known.count.min(ADDRESS_BITS);
            Footprint { offset: signed(known.low), period, ..Footprint::ANYWHERE }
        });
        *self.found.entry(value).or_insert(found)
    }

    fn sum(&mut self, value: Value, depth: usize) -> Option<Footprint> {
        let f = &self.module.function;
        let (op, operands) = (f[value].op, f.operands(value));
        // A word just below zero may yet be raised into a resource.
        let is_stray =
            |it: Value| f.bits(it).is_some_and(|it| (1 << ADDRESS_BITS..0xffff_ff00).contains(&it));
        Some(match (op, operands) {
            _ if f[value].ty != Type::B32 => return None,
            (Op::Input | Op::Extract, _) => self.id(value)?,
            (Op::WaveLane, _) if super::invocations(self.module) <= f[value].imm as u32 => {
                self.index()?
            }
            (Op::IAdd, &[x, y]) => self.trace(x, depth).plus(self.trace(y, depth)),
            (Op::Or, &[x, y]) if self.knowledge.of(f, x).is_apart_from(self.knowledge.of(f, y)) => {
                self.trace(x, depth).plus(self.trace(y, depth))
            }
            (Op::ISub, &[x, y]) => self.trace(x, depth).plus(self.trace(y, depth).times(-1)),
            (Op::BitInsert, _) => {
                let (base, field, first) = field_above(f, value, |it| self.knowledge.of(f, it))?;
                self.trace(field, depth).times(1 << first).plus(self.trace(base, depth))
            }
            (Op::Confine, &[x, _]) => self.trace(x, depth),
            (Op::UMin | Op::Select, &[.., x, y]) => {
                let [kept, _] = [[x, y], [y, x]].into_iter().find(|&[_, it]| is_stray(it))?;
                Footprint { strays: true, ..self.trace(kept, depth) }
            }
            (Op::Phi, _) => {
                let Counter { first, step } = Counter::of(f, value)?;
                let turns = Footprint::ANYWHERE.times(signed(step));
                self.trace(first, depth).plus(turns)
            }
            _ => {
                let (x, constant) = with_constant(f, value, op)?;
                match op {
                    Op::IMul => self.trace(x, depth).times(signed(constant)),
                    Op::Shl if constant < 32 => self.trace(x, depth).times(1 << constant),
                    Op::UShr if constant < 32 => self.trace(x, depth).shifted_right(constant)?,
                    Op::And if constant.wrapping_add(1).is_power_of_two() => {
                        self.trace(x, depth).lowest(constant.count_ones())?
                    }
                    _ => return None,
                }
            }
        })
    }

    /// A local invocation's index, or an axis of its id.
    fn id(&self, value: Value) -> Option<Footprint> {
        let f = &self.module.function;
        let strides = match self.module.built_in(value)? {
            BuiltIn::LocalInvocationIndex => return self.index(),
            BuiltIn::LocalInvocationId => [0, 1, 2].map(|axis| (axis == f[value].imm).into()),
            _ => return None,
        };
        Some(Footprint { strides, ..Footprint::default() })
    }

    fn index(&self) -> Option<Footprint> {
        let [width, height, _] = self.module.modes.workgroup_size?.map(i64::from);
        Some(Footprint { strides: [1, width, width * height], ..Footprint::default() })
    }

    /// Takes a value as a term of the origin, if it can be one. Equal terms in different branches
    /// get the same fingerprint.
    fn fixed(&mut self, value: Value, depth: usize) -> Option<Footprint> {
        let f = &self.module.function;
        let Inst { op, imm, .. } = f[value];
        let may_be = match op {
            Op::Input => self.module.built_in(value) == Some(BuiltIn::WorkgroupId),
            Op::WaveLane => false,
            _ => matches!(op.effect(), Effect::Pure | Effect::Floating),
        };
        let mut origin = may_be.then(|| fingerprint((op, imm)))?;
        for operand in f.operands(value).iter().filter_map(|it| it.present()) {
            let term = Some(self.trace(operand, depth)).filter(|it| it.is_fixed())?;
            origin = fingerprint((origin, term.origin, term.offset));
        }
        Some(Footprint { origin, ..Footprint::default() })
    }
}
