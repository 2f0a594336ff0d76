//! What barriers order, and which buffers are coherent for it.

use shaderd_guest::{Guest, Host, Shader, Stage};
use shaderd_ir::{Barrier, Op, Resource};

use super::*;
use crate::harness::{EXIT, assemble, lower};

const MEMBAR_CTA: u64 = 0xef98_0000_0007_0000;
const MEMBAR_GL: u64 = MEMBAR_CTA | 1 << 8;

/// Which barriers fence buffers, and how many of the test's two buffers are coherent.
///
/// `r` and `w` read and write one buffer, `i` reads another, `v` is a volatile read, `s` writes
/// shared memory, `|` is a barrier, and `c` and `g` are fences for the group and the device.
fn ordering(steps: &str) -> (String, usize) {
    let code = steps.chars().zip(0..).map(|(step, register)| match step {
        'r' => transfer(LDG, B32, register, 14, 0),
        'v' => transfer(LDG, B32, register, 14, 0) | 3 << 46,
        'w' => transfer(STG, B32, RZ, 14, 0),
        'i' => transfer(LDG, B32, register, 12, 0),
        's' => transfer(STS, B32, RZ, RZ, 0),
        'c' => MEMBAR_CTA,
        'g' => MEMBAR_GL,
        _ => BAR_SYNC,
    });
    // A snippet would keep its registers in a buffer, on both sides of every barrier.
    let uses = [transfer(STS, B128, 0, RZ, 0), transfer(STS, B128, 4, RZ, 16), EXIT];
    let code: Vec<_> =
        [descriptor(14, 0), descriptor(12, 1)].into_iter().chain(code).chain(uses).collect();
    let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, assemble(&code));
    shader.facts = with_memory(&[], &[]).shader().facts;
    let ir = lower(&shader, &Host::default()).unwrap();
    let barriers = ir.function.placed().map(|it| ir.function[it]).filter(|it| it.op == Op::Barrier);
    let fences = barriers.map(|it| match Barrier::from_immediate(it.imm) {
        Barrier { device_memory: true, .. } => 'g',
        Barrier { group_memory: true, .. } => 'y',
        _ => 'n',
    });
    let is_coherent = |it: &&Resource| matches!(it, Resource::Bound { coherent: true, .. });
    (fences.collect(), ir.resources.iter().filter(is_coherent).count())
}

#[test]
fn a_barrier_fences_buffers_only_between_accesses_that_may_conflict() {
    for (steps, fences, coherent) in [
        ("w", "", 0),
        ("v", "", 1),
        ("i|w", "n", 0),
        ("i|r", "n", 0),
        ("is|s|w", "nn", 0),
        ("w|r", "y", 1),
        ("r|w", "y", 1),
        ("iw|w", "y", 1),
        ("w|s|r", "yn", 1),
        ("w|i", "y", 2),
        ("isc|cw", "n", 0),
        ("iwcs", "y", 2),
        ("i|wg", "yg", 2),
    ] {
        assert_eq!(ordering(steps), (fences.to_owned(), coherent), "{steps}");
    }
}
