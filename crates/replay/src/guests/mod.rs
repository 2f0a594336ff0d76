//! What an emulator knows of its guest's state. Each guest has a module.

mod d3d;
mod d3d9;
mod input_layout;
mod maxwell;
mod rdna2;

use std::ops::Range;

use anyhow::Result;
use shaderd_client::Supply;
use shaderd_guest::{Binding, Guest, Question, RuntimeValue, Shader, Stage, VertexInput};

use crate::corpus::{Case, Format, Sampler};

/// The guest's state at the draw or dispatch.
pub trait Machine {
    /// A shader with as much of its code as the first request carries.
    fn first_window(&self, whole: Shader) -> Shader {
        whole
    }

    /// Answers one of the daemon's questions.
    fn answer(&self, stage: Stage, question: &Question) -> Option<Supply>;

    /// What the guest has at a recipe's [`Binding::source`].
    fn resource(&self, stage: Stage, binding: &Binding) -> Result<Resource>;

    /// What the guest has for each descriptor of a binding.
    fn resources(&self, stage: Stage, binding: &Binding) -> Result<Vec<Resource>> {
        Ok(vec![self.resource(stage, binding)?])
    }

    /// What each slot of a descriptor heap holds, if it can be seen as the binding sees it.
    fn heap(&self, _: Stage, _: &Binding) -> Result<Vec<Option<Resource>>> {
        anyhow::bail!("the guest has no descriptor heaps")
    }

    /// Where a recipe's vertex input lies in each vertex.
    fn attribute(&self, input: &VertexInput) -> Result<Attribute>;

    /// The bits of a private datum, if it is not what a plain draw gives it.
    fn runtime_value(&self, _: RuntimeValue) -> Option<u32> {
        None
    }

    /// As seen with the first row on top.
    fn front_is_counter_clockwise(&self) -> bool;

    /// Pixels to move the viewport right and down by, so that the guest's pixel centres are Vulkan's.
    fn viewport_offset(&self) -> f32 {
        0.0
    }
}

/// Something to bind. Names are those of the corpus's inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A byte range of a buffer. With a format, a texel buffer.
    Buffer {
        name: String,
        range: Range<u64>,
        format: Option<Format>,
    },
    /// A buffer of its own with these contents.
    Words(Vec<u32>),
    /// One buffer with these words, and then the whole of each named buffer.
    Joined {
        header: Vec<u32>,
        names: Vec<String>,
    },
    /// All levels of an image, and one layer or all of them.
    Image {
        name: String,
        layer: Option<u32>,
    },
    Sampler(Sampler),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub offset: u32,
    pub format: Format,
}

pub fn load(case: &Case) -> Result<Box<dyn Machine + '_>> {
    match case.guest {
        Guest::D3d if d3d9::Direct3d9::runs(case)? => Ok(Box::new(d3d9::Direct3d9::load(case)?)),
        Guest::D3d | Guest::Dxil => Ok(Box::new(d3d::Direct3d::load(case)?)),
        Guest::Maxwell => Ok(Box::new(maxwell::Maxwell::load(case)?)),
        Guest::Rdna2 => Ok(Box::new(rdna2::Rdna2::load(case)?)),
    }
}
