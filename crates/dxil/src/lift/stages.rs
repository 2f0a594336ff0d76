//! What comes before and after the code of each stage.

use shaderd_direct3d::link::{Emitter, Geometry, RegisterSet, Tessellator, Word, count_up_to};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, FloatRules, Op, PortId, Primitives, Terminator, Type, Variable};

use super::outputs::registers;
use super::{Call, Lifted, Lifter, choice};
use crate::decode::{Attributes, Denormals, Entry, Hull, Operation};

/// How the stage meets the pipeline.
#[derive(Default)]
pub(super) struct Interface {
    /// The registers of each kind that stages with whole primitives have, and their vertices.
    pub files: [(RegisterSet, u32); 3],
    /// A pixel shader's inputs, by register and component.
    pub varyings: [[Option<PortId>; 4]; 32],
    /// A bit for each input register that is read at single vertices.
    pub per_vertex: u32,
    /// Depth, coverage and stencil, which have no register.
    pub special_outputs: Vec<(BuiltIn, Variable)>,
    /// Only a pixel shader has it.
    pub discarded: Option<Variable>,
    pub waves_include_helpers: bool,
    emitter: Option<Emitter>,
    /// A hull shader is past its control points.
    pub in_patch_constants: bool,
    /// It then reads what another invocation wrote.
    pub reads_outputs: bool,
}

fn declared<T>(property: Option<T>, name: &str) -> Lifted<T> {
    property.ok_or_else(|| Failure::malformed(format!("the shader's {name} is not declared")))
}

fn control_points(count: u32) -> Lifted<u32> {
    count_up_to(count.max(1), Primitives::MAX_PATCH_VERTICES, "control points").map(|_| count)
}

impl Lifter<'_, '_> {
    pub fn shader(&mut self) -> Lifted {
        self.set_modes()?;
        self.declare_ranges()?;
        if self.survey.has_ordered_view {
            self.only_in(&[Stage::Fragment])?;
        }
        match self.module.stage {
            Stage::TessControl => self.hull_shader(declared(self.entry.hull, "tessellator")?)?,
            stage => {
                self.begin(stage)?;
                self.plan_outputs()?;
                self.main()?;
            }
        }
        self.settle_coherence();
        Ok(())
    }

    fn set_modes(&mut self) -> Lifted {
        let function = self.entry.function.or(self.entry.hull.map(|hull| hull.function));
        let Attributes { denormals, waves_include_helpers } =
            self.bitcode.function(declared(function, "function")?)?.attributes;
        self.interface.waves_include_helpers = waves_include_helpers;
        self.module.modes.floats = FloatRules {
            preserve_specials: true,
            flush_denormals32: denormals == Denormals::Flush,
            preserve_denormals16: true,
            preserve_denormals32: denormals == Denormals::Preserve,
            preserve_denormals64: true,
        };
        Ok(())
    }

    fn begin(&mut self, stage: Stage) -> Lifted {
        match stage {
            Stage::Compute => self.begin_compute(),
            Stage::Geometry => self.begin_geometry(),
            Stage::TessEval => {
                let ([domain, points], mut tessellator) =
                    (declared(self.entry.domain, "domain")?, Tessellator::default());
                tessellator.set_domain(domain)?;
                self.module.primitives = Some(tessellator.primitives(stage, 0)?);
                self.declare_primitives(control_points(points)?)
            }
            Stage::Fragment => {
                self.module.modes.early_fragment_tests = self.entry.flags & Entry::EARLY_DEPTH != 0;
                self.interface.discarded = Some(self.b.variable(Type::Bool));
                self.begin_pixel_inputs()
            }
            _ => Ok(()),
        }
    }

    fn begin_compute(&mut self) -> Lifted {
        let size = declared(self.entry.threads, "thread group")?;
        self.linker().set_thread_group(size)?;
        let Some(lanes) = self.entry.wave_size else { return Ok(()) };
        let sizes = self.recorder.subgroup_sizes();
        if !(lanes.is_power_of_two() && (sizes.min..=sizes.max).contains(&lanes)) {
            return Err(Failure::unsupported(format!(
                "waves of {lanes} lanes, where the host's subgroups have {} to {}",
                sizes.min, sizes.max
            )));
        }
        self.module.modes.subgroup_size = Some(lanes);
        Ok(())
    }

