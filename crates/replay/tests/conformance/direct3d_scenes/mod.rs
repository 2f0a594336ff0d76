//! What the corpus cannot run of Shader Models 4 and 5: assembled, translated in this process and
//! run on the device. Expected values follow from Direct3D's functional specification.

#[allow(dead_code)]
#[path = "../../../../translate/tests/translator/assembler.rs"]
mod assembler;
mod model_6;
mod pixels;
mod primitives;
mod resources;
#[path = "../../../../translate/tests/translator/samples.rs"]
mod samples;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use shaderd_client::Supply;
use shaderd_guest::{
    Binding, Count, Descriptor, Fact, Failure, Feature, Guest, Module, Question, Refusal, Request,
    RuntimeValue, Shader, Slot, Source, Stage, VertexInput,
};
use shaderd_replay::corpus::{Address, Filter, Image, Inputs, Sampler, Topology, Usage, Work};
use shaderd_replay::guests::{Attribute, Machine, Resource};
use shaderd_replay::vulkan::{Gpu, Pass, Restrictions, Targets, execute_all};

use self::assembler::assemble;
use crate::rig::{case, report_skipped, spirv_tool};

/// The side of every image.
const SIDE: usize = 4;

/// Three vertices cover the target, at a depth of 0.5. `o1.xy` is the position in pixels.
const COVER: &str = "vs_5_0; dcl_input_sgv v0.x, 6; dcl_output_siv o0.xyzw, 1; dcl_output o1.xyzw;
    udiv null, r0.x, v0.x, l(3); ieq r0.xy, r0.xxxx, l(1,2,0,0); and r0.xy, r0.xyxx, l(8.0,8.0,0,0); mov o1.xy, r0.xyxx;
    mad o0.xy, r0.xyxx, l(0.5,-0.5,0,0), l(-1.0,1.0,0,0); mov o0.zw, l(0,0,0.5,1.0); ret";

/// Passes over one set of resources. `u0` is a buffer of 256 words, and `s0` a point sampler.
struct Scene {
    gpu: Gpu,
    inputs: Inputs,
    registers: HashMap<String, Resource>,
    passes: Vec<(Vec<Module>, Work, Targets<'static>)>,
    /// For the last stage before the rasteriser, and the one after.
    facts: Vec<Fact>,
    lacking: Option<Feature>,
}

impl Scene {
    fn new() -> Self {
        let mut scene = Self {
            gpu: Gpu::open(Restrictions::default()).expect("scripts/test installs a driver"),
            inputs: Inputs::load(&case("../inputs")).unwrap(),
            registers: HashMap::new(),
            passes: Vec::new(),
            facts: Vec::new(),
            lacking: None,
        };
        let (filter, address) = (Filter::Nearest, Address::ClampToEdge);
        scene.bind(
            "s0",
            Resource::Sampler(Sampler { filter, mipmap: filter, address, compare: None }),
        );
        scene.bind("u0", Resource::Buffer { name: "dst".into(), range: 0..1024, format: None });
        scene.image("target", "R32G32B32A32_FLOAT", Usage::Color, |_| {});
        scene
    }

    fn bind(&mut self, register: &str, resource: Resource) {
        self.registers.insert(register.into(), resource);
    }

    /// An image of zeros, unless `change` fills it. One named as a register is bound there.
    fn image(&mut self, name: &str, format: &str, usage: Usage, change: impl FnOnce(&mut Image)) {
        let json = serde_json::json!({ "format": format, "width": SIDE, "height": SIDE });
        let mut image: Image = serde_json::from_value(json).unwrap();
        image.usage = usage;
        change(&mut image);
        let size: u64 = (0..image.levels).map(|level| image.level_bytes(level)).sum();
        image.texels.resize(size as usize, 0);
        self.inputs.images.insert(name.into(), image);
        self.bind(name, Resource::Image { name: name.into(), layer: None });
    }

    fn dispatch(&mut self, text: &str) {
        self.add(vec![assemble(text)], Work::Compute { groups: [1; 3] }, Targets::default());
    }

    fn draw(
        &mut self,
        stages: &[&str],
        topology: Topology,
        vertices: u32,
        targets: Targets<'static>,
    ) {
        let work = Work::Graphics { vertices, instances: 1, topology };
        self.add(stages.iter().copied().map(assemble).collect(), work, targets);
    }

