//! Integers of 64 bits in memory. The IR has them as two words.

use rspirv::spirv::{Capability, Op as Spv, Scope, StorageClass, Word};
use shaderd_guest::{Descriptor, Feature, Scalar, TexelFormat};
use shaderd_ir::{Op, Type, Value};

use crate::body::Writer;

impl Writer<'_, '_> {
    /// Whether a load, a store or an atomic sees its buffer or array as longs.
    pub fn is_long_access(&self, access: Value) -> bool {
        let data = if self.function[access].op == Op::Store {
            self.function.operands(access)[2]
        } else {
            access
        };
        self.function[data].ty == Type::Vec2
            && matches!(self.function[access].op, Op::Load | Op::Store | Op::Atomic)
    }

    pub fn has_long_texels(&self, access: Value) -> bool {
        let image = &self.module.resources[self.function.accessed(access)];
        matches!(
            image.descriptor(),
            Some(Descriptor::StorageImage { format: Some(TexelFormat::R64ui), .. })
        )
    }

    /// Two words as a long. A bitcast would do, but lavapipe crashes on one with subgroups of 16.
    pub fn join_words(&mut self, words: Word) -> Word {
        let (word, long) = (self.declare.ty(Type::B32, Scalar::Uint), self.declare.long());
        let [low, high] = [0, 1].map(|index| {
            let part = self.compute(Spv::CompositeExtract, word, &[words, index]);
            self.compute(Spv::UConvert, long, &[part])
        });
        let operands = [high, self.declare.word(32)];
        let high = self.compute(Spv::ShiftLeftLogical, long, &operands);
        self.compute(Spv::IAdd, long, &[high, low])
    }

    /// The index of the long at the word that an access names.
    pub fn long_address(&mut self, access: Value) -> Word {
        let (word, operands) = (
            self.declare.ty(Type::B32, Scalar::Uint),
            [self.operand(access, 1), self.declare.word(1)],
        );
        self.compute(Spv::ShiftRightLogical, word, &operands)
    }

    pub fn long_access(&mut self, access: Value, pointer: Word, class: StorageClass) {
        match self.function[access].op {
            Op::Store => {
                let words = self.operand(access, 2);
                let data = self.join_words(words);
                self.perform(Spv::Store, &[pointer, data]);
            }
            Op::Load => {
                let long = self.declare.long();
                let data = self.compute(Spv::Load, long, &[pointer]);
                self.define(access, Spv::Bitcast, &[data]);
            }
            _ => {
                let (scope, feature) = match class {
                    StorageClass::Workgroup => (Scope::Workgroup, Feature::SharedAtomics64),
                    StorageClass::Image => (Scope::Device, Feature::ImageAtomics64),
                    _ => (Scope::Device, Feature::BufferAtomics64),
                };
                self.declare.features |= feature;
                self.declare.capability(Capability::Int64Atomics);
                let long = self.declare.long();
                self.atomic(access, pointer, scope, Some(long));
            }
        }
    }

    /// A load or a store, whose first two `ids` are the image and the address. A texel's two words
    /// are its first two components.
    pub fn long_texel_access(&mut self, access: Value, ids: &[Word]) {
        let (long, pair) = (self.declare.long(), self.declare.ty(Type::Vec2, Scalar::Uint));
        let texel = self.declare.other_type(Spv::TypeVector, [long, 4]);
        if self.function[access].op == Op::Store {
            let words = self.operand(access, 2);
            let data = self.join_words(words);
            let data = self.compute(Spv::CompositeConstruct, texel, &[data; 4]);
            return self.perform(Spv::ImageWrite, &[ids[0], ids[1], data]);
        }
        let [zero, one] = [0, 1].map(|word| self.declare.word(word));
        if self.function[access].is_probe() {
            // No feature that a client states covers sparse images of longs.
            self.define(access, Spv::CopyObject, &[zero]);
            return;
        }
        let data = self.compute(Spv::ImageRead, texel, ids);
        let data = self.compute(Spv::CompositeExtract, long, &[data, 0]);
        let words = self.compute(Spv::Bitcast, pair, &[data]);
        self.define(access, Spv::CompositeConstruct, &[words, zero, one]);
    }
}
