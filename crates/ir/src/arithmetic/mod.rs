//! What several guests compute alike and no single operation does, spelled out for a builder.
//!
//! [`Builder`](crate::Builder) folds as it goes, so constant operands cost nothing here.

mod bits;
mod compare;
mod float;
mod half;
mod pair;
mod rounding;

pub use bits::{
    SIGN, apply_if, count_from_top, distance, field, has_bits, insert, is_negative,
    masked_differences, shift, word_if, wrapping_shift, wrapping_span,
};
pub use compare::{compare_floats, compare_integers, satisfies, test_order};
pub use float::{
    absorb_zero, flush_below, is_double, precise, reciprocal, scale, to_signed, to_unsigned,
};
pub use pair::Pair;
pub use rounding::{Rounding, add_to_odd};
