//! Texel access, sampling and image queries.

use rspirv::spirv::{Capability, ImageOperands, Op as Spv, Scope, StorageClass, Word};
use shaderd_guest::{ImageShape, Scalar};
use shaderd_ir::{Inst, Op, Type, Value};

use crate::body::{Ids, Writer};

impl Writer<'_, '_> {
    pub fn texel_access(&mut self, value: Value, shape: ImageShape) {
        match self.function[value].op {
            Op::Size => return self.image_query(value),
            Op::Atomic => return self.texel_atomic(value, shape.scalar),
            _ => {}
        }
        let mut ids = Ids::from_slice(&[self.load_handle(value, 0).0, self.operand(value, 1)]);
        match self.function[value].op {
            _ if self.has_long_texels(value) => self.long_texel_access(value, &ids),
            Op::Store => {
                ids.push(self.operand_for(value, 2, shape.scalar));
                self.perform(Spv::ImageWrite, &ids);
            }
            Op::Load => self.define_texel(value, shape.scalar, Spv::ImageRead, &ids),
            _ => {
                let [level, sample] = [2, 3].map(|index| self.optional_operand(value, index));
                add_options(
                    &mut ids,
                    &[(ImageOperands::LOD, level), (ImageOperands::SAMPLE, sample)],
                );
                self.define_texel(value, shape.scalar, Spv::ImageFetch, &ids);
            }
        }
    }

    fn texel_atomic(&mut self, value: Value, scalar: Scalar) {
        let is_long = self.has_long_texels(value);
        let texel = if is_long { self.declare.long() } else { self.declare.ty(Type::B32, scalar) };
        let pointer_type = self.declare.pointer(StorageClass::Image, texel);
        let reach = self.reach(value, 0);
        let ids = [self.descriptor_pointer(&reach), self.operand(value, 1), self.declare.word(0)];
        let pointer =
            self.compute_marked(Spv::ImageTexelPointer, pointer_type, &ids, reach.is_non_uniform);
        match is_long {
            true => self.long_access(value, pointer, StorageClass::Image),
            false => self.atomic(
                value,
                pointer,
                Scope::Device,
                (scalar != Scalar::Uint).then_some(texel),
            ),
        }
    }

    pub fn image_query(&mut self, value: Value) {
        self.declare.capability(Capability::ImageQuery);
        let mut ids = Ids::from_slice(&[self.load_handle(value, 0).0]);
        ids.extend(self.optional_operand(value, 1));
        let query = match self.function[value].op {
            Op::Levels => Spv::ImageQueryLevels,
            Op::Samples => Spv::ImageQuerySamples,
            _ if ids.len() == 2 => Spv::ImageQuerySizeLod,
            _ => Spv::ImageQuerySize,
        };
        self.define(value, query, &ids);
    }

    /// `Sample`, `Gather` and `QueryLod`, whose operands start alike.
    pub fn sample(&mut self, value: Value) {
        let Inst { op, imm, .. } = self.function[value];
        let image_type = self.resource(value, 0).element;
        let pair_type = self.declare.other_type(Spv::TypeSampledImage, [image_type]);
        let [image, sampler] = [0, 1].map(|index| self.load_handle(value, index));
        let mut ids = Ids::from_slice(&[
            self.compute_marked(
                Spv::SampledImage,
                pair_type,
                &[image.0, sampler.0],
                image.1 || sampler.1,
            ),
            self.operand(value, 2),
        ]);
        if op == Op::QueryLod {
            self.declare.capability(Capability::ImageQuery);
            self.define(value, Spv::ImageQueryLod, &ids);
            return;
        }

        let [reference, level, bias, along_x, along_y, least_level] =
            [4, 5, 6, 7, 8, 9].map(|index| self.optional_operand(value, index));
        if least_level.is_some() {
            self.declare.capability(Capability::MinLod);
        }
        let instruction = match (op, reference.is_some(), level.or(along_x).is_some()) {
            (Op::Gather, false, _) => Spv::ImageGather,
            (Op::Gather, true, _) => Spv::ImageDrefGather,
            (_, false, false) => Spv::ImageSampleImplicitLod,
            (_, false, true) => Spv::ImageSampleExplicitLod,
            (_, true, false) => Spv::ImageSampleDrefImplicitLod,
            (_, true, true) => Spv::ImageSampleDrefExplicitLod,
        };
        ids.extend(
            reference.or_else(|| (op == Op::Gather).then(|| self.declare.word(imm as Word & 3))),
        );
        let options = [
            (ImageOperands::BIAS, bias),
            (ImageOperands::LOD, level),
            (ImageOperands::GRAD, along_x),
            (ImageOperands::GRAD, along_y),
            self.texel_offset(value),
            (ImageOperands::MIN_LOD, least_level),
        ];
        add_options(&mut ids, &options);
        let image = &self.module.resources[self.function.accessed(value)];
        self.define_texel(
            value,
            image.image_shape().map_or(Scalar::Float, |shape| shape.scalar),
            instruction,
            &ids,
        );
    }

    fn texel_offset(&mut self, value: Value) -> (ImageOperands, Option<Word>) {
        let Some(offset) = self.function.operands(value)[3].present() else {
            return (ImageOperands::NONE, None);
        };
        let Some(components) = self.constant_components(offset) else {
            self.declare.capability(Capability::ImageGatherExtended);
            return (ImageOperands::OFFSET, Some(self.operand_for(value, 3, Scalar::Sint)));
        };
        let constant = match components[..] {
            [bits] => self.declare.constant(Type::B32, Scalar::Sint, bits),
            _ => self.declare.constant_vector(self.function[offset].ty, Scalar::Sint, &components),
        };
        (ImageOperands::CONST_OFFSET, Some(constant))
    }

    /// Loads the image or sampler that is an instruction's operand, and says if it is non-uniform.
    fn load_handle(&mut self, user: Value, index: usize) -> (Word, bool) {
        let reach = self.reach(user, index);
        let (pointer, ty) = (self.descriptor_pointer(&reach), reach.resource.element);
        (self.compute_marked(Spv::Load, ty, &[pointer], reach.is_non_uniform), reach.is_non_uniform)
    }
}

/// Appends the mask and operands of the options that are present. They must be in the mask's order.
fn add_options(ids: &mut Ids, options: &[(ImageOperands, Option<Word>)]) {
    let mask: ImageOperands =
        options.iter().filter(|(_, id)| id.is_some()).map(|&(bit, _)| bit).collect();
    if !mask.is_empty() {
        ids.push(mask.bits());
        ids.extend(options.iter().filter_map(|&(_, id)| id));
    }
}
