//! Real shaders through the real binary.

use std::fs;
use std::process::Stdio;

use futures_util::future::join_all;
use serde_json::Value;
use shaderd_client::{Client, Lookup, Reply, StageOutput, Stats};
use shaderd_guest::{FailureKind, Guest, Request, Shader, Stage};

use crate::fake::only_output;
use crate::sandbox::{Process, Sandbox, counts, prewarmed, sample, snapshot, until};

const PROTON: &str = "vkd3d/proton";

fn shaders() -> Vec<Shader> {
    let files = snapshot(sample(PROTON).as_ref()).into_values();
    let shader = |code: Vec<u8>| {
        Some(Shader::new(Guest::D3d, shaderd_translate::d3d_stage(&code).ok()?, code))
    };
    files.filter_map(shader).collect()
}

fn first(stage: Stage) -> Shader {
    shaders().into_iter().find(|shader| shader.stage == stage).unwrap()
}

fn lookup(shader: &Shader) -> Lookup {
    Lookup::new(Request::new(vec![shader.clone()]))
}

async fn output(client: &Client, shader: &Shader) -> StageOutput {
    only_output(client.lookup(&lookup(shader)).await.unwrap())
}

#[tokio::test]
async fn prewarm_translates_once_and_not_again_after_a_restart_or_a_bump() {
    let sandbox = Sandbox::new();
    let prewarm = || prewarmed(&sandbox.json(&["prewarm", &sample(PROTON)]));
    let keys = ["hits", "misses", "translations", "entries", "guest_shaders", "pending"];
    let stats = || counts(&sandbox.json(&["stats"]), keys);
    assert_eq!((prewarm(), stats()), ([17, 0, 0, 0], [0, 17, 17, 17, 17, 0]));
    sandbox.json(&["stop"]);
    assert_eq!((prewarm(), stats()), ([0, 17, 0, 0], [17, 0, 0, 17, 17, 0]));

    sandbox.json(&["remove", "default"]);
    sandbox.json(&["prewarm", &sample("vkd3d/proton/8969bddcb888ed20.dxbc")]);
    sandbox.json(&["bump"]);
    let client = sandbox.client().await;
    until(async || (client.stats().await.unwrap().pending == 0).then_some(())).await;
    assert_eq!(stats(), [17, 1, 2, 1, 1, 0]);
    assert_eq!(prewarm(), [16, 1, 0, 0]);
    assert_eq!(fs::read_dir(sandbox.store().join("output")).unwrap().count(), 1);
}

#[test]
fn four_tools_dumps_of_one_game_are_translated_once() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&["prewarm", &sample("vkd3d"), &sample("dxvk")]);
    // Three of the folders also hold three Direct3D 9 shaders.
    assert_eq!(prewarmed(&report), [20, 3 * 17 + 2 * 3, 0, 0]);
    assert_eq!(sandbox.json(&["stats"])["translations"], 20);
}

#[tokio::test]
async fn stages_prewarmed_apart_are_hits_in_one_program() {
    let sandbox = Sandbox::new();
    sandbox.json(&["prewarm", &sample(PROTON)]);
    let program = Lookup::new(Request::new(vec![first(Stage::Vertex), first(Stage::Fragment)]));
    let reply = sandbox.client().await.lookup(&program.cache_only()).await.unwrap();
    assert!(matches!(&reply, Reply::Done(stages) if stages.len() == 2), "{reply:?}");
}

#[tokio::test]
async fn cold_warm_and_restarted_replies_are_the_translators_own() {
    let sandbox = Sandbox::new();
    for (restart, hit) in [(true, false), (false, true), (true, true)] {
        if restart {
            sandbox.json(&["stop"]);
            sandbox.json(&["stats"]);
        }
        let client = sandbox.client().await;
        for shader in shaders() {
            let served = output(&client, &shader).await;
            let fresh = shaderd_translate::translate(&lookup(&shader).request, &shader);
            assert_eq!(Ok(served.identity), shaderd_translate::identify(&shader));
            assert_eq!((served.hit, served.dependencies), (hit, fresh.dependencies));
            assert_eq!(Ok(served.modules), fresh.result);
        }
    }
}

#[tokio::test]
async fn thirty_two_clients_cause_one_translation() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.spawn(&["serve"]);
    let clients = join_all((0..32).map(|_| sandbox.client())).await;
    let shader = shaders().into_iter().max_by_key(|shader| shader.code.len()).unwrap();
    let outputs = join_all(clients.iter().map(|client| output(client, &shader))).await;
    assert!(outputs.iter().all(|output| output.modules == outputs[0].modules));
    assert_eq!(clients[0].stats().await.unwrap().translations, 1);
}

