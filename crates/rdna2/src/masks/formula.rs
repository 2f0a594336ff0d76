//! What a lane's bit of a register is, as a function of bits that nothing is known about.
//!
//! Formulas are shallow binary decision diagrams, so equal functions are equal words.

use std::ops::{BitOr, Not};

use hashbrown::HashMap;

/// A deeper formula is given a name of its own, which keeps every operation small.
const MAX_DEPTH: u8 = 5;

const NEGATED: u64 = 1;
const COMPOUND: u64 = 2;
const FLAG_BITS: u32 = 2;
const TAINT_SHIFT: u32 = 44;
const UNTAINTED: u64 = (1 << TAINT_SHIFT) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula(u64);

/// A vote, if there is one, on whose outcome a value may depend though the lane does not take it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint(u64);

impl Taint {
    pub const NONE: Self = Self(0);

    pub fn of_vote(node: usize) -> Self {
        Self((node as u64 + 1) << TAINT_SHIFT)
    }

    pub fn vote(self) -> Option<usize> {
        ((self.0 >> TAINT_SHIFT) as usize).checked_sub(1)
    }
}

impl BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// Each way through the graph has names of its own.
#[derive(Clone, Copy)]
pub enum Walk {
    /// The lane's own.
    Own,
    /// Where it goes after a vote that it would lose.
    Shortcut,
    /// Where the wave would take it instead.
    Ride,
}

/// Where an unknown word, and a lane's bit of it, comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// Whether the lane is in the upper half of a wave64.
    UpperHalf,
    /// Whether the lane has a thread, in a wave that is not full.
    Thread,
    /// Whether the lane's pixel is covered. One of each quad is.
    Covered,
    Constant(u32),
    /// A word of the address of an offset.
    Address(u32, usize),
    /// A word of a result that [`Formulas::computation`] has numbered.
    Result(u32, usize),
    /// The latest of what a cell got at a site.
    Site {
        walk: Walk,
        site: u32,
        cell: usize,
    },
}

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(NEGATED);

    pub fn atom(origin: Origin) -> Self {
        let (tag, name) = match origin {
            Origin::UpperHalf => (0, 1),
            Origin::Thread => (0, 2),
            Origin::Covered => (0, 3),
            Origin::Result(number, cell) => (0, (u64::from(number) + 1) << 12 | cell as u64),
            Origin::Constant(word) => (1, word.into()),
            Origin::Address(offset, word) => (2, u64::from(offset) << 1 | word as u64),
            Origin::Site { walk, site, cell } => {
                (3, ((walk as u64) << 22 | u64::from(site)) << 12 | cell as u64)
            }
        };
        Self((name << 2 | tag) << FLAG_BITS)
    }

    /// The word of an [`Origin::Constant`].
    pub fn constant(self) -> Option<u32> {
        (self.0 & 15 == 1 << FLAG_BITS).then_some((self.0 >> 4) as u32)
    }

    pub fn truth(self) -> Option<bool> {
        (self.0 <= NEGATED).then_some(self == Self::TRUE)
    }

    /// Marks an atom. Every formula that depends on it has a mark too.
    pub fn with_taint(self, taint: Taint) -> Self {
        Self(self.0 & UNTAINTED | taint.0)
    }

    pub fn taint(self) -> Taint {
        Taint(self.0 & !UNTAINTED)
    }

    pub fn is_compound(self) -> bool {
        self.0 & COMPOUND != 0
    }

    pub fn is_negated(self) -> bool {
        self.0 & NEGATED != 0
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u64::from(negate))
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// An atom, and what the formula is without and with it. The first of those is never negated.
type Choice = (Formula, [Formula; 2]);

#[derive(Default)]
pub struct Formulas {
    nodes: Vec<(Choice, u8)>,
    known: HashMap<Choice, Formula>,
    computations: HashMap<(u32, Formula), u32>,
    /// Counts the work done, for those who have a budget.
    pub operations: usize,
}

impl Formulas {
    #[inline]
    pub fn and(&mut self, x: Formula, y: Formula) -> Formula {
        match (x.truth(), y.truth()) {
            (Some(false), _) | (_, Some(true)) => x,
            (_, Some(false)) | (Some(true), _) => y,
            _ if x == y => x,
            _ if x == !y => Formula::FALSE,
            _ => self.and_by_cases(x, y),
        }
    }

    fn and_by_cases(&mut self, x: Formula, y: Formula) -> Formula {
        let (atom, x, y) = self.split(x, y);
        let cases = [self.and(x[0], y[0]), self.and(x[1], y[1])];
        self.choice(atom, cases)
    }

    pub fn or(&mut self, x: Formula, y: Formula) -> Formula {
        !self.and(!x, !y)
    }

