//! Global memory, which a shader reaches through addresses and a host through storage buffers.
//!
//! Most pointers come from a descriptor in a constant buffer, and each descriptor is a storage
//! buffer. If any pointer has another origin, all accesses go through one buffer, the *arena*,
//! whose format is in `docs/guests/maxwell.md`.

use hashbrown::HashMap;
use shaderd_guest::{Class, Count, Descriptor, Expression, Failure, Node, Slot, Source};
use shaderd_ir::{Builder, Op, Resource, ResourceId, Type, Value, Variable};
use smallvec::{SmallVec, smallvec};

use super::access::{Access, Place, Width, Words};
use super::displacement;
use super::sums::{less_constant, terms};
use super::trace::{self, Origin, Origins, Use};
use crate::decode::{Instruction, Register};
use crate::lift::{Lifted, Lifter};

/// Storage images have the later slots of the class.
const MAX_BUFFERS: usize = 32;
/// The most that a Vulkan device may demand of a storage buffer's offset.
const ALIGNMENT: u32 = 256;
/// An address of the arena that is past its end, even a few words on.
const NOWHERE: u32 = 0xffff_ffe0;

#[derive(Default)]
pub(super) struct Global {
    /// Some load must see what other threads have stored, even with no fence.
    pub is_volatile: bool,
    /// Each deferred access, and whether its pointer has 64 bits.
    accesses: Vec<(Value, bool)>,
    plan: Option<Plan>,
    /// The arena has no origin.
    buffers: HashMap<Option<Origin>, ResourceId>,
}

struct Plan {
    /// For each access. Empty where its pointer cannot be traced.
    origins: Vec<Origins>,
    needs_arena: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// The address is in a pair of registers.
    pub is_long: bool,
    pub displacement: i64,
    /// It may as well point into the windows of local and shared memory.
    pub is_generic: bool,
}

/// The low and the high word.
type Address = [Value; 2];

pub(super) fn transfer(l: &mut Lifter, i: Instruction, kind: fn(Width) -> Access) -> Lifted {
    let displacement = displacement(i, 20, 24);
    let pointer = Pointer { is_long: i.flag(45), displacement, is_generic: false };
    transfer_at(l, i, pointer, kind(Width::decode(i.bits(48, 3))), i.bits(46, 2))
}

pub(super) fn transfer_generic(
    l: &mut Lifter,
    i: Instruction,
    kind: fn(Width) -> Access,
) -> Lifted {
    let displacement = displacement(i, 20, 32);
    let pointer = Pointer { is_long: i.flag(52), displacement, is_generic: true };
    transfer_at(l, i, pointer, kind(Width::decode(i.bits(53, 3))), i.bits(56, 2))
}

fn transfer_at(l: &mut Lifter, i: Instruction, at: Pointer, access: Access, cache: u32) -> Lifted {
    // `.CG`, and `.CV` or `.WT`, go past the cache of the thread's own processor.
    l.memory.global.is_volatile |= cache % 2 == 1;
    let data = access.read_data(l, i.destination());
    l.access_global(i, at, access, &data, i.destination())
}

impl Lifter<'_, '_> {
    pub(super) fn access_global(
        &mut self,
        i: Instruction,
        pointer: Pointer,
        access: Access,
        data: &[Value],
        destination: Register,
    ) -> Lifted {
        let high = if pointer.is_long { i.a().plus(1) } else { Register::ZERO };
        let mut operands: SmallVec<[Value; 8]> =
            smallvec![self.read(i.a()), self.read(high), self.predicate(i.guard())];
        operands.extend_from_slice(data);
        let number = self.memory.global.accesses.len();
        let finish = move |l: &mut Lifter, operands: &[Value]| {
            let address = [operands[0], operands[1]];
            let words = l.finish_global(number, pointer, address, access, &operands[3..])?;
            Ok(if words.is_empty() { Value::ABSENT } else { l.b.vector(&words) })
        };
        let count = access.results();
        let ty = if count == 0 { Type::Void } else { Type::of_words(count) };
        let result = if matches!(access, Access::Load(_)) {
            self.defer(i, ty, &operands, finish)
        } else {
            self.defer_effect(i, ty, &operands, finish)
        };
        self.memory.global.accesses.push((result, pointer.is_long));
        for step in 0..count {
            let word = self.b.extract(result, step);
            self.write(destination.plus(step), word);
        }
        Ok(())
    }

