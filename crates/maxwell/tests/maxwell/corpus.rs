//! The corpus's compute cases, bar those with images. `CASES=nvrtc/cuda_,flow` runs only those
//! whose names contain one of the words.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use shaderd_guest::{
    Answer, Fact, Guest, GuestState, Host, Question, Refusal, Setting, Shader, Stage,
};
use shaderd_ir::Module;

use crate::harness::{self, Machine, uses_arena};

/// Cases whose code does not do what their source does. The conformance test says how.
const MISCOMPILED: [&str; 2] = ["uam/random_011", "uam/random_012"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus")
}

fn read_json(path: PathBuf) -> Json {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn read_words(path: PathBuf) -> Vec<u32> {
    fs::read(path).unwrap().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

fn input(name: &Json) -> Vec<u32> {
    match name.as_str().unwrap() {
        "dst" => vec![0; 1024],
        name => read_words(root().join(format!("inputs/{name}.bin"))),
    }
}

/// A number, or an array of them.
fn words(json: &Json) -> Vec<u32> {
    let items = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    items.iter().map(|item| item.as_u64().unwrap() as u32).collect()
}

fn items(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}

pub struct Case {
    /// Such as `nvrtc/cuda_vote`.
    pub name: String,
    case: Json,
    program: Json,
}

impl Case {
    pub fn load(name: &str) -> Self {
        let case = read_json(root().join(format!("guests/{name}/case.json")));
        let program = case["program"].as_str().unwrap();
        let program = read_json(root().join(format!("programs/{program}/program.json")));
        Self { name: name.to_owned(), case, program }
    }

    fn state(&self) -> &Json {
        &self.case["stages"][0]["state"]
    }

    fn machine(&self) -> Machine {
        let mut machine = Machine::default();
        for range in items(&self.case["memory"]) {
            machine.memory.insert(range["address"].as_u64().unwrap(), input(&range["input"]));
        }
        for buffer in items(&self.state()["constant_buffers"]) {
            for part in items(&buffer["contents"]) {
                let data = part.get("input").map_or_else(|| words(&part["words"]), input);
                machine.set_constants(words(&buffer["slot"])[0], words(&part["offset"])[0], &data);
            }
        }
        machine
    }

    fn answer(&self, question: &Question, machine: &Machine) -> Option<Answer> {
        let key = match *question {
            Question::ConstantWords { slot, offset, count } => {
                let offsets = (0..count).map(|index| u64::from(offset + 4 * index));
                let found = offsets.map(|offset| machine.constant_word(slot, offset));
                return found.collect::<Option<_>>().map(Answer::Words);
            }
            Question::Setting(Setting::WorkgroupSize) => "local_size",
            Question::Setting(Setting::SharedMemorySize) => "shared_memory_size",
            Question::Setting(Setting::LocalMemorySize) => "local_memory_size",
            _ => return None,
        };
        Some(Answer::Words(words(&self.state()[key])))
    }

    /// The shader's IR, once every question is answered. `None` if it asks about images.
    fn lower(&self, host: &Host) -> Result<Option<Module>, String> {
        let code = fs::read(root().join(format!("guests/{}/compute.bin", self.name))).unwrap();
        let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, code);
        let machine = self.machine();
        let size = Question::Setting(Setting::WorkgroupSize);
        let mut questions = vec![size];
        loop {
            for question in questions {
                let Some(answer) = self.answer(&question, &machine) else { return Ok(None) };
                shader.facts.push(Fact::new(question, answer));
            }
            questions = match harness::lower(&shader, host) {
                Ok(ir) => return Ok(Some(ir)),
                Err(Refusal::Needs(questions)) => questions,
                Err(failure) => return Err(failure.to_string()),
            };
        }
    }

    /// Runs it on subgroups of the given size, and compares. Returns whether it could be run.
    pub fn check(&self, host: &Host, subgroup_size: usize) -> Result<bool, String> {
        let Some(ir) = self.lower(host)? else { return Ok(false) };
        if uses_arena(&ir) {
            return Err("a pointer was not traced".into());
        }
        let mut machine = self.machine();
        machine.dispatch(&ir, subgroup_size, words(&self.program["groups"]).try_into().unwrap());

        let dst = items(&self.case["memory"]).iter().find(|range| range["input"] == "dst").unwrap();
        let actual = &machine.memory[&dst["address"].as_u64().unwrap()];
        let program = self.case["program"].as_str().unwrap();
        let expected = read_words(root().join(format!("programs/{program}/expected.bin")));
        match (0..expected.len()).find(|&at| !self.agree(actual[at], expected[at])) {
            Some(at) => Err(format!("word {at} is {:#x}, not {:#x}", actual[at], expected[at])),
            None => Ok(true),
        }
    }

    fn agree(&self, actual: u32, expected: u32) -> bool {
        if self.program["compare"] == "u32" {
            return actual == expected;
        }
        let [actual, expected] = [actual, expected].map(|bits| f64::from(f32::from_bits(bits)));
        let [abs, rel] = ["abs", "rel"].map(|key| self.program[key].as_f64().unwrap());
        (actual - expected).abs() <= abs + rel * expected.abs()
    }
}

fn check_toolchain(toolchain: &str, without_images: usize) {
    let filter = std::env::var("CASES").unwrap_or_default();
    let folders = fs::read_dir(root().join("guests").join(toolchain)).unwrap();
    let mut names: Vec<String> = folders
        .map(|entry| entry.unwrap().path())
        .filter(|folder| folder.join("compute.bin").exists())
        .map(|folder| format!("{toolchain}/{}", folder.file_name().unwrap().display()))
        .collect();
    names.retain(|name| filter.split(',').any(|word| name.contains(word)));
    names.retain(|name| !MISCOMPILED.contains(&name.as_str()));
    names.sort();
    let (mut passed, mut failures) = (0, Vec::new());
    for name in names {
        match Case::load(&name).check(&Host::default(), 32) {
            Ok(has_run) => passed += usize::from(has_run),
            Err(reason) => failures.push(format!("{name}: {reason}")),
        }
    }
    let ran = passed + failures.len();
    assert!(ran == without_images || !filter.is_empty(), "{ran} cases ran");
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn uam_cases_give_their_expected_results() {
    check_toolchain("uam", 63);
}

#[test]
fn nvrtc_cases_give_their_expected_results() {
    check_toolchain("nvrtc", 104);
}
