//! Where handles come from, and what is asked about them.

use shaderd_guest::{Class, Host, Question, Refusal, Setting};
use shaderd_ir::{Op, Resource};

use super::probe::*;
use crate::harness::{ALWAYS, NOP, RZ, Snippet, lower, setting};

/// `TEX.B.LZ R0, R4, R8, 2D`
const BINDLESS: u64 = (0xde80 << 48 | FULL | FLAT) & !(16 << 36) | 1 << 37;
const TABLE: u32 = 3;
/// `S2R R9, SR_TID.X`
const THREAD: u64 = 0xf0c8_0000_0217_0009;
/// `ISETP.NE P0, R9, RZ`
const TEST: u64 = 0x5b6a_0380_0000_0007 | ALWAYS | RZ << 20 | 9 << 8;
/// `LDC R8, c[3][R9 + 0x14]`
const INDEXED: u64 = 0xef94 << 48 | ALWAYS | 3 << 36 | 0x14 << 20 | 9 << 8 | 8;

fn on_r9(opcode: u64, immediate: u64) -> u64 {
    opcode | ALWAYS | immediate << 20 | 9 << 8 | 9
}

fn and(mask: u64) -> u64 {
    on_r9(0x0400 << 48, mask)
}

fn shl(count: u64) -> u64 {
    on_r9(0x3848 << 48, count)
}

fn umin(limit: u64) -> u64 {
    on_r9(0x3820 << 48 | 7 << 39, limit)
}

fn if_p0(word: u64) -> u64 {
    word & !ALWAYS
}

/// The table's word at byte offset n is 0x100 + n.
fn handles(mut probe: Probe) -> Vec<u32> {
    probe.machine.set_constants(TABLE, 0, &(0x100..0x200).step_by(4).collect::<Vec<_>>());
    let mut handles: Vec<_> = probe.views().into_iter().map(|(handle, _)| handle).collect();
    handles.sort_unstable();
    handles
}

fn traced(words: &[u64]) -> Vec<u32> {
    handles(Client::flat().probe(&[words, &[BINDLESS]].concat()))
}

fn questions(snippet: &Snippet) -> Vec<Question> {
    match lower(&snippet.shader(), &Host::default()) {
        Err(Refusal::Needs(questions)) => questions,
        other => other.map(|_| Vec::new()).unwrap(),
    }
}

#[test]
fn only_what_a_live_instruction_needs_is_asked() {
    let unused = (TEX | FLAT) + (1 << 36) + 20;
    assert_eq!(questions(&Snippet::new(&[unused])), []);

    let snippet = Snippet::new(&[unused, TEX | FLAT, (TLD | FLAT) + (2 << 36) + 12]);
    assert_eq!(questions(&snippet), [Question::Setting(Setting::TextureBufferSlot)]);
    let asked = questions(&snippet.fact(setting(Setting::TextureBufferSlot, &[HANDLES])));
    let [Question::Image(first), Question::Normalized(same), Question::Image(second)] = &asked[..]
    else {
        panic!("{asked:?}")
    };
    assert!(first == same && first != second);
}

#[test]
fn slots_are_numbered_by_first_use_and_a_bindless_handle_shares_a_bound_ones() {
    let words =
        [((TEX | FLAT) + (1 << 36)) | 12, (TEX | FLAT) | 4, mov_constant(8, HANDLES, 64), BINDLESS];
    let mut probe = Client::flat().probe(&words);
    probe.machine.set_constants(HANDLES, 64, &[0xa, 0xb]);
    assert_eq!(probe.views().iter().map(|view| view.0).collect::<Vec<_>>(), [0xb, 0xa]);
    for class in [Class::ReadOnly, Class::Sampler] {
        let indices = probe.ir.resources.iter().filter_map(|resource| match resource {
            Resource::Bound { slot, .. } if slot.class == class => Some(slot.index),
            _ => None,
        });
        assert_eq!(indices.collect::<Vec<_>>(), [0, 1]);
    }
}

#[test]
fn a_texture_and_a_sampler_are_combined() {
    // LOP.OR R8, R8, R9
    let or = 0x5c40_0200_0000_0000 | 7 << 48 | ALWAYS | 9 << 20 | 8 << 8 | 8;
    let words = [mov_constant(8, TABLE, 8), mov_constant(9, TABLE, 0x24), and(0xff), shl(20), or];
    assert_eq!(traced(&words), [0x0240_0108]);
}

#[test]
fn an_index_from_a_constant_is_left_to_the_client() {
    for (index, handle) in [(0, 0x114), (1, 0x118), (2, 0x11c), (3, 0x120), (90, 0x13c)] {
        let probe = Client::flat().probe(&[umin(10), shl(2), INDEXED, BINDLESS]).set(9, &[index]);
        assert_eq!(handles(probe), [handle]);
    }
}

#[test]
fn a_choice_by_a_constant_is_left_to_the_client() {
    let words = [TEST, mov_constant(8, TABLE, 4), if_p0(mov_constant(8, TABLE, 0x40)), BINDLESS];
    for (flag, handle) in [(0, 0x104), (5, 0x140)] {
        assert_eq!(handles(Client::flat().probe(&words).set(9, &[flag])), [handle]);
    }
}

#[test]
fn a_bounded_index_binds_each_element_and_no_other_word() {
    assert_eq!(traced(&[THREAD, and(3), shl(3), INDEXED]), [0x114, 0x11c, 0x124, 0x12c]);
    let probe = Client::flat().probe(&[THREAD, umin(2), shl(2), INDEXED, BINDLESS]);
    assert_eq!(probe.accesses(Op::Sample).len(), 3);
    assert_eq!(handles(probe), [0x114, 0x118, 0x11c]);
}

#[test]
fn an_index_without_a_bound_is_refused() {
    let failure = Client::flat().try_probe(&[THREAD, shl(2), INDEXED, BINDLESS]).err().unwrap();
    assert!(failure.to_string().contains("no bound"), "{failure}");
}

#[test]
fn a_handle_is_followed_through_selects_branches_and_loops() {
    let first = mov_constant(8, TABLE, 4);
    let second = if_p0(mov_constant(8, TABLE, 0x40));
    assert_eq!(traced(&[THREAD, TEST, first, second]), [0x104, 0x140]);
    let load = if_p0(INDEXED | RZ << 8);
    assert_eq!(traced(&[THREAD, TEST, first, load]), [0x104, 0x114]);

    // The registers' loads and these five fill seven bundles. The eighth loops on itself.
    let again = if_p0(0xe240_0000_0007_000f | (-24_i64 as u64 & 0xff_ffff) << 20);
    let halve = on_r9(0x3828 << 48, 1);
    let words = [THREAD, first, NOP, NOP, NOP, second, halve, TEST, again - (16 << 20)];
    assert_eq!(traced(&words), [0x104, 0x140]);
}

#[test]
fn a_guarded_instruction_sees_only_what_its_guard_wrote() {
    let words = [THREAD, TEST, THREAD - 1, if_p0(mov_constant(8, TABLE, 0x40)), if_p0(BINDLESS)];
    assert_eq!(handles(Client::flat().probe(&words)), [0x140]);
}
