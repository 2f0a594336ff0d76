//! Votes, shuffles and lane masks.

use shaderd_guest::{Failure, Stage};
use shaderd_ir::{Builder, Derivative, Function, Op, Type, Value};

use super::registers::Flag;
use super::{Handler, Lifted, Lifter};
use crate::decode::{Instruction, Opcode};

const LANES: u32 = 32;
const LAST_LANE: u32 = LANES - 1;

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        Opcode::Vote => vote,
        Opcode::Shfl => shuffle,
        Opcode::Fswzadd => swizzled_add,
        // These wake a quad's idle lanes and put them back to sleep, which no host can do.
        Opcode::Sam | Opcode::Ram => |_, _| Ok(()),
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    /// `None` for a system register that is not about lanes.
    pub fn warp_register(&mut self, number: u32) -> Option<Value> {
        const LANE_ID: u32 = 0;
        const EQUAL: u32 = 0x38;
        const LESS: u32 = 0x39;
        const LESS_OR_EQUAL: u32 = 0x3a;
        const GREATER: u32 = 0x3b;
        const GREATER_OR_EQUAL: u32 = 0x3c;
        let b = &mut self.b;
        let (pattern, inverted) = match number {
            // The other stages address their vertices by lane.
            LANE_ID if matches!(self.module.stage, Stage::Compute | Stage::Fragment) => {
                return Some(lane(b));
            }
            EQUAL => (1, false),
            LESS | GREATER_OR_EQUAL => (!0, number == LESS),
            LESS_OR_EQUAL | GREATER => (!1, number == LESS_OR_EQUAL),
            _ => return None,
        };
        let operands = [b.word(pattern), lane(b)];
        let mask = b.op(Op::Shl, &operands);
        Some(if inverted { b.op(Op::Not, &[mask]) } else { mask })
    }
}

fn lane(b: &mut Builder) -> Value {
    b.inst(Op::WaveLane, Type::B32, LANES.into(), &[])
}

fn vote(l: &mut Lifter, i: Instruction) -> Lifted {
    const ALL: u32 = 0;
    const ANY: u32 = 1;
    const EQUAL: u32 = 2;
    let choice = l.predicate(i.predicate(39));
    let b = &mut l.b;
    let [ayes, noes] = [choice, b.op(Op::BoolNot, &[choice])]
        .map(|choice| b.inst(Op::WaveBallot, Type::B32, LANES.into(), &[choice]));
    let [none, all] = [ayes, noes].map(|votes| b.op_word(Op::IEq, votes, 0));
    let outcome = match i.bits(48, 2) {
        ALL => all,
        ANY => b.op(Op::BoolNot, &[none]),
        EQUAL => b.op(Op::BoolOr, &[none, all]),
        _ => return Err(Failure::malformed("vote mode 3 does not exist")),
    };
    l.set_predicate(i.bits(45, 3), outcome);
    l.write(i.destination(), ayes);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Index,
    Up,
    Down,
    Butterfly,
}

fn shuffle(l: &mut Lifter, i: Instruction) -> Lifted {
    let mode = [Mode::Index, Mode::Up, Mode::Down, Mode::Butterfly][i.bits(30, 2) as usize];
    let step = if i.flag(28) { l.b.word(i.bits(20, 5)) } else { l.read(i.register(20)) };
    let bounds = if i.flag(29) { l.b.word(i.bits(34, 13)) } else { l.read(i.register(39)) };
    let value = l.read(i.a());
    let (source, in_range) = source_lane(&mut l.b, mode, step, bounds);
    let result = l.b.inst(Op::WaveShuffle, Type::B32, LANES.into(), &[value, source]);
    l.set_predicate(i.bits(48, 3), in_range);
    l.write(i.destination(), result);
    Ok(())
}

