//! Guest binaries through the daemon, the client and the Vulkan device, by the real commands.

mod rig;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rig::{Rig, Run, case, cases, report_skipped, spirv_tool};
use shaderd_guest::Stage;
use shaderd_replay::corpus::Case;

/// No translation can do without these. Every other feature must have a fallback.
const ESSENTIAL: [&str; 9] = [
    // Vulkan has a fragment's primitive id only with this.
    "geometry",
    "float64",
    "cube_array",
    "gather_extended",
    "clip_distance",
    "cull_distance",
    "sample_shading",
    "vertex_stores",
    "fragment_stores",
];

/// A case whose code does not do what its source does.
struct Miscompiled {
    name: &'static str,
    failure: &'static str,
    /// Offsets in the last stage's file, and the words that should be there.
    repairs: &'static [(usize, u64)],
}

const MISCOMPILED: [Miscompiled; 4] = [
    // It drops a factor of 1/8 when it merges products, and negates once for twice.
    Miscompiled {
        name: "uam/random_006",
        failure: "word 16: expected 60035.0, got 22828.0",
        repairs: &[
            (0xfa0, 0x3868_103e_0007_0e0e),
            (0xfa8, 0x5c61_1380_00e7_0d0d),
            (0xfb8, 0x5c58_1000_00d7_0000),
            (0xfc8, 0x5cb2_1180_0007_0a00),
            (0x2df8, 0x5c10_0000_0007_ff00),
        ],
    },
    // It negates once for twice.
    Miscompiled {
        name: "uam/random_011",
        failure: "word 135: expected 0xbde85965, got 0x6c1baec0",
        repairs: &[(0x20f0, 0x5c10_0000_00e7_ff0e)],
    },
    // It has no `EXIT`: the end of `main`, and the `PRET` of an early return, lead to the start.
    Miscompiled {
        name: "uam/random_012",
        failure: "compute stage: over a limit: calls and branches nest",
        repairs: &[(0x3ea8, 0xe300_0000_0007_000f), (0x8, 0xe270_0003_e980_0000)],
    },
    // It negates once for twice.
    Miscompiled {
        name: "uam/random_026",
        failure: "word 0: expected 51775.0, got 63487.0",
        repairs: &[(0x2b40, 0x5c10_0000_00d7_ff0d)],
    },
];

/// The `fxc5` cases with or without geometry and tessellation stages.
fn fxc5(with_extra_stages: bool) -> Vec<String> {
    let is_extra = |stage| !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
    let mut names = cases("fxc5");
    names.retain(|name| load(name).stages().any(is_extra) == with_extra_stages);
    names
}

fn load(name: &str) -> Case {
    Case::load(&case(name)).unwrap()
}

#[test]
fn direct3d_cases_give_their_expected_results() {
    let names = fxc5(false);
    let run = check_results(&names, 152);

    // With one sample in a pixel, a lost centroid does not change the result.
    let centroid = names.iter().filter(|name| load(name).program.tags.contains(&"centroid".into()));
    let centroid: Vec<_> = centroid.filter(|name| run.passed.contains(name)).collect();
    assert!(!centroid.is_empty());
    for name in centroid {
        let text = spirv_tool("spirv-dis", &[], &run.module(name, Stage::Fragment)).unwrap();
        let decorates = |line: &str| line.contains("Decorate") && line.ends_with(" Centroid");
        assert!(text.lines().any(decorates), "{name} has no Centroid decoration");
    }
}

#[test]
fn direct3d_cases_give_the_same_results_through_the_fallbacks() {
    check_fallbacks(fxc5(false));
}

#[test]
fn uam_cases_give_their_expected_results() {
    let mut names = cases("uam");
    names.retain(|name| MISCOMPILED.iter().all(|wrong| name != wrong.name));
    check_results(&names, 134);
}

#[test]
fn miscompiled_cases_fail_until_their_code_is_repaired() {
    let rig = Rig::new();
    for Miscompiled { name, failure, repairs } in MISCOMPILED {
        let failed = rig.replay(&[name.to_owned()], &[]).failed;
        assert!(matches!(&failed[..], [(_, why)] if why.starts_with(failure)), "{failed:?}");
        assert_passes_patched(&rig, name, repairs);
    }
}

