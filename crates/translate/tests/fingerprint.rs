//! What changes a guest's fingerprint, tried on a small workspace of the same shape as ours.

use std::fs;
use std::path::Path;

use shaderd_guest::Guest;

#[path = "../build/sources.rs"]
mod sources;

const FILES: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        r#"[workspace.package]
        version = "0.1.0"
        [workspace.dependencies]
        shaderd-translate = { path = "translate" }
        shaderd-ir = { path = "ir" }
        shaderd-d3d = { path = "d3d" }
        shaderd-dxil = { path = "dxil" }
        shaderd-direct3d = { path = "common" }
        shaderd-maxwell = { path = "maxwell" }
        arena = { version = "1", features = ["fast"] }
        half = "2"
        server = "3""#,
    ),
    (
        "Cargo.lock",
        r#"package = [
        { name = "shaderd-ir", version = "0.1.0", dependencies = ["arena", "tester"] },
        { name = "shaderd-maxwell", version = "0.1.0", dependencies = ["half"] },
        { name = "arena", version = "1.0.0", dependencies = ["bits 5.0.0"] },
        { name = "half", version = "2.0.0" },
        { name = "server", version = "3.0.0", dependencies = ["bits 6.0.0"] },
        { name = "tester", version = "4.0.0" },
        { name = "bits", version = "6.0.0" },
        { name = "bits", version = "5.0.0" },
        ]"#,
    ),
    ("src/server.rs", "one\n"),
    (
        "translate/Cargo.toml",
        "[dependencies]\nshaderd-d3d = {}\nshaderd-dxil = {}\nshaderd-maxwell = {}\nshaderd-ir = {}",
    ),
    ("translate/src/lib.rs", "one\n"),
    ("ir/Cargo.toml", "[dependencies]\narena = {}\n[dev-dependencies]\ntester = {}"),
    ("ir/src/passes/fold.rs", "one\n"),
    ("ir/src/.fold.rs.swp", "one\n"),
    ("ir/tests/fold.rs", "one\n"),
    ("ir/README.md", "one\n"),
    ("common/Cargo.toml", ""),
    ("common/src/lib.rs", "one\n"),
    ("dxil/Cargo.toml", "[dependencies]\nshaderd-direct3d = {}"),
    ("dxil/src/lib.rs", "one\n"),
    ("d3d/Cargo.toml", "[dependencies]\nshaderd-direct3d = {}\nshaderd-ir = {}"),
    ("d3d/src/lib.rs", "one\n"),
    ("maxwell/Cargo.toml", "[dependencies]\nhalf = {}"),
    ("maxwell/src/lib.rs", "one\n"),
];

fn fingerprints(root: &Path) -> [String; 4] {
    let workspace = sources::Workspace::open(root).unwrap();
    sources::GUESTS.map(|guest| {
        let fingerprint = workspace.fingerprint(guest).unwrap();
        assert!(
            fingerprint.inputs.iter().all(|input| input.exists()),
            "Cargo would always rebuild"
        );
        fingerprint.hex
    })
}

/// The guests whose fingerprints differ once `from` is `to` in the files whose paths hold `file`.
fn changed(file: &str, from: &str, to: &str) -> Vec<&'static str> {
    let [before, after] = [from, to].map(|replacement| {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in FILES {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let text = text.replace(from, if name.contains(file) { replacement } else { from });
            fs::write(path, text).unwrap();
        }
        fingerprints(root.path())
    });
    (0..before.len()).filter(|&at| before[at] != after[at]).map(|at| sources::GUESTS[at]).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_front_end_counts_for_its_guest_alone() {
    assert_eq!(changed("d3d/src", "one", "two"), ["d3d"]);
    assert_eq!(changed("dxil/src", "one", "two"), ["dxil"]);
    assert_eq!(changed("common/src", "one", "two"), ["d3d", "dxil"]);
    assert_eq!(changed("maxwell/src", "one", "two"), ["maxwell"]);
    assert_eq!(changed("Cargo.lock", "2.0.0", "2.0.1"), ["maxwell"]);
}

#[test]
fn shared_crates_and_what_they_use_count_for_every_guest() {
    assert_eq!(changed("translate/src", "one", "two"), sources::GUESTS);
    assert_eq!(changed("ir/src/passes", "one", "two"), sources::GUESTS);
    assert_eq!(changed("Cargo.toml", "fast", "exact"), sources::GUESTS);
    assert_eq!(changed("Cargo.lock", "5.0.0", "5.0.1"), sources::GUESTS);
}

#[test]
fn the_server_documents_tests_and_releases_do_not_count() {
    for file in ["src/server.rs", "README.md", "ir/tests", ".swp"] {
        assert_eq!(changed(file, "one", "two"), NONE, "{file}");
    }
    for version in ["0.1.0", "3.0.0", "4.0.0", "6.0.0"] {
        assert_eq!(changed("Cargo", version, "9.9.9"), NONE, "{version}");
    }
}

#[test]
fn the_directory_and_line_endings_do_not_count() {
    assert_eq!(changed("", "\n", "\r\n"), NONE);
}

#[test]
fn this_build_carries_the_fingerprints_of_its_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let built =
        [Guest::D3d, Guest::Maxwell, Guest::Rdna2, Guest::Dxil].map(shaderd_translate::fingerprint);
    assert_eq!(fingerprints(&root), built);
}
