//! Cases made from assembly, whose expected pixels are a formula.

use std::fs;

use serde_json::{Value, json};

use super::assembler::assemble;
use crate::changed::Changed;
use crate::rig::{Rig, Run};

pub type Pixel = [f32; 4];

/// What a pixel keeps if nothing is drawn on it.
pub const BLANK: Pixel = [0.0; 4];
/// The `COLOR0` of the first vertex, and of the others unless a test changes them.
pub const COLOR: Pixel = [0.125, 0.25, 0.75, 0.5];
/// The z of `POSITION0`, whose w is 1.
pub const DEPTH: f32 = 0.25;

const SIDE: usize = 32;
const INPUTS: &str = "dcl_position v0; dcl_texcoord v1; dcl_color v2";

/// One triangle that covers the target. `TEXCOORD0` is (u, v, 0.25, 2), where u and v are a pixel's
/// column and row over 32. A texel holds its own coordinates, and its level in w.
pub struct Scene {
    case: Changed,
    text: String,
}

impl Scene {
    /// The vertex shader's inputs are declared for it as v0, v1 and v2.
    pub fn new(vertex: &str, pixel: &str) -> Self {
        let (profile, body) = vertex.split_once(';').unwrap();
        Self::whole(&format!("{profile}; {INPUTS}; {body}"), pixel)
    }

    pub fn whole(vertex: &str, pixel: &str) -> Self {
        let corners = [[-2.0, 2.0], [6.0, 2.0], [-2.0, -6.0]];
        let vertices = corners.map(|[x, y]: [f32; 2]| {
            [[x, y, DEPTH, 1.0], [(1.0 + x) / 2.0, (1.0 - y) / 2.0, 0.25, 2.0], COLOR]
        });
        let case = Changed::new("fxc3/basic_triangles")
            .case(|json| {
                for stage in json["stages"].as_array_mut().unwrap() {
                    stage["state"]["constants"] = json!([]);
                }
            })
            .code("vertex", |code| *code = assemble(vertex))
            .code("fragment", |code| *code = assemble(pixel))
            .program(|json| (json["abs"], json["rel"]) = (json!(0.002), json!(0.0)));
        Self { case, text: format!("{vertex}\n{pixel}") }.vertices("triangles", &vertices)
    }

    /// A pixel shader alone. It gets `TEXCOORD0` and `COLOR0`, and `coordinates` from `TEXCOORD1` on.
    pub fn pixel(coordinates: &[Pixel], pixel: &str) -> Self {
        let mut vertex = "vs_1_1; mov oPos, v0; mov oT0, v1; mov oD0, v2".to_owned();
        for (stage, [x, y, z, w]) in (1..).zip(coordinates) {
            vertex += &format!("; def c{stage}, {x}, {y}, {z}, {w}; mov oT{stage}, c{stage}");
        }
        Self::new(&vertex, pixel)
    }

    /// A vertex shader alone, whose `oT0` becomes the pixel.
    pub fn vertex(vertex: &str) -> Self {
        Self::new(&format!("{vertex}; mov oPos, v0"), "ps_2_0; dcl t0; mov oC0, t0")
    }

    fn change(self, change: impl FnOnce(Changed) -> Changed) -> Self {
        Self { case: change(self.case), ..self }
    }

    pub fn vertices(self, topology: &str, vertices: &[[Pixel; 3]]) -> Self {
        let new = bytes(vertices.iter().flatten().copied());
        self.change(|case| {
            case.bytes("inputs/vertices.bin", |old| old[..new.len()].copy_from_slice(&new)).program(
                |it| (it["topology"], it["vertices"]) = (json!(topology), json!(vertices.len())),
            )
        })
    }

    /// Sets constants from `register` on, in both stages.
    pub fn constants(self, register: &str, values: Value) -> Self {
        self.add("constants", json!({ "register": register, "values": values }))
    }

