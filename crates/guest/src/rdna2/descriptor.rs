//! The hardware's descriptors, and what of each a translation may depend on.

use super::{Format, field};
use crate::{BufferShape, Dimension, ImageShape, Scalar};

/// A V#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor(pub [u32; 4]);

/// A T#. The short form has zeros for its last four words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescriptor(pub [u32; 8]);

/// An S#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerDescriptor(pub [u32; 4]);

impl BufferDescriptor {
    pub fn shape(self) -> BufferShape {
        let [_, high, _, flags] = self.0;
        BufferShape { stride: field(high, 16, 14), mode: flags & 0x30e0_0000 | high & 1 << 31 }
    }

    pub fn format(self) -> u32 {
        field(self.0[3], 12, 7)
    }

    pub fn swizzle(self) -> u32 {
        field(self.0[3], 0, 12)
    }
}

impl ImageDescriptor {
    pub fn address(self) -> u64 {
        (u64::from(field(self.0[1], 0, 8)) << 32 | u64::from(self.0[0])) << 8
    }

    pub fn format(self) -> u32 {
        field(self.0[1], 20, 9)
    }

    pub fn swizzle(self) -> u32 {
        field(self.0[3], 0, 12)
    }

    /// A descriptor that is no image's, such as a null one, counts as a plain 2D image's.
    pub fn shape(self) -> ImageShape {
        let (first_layer, last_layer) = (field(self.0[4], 16, 13), field(self.0[4], 0, 13));
        let (dimension, arrayed, multisampled) = match field(self.0[3], 28, 4) {
            8 => (Dimension::D1, false, false),
            10 => (Dimension::D3, false, false),
            11 => (Dimension::Cube, last_layer >= first_layer + 6, false),
            12 => (Dimension::D1, true, false),
            13 => (Dimension::D2, true, false),
            14 => (Dimension::D2, false, true),
            15 => (Dimension::D2, true, true),
            _ => (Dimension::D2, false, false),
        };
        // The formats that only images have, such as the compressed ones, all give floats.
        let scalar = Format::from_number(self.format()).map_or(Scalar::Float, Format::scalar);
        ImageShape { dimension, arrayed, multisampled, scalar }
    }
}

impl SamplerDescriptor {
    pub fn is_normalized(self) -> bool {
        field(self.0[0], 15, 1) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffers_shape_ignores_its_address_size_and_format() {
        let vertices = BufferDescriptor([0x324f_5a00, 0x0030_000c, 12, 0x1101_4fac]);
        let moved = BufferDescriptor([0x1234_5678, 0x0030_ffff, 99, 0x1104_d204]);
        assert_eq!(vertices.shape(), BufferShape { stride: 48, mode: 0x1000_0000 });
        assert_eq!(moved.shape(), vertices.shape());
        assert_eq!((moved.format(), moved.swizzle()), (77, 0x204));
    }

    #[test]
    fn a_cube_is_an_array_if_its_view_has_more_than_six_layers() {
        let cube = |layers| ImageDescriptor([0, 21 << 20, 0, 11 << 28, layers, 0, 0, 0]).shape();
        assert_eq!((cube(5).dimension, cube(5).scalar), (Dimension::Cube, Scalar::Sint));
        assert_eq!([5, 11, 6 << 16 | 11].map(|layers| cube(layers).arrayed), [false, true, false]);
    }
}
