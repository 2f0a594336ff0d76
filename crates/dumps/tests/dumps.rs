use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use shaderd_dumps::{Contents, HostOnly, read, walk};
use shaderd_guest::{FailureKind, Stage};
use tempfile::tempdir;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus/dumps")
}

fn contents(name: &str, bytes: &[u8]) -> Contents {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join(name), bytes).unwrap();
    read(&directory.path().join(name)).unwrap()
}

fn failure(name: &str, bytes: &[u8]) -> FailureKind {
    match contents(name, bytes) {
        Contents::Program(Err(failure)) => failure.kind,
        other => panic!("{name} gave {other:?}"),
    }
}

fn pixel_shader() -> Vec<u8> {
    fs::read(samples().join("dxvk/3.0/fs.049966b63cb902a7099937c00de50156.dxbc")).unwrap()
}

#[test]
fn dxvks_names_agree_with_the_stages_read_from_the_code() {
    let mut read_as_programs = 0;
    for entry in walk(&[samples().join("dxvk/3.0")]) {
        let path = entry.unwrap().path;
        match (path.extension().unwrap().to_str().unwrap(), read(&path).unwrap()) {
            ("spv", found) => assert_eq!(found, Contents::HostOnly(HostOnly::Spirv)),
            ("dxbc" | "sm3_dxbc", Contents::Program(Ok(shaders))) => {
                let prefix = match shaders[0].stage {
                    Stage::Vertex => "vs.",
                    Stage::Fragment => "fs.",
                    Stage::Compute => "cs.",
                    other => panic!("{other}"),
                };
                assert!(path.file_name().unwrap().to_str().unwrap().starts_with(prefix));
                assert_eq!(shaders[0].code, fs::read(&path).unwrap());
                read_as_programs += 1;
            }
            other => panic!("{path:?}: {other:?}"),
        }
    }
    assert_eq!(read_as_programs, 20);
}

#[test]
fn content_decides_whatever_the_name() {
    for name in ["no extension", "notes.txt", "shader.spv"] {
        assert!(matches!(contents(name, &pixel_shader()), Contents::Program(Ok(_))), "{name}");
    }
    assert_eq!(failure("ps_3_0", &[0, 3, 0xff, 0xff, 0xff, 0xff, 0, 0]), FailureKind::Unsupported);
    for bytes in [&b""[..], b"DXB", b"\xff\xfeU\0T\0F\0", &[0xff; 64]] {
        assert_eq!(contents("other.bin", bytes), Contents::Unknown);
    }
    let archive = contents("steamapprun.foz", b"\x81FOSSILIZEDB\0\0\0\x06");
    assert_eq!(archive, Contents::HostOnly(HostOnly::Fossilize));
}

#[test]
fn what_looks_like_a_dump_and_is_none_fails() {
    let code = pixel_shader();
    for length in 4..code.len() {
        assert_eq!(failure("cut", &code[..length]), FailureKind::Malformed, "{length}");
    }
    for name in ["a.dxbc", "A.DXBC", "a.lib.dxil", "a.dxso", "a.d3dbc", "a.sm3_dxbc"] {
        assert_eq!(failure(name, b""), FailureKind::Malformed);
        assert_eq!(failure(name, b"not bytecode, and longer than a head"), FailureKind::Malformed);
    }
}

#[test]
fn a_huge_file_is_refused_unread() {
    let directory = tempdir().unwrap();
    let huge = |name: &str, head: &[u8]| {
        let path = directory.path().join(name);
        fs::write(&path, head).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_len(64 << 30).unwrap();
        match read(&path).unwrap() {
            Contents::Program(program) => Some(program.unwrap_err().kind),
            _ => None,
        }
    };
    assert_eq!(huge("dump", b"DXBC"), Some(FailureKind::Limit));
    assert_eq!(huge("zeros.dxbc", b""), Some(FailureKind::Malformed));
    assert_eq!(huge("game.iso", b""), None);
}

#[test]
fn a_walk_finds_each_file_once_and_names_what_it_cannot_read() {
    let (root, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let at = |name: &str| root.path().join(name);
    fs::create_dir_all(at("a/b")).unwrap();
    fs::write(at("a/b/deep"), "").unwrap();
    fs::write(elsewhere.path().join("linked"), "").unwrap();
    for (target, link) in [(root.path(), "a/b/up"), (elsewhere.path(), "out"), (&at("a"), "again")]
    {
        symlink(target, at(link)).unwrap();
    }
    for (target, link) in [("self", "self"), ("gone", "broken"), ("gone", "broken.dxbc")] {
        symlink(target, at(link)).unwrap();
    }
    UnixListener::bind(at("socket")).unwrap();

    let name = |path: PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
    let mut found: Vec<_> = walk(&[root.path().into(), at("missing"), at("socket"), at("a")])
        .map(|entry| entry.map(|file| name(file.path)).map_err(|unreadable| name(unreadable.path)))
        .collect();
    found.sort();
    let expected = [Ok("deep"), Ok("linked"), Err("broken.dxbc"), Err("missing"), Err("socket")];
    assert_eq!(found, expected.map(|entry| entry.map(String::from).map_err(String::from)));
}
