//! Joining collections, and streaming them.

use shaderd_client::{CollectionProgram, Error, Lookup, OpenCollection, Reply, Target};
use shaderd_guest::{Guest, Host, Request, Shader, Stage};

use crate::fake::{Daemon, TABLE, lookup, only_output, open, questions, text, with_table};
use crate::sandbox::{Sandbox, until};

fn minimal() -> Target {
    Target { host: Host::minimal(), ..Target::default() }
}

/// The first word of each program's module.
fn names(programs: &[CollectionProgram]) -> Vec<String> {
    let name = |it: &CollectionProgram| {
        text(&only_output(it.reply.clone())).split(' ').next().unwrap().into()
    };
    programs.iter().map(name).collect()
}

#[tokio::test]
async fn a_collection_streams_in_order_of_first_use_with_its_attachments() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.output(&lookup("shared.").in_collection("other")).await;
    let codes =
        Vec::from_iter((0..300).map(|number| format!("s{number}")).chain(["shared".into()]));
    for code in codes.iter().chain(codes.iter().rev()) {
        daemon.output(&lookup(&format!("{code}.")).in_collection("0100AB")).await;
    }
    for data in ["z", "a", "z", "m"] {
        daemon.output(&lookup("s1.").in_collection("0100ab").with_attachment("key", data)).await;
    }
    drop(daemon);

    let daemon = Daemon::start(&sandbox).await;
    let programs = daemon.stream(&open("0100Ab")).await;
    assert_eq!(names(&programs), codes);
    let attachments = programs.iter().flat_map(|it| &it.attachments);
    assert!(attachments.clone().eq(&programs[1].attachments));
    assert!(
        attachments
            .map(|it| (&it.format[..], &it.data[..]))
            .eq([b"z", b"a", b"m"].map(|it| ("key", &it[..])))
    );
    assert_eq!(names(&daemon.stream(&open("other")).await), ["shared"]);
    assert!(daemon.stream(&open("never heard of")).await.is_empty());
    assert!(daemon.translated().is_empty());
}

#[tokio::test]
async fn each_program_streams_as_a_lookup_would_be_answered() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let stages = [(Stage::Vertex, "vertex."), (Stage::Fragment, "fragment.")];
    let linked = stages.map(|(stage, code)| Shader::new(Guest::D3d, stage, code));
    let lookups = [
        with_table("table.", [1, 2]),
        lookup(&format!("{}.", "compressible ".repeat(50))),
        lookup("large."),
        lookup("bad."),
        Lookup::new(Request::new(linked.into())),
    ];
    let mut replies = Vec::new();
    for lookup in &lookups {
        daemon.ask(lookup).await;
        replies.push(daemon.ask(lookup).await);
    }
    for accept_zstd in [true, false] {
        let mut open = open("Default");
        open.accept_zstd = accept_zstd;
        let programs = daemon.stream(&open).await;
        assert!(programs.iter().map(|program| &program.reply).eq(&replies));
        assert_eq!([programs[0].guest, programs[4].guest], [Guest::Maxwell, Guest::D3d]);
    }
}

#[tokio::test]
async fn only_the_last_round_of_questions_joins_and_stored_code_waits_for_facts() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.ask(&lookup("table.")).await;
    daemon.output(&with_table("table.", [1, 2])).await;
    assert_eq!(daemon.stream(&open("")).await.len(), 1);

    let stored = lookup("other table.").in_collection("dump").with_attachment("state", "blend");
    assert!(daemon.client.store(&stored).await.unwrap());
    assert!(!daemon.client.store(&stored).await.unwrap());
    assert!(daemon.client.store(&lookup("with no end").in_collection("dump")).await.unwrap());
    assert_eq!((daemon.stats().await.guest_shaders, daemon.translated().len()), (3, 2));
    let programs = daemon.stream(&open("dump")).await;
    assert_eq!(questions(programs[0].reply.clone()), [TABLE]);
    assert_eq!((programs.len(), &programs[0].attachments[0].data[..]), (2, &b"blend"[..]));
}