    /// Runs a pixel shader over the whole of the targets.
    fn cover(&mut self, text: &str, targets: Targets<'static>) {
        self.draw(&[COVER, text], Topology::Triangles, 3, targets);
    }

    fn add(&mut self, stages: Vec<Vec<u8>>, work: Work, targets: Targets<'static>) {
        let shader = |code: Vec<u8>| {
            Shader::new(Guest::D3d, shaderd_translate::d3d_stage(&code).unwrap(), code)
        };
        let mut request = Request {
            host: self.gpu.host(),
            ..Request::new(stages.into_iter().map(shader).collect())
        };
        let last =
            request.shaders.iter().rposition(|shader| shader.stage != Stage::Fragment).unwrap();
        request.shaders[last..].iter_mut().for_each(|shader| shader.facts.clone_from(&self.facts));
        assert_eq!(request.validate(), Ok(()));
        let mut modules = Vec::new();
        for shader in &request.shaders {
            match shaderd_translate::translate(&request, shader).result {
                Err(Refusal::Failed(Failure { missing_feature: Some(feature), .. })) => {
                    self.lacking = Some(feature)
                }
                result => modules.extend(result.unwrap()),
            }
        }
        for module in &modules {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &module.spirv).unwrap();
            spirv_tool("spirv-val", &["--target-env", "vulkan1.3"], file.path()).unwrap();
        }
        self.passes.push((modules, work, targets));
    }

    /// Runs the passes. Each named buffer or image must then start with its words.
    #[track_caller]
    fn expect(self, expected: &[(&str, &[u32])]) {
        if let Some(feature) = self.lacking {
            return report_skipped(&[(
                std::panic::Location::caller().to_string(),
                feature.to_string(),
            )]);
        }
        let passes: Vec<_> = self
            .passes
            .iter()
            .map(|&(ref modules, work, targets)| Pass { modules, guest: &self, work, targets })
            .collect();
        let names: Vec<_> = expected.iter().map(|&(name, _)| name).collect();
        let results = execute_all(&self.gpu, &passes, &self.inputs, &names).unwrap();
        for (&(name, expected), bytes) in expected.iter().zip(results) {
            let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
            assert_eq!(words.take(expected.len()).collect::<Vec<_>>(), expected, "{name}");
        }
    }
}

impl Machine for Scene {
    fn answer(&self, _: Stage, _: &Question) -> Option<Supply> {
        None
    }

    fn resource(&self, _: Stage, binding: &Binding) -> Result<Resource> {
        self.registers.get(&binding.source.to_string()).cloned().context("nothing is bound")
    }

    /// The first register of an array stands in for those that hold nothing.
    fn resources(&self, stage: Stage, binding: &Binding) -> Result<Vec<Resource>> {
        let (&Source::Slot(first), Count::Fixed(count)) = (&binding.source, binding.count) else {
            bail!("no scene has such a range");
        };
        let element =
            |step| self.registers.get(&Slot { index: first.index + step, ..first }.to_string());
        (0..count)
            .map(|step| element(step).cloned().map_or_else(|| self.resource(stage, binding), Ok))
            .collect()
    }

    fn heap(&self, _: Stage, binding: &Binding) -> Result<Vec<Option<Resource>>> {
        let Source::Slot(first) = binding.source else { bail!("a heap has slots") };
        let fits = |resource: &&Resource| match (resource, binding.descriptor) {
            (Resource::Image { name, .. }, Descriptor::StorageImage { shape, format }) => {
                let texel = self.inputs.images[name].format.texel;
                format.map_or(shape.scalar == texel.scalar(), |format| format == texel)
            }
            _ => true,
        };
        let slot = |index| self.registers.get(&Slot { index, ..first }.to_string());
        Ok((0..8).map(|index| slot(index).filter(fits).cloned()).collect())
    }

    fn attribute(&self, _: &VertexInput) -> Result<Attribute> {
        bail!("no scene has attributes")
    }

    fn runtime_value(&self, value: RuntimeValue) -> Option<u32> {
        let samples = self.inputs.images.values().map(|image| image.samples).max();
        samples.filter(|_| value == RuntimeValue::SampleCount)
    }

    fn front_is_counter_clockwise(&self) -> bool {
        false
    }
}

fn floats(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn texels(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}