/// Runs a copy of a Maxwell case, with other instructions at some offsets of its last stage.
fn assert_passes_patched(rig: &Rig, name: &str, patches: &[(usize, u64)]) {
    let root = tempfile::tempdir().unwrap();
    let program = format!("programs/{}", name.split_once('/').unwrap().1);
    for shared in ["inputs", &program] {
        copy(root.path(), &format!("../{shared}"), shared);
    }
    let folder = copy(root.path(), name, &format!("guests/{name}"));
    let file = folder.join(format!("{}.bin", load(name).stages().last().unwrap()));
    let mut code = fs::read(&file).unwrap();
    for &(offset, word) in patches {
        code[offset..][..8].copy_from_slice(&word.to_le_bytes());
    }
    fs::write(file, code).unwrap();
    let names = [folder.display().to_string()];
    assert_eq!(rig.replay(&names, &[]).passed, names);
}

#[test]
fn nvrtc_cases_give_their_expected_results() {
    check_results(&cases("nvrtc"), 123);
}

#[test]
fn maxwell_cases_give_the_same_results_through_the_fallbacks() {
    let mut names = [cases("uam"), cases("nvrtc")].concat();
    names.retain(|name| !name.contains("/random_"));
    check_fallbacks(names);
}

fn check_results(names: &[String], count: usize) -> Run {
    assert_eq!(names.len(), count);
    let run = Rig::new().replay(names, &[]);
    run.assert_no_failure();
    report_skipped(&run.skipped);
    run.assert_valid("vulkan1.3");
    run
}

/// Starts from Vulkan 1.1 with no feature, and gives back only those that cases are skipped for.
fn check_fallbacks(mut names: Vec<String>) {
    let rig = Rig::new();
    let mut shown = BTreeSet::new();
    while !names.is_empty() {
        let hidden = shaderd_guest::Features::all().iter().map(|feature| feature.to_string());
        let hidden: Vec<_> = hidden.filter(|feature| !shown.contains(feature)).collect();
        let run = rig.replay(&names, &["--vulkan", "1.1", "--without", &hidden.join(",")]);
        run.assert_no_failure();
        run.assert_valid("vulkan1.1");

        let (lacking, wanted): (Vec<_>, Vec<_>) =
            run.skipped.into_iter().partition(|(_, feature)| shown.contains(feature));
        report_skipped(&lacking);
        for (name, feature) in &wanted {
            assert!(ESSENTIAL.contains(&feature.as_str()), "{name} has no fallback for {feature}");
        }
        shown.extend(wanted.iter().map(|(_, feature)| feature.clone()));
        names = wanted.into_iter().map(|(name, _)| name).collect();
    }
    assert!(shown.contains("float64"), "hiding a feature had no effect");
}

#[test]
fn geometry_and_tessellation_stages_are_refused_by_name() {
    let names = fxc5(true);
    let run = Rig::new().replay(&names, &[]);
    assert_eq!((names.len(), run.failed.len()), (6, 6));
    for (name, reason) in &run.failed {
        let stage = if name.contains("_gs_") { "geometry" } else { "tess_control" };
        assert!(reason.starts_with(&format!("{stage} stage: unsupported: ")), "{name}: {reason}");
    }
}

#[test]
fn stages_prewarmed_apart_are_hits_as_one_program() {
    let (rig, name) = (Rig::new(), "fxc5/basic_texture".to_owned());
    for file in ["vertex.bin", "fragment.bin"] {
        assert_eq!(
            rig.shaderd(&["prewarm", case(&name).join(file).to_str().unwrap()])["translated"],
            1
        );
    }
    assert_eq!(rig.replay(std::slice::from_ref(&name), &[]).passed, [name]);
    let stats = rig.shaderd(&["stats"]);
    assert_eq!((&stats["hits"], &stats["translations"]), (&2.into(), &2.into()));
}

