//! The corpus's compute cases in the interpreter, which tells a fault of ours from a driver's.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use shaderd_guest::{Class, Host, Slot};
use shaderd_ir::Module;
use shaderd_ir::interpreter::Interpreter;

use crate::support::{before_and_after_passes, corpus, d3d_request};

fn json(path: &Path) -> Json {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn words(path: &Path) -> Vec<u32> {
    fs::read(path).unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn number(json: &Json) -> u32 {
    json.as_u64().unwrap() as u32
}

fn slot(binding: &Json) -> Slot {
    let (letter, index) = binding["register"].as_str().unwrap().split_at(1);
    let class = match letter {
        "b" => Class::ConstantBuffer,
        "t" => Class::ReadOnly,
        _ => Class::ReadWrite,
    };
    Slot::new(class, index.parse().unwrap())
}

fn range(binding: &Json) -> std::ops::Range<usize> {
    let [offset, size] = ["offset", "size"].map(|key| number(&binding[key]) as usize / 4);
    offset..offset + size
}

/// The contents of `dst` after the run.
fn run(module: &Module, bindings: &[Json], program: &Json, subgroup_size: usize) -> Vec<u32> {
    let mut interpreter = Interpreter::new(subgroup_size);
    for binding in bindings {
        let contents = match binding["resource"].as_str() {
            Some("dst") => vec![0; range(binding).len()],
            Some(input) => {
                words(&corpus().join(format!("inputs/{input}.bin")))[range(binding)].to_vec()
            }
            None => binding["words"].as_array().unwrap().iter().map(number).collect(),
        };
        interpreter.buffers.insert(slot(binding), contents);
        if binding["counter"].is_number() {
            interpreter.buffers.insert(
                Slot { class: Class::Counter, ..slot(binding) },
                vec![number(&binding["counter"])],
            );
        }
    }
    interpreter.dispatch(module, [0, 1, 2].map(|axis| number(&program["groups"][axis]))).unwrap();

    let mut dst = vec![0; 1024];
    for binding in bindings.iter().filter(|binding| binding["resource"] == "dst") {
        dst[range(binding)].copy_from_slice(&interpreter.buffers[&slot(binding)]);
    }
    dst
}

fn agrees(program: &Json, actual: u32, expected: u32) -> bool {
    if program["compare"] == "u32" {
        return actual == expected;
    }
    let [actual, expected] = [actual, expected].map(|bits| f64::from(f32::from_bits(bits)));
    (actual - expected).abs()
        <= program["abs"].as_f64().unwrap() + program["rel"].as_f64().unwrap() * expected.abs()
}

#[test]
fn compute_cases_without_images_give_their_results_before_and_after_the_passes() {
    let (mut count, mut wrong) = (0, Vec::new());
    for entry in fs::read_dir(corpus().join("guests/fxc5")).unwrap() {
        let directory = entry.unwrap().path();
        let case = json(&directory.join("case.json"));
        let bindings = case["stages"][0]["state"]["bindings"].as_array().unwrap();
        let is_buffer = |binding: &Json| {
            matches!(binding["view"].as_str(), Some("constant" | "raw" | "structured"))
        };
        if case["stages"][0]["stage"] != "compute" || !bindings.iter().all(is_buffer) {
            continue;
        }
        let name = case["program"].as_str().unwrap();
        let program = json(&corpus().join(format!("programs/{name}/program.json")));
        let expected = words(&corpus().join(format!("programs/{name}/expected.bin")));
        let request =
            d3d_request(fs::read(directory.join("compute.bin")).unwrap(), Host::default()).unwrap();
        let [lifted, lowered] = before_and_after_passes(&request);
        for (form, module, subgroup_size) in [("lifted", lifted, 1), ("lowered", lowered, 32)] {
            let actual = run(&module, bindings, &program, subgroup_size);
            let first =
                (0..expected.len()).find(|&word| !agrees(&program, actual[word], expected[word]));
            wrong.extend(first.map(|word| format!("{name}, {form}: word {word}")));
        }
        count += 1;
    }
    assert_eq!(wrong, [""; 0]);
    assert!(count >= 75, "only {count} cases ran");
}
