//! The runner itself, without the daemon: the corpus's GLSL must give the expected results.
//!
//! When a conformance case fails and these pass, the fault is not the runner's or the driver's.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use shaderd_client::Supply;
use shaderd_guest::*;
use shaderd_replay::corpus::{Inputs, Program};
use shaderd_replay::guests::{Attribute, Machine, Resource};
use shaderd_replay::vulkan::{Gpu, Restrictions, execute};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/corpus");

const STAGES: [(&str, Stage); 6] = [
    ("vert", Stage::Vertex),
    ("tesc", Stage::TessControl),
    ("tese", Stage::TessEval),
    ("geom", Stage::Geometry),
    ("frag", Stage::Fragment),
    ("comp", Stage::Compute),
];

/// The resources, by their binding in the sources.
const NAMES: [&str; 9] =
    ["params", "src", "dst", "img", "tex2d", "tex2da", "texcube", "tex3d", "texshadow"];

/// A texture's sampler is this far after it.
const SAMPLERS: u32 = 16;

/// Slots are the sources' binding numbers.
struct Glsl<'a>(&'a Inputs);

impl Machine for Glsl<'_> {
    fn answer(&self, _: Stage, _: &Question) -> Option<Supply> {
        None
    }

    fn resource(&self, _: Stage, binding: &Binding) -> Result<Resource> {
        let Source::Slot(slot) = binding.source else { bail!("not a slot") };
        let name = NAMES[slot.index as usize].to_owned();
        Ok(match (binding.descriptor, self.0.buffer(&name)) {
            (Descriptor::Sampler, _) => Resource::Sampler(self.0.image(&name)?.sampler.unwrap()),
            (_, Ok(bytes)) => Resource::Buffer { range: 0..bytes.len() as u64, name, format: None },
            _ => Resource::Image { name, layer: None },
        })
    }

    fn attribute(&self, input: &VertexInput) -> Result<Attribute> {
        let format = self.0.image("target")?.format;
        Ok(Attribute { offset: 16 * input.location, format })
    }

    fn front_is_counter_clockwise(&self) -> bool {
        true
    }
}

fn descriptor(name: &str) -> Descriptor {
    let shape = |dimension, scalar| ImageShape {
        dimension,
        arrayed: name == "tex2da",
        multisampled: false,
        scalar,
    };
    let texture = |dimension| Descriptor::SampledImage { shape: shape(dimension, Scalar::Float) };
    match name {
        "params" => Descriptor::UniformBuffer { size: 512 },
        "src" | "dst" => Descriptor::StorageBuffer,
        "img" => Descriptor::StorageImage {
            shape: shape(Dimension::D2, Scalar::Uint),
            format: Some(TexelFormat::R32ui),
        },
        "texcube" => texture(Dimension::Cube),
        "tex3d" => texture(Dimension::D3),
        _ => texture(Dimension::D2),
    }
}

/// Recipes have no combined samplers, so each declaration of one becomes a texture and a sampler.
fn separate_sampler(line: &str) -> String {
    let Some((_, declaration)) = line.split_once("uniform sampler") else { return line.into() };
    let (kind, name) = declaration.split(';').next().unwrap().split_once(' ').unwrap();
    let binding = NAMES.iter().position(|&known| known == name).unwrap() as u32;
    let (texture, sampler) = (kind.replace("Shadow", ""), binding + SAMPLERS);
    format!(
        "layout(binding={binding}) uniform texture{texture} {name}_texture;\n\
         layout(binding={sampler}) uniform sampler {name}_sampler;\n\
         #define {name} sampler{kind}({name}_texture, {name}_sampler)"
    )
}

/// Each stage has a set of its own.
fn compile(source: &str, extension: &str, stage: Stage, set: u32) -> Module {
    let directory = tempfile::tempdir().unwrap();
    let file = format!("main.{extension}");
    let lines: Vec<_> = source.lines().map(separate_sampler).collect();
    let text = lines.join("\n").replace("binding=", &format!("set={set}, binding="));
    fs::write(directory.path().join(&file), text).unwrap();
    let output = Command::new("glslangValidator")
        .args(["-V", "-DVERTEX_INDEX=gl_VertexIndex", "-DINSTANCE_INDEX=gl_InstanceIndex"])
        .args([&file, "-o", "main.spv"])
        .current_dir(&directory)
        .output()
        .expect("glslangValidator must be on PATH: run scripts/test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));

    let mut recipe = Recipe::default();
    for (index, name) in (0..).zip(NAMES) {
        let binding = |binding, descriptor| Binding {
            at: BindPoint { set, binding },
            source: Source::Slot(Slot::new(Class::ReadOnly, index)),
            descriptor,
            count: Count::ONE,
            read: true,
            written: true,
        };
        if source.contains(&format!("binding={index}")) {
            recipe.bindings.push(binding(index, descriptor(name)));
            let is_texture = name.starts_with("tex");
            recipe
                .bindings
                .extend(is_texture.then(|| binding(index + SAMPLERS, Descriptor::Sampler)));
        }
    }
    let scalar = Scalar::Float;
    if stage == Stage::Vertex {
        let input = |location| VertexInput { location, scalar, semantic: None };
        recipe.vertex_inputs = (0..3).map(input).collect();
    }
    if stage == Stage::Fragment && source.contains(" out ") {
        recipe.color_outputs.push(ColorOutput { location: 0, scalar });
    }
    Module { stage, spirv: fs::read(directory.path().join("main.spv")).unwrap().into(), recipe }
}

fn run(prefixes: &[&str]) {
    let inputs = Inputs::load(&Path::new(CORPUS).join("inputs")).unwrap();
    let gpu = Gpu::open(Restrictions::default()).expect("Vulkan is needed: run scripts/test");
    let programs = fs::read_dir(Path::new(CORPUS).join("programs")).unwrap();
    let names: Vec<_> = programs.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    for prefix in prefixes {
        let chosen: Vec<_> = names.iter().filter(|name| name.starts_with(prefix)).collect();
        assert!(!chosen.is_empty(), "no program is named {prefix}*");
        for name in chosen {
            let directory = Path::new(CORPUS).join("programs").join(name);
            let mut modules = Vec::new();
            for (extension, stage) in STAGES {
                if let Ok(source) =
                    fs::read_to_string(directory.join("main").with_extension(extension))
                {
                    modules.push(compile(&source, extension, stage, modules.len() as u32));
                }
            }
            let program = Program::load(&directory).unwrap();
            let result = execute(&gpu, &modules, &Glsl(&inputs), &program, &inputs).unwrap();
            assert_eq!(program.mismatch(&result), None, "{name}");
        }
    }
}

#[test]
fn buffers_and_storage_images() {
    run(&["basic_compute", "image_", "frag_storage"]);
}

#[test]
fn textures() {
    run(&["texture_3d", "texture_array", "texture_cube", "texture_shadow", "texture_explicit_lod"]);
}

#[test]
fn the_rasteriser() {
    run(&["basic_triangles", "frag_coord", "frag_front_facing", "vertex_instancing"]);
}

#[test]
fn geometry_and_tessellation() {
    run(&["geometry_", "tess_"]);
}