    fn finish_global(
        &mut self,
        number: usize,
        pointer: Pointer,
        base: Address,
        access: Access,
        data: &[Value],
    ) -> Lifted<Words> {
        let plan = self.memory.global.plan.take().unwrap_or_else(|| self.plan_global());
        let (origins, needs_arena) = (plan.origins[number].clone(), plan.needs_arena);
        self.memory.global.plan = Some(plan);
        if pointer.is_generic && origins.is_empty() {
            return Err(Failure::unsupported("a generic address that comes from no descriptor"));
        }

        let place = match origins[..] {
            _ if needs_arena => {
                let handle = self.storage_buffer(None)?;
                let address = displace(&mut self.b, base, pointer.displacement);
                place_in(handle, search_arena(&mut self.b, handle, address))
            }
            [only] => self.place_from(only, base[0], pointer.displacement as u32)?,
            _ => {
                let address = displace(&mut self.b, base, pointer.displacement);
                return self.access_any(&origins, address, access, data);
            }
        };
        Ok(access.perform(&mut self.b, place, data))
    }

    /// Looks at all accesses at once, since two buffers must not hold copies of the same memory.
    fn plan_global(&self) -> Plan {
        let uses = self.memory.global.accesses.iter().map(|&(access, is_long)| {
            let operands = self.b.function.operands(access);
            Use { low: operands[0], high: is_long.then_some(operands[1]), guard: operands[2] }
        });
        let origins = trace::origins(self, uses);
        let mut distinct: Vec<_> = origins.iter().flatten().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let needs_arena = distinct.len() > MAX_BUFFERS || origins.iter().any(Origins::is_empty);
        Plan { origins, needs_arena }
    }

    /// Goes to the first of the buffers that holds the address.
    fn access_any(
        &mut self,
        origins: &[Origin],
        address: Address,
        access: Access,
        data: &[Value],
    ) -> Lifted<Words> {
        let results: Vec<Variable> =
            (0..access.results()).map(|_| self.b.variable(Type::B32)).collect();
        let zero = self.b.word(0);
        results.iter().for_each(|&result| self.b.write(result, zero));
        let mut pending = self.b.bool(true);
        for &origin in origins {
            let (place, is_near) =
                (self.place_from(origin, address[0], 0)?, self.is_near(origin, address)?);
            let b = &mut self.b;
            let bounds =
                [place.index(b, 0), b.inst(Op::Size, Type::B32, 0, &[place.handle, Value::ABSENT])];
            let is_below_end = b.op(Op::ULt, &bounds);
            let is_inside = b.op(Op::BoolAnd, &[is_near, is_below_end]);
            let chosen = b.op(Op::BoolAnd, &[pending, is_inside]);
            pending = b.op(Op::BoolXor, &[pending, chosen]);
            self.when(chosen, |l| {
                let words = access.perform(&mut l.b, place, data);
                results.iter().zip(words).for_each(|(&result, word)| l.b.write(result, word));
                Ok(())
            })?;
        }
        Ok(results.into_iter().map(|result| self.b.read(result)).collect())
    }

    /// Where the low word of an address, and a displacement, lead in a descriptor's buffer.
    fn place_from(&mut self, origin: Origin, address: Value, displacement: u32) -> Lifted<Place> {
        let (handle, f) = (self.storage_buffer(Some(origin))?, &*self.b.function);
        let (sum, outer) = less_constant(f, address);
        let is_pointer = |&[term, _]: &[Value; 2]| {
            self.as_constant_word(term) == Some((origin.slot, origin.offset))
        };
        let parts = terms(f, sum).find(is_pointer);
        let (variable, inner) = match parts {
            // The pointer cancels against the buffer's start, and neighbours share all but a constant.
            Some([low, offset]) => {
                let (index, inner) = less_constant(f, offset);
                let first = self.b.op_word(Op::And, low, ALIGNMENT - 1);
                (self.b.op(Op::IAdd, &[index, first]), inner)
            }
            None => {
                let low = self.constant_word(origin.slot, origin.offset)?;
                let start = self.b.op_word(Op::And, low, !(ALIGNMENT - 1));
                (self.b.op(Op::ISub, &[sum, start]), 0)
            }
        };
        let constant = displacement.wrapping_add(outer).wrapping_add(inner);
        Ok(place_in(handle, self.b.op_word(Op::IAdd, variable, constant)))
    }

