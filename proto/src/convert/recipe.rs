use shaderd_guest::{
    Binding, ColorOutput, Count, Descriptor, Module, PrivateWord, Recipe, Semantic, VertexInput,
};

use super::enums::{Numbered, all_features, feature_numbers, named};
use super::{InvalidField, Result, each, repeated, required};
use crate::v1::{self, binding::DescriptorType};

impl From<&Module> for v1::Module {
    fn from(Module { stage, spirv, recipe }: &Module) -> Self {
        Self { stage: stage.number(), spirv: spirv.clone(), recipe: Some(recipe.into()) }
    }
}

impl TryFrom<v1::Module> for Module {
    type Error = InvalidField;

    fn try_from(v1::Module { stage, spirv, recipe }: v1::Module) -> Result<Self> {
        Ok(Self { stage: named("stage", stage)?, spirv, recipe: required("recipe", recipe)? })
    }
}

impl From<&Recipe> for v1::Recipe {
    fn from(recipe: &Recipe) -> Self {
        Self {
            bindings: each(&recipe.bindings),
            vertex_inputs: each(&recipe.vertex_inputs),
            color_outputs: each(&recipe.color_outputs),
            private_data: each(&recipe.private_data),
            features: feature_numbers(recipe.features),
            subgroup_size: recipe.subgroup_size,
            workgroup_size: recipe.workgroup_size.map(|[x, y, z]| v1::WorkgroupSize { x, y, z }),
            y_up: recipe.y_up,
            inexact: recipe.inexact,
        }
    }
}

impl TryFrom<v1::Recipe> for Recipe {
    type Error = InvalidField;

    fn try_from(recipe: v1::Recipe) -> Result<Self> {
        Ok(Self {
            bindings: repeated("bindings", recipe.bindings)?,
            vertex_inputs: repeated("vertex_inputs", recipe.vertex_inputs)?,
            color_outputs: repeated("color_outputs", recipe.color_outputs)?,
            private_data: repeated("private_data", recipe.private_data)?,
            features: all_features("features", &recipe.features)?,
            subgroup_size: recipe.subgroup_size,
            workgroup_size: recipe.workgroup_size.map(|size| [size.x, size.y, size.z]),
            y_up: recipe.y_up,
            inexact: recipe.inexact,
        })
    }
}

impl From<&Binding> for v1::Binding {
    fn from(&Binding { at, ref source, descriptor, count, read, written }: &Binding) -> Self {
        Self {
            at: Some(at.into()),
            source: Some(source.into()),
            descriptor_type: Some(descriptor.into()),
            count: match count {
                Count::Fixed(count) => count,
                Count::Unbounded => 0,
            },
            read,
            written,
        }
    }
}

impl TryFrom<v1::Binding> for Binding {
    type Error = InvalidField;

    fn try_from(binding: v1::Binding) -> Result<Self> {
        Ok(Self {
            at: binding.at.unwrap_or_default().into(),
            source: required("source", binding.source)?,
            descriptor: required("descriptor_type", binding.descriptor_type)?,
            count: if binding.count == 0 { Count::Unbounded } else { Count::Fixed(binding.count) },
            read: binding.read,
            written: binding.written,
        })
    }
}

impl From<Descriptor> for DescriptorType {
    fn from(descriptor: Descriptor) -> Self {
        match descriptor {
            Descriptor::UniformBuffer { size } => Self::UniformBuffer(v1::UniformBuffer { size }),
            Descriptor::StorageBuffer => Self::StorageBuffer(v1::StorageBuffer {}),
            Descriptor::SampledImage { ref shape } => {
                Self::SampledImage(v1::SampledImage { shape: Some(shape.into()) })
            }
            Descriptor::StorageImage { ref shape, format } => {
                let format = format.map(Numbered::number);
                Self::StorageImage(v1::StorageImage { shape: Some(shape.into()), format })
            }
            Descriptor::Sampler => Self::Sampler(v1::Sampler {}),
        }
    }
}

impl TryFrom<DescriptorType> for Descriptor {
    type Error = InvalidField;

    fn try_from(descriptor: DescriptorType) -> Result<Self> {
        Ok(match descriptor {
            DescriptorType::UniformBuffer(buffer) => Self::UniformBuffer { size: buffer.size },
            DescriptorType::StorageBuffer(_) => Self::StorageBuffer,
            DescriptorType::SampledImage(image) => {
                Self::SampledImage { shape: required("shape", image.shape)? }
            }
            DescriptorType::StorageImage(image) => Self::StorageImage {
                shape: required("shape", image.shape)?,
                format: image.format.map(|format| named("format", format)).transpose()?,
            },
            DescriptorType::Sampler(_) => Self::Sampler,
        })
    }
}

impl From<&VertexInput> for v1::VertexInput {
    fn from(input: &VertexInput) -> Self {
        let semantic =
            input.semantic.clone().map(|Semantic { name, index }| v1::Semantic { name, index });
        Self { location: input.location, scalar: input.scalar.number(), semantic }
    }
}

impl TryFrom<v1::VertexInput> for VertexInput {
    type Error = InvalidField;

    fn try_from(input: v1::VertexInput) -> Result<Self> {
        let semantic = input.semantic.map(|v1::Semantic { name, index }| Semantic { name, index });
        Ok(Self { location: input.location, scalar: named("scalar", input.scalar)?, semantic })
    }
}

impl From<&ColorOutput> for v1::ColorOutput {
    fn from(&ColorOutput { location, scalar }: &ColorOutput) -> Self {
        Self { location, scalar: scalar.number() }
    }
}

impl TryFrom<v1::ColorOutput> for ColorOutput {
    type Error = InvalidField;

    fn try_from(v1::ColorOutput { location, scalar }: v1::ColorOutput) -> Result<Self> {
        Ok(Self { location, scalar: named("scalar", scalar)? })
    }
}

impl From<&PrivateWord> for v1::PrivateWord {
    fn from(&PrivateWord { offset, value }: &PrivateWord) -> Self {
        Self { offset, value: value.number() }
    }
}

impl TryFrom<v1::PrivateWord> for PrivateWord {
    type Error = InvalidField;

    fn try_from(v1::PrivateWord { offset, value }: v1::PrivateWord) -> Result<Self> {
        Ok(Self { offset, value: named("value", value)? })
    }
}
