//! The runner itself, without the daemon: the corpus's GLSL must give the expected results.
//!
//! When a conformance case fails and these pass, the fault is not the runner's or the driver's.

use std::fs;
use std::path::Path;

use shaderd_replay::corpus::{Inputs, Program};
use shaderd_replay::glsl::{self, Glsl};
use shaderd_replay::vulkan::{Gpu, Restrictions, execute};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/corpus");

fn run(prefixes: &[&str]) {
    let inputs = Inputs::load(&Path::new(CORPUS).join("inputs")).unwrap();
    let gpu = Gpu::open(Restrictions::default()).expect("Vulkan is needed: run scripts/test");
    let spirv = tempfile::tempdir().unwrap();
    let programs = fs::read_dir(Path::new(CORPUS).join("programs")).unwrap();
    let names: Vec<_> = programs.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    for prefix in prefixes {
        let chosen: Vec<_> = names.iter().filter(|name| name.starts_with(prefix)).collect();
        assert!(!chosen.is_empty(), "no program is named {prefix}*");
        for name in chosen {
            let directory = Path::new(CORPUS).join("programs").join(name);
            let modules = glsl::modules(&directory, spirv.path()).unwrap();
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