    fn begin_geometry(&mut self) -> Lifted {
        let [input, max_vertices, _streams, topology, instances] =
            declared(self.entry.geometry, "primitive")?;
        let mut geometry = Geometry::default();
        geometry.max_vertices = max_vertices;
        geometry.set_input(input)?;
        geometry.set_instances(instances)?;
        if topology != 0 {
            geometry.set_output(topology)?;
        }
        let emitter = self.linker().begin_geometry(geometry)?;
        self.interface.emitter = Some(emitter);
        self.declare_primitives(emitter.input_vertices)
    }

    fn declare_primitives(&mut self, vertices: u32) -> Lifted {
        let files = &mut self.interface.files;
        files[Word::InputVertex as usize] = (registers(&self.entry.inputs, 0)?, vertices);
        files[Word::PatchConstant as usize].0 = registers(&self.entry.patch_constants, 0)?;
        Ok(())
    }

    fn run(&mut self, function: u32) -> Lifted {
        self.initialise_globals()?;
        self.expand(function, &[]).map(drop)
    }

    fn main(&mut self) -> Lifted {
        let ordered = self.survey.has_ordered_view;
        // Vulkan wants the interlock begun and ended exactly once, in uniform flow.
        ordered.then(|| self.b.op(Op::BeginInterlock, &[]));
        self.run(declared(self.entry.function, "function")?)?;
        ordered.then(|| self.b.op(Op::EndInterlock, &[]));
        // A geometry shader's outputs leave with its vertices instead.
        if self.module.stage != Stage::Geometry {
            self.linker().store_outputs(0);
        }
        self.b.terminate(Terminator::Return);
        Ok(())
    }

    /// Each invocation makes a control point, and then the first makes the patch constants.
    fn hull_shader(&mut self, hull: Hull) -> Lifted {
        let mut tessellator = Tessellator::default();
        tessellator.set_domain(hull.domain)?;
        tessellator.set_partitioning(hull.partitioning)?;
        tessellator.set_output(hull.primitive)?;
        let points = control_points(hull.output_points)?;
        self.module.primitives = Some(tessellator.primitives(Stage::TessControl, points)?);
        self.declare_primitives(control_points(hull.input_points)?)?;
        let written = registers(&self.entry.outputs, 0)?;
        self.interface.files[Word::OutputVertex as usize] = (written, points);
        match self.entry.function {
            Some(function) => self.run(function)?,
            None => {
                let inputs = self.interface.files[Word::InputVertex as usize].0;
                self.linker().pass_control_point(&inputs, &written)
            }
        }
        self.linker().store_control_point(&written);

        // Only the function tells whether this block must end in a barrier.
        let blocks = [self.b.block(), self.b.function.add_block()];
        self.b.switch_to(blocks[1]);
        self.interface.in_patch_constants = true;
        self.run(hull.function)?;
        self.plan_patch_constants(hull.max_factor)?;
        let reads_outputs = self.interface.reads_outputs;
        self.linker().end_hull(blocks, reads_outputs);
        Ok(())
    }

    pub fn emit(&mut self, c: &Call) -> Lifted {
        let emitter = self.interface.emitter.ok_or_else(|| self.out_of_place())?;
        let stream = choice(self.literal(c.arguments[0])?, &[0, 1, 2, 3])?;
        if c.operation != Operation::CutStream {
            self.linker().emit(emitter, stream);
        }
        if c.operation != Operation::EmitStream {
            self.linker().cut(stream);
        }
        Ok(())
    }

    pub fn discard(&mut self, c: &Call) -> Lifted {
        let discarded = self.interface.discarded.ok_or_else(|| self.out_of_place())?;
        let condition = self.truth(c.arguments[0])?;
        self.when(condition, |Lifter { b, .. }| {
            let yes = b.bool(true);
            b.write(discarded, yes);
            b.op(Op::Discard, &[]);
            Ok(())
        })
    }
}
