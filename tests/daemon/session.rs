//! What an emulator holds: its table, its polling, and how it rides out the daemon's absence.

use std::fs;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use shaderd_client::{
    BlobKey, BlobPut, BlobVariant, Error, Lookup, Options, Program, Session, Supply, Translation,
    blocking,
};
use shaderd_guest::{Answer, Guest, Question, Request, Shader, Stage, TexelFormat};

use crate::fake::{Daemon, FORMAT, TABLE, lookup};
use crate::sandbox::{Sandbox, sample, until};

fn options(sandbox: &Sandbox) -> Options {
    let mut options = Options::default();
    (options.socket, options.store) = (Some(sandbox.socket()), Some(sandbox.store()));
    (options.start, options.timeout) = (false, Duration::from_secs(60));
    options
}

/// With a bundled daemon, which sees nothing of this user's.
fn starting(sandbox: &Sandbox) -> Options {
    let daemon = sandbox.path("bundled shaderd");
    // Written by another process: a descriptor open here could leak into a child, and block its run.
    let script =
        r#"printf '#!/bin/sh\nSHADERD_CONFIG=/dev/null exec "%s" "$@"' "$0" >"$1"; chmod +x "$1""#;
    let mut write = sandbox.program("sh");
    write.args(["-c", script, env!("CARGO_BIN_EXE_shaderd")]).arg(&daemon).status().unwrap();
    let mut options = options(sandbox);
    (options.start, options.daemon) = (true, Some(daemon));
    options
}

async fn connected() -> (Daemon, Session, Sandbox) {
    let sandbox = Sandbox::new();
    (Daemon::start(&sandbox).await, Session::new(&options(&sandbox)).unwrap(), sandbox)
}

fn program(session: &Session, code: &str) -> Program {
    Program::new(session, lookup(code)).unwrap()
}

fn real_program(session: &Session) -> Program {
    let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
    let shader = Shader::new(Guest::D3d, Stage::Compute, code);
    Program::new(session, Lookup::new(Request::new(vec![shader]))).unwrap()
}

/// A guest with this first jump target, and perhaps a format.
fn state(
    target: u32,
    format: Option<TexelFormat>,
) -> impl Fn(Stage, &Question) -> Option<Supply> + Copy {
    move |_, question| match *question {
        TABLE => Some(Supply::Answer(Answer::Words(vec![target, 8]))),
        FORMAT => format.map(|format| Supply::Answer(Answer::Format(format))),
        _ => None,
    }
}

fn text(translation: &Translation) -> String {
    String::from_utf8(translation.stages[0].modules[0].spirv.to_vec()).unwrap()
}

fn is_absent<T>(result: &Result<T, Error>) -> bool {
    matches!(result, Err(Error::NotRunning { .. }))
}

