//! The configuration file, the variables over it, and the TCP listener that it can turn on.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use shaderd_client::{Client, Error, Options};

use crate::sandbox::{Ran, Sandbox};

#[test]
fn variables_win_over_the_file_and_what_is_printed_is_a_configuration() {
    let sandbox = Sandbox::new();
    let defaults = sandbox.json(&["config"]);
    assert_eq!([&defaults["file"], &defaults["max_size"]], [&json!(null), &json!(10_u64 << 30)]);

    sandbox
        .configure("store = 'elsewhere'\nmax_size = '2G'\nworkers = 3\ntoken_file = '~/my token'");
    let report =
        Ran::of(sandbox.command(&["config", "--json"]).env("SHADERD_MAX_SIZE", "500m")).json();
    let token = sandbox.path("home/my token");
    for (key, value, origin) in [
        ("store", json!(sandbox.store()), "environment"),
        ("max_size", json!(500 << 20), "environment"),
        ("workers", json!(3), "file"),
        ("token_file", json!(token), "file"),
        ("idle_exit", json!("30m"), "default"),
    ] {
        assert_eq!([&report[key], &report["origins"][key]], [&value, &json!(origin)]);
    }

    let before = sandbox.json(&["config"]);
    sandbox.configure(&sandbox.run(&["config"]).stdout);
    let after = sandbox.json(&["config"]);
    assert!(before["origins"].as_object().unwrap().keys().all(|key| before[key] == after[key]));
}

#[test]
fn a_daemon_starts_at_the_files_socket_with_the_files_store() {
    let sandbox = Sandbox::new();
    sandbox.configure("socket = '~/run/socket'\nstore = 'beside it'");
    let run = |name| {
        Ran::of(
            sandbox
                .command(&[name, "--json"])
                .env_remove("SHADERD_SOCKET")
                .env_remove("SHADERD_STORE"),
        )
    };
    assert_eq!(run("stats").code, 0);
    let made =
        ["home/run/socket", "home/.config/shaderd/beside it"].map(|it| sandbox.path(it).exists());
    assert_eq!((made, &run("stop").json()["stopped"]), ([true; 2], &json!(true)));
}

#[test]
fn a_mistake_is_named_and_keeps_no_daemon_from_stopping() {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.command(&["stats"]).env("SHADERD_MAX_SIZE", "lots"))
        .assert_says(1, "SHADERD_MAX_SIZE: \"lots\"");
    Ran::of(sandbox.command(&["stats"]).env("SHADERD_CONFIG", "absent"))
        .assert_says(1, "cannot read the configuration");
    sandbox.json(&["stats"]);
    sandbox.configure("\n\nwokers = 2");
    for command in ["config", "serve", "stats"] {
        sandbox
            .run(&[command])
            .assert_says(1, "config.toml\", line 3: `wokers`: there is no such key");
    }
    assert_eq!(sandbox.json(&["stop"])["stopped"], true);
}

#[tokio::test]
async fn tcp_is_off_until_configured_and_then_demands_the_token() {
    let sandbox = Sandbox::new();
    sandbox.json(&["stats"]);
    assert_eq!(sandbox.client().await.daemon().tcp_address, None);
    sandbox.json(&["stop"]);

    sandbox.configure("tcp = '127.0.0.1:0'");
    sandbox.json(&["stats"]);
    let address = sandbox.client().await.daemon().tcp_address.clone();
    let connect = async |token: &str| {
        let mut options = Options::default();
        (options.tcp, options.token) = (address.clone(), Some(token.into()));
        Client::open(&options).await
    };
    let file = sandbox.path("home/.config/shaderd/token");
    let token = fs::read_to_string(&file).unwrap();
    assert!(connect(&token).await.unwrap().stats().await.is_ok());
    for wrong in ["", &token[1..]] {
        assert!(matches!(connect(wrong).await, Err(Error::Daemon(why)) if why.contains("token")));
    }
    let log = fs::read_to_string(sandbox.path("run/shaderd/socket.log")).unwrap();
    let [config, doctor] = ["config", "doctor"].map(|command| sandbox.run(&[command]).stdout);
    assert!(doctor.contains("answers to the token"), "{doctor}");
    assert!([log, config, doctor].iter().all(|text| !text.contains(token.trim())));

    sandbox.json(&["stop"]);
    fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    sandbox.run(&["stats"]).assert_says(1, "other users can read the token");
}

#[test]
fn a_port_that_is_taken_costs_only_tcp() {
    let (sandbox, taken) = (Sandbox::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    sandbox.configure(&format!("tcp = '{}'", taken.local_addr().unwrap()));
    sandbox.json(&["stats"]);
    let doctor = sandbox.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("the port was taken"), "{doctor:?}");
}
