//! Inputs, outputs and private data.

use rspirv::spirv::{
    self, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass, Word,
};
use shaderd_guest::{ColorOutput, PrivateWord, RuntimeValue, Scalar, Stage, VertexInput};
use shaderd_ir::{BuiltIn, Inst, Interpolation, Op, Port, PortId, PortKind, Sampling, Type, Value};
use strum::VariantArray;

use crate::body::{Ids, Writer};

fn storage_class(port: &Port) -> StorageClass {
    if port.is_output { StorageClass::Output } else { StorageClass::Input }
}

impl Writer<'_, '_> {
    pub fn port_access(&mut self, value: Value) {
        let Inst { op, imm, .. } = self.function[value];
        let id = PortId::new(imm as usize);
        let port = &self.module.ports[id];
        let mut pointer = self.port_variable(id);
        let operand = self.optional_operand(value, 0);
        let dimensions = self.module.dimensions(port).count();
        if let Some(index) = operand.filter(|_| dimensions > 0) {
            let mut path = Ids::from_slice(&[pointer, index]);
            if dimensions == 2 {
                path.truncate(1);
                path.extend(self.port_indices(value));
            }
            let element = self.declare.ty(port.ty, port.scalar);
            let pointer_type = self.declare.pointer(storage_class(port), element);
            pointer = self.compute(Spv::AccessChain, pointer_type, &path);
        }
        let interpolate = match op {
            Op::InputAtCentroid => Glsl::InterpolateAtCentroid,
            Op::InputAtSample => Glsl::InterpolateAtSample,
            Op::InputAtOffset => Glsl::InterpolateAtOffset,
            Op::Input | Op::ReadOutput => {
                return self.define_from(value, port.scalar, Spv::Load, &[pointer]);
            }
            _ => {
                let data = self.operand_for(value, 1, port.scalar);
                return self.perform(Spv::Store, &[pointer, data]);
            }
        };
        self.declare.capability(Capability::InterpolationFunction);
        let mut ids =
            Ids::from_slice(&[self.declare.extended_instructions(), interpolate as Word, pointer]);
        ids.extend(operand);
        self.define(value, Spv::ExtInst, &ids);
    }

    /// The vertex and the element. The latter is left a constant where it is one.
    fn port_indices(&mut self, access: Value) -> [Word; 2] {
        let pair = self.function.operands(access)[0];
        let (word, id) = (self.declare.ty(Type::B32, Scalar::Uint), self.operand(access, 0));
        [0, 1].map(|index| {
            let part =
                (self.function[pair].op == Op::Vector).then(|| self.function.operands(pair)[index]);
            match part.and_then(|part| self.function.bits(part)) {
                Some(bits) => self.declare.word(bits as Word),
                None => self.compute(Spv::CompositeExtract, word, &[id, index as Word]),
            }
        })
    }

    /// Vulkan runs a shader once a sample only if it uses something that differs between them.
    pub fn force_sample_rate(&mut self) {
        let sample_id =
            self.module.ports.position(|port| port.kind == PortKind::BuiltIn(BuiltIn::SampleId));
        if let Some(port) = sample_id {
            let (word, variable) =
                (self.declare.ty(Type::B32, Scalar::Uint), self.port_variable(port));
            self.compute(Spv::Load, word, &[variable]);
        }
    }

    fn port_variable(&mut self, id: PortId) -> Word {
        let variable = self.ports[id].unwrap_or_else(|| self.declare_port(&self.module.ports[id]));
        *self.ports[id].insert(variable)
    }

    fn declare_port(&mut self, port: &Port) -> Word {
        let element = self.declare.ty(port.ty, port.scalar);
        let ty = self
            .module
            .dimensions(port)
            .rfold(element, |ty, length| self.declare.array(ty, length));
        let variable = self.declare.variable(storage_class(port), ty, None);
        let scalar = port.scalar;
        let location = match port.kind {
            PortKind::BuiltIn(built_in) => {
                self.decorate_built_in(variable, port, built_in);
                return variable;
            }
            PortKind::Attribute { location, ref semantic } => {
                self.recipe.vertex_inputs.push(VertexInput {
                    location,
                    scalar,
                    semantic: semantic.clone(),
                });
                location
            }
            PortKind::Color { location } => {
                self.recipe.color_outputs.push(ColorOutput { location, scalar });
                location
            }
            PortKind::SecondColor => {
                self.declare.decorate(variable, Decoration::Index, Some(1));
                0
            }
            PortKind::Patch { location, component } => {
                self.declare.decorate(variable, Decoration::Patch, None);
                self.decorate_varying(variable, component, Default::default(), Default::default());
                location
            }
            PortKind::Varying { location, component, interpolation, sampling } => {
                self.decorate_varying(variable, component, interpolation, sampling);
                location
            }
        };
        self.declare.decorate(variable, Decoration::Location, Some(location));
        variable
    }