fn kill(session: &Session, signal: Signal) {
    let pid = blocking::wait(session.connect()).unwrap().pid;
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[tokio::test]
async fn what_a_program_has_met_needs_no_daemon_and_the_rest_fails_at_once() {
    let (daemon, session, _sandbox) = connected().await;
    let (table, bad) = (program(&session, "table."), program(&session, "table bad."));
    let states =
        [state(4, None), state(0, Some(TexelFormat::R8)), state(0, Some(TexelFormat::Rg8))];
    let first = states.map(|state| table.lookup_blocking(state).unwrap());
    assert!(text(&first[0]).contains("[4, 8]") && text(&first[2]).contains("Rg8"));
    let refusals = || {
        let refusals = [table.lookup_blocking(state(0, None)), bad.lookup_blocking(states[0])];
        refusals.map(|refusal| refusal.unwrap_err().to_string())
    };
    let refused = refusals();
    assert_eq!(refused[0], "the compute stage needs the format of u0");
    assert_eq!(refused[1], "compute stage: unsupported: on purpose (bad at offset 0x8)");

    drop(daemon);
    for (state, first) in states.into_iter().zip(&first) {
        assert!(Arc::ptr_eq(&table.lookup(state).await.unwrap(), first));
    }
    let unread_format = table.lookup(state(4, Some(TexelFormat::R16))).await;
    assert!(Arc::ptr_eq(&unread_format.unwrap(), &first[0]));
    assert_eq!(refusals(), refused);
    assert!(table.lookup(state(12, None)).await.is_err());
    assert!(matches!(table.poll(Duration::ZERO, state(12, None)), Poll::Ready(Err(_))));
}

#[tokio::test]
async fn polls_never_wait_and_each_state_gets_its_own_translation() {
    let (daemon, session, _sandbox) = connected().await;
    let program = program(&session, "wait table.");
    let states =
        [state(4, None), state(0, Some(TexelFormat::R8)), state(0, Some(TexelFormat::Rg8))];
    for patience in [Duration::ZERO, Duration::from_millis(20)] {
        assert!(states.iter().all(|state| program.poll(patience, state).is_pending()));
    }
    daemon.open_gate();
    // The guest's state changes from draw to draw while the rounds of questions go on.
    let texts = until(async || {
        let polled = states.map(|state| program.poll(Duration::ZERO, state));
        let ready = |poll| if let Poll::Ready(Ok(it)) = poll { Some(it) } else { None };
        polled.into_iter().map(ready).map(|it| Some(text(&*it?))).collect::<Option<Vec<_>>>()
    });
    for (text, read) in texts.await.iter().zip(["[4, 8]", "(R8)", "(Rg8)"]) {
        assert!(text.contains(read), "{text}");
    }
}

#[tokio::test]
async fn threads_share_one_translation() {
    let (daemon, session, _sandbox) = connected().await;
    let program = program(&session, "table.");
    let all = std::thread::scope(|scope| {
        let draw = || program.lookup_blocking(state(4, None)).unwrap();
        Vec::from_iter((0..8).map(|_| scope.spawn(draw)))
            .into_iter()
            .flat_map(|it| it.join())
            .collect::<Vec<_>>()
    });
    assert!(all.len() == 8 && all.iter().all(|it| Arc::ptr_eq(it, &all[0])));
    assert_eq!(daemon.stats().await.entries, 1);
}

#[tokio::test]
async fn code_is_supplied_once_for_all_variants() {
    let (_daemon, session, _sandbox) = connected().await;
    let (program, mut asked) = (program(&session, "tab"), 0);
    assert!(matches!(program.lookup(|_, _| None).await, Err(Error::Unanswered { .. })));
    for target in [4, 12] {
        let found = program.lookup(|stage, question| match question {
            Question::Code { .. } => {
                asked += 1;
                Some(Supply::Code("table. and more".into()))
            }
            _ => state(target, None)(stage, question),
        });
        assert!(text(&found.await.unwrap()).contains(&format!("[{target}, 8]")));
        assert_eq!(std::mem::take(&mut asked) > 0, target == 4);
    }
}

#[tokio::test]
async fn what_the_daemon_assumes_is_put_to_the_emulator() {
    let (daemon, session, _sandbox) = connected().await;
    let program = program(&session, "usual.");
    let with = |format| program.lookup_blocking(state(0, format)).unwrap();
    assert!(text(&with(Some(TexelFormat::Rg8))).contains("(Rg8)"));
    assert!(text(&with(None)).contains("Assumed"));
    assert!(Arc::ptr_eq(&with(None), &with(Some(TexelFormat::R8))));

    let mut lookup = lookup("usual.");
    let resolved = daemon.client.resolve(&mut lookup, state(0, Some(TexelFormat::Rg8))).await;
    assert_eq!(resolved.unwrap()[0].modules, with(Some(TexelFormat::Rg8)).stages[0].modules);
}

#[tokio::test]
async fn a_table_is_dropped_with_its_guests_version_and_only_then() {
    let (daemon, session, sandbox) = connected().await;
    let program = program(&session, "plain.");
    let draw = || program.lookup_blocking(|_, _| None).unwrap();
    let generation = async |guest, expected| {
        until(async || (session.generation(guest) == expected).then_some(())).await
    };
    let first = draw();
    daemon.client.bump(Some(Guest::D3d)).await.unwrap();
    generation(Guest::D3d, 1).await;
    assert!(Arc::ptr_eq(&draw(), &first));

    daemon.client.bump(Some(Guest::Maxwell)).await.unwrap();
    generation(Guest::Maxwell, 1).await;
    let second = draw();
    assert!(!Arc::ptr_eq(&second, &first));

    drop(daemon);
    let same_build = Daemon::start(&sandbox).await;
    session.flush().await.unwrap();
    assert!(Arc::ptr_eq(&draw(), &second));

    // No call tells it of this one.
    drop(same_build);
    let _upgraded = Daemon::of_build(&sandbox, "bbbb").await;
    generation(Guest::Maxwell, 2).await;
    assert!(!Arc::ptr_eq(&draw(), &second));
}

#[tokio::test]
async fn a_daemon_that_comes_later_is_found() {
    let sandbox = Sandbox::new();
    let session = Session::new(&options(&sandbox)).unwrap();
    let program = program(&session, "plain.");
    assert!(is_absent(&program.lookup(|_, _| None).await) && is_absent(&session.connect().await));
    assert!(!sandbox.store().exists());
    let _daemon = Daemon::start(&sandbox).await;
    until(async || program.lookup(|_, _| None).await.ok()).await;
}

#[test]
fn a_daemon_that_cannot_start_is_explained() {
    let sandbox = Sandbox::new();
    let error = |options| blocking::wait(Session::new(&options).unwrap().connect()).unwrap_err();
    let mut missing = starting(&sandbox);
    missing.daemon = Some(sandbox.path("missing"));
    assert!(error(missing).to_string().contains("missing\": No such file"));

    sandbox.json(&["stats"]);
    let mut second = starting(&sandbox);
    second.socket = Some(sandbox.path("other"));
    assert!(error(second).to_string().contains("is in use by shaderd process"));
}

#[test]
fn a_stuck_daemon_costs_one_deadline() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.spawn(&["serve"]);
    let mut options = options(&sandbox);
    options.timeout = Duration::from_secs(1);
    let session = Session::new(&options).unwrap();
    let program = real_program(&session);
    let retry = |attempt: &dyn Fn() -> bool| {
        let pause = || std::thread::sleep(Duration::from_millis(10));
        assert!((0..6000).inspect(|_| pause()).any(|_| attempt()));
    };
    retry(&|| blocking::wait(session.connect()).is_ok());

    daemon.signal(Signal::STOP);
    let (first, next) =
        (program.lookup_blocking(|_, _| None), program.poll(Duration::ZERO, |_, _| None));
    daemon.signal(Signal::CONT);
    assert!(matches!((first, next), (Err(Error::Timeout(_)), Poll::Ready(Err(Error::Timeout(_))))));
    retry(&|| program.lookup_blocking(|_, _| None).is_ok());
}

