//! Every plain load, store and atomic, by every way of addressing, against the model.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_rdna2::decode::{Opcode, Row};

use super::model;
use crate::llvm;
use crate::machine::Machine;

/// Each work group has v0 to v7, and then eight words of memory. v0 is the address less 8.
type Record = [u32; 16];

struct Space {
    prefix: &'static str,
    /// s7 is the record's offset, and v1 that of the access less 8.
    before: &'static str,
    /// From the destination, if the instruction has one, and the registers of each source.
    operands: fn(Option<String>, Vec<String>) -> String,
    after: &'static str,
}

fn registers(first: usize, count: usize) -> String {
    format!("v[{first}:{}]", first + count - 1)
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// An atomic gives its old value only with GLC.
fn through(address: &str, rest: &str, result: Option<String>, mut data: Vec<String>) -> String {
    let glc = if result.is_some() && !data.is_empty() { " glc" } else { "" };
    format!("{}{rest}{glc}", joined([result, Some(address.into()), data.pop()]))
}

fn line(space: &Space, row: &Row) -> String {
    let words = row.sources.first().map_or(0, |ty| ty.words());
    let data = match row.sources.len() {
        2 if space.prefix != "ds" => vec![registers(4, 2 * words)],
        count => (0..count).map(|index| registers(4 + index * words, words)).collect(),
    };
    let result = row.destination.map(|ty| registers(4, ty.words()));
    format!("{} {}", row.mnemonic, (space.operands)(result, data))
}

/// Small floats, which are also close as integers, and a few extremes.
fn record(random: &mut TestRng, mnemonic: &str) -> Record {
    const FLOATS: [u32; 4] = [0x3ff0_0000, 0x4000_0000, 0xbff0_0000, 0x3ff0_0001];
    const INTEGERS: [u32; 4] = [0, 1, 0x8000_0000, u32::MAX];
    let is_float =
        mnemonic.contains("_f") && !mnemonic.starts_with("flat") || mnemonic.contains("atomic_f");
    let is_atomic = !["load", "store", "read", "write"].iter().any(|verb| mnemonic.contains(verb));
    let variety = 2 + random.next_u32() as usize % 3;
    let mut record: Record = std::array::from_fn(|_| match random.next_u32() {
        noise if is_float => FLOATS[noise as usize % variety],
        noise if is_atomic && noise >> 29 != 0 => INTEGERS[noise as usize % variety],
        noise => noise,
    });
    let alignment =
        if is_atomic { 8 } else { model::unit(mnemonic.split('_').nth(2).unwrap()).0.min(4) };
    record[0] = random.next_u32() % 9 / alignment as u32 * alignment as u32;
    record
}

/// Says how many opcodes ran.
fn check(space: &Space) -> usize {
    const OTHERS: [&str; 14] = [
        "format", "_inv", "addtid", "read2", "write2", "xchg2", "src2", "gws", "permute",
        "swizzle", "append", "consume", "ordered", "nop",
    ];
    let rows = Opcode::all().map(Opcode::row).filter(|row| {
        row.mnemonic.starts_with(space.prefix)
            && !OTHERS.iter().any(|part| row.mnemonic.contains(part))
    });
    let rows: Vec<_> = rows.collect();
    let lines: Vec<_> = rows.iter().map(|row| line(space, row)).collect();
    let mut machine = Machine::compute(1, 32);
    let before = format!(
        "s_lshl_b32 s7, s15, 6
        buffer_load_dwordx4 v[0:3], off, s[0:3], s7
        buffer_load_dwordx4 v[4:7], off, s[0:3], s7 offset:16
        v_add3_u32 v1, v0, s7, 32
        {}",
        space.before
    );
    let after = format!("{}\nbuffer_store_dwordx4 v[4:7], off, s[0:3], s7 offset:16", space.after);
    let (before, after) = (llvm::assemble(&before, 32), machine.assemble(&after));

    let (mut random, mut count) = (TestRng::deterministic_rng(RngAlgorithm::XorShift), 0);
    for ((row, line), code) in rows.iter().zip(&lines).zip(llvm::assemble_each("gfx1030", &lines)) {
        let code = code.unwrap_or_else(|| panic!("{line} is no instruction"));
        let ir = match machine.lower(&[&before[..], &code, &after].concat()) {
            Ok(ir) => ir,
            Err(failure) => {
                assert!(failure.message.contains("64-bit atomic"), "{line}: {failure}");
                continue;
            }
        };
        let records: Vec<_> = (0..24).map(|_| record(&mut random, row.mnemonic)).collect();
        machine.memory = records.as_flattened().to_vec();
        machine.dispatch(&ir, records.len() as u32);
        for (record, found) in records.iter().zip(machine.memory.chunks(16)) {
            let mut expected = record[..8].to_vec();
            let mut bytes: Vec<_> =
                record[8..].iter().flat_map(|word| word.to_le_bytes()).collect();
            model::access(row.mnemonic, &mut expected[4..], &mut bytes[record[0] as usize + 8..]);
            expected.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            assert!(
                found == expected,
                "{line}\n  of {record:x?}\n  is {expected:x?}\n not {found:x?}"
            );
        }
        count += 1;
    }
    count
}

#[test]
fn buffers_follow_the_model() {
    let operands = |result: Option<String>, mut data: Vec<String>| {
        let glc = if result.is_some() && !data.is_empty() { "glc" } else { "" };
        format!("{}, v0, s[0:3], s7 offen offset:40 {glc}", data.pop().or(result).unwrap())
    };
    assert_eq!(check(&Space { prefix: "buffer", before: "", operands, after: "" }), 39);
}

#[test]
fn global_memory_follows_the_model() {
    let operands = |result, data| through("v1", ", s[4:5] offset:-8", result, data);
    assert_eq!(
        check(&Space { prefix: "global", before: "v_add_nc_u32 v1, 16, v1", operands, after: "" }),
        39
    );
}

#[test]
fn flat_memory_follows_the_model() {
    let before = "v_add_co_u32 v2, vcc_lo, s4, v1\nv_add_co_ci_u32 v3, vcc_lo, s5, 0, vcc_lo";
    let operands = |result, data| through("v[2:3]", " offset:8", result, data);
    assert_eq!(check(&Space { prefix: "flat", before, operands, after: "" }), 38);
}

#[test]
fn scratch_follows_the_model() {
    let before = "
        buffer_load_dwordx4 v[8:11], off, s[0:3], s7 offset:40
        buffer_load_dwordx2 v[12:13], off, s[0:3], s7 offset:56
        s_mov_b32 s8, 8
        scratch_store_dwordx4 off, v[8:11], s8
        scratch_store_dwordx2 off, v[12:13], off offset:24";
    let after = "
        scratch_load_dwordx4 v[8:11], off, off offset:8
        scratch_load_dwordx2 v[12:13], off, s8 offset:16
        buffer_store_dwordx4 v[8:11], off, s[0:3], s7 offset:40
        buffer_store_dwordx2 v[12:13], off, s[0:3], s7 offset:56";
    let operands = |result, data| through("v0", ", off offset:8", result, data);
    assert_eq!(check(&Space { prefix: "scratch", before, operands, after }), 22);
}

#[test]
fn the_local_share_follows_the_model() {
    let before = "
        buffer_load_dwordx4 v[8:11], off, s[0:3], s7 offset:32
        buffer_load_dwordx4 v[12:15], off, s[0:3], s7 offset:48
        v_mov_b32 v2, 0x200
        ds_write_b128 v2, v[8:11]
        ds_write_b128 v2, v[12:15] offset:16";
    let after = "
        ds_read_b128 v[8:11], v2
        ds_read_b128 v[12:15], v2 offset:16
        buffer_store_dwordx4 v[8:11], off, s[0:3], s7 offset:32
        buffer_store_dwordx4 v[12:15], off, s[0:3], s7 offset:48";
    let operands = |result, data: Vec<String>| {
        joined([result, Some("v0".into())].into_iter().chain(data.into_iter().map(Some)))
            + " offset:520"
    };
    assert_eq!(check(&Space { prefix: "ds", before, operands, after }), 96);
}

#[test]
fn sums_of_64_bits_from_many_threads_carry() {
    let mut machine = Machine::compute(64, 32);
    machine.memory = vec![5, 0, 0, 1];
    let source = "
        buffer_atomic_add_x2 v[1:2], off, s[0:3], 0
        v_mov_b32 v3, 8
        global_atomic_sub_x2 v3, v[1:2], s[4:5]";
    machine.run_threads(source, &[[0x9000_0000, 1]; 64]);
    let totals = [5 + 64 * 0x1_9000_0000, (1_u64 << 32).wrapping_sub(64 * 0x1_9000_0000)];
    assert_eq!(machine.memory, totals.map(|x| [x as u32, (x >> 32) as u32]).as_flattened());
}

#[test]
fn threads_store_neighbouring_bytes_without_losing_any() {
    let mut machine = Machine::compute(32, 32);
    machine.memory = vec![!0; 9];
    machine.run("buffer_store_byte v0, v0, s[0:3], 0 offen offset:1");
    let bytes: Vec<_> = machine.memory.iter().flat_map(|word| word.to_le_bytes()).collect();
    assert_eq!(bytes, [255].into_iter().chain(0..32).chain([255; 3]).collect::<Vec<u8>>());
}