#[tokio::test]
async fn bad_shaders_get_typed_errors_while_the_others_are_served() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.spawn(&["serve"]);
    let client = sandbox.client().await;
    let try_all = |shader: Shader| {
        let client = client.clone();
        async move {
            let truncated = shader.code[..shader.code.len() / 2].to_vec();
            let garbage = shader.code.iter().map(|byte| byte.wrapping_mul(31)).collect();
            let mut scrambled = shader.code.to_vec();
            let chunk = scrambled.windows(4).position(|tag| tag == b"SHEX" || tag == b"SHDR");
            scrambled[chunk.unwrap() + 16..][..4].fill(0xff);
            for code in [Vec::new(), truncated, garbage, scrambled] {
                let bad = Shader::new(Guest::D3d, shader.stage, code);
                let reply = client.lookup(&lookup(&bad)).await.unwrap();
                let Reply::Failed(failed) = reply else { panic!("{reply:?}") };
                assert_eq!(
                    (failed.stage, failed.failure.kind),
                    (bad.stage, FailureKind::Malformed)
                );
            }
            output(&client, &shader).await
        }
    };
    assert_eq!(join_all(shaders().into_iter().map(try_all)).await.len(), 17);
}

#[test]
fn translate_writes_modules_and_recipes_without_a_daemon() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&["translate", &sample(PROTON), "--out", "new/out"]);
    assert_eq!(counts(&report, ["translated", "failed"]), [17, 0]);
    assert!(!sandbox.store().exists() && !sandbox.socket().exists());
    assert_eq!(snapshot(&sandbox.path("new/out")).len(), 2 * 17);
    let recipes = fs::read(sandbox.path("new/out/8969bddcb888ed20.json")).unwrap();
    let module = &serde_json::from_slice::<Value>(&recipes).unwrap()["modules"][0];
    assert_eq!([&module["file"], &module["stage"]], ["8969bddcb888ed20.spv", "compute"]);
    assert!(module["recipe"]["bindings"].is_array());
}

#[test]
fn translate_goes_on_after_a_failure_and_overwrites_no_output_or_dump() {
    let sandbox = Sandbox::new();
    let shaders = [Stage::Vertex, Stage::Fragment, Stage::Compute].map(first);
    let inputs = ["a/x.dxbc", "b/X.dxbc", "out/x-3.spv"];
    sandbox.write("a/bad.dxbc", "DXBC");
    inputs.iter().zip(&shaders).for_each(|(name, shader)| sandbox.write(name, &shader.code));

    let ran = sandbox.run(&["translate", "a", "b", inputs[2], "--out", "out", "--json"]);
    assert_eq!((ran.code, counts(&ran.json(), ["translated", "failed"])), (1, [3, 1]));
    assert_eq!(fs::read(sandbox.path(inputs[2])).unwrap(), shaders[2].code);
    for (name, shader) in ["out/x.spv", "out/X-2.spv", "out/x-3-2.spv"].iter().zip(&shaders) {
        let modules = shaderd_translate::translate(&lookup(shader).request, shader).result.unwrap();
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), modules[0].spirv, "{name}");
    }
}

#[tokio::test]
async fn a_disk_that_fills_midway_fails_no_request_and_costs_only_what_did_not_fit() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#"ulimit -f 16; exec "$0" serve"#, env!("CARGO_BIN_EXE_shaderd")]);
    let _daemon = Process(shell.stderr(Stdio::null()).spawn().unwrap());
    let client = sandbox.client().await;
    for shader in shaders() {
        output(&client, &shader).await;
    }
    let Stats { entries, failed_writes, .. } = client.stats().await.unwrap();
    assert!(entries > 0 && failed_writes > 0);

    sandbox.json(&["stop"]);
    for expected in [[17 - entries, entries, 0, 0], [0, 17, 0, 0]] {
        assert_eq!(prewarmed(&sandbox.json(&["prewarm", &sample(PROTON)])), expected);
        sandbox.json(&["stop"]);
    }
}

#[tokio::test]
async fn dxil_is_prewarmed_by_file_and_has_its_own_version_within_a_program_of_both() {
    let sandbox = Sandbox::new();
    let read = |name: &str| fs::read(sample(&format!("../guests/{name}.bin"))).unwrap();
    let [vertex, pixel] = ["fxc5/basic_triangles/vertex", "dxc/basic_triangles/fragment"].map(read);
    sandbox.write("dump/0123456789abcdef.dxbc", &vertex);
    sandbox.write("dump/fedcba9876543210.dxil", &pixel);
    sandbox.write(
        "dump/0000000000000001.lib.dxil",
        fs::read(sample("../dxil/refused/library.dxil")).unwrap(),
    );
    assert_eq!(
        prewarmed(&sandbox.json(&["prewarm", sandbox.path("dump").to_str().unwrap()])),
        [2, 0, 1, 0]
    );

    // As a client that does not look into containers would send them.
    let shaders = [(Stage::Vertex, vertex), (Stage::Fragment, pixel)];
    let shaders = shaders
        .map(|(stage, code)| Shader { guest: Guest::D3d, ..Shader::new(Guest::D3d, stage, code) });
    let (client, program) = (sandbox.client().await, Lookup::new(Request::new(shaders.into())));
    for (bumped, translations) in [(Guest::Dxil, 3), (Guest::D3d, 4), (Guest::Maxwell, 4)] {
        let Reply::Done(stages) = client.lookup(&program).await.unwrap() else {
            panic!("not done")
        };
        assert!(stages.iter().all(|stage| stage.hit));
        client.bump(Some(bumped)).await.unwrap();
        let settled = async || {
            Some(client.stats().await.unwrap()).filter(|it| it.pending == 0 && it.entries == 2)
        };
        assert_eq!(until(settled).await.translations, translations, "{bumped}");
    }
}
