//! A compute shader of model 6.0, whose one register is a word of shared memory.

use shaderd_guest::{Guest, Shader, Stage};

use super::Writer;
use super::bitstream::{Bitstream, Record};
use super::labels::{Label, Labels};

// The types.
const WORD: u32 = 1;
const ROUTINE: u32 = 2;
const OF_ONE_WORD: u32 = 3;
const OF_TWO_WORDS: u32 = 4;

// The module's first values. The subroutines follow, and then the constants.
const RESULT: u32 = 0;
const THREAD_ID: u32 = 1;
const READ_FIRST_LANE: u32 = 2;
const MAIN: u32 = 3;
const CONSTANTS: [u32; 5] = [96, 118, 64, 1, 4];

// The codes of instructions.
const BINARY: u32 = 2;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const LOAD: u32 = 20;
const COMPARE: u32 = 28;
const CALL: u32 = 34;
const STORE: u32 = 44;

pub struct Dxil {
    first_constant: u32,
    bodies: Vec<Vec<Record>>,
    records: Vec<Record>,
    labels: Labels,
    block: usize,
    next_value: u32,
}

impl Dxil {
    pub fn new(subroutines: u32) -> Self {
        let (bodies, records, labels) = Default::default();
        let first_constant = MAIN + 1 + subroutines;
        let mut this = Self { first_constant, bodies, records, labels, block: 0, next_value: 0 };
        this.begin_subroutine(0);
        this
    }

    fn constant(&self, word: u32) -> u32 {
        self.first_constant + CONSTANTS.iter().position(|&it| it == word).unwrap() as u32
    }

    /// Each routine's first result.
    fn thread_id(&self) -> u32 {
        self.first_constant + CONSTANTS.len() as u32
    }

    fn put(&mut self, code: u32, before: &[u32], values: &[u32], after: &[u32]) {
        let values = Vec::from_iter(values.iter().map(|value| self.next_value - value));
        self.records.push((code, [before, &values, after].concat()));
    }

    fn compute(&mut self, code: u32, before: &[u32], values: &[u32], after: &[u32]) -> u32 {
        self.put(code, before, values, after);
        self.next_value += 1;
        self.next_value - 1
    }

    fn load(&mut self) -> u32 {
        self.compute(LOAD, &[], &[RESULT], &[WORD, 3, 0])
    }

    fn store(&mut self, value: u32) {
        self.put(STORE, &[], &[RESULT, value], &[3, 0]);
    }

    fn jump(&mut self, target: usize) {
        self.put(BRANCH, &[target as u32], &[], &[]);
        self.block += 1;
    }
}

/// No attributes, and a flag to say that the type follows.
fn of_type(ty: u32) -> [u32; 3] {
    [0, 1 << 15, ty]
}

fn text(before: &[u32], text: &str) -> Vec<u32> {
    before.iter().copied().chain(text.bytes().map(u32::from)).collect()
}

impl Writer for Dxil {
    fn step(&mut self, _: u32) {
        let operands = [self.load(), self.thread_id()];
        let sum = self.compute(BINARY, &[], &operands, &[0]);
        self.store(sum);
    }

    fn access_memory(&mut self) {
        self.step(0);
    }

    fn read_other_lane(&mut self) {
        let operands = [READ_FIRST_LANE, self.constant(118), self.thread_id()];
        let first = self.compute(CALL, &of_type(OF_TWO_WORDS), &operands, &[]);
        self.store(first);
    }

    fn begin_if(&mut self) {
        self.labels.open(self.block);
        self.break_if();
    }

    fn end_if(&mut self) {
        self.jump(self.block + 1);
        self.labels.close(self.block);
    }

    fn begin_loop(&mut self) {
        self.jump(self.block + 1);
        self.labels.open(self.block);
    }

    fn break_if(&mut self) {
        const BELOW: u32 = 36;
        let operands = [self.load(), self.thread_id()];
        let condition = self.compute(COMPARE, &[], &operands, &[BELOW]);
        self.labels.refer(self.records.len(), Label::End(self.labels.innermost()));
        self.block += 1;
        self.put(BRANCH, &[0, self.block as u32], &[condition], &[]);
    }

    fn end_loop(&mut self) {
        self.labels.refer(self.records.len(), Label::Start(self.labels.innermost()));
        self.jump(0);
        self.labels.close(self.block);
    }

    fn end_main(&mut self) {
        self.end_subroutine(0);
    }

    fn call(&mut self, subroutine: u32) {
        self.put(CALL, &of_type(ROUTINE), &[MAIN + 1 + subroutine], &[]);
    }

    fn begin_subroutine(&mut self, _: u32) {
        (self.block, self.next_value) = (0, self.thread_id());
        self.compute(CALL, &of_type(OF_ONE_WORD), &[THREAD_ID, self.constant(96)], &[]);
    }

    fn end_subroutine(&mut self, _: u32) {
        self.put(RETURN, &[], &[], &[]);
        for (place, target) in std::mem::take(&mut self.labels).branches() {
            self.records[place].1[0] = target as u32;
        }
        self.records.insert(0, (1, vec![self.block as u32 + 1]));
        self.bodies.push(std::mem::take(&mut self.records));
    }

    fn finish(self) -> Shader {
        let function = |ty, is_declared| (8, vec![ty, 0, is_declared, 0, 0, 0, 0, 0]);
        let value = |word| (2, vec![WORD, self.constant(word)]);
        let types = [
            (2, vec![]),
            (7, vec![32]),
            (21, vec![0, 0]),
            (21, vec![0, WORD, WORD]),
            (21, vec![0, WORD, WORD, WORD]),
        ];
        // A node names other metadata from 1: the thread counts, their tag, and then the entry.
        let metadata = [
            value(64),
            value(1),
            value(4),
            (2, vec![ROUTINE, MAIN]),
            (3, vec![1, 2, 2]),
            (3, vec![3, 5]),
            (3, vec![4, 0, 0, 0, 6]),
            (4, text(&[], "dx.entryPoints")),
            (10, vec![6]),
        ];
        let names = [
            (1, text(&[THREAD_ID], "dx.op.flattenedThreadIdInGroup.i32")),
            (1, text(&[READ_FIRST_LANE], "dx.op.waveReadLaneFirst.i32")),
        ];
        let code = Bitstream::module(0x5_0060, |module| {
            module.record(&(1, vec![1_u32]));
            module.block_of(17, &types);
            module.record(&(7, vec![WORD, 3 << 2 | 2, 0, 0, 3, 0]));
            module.record(&function(OF_ONE_WORD, 1));
            module.record(&function(OF_TWO_WORDS, 1));
            self.bodies.iter().for_each(|_| module.record(&function(ROUTINE, 0)));
            module.block_of(11, &CONSTANTS.map(|word| (4, vec![2 * word])));
            module.block_of(15, &metadata);
            module.block_of(14, &names);
            self.bodies.iter().for_each(|body| module.block_of(12, body));
        });
        Shader::new(Guest::Dxil, Stage::Compute, code)
    }
}
