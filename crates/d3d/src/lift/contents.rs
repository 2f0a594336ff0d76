//! What a declaration says that a register holds, and the descriptor for it.

use shaderd_direct3d::views::{self, Contents, MAX_STRIDE};
use shaderd_guest::{Class, Count, Descriptor, Dimension, Failure, ImageShape, Scalar, Slot};

use super::Lifted;

use crate::decode::{Operand, ViewKind};

/// Of a resource that only an instruction describes.
pub(super) fn read_only(kind: ViewKind) -> Lifted<(Contents, Descriptor)> {
    match kind.dimension {
        ViewKind::RAW => Ok((Contents::Raw, Descriptor::StorageBuffer)),
        ViewKind::STRUCTURED => {
            Ok((structured(kind.stride.into(), MAX_STRIDE)?, Descriptor::StorageBuffer))
        }
        _ => texels(kind, false),
    }
}

pub(super) fn texels(kind: ViewKind, writable: bool) -> Lifted<(Contents, Descriptor)> {
    Ok(views::texels(image_shape(kind, writable)?, writable))
}

/// The first slot and the length of a range of Shader Model 5.1.
pub(super) fn range(class: Class, operand: &Operand, space: u32) -> Lifted<(Slot, Count)> {
    let [_, first, last] = operand.indices.map(|index| index.offset);
    let count = match last.checked_sub(first) {
        None => return Err(Failure::malformed(format!("the range {first} to {last} is empty"))),
        Some(_) if last == u32::MAX => Count::Unbounded,
        Some(steps) => Count::Fixed(steps + 1),
    };
    Ok((Slot { class, space, index: first }, count))
}

pub(super) fn structured(stride: u32, max: u32) -> Lifted<Contents> {
    if stride == 0 || stride > max || !stride.is_multiple_of(4) {
        return Err(Failure::malformed(format!(
            "the stride {stride} is not a multiple of 4 from 4 to {max}"
        )));
    }
    Ok(Contents::Structured { stride })
}

fn image_shape(
    ViewKind { dimension, return_type, .. }: ViewKind,
    writable: bool,
) -> Lifted<ImageShape> {
    let (dimension, arrayed, multisampled) = match dimension {
        1 => (Dimension::Buffer, false, false),
        2 | 7 => (Dimension::D1, dimension == 7, false),
        3 | 8 => (Dimension::D2, dimension == 8, false),
        5 => (Dimension::D3, false, false),
        4 | 9 if !writable => (Dimension::D2, dimension == 9, true),
        6 | 10 if !writable => (Dimension::Cube, dimension == 10, false),
        _ => {
            return Err(Failure::malformed(format!("this view cannot have dimension {dimension}")));
        }
    };
    let scalar = match return_type {
        1 | 2 | 5 => Scalar::Float,
        3 => Scalar::Sint,
        // Mixed and double texels are read as their bits.
        4 | 6 | 7 => Scalar::Uint,
        _ => return Err(Failure::malformed(format!("unknown return type {return_type}"))),
    };
    Ok(ImageShape { dimension, arrayed, multisampled, scalar })
}
