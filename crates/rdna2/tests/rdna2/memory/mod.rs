//! Buffers, pointers, scratch and the data shares, in the IR interpreter.

mod formats;
mod model;
mod ranges;
mod scalar;
mod shares;
mod sweep;

/// Words that tell where they are.
fn numbered(count: u32) -> Vec<u32> {
    (0..count).map(|index| 0x1000 + index).collect()
}
