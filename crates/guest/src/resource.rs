//! How guest resources are named and described.

use std::fmt;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::{Descriptor, Expression};

/// A family of resources that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Direct3D's `b` registers.
    ConstantBuffer,
    /// Direct3D's `s` registers.
    Sampler,
    /// Textures and buffers that cannot be written: Direct3D's `t` registers.
    ReadOnly,
    /// Images and buffers that can: Direct3D's `u` registers.
    ReadWrite,
    /// The hidden counter of the `ReadWrite` slot with the same index.
    Counter,
    /// A slot of Direct3D 12's descriptor heaps. The space is a [`HeapView`].
    Heap,
}

/// What the slots of a descriptor heap are seen as. The first is of the sampler heap, and the rest
/// of the resource heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum HeapView {
    Sampler,
    UniformBuffer,
    StorageBuffer,
    UniformTexelBuffer,
    StorageTexelBuffer,
    SampledImage,
    StorageImage,
    /// The hidden counter of a storage buffer.
    Counter,
}

impl HeapView {
    pub fn of(descriptor: Descriptor) -> Self {
        let is_buffer = |shape: ImageShape| shape.dimension == Dimension::Buffer;
        match descriptor {
            Descriptor::Sampler => Self::Sampler,
            Descriptor::UniformBuffer { .. } => Self::UniformBuffer,
            Descriptor::StorageBuffer => Self::StorageBuffer,
            Descriptor::SampledImage { shape } if is_buffer(shape) => Self::UniformTexelBuffer,
            Descriptor::StorageImage { shape, .. } if is_buffer(shape) => Self::StorageTexelBuffer,
            Descriptor::SampledImage { .. } => Self::SampledImage,
            Descriptor::StorageImage { .. } => Self::StorageImage,
        }
    }

    /// The heap's first slot, seen so.
    pub fn slot(self) -> Slot {
        Slot { class: Class::Heap, space: self as u32, index: 0 }
    }
}

/// A resource's place in its stage's numbering, which a layout maps to a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Slot {
    pub class: Class,
    pub space: u32,
    pub index: u32,
}

impl Slot {
    /// A slot of space 0.
    pub const fn new(class: Class, index: u32) -> Self {
        Self { class, space: 0, index }
    }

    pub fn heap_view(self) -> Option<HeapView> {
        HeapView::VARIANTS.get(self.space as usize).copied().filter(|_| self.class == Class::Heap)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(view) = self.heap_view() {
            return write!(f, "heap slot {} as a {view}", self.index);
        }
        let prefix = match self.class {
            Class::ConstantBuffer => "b",
            Class::Sampler => "s",
            Class::ReadOnly => "t",
            Class::ReadWrite => "u",
            Class::Counter => "counter of u",
            Class::Heap => "heap slot ",
        };
        write!(f, "{prefix}{}", self.index)?;
        if self.space != 0 {
            write!(f, " in space {}", self.space)?;
        }
        Ok(())
    }
}

/// How the client finds a resource in the guest's state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Whatever the guest has bound there.
    Slot(Slot),
    /// The words of a descriptor, handle or pointer.
    Expression(Expression),
    /// Guest memory, by four words: the halves of an address, and the least and the most bytes that
    /// may be bound from there.
    Memory(Expression),
    /// No resource of the guest's: a buffer that the client fills with these words.
    Words(Expression),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slot(slot) => slot.fmt(f),
            Self::Expression(expression) => expression.fmt(f),
            Self::Memory(expression) => write!(f, "the memory at {expression}"),
            Self::Words(expression) => write!(f, "the words {expression}"),
        }
    }
}

/// How a shader reads a 32-bit component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Float,
    Sint,
    Uint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
pub enum Dimension {
    #[serde(rename = "buffer")]
    #[strum(serialize = "buffer")]
    Buffer,
    #[serde(rename = "1d")]
    #[strum(serialize = "1d")]
    D1,
    #[serde(rename = "2d")]
    #[strum(serialize = "2d")]
    D2,
    #[serde(rename = "3d")]
    #[strum(serialize = "3d")]
    D3,
    #[serde(rename = "cube")]
    #[strum(serialize = "cube")]
    Cube,
}

/// All that a shader needs to know of an image or texel buffer, bar its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ImageShape {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    pub scalar: Scalar,
}

/// A buffer descriptor without its address and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct BufferShape {
    pub stride: u32,
    /// How it is addressed: bits 29:28 and 23:21 of an RDNA2 descriptor's last word, and bit 31 of
    /// its second, each in its place.
    pub mode: u32,
}

/// The format of a storage image, named as in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum TexelFormat {
    Rgba32f, Rg32f, R32f, Rgba16f, Rg16f, R16f, R11fG11fB10f,
    Rgba16, Rg16, R16, Rgba8, Rg8, R8, Rgb10A2,
    Rgba16Snorm, Rg16Snorm, R16Snorm, Rgba8Snorm, Rg8Snorm, R8Snorm,
    Rgba32i, Rg32i, R32i, Rgba16i, Rg16i, R16i, Rgba8i, Rg8i, R8i,
    Rgba32ui, Rg32ui, R32ui, Rgba16ui, Rg16ui, R16ui, Rgba8ui, Rg8ui, R8ui, Rgb10A2ui,
    /// Its texels are read and written as two words.
    R64ui,
}

impl TexelFormat {
    /// The format of one 32-bit component.
    pub fn single(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Float => Self::R32f,
            Scalar::Sint => Self::R32i,
            Scalar::Uint => Self::R32ui,
        }
    }

    pub fn scalar(self) -> Scalar {
        use TexelFormat::*;
        match self {
            Rgba32i | Rg32i | R32i | Rgba16i | Rg16i | R16i | Rgba8i | Rg8i | R8i => Scalar::Sint,
            Rgba32ui | Rg32ui | R32ui | Rgba16ui | Rg16ui | R16ui | Rgba8ui | Rg8ui | R8ui
            | Rgb10A2ui | R64ui => Scalar::Uint,
            _ => Scalar::Float,
        }
    }
}
