//! Constant, global, local and shared memory, and atomics.

use crate::harness::Snippet;

#[test]
fn registers_pass_through_memory_unchanged() {
    let registers = std::array::from_fn(|index| 0x0101_0101 * index as u32);
    assert_eq!(Snippet::new(&[]).build().run(&registers), registers);
}
