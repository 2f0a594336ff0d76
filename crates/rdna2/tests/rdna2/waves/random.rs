//! Random programs against a model of the whole wave. They have the shapes that compilers give to
//! branches and loops, so that votes can be dropped, and stray instructions that may forbid it.

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::model::Line::{self, *};
use super::model::Mask::{self, At, Constant};
use super::model::{EXEC, SCALARS, VCC, VECTORS, Wave, Word, text};
use super::{machine, pick, seeded, seeds, uses_subgroups};

/// Any instruction may name these.
const MASKS: [usize; 3] = [20, 22, VCC];
const NUMBERS: [usize; 2] = [24, 25];
/// From here, each level of nesting has a mask, another mask and a counter.
const LEVELS: usize = 28;
const MAX_DEPTH: usize = 3;

struct Writer {
    random: TestRng,
    lines: Vec<Line>,
    labels: usize,
    /// Of a hundred instructions, how many no language without wave operations would give.
    strays: u32,
}

impl Writer {
    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn vector(&mut self) -> usize {
        1 + self.below(VECTORS)
    }

    fn any_mask(&mut self) -> Mask {
        let saved = LEVELS + 6 * self.below(MAX_DEPTH) + 2 * self.below(2);
        self.pick(&[
            At(20),
            At(22),
            At(VCC),
            At(EXEC),
            At(saved),
            Constant(0),
            Constant(-1),
            Constant(37),
        ])
    }

    fn compare(&mut self, to: usize) {
        let x = self.below(VECTORS);
        self.lines.push(Compare(to, Word::Vector(1 + x), 1 + (x + 1) % VECTORS));
    }

    fn stray(&mut self) {
        let (v, w, number) = (self.vector(), self.vector(), self.pick(&NUMBERS));
        let (x, y, mask) = (self.any_mask(), self.any_mask(), self.pick(&MASKS));
        let (to, lane) = (self.pick(&[mask, mask, EXEC]), 2 * self.below(2));
        let half = self.pick(&[mask, mask + 1, number]);
        let line = match self.below(18) {
            0 => Move(to, x),
            1 | 2 => Logic(self.pick(&["and", "andn2", "or", "orn2", "nor", "xor"]), to, x, y),
            3 => SaveExec(self.pick(&["and", "andn1", "or", "xor"]), mask, x),
            4 => Select(to, x, y),
            5 => WholeQuads(to, x),
            6 => TestMask(if let At(_) = x { x } else { At(mask) }),
            7 => CountBits(number, x),
            8 => Set(half, self.pick(&[0, 1, 0x5555_aaaa, !0])),
            9 => Add(number, half, 3),
            10 => Less(number, 9),
            11 => Mix(v, Word::Scalar(half), w),
            12 => Fill(v, Word::Scalar(number)),
            13 => Compare(to, Word::Vector(v), w),
            14 => ReadFirstLane(number, v),
            15 => Spill(lane, to),
            16 => Reload(to, lane),
            _ => {
                let (past, tests) =
                    (self.label(), ["scc0", "scc1", "vccz", "vccnz", "execz", "execnz"]);
                let test = self.pick(&tests);
                self.lines.push(Branch(test, past));
                self.block(MAX_DEPTH);
                Label(past)
            }
        };
        self.lines.push(line);
    }

    fn block(&mut self, depth: usize) {
        for _ in 0..1 + self.below(3) {
            let (v, w, flag) = (self.vector(), self.vector(), self.pick(&MASKS[..2]));
            match self.below(if depth < MAX_DEPTH { 9 } else { 4 }) {
                _ if self.random.random_ratio(self.strays, 100) => self.stray(),
                0 | 1 => self.lines.push(Mix(v, Word::Vector(v % VECTORS + 1), w)),
                2 => {
                    self.compare(VCC);
                    self.merge(flag);
                }
                3 => self.lines.push(Choose(v, v, w, flag)),
                4 | 5 => self.branch(depth),
                6 => self.branch_as_llvm(depth),
                _ => self.repeat(depth),
            }
        }
    }

    /// `last` may end it by making a mask.
    fn skippable(&mut self, depth: usize, last: Option<Line>) {
        let (past, skips) = (self.label(), self.below(4) > 0);
        self.lines.extend(skips.then_some(Branch("execz", past)));
        // Compilers leave the skip out only where a region has no branch of its own.
        self.block(if skips || self.strays > 0 { depth + 1 } else { MAX_DEPTH });
        self.lines.extend(last.into_iter().chain([Label(past)]));
    }

