//! Maxwell stages that read their neighbours, through the real binary.

use shaderd_client::{Client, Lookup, Reply, StageOutput};
use shaderd_guest::{Answer, Digest, Fact, Guest, Question, Request, Scalar, Shader, Stage};

use crate::sandbox::Sandbox;

const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;
const EXIT: u64 = 0xe300_0000_0007_000f;

/// `header` has the bytes that are not 0.
fn shader(stage: Stage, header: &[(usize, u8)], words: &[u64], facts: &[Fact]) -> Shader {
    let mut code = vec![0; 0x50];
    header.iter().for_each(|&(index, byte)| code[index] = byte);
    code.extend([&[SCHEDULE], words, &[EXIT]].concat().into_iter().flat_map(u64::to_le_bytes));
    Shader { facts: facts.to_vec(), ..Shader::new(Guest::Maxwell, stage, code) }
}

/// Lists these components of the first generic attribute as its outputs.
fn vertex(stage: Stage, components: u8) -> Shader {
    let no_feedback = Fact::new(Question::Captures, Answer::Captures(Vec::new()));
    shader(stage, &[(54, components)], &[], &[no_feedback])
}

/// Writes x of the first generic attribute, which is flat, to the red of target 0.
fn fragment() -> Shader {
    let float = Fact::new(Question::TargetType(0), Answer::Scalar(Scalar::Float));
    shader(Stage::Fragment, &[(24, 1), (72, 1)], &[0xe083_ff88_0ff7_ff00], &[float])
}

fn by_code(shaders: &[Shader]) -> Lookup {
    Lookup::new(Request::new(shaders.to_vec()))
}

fn by_digest(shaders: &[Shader]) -> Lookup {
    shaders
        .iter()
        .fold(by_code(shaders), |lookup, it| lookup.by_digest(it.stage, Digest::of(&it.code)))
}

async fn last_output(client: &Client, lookup: Lookup) -> StageOutput {
    match client.lookup(&lookup).await.unwrap() {
        Reply::Done(mut outputs) => outputs.pop().unwrap(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_stage_is_a_hit_wherever_its_neighbour_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.json(&["stats"]);
    let client = sandbox.client().await;
    let [writing, silent] = [0b0011, 0b0010].map(|mask| [vertex(Stage::Vertex, mask), fragment()]);
    let alone = last_output(&client, by_code(&[fragment()])).await;

    let Reply::Needs(needs) = client.lookup(&by_digest(&silent)).await.unwrap() else { panic!() };
    let needs: Vec<_> = needs.into_iter().map(|it| (it.stage, it.questions)).collect();
    assert_eq!(needs, [(Stage::Vertex, vec![Question::Code { length: 0 }])]);

    assert!(last_output(&client, by_code(&writing)).await.hit);
    let defaulted = last_output(&client, by_code(&silent)).await;
    assert!(!defaulted.hit && defaulted.modules != alone.modules);
    for (program, expected) in [(writing, alone), (silent, defaulted)] {
        let output = last_output(&client, by_digest(&program).cache_only()).await;
        assert_eq!(output.modules, expected.modules);
    }
}

#[tokio::test]
async fn vertex_a_is_part_of_the_vertex_module() {
    let sandbox = Sandbox::new();
    sandbox.json(&["stats"]);
    let client = sandbox.client().await;
    let mut program = [vertex(Stage::VertexA, 0b0100), vertex(Stage::Vertex, 0b0001)];
    assert_eq!(last_output(&client, by_code(&program[..1])).await.modules, []);
    let alone = last_output(&client, by_code(&program[1..])).await;
    let merged = last_output(&client, by_digest(&program)).await;
    assert!(!merged.hit && merged.modules != alone.modules);
    assert_eq!(last_output(&client, by_code(&program).cache_only()).await.modules, merged.modules);

    program[0].code.truncate(0x58);
    let Reply::Needs(needs) = client.lookup(&by_code(&program)).await.unwrap() else { panic!() };
    assert_eq!(needs.iter().map(|it| it.stage).collect::<Vec<_>>(), [Stage::VertexA]);
}
