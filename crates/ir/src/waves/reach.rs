//! Which lanes a shuffle may read, found by working out its source for each lane in turn.

use hashbrown::HashMap;

use crate::eval::evaluate;
use crate::{Effect, Form, Function, Inst, Op, Value};

/// How many instructions behind a source are looked at.
const BUDGET: usize = 48;

/// Both are sets of lane counts, which are powers of two.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    within: u32,
    live: u32,
}

impl Reach {
    pub fn of(function: &Function, shuffle: Value) -> Self {
        let &[value, source] = function.operands(shuffle) else { unreachable!("it is a shuffle") };
        if function.bits(value).is_some() {
            return Self { within: !0, live: !0 };
        }
        let width = function[shuffle].imm as u32;
        let mut search = Search {
            function,
            width,
            seen: HashMap::new(),
            reads_ballot: false,
            reads_data: false,
        };
        search.visit(source);
        let sources = &search.seen[&source];
        let keeps = |count: u32, lanes: u32| {
            let fixed = (width - 1) & !(count - 1);
            (0..lanes).zip(sources).all(|(lane, x)| (!x.known | (x.ones ^ lane)) & fixed == 0)
        };
        let counts = (0..=width.ilog2()).map(|log| 1 << log);
        // A lane that is picked from a ballot is a live one, however few those are.
        let is_elected = search.reads_ballot && !search.reads_data;
        Self {
            within: counts.clone().filter(|&count| keeps(count, width)).sum(),
            live: counts.filter(|&count| is_elected || keeps(count, count)).sum(),
        }
    }

    /// Whether each aligned group of so many lanes reads only its own.
    pub fn stays_within(self, lanes: u32) -> bool {
        self.within & lanes != 0
    }

    /// Whether it reads a live lane in a wave of which only the first so many are.
    pub fn names_live_lane(self, lanes: u32) -> bool {
        self.live & lanes != 0
    }
}

/// The bits of a word that are known, and those of them that are set.
#[derive(Clone, Copy, Default)]
struct Bits {
    known: u32,
    ones: u32,
}

impl Bits {
    fn exactly(word: u32) -> Self {
        Self { known: !0, ones: word }
    }

    fn from_parts(ones: u32, zeros: u32) -> Self {
        Self { known: ones | zeros, ones }
    }

    fn zeros(self) -> u32 {
        self.known & !self.ones
    }
}

struct Search<'a> {
    function: &'a Function,
    width: u32,
    /// Each value, lane by lane.
    seen: HashMap<Value, Vec<Bits>>,
    reads_ballot: bool,
    reads_data: bool,
}

impl Search<'_> {
    fn visit(&mut self, value: Value) {
        if self.seen.contains_key(&value) {
            return;
        }
        self.seen.insert(value, vec![Bits::default(); self.width as usize]);
        let Inst { op, imm, .. } = self.function[value];
        let is_integer = op.effect() == Effect::Pure
            && !op.operands().is_empty()
            && op.operands().iter().all(|form| matches!(form, Form::Int | Form::Bool | Form::Any));
        let lanes = 0..self.width;
        let bits = match op {
            Op::Const => lanes.map(|_| Bits::exactly(imm as u32)).collect(),
            Op::WaveLane => lanes.map(Bits::exactly).collect(),
            Op::WaveBallot => return self.reads_ballot = true,
            Op::Extract => return self.visit(self.function.operands(value)[0]),
            _ if is_integer && self.seen.len() < BUDGET => {
                self.function.operands(value).iter().for_each(|&operand| self.visit(operand));
                let operands = self.function.operands(value);
                let inputs = std::array::from_fn(|n| Some(&self.seen[operands.get(n)?]));
                let in_lane =
                    |lane| inputs.map(|it| it.map_or(Bits::exactly(0), |it: &Vec<_>| it[lane]));
                lanes.map(|lane| self.compute(value, in_lane(lane as usize))).collect()
            }
            _ => return self.reads_data = true,
        };
        self.seen.insert(value, bits);
    }

    fn compute(&self, value: Value, inputs @ [x, y, z, _]: [Bits; 4]) -> Bits {
        let Inst { op, ty, .. } = self.function[value];
        let operands = self.function.operands(value);
        match op {
            Op::And => Bits::from_parts(x.ones & y.ones, x.zeros() | y.zeros()),
            Op::Or => Bits::from_parts(x.ones | y.ones, x.zeros() & y.zeros()),
            Op::Xor => {
                Bits { known: x.known & y.known, ones: (x.ones ^ y.ones) & x.known & y.known }
            }
            Op::Select if x.known == 0 => Bits::from_parts(y.ones & z.ones, y.zeros() & z.zeros()),
            Op::Select if x.ones == 0 => z,
            Op::Select => y,
            _ if inputs.iter().all(|input| input.known == !0) => {
                let words = inputs.map(|input| input.ones.into());
                evaluate(op, ty, self.function[operands[0]].ty, words)
                    .map_or(Bits::default(), |word| Bits::exactly(word as u32))
            }
            _ => Bits::default(),
        }
    }
}