    /// As ACO has it. Both arms give a boolean, which is garbage until they have.
    fn branch(&mut self, depth: usize) {
        let [saved, flag] = [0, 2].map(|offset| LEVELS + 6 * depth + offset);
        let (test, shape) = (Compare(flag, Word::Vector(2), 3), self.below(3));
        self.lines.push(Move(saved, At(EXEC)));
        self.compare(EXEC);
        self.skippable(depth, [None, Some(Move(flag, Constant(0))), Some(test)][shape]);
        if shape > 0 {
            self.lines.push(Logic("andn2", EXEC, At(saved), At(EXEC)));
            self.skippable(depth, (shape == 1).then_some(test));
        }
        if shape == 2 {
            self.compare(VCC);
            self.merge(flag);
        }
        self.lines.push(Move(EXEC, At(saved)));
        self.lines.extend((shape > 0).then_some(Choose(1, 1, 2, flag)));
    }

    /// The active lanes' bits of a mask become those of VCC.
    fn merge(&mut self, mask: usize) {
        self.lines.extend([
            Logic("andn2", mask, At(mask), At(EXEC)),
            Logic("or", mask, At(mask), At(VCC)),
        ]);
    }

    fn branch_as_llvm(&mut self, depth: usize) {
        let saved = LEVELS + 6 * depth;
        self.compare(VCC);
        self.lines
            .extend([SaveExec("and", saved, At(VCC)), Logic("xor", saved, At(EXEC), At(saved))]);
        self.skippable(depth, None);
        if self.below(2) == 0 {
            self.lines.extend([
                SaveExec("or", saved, At(saved)),
                Logic("xor", EXEC, At(EXEC), At(saved)),
            ]);
            self.skippable(depth, None);
        }
        self.lines.push(Logic("or", EXEC, At(EXEC), At(saved)));
    }

    /// A scalar counter ends each loop.
    fn repeat(&mut self, depth: usize) {
        let [saved, left, counter] = [0, 2, 4].map(|offset| LEVELS + 6 * depth + offset);
        let (top, past, v, is_aco) =
            (self.label(), self.label(), self.vector(), self.below(2) == 0);
        self.lines.extend([Move(saved, At(EXEC)), Move(left, Constant(0)), Set(counter, 0)]);
        self.lines.extend([Label(top), Mix(v, Word::Scalar(counter), v), Add(counter, counter, 1)]);
        self.lines.extend([Less(counter, 4), Branch("scc0", past)]);
        self.block(depth + 1);
        if is_aco {
            self.lines.push(Move(left, At(EXEC)));
            self.compare(EXEC);
            self.lines.extend([Logic("andn2", left, At(left), At(EXEC)), Branch("scc0", past)]);
            self.lines.push(Move(EXEC, At(left)));
            self.block(depth + 1);
            self.lines.push(Branch("", top));
        } else {
            self.compare(VCC);
            self.lines.extend([
                Logic("or", left, At(VCC), At(left)),
                Logic("andn2", EXEC, At(EXEC), At(left)),
            ]);
            self.lines.push(Branch("execnz", top));
        }
        self.lines.extend([Label(past), Move(EXEC, At(saved))]);
    }
}

/// Returns whether the translation uses subgroups.
fn check(seed: u32, strays: u32) -> bool {
    let random = seeded(seed);
    let mut writer = Writer { random, lines: Vec::new(), labels: 0, strays };
    let (size, subgroup) = (writer.pick(&[32, 64]), writer.pick(&[8, 32, 64]));
    let zeroed = SCALARS.chain([VCC, VCC + 1]).map(|register| Set(register, 0));
    writer.lines.extend(zeroed.chain([Less(20, 0), Spill(0, 20), Spill(2, 20)]));
    (0..2).for_each(|_| writer.block(0));
    writer.lines.extend([Move(EXEC, Constant(-1)), Choose(1, 1, 2, 20), Choose(2, 2, 3, 22)]);
    if strays > 0 {
        writer.lines.push(Mix(3, Word::Scalar(NUMBERS[0]), 3));
    }

    // Lanes of the second wave mostly agree, so that branches there are often skipped by all.
    let repeats = |lane: u32| lane >= size && !lane.is_multiple_of(29);
    let mut values = [0; VECTORS];
    let threads = (0..2 * size).map(|lane| {
        if !repeats(lane) {
            values = writer.random.random();
        }
        values
    });
    let mut expected: Vec<_> = threads.collect();
    let source = text(&writer.lines, size);
    let mut machine = machine(2 * size, size, subgroup);
    let (actual, ir) = machine.run_and_keep(&source, &expected);
    expected.chunks_mut(size as usize).for_each(|lanes| Wave::run(&writer.lines, lanes));
    let wrong = actual.iter().zip(&expected).position(|(actual, expected)| actual != expected);
    assert_eq!(wrong, None, "seed {seed}, wave{size} on {subgroup}:\n{source}");
    uses_subgroups(&ir)
}

#[test]
fn branches_and_loops_as_compilers_write_them_need_no_subgroup() {
    let using: Vec<_> = seeds(16).filter(|&seed| check(seed, 0)).collect();
    assert_eq!(using, [0; 0]);
}

#[test]
fn any_use_of_masks_means_what_it_does_to_a_whole_wave() {
    for seed in seeds(30) {
        check(seed, [5, 15, 50][seed as usize % 3]);
    }
}