    pub fn select(&mut self, condition: Formula, x: Formula, y: Formula) -> Formula {
        if x == y {
            return x;
        }
        let (x, y) = (self.and(condition, x), self.and(!condition, y));
        self.or(x, y)
    }

    /// A formula that equals `x` wherever `condition` holds, and is constant if it can be.
    #[inline]
    pub fn given(&mut self, x: Formula, condition: Formula) -> Formula {
        if (x.0 | condition.0) & COMPOUND == 0 {
            let is_decided = (x.0 ^ condition.0) <= NEGATED && x.truth().is_none();
            return if is_decided { Formula::FALSE.negated_if(x == condition) } else { x };
        }
        let simpler = self.constrain(x, condition);
        if self.is_too_deep(simpler) { x } else { simpler }
    }

    pub fn taint_given(&mut self, x: Formula, condition: Formula) -> Taint {
        if condition == Formula::FALSE { Taint::NONE } else { self.given(x, condition).taint() }
    }

    /// The same number for the same step on the same inputs, however often a loop repeats it.
    pub fn computation(&mut self, site: u32, inputs: impl Iterator<Item = Formula>) -> u32 {
        const FIRST: u32 = 1 << 22;
        inputs.fold(site, |earlier, input| {
            self.operations += 1;
            let next = FIRST + self.computations.len() as u32;
            *self.computations.entry((earlier, input)).or_insert(next)
        })
    }

    /// Whether it depends on what any cell got at a site.
    #[inline]
    pub fn mentions(&self, x: Formula, walk: Walk, site: u32) -> bool {
        const CELL_AND_SIGN: u64 = 0xfff << 4 | NEGATED;
        if x.is_compound() {
            return self.part_mentions(x, walk, site);
        }
        x.0 & UNTAINTED & !CELL_AND_SIGN == Formula::atom(Origin::Site { walk, site, cell: 0 }).0
    }

    fn part_mentions(&self, x: Formula, walk: Walk, site: u32) -> bool {
        self.node(x).is_some_and(|&((atom, [without, with]), _)| {
            [atom, without, with].into_iter().any(|part| self.mentions(part, walk, site))
        })
    }

    pub fn is_too_deep(&self, x: Formula) -> bool {
        self.depth(x) > MAX_DEPTH
    }

    fn constrain(&mut self, x: Formula, condition: Formula) -> Formula {
        if x.truth().is_some() || condition.truth().is_some() {
            return x;
        }
        if x == condition || x == !condition {
            return Formula::FALSE.negated_if(x == condition);
        }
        if (x.0 | condition.0) & COMPOUND == 0 {
            return x;
        }
        match self.split(x, condition) {
            (_, [_, x], [Formula::FALSE, rest]) | (_, [x, _], [rest, Formula::FALSE]) => {
                self.constrain(x, rest)
            }
            (atom, x, rest) => {
                let cases = [self.constrain(x[0], rest[0]), self.constrain(x[1], rest[1])];
                self.choice(atom, cases)
            }
        }
    }

    fn node(&self, x: Formula) -> Option<&(Choice, u8)> {
        x.is_compound().then(|| &self.nodes[((x.0 & UNTAINTED) >> FLAG_BITS) as usize])
    }

    fn depth(&self, x: Formula) -> u8 {
        self.node(x).map_or(x.truth().is_none().into(), |node| node.1)
    }

    /// The first atom of either formula, and the cases of each. Neither may be constant.
    fn split(&mut self, x: Formula, y: Formula) -> (Formula, [Formula; 2], [Formula; 2]) {
        self.operations += 1;
        let top = |x: Formula| {
            let plain = (Formula(x.0 & !NEGATED), [Formula::FALSE, Formula::TRUE]);
            let (atom, cases) = self.node(x).map_or(plain, |node| node.0);
            (atom, cases.map(|case| case.negated_if(x.is_negated())))
        };
        let ((a, x_cases), (b, y_cases)) = (top(x), top(y));
        let atom = Formula(a.0.min(b.0));
        (atom, if a == atom { x_cases } else { [x; 2] }, if b == atom { y_cases } else { [y; 2] })
    }

    fn choice(&mut self, atom: Formula, cases: [Formula; 2]) -> Formula {
        let negate = cases[0].is_negated();
        let plain = match cases.map(|case| case.negated_if(negate)) {
            [x, y] if x == y => x,
            [Formula::FALSE, Formula::TRUE] => atom,
            cases @ [x, y] => {
                let depth = 1 + self.depth(x).max(self.depth(y));
                *self.known.entry((atom, cases)).or_insert_with(|| {
                    self.nodes.push(((atom, cases), depth));
                    let index = self.nodes.len() as u64 - 1;
                    Formula(index << FLAG_BITS | COMPOUND)
                        .with_taint(atom.taint() | x.taint() | y.taint())
                })
            }
        };
        plain.negated_if(negate)
    }
}
