//! Questions, answers, and what makes a hit.

use shaderd::cache::VARIANTS_PER_SHADER;
use shaderd_client::{Lookup, Reply, Supply};
use shaderd_guest::{
    Answer, Dimension, Fact, Failure, Feature, Guest, GuestState, Host, ImageShape, Question,
    Request, Scalar, Shader, Source, Stage, TexelFormat,
};

use crate::fake::{Daemon, FORMAT, TABLE, lookup, questions, text, with_table};
use crate::sandbox::Sandbox;

#[tokio::test]
async fn a_maxwell_window_and_jump_table_are_asked_for_in_turn() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let mut asked = Vec::new();
    let supply = |_, question: &Question| {
        asked.push(question.clone());
        Some(match question {
            Question::Code { .. } => Supply::Code("table. and what follows in memory".into()),
            &TABLE => Supply::Answer(Answer::Words(vec![0, 0x80])),
            _ => Supply::Guess(Answer::Format(TexelFormat::Rgba8)),
        })
    };
    let mut resolved = lookup("tab");
    let first = daemon.client.resolve(&mut resolved, supply).await.unwrap().remove(0);
    assert_eq!(asked, [Question::Code { length: 6 }, TABLE, FORMAT]);
    assert_eq!((first.identity.extent, first.dependencies.len()), (6, 2));

    let other_table = daemon.output(&with_table("table.", [0x40, 0x80])).await;
    assert!(!other_table.hit && text(&other_table).contains("[64, 128]"));

    resolved.request.shaders[0].code = "table. other trailing bytes".into();
    let unread = Question::ConstantWords { slot: 1, offset: 0, count: 1 };
    resolved.request.shaders[0].facts.push(Fact::new(unread, Answer::Words(vec![7])));
    let again = daemon.output(&resolved).await;
    assert!(again.hit && again.modules == first.modules);

    resolved.request.shaders[0].facts[1].answer = Answer::Format(TexelFormat::R32ui);
    assert!(!daemon.output(&resolved).await.hit, "a wrong guess must miss");
    let stats = daemon.stats().await;
    assert_eq!((stats.guest_shaders, stats.entries), (1, 3));
}

#[tokio::test]
async fn a_stored_variant_asks_its_questions_without_a_translation() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let mut full = with_table("table.", [0, 8]);
    full.request.shaders[0].facts.push(Fact::new(FORMAT, Answer::Format(TexelFormat::R8)));
    daemon.output(&full).await;
    // The format lies behind the table: another guest might have none to give.
    assert_eq!(questions(daemon.ask(&lookup("table.")).await), [TABLE]);
    assert_eq!(questions(daemon.ask(&with_table("table.", [0, 8])).await), [FORMAT]);
    assert_eq!(daemon.translated(), ["table"]);
}

/// A descriptor, which is 1 for a 3D image, two pointers away from `base`.
struct Memory {
    base: u32,
    descriptor: u32,
}

impl GuestState for Memory {
    fn user_register(&self, index: u32) -> Option<u32> {
        (index == 0).then_some(self.base)
    }
    fn code_address(&self) -> Option<u64> {
        None
    }
    fn constant_word(&self, _: u32, _: u64) -> Option<u32> {
        None
    }
    fn load(&self, address: u64) -> Option<u32> {
        match address - u64::from(self.base) {
            16 => Some(self.base + 0x100),
            0x100 => Some(self.descriptor),
            _ => None,
        }
    }
}

#[tokio::test]
async fn an_rdna2_descriptor_chain_depends_on_the_shape_and_not_the_address() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let draw = async |memory: Memory| {
        let supply = |_, question: &Question| {
            let Question::Image(Source::Expression(chain)) = question else { return None };
            let is_3d = chain.evaluate(&memory).unwrap() == [1];
            Some(Supply::Answer(Answer::Image(ImageShape {
                dimension: if is_3d { Dimension::D3 } else { Dimension::D2 },
                arrayed: false,
                multisampled: false,
                scalar: Scalar::Float,
            })))
        };
        let shader = Shader::new(Guest::Rdna2, Stage::Fragment, "chain.");
        let mut lookup = Lookup::new(Request::new(vec![shader]));
        let output = daemon.client.resolve(&mut lookup, supply).await.unwrap().remove(0);
        (output.hit, text(&output).contains("D3"))
    };
    assert_eq!(draw(Memory { base: 0x1000, descriptor: 0 }).await, (false, false));
    assert_eq!(draw(Memory { base: 0x9000, descriptor: 0 }).await, (true, false));
    assert_eq!(draw(Memory { base: 0x9000, descriptor: 1 }).await, (false, true));
    assert_eq!(draw(Memory { base: 0x1000, descriptor: 1 }).await, (true, true));
}

