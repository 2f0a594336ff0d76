//! A V#'s addressing and range checks.

use super::numbered;
use crate::machine::{Machine, RAW, descriptor};

const START: u32 = 36;
const SCALAR_OFFSET: u32 = 8;
const ADDS_LANE: u32 = 1 << 23;

#[derive(Clone, Copy, Debug)]
struct Buffer {
    stride: u32,
    records: u32,
    select: u32,
}

impl Buffer {
    /// The word of memory that a word of an access reaches, if it passes the check.
    fn word(self, index: u32, offset: u32) -> Option<usize> {
        let is_outside = match self.select {
            0 => index >= self.records || offset >= self.stride,
            1 => index >= self.records,
            2 => self.records == 0,
            _ => u64::from(offset) + 4 > self.records.into(),
        };
        (!is_outside).then(|| (START + SCALAR_OFFSET + index * self.stride + offset) as usize / 4)
    }

    fn machine(self, threads: usize) -> Machine {
        let mut machine = Machine::compute(threads as u32, 32);
        let flags = RAW & !(3 << 28) | self.select << 28;
        machine.set_user_data(8, &descriptor(START, self.stride, self.records, flags));
        machine.memory = numbered(96);
        machine
    }
}

fn buffers() -> impl Iterator<Item = Buffer> {
    let shapes = [(0, 0), (0, 22), (12, 0), (12, 3), (24, 14)];
    (0..4)
        .flat_map(move |select| shapes.map(|(stride, records)| Buffer { stride, records, select }))
}

#[test]
fn each_word_of_a_load_is_checked_by_itself() {
    let threads: Vec<_> = (0..32).map(|n| [n / 8, n % 8 * 4, 7, 7, 7]).collect();
    let source = "buffer_load_dwordx3 v[3:5], v[1:2], s[8:11], 8 idxen offen offset:4";
    for buffer in buffers() {
        for [index, offset, found @ ..] in buffer.machine(32).run_threads(source, &threads) {
            let words = [4, 8, 12].map(|step| buffer.word(index, offset + step));
            let expected = words.map(|word| word.map_or(0, |word| 0x1000 + word as u32));
            assert_eq!(found, expected, "{buffer:?} at {index}, {offset}");
        }
    }
}

#[test]
fn stores_and_atomics_out_of_range_are_dropped() {
    let threads: Vec<_> = (0..8).map(|n| [n / 2, n % 2 * 16, 1, 1]).collect();
    for buffer in buffers() {
        for (verb, steps) in [("store_dwordx2 v[3:4]", &[4, 8][..]), ("atomic_add v3", &[4])] {
            let mut machine = buffer.machine(8);
            let mut expected = machine.memory.clone();
            for [index, offset, ..] in &threads {
                for word in steps.iter().filter_map(|step| buffer.word(*index, offset + step)) {
                    expected[word] = if steps.len() == 1 { expected[word] + 1 } else { 1 };
                }
            }
            machine.run_threads(
                &format!("buffer_{verb}, v[1:2], s[8:11], 8 idxen offen offset:4"),
                &threads,
            );
            assert_eq!(machine.memory, expected, "{verb} in {buffer:?}");
        }
    }
}

#[test]
fn an_offset_near_the_top_does_not_wrap_into_range() {
    let threads =
        [0xffff_fff8, 0xffff_fffc, 0x8000_0000, 0x4000_0000].map(|offset| [offset, 7, 7, 7, 7]);
    let mut machine = Buffer { stride: 0, records: 64, select: 3 }.machine(4);
    let found = machine.run_threads("buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 offen\nbuffer_store_dwordx2 v[4:5], v1, s[8:11], 0 offen", &threads);
    assert!(found.iter().all(|registers| registers[1..3] == [0, 0]), "{found:x?}");
    assert_eq!(machine.memory, numbered(96));
}

#[test]
fn a_descriptor_can_add_the_lane_to_the_index() {
    let mut machine = Machine::compute(40, 32);
    machine.set_user_data(8, &descriptor(0, 8, 30, RAW & !(2 << 28) | ADDS_LANE));
    machine.memory = numbered(64);
    let found = machine.run_threads("buffer_load_dword v1, off, s[8:11], 0 offset:4", &[[0]; 40]);
    let expected =
        (0..40).map(|thread| if thread % 32 < 30 { 0x1001 + 2 * (thread % 32) } else { 0 });
    assert_eq!(found.as_flattened(), expected.collect::<Vec<_>>());
}

#[test]
fn a_swizzled_buffer_interleaves_the_words_of_its_records() {
    let mut machine = Machine::compute(20, 32);
    let mut words = descriptor(0, 12, 20, RAW & !(2 << 28));
    words[1] |= 1 << 31;
    machine.set_user_data(8, &words);
    machine.memory = numbered(72);
    let found = machine
        .run_threads("buffer_load_dwordx2 v[1:2], v0, s[8:11], 0 idxen offset:4", &[[0; 2]; 20]);
    let expected =
        (0..20).map(|index| [1, 2].map(|word| 0x1000 + index / 8 * 24 + word * 8 + index % 8));
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn scratch_through_a_descriptor_is_each_threads_own() {
    let mut machine = Machine::compute(64, 32);
    let mut words = descriptor(0, 0, !0, RAW | ADDS_LANE | 2 << 21);
    words[1] |= 1 << 31;
    machine.set_user_data(8, &words);
    let source = "
        s_movk_i32 s20, 0x100
        buffer_store_dword v0, off, s[8:11], s20 offset:4
        buffer_load_dword v1, v1, s[8:11], 0 offen";
    assert_eq!(
        machine.run_threads(source, &[[12]; 64]).as_flattened(),
        (0..64).collect::<Vec<_>>()
    );
}

#[test]
fn a_pointer_can_add_the_lane() {
    let mut machine = Machine::compute(4, 32);
    machine.memory = numbered(8);
    machine
        .run("global_load_dword_addtid v1, s[4:5] offset:16\nglobal_store_dword_addtid v1, s[4:5]");
    assert_eq!(machine.memory, numbered(8)[4..].repeat(2));
}

#[test]
fn the_same_code_at_other_addresses_and_sizes_is_the_same_module() {
    let mut machine = Machine::compute(32, 32);
    let code = machine
        .assemble("buffer_load_dword v1, v0, s[8:11], 0 idxen\nglobal_store_dword v0, v1, s[4:5]");
    let [first, second] = [(0, 5), (0x1234, 99)].map(|(start, records)| {
        machine.set_user_data(8, &descriptor(start, 16, records, RAW));
        machine.set_user_data(4, &[start, records]);
        machine.translate(&code).unwrap()
    });
    assert_eq!(first, second);
}

#[test]
fn a_store_to_an_empty_buffer_does_not_come_back() {
    let mut machine = Machine::compute(1, 32);
    machine.set_user_data(8, &[0, 0, 0, RAW]);
    let source = "buffer_store_dword v1, off, s[8:11], 0\nbuffer_load_dword v1, off, s[8:11], 0";
    assert_eq!(machine.run_threads(source, &[[7]]), [[0]]);
}