    fn decorate_varying(
        &mut self,
        variable: Word,
        component: u32,
        interpolation: Interpolation,
        sampling: Sampling,
    ) {
        if component != 0 {
            self.declare.decorate(variable, Decoration::Component, Some(component));
        }
        match interpolation {
            Interpolation::Perspective => {}
            Interpolation::Linear => {
                self.declare.decorate(variable, Decoration::NoPerspective, None)
            }
            Interpolation::Flat => self.declare.decorate(variable, Decoration::Flat, None),
            Interpolation::PerVertex => {
                self.declare.capability(Capability::FragmentBarycentricKHR);
                self.declare.decorate(variable, Decoration::PerVertexKHR, None)
            }
        }
        match sampling {
            Sampling::Center => {}
            Sampling::Centroid => self.declare.decorate(variable, Decoration::Centroid, None),
            Sampling::Sample => {
                self.declare.capability(Capability::SampleRateShading);
                self.declare.decorate(variable, Decoration::Sample, None);
            }
        }
    }

    fn decorate_built_in(&mut self, variable: Word, port: &Port, built_in: BuiltIn) {
        let in_fragment = self.module.stage == Stage::Fragment;
        let (name, capabilities) = describe(built_in, self.module.stage);
        capabilities.iter().for_each(|&capability| self.declare.capability(capability));
        self.declare.decorate(variable, Decoration::BuiltIn, Some(name as Word));
        if in_fragment && !port.is_output && port.ty != Type::Bool && port.scalar != Scalar::Float {
            self.declare.decorate(variable, Decoration::Flat, None);
        }
        if matches!(built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
            self.declare.decorate(variable, Decoration::Patch, None);
        }
        // Games draw twice with two shaders, and test the second pass's depth for equality.
        if built_in == BuiltIn::Position && port.is_output {
            self.declare.decorate(variable, Decoration::Invariant, None);
        }
    }

    pub fn runtime_value(&mut self, value: Value) {
        let variable = self.private_data.unwrap_or_else(|| self.declare_private_data());
        let wanted = self.function[value].imm;
        let member =
            self.recipe.private_data.iter().take_while(|word| word.value as u64 != wanted).count();
        let word = self.declare.ty(Type::B32, Scalar::Uint);
        let pointer_type = self.declare.pointer(StorageClass::PushConstant, word);
        let path = [variable, self.declare.word(member as Word)];
        let pointer = self.compute(Spv::AccessChain, pointer_type, &path);
        self.define(value, Spv::Load, &[pointer]);
    }

    fn declare_private_data(&mut self) -> Word {
        let function = self.function;
        let is_used = |value: &&RuntimeValue| {
            function.placed().any(|inst| {
                (function[inst].op, function[inst].imm) == (Op::Runtime, **value as u64)
            })
        };
        let start = self.recorder.private_data_offset();
        let used = RuntimeValue::VARIANTS.iter().filter(is_used);
        self.recipe.private_data =
            used.map(|&value| PrivateWord { offset: start + value.offset(), value }).collect();

        let word = self.declare.ty(Type::B32, Scalar::Uint);
        let offsets: Vec<_> = self.recipe.private_data.iter().map(|member| member.offset).collect();
        let block = self.declare.block(word, &offsets);
        *self.private_data.insert(self.declare.variable(StorageClass::PushConstant, block, None))
    }
}

