//! Real Maxwell code through the real binary: windows, jump tables and what makes a hit.

use shaderd_client::{Client, Lookup, StageOutput, Supply};
use shaderd_guest::{Answer, Fact, Guest, Question, Request, Setting, Shader, Stage};

use crate::fake::{only_output, questions};
use crate::sandbox::Sandbox;

const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;
const EXIT: u64 = 0xe300_0000_0007_000f;
/// `STG.E [R2], R1`
const STORE: u64 = 0xeedc_2000_0007_0201;

/// Stores 111 or 222, as entry `c[0][8]` of the table at `c[2][0x10]` decides.
#[rustfmt::skip]
const CODE: [u64; 16] = [
    SCHEDULE,
    0xef95_0000_0007_ff02, // LDC.64 R2, c[0][0]
    0x4c98_0780_0027_0000, // MOV R0, c[0][8]
    0x3820_0380_0017_0000, // IMNMX.U32 R0, R0, 1, PT
    SCHEDULE,
    0x3848_0000_0027_0000, // SHL R0, R0, 2
    0xef94_0020_0107_0000, // LDC R0, c[2][R0 + 0x10]
    0xe250_0fff_fc07_000f, // BRX R0 - 0x40
    SCHEDULE, set_result(111), STORE, EXIT,
    SCHEDULE, set_result(222), STORE, EXIT,
];
const TARGETS: [u32; 2] = [0x48, 0x68];
const TABLE: Question = Question::ConstantWords { slot: 2, offset: 0x10, count: 2 };
const GROUP: Question = Question::Setting(Setting::WorkgroupSize);
/// Up to the `BRX`.
const EXTENT: u32 = 0x40;

/// `MOV32I R1`
const fn set_result(value: u64) -> u64 {
    0x0100_0000_0007_f001 | value << 20
}

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn lookup(code: Vec<u8>, table: [u32; 2]) -> Lookup {
    let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, code);
    shader.facts.push(Fact::new(GROUP, Answer::Words(vec![1; 3])));
    shader.facts.push(Fact::new(TABLE, Answer::Words(table.to_vec())));
    Lookup::new(Request::new(vec![shader]))
}

async fn output(client: &Client, lookup: &Lookup) -> StageOutput {
    only_output(client.lookup(lookup).await.unwrap())
}

async fn start() -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    sandbox.json(&["stats"]);
    let client = sandbox.client().await;
    (sandbox, client)
}

#[tokio::test]
async fn a_short_window_is_asked_to_grow_and_again_behind_a_jump_table() {
    let (_sandbox, client) = start().await;
    let code = bytes(&CODE);
    let mut growing = lookup(code[..24].to_vec(), TARGETS);
    let asked = questions(client.lookup(&growing).await.unwrap());
    assert_eq!(asked, [Question::Code { length: 32 }]);

    let mut lengths = Vec::new();
    let supply = |_, question: &Question| {
        let &Question::Code { length } = question else { return None };
        lengths.push(length);
        Some(Supply::Code(code[..length as usize].to_vec().into()))
    };
    let grown = client.resolve(&mut growing, supply).await.unwrap().remove(0);
    assert!(lengths.contains(&EXTENT) && lengths.ends_with(&[code.len() as u32]), "{lengths:?}");
    assert_eq!(grown.identity.extent, EXTENT);

    let whole = output(&client, &lookup(code, TARGETS)).await;
    assert!(whole.hit && whole.modules == grown.modules);
}

#[tokio::test]
async fn other_trailing_bytes_make_no_other_entry() {
    let (_sandbox, client) = start().await;
    let mut outputs = Vec::new();
    for tail in [&[][..], &[0; 100], &[0xff; 4096], &bytes(&CODE)] {
        outputs.push(output(&client, &lookup([&bytes(&CODE), tail].concat(), TARGETS)).await);
    }
    assert!(outputs[1..].iter().all(|later| later.hit && later.modules == outputs[0].modules));
    let stats = client.stats().await.unwrap();
    assert_eq!((stats.guest_shaders, stats.entries, stats.translations), (1, 1, 1));
}

#[tokio::test]
async fn a_jump_table_and_the_code_behind_it_make_variants_and_other_constants_do_not() {
    let (_sandbox, client) = start().await;
    let mut other_code = CODE;
    other_code[13] = set_result(333);
    let variants = [
        lookup(bytes(&CODE), TARGETS),
        lookup(bytes(&CODE), [TARGETS[1]; 2]),
        lookup(bytes(&other_code), TARGETS),
    ];
    let mut modules = Vec::new();
    for variant in &variants {
        let first = output(&client, variant).await;
        assert!(!first.hit && !modules.contains(&first.modules));
        modules.push(first.modules);
    }
    for (mut variant, modules) in variants.into_iter().zip(modules) {
        let unread = Question::ConstantWords { slot: 2, offset: 0x18, count: 1 };
        variant.request.shaders[0].facts.push(Fact::new(unread, Answer::Words(vec![7])));
        let again = output(&client, &variant).await;
        assert!(again.hit && again.modules == modules);
    }
    let stats = client.stats().await.unwrap();
    assert_eq!((stats.guest_shaders, stats.entries), (1, 3));
}