#[test]
fn a_killed_daemon_is_started_again_but_a_stopped_one_only_when_it_is_needed() {
    let sandbox = Sandbox::new();
    let session = Session::new(&starting(&sandbox)).unwrap();
    let is_hit = || real_program(&session).lookup_blocking(|_, _| None).unwrap().stages[0].hit;
    assert!(!is_hit());
    kill(&session, Signal::KILL);
    assert!(is_hit());

    assert_eq!(sandbox.json(&["stop"])["stopped"], true);
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!(sandbox.json(&["stop"])["stopped"], false);
    assert!(is_hit());
}

fn key(program: u8) -> BlobKey {
    BlobKey { translator: "own".into(), program: vec![program].into(), ..BlobKey::default() }
}

fn put(program: u8, size: usize) -> BlobPut {
    let variant = BlobVariant { blobs: vec![vec![program; size].into()], ..BlobVariant::default() };
    BlobPut { key: Some(key(program)), variant: Some(variant), ..BlobPut::default() }
}

#[test]
fn puts_wait_for_no_daemon_and_outlive_one_that_dies() {
    let sandbox = Sandbox::new();
    let session = Session::new(&starting(&sandbox)).unwrap();
    let get = |program| blocking::wait(session.get(key(program))).unwrap();
    session.put(put(0, 10)).unwrap();
    assert_eq!(get(0), [put(0, 10).variant.unwrap()]);

    let pid = Pid::from_raw(blocking::wait(session.connect()).unwrap().pid as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    let queued = (1..=200).try_for_each(|program| session.put(put(program, 20_000)));
    kill_process(pid, Signal::KILL).unwrap();
    queued.unwrap();
    blocking::wait(session.flush()).unwrap();

    kill(&session, Signal::KILL);
    assert!((1..=200).all(|program| get(program) == [put(program, 20_000).variant.unwrap()]));
    assert_eq!(get(201), []);
}

#[test]
fn the_queue_of_puts_is_bounded_and_takes_only_sound_ones() {
    let sandbox = Sandbox::new();
    let session = Session::new(&options(&sandbox)).unwrap();
    let unnamed = BlobPut { key: Some(BlobKey::default()), ..put(0, 1) };
    assert!(matches!(session.put(unnamed), Err(Error::InvalidRequest(_))));
    let large = put(0, 15 << 20);
    assert_eq!((0..9).map_while(|_| session.put(large.clone()).ok()).count(), 8);
    assert!(matches!(session.put(large), Err(Error::QueueFull)));
    assert!(is_absent(&blocking::wait(session.flush())));
}