#[tokio::test]
async fn hosts_share_output_unless_they_differ_in_what_was_read() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let on = async |host: Host| {
        let mut lookup = lookup("double.");
        lookup.request.host = host;
        daemon.output(&lookup).await
    };
    let (full, minimal) = (on(Host::default()).await, on(Host::minimal()).await);
    assert!(!minimal.hit && minimal.modules != full.modules);
    let doubles_only = on(Host { features: Feature::Float64.into(), ..Host::minimal() }).await;
    assert!(doubles_only.hit && doubles_only.modules == full.modules);
}

#[tokio::test]
async fn the_oldest_variant_makes_way_and_stays_gone() {
    let sandbox = Sandbox::new();
    let variant = |number: usize| with_table("table.", [1, number as u32]);
    let daemon = Daemon::start(&sandbox).await;
    for number in 0..=VARIANTS_PER_SHADER {
        daemon.output(&variant(number)).await;
    }
    drop(daemon);
    let daemon = Daemon::start(&sandbox).await;
    assert_eq!(daemon.stats().await.entries, VARIANTS_PER_SHADER as u64);
    assert!(daemon.output(&variant(1)).await.hit);
    assert!(!daemon.output(&variant(0)).await.hit);
}

#[tokio::test]
async fn a_failure_is_cached_until_a_bump_of_its_guest() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let cold = daemon.ask(&lookup("bad.")).await;
    let expected = Failure::unsupported("on purpose").at(8).in_instruction("bad");
    assert!(matches!(&cold, Reply::Failed(failed) if failed.failure == expected), "{cold:?}");
    for (guest, translations) in [(Guest::D3d, 1), (Guest::Maxwell, 2)] {
        daemon.client.bump(Some(guest)).await.unwrap();
        daemon.settled().await;
        assert_eq!(daemon.ask(&lookup("bad.")).await, cold);
        assert_eq!(daemon.translated().len(), translations);
    }
}

#[tokio::test]
async fn stages_are_cached_one_by_one() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let program = |stages: &[(Stage, &'static str)]| {
        let shaders = stages.iter().map(|&(stage, code)| Shader::new(Guest::D3d, stage, code));
        Lookup::new(Request::new(shaders.collect()))
    };
    daemon.output(&program(&[(Stage::Vertex, "same.")])).await;
    let both = program(&[(Stage::Fragment, "same."), (Stage::Vertex, "same.")]);
    assert_eq!(daemon.ask(&both.clone().cache_only()).await, Reply::Miss(vec![Stage::Fragment]));
    let Reply::Done(outputs) = daemon.ask(&both).await else { panic!() };
    let outputs = Vec::from_iter(outputs.iter().map(|output| (output.stage, output.hit)));
    assert_eq!(outputs, [(Stage::Fragment, false), (Stage::Vertex, true)]);

    let half_bad = program(&[(Stage::Vertex, "new."), (Stage::Fragment, "bad.")]);
    assert!(
        matches!(daemon.ask(&half_bad).await, Reply::Failed(it) if it.stage == Stage::Fragment)
    );
    assert!(daemon.output(&program(&[(Stage::Vertex, "new.")])).await.hit);
}

#[tokio::test]
async fn a_digest_stands_for_code_that_the_daemon_has_seen() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let digest = shaderd_guest::Digest::of(b"plain.");
    let by_digest = lookup("").by_digest(Stage::Compute, digest);
    assert_eq!(questions(daemon.ask(&by_digest).await), [Question::Code { length: 0 }]);
    assert_eq!(daemon.ask(&lookup("plain.").cache_only()).await, Reply::Miss(vec![Stage::Compute]));
    assert_eq!(daemon.stats().await.guest_shaders, 0);

    let by_code = daemon.output(&lookup("plain.")).await;
    assert!(daemon.output(&by_digest.clone().cache_only()).await.hit);
    daemon.client.bump(None).await.unwrap();
    assert_eq!(daemon.output(&by_digest).await.modules, by_code.modules);
}
