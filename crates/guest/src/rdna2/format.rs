//! The formats that buffers and images share.

use crate::{Scalar, TexelFormat};

/// How a component's bits stand for its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The bits of each component, from the lowest.
    pub widths: &'static [u32],
    pub number: Number,
}

const ALL: &[Number] = {
    use Number::*;
    &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float]
};
const FIXED: &[Number] = ALL.split_at(6).0;
const WIDE: &[Number] = ALL.split_at(4).1;

/// Formats are numbered from 1, in this order.
const LAYOUTS: [(&[u32], &[Number]); 14] = [
    (&[8], FIXED),
    (&[16], ALL),
    (&[8, 8], FIXED),
    (&[32], WIDE),
    (&[16, 16], ALL),
    (&[11, 11, 10], ALL),
    (&[10, 11, 11], ALL),
    (&[2, 10, 10, 10], FIXED),
    (&[10, 10, 10, 2], FIXED),
    (&[8, 8, 8, 8], FIXED),
    (&[32, 32], WIDE),
    (&[16, 16, 16, 16], ALL),
    (&[32, 32, 32], WIDE),
    (&[32, 32, 32, 32], WIDE),
];

impl Format {
    /// `None` for 0, which is no format, and for those that only images have.
    pub fn from_number(number: u32) -> Option<Self> {
        let mut all = LAYOUTS.iter().flat_map(|&(widths, numbers)| {
            numbers.iter().map(move |&number| Self { widths, number })
        });
        all.nth(number.checked_sub(1)? as usize)
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    pub fn scalar(self) -> Scalar {
        match self.number {
            Number::Uint => Scalar::Uint,
            Number::Sint => Scalar::Sint,
            _ => Scalar::Float,
        }
    }

    /// Its name in SPIR-V, if a storage image can have it.
    pub fn texel(self) -> Option<TexelFormat> {
        use TexelFormat::*;
        let by_count = match (self.widths, self.number) {
            ([11, 11, 10], Number::Float) => return Some(R11fG11fB10f),
            ([10, 10, 10, 2], Number::Unorm) => return Some(Rgb10A2),
            ([10, 10, 10, 2], Number::Uint) => return Some(Rgb10A2ui),
            ([8, ..], Number::Unorm) => [R8, Rg8, Rgba8],
            ([8, ..], Number::Snorm) => [R8Snorm, Rg8Snorm, Rgba8Snorm],
            ([8, ..], Number::Uint) => [R8ui, Rg8ui, Rgba8ui],
            ([8, ..], Number::Sint) => [R8i, Rg8i, Rgba8i],
            ([16, ..], Number::Unorm) => [R16, Rg16, Rgba16],
            ([16, ..], Number::Snorm) => [R16Snorm, Rg16Snorm, Rgba16Snorm],
            ([16, ..], Number::Uint) => [R16ui, Rg16ui, Rgba16ui],
            ([16, ..], Number::Sint) => [R16i, Rg16i, Rgba16i],
            ([16, ..], Number::Float) => [R16f, Rg16f, Rgba16f],
            ([32, ..], Number::Uint) => [R32ui, Rg32ui, Rgba32ui],
            ([32, ..], Number::Sint) => [R32i, Rg32i, Rgba32i],
            ([32, ..], Number::Float) => [R32f, Rg32f, Rgba32f],
            _ => return None,
        };
        let count = self.widths.len();
        count.is_power_of_two().then(|| by_count[count.ilog2() as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_have_the_hardwares_numbers() {
        use TexelFormat::*;
        let texel = |number| Format::from_number(number).and_then(Format::texel);
        let known = [(1, R8), (20, R32ui), (29, Rg16f), (36, R11fG11fB10f), (50, Rgb10A2)];
        for (number, format) in known.into_iter().chain([(56, Rgba8), (77, Rgba32f)]) {
            assert_eq!(texel(number), Some(format));
        }
        assert_eq!([0, 74, 78].map(texel), [None; 3]);
    }
}
