//! A wave32 compute shader, with its result in `v0` and a buffer's descriptor in `s[0:3]`.

use shaderd_guest::{Guest, Shader, Stage};

use super::labels::{Label, Labels};
use super::{Writer, bytes};

const EXEC: u32 = 126;
const BRANCH: u32 = 0xbf82_0000;
const BRANCH_IF_NONE: u32 = 0xbf88_0000;
const NOP: u32 = 0xbf80_0000;
/// `buffer_store_dword v0, v1, s[0:3], 0 offen`
const STORE: [u32; 2] = [0xe070_1000, 0x8000_0001];
/// `s_getpc_b64 s[4:5]`, the addition of two literals to it, and `s_setpc_b64`.
const LONG_JUMP: [u32; 6] = [0xbe84_1f00, 0x8004_ff04, 0, 0x8205_ff05, 0, 0xbe80_2004];

pub struct Rdna2 {
    words: Vec<u32>,
    labels: Labels,
}

impl Rdna2 {
    pub fn new() -> Self {
        Self { words: Vec::new(), labels: Labels::default() }
    }

    /// It leaves room for a long jump.
    fn branch(&mut self, word: u32, label: Label) {
        self.labels.refer(self.words.len(), label);
        self.words.push(word);
        self.words.extend(LONG_JUMP.map(|_| NOP));
    }

    fn copy(&mut self, to: u32, from: u32) {
        self.words.push(0xbe80_0300 | to << 16 | from);
    }

    /// Where the innermost construct keeps its mask. Very deep ones share registers.
    fn saved(&self) -> u32 {
        16 + self.labels.depth() % 64
    }
}

fn return_address(subroutine: u32) -> u32 {
    16 + 2 * (subroutine % 32)
}

impl Writer for Rdna2 {
    fn step(&mut self, register: u32) {
        self.words.push(0x3a00_0100 | register << 17 | register << 9); // v_xor_b32
        self.words.push(0x4a00_0100 | register << 9); // v_add_nc_u32
    }

    fn access_memory(&mut self) {
        self.words.extend(STORE);
        self.words.extend([0xe030_1000, 0x8000_0000]); // buffer_load_dword v0, v0
    }

    fn read_other_lane(&mut self) {
        self.words.extend([0x7e00_02fa, 0xff00_b100]); // v_mov_b32 v0, v0 quad_perm:[1,0,3,2]
    }

    fn begin_if(&mut self) {
        self.begin_loop();
        self.break_if();
    }

    fn end_if(&mut self) {
        let saved = self.saved();
        self.labels.close(self.words.len());
        self.copy(EXEC, saved);
    }

    fn begin_loop(&mut self) {
        self.labels.open(self.words.len() + 1);
        self.copy(self.saved(), EXEC);
    }

    fn break_if(&mut self) {
        self.words.push(0x7da2_00a0); // v_cmpx_lt_u32 32, v0
        self.branch(BRANCH_IF_NONE, Label::End(self.labels.innermost()));
    }

    fn end_loop(&mut self) {
        self.branch(BRANCH, Label::Start(self.labels.innermost()));
        self.end_if();
    }

    fn end_main(&mut self) {
        self.words.extend(STORE);
        self.words.push(0xbf81_0000);
    }

    fn call(&mut self, subroutine: u32) {
        self.branch(0xbb00_0000 | return_address(subroutine) << 16, Label::Subroutine(subroutine));
    }

    fn begin_subroutine(&mut self, subroutine: u32) {
        self.labels.set(Label::Subroutine(subroutine), self.words.len());
    }

    fn end_subroutine(&mut self, subroutine: u32) {
        self.words.push(0xbe80_2000 | return_address(subroutine));
    }

    fn finish(mut self) -> Shader {
        const SKIP_IF_ANY: u32 = 0xbf89_0000 | LONG_JUMP.len() as u32;
        for (place, target) in self.labels.branches() {
            let (words, distance) = (&mut self.words[place..], target as i64 - place as i64 - 1);
            if let Ok(short) = i16::try_from(distance) {
                words[0] |= u32::from(short as u16);
                continue;
            }
            words[0] = if words[0] == BRANCH { NOP } else { SKIP_IF_ANY };
            words[1..=LONG_JUMP.len()].copy_from_slice(&LONG_JUMP);
            let bytes = 4 * (distance - 1);
            (words[3], words[5]) = (bytes as u32, (bytes >> 32) as u32);
        }
        Shader::new(Guest::Rdna2, Stage::Compute, bytes(&self.words))
    }
}
