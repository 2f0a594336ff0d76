//! A module, and how to run it.

use std::ffi::c_char;
use std::ptr;

use shaderd_guest::{
    Binding, ColorOutput, Count, Descriptor, Digest, Dimension, Module, PrivateWord, Recipe,
    VertexInput,
};

use crate::enums::{
    Numbered, shaderd_dimension, shaderd_feature, shaderd_runtime_value, shaderd_scalar,
    shaderd_stage, shaderd_texel_format,
};
use crate::output::Arena;
use crate::source::shaderd_source;

/// The numbers are those of `VkDescriptorType`.
#[repr(u32)]
pub enum shaderd_descriptor_type {
    SHADERD_DESCRIPTOR_SAMPLER = 0,
    SHADERD_DESCRIPTOR_SAMPLED_IMAGE = 2,
    SHADERD_DESCRIPTOR_STORAGE_IMAGE = 3,
    SHADERD_DESCRIPTOR_UNIFORM_TEXEL_BUFFER = 4,
    SHADERD_DESCRIPTOR_STORAGE_TEXEL_BUFFER = 5,
    SHADERD_DESCRIPTOR_UNIFORM_BUFFER = 6,
    SHADERD_DESCRIPTOR_STORAGE_BUFFER = 7,
}

/// As `shaderd_binding::count`: as many as you like.
pub const SHADERD_UNBOUNDED: u32 = 0xffff_ffff;

/// A guest resource, and where the module expects it. Fields that do not apply are zero.
#[repr(C)]
pub struct shaderd_binding {
    pub set: u32,
    pub binding: u32,
    pub descriptor_type: shaderd_descriptor_type,
    /// More than 1 makes an array, whose element `n` is the slot `n` after the source's.
    pub count: u32,
    /// The module reads up to this many bytes of a uniform buffer. Without
    /// `SHADERD_FEATURE_ROBUST_BUFFERS`, pad a shorter one with zeros.
    pub size: u32,
    /// Which of the guest's resources it is.
    pub source: *const shaderd_source,
    /// The view that the module expects of an image or texel buffer.
    pub dimension: shaderd_dimension,
    pub scalar: shaderd_scalar,
    /// If it is not zero, the view must have exactly this format.
    pub format: shaderd_texel_format,
    pub arrayed: bool,
    pub multisampled: bool,
    pub read: bool,
    pub written: bool,
}

#[repr(C)]
pub struct shaderd_vertex_input {
    pub location: u32,
    /// The attribute's format must give this.
    pub scalar: shaderd_scalar,
    /// How a Direct3D input layout names the attribute, in any letter case. `NULL` for a console,
    /// whose attribute has the number of its location.
    pub semantic_name: *const c_char,
    pub semantic_index: u32,
}

#[repr(C)]
pub struct shaderd_color_output {
    pub location: u32,
    /// The attachment's format must take this.
    pub scalar: shaderd_scalar,
}

/// A 32-bit push constant that you set for each draw.
#[repr(C)]
pub struct shaderd_private_word {
    /// Bytes from the start of the push constants.
    pub offset: u32,
    pub value: shaderd_runtime_value,
}

/// SPIR-V whose entry point is `main`, and its recipe, which lists only what it uses.
#[repr(C)]
pub struct shaderd_module {
    /// What to run it as.
    pub stage: shaderd_stage,
    /// If it is not zero, make the pipeline with this subgroup size.
    pub subgroup_size: u32,
    pub spirv: *const u32,
    /// In bytes, as `VkShaderModuleCreateInfo` wants it.
    pub spirv_size: usize,
    /// Of the SPIR-V: a key for your shader modules.
    pub digest: [u8; 32],
    pub bindings: *const *const shaderd_binding,
    pub binding_count: usize,
    pub vertex_inputs: *const *const shaderd_vertex_input,
    pub vertex_input_count: usize,
    pub color_outputs: *const *const shaderd_color_output,
    pub color_output_count: usize,
    pub private_words: *const *const shaderd_private_word,
    pub private_word_count: usize,
    /// Those of your host's features that it uses.
    pub features: *const shaderd_feature,
    pub feature_count: usize,
    /// Zero but for compute.
    pub workgroup_size: [u32; 3],
    /// It writes a position whose y points up: draw with a viewport of negative height.
    pub y_up: bool,
    /// It reads lanes of the guest's wave that the host may not run, so its results may differ from
    /// the guest's.
    pub inexact: bool,
}

