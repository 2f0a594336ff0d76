//! Singles to halves. SPIR-V's packing rounds as the driver likes, hence the work on bits.

use super::{Rounding, SIGN, word_if};
use crate::{Builder, Op, Value};

const INFINITY: u32 = 0x7c00;

impl Rounding {
    /// A single as the bits of a half.
    pub fn to_half(self, b: &mut Builder, x: Value) -> Value {
        let ([is_number, size, sign], nan) = (self.half_parts(b, x), b.word(0x7e00));
        let size = b.select(is_number, size, nan);
        b.op(Op::Or, &[size, sign])
    }

    /// The same, for a guest whose only NaN is `nan`.
    pub fn to_half_or(self, b: &mut Builder, x: Value, nan: u16) -> Value {
        let [is_number, size, sign] = self.half_parts(b, x);
        let (number, nan) = (b.op(Op::Or, &[size, sign]), b.word(nan.into()));
        b.select(is_number, number, nan)
    }

    /// Whether `x` is a number, and the bits of its magnitude and of its sign as a half.
    fn half_parts(self, b: &mut Builder, x: Value) -> [Value; 3] {
        const LEAST_NORMAL: u32 = (127 - 14) << 23;
        let magnitude = b.op_word(Op::And, x, !SIGN);
        let outward = self.rounds_outward(b, x);
        let normal = self.normal_half(b, magnitude, outward);

        // A denormal half counts units of 2^-24.
        let units = b.op_word(Op::FMul, magnitude, 16_777_216_f32.to_bits());
        let units = match self {
            Self::Nearest => b.op(Op::RoundEven, &[units]),
            Self::Zero => units,
            Self::Down | Self::Up => {
                let raised = b.op(Op::Ceil, &[units]);
                b.select(outward, raised, units)
            }
        };
        let (is_denormal, denormal) =
            (b.op_word(Op::ULt, magnitude, LEAST_NORMAL), b.op(Op::FToU, &[units]));

        let high = b.op_word(Op::UShr, x, 16);
        let is_number = b.op_word(Op::ULe, magnitude, f32::INFINITY.to_bits());
        [is_number, b.select(is_denormal, denormal, normal), b.op_word(Op::And, high, 0x8000)]
    }

    /// Drops 13 bits, after adding what makes them carry when they should.
    fn normal_half(self, b: &mut Builder, magnitude: Value, outward: Value) -> Value {
        const REBIAS: u32 = (127 - 15) << 23;
        let parts = if self == Self::Nearest {
            let kept = b.op_word(Op::UShr, magnitude, 13);
            [b.op_word(Op::ISub, magnitude, REBIAS - 0xfff), b.op_word(Op::And, kept, 1)]
        } else {
            [b.op_word(Op::ISub, magnitude, REBIAS), word_if(b, outward, 0x1fff)]
        };
        let nudged = b.op(Op::IAdd, &parts);
        let shortened = b.op_word(Op::UShr, nudged, 13);
        let [infinity, greatest] = [INFINITY, INFINITY - 1].map(|bits| b.word(bits));
        let limit = if self == Self::Nearest {
            infinity
        } else {
            let is_infinite = b.op_word(Op::IEq, magnitude, f32::INFINITY.to_bits());
            let overflows = b.op(Op::BoolOr, &[is_infinite, outward]);
            b.select(overflows, infinity, greatest)
        };
        b.op(Op::UMin, &[shortened, limit])
    }
}