/// The lane to read, and whether the one that was named is in range. If not, a lane reads itself.
fn source_lane(b: &mut Builder, mode: Mode, step: Value, bounds: Value) -> (Value, Value) {
    let own = lane(b);
    let segment_bits = b.op_word(Op::UShr, bounds, 8);
    let [step, clamp, segment_bits] =
        [step, bounds, segment_bits].map(|field| b.op_word(Op::And, field, LAST_LANE));
    let first = b.op(Op::And, &[own, segment_bits]);
    let inner_bits = b.op(Op::Not, &[segment_bits]);
    let mut in_segment = |position: Value| {
        let inner = b.op(Op::And, &[position, inner_bits]);
        b.op(Op::Or, &[first, inner])
    };
    let limit = in_segment(clamp);
    let named = match mode {
        Mode::Index => in_segment(step),
        Mode::Up => b.op(Op::ISub, &[own, step]),
        Mode::Down => b.op(Op::IAdd, &[own, step]),
        Mode::Butterfly => b.op(Op::Xor, &[own, step]),
    };

    let [step, clamp, segment_bits] = [step, clamp, segment_bits].map(|x| b.function.bits(x));
    let is_unclamped = clamp.zip(segment_bits).is_some_and(|(x, y)| x | y == LAST_LANE.into());
    let keeps_segment = step.zip(segment_bits).is_some_and(|(x, y)| x & y == 0);
    let in_range = match mode {
        Mode::Index if is_unclamped => b.bool(true),
        Mode::Butterfly if is_unclamped && keeps_segment => b.bool(true),
        Mode::Up => b.op(Op::SLe, &[limit, named]),
        _ => b.op(Op::SLe, &[named, limit]),
    };
    (b.select(in_range, named, own), in_range)
}

/// What one lane of a quad computes from the sources `a` and `b`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sum {
    APlusB,
    BMinusA,
    AMinusB,
    OnlyB,
}

fn swizzled_add(l: &mut Lifter, i: Instruction) -> Lifted {
    if i.bits(39, 2) != 0 {
        return Err(Failure::unsupported("rounding other than to nearest"));
    }
    // The quad's first lane has the highest bits.
    let sums = [34, 32, 30, 28].map(|first| {
        [Sum::APlusB, Sum::BMinusA, Sum::AMinusB, Sum::OnlyB][i.bits(first, 2) as usize]
    });
    let sources = [l.read(i.a()), l.read(i.register(20))];
    let result = match as_derivative(l.b.function, sums, sources) {
        Some((kind, of)) if l.module.stage == Stage::Fragment => {
            l.b.inst(Op::Derivative, Type::B32, kind as u64, &[of])
        }
        _ => sum_by_lane(&mut l.b, sums, sources),
    };
    if i.flag(47) {
        for (flag, comparison) in [(Flag::Zero, Op::FEq), (Flag::Sign, Op::FLt)] {
            let holds = l.b.op_word(comparison, result, 0);
            l.set_flag(flag, holds);
        }
    }
    l.write(i.destination(), result);
    Ok(())
}

/// Compilers spell a derivative as the difference between a value and its neighbour's.
fn as_derivative(f: &Function, sums: [Sum; 4], [a, b]: [Value; 2]) -> Option<(Derivative, Value)> {
    let (own, step, [near, far]) = match (butterfly_step(f, a, b), butterfly_step(f, b, a)) {
        (Some(step), _) => (b, step, [Sum::AMinusB, Sum::BMinusA]),
        (_, step) => (a, step?, [Sum::BMinusA, Sum::AMinusB]),
    };
    match step {
        1 if sums == [near, far, near, far] => Some((Derivative::FineX, own)),
        2 if sums == [near, near, far, far] => Some((Derivative::FineY, own)),
        _ => None,
    }
}

/// The constant by which lanes differ, if `shuffled` is `value` as another lane holds it.
fn butterfly_step(f: &Function, shuffled: Value, value: Value) -> Option<u64> {
    let operands =
        |of: Value, op: Op| <[Value; 2]>::try_from(f.operands(of)).ok().filter(|_| f[of].op == op);
    let [moved, source] = operands(shuffled, Op::WaveShuffle)?;
    let [lane, step] = operands(source, Op::Xor)?;
    f.bits(step).filter(|_| moved == value && f[lane].op == Op::WaveLane)
}

fn sum_by_lane(b: &mut Builder, sums: [Sum; 4], [left, right]: [Value; 2]) -> Value {
    let operands = [b.word(1), lane(b)];
    let own_bit = b.op(Op::Shl, &operands);
    let [negates_left, negates_right, drops_left] =
        [Sum::BMinusA, Sum::AMinusB, Sum::OnlyB].map(|wanted| {
            let quad = sums.iter().rev().fold(0, |bits, &sum| bits << 1 | u32::from(sum == wanted));
            let chosen = b.op_word(Op::And, own_bit, quad * 0x1111_1111);
            b.op_word(Op::INe, chosen, 0)
        });
    let [left, right] = [(negates_left, left), (negates_right, right)].map(|(negates, value)| {
        let negated = b.op(Op::FNeg, &[value]);
        b.select(negates, negated, value)
    });
    let zero = b.float(0.0);
    let left = b.select(drops_left, zero, left);
    b.inst(Op::FAdd, Type::B32, true.into(), &[left, right])
}