// Each struct is taken apart in full, so that a new field cannot be forgotten.
pub fn module(Module { stage, spirv, recipe }: &Module, arena: &mut Arena) -> shaderd_module {
    let Recipe {
        bindings,
        vertex_inputs,
        color_outputs,
        private_data,
        features,
        subgroup_size,
        workgroup_size,
        y_up,
        inexact,
    } = recipe;
    let (bindings, binding_count) = arena.list(bindings, binding);
    let (vertex_inputs, vertex_input_count) = arena.list(vertex_inputs, vertex_input);
    let (color_outputs, color_output_count) =
        arena.list(color_outputs, |&ColorOutput { location, scalar }, _| shaderd_color_output {
            location,
            scalar: scalar.number(),
        });
    let (private_words, private_word_count) =
        arena.list(private_data, |&PrivateWord { offset, value }, _| shaderd_private_word {
            offset,
            value: value.number(),
        });
    shaderd_module {
        stage: stage.number(),
        subgroup_size: subgroup_size.unwrap_or(0),
        spirv: arena.bytes(spirv).data.cast(),
        spirv_size: spirv.len(),
        digest: Digest::of(spirv).0,
        bindings,
        binding_count,
        vertex_inputs,
        vertex_input_count,
        color_outputs,
        color_output_count,
        private_words,
        private_word_count,
        features: arena.array(features.iter().map(Numbered::number).collect()),
        feature_count: features.len(),
        workgroup_size: workgroup_size.unwrap_or_default(),
        y_up: *y_up,
        inexact: *inexact,
    }
}

fn binding(binding: &Binding, arena: &mut Arena) -> shaderd_binding {
    use shaderd_descriptor_type::*;
    let &Binding { at, ref source, descriptor, count, read, written } = binding;
    let (descriptor_type, size, shape, format) = match descriptor {
        Descriptor::Sampler => (SHADERD_DESCRIPTOR_SAMPLER, 0, None, None),
        Descriptor::UniformBuffer { size } => (SHADERD_DESCRIPTOR_UNIFORM_BUFFER, size, None, None),
        Descriptor::StorageBuffer => (SHADERD_DESCRIPTOR_STORAGE_BUFFER, 0, None, None),
        Descriptor::SampledImage { shape } => match shape.dimension {
            Dimension::Buffer => (SHADERD_DESCRIPTOR_UNIFORM_TEXEL_BUFFER, 0, Some(shape), None),
            _ => (SHADERD_DESCRIPTOR_SAMPLED_IMAGE, 0, Some(shape), None),
        },
        Descriptor::StorageImage { shape, format } => match shape.dimension {
            Dimension::Buffer => (SHADERD_DESCRIPTOR_STORAGE_TEXEL_BUFFER, 0, Some(shape), format),
            _ => (SHADERD_DESCRIPTOR_STORAGE_IMAGE, 0, Some(shape), format),
        },
    };
    shaderd_binding {
        set: at.set,
        binding: at.binding,
        descriptor_type,
        count: match count {
            Count::Fixed(count) => count,
            Count::Unbounded => SHADERD_UNBOUNDED,
        },
        size,
        source: arena.one(source.into()),
        dimension: shape.map_or(0, |shape| shape.dimension.number()),
        scalar: shape.map_or(0, |shape| shape.scalar.number()),
        format: format.map_or(0, Numbered::number),
        arrayed: shape.is_some_and(|shape| shape.arrayed),
        multisampled: shape.is_some_and(|shape| shape.multisampled),
        read,
        written,
    }
}

fn vertex_input(input: &VertexInput, arena: &mut Arena) -> shaderd_vertex_input {
    let VertexInput { location, scalar, semantic } = input;
    shaderd_vertex_input {
        location: *location,
        scalar: scalar.number(),
        semantic_name: semantic.as_ref().map_or(ptr::null(), |it| arena.text(&it.name)),
        semantic_index: semantic.as_ref().map_or(0, |semantic| semantic.index),
    }
}
