//! The entry point and its execution modes.

use rspirv::spirv::{Capability, ExecutionMode as Mode, ExecutionModel, Word};
use shaderd_guest::{Feature, Stage};
use shaderd_ir::{BuiltIn, DepthBound, PortKind};
use smallvec::SmallVec;

use crate::body::{Uses, Writer};

impl Writer<'_, '_> {
    /// The function must be written, so that it is known what it uses.
    pub fn entry_point(&mut self, main: Word) {
        let model = match self.module.stage {
            Stage::VertexA | Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessControl => ExecutionModel::TessellationControl,
            Stage::TessEval => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
            Stage::Compute => ExecutionModel::GLCompute,
        };
        let interface: SmallVec<[Word; 64]> = self.ports.iter().flatten().copied().collect();
        self.declare.entry_point(model, main, &interface);
        if let Some(size) = self.module.modes.workgroup_size {
            self.declare.execution_mode(main, Mode::LocalSize, &size);
        }
        if self.module.stage == Stage::Fragment {
            self.fragment_modes(main);
        }
        self.primitive_modes(main);
        self.float_modes(main);
        self.lane_modes(main);
    }

    fn lane_modes(&mut self, main: Word) {
        if self.module.modes.quad_derivatives {
            self.declare.capability(Capability::ComputeDerivativeGroupLinearKHR);
            self.declare.execution_mode(main, Mode::DerivativeGroupLinearKHR, &[]);
        }
        if self.module.modes.reconverges && self.recorder.has(Feature::Reconvergence) {
            self.declare.features |= Feature::Reconvergence;
            self.declare.extension("SPV_KHR_maximal_reconvergence");
            self.declare.execution_mode(main, Mode::MaximallyReconvergesKHR, &[]);
        }
    }

    fn fragment_modes(&mut self, main: Word) {
        let modes = self.module.modes;
        let writes = |built_in| {
            let mut ports = self.module.ports.iter().zip(&self.ports);
            ports.any(|(port, variable)| {
                port.kind == PortKind::BuiltIn(built_in) && variable.is_some()
            })
        };
        let depth = writes(BuiltIn::FragDepth);
        let (interlock, interlock_capability) = match modes.per_sample {
            true => (Mode::SampleInterlockOrderedEXT, Capability::FragmentShaderSampleInterlockEXT),
            false => (Mode::PixelInterlockOrderedEXT, Capability::FragmentShaderPixelInterlockEXT),
        };
        let candidates = [
            (Mode::OriginUpperLeft, true),
            (Mode::EarlyFragmentTests, modes.early_fragment_tests),
            (Mode::DepthReplacing, depth),
            (Mode::DepthGreater, depth && modes.depth_bound == Some(DepthBound::GreaterOrEqual)),
            (Mode::DepthLess, depth && modes.depth_bound == Some(DepthBound::LessOrEqual)),
            (Mode::StencilRefReplacingEXT, writes(BuiltIn::FragStencilRef)),
            (interlock, self.uses.interlock),
        ];
        for (mode, _) in candidates.into_iter().filter(|&(_, applies)| applies) {
            self.declare.execution_mode(main, mode, &[]);
        }
        if self.uses.interlock {
            self.declare.capability(interlock_capability);
        }
    }

    /// A host without one of these keeps its own behaviour, which is the best that it can do.
    fn float_modes(&mut self, main: Word) {
        let rules = self.module.modes.floats;
        let Uses { float16: half, float32: single, float64: double, .. } = self.uses;
        let specials = (Mode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve);
        let flush = (Mode::DenormFlushToZero, Capability::DenormFlushToZero);
        let preserve = (Mode::DenormPreserve, Capability::DenormPreserve);
        let candidates = [
            (half && rules.preserve_specials, Feature::PreserveNan16, specials, 16),
            (single && rules.preserve_specials, Feature::PreserveNan32, specials, 32),
            (double && rules.preserve_specials, Feature::PreserveNan64, specials, 64),
            (single && rules.flush_denormals32, Feature::FlushDenormals32, flush, 32),
            (half && rules.preserve_denormals16, Feature::PreserveDenormals16, preserve, 16),
            (single && rules.preserve_denormals32, Feature::PreserveDenormals32, preserve, 32),
            (double && rules.preserve_denormals64, Feature::PreserveDenormals64, preserve, 64),
        ];
        for (wanted, feature, (mode, capability), width) in candidates {
            if wanted && self.recorder.has(feature) {
                self.declare.features |= feature;
                self.declare.capability(capability);
                self.declare.execution_mode(main, mode, &[width]);
            }
        }
    }
}