#[tokio::test]
async fn opening_for_a_new_host_translates_all_and_later_versions_remember_it() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for number in 0..100 {
        daemon.output(&lookup(&format!("double {number}."))).await;
    }
    let mut open = OpenCollection::new("", minimal());
    open.cache_only = true;
    assert!(daemon.stream(&open).await.iter().all(|it| matches!(it.reply, Reply::Miss(_))));
    open.cache_only = false;
    let programs = daemon.stream(&open).await;
    let mut live = lookup("double 99.");
    live.request.host = Host::minimal();
    let live = daemon.output(&live).await;
    assert!(live.hit && live.modules == only_output(programs[99].reply.clone()).modules);
    assert_eq!(daemon.translated().len(), 200);

    daemon.client.bump(None).await.unwrap();
    assert_eq!(daemon.settled().await.entries, 200);
}

#[tokio::test]
async fn the_targets_are_those_that_clients_used_and_not_those_prewarmed() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let targets = async |guest| daemon.client.targets(guest).await.unwrap();
    let mut request = lookup("plain.").request;
    request.layout.private_data_offset = 16;
    daemon.ask(&Lookup::prewarm(request.clone())).await;
    assert_eq!(targets(Guest::Maxwell).await, [Target::default()]);

    let laid_out = Target { layout: request.layout.clone(), ..Target::default() };
    daemon.ask(&Lookup::new(request)).await;
    daemon.stream(&OpenCollection::new("", minimal())).await;
    assert_eq!(targets(Guest::Maxwell).await, [minimal(), laid_out]);
    assert_eq!(targets(Guest::D3d).await, [Target::default()]);
}

#[tokio::test]
async fn a_cancelled_stream_translates_no_further_and_a_live_miss_overtakes_it() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for number in 0..300 {
        daemon.client.store(&lookup(&format!("wait {number}."))).await.unwrap();
    }
    let stream = daemon.client.open_collection(&open("")).await.unwrap();
    assert_eq!(stream.progress().total, 300);
    until(async || (daemon.stats().await.pending == 64).then_some(())).await;
    until(async || daemon.translated().pop()).await;
    daemon.output(&lookup("live.")).await;
    drop(stream);
    until(async || (daemon.stats().await.pending == 1).then_some(())).await;
    daemon.open_gate();
    daemon.settled().await;
    assert_eq!(daemon.translated(), ["wait 0", "live"]);
}

#[tokio::test]
async fn a_stream_keeps_its_version_through_a_bump_and_does_not_end_quietly_at_a_stop() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.client.store(&lookup("wait.")).await.unwrap();
    for number in 0..100 {
        daemon.client.store(&lookup(&format!("stored {number}."))).await.unwrap();
    }
    daemon.output(&lookup("old.")).await;
    let mut stream = daemon.client.open_collection(&open("")).await.unwrap();
    daemon.client.bump(None).await.unwrap();
    assert!(!sandbox.store().join("output/maxwell-0-aaaa").exists());
    daemon.open_gate();
    let mut last = None;
    while let Some(program) = stream.next().await.unwrap() {
        last = Some(only_output(program.reply));
    }
    assert!(last.unwrap().hit && stream.codegen_versions().iter().all(|it| it.epoch == 0));

    daemon.settled().await;
    daemon.close_gate();
    daemon.client.store(&lookup("wait again.").in_collection("stuck")).await.unwrap();
    let mut stream = daemon.client.open_collection(&open("stuck")).await.unwrap();
    daemon.stop.cancel();
    assert!(matches!(stream.next().await, Err(Error::Unavailable(_))));
}

#[tokio::test]
async fn names_and_attachments_past_their_limits_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for (lookup, field) in [
        (lookup("a.").in_collection("n".repeat(256)), "collection: 256 bytes"),
        (lookup("a.").with_attachment("", "data"), "attachment.format"),
        (lookup("a.").with_attachment("key", vec![0; (1 << 20) + 1]), "attachment.data"),
        (lookup(""), "0 bytes of code"),
    ] {
        let refused = daemon.client.store(&lookup).await;
        assert!(
            matches!(&refused, Err(Error::InvalidRequest(it)) if it.contains(field)),
            "{refused:?}"
        );
    }
}
