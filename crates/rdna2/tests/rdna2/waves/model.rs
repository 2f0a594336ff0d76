//! A few instructions, as text and as what they do to a whole wave.

use std::collections::HashMap;
use std::fmt::Write;

/// The VGPRs, from v1, that programs compute with.
pub const VECTORS: usize = 3;
/// The SGPRs that they use, besides VCC and EXEC.
pub const SCALARS: std::ops::Range<usize> = 20..56;
pub const VCC: usize = 106;
pub const EXEC: usize = 126;

/// A lane mask: the registers from one on, or a constant.
#[derive(Clone, Copy, Debug)]
pub enum Mask {
    At(usize),
    Constant(i8),
}

#[derive(Clone, Copy, Debug)]
pub enum Word {
    Vector(usize),
    Scalar(usize),
}

/// Destinations come first.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    Label(usize),
    /// The condition is as in the mnemonic, or empty.
    Branch(&'static str, usize),
    Move(usize, Mask),
    Logic(&'static str, usize, Mask, Mask),
    SaveExec(&'static str, usize, Mask),
    Select(usize, Mask, Mask),
    WholeQuads(usize, Mask),
    TestMask(Mask),
    CountBits(usize, Mask),
    Set(usize, u32),
    Add(usize, usize, u32),
    Less(usize, u32),
    Mix(usize, Word, usize),
    Fill(usize, Word),
    /// Into EXEC, it is `v_cmpx`.
    Compare(usize, Word, usize),
    Choose(usize, usize, usize, usize),
    ReadFirstLane(usize, usize),
    /// A mask goes to or comes from the lanes of v9 from one on.
    Spill(usize, usize),
    Reload(usize, usize),
}

fn register(number: usize) -> String {
    match number {
        VCC => "vcc_lo".into(),
        107 => "vcc_hi".into(),
        EXEC => "exec_lo".into(),
        127 => "exec_hi".into(),
        _ => format!("s{number}"),
    }
}

pub fn text(lines: &[Line], size: u32) -> String {
    let mask = |mask| match (mask, size) {
        (Mask::Constant(value), _) => value.to_string(),
        (Mask::At(first), 32) => register(first),
        (Mask::At(first @ (VCC | EXEC)), _) => register(first).replace("_lo", ""),
        (Mask::At(first), _) => format!("s[{first}:{}]", first + 1),
    };
    let at = |first| mask(Mask::At(first));
    let word = |word| match word {
        Word::Vector(number) => format!("v{number}"),
        Word::Scalar(number) => register(number),
    };
    let halves = |line: &dyn Fn(usize) -> String| {
        (0..size as usize / 32).map(line).collect::<Vec<_>>().join("\n")
    };
    lines.iter().fold(String::new(), |mut text, &line| {
        let line = match line {
            Line::Label(label) => format!("l{label}:"),
            Line::Branch("", label) => format!("s_branch l{label}"),
            Line::Branch(condition, label) => format!("s_cbranch_{condition} l{label}"),
            Line::Move(to, x) => format!("s_mov_b{size} {}, {}", at(to), mask(x)),
            Line::Logic(op, to, x, y) => {
                format!("s_{op}_b{size} {}, {}, {}", at(to), mask(x), mask(y))
            }
            Line::SaveExec(op, to, x) => format!("s_{op}_saveexec_b{size} {}, {}", at(to), mask(x)),
            Line::Select(to, x, y) => {
                format!("s_cselect_b{size} {}, {}, {}", at(to), mask(x), mask(y))
            }
            Line::WholeQuads(to, x) => format!("s_wqm_b{size} {}, {}", at(to), mask(x)),
            Line::TestMask(x) => format!("s_cmp_lg_u{size} {}, 0", mask(x)),
            Line::CountBits(to, x) => format!("s_bcnt1_i32_b{size} {}, {}", register(to), mask(x)),
            Line::Set(to, value) => format!("s_mov_b32 {}, {value}", register(to)),
            Line::Add(to, x, y) => format!("s_add_u32 {}, {}, {y}", register(to), register(x)),
            Line::Less(x, y) => format!("s_cmp_lt_u32 {}, {y}", register(x)),
            Line::Mix(to, x, y) => format!(
                "v_xad_u32 v{to}, {}, v{y}, 7\nv_mul_lo_u32 v{to}, v{to}, 0x9e3779b1",
                word(x)
            ),
            Line::Fill(to, x) => format!("v_mov_b32 v{to}, {}", word(x)),
            Line::Compare(EXEC, x, y) => format!("v_cmpx_lt_u32 {}, v{y}", word(x)),
            Line::Compare(to, x, y) => format!("v_cmp_lt_u32 {}, {}, v{y}", at(to), word(x)),
            Line::Choose(to, x, y, by) => format!("v_cndmask_b32 v{to}, v{x}, v{y}, {}", at(by)),
            Line::ReadFirstLane(to, x) => format!("v_readfirstlane_b32 {}, v{x}", register(to)),
            Line::Spill(lane, x) => {
                halves(&|n| format!("v_writelane_b32 v9, {}, {}", register(x + n), lane + n))
            }
            Line::Reload(to, lane) => {
                halves(&|n| format!("v_readlane_b32 {}, v9, {}", register(to + n), lane + n))
            }
        };
        writeln!(text, "{line}").unwrap();
        text
    })
}

pub struct Wave<'a> {
    /// The whole wave's, and so many as it has.
    lanes: &'a mut [[u32; VECTORS]],
    scalars: [u32; 128],
    spilled: [u32; 64],
    scc: bool,
}

impl<'a> Wave<'a> {
    pub fn run(lines: &[Line], lanes: &'a mut [[u32; VECTORS]]) {
        let labels = lines.iter().enumerate().filter_map(|(index, line)| match line {
            Line::Label(label) => Some((*label, index)),
            _ => None,
        });
        let labels: HashMap<_, _> = labels.collect();
        let mut wave = Self { lanes, scalars: [0; 128], spilled: [0; 64], scc: false };
        wave.write(EXEC, !0);
        let mut next = 0;
        while let Some(&line) = lines.get(next) {
            next = match line {
                Line::Branch(condition, label) if wave.holds(condition) => labels[&label],
                _ => next + 1,
            };
            wave.step(line);
        }
    }

    fn words(&self) -> usize {
        self.lanes.len() / 32
    }

    fn mask(&self, mask: Mask) -> u64 {
        let bits = match mask {
            Mask::At(first) => {
                u64::from(self.scalars[first + 1]) << 32 | u64::from(self.scalars[first])
            }
            Mask::Constant(value) => value as u64,
        };
        bits & u64::MAX >> (64 - self.lanes.len())
    }

    fn write(&mut self, first: usize, bits: u64) {
        (0..self.words())
            .for_each(|word| self.scalars[first + word] = (bits >> (32 * word)) as u32);
    }

    fn write_and_test(&mut self, first: usize, bits: u64) {
        self.write(first, bits);
        self.scc = self.mask(Mask::At(first)) != 0;
    }

    fn holds(&self, condition: &str) -> bool {
        let any = |first| self.mask(Mask::At(first)) != 0;
        match condition {
            "" => true,
            "scc0" | "scc1" => self.scc == (condition == "scc1"),
            "vccz" | "vccnz" => any(VCC) == (condition == "vccnz"),
            _ => any(EXEC) == (condition == "execnz"),
        }
    }

    fn word(&self, word: Word, lane: usize) -> u32 {
        match word {
            Word::Vector(number) => self.lanes[lane][number - 1],
            Word::Scalar(number) => self.scalars[number],
        }
    }

    fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.mask(Mask::At(EXEC));
        (0..64).filter(move |lane| exec >> lane & 1 != 0)
    }

    fn in_lanes(&mut self, to: usize, compute: impl Fn(&Self, usize) -> u32) {
        self.active().for_each(|lane| self.lanes[lane][to - 1] = compute(self, lane));
    }

    fn step(&mut self, line: Line) {
        use Word::Vector;
        let gate = |op, x: u64, y: u64| match op {
            "and" => x & y,
            "andn1" => !x & y,
            "andn2" => x & !y,
            "or" => x | y,
            "orn2" => x | !y,
            "nor" => !(x | y),
            "xor" => x ^ y,
            _ => panic!("{op} has no model"),
        };
        let words = self.words();
        match line {
            Line::Label(_) | Line::Branch(..) => {}
            Line::Move(to, x) => self.write(to, self.mask(x)),
            Line::Logic(op, to, x, y) => {
                self.write_and_test(to, gate(op, self.mask(x), self.mask(y)))
            }
            Line::SaveExec(op, to, x) => {
                let (x, exec) = (self.mask(x), self.mask(Mask::At(EXEC)));
                self.write(to, exec);
                self.write_and_test(EXEC, gate(op, x, exec));
            }
            Line::Select(to, x, y) => self.write(to, self.mask(if self.scc { x } else { y })),
            Line::WholeQuads(to, x) => {
                let quads = (0..16).map(|quad| 15 << (4 * quad));
                self.write_and_test(to, quads.filter(|quad| quad & self.mask(x) != 0).sum());
            }
            Line::TestMask(x) => self.scc = self.mask(x) != 0,
            Line::CountBits(to, x) => {
                self.scalars[to] = self.mask(x).count_ones();
                self.scc = self.scalars[to] != 0;
            }
            Line::Set(to, value) => self.scalars[to] = value,
            Line::Add(to, x, y) => {
                (self.scalars[to], self.scc) = self.scalars[x].overflowing_add(y)
            }
            Line::Less(x, y) => self.scc = self.scalars[x] < y,
            Line::Mix(to, x, y) => self.in_lanes(to, |wave, lane| {
                (wave.word(x, lane) ^ wave.word(Vector(y), lane))
                    .wrapping_add(7)
                    .wrapping_mul(0x9e37_79b1)
            }),
            Line::Fill(to, x) => self.in_lanes(to, |wave, lane| wave.word(x, lane)),
            Line::Compare(to, x, y) => {
                let holds = |&lane: &usize| self.word(x, lane) < self.word(Vector(y), lane);
                self.write(to, self.active().filter(holds).map(|lane| 1 << lane).sum());
            }
            Line::Choose(to, x, y, by) => self.in_lanes(to, |wave, lane| {
                wave.word(
                    Vector(if wave.mask(Mask::At(by)) >> lane & 1 != 0 { y } else { x }),
                    lane,
                )
            }),
            Line::ReadFirstLane(to, x) => {
                self.scalars[to] = self.word(Vector(x), self.active().next().unwrap_or(0))
            }
            Line::Spill(lane, x) => {
                self.spilled[lane..][..words].copy_from_slice(&self.scalars[x..][..words])
            }
            Line::Reload(to, lane) => {
                self.scalars[to..][..words].copy_from_slice(&self.spilled[lane..][..words])
            }
        }
    }
}