    /// Whether an address is less than 4 GiB past a descriptor's.
    fn is_near(&mut self, origin: Origin, address: Address) -> Lifted<Value> {
        let low = self.constant_word(origin.slot, origin.offset)?;
        let high = match origin.is_long {
            true => self.constant_word(origin.slot, origin.offset + 4)?,
            false => self.b.word(0),
        };
        Ok(distance(&mut self.b, [low, high], address).1)
    }

    fn storage_buffer(&mut self, origin: Option<Origin>) -> Lifted<Value> {
        let global = &mut self.memory.global;
        if let Some(&id) = global.buffers.get(&origin) {
            return Ok(self.b.handle(id));
        }
        let slot = Slot::new(Class::ReadWrite, global.buffers.len() as u32);
        let id = self.module.resources.push(Resource::Bound {
            slot,
            source: origin.map_or(Ok(Source::Slot(slot)), source)?,
            descriptor: Descriptor::StorageBuffer,
            count: Count::ONE,
            coherent: global.is_volatile,
        });
        global.buffers.insert(origin, id);
        Ok(self.b.handle(id))
    }
}

fn source(Origin { slot, offset, is_long }: Origin) -> Lifted<Source> {
    let mut nodes = vec![Node::Constant(offset.into()), Node::ConstantWord { slot, offset: 0 }];
    if is_long {
        nodes.extend([Node::Constant((offset + 4).into()), Node::ConstantWord { slot, offset: 2 }]);
    } else {
        nodes.push(Node::Constant(0));
    }
    let results = vec![1, nodes.len() as u32 - 1];
    let expression = Expression::new(nodes, results);
    expression.map(Source::Expression).map_err(|error| Failure::internal(error.to_string()))
}

fn place_in(handle: Value, address: Value) -> Place {
    Place { handle, address, last_word: None, is_private: false }
}

fn displace(b: &mut Builder, [low, high]: Address, displacement: i64) -> Address {
    let sum = b.op_word(Op::IAdd, low, displacement as u32);
    let carries = b.op(Op::ULt, &[sum, low]);
    let minus_carry = b.mask(carries);
    let high = b.op_word(Op::IAdd, high, (displacement >> 32) as u32);
    [sum, b.op(Op::ISub, &[high, minus_carry])]
}

/// The low word of `to - from`, and whether that is all of it.
fn distance(b: &mut Builder, from: Address, to: Address) -> (Value, Value) {
    let borrows = b.op(Op::ULt, &[to[0], from[0]]);
    let minus_borrow = b.mask(borrows);
    let high = b.op(Op::IAdd, &[to[1], minus_borrow]);
    (b.op(Op::ISub, &[to[0], from[0]]), b.op(Op::IEq, &[high, from[1]]))
}

/// Walks the arena's list of ranges, and gives the byte of the arena that an address stands for.
fn search_arena(b: &mut Builder, arena: Value, address: Address) -> Value {
    let cursor = b.variable(Type::B32);
    let zero = b.word(0);
    b.write(cursor, zero);
    let [step, done] = [(); 2].map(|()| b.function.add_block());
    b.jump(step);
    b.switch_to(step);
    let entry = place_in(arena, b.read(cursor));
    let [low, high, size, start] = [0, 1, 2, 3].map(|word| entry.load(b, word));
    let next = b.op_word(Op::IAdd, entry.address, 16);
    b.write(cursor, next);
    let (offset, is_near) = distance(b, [low, high], address);
    let is_below_end = b.op(Op::ULt, &[offset, size]);
    let is_inside = b.op(Op::BoolAnd, &[is_near, is_below_end]);
    let is_last = b.op_word(Op::IEq, size, 0);
    let stops = b.op(Op::BoolOr, &[is_inside, is_last]);
    b.branch(stops, done, step);
    b.switch_to(done);
    let (found, nowhere) = (b.op(Op::IAdd, &[start, offset]), b.word(NOWHERE));
    b.select(is_inside, found, nowhere)
}
