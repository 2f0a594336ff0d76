//! A program's own GLSL, compiled directly: what translations are compared with.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use shaderd_client::Supply;
use shaderd_guest::*;

use crate::corpus::{Inputs, read};
use crate::guests::{Attribute, Machine, Resource};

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
pub struct Glsl<'a>(pub &'a Inputs);

impl Machine for Glsl<'_> {
    fn answer(&self, _: Stage, _: &Question) -> Option<Supply> {
        None
    }

    fn resource(&self, _: Stage, binding: &Binding) -> Result<Resource> {
        let Source::Slot(slot) = binding.source else { bail!("not a slot") };
        let name = NAMES[slot.index as usize].to_owned();
        Ok(match (binding.descriptor, self.0.buffer(&name)) {
            (Descriptor::Sampler, _) => Resource::Sampler(
                self.0.image(&name)?.sampler.context("the texture has no sampler")?,
            ),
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
fn separate_sampler(line: &str) -> Option<String> {
    let (_, declaration) = line.split_once("uniform sampler")?;
    let (kind, name) = declaration.split(';').next()?.split_once(' ')?;
    let binding = NAMES.iter().position(|&known| known == name)? as u32;
    let (texture, sampler) = (kind.replace("Shadow", ""), binding + SAMPLERS);
    Some(format!(
        "layout(binding={binding}) uniform texture{texture} {name}_texture;\n\
         layout(binding={sampler}) uniform sampler {name}_sampler;\n\
         #define {name} sampler{kind}({name}_texture, {name}_sampler)"
    ))
}

/// The stages of the program in a folder, each with a set of its own: none if it has no GLSL.
///
/// Each is read from `spirv` as `PROGRAM.STAGE.spv`, and first compiled there if it is missing.
pub fn modules(program: &Path, spirv: &Path) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for (extension, stage) in STAGES {
        let path = program.join("main").with_extension(extension);
        if !path.exists() {
            continue;
        }
        let (source, set) = (String::from_utf8(read(&path)?)?, modules.len() as u32);
        let mut name = program.file_name().unwrap_or_default().to_owned();
        name.push(format!(".{extension}.spv"));
        let file = spirv.join(name);
        if !file.exists() {
            compile(&source, extension, set, &file)
                .with_context(|| format!("cannot compile {path:?}"))?;
        }
        modules.push(Module {
            stage,
            spirv: read(&file)?.into(),
            recipe: recipe(&source, stage, set),
        });
    }
    Ok(modules)
}

fn compile(source: &str, extension: &str, set: u32, file: &Path) -> Result<()> {
    let lines = source.lines().map(|line| separate_sampler(line).unwrap_or_else(|| line.into()));
    let text =
        Vec::from_iter(lines).join("\n").replace("binding=", &format!("set={set}, binding="));
    let mut child = Command::new("glslangValidator")
        .args(["-V", "-DVERTEX_INDEX=gl_VertexIndex", "-DINSTANCE_INDEX=gl_InstanceIndex"])
        .args(["--stdin", "-S", extension, "-o"])
        .arg(file)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run glslangValidator")?;
    child.stdin.take().context("it has no input")?.write_all(text.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Ok(())
}

fn recipe(source: &str, stage: Stage, set: u32) -> Recipe {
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
    recipe
}
