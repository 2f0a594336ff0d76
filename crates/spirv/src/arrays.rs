//! Arrays of descriptors, and the `NonUniform` decoration.

use rspirv::spirv::{Capability, Decoration, Op as Spv, Word};
use shaderd_guest::{Count, Descriptor, Dimension, Scalar};
use shaderd_ir::{Op, Type, Value};

use crate::body::{Ids, Writer};
use crate::resources::Declared;

/// The way to one resource.
pub(crate) struct Reach {
    pub resource: Declared,
    /// The start of an access chain: the variable, and an index if that is an array.
    pub path: Ids,
    pub is_non_uniform: bool,
}

impl Writer<'_, '_> {
    /// The type of a variable with `count` descriptors of type `one`.
    pub fn descriptor_array(&mut self, one: Word, count: Count) -> Word {
        match count {
            Count::ONE => one,
            Count::Fixed(length) => self.declare.array(one, length),
            Count::Unbounded => {
                self.declare.capability(Capability::RuntimeDescriptorArray);
                self.declare.other_type(Spv::TypeRuntimeArray, [one])
            }
        }
    }

    /// The resource that is an instruction's operand.
    pub fn reach(&mut self, user: Value, operand: usize) -> Reach {
        let (function, resource) = (self.function, self.resource(user, operand));
        let handle = function.operands(user)[operand];
        let path = Ids::from_slice(&[resource.variable]);
        let mut reach = Reach { resource, path, is_non_uniform: false };
        let &[index] = function.operands(handle) else { return reach };

        let mut id = self.operand(handle, 0);
        let descriptor = self.module.resources[function.resource(handle)].descriptor();
        if let (None, Some(descriptor)) = (function.bits(index), descriptor) {
            let [dynamic, non_uniform] = capabilities(descriptor);
            self.declare.capability(dynamic);
            reach.is_non_uniform = function[handle].op == Op::NonUniformElement;
            if reach.is_non_uniform {
                self.declare.capability(Capability::ShaderNonUniform);
                self.declare.capability(non_uniform);
                // A copy leaves the value's other uses undecorated.
                let word = self.declare.ty(Type::B32, Scalar::Uint);
                id = self.compute_marked(Spv::CopyObject, word, &[id], true);
            }
        }
        reach.path.push(id);
        reach
    }

    /// A pointer to the whole buffer, image or sampler.
    pub fn descriptor_pointer(&mut self, reach: &Reach) -> Word {
        if let [variable] = reach.path[..] {
            return variable;
        }
        let pointer_type = self.declare.pointer(reach.resource.class, reach.resource.whole);
        self.compute_marked(Spv::AccessChain, pointer_type, &reach.path, reach.is_non_uniform)
    }

    /// Like [`Self::compute`], for a result that may differ between invocations.
    pub fn compute_marked(
        &mut self,
        op: Spv,
        ty: Word,
        ids: &[Word],
        is_non_uniform: bool,
    ) -> Word {
        let id = self.compute(op, ty, ids);
        if is_non_uniform {
            self.declare.decorate(id, Decoration::NonUniform, None);
        }
        id
    }
}

/// What a variable index needs, and what a non-uniform one needs besides.
fn capabilities(descriptor: Descriptor) -> [Capability; 2] {
    use Capability::*;
    match descriptor {
        Descriptor::UniformBuffer { .. } => {
            [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing]
        }
        Descriptor::StorageBuffer => {
            [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing]
        }
        Descriptor::SampledImage { shape } if shape.dimension == Dimension::Buffer => {
            [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing]
        }
        Descriptor::StorageImage { shape, .. } if shape.dimension == Dimension::Buffer => {
            [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing]
        }
        Descriptor::SampledImage { .. } | Descriptor::Sampler => {
            [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing]
        }
        Descriptor::StorageImage { .. } => {
            [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing]
        }
    }
}
