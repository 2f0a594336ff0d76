//! The packages, unpacked outside the checkout and tried on the main job.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{Ran, Sandbox, prewarmed, sample};

#[test]
fn both_packages_hold_everything_and_prewarm_a_dump() {
    let sandbox = Sandbox::new();
    let shell = |script: &str| {
        let ran = Ran::of(
            sandbox.program("sh").args(["-ec", script]).env("XDG_RUNTIME_DIR", sandbox.path("")),
        );
        assert_eq!(ran.code, 0, "{script}: {ran:?}");
        ran
    };
    let mut package = sandbox.program(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/package"));
    let build = Path::new(env!("CARGO_BIN_EXE_shaderd")).parent().unwrap();
    let built = Ran::of(package.arg("my target/packages").arg(build));
    assert_eq!(built.code, 0, "{built:?}");

    shell("mv 'my target' target; mkdir -p ~/.local; mkdir -m 700 ~/.local/share");
    let manual = include_str!("../../docs/installing.md");
    shell(manual.split('`').find(|span| span.contains("tar -xf")).unwrap());
    shell("dpkg-deb --extract target/packages/shaderd_*.deb root");
    assert_eq!(
        fs::metadata(sandbox.path("home/.local/share")).unwrap().permissions().mode() & 0o777,
        0o700
    );

    for (prefix, units, counts) in
        [("home/.local", "share", [17, 0, 0, 0]), ("root/usr", "lib", [0, 17, 0, 0])]
    {
        for file in [
            "include/shaderd.h",
            "lib/libshaderd.so",
            "lib/libshaderd.a",
            "lib/pkgconfig/shaderd.pc",
            "lib/cmake/shaderd/shaderd-config.cmake",
            "share/man/man1/shaderd-prewarm.1.gz",
            "share/bash-completion/completions/shaderd",
            "share/shaderd/proto/shaderd/v1/service.proto",
            &format!("{units}/systemd/user/shaderd.socket"),
        ] {
            assert!(sandbox.path(prefix).join(file).is_file(), "{prefix} lacks {file}");
        }
        let mut prewarm = sandbox.program(sandbox.path(prefix).join("bin/shaderd"));
        assert_eq!(
            prewarmed(
                &Ran::of(prewarm.args(["prewarm", "--json", &sample("vkd3d/proton")])).json()
            ),
            counts
        );
        sandbox.json(&["stop"]);
    }

    // It exits with 0 after most complaints, and finds the program and its man page through the home.
    let verified = shell(
        "MANPATH=~/.local/share/man systemd-analyze --user verify ~/.local/share/systemd/user/shaderd.*",
    );
    assert!(!verified.stderr.contains("shaderd"), "{verified:?}");
}