fn describe(built_in: BuiltIn, stage: Stage) -> (spirv::BuiltIn, &'static [Capability]) {
    use Capability as Needs;
    use spirv::BuiltIn as Name;
    let in_geometry = stage == Stage::Geometry;
    let in_tessellation = matches!(stage, Stage::TessControl | Stage::TessEval);
    let has_layers = in_geometry || stage == Stage::Fragment;
    match built_in {
        BuiltIn::Position => (Name::Position, &[]),
        BuiltIn::PointSize if in_geometry => (Name::PointSize, &[Needs::GeometryPointSize]),
        BuiltIn::PointSize if in_tessellation => (Name::PointSize, &[Needs::TessellationPointSize]),
        BuiltIn::PointSize => (Name::PointSize, &[]),
        BuiltIn::ClipDistance => (Name::ClipDistance, &[Needs::ClipDistance]),
        BuiltIn::CullDistance => (Name::CullDistance, &[Needs::CullDistance]),
        BuiltIn::Layer if has_layers => (Name::Layer, &[Needs::Geometry]),
        BuiltIn::Layer => (Name::Layer, &[Needs::ShaderViewportIndexLayerEXT]),
        BuiltIn::ViewportIndex if has_layers => (Name::ViewportIndex, &[Needs::MultiViewport]),
        BuiltIn::ViewportIndex => {
            (Name::ViewportIndex, &[Needs::MultiViewport, Needs::ShaderViewportIndexLayerEXT])
        }
        BuiltIn::PrimitiveId if in_tessellation => (Name::PrimitiveId, &[]),
        BuiltIn::PrimitiveId => (Name::PrimitiveId, &[Needs::Geometry]),
        BuiltIn::VertexIndex => (Name::VertexIndex, &[]),
        BuiltIn::InstanceIndex => (Name::InstanceIndex, &[]),
        BuiltIn::BaseVertex => (Name::BaseVertex, &[Needs::DrawParameters]),
        BuiltIn::BaseInstance => (Name::BaseInstance, &[Needs::DrawParameters]),
        BuiltIn::InvocationId => (Name::InvocationId, &[]),
        BuiltIn::PatchVertices => (Name::PatchVertices, &[]),
        BuiltIn::TessLevelOuter => (Name::TessLevelOuter, &[]),
        BuiltIn::TessLevelInner => (Name::TessLevelInner, &[]),
        BuiltIn::TessCoord => (Name::TessCoord, &[]),
        BuiltIn::PointCoord => (Name::PointCoord, &[]),
        BuiltIn::HelperInvocation => (Name::HelperInvocation, &[]),
        BuiltIn::FragCoord => (Name::FragCoord, &[]),
        BuiltIn::FrontFacing => (Name::FrontFacing, &[]),
        BuiltIn::FullyCovered => (Name::FullyCoveredEXT, &[Needs::FragmentFullyCoveredEXT]),
        BuiltIn::SampleId => (Name::SampleId, &[Needs::SampleRateShading]),
        BuiltIn::SampleMask => (Name::SampleMask, &[]),
        BuiltIn::FragDepth => (Name::FragDepth, &[]),
        BuiltIn::FragStencilRef => (Name::FragStencilRefEXT, &[Needs::StencilExportEXT]),
        BuiltIn::WorkgroupId => (Name::WorkgroupId, &[]),
        BuiltIn::GlobalInvocationId => (Name::GlobalInvocationId, &[]),
        BuiltIn::LocalInvocationId => (Name::LocalInvocationId, &[]),
        BuiltIn::LocalInvocationIndex => (Name::LocalInvocationIndex, &[]),
        BuiltIn::ViewIndex => (Name::ViewIndex, &[Needs::MultiView]),
        BuiltIn::Barycentrics => (Name::BaryCoordKHR, &[Needs::FragmentBarycentricKHR]),
        BuiltIn::LinearBarycentrics => {
            (Name::BaryCoordNoPerspKHR, &[Needs::FragmentBarycentricKHR])
        }
        BuiltIn::ShadingRate if stage == Stage::Fragment => {
            (Name::ShadingRateKHR, &[Needs::FragmentShadingRateKHR])
        }
        BuiltIn::ShadingRate => (Name::PrimitiveShadingRateKHR, &[Needs::FragmentShadingRateKHR]),
        BuiltIn::SubgroupSize => (Name::SubgroupSize, &[Needs::GroupNonUniform]),
        BuiltIn::SubgroupLocalInvocationId => {
            (Name::SubgroupLocalInvocationId, &[Needs::GroupNonUniform])
        }
    }
}
