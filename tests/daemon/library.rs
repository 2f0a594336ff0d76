//! The installed libshaderd, from C and through the C++ example.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::guide::{BUILT, shell, without_figures};
use crate::sandbox::{Process, Ran, Sandbox};

const SHADER: &str = "tests/corpus/guests/fxc5/image_store/compute.bin";
const OTHER_SHADER: &str = "tests/corpus/guests/fxc5/basic_compute/compute.bin";

#[track_caller]
fn succeed(sandbox: &Sandbox, script: &str) -> String {
    let mut shell = shell(sandbox, script);
    let lib = BUILT.join("home/.local/lib");
    shell.env("LIB", &lib).env("PKG_CONFIG_PATH", lib.join("pkgconfig"));
    let ran = Ran::of(shell.env("ROOT", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

#[test]
fn a_c99_program_built_with_pkg_config_finds_each_promise_kept() {
    let script = r#"
        cc -std=c99 -pedantic -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover \
            "$ROOT/crates/client-c/tests/api.c" $(pkg-config --cflags --libs shaderd) -pthread -o api
        LD_LIBRARY_PATH=$LIB ./api tests/corpus/guests"#;
    assert_eq!(succeed(&Sandbox::new(), script), "all passed\n");
}

#[test]
fn both_libraries_export_just_the_headers_functions() {
    let sandbox = Sandbox::new();
    let names = |command: &str| succeed(&sandbox, &format!("{command} | sort"));
    let declared = names(r#"cpp -P "$LIB/../include/shaderd.h" | grep -oP 'shaderd_\w+(?=\()'"#);
    assert!(declared.contains("shaderd_lookup\n"));
    assert_eq!(names(r#"nm -jD --defined-only "$LIB/libshaderd.so""#), declared);
    assert_eq!(names(r#"nm -jg --defined-only "$LIB/libshaderd.a" | grep '^[^:]\+$'"#), declared);
    assert!(succeed(&sandbox, "objdump -p build/lookup").contains(" libshaderd.so.1\n"));
}

#[tokio::test]
async fn killing_the_daemon_costs_a_reconnection_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut command = shell(&sandbox, "exec build/lookup compute");
    let mut example =
        Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut input = example.0.stdin.take().unwrap();
    let mut lines = BufReader::new(example.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut first_draw = move |path: &str| {
        writeln!(input, "{path}").unwrap();
        let report = lines.by_ref().skip_while(|line| line != path).take(3).collect::<Vec<_>>();
        assert!(report[2].contains("hit in the client's table"), "{report:?}");
        without_figures(&report[1]).concat()
    };
    let kill = async || {
        let pid = Pid::from_raw(sandbox.client().await.daemon().pid as i32);
        kill_process(pid.unwrap(), Signal::KILL).unwrap();
    };

    assert_eq!(first_draw(SHADER), "  draw 1: miss, translated");
    kill().await;
    assert_eq!(first_draw(SHADER), "  draw 1: hit in the daemon's cache");
    kill().await;
    assert_eq!(first_draw(OTHER_SHADER), "  draw 1: miss, translated");
    drop(first_draw);
    assert_eq!(example.exit_code().await, Some(0));

    kill().await;
    let second = succeed(&sandbox, &format!("build/lookup compute {SHADER} {OTHER_SHADER}"));
    assert!(second.starts_with("collection: programs 2, pipelines 2\n"), "{second}");
    assert_eq!(second.matches("hit in the daemon's cache").count(), 2, "{second}");
}

#[test]
fn with_no_daemon_to_be_had_the_examples_carry_on() {
    let sandbox = Sandbox::new();
    let script = format!("PATH=; build/own-translator 1 fog:on; ! build/lookup compute {SHADER}");
    let output = succeed(&sandbox, &script);
    assert!(output.starts_with("miss: fog for on by 1\nnot saved: cannot start"), "{output}");
    assert!(output.contains("use your own translator: cannot start the daemon"), "{output}");
}

#[tokio::test]
async fn the_variables_lead_a_client_to_tcp() {
    let sandbox = Sandbox::new();
    sandbox.configure("tcp = '127.0.0.1:0'");
    sandbox.json(&["stats"]);
    let address = sandbox.client().await.daemon().tcp_address.clone().unwrap();
    let script = format!(
        "export PATH= SHADERD_SOCKET=absent SHADERD_TCP={address}
        SHADERD_TOKEN=$(<~/.config/shaderd/token) build/lookup compute {SHADER}
        ! SHADERD_TOKEN=wrong build/lookup compute {SHADER}"
    );
    let output = succeed(&sandbox, &script);
    assert!(output.contains("miss, translated") && output.contains("token"), "{output}");
}
