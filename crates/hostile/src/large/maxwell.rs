//! A compute shader, with its result in `R0`.

use shaderd_guest::{Guest, Shader, Stage};

use super::Writer;
use super::labels::{Label, Labels};

const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;
const BRANCH: u64 = 0xe240_0000_0007_000f;
const BRANCH_IF_P0: u64 = 0xe240_0000_0000_000f;
const CALL: u64 = 0xe260_0000_0000_0040;
/// `STG.E [R32], R0`
const STORE: u64 = 0xeedc_2000_0007_2000;

pub struct Maxwell {
    words: Vec<u64>,
    labels: Labels,
}

impl Maxwell {
    pub fn new() -> Self {
        // `S2R R0, SR_TID.X`, and a pointer from `c[0][0x160]` to `R32` and `R33`.
        let words = vec![0xf0c8_0000_0217_0000, 0x4c98_0780_0587_0020, 0x4c98_0780_0597_0021];
        Self { words, labels: Labels::default() }
    }

    fn branch(&mut self, word: u64, label: Label) {
        self.labels.refer(self.words.len(), label);
        self.words.push(word);
    }
}

impl Writer for Maxwell {
    fn step(&mut self, register: u32) {
        let register = u64::from(register);
        self.words.push(0x5c18_0300_0007_0000 | register << 8 | register); // ISCADD
        self.words.push(0x5c10_0000_0007_0000 | register << 20); // IADD
    }

    fn access_memory(&mut self) {
        self.words.extend([STORE, 0xeed4_2000_0047_2000]); // LDG.E R0, [R32+4]
    }

    fn read_other_lane(&mut self) {
        self.words.push(0xef17_007c_f017_0000); // SHFL.BFLY PT, R0, R0, 1, 0x1f
    }

    fn begin_if(&mut self) {
        self.begin_loop();
        self.break_if();
    }

    fn end_if(&mut self) {
        self.labels.close(self.words.len());
    }

    fn begin_loop(&mut self) {
        self.labels.open(self.words.len());
    }

    fn break_if(&mut self) {
        self.words.push(0x3662_0380_0207_0007); // ISETP.LT.U32 P0, PT, R0, 32, PT
        self.branch(BRANCH_IF_P0, Label::End(self.labels.innermost()));
    }

    fn end_loop(&mut self) {
        self.branch(BRANCH, Label::Start(self.labels.innermost()));
        self.end_if();
    }

    fn end_main(&mut self) {
        self.words.extend([STORE, 0xe300_0000_0007_000f]);
    }

    fn call(&mut self, subroutine: u32) {
        self.branch(CALL, Label::Subroutine(subroutine));
    }

    fn begin_subroutine(&mut self, subroutine: u32) {
        self.labels.set(Label::Subroutine(subroutine), self.words.len());
    }

    fn end_subroutine(&mut self, _: u32) {
        self.words.push(0xe320_0000_0007_000f);
    }

    fn finish(mut self) -> Shader {
        let offset = |place: usize| 8 * (place + place / 3 + 1) as u64;
        for (place, target) in self.labels.branches() {
            self.words[place] |= (offset(target).wrapping_sub(offset(place) + 8) & 0xff_ffff) << 20;
        }
        let words = self.words.chunks(3).flat_map(|three| [&[SCHEDULE][..], three].concat());
        let code: Vec<_> = words.flat_map(u64::to_le_bytes).collect();
        Shader::new(Guest::Maxwell, Stage::Compute, code)
    }
}
