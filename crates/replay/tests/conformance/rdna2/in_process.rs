//! The cases' IR, for hosts that lavapipe cannot be.

use shaderd_client::Supply;
use shaderd_guest::{
    BindPoint, Binding, Count, Dependency, Fact, Host, Recorder, Refusal, Request, Stage,
    SubgroupSizes,
};
use shaderd_ir::interpreter::{Interpreter, Trap};
use shaderd_ir::{Module, Op, Resource};
use shaderd_replay::corpus::{Case, Work};
use shaderd_replay::guests;

use crate::rig::{cases, load};

/// Each stage's IR, and what it depends on.
fn lower(case: &Case, subgroup_size: u32) -> Vec<(Module, Vec<Dependency>)> {
    let machine = guests::load(case).unwrap();
    let subgroup_sizes = SubgroupSizes { min: subgroup_size, max: subgroup_size };
    let host = Host { subgroup_sizes, ..Host::default() };
    let request = Request { host, ..Request::new(Vec::new()) };
    let lowered = case.shaders().unwrap().into_iter().map(|mut shader| {
        loop {
            let mut recorder = Recorder::new(request.context(&shader));
            let questions = match shaderd_translate::lower(&shader, &mut recorder) {
                Ok(ir) => return (ir, recorder.into_dependencies()),
                Err(Refusal::Needs(questions)) => questions,
                Err(failure) => panic!("{failure}"),
            };
            for question in questions {
                let Some(Supply::Answer(answer)) = machine.answer(shader.stage, &question) else {
                    panic!("the case does not answer {question}");
                };
                shader.facts.push(Fact::new(question, answer));
            }
        }
    });
    lowered.collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The buffer `dst` after a compute case has run.
fn interpret(case: &Case, ir: &Module, subgroup_size: u32) -> Result<Vec<u8>, Trap> {
    let machine = guests::load(case).unwrap();
    let mut interpreter = Interpreter::new(subgroup_size as usize);
    let mut outputs = Vec::new();
    for resource in ir.resources.iter().filter(|resource| resource.image_shape().is_none()) {
        let Resource::Bound { slot, source, descriptor, .. } = resource.clone() else { continue };
        let at = BindPoint { set: 0, binding: 0 };
        let binding =
            Binding { at, source, descriptor, count: Count::ONE, read: true, written: true };
        let contents = match machine.resource(Stage::Compute, &binding).unwrap() {
            guests::Resource::Words(words) => words,
            guests::Resource::Buffer { name, range, .. } => {
                outputs.extend((name == "dst").then_some((slot, range.start as usize)));
                words(&case.inputs.buffer(&name).unwrap()[range.start as usize..range.end as usize])
            }
            _ => continue,
        };
        interpreter.buffers.insert(slot, contents);
    }
    let Work::Compute { groups } = case.program.work else { panic!("it is a draw") };
    interpreter.dispatch(ir, groups)?;

    // The buffer starts as zeros, and no case writes a word through two descriptors.
    let mut dst = case.inputs.buffer("dst").unwrap().to_vec();
    for (slot, start) in outputs {
        let bytes = interpreter.buffers[&slot].iter().flat_map(|word| word.to_le_bytes());
        dst[start..].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
    }
    Ok(dst)
}

/// The compiler gives these wave operations of its own: one lane does an atomic for all.
const COMPILED_WITH_WAVE_OPERATIONS: [&str; 1] = ["/atomic_buffer"];

/// These count on a wave's lock step, where the compiler has left out a barrier.
const COMPILED_WITHOUT_BARRIERS: [&str; 3] =
    ["aco64/atomic_shared", "aco64/buffer_access", "aco64/shared_matrix_multiply"];

fn has_wave_operations(name: &str) -> bool {
    COMPILED_WITH_WAVE_OPERATIONS.iter().any(|program| name.ends_with(program))
}

fn lacks_barriers(name: &str) -> bool {
    COMPILED_WITHOUT_BARRIERS.contains(&name)
}

#[test]
fn compute_cases_are_exact_on_subgroups_of_32_and_64() {
    let mut names = [cases("aco"), cases("aco64")].concat();
    names.retain(|name| has_wave_operations(name) || lacks_barriers(name));
    names.extend(cases("llvm"));
    for name in names {
        let case = load(&name);
        for size in [32, 64] {
            let dst = interpret(&case, &lower(&case, size)[0].0, size).unwrap();
            assert_eq!(case.program.mismatch(&dst), None, "{name} on {size}");
        }
    }
}

#[test]
fn where_no_lane_observes_another_a_shader_knows_nothing_of_subgroups() {
    let mut names = [cases("aco"), cases("aco64")].concat();
    let kinds = ["/flow_", "/call_", "/frag_d", "/game_ray", "/game_ssao", "/random_021"];
    names.retain(|name| kinds.iter().any(|kind| name.contains(kind)));
    assert_eq!(names.len(), 34);
    for name in names {
        for (Module { function, .. }, dependencies) in lower(&load(&name), 32) {
            let mut operations = function.placed().map(|value| function[value].op);
            assert!(!operations.any(|op| matches!(op, Op::Ballot | Op::Shuffle)), "{name}");
            let reads_sizes = |read| matches!(read, Dependency::SubgroupSizes(_));
            assert!(!dependencies.into_iter().any(reads_sizes), "{name}");
        }
    }
}

#[test]
fn a_cube_is_looked_up_by_the_direction_that_the_guest_had() {
    let (Module { function, .. }, _) = lower(&load("aco/game_pbr"), 32).remove(1);
    // Only the face's number is ever converted to an integer.
    assert!(function.placed().all(|value| function[value].op != Op::FToS));
}
