//! Every sample against the manifest, and against the cases that it was made from.

use std::collections::HashSet;

use serde_json::Value;
use shaderd_dumps::{Contents, Program};
use shaderd_guest::{Guest, Shader};
use shaderd_translate::identify;

use crate::support::{case_code, corpus, sample, scan};

fn manifest() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&sample("manifest.json")).unwrap()
}

/// Each program with its file's path within the sample, and the count of other files.
fn programs(name: &str) -> (Vec<(String, Program)>, usize) {
    let (root, mut programs, mut others) = (corpus("dumps").join(name), Vec::new(), 0);
    for found in scan(&root) {
        let path = found.origin.path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        match found.contents {
            Contents::Program(program) => programs.push((path, *program)),
            Contents::PassedOver(_) => others += 1,
            other => panic!("{name}/{path}: {other:?}"),
        }
    }
    (programs, others)
}

fn assert_is_from_case(shader: &Shader, case: &str) {
    let code = case_code(case.trim_end_matches("+xfb"), shader.stage);
    let live = identify(&Shader::new(Guest::Maxwell, shader.stage, code)).unwrap();
    assert_eq!(identify(shader), Ok(live), "{case}");
}

#[test]
fn each_cache_holds_the_manifests_records_in_order() {
    let caches: Vec<_> =
        manifest().into_iter().filter(|(_, it)| it["records"].is_array()).collect();
    assert_eq!(caches.len(), 7);
    for (name, expected) in caches {
        let (programs, records) = (programs(&name).0, expected["records"].as_array().unwrap());
        assert_eq!(programs.len(), records.len(), "{name}");
        for ((_, program), record) in programs.iter().zip(records) {
            let stages = record["stages"].as_array().unwrap();
            assert_eq!(program.shaders.len(), stages.len());
            for (shader, stage) in program.shaders.iter().zip(stages) {
                assert_eq!(stage["stage"], shader.stage.to_string());
                assert_eq!(stage["code_bytes"], shader.code.len());
                assert_is_from_case(shader, record["program"].as_str().unwrap());
            }
            assert!(program.attachment.as_ref().is_some_and(|it| it.bytes.len() >= 24));
        }
    }
}

#[test]
fn each_folder_holds_the_manifests_files() {
    let folders: Vec<_> = manifest().into_iter().filter(|(_, it)| it["files"].is_array()).collect();
    assert_eq!(folders.len(), 9);
    for (name, expected) in folders {
        let (programs, others) = programs(&name);
        assert_eq!(expected["shader_files"], programs.len(), "{name}");
        assert_eq!(expected["other_files"], others, "{name}");
        let mut distinct = HashSet::new();
        for file in expected["files"].as_array().unwrap() {
            let (_, program) = programs.iter().find(|(path, _)| file["file"] == **path).unwrap();
            let [shader] = &program.shaders[..] else { panic!("{file}") };
            assert_eq!(file["stage"], shader.stage.to_string());
            distinct.insert(shader.code.clone());
            if shader.guest == Guest::Maxwell && program.incomplete.is_none() {
                let case = file["program"].as_str().or(file["program"][0].as_str());
                assert_is_from_case(shader, case.unwrap());
            }
        }
        assert_eq!(expected["distinct_shaders"], distinct.len(), "{name}");
    }
}
