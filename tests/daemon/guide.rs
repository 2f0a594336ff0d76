//! Runs the commands of `docs/integrating.md`, and checks its code against the examples.
//!
//! `sh` blocks build, once for all tests. Each `console` block then runs with a new daemon.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::sandbox::{Ran, Sandbox, snapshot};

const GUIDE: &str = include_str!("../../docs/integrating.md");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = GUIDE.split("```").skip(1).step_by(2);
    let blocks = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    let blocks = Vec::from_iter(blocks);
    assert!(!blocks.is_empty());
    blocks
}

fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_shaderd")).parent().unwrap()
}

fn link_checkout(directory: &Path) {
    for name in ["deploy", "examples", "proto", "tests"] {
        symlink(Path::new(ROOT).join(name), directory.join(name)).unwrap();
    }
}

/// A checkout whose release build is this one, with `home/.local` and `build` as the guide makes them.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let checkout = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guide");
    let _ = fs::remove_dir_all(&checkout);
    fs::create_dir_all(checkout.join("target")).unwrap();
    symlink(binaries(), checkout.join("target/release")).unwrap();
    link_checkout(&checkout);
    for script in blocks("sh") {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(&checkout).env("HOME", checkout.join("home"));
        let ran = Ran::of(shell.env("CXXFLAGS", "-Werror"));
        assert_eq!(ran.code, 0, "these need the tools of scripts/test:\n{script}{ran:#?}");
    }
    checkout
});

/// With `shaderd` on `PATH`, as if it were installed.
pub fn shell(sandbox: &Sandbox, script: &str) -> Command {
    if !sandbox.path("build").exists() {
        link_checkout(&sandbox.path(""));
        // Mesa keeps its memory there.
        fs::create_dir_all(sandbox.path("run")).unwrap();
        symlink(BUILT.join("build"), sandbox.path("build")).unwrap();
    }
    let inherited = env::var_os("PATH").unwrap();
    let path = [binaries().to_owned()].into_iter().chain(env::split_paths(&inherited));
    let mut shell = sandbox.program("bash");
    shell.args(["-ec", script]).env("PATH", env::join_paths(path).unwrap());
    shell.env_remove("SHADERD_TCP").env("PYTHONDONTWRITEBYTECODE", "1");
    shell
}

/// Sizes and times follow a semicolon.
pub fn without_figures(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| line.split(';').next()).collect()
}

/// Runs the block that has this text.
fn follow(text: &str) {
    let block = blocks("console").into_iter().find(|block| block.contains(text)).unwrap();
    let (commands, printed): (Vec<_>, Vec<_>) = block.lines().partition(|it| it.starts_with("$ "));
    let script = Vec::from_iter(commands.iter().map(|command| &command[2..])).join("\n");
    let ran = Ran::of(&mut shell(&Sandbox::new(), &script));
    assert_eq!(ran.code, 0, "{block}{ran:#?}");
    assert_eq!(without_figures(&ran.stdout), without_figures(&printed.join("\n")));
}

macro_rules! sessions {
    ($($test:ident: $text:literal,)*) => {
        $(#[test]
        fn $test() {
            follow($text);
        })*

        #[test]
        fn no_command_goes_untested() {
            assert_eq!(blocks("console").len(), [$($text),*].len());
        }
    };
}

sessions! {
    a_miss_and_then_hits: "build/lookup",
    direct3d_gives_the_right_image: "build/direct3d",
    maxwell_gives_the_right_image: "build/maxwell",
    rdna2_gives_the_right_image: "build/rdna2",
    an_own_translator_is_cached_across_its_versions: "build/own-translator",
    python_needs_only_the_proto_files: "lookup.py",
}

#[test]
fn its_code_is_that_of_the_examples() {
    let unindented = |text: &str| Vec::from_iter(text.lines().map(str::trim)).join("\n");
    let files = snapshot(&Path::new(ROOT).join("examples/cpp")).into_values();
    let examples = unindented(&String::from_utf8(files.flatten().collect()).unwrap());
    for block in [blocks("cpp"), blocks("cmake")].concat() {
        assert!(examples.contains(&unindented(block)), "no example has:\n{block}");
    }
}