    /// Sets a texture of the corpus in both stages. `state` has further keys of the binding.
    pub fn texture(self, register: &str, name: &str, mut state: Value) -> Self {
        let (view, texels) = texture(name);
        let compare = (name == "texshadow").then_some("less_or_equal");
        (state["register"], state["resource"]) = (json!(register), json!(name));
        state["view"] = json!(view);
        state["sampler"] = json!({
            "filter": "linear", "mipmap": "nearest", "address": "clamp_to_edge", "compare": compare
        });
        self.add("bindings", state)
            .change(|case| case.bytes(&format!("inputs/{name}.bin"), |old| *old = texels))
    }

    fn add(self, list: &str, entry: Value) -> Self {
        self.change(|case| {
            case.case(|json| {
                for stage in json["stages"].as_array_mut().unwrap() {
                    stage["state"][list].as_array_mut().unwrap().push(entry.clone());
                }
            })
        })
    }

    pub fn render_states(self, states: Value) -> Self {
        self.change(|case| case.case(|json| json["render_states"] = states))
    }

    pub fn gives(self, pixel: Pixel) -> Self {
        self.shows(|_, _| pixel)
    }

    /// `pixel` takes u and v.
    pub fn shows(self, pixel: impl Fn(f32, f32) -> Pixel) -> Self {
        let place = |index: usize| index as f32 / SIDE as f32;
        let pixels = (0..SIDE * SIDE).map(|index| pixel(place(index % SIDE), place(index / SIDE)));
        self.change(|case| case.expected(|old| *old = bytes(pixels)))
    }
}

fn bytes(pixels: impl Iterator<Item = Pixel>) -> Vec<u8> {
    pixels.flatten().flat_map(f32::to_le_bytes).collect()
}

/// The view of a texture, and its texels. A cube's hold their place on the cube from -1 to 1.
fn texture(name: &str) -> (&'static str, Vec<u8>) {
    let (view, [width, height, depth], levels) = match name {
        "tex2d" => ("2d", [32, 16, 1], 5),
        "tex3d" => ("3d", [16, 8, 4], 2),
        "texcube" => ("cube", [8, 8, 6], 3),
        _ => return ("2d", bytes([[0.5; 4]; 16 * 16 / 4].into_iter())),
    };
    let mut texels = Vec::new();
    for level in 0..levels {
        let (width, height) = (width >> level, height >> level);
        let depth = if view == "3d" { depth >> level } else { depth };
        for index in 0..width * height * depth {
            let centre = |at: usize, side: usize| ((at % side) as f32 + 0.5) / side as f32;
            let slice = index / (width * height);
            let (u, v) = (centre(index, width), centre(index / width, height));
            let (s, t) = (2.0 * u - 1.0, 2.0 * v - 1.0);
            let faces =
                [[1., -t, -s], [-1., -t, s], [s, 1., t], [s, -1., -t], [s, -t, 1.], [-s, -t, -1.]];
            let [x, y, z] =
                if view == "cube" { faces[slice] } else { [u, v, centre(slice, depth)] };
            texels.push([x, y, z, level as f32]);
        }
    }
    (view, bytes(texels.into_iter()))
}

/// Every scene must give its pixels, from valid modules.
pub fn check(scenes: impl IntoIterator<Item = Scene>) {
    check_with(&Rig::new(), &[], &Vec::from_iter(scenes));
}

pub fn check_with(rig: &Rig, options: &[&str], scenes: &[Scene]) -> Run {
    // Modules are kept under their case's name, so each needs its own.
    let names = Vec::from_iter(scenes.iter().enumerate().map(|(index, scene)| {
        let name = format!("{}{index}", scene.case.name());
        if fs::exists(scene.case.name()).unwrap() {
            fs::rename(scene.case.name(), &name).unwrap();
        }
        name
    }));
    let run = rig.replay(&names, options);
    let failures = run.failed.iter().map(|(name, why)| {
        let index = names.iter().position(|other| other == name).unwrap();
        format!("scene {index}: {why}\n{}\n", scenes[index].text)
    });
    assert!(run.passed.len() == scenes.len(), "{}{:?}", String::from_iter(failures), run.skipped);
    run.assert_valid("vulkan1.3");
    run
}