/// Copies a folder of the corpus, named from its guests, to `to` under `root`.
fn copy(root: &Path, from: &str, to: &str) -> PathBuf {
    let to = root.join(to);
    fs::create_dir_all(&to).unwrap();
    for file in fs::read_dir(case(from)).unwrap().map(Result::unwrap) {
        fs::write(to.join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
    }
    to
}

#[test]
fn two_jump_tables_give_two_correct_variants_and_an_unread_constant_none() {
    const ORIGINAL: &str = "nvrtc/cuda_switch_table";
    let (rig, root) = (Rig::new(), tempfile::tempdir().unwrap());
    let root = root.path();
    let inputs = copy(root, "../inputs", "inputs");
    copy(root, "../programs/cuda_switch_table", "programs/cuda_switch_table");
    let variant = |name: &str, program: &str, change: fn(&mut Vec<serde_json::Value>)| {
        let folder = copy(root, ORIGINAL, &format!("guests/changed/{name}"));
        let text = fs::read(folder.join("case.json")).unwrap();
        let mut json: serde_json::Value = serde_json::from_slice(&text).unwrap();
        json["program"] = program.into();
        let table = json.pointer_mut("/stages/0/state/constant_buffers/1/contents/0/words");
        change(table.unwrap().as_array_mut().unwrap());
        fs::write(folder.join("case.json"), json.to_string()).unwrap();
        folder.display().to_string()
    };
    let longer = variant("longer", "cuda_switch_table", |table| table.push(12345.into()));
    let turned = variant("turned", "turned", |table| table[0] = table[10].clone());

    // Threads 22 and 49 take entry 0, which now leads to `dst[i] = ~src[256 + i]`.
    let expected =
        copy(root, "../programs/cuda_switch_table", "programs/turned").join("expected.bin");
    let [mut dst, src] = [&expected, &inputs.join("src.bin")].map(|path| fs::read(path).unwrap());
    for byte in [22, 49].into_iter().flat_map(|thread| 4 * thread..4 * thread + 4) {
        dst[byte] = !src[1024 + byte];
    }
    fs::write(expected, dst).unwrap();

    for (name, entries) in [(ORIGINAL, 1), (&longer, 1), (&turned, 2), (ORIGINAL, 2)] {
        assert_eq!(rig.replay(&[name.to_owned()], &[]).passed, [name]);
        let stats = rig.shaderd(&["stats"]);
        assert_eq!([&stats["guest_shaders"], &stats["entries"]], [1, entries], "{name}");
    }
}

#[test]
fn a_pointer_without_a_descriptor_reaches_memory_through_the_arena() {
    /// `MOV32I R3, 5`: the high word of the address of `src`, which was read from its descriptor.
    const LITERAL: u64 = 0x0100_0000_0057_f003;
    assert_passes_patched(&Rig::new(), "nvrtc/basic_compute", &[(0x50, LITERAL)]);
}

#[test]
fn a_wrong_result_and_a_broken_case_fail_alone() {
    let (rig, root) = (Rig::new(), tempfile::tempdir().unwrap());
    let copy = |from, to| copy(root.path(), from, to);
    copy("../inputs", "inputs");
    let expected = copy("../programs/basic_compute", "programs/basic_compute").join("expected.bin");
    let mut words = fs::read(&expected).unwrap();
    let right = u32::from_le_bytes(words[12..16].try_into().unwrap());
    words[12..16].copy_from_slice(&(!right).to_le_bytes());
    fs::write(expected, words).unwrap();
    let wrong = copy("fxc5/basic_compute", "guests/my cases/wrong");
    let broken = copy("fxc5/basic_compute", "guests/my cases/broken");
    fs::write(broken.join("compute.bin"), "DXBC").unwrap();

    let sound = "fxc5/basic_compute".to_owned();
    let names =
        [wrong.display().to_string(), broken.display().to_string(), "absent".into(), sound.clone()];
    let run = rig.replay(&names, &[]);
    assert_eq!(run.passed, [sound]);
    let mismatch = format!("word 3: expected {:#010x}, got {right:#010x} (1 of 1024", !right);
    let starts = [&mismatch, "compute stage: malformed: ", "cannot read "];
    assert_eq!(run.failed.len(), starts.len());
    for ((_, reason), start) in run.failed.iter().zip(starts) {
        assert!(reason.starts_with(start), "{reason}");
    }
}
