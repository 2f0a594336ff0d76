//! Finding files, and telling what they are.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use shaderd_dumps::{Contents, PassedOver, discover, walk};
use shaderd_guest::FailureKind;
use tempfile::tempdir;

use crate::support::{Read, sample, scan};

fn failure(name: &str, bytes: &[u8]) -> FailureKind {
    Read::file(name, bytes).damaged.remove(0).1.kind
}

fn pixel_shader() -> Vec<u8> {
    sample("dxvk/3.0/fs.049966b63cb902a7099937c00de50156.dxbc")
}

#[test]
fn content_decides_whatever_the_name() {
    for name in ["no extension", "notes.txt", "shader.spv", "Shader0001.bin"] {
        assert_eq!(Read::file(name, &pixel_shader()).counts(), [1, 0], "{name}");
    }
    for bytes in [&b""[..], b"DXB", b"\xff\xfeU\0T\0F\0", &[0xff; 64]] {
        assert_eq!(Read::file("other.bin", bytes).passed_over, [PassedOver::Unknown]);
    }
}

#[test]
fn a_host_only_cache_is_named() {
    for (head, name) in [
        (&b"\x81FOSSILIZEDB\0\0\0\x06"[..], "Fossilize"),
        (b"VKS\x04", "vkd3d-proton"),
        (b"DXVK", "DXVK"),
        (b"yuzuvkch", "Vulkan driver"),
        (b"TOCH", "Ryujinx"),
    ] {
        let text = Read::file("cache", head).passed_over[0].to_string();
        assert!(text.contains(name) && text.ends_with("holds no guest code"), "{text}");
    }
}

#[test]
fn what_looks_like_a_dump_and_is_none_fails() {
    let code = pixel_shader();
    for length in 4..code.len() {
        assert_eq!(failure("cut", &code[..length]), FailureKind::Malformed, "{length}");
    }
    for name in ["a.dxbc", "A.DXBC", "a.lib.dxil", "a.dxso", "a.d3dbc", "a.sm3_dxbc", "a.dksh"] {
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
        match scan(&path).remove(0).contents {
            Contents::Damaged(failure) => Some(failure.kind),
            _ => None,
        }
    };
    assert_eq!(huge("dump", b"DXBC"), Some(FailureKind::Limit));
    assert_eq!(huge("homebrew", b"DKSH"), Some(FailureKind::Limit));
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
        .map(|entry| entry.map(name).map_err(|unreadable| name(unreadable.path)))
        .collect();
    found.sort();
    let expected = [Ok("deep"), Ok("linked"), Err("broken.dxbc"), Err("missing"), Err("socket")];
    assert_eq!(found, expected.map(|entry| entry.map(String::from).map_err(String::from)));
}

#[test]
fn discovery_finds_the_usual_places_and_no_others() {
    let home = tempdir().unwrap();
    let expected = [
        ".cache/eden/shader",
        ".config/Ryujinx/games/0100000000010000/cache/shader",
        ".var/app/org.ryujinx.Ryujinx/config/Ryujinx/games/0100000000010000/cache/shader",
        ".var/app/org.yuzu_emu.yuzu/data/yuzu/shader",
        "_Shaders",
        "dxvk",
        "moved/citron/dump/shaders",
        "moved/eden/dump/a_b_vs.ash",
        "moved/sudachi/shader",
    ];
    let others = [".local/share/yuzu/shader", "moved/eden/dump/game", "moved/other/shader"];
    for folder in expected.iter().chain(&others) {
        fs::create_dir_all(home.path().join(folder)).unwrap();
    }
    let mut places = discover(|name| match name {
        "HOME" | "PWD" => Some(home.path().into()),
        "XDG_DATA_HOME" => Some(home.path().join("moved").into()),
        "XDG_CONFIG_HOME" => Some("".into()),
        _ => name.ends_with("_DUMP_PATH").then(|| home.path().join("dxvk").into()),
    });
    places.sort();
    assert_eq!(places, expected.map(|place| home.path().join(place)));
}
