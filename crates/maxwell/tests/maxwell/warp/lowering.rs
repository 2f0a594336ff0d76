//! The wave lowering, on IR of no guest in particular.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shaderd_guest::{
    Class, Dependency, Descriptor, Failure, Feature, Guest, Host, Recorder, Request, Shader, Slot,
    Stage, SubgroupSizes,
};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::passes::optimise;
use shaderd_ir::structure::structurise;
use shaderd_ir::{
    Barrier, Builder, BuiltIn, Module, Op, Port, Resource, Terminator, Type, Value, Variable,
    verify, waves,
};

use super::{SUBGROUP_SIZES, host};
use crate::harness::validate;

const OUTPUT: Slot = Slot::new(Class::ReadWrite, 0);
const GROUPS: u32 = 2;

/// A shader under construction, in which each invocation has a word of output and a register.
struct Kernel<'f> {
    b: Builder<'f>,
    width: u32,
    index: Value,
    group: Value,
    output: Value,
    shared: Value,
    register: Variable,
}

fn kernel(stage: Stage, width: u32, threads: u32, build: impl FnOnce(&mut Kernel)) -> Module {
    let mut module = Module::new(stage);
    let output = module.resources.push(Resource::at_slot(OUTPUT, Descriptor::StorageBuffer));
    let shared = module.resources.push(Resource::Shared { words: 128 });
    let mut b = Builder::new(&mut module.function);
    let mut input = |built_in| {
        let port = Port::built_in(built_in, false);
        let whole =
            b.inst(Op::Input, port.ty, module.ports.push(port).raw().into(), &[Value::ABSENT]);
        b.extract(whole, 0)
    };
    let [index, group] = match stage {
        Stage::Compute => [BuiltIn::GlobalInvocationId, BuiltIn::WorkgroupId].map(input),
        Stage::Fragment => [input(BuiltIn::FragCoord); 2],
        _ => [input(BuiltIn::VertexIndex); 2],
    };
    module.modes.workgroup_size = (stage == Stage::Compute).then_some([threads, 1, 1]);
    let (output, shared, register) = (b.handle(output), b.handle(shared), b.variable(Type::B32));
    b.write(register, index);
    let mut kernel = Kernel { b, width, index, group, output, shared, register };
    build(&mut kernel);
    kernel.finish();
    optimise(&mut module.function).unwrap();
    module
}

impl Kernel<'_> {
    fn wave(&mut self, op: Op, operands: &[Value]) -> Value {
        let words = if op == Op::WaveBallot { self.width as usize / 32 } else { 1 };
        self.b.inst(op, Type::of_words(words), self.width.into(), operands)
    }

    fn mix(&mut self, old: Value, value: Value) -> Value {
        let sum = self.b.op(Op::IAdd, &[old, value]);
        let product = self.b.op_word(Op::IMul, sum, 0x9e37_79b9);
        let high = self.b.op_word(Op::UShr, product, 15);
        self.b.op(Op::Xor, &[product, high])
    }

    fn absorb(&mut self, value: Value) {
        let old = self.b.read(self.register);
        let new = self.mix(old, value);
        self.b.write(self.register, new);
    }

    /// Makes the output depend on the register as it is now.
    fn trace(&mut self) {
        let (old, value) =
            (self.b.op(Op::Load, &[self.output, self.index]), self.b.read(self.register));
        let new = self.mix(old, value);
        self.b.op(Op::Store, &[self.output, self.index, new]);
    }

    fn finish(&mut self) {
        self.trace();
        self.b.terminate(Terminator::Return);
    }

    fn ballot(&mut self, vote: Value) -> [Value; 2] {
        let words = self.wave(Op::WaveBallot, &[vote]);
        [0, 1].map(|word| self.b.extract(words, word))
    }

    fn butterfly(&mut self, step: u32) -> Value {
        let lane = self.wave(Op::WaveLane, &[]);
        self.b.op_word(Op::Xor, lane, step)
    }

    /// Zero, if the lane is not active.
    fn shuffle_from_active(&mut self, source: Value) -> Value {
        let (value, yes) = (self.b.read(self.register), self.b.bool(true));
        let [low, high] = self.ballot(yes);
        let is_low = self.b.op_word(Op::ULt, source, 32);
        let operands = [self.b.select(is_low, low, high), self.b.op_word(Op::And, source, 31)];
        let shifted = self.b.op(Op::UShr, &operands);
        let bit = self.b.op_word(Op::And, shifted, 1);
        let is_active = self.b.op_word(Op::INe, bit, 0);
        let result = self.wave(Op::WaveShuffle, &[value, source]);
        self.b.or_zero(is_active, result)
    }
}

struct Lowered {
    module: Module,
    spirv: shaderd_guest::Module,
    reads_sizes: bool,
}

fn lower(module: &Module, host: Host) -> Result<Lowered, Failure> {
    let mut module = module.clone();
    let request =
        Request { host, ..Request::new(vec![Shader::new(Guest::Maxwell, module.stage, "")]) };
    let mut recorder = Recorder::new(request.context(&request.shaders[0]));
    waves::lower(&mut module, &mut recorder)?;
    verify(&module).unwrap();
    structurise(&mut module.function)?;
    verify(&module).unwrap();
    let spirv = shaderd_spirv::write(&module, &mut recorder)?;
    let dependencies = recorder.into_dependencies();
    let reads_sizes = dependencies.iter().any(|read| matches!(read, Dependency::SubgroupSizes(_)));
    Ok(Lowered { module, spirv, reads_sizes })
}

fn run(module: &Module, subgroup_size: u32) -> Vec<u32> {
    let mut interpreter = Interpreter::new(subgroup_size as usize);
    let threads = module.modes.workgroup_size.unwrap()[0];
    interpreter.buffers.insert(OUTPUT, vec![0; (GROUPS * threads) as usize]);
    interpreter.dispatch(module, [GROUPS, 1, 1]).unwrap();
    interpreter.buffers[&OUTPUT].clone()
}

fn without_subgroups() -> Host {
    let features = Host::default().features - Feature::SubgroupBallot - Feature::SubgroupShuffle;
    Host { features, ..host(4) }
}

/// Compares each host with a subgroup that is the wave. One host's SPIR-V is validated.
fn check_meaning(module: &Module, width: u32, validated: usize) {
    let mut reference = module.clone();
    structurise(&mut reference.function).unwrap();
    let expected = run(&reference, width);
    let hosts = SUBGROUP_SIZES.map(host).into_iter().chain([host(128), without_subgroups()]);
    for (number, host) in hosts.enumerate() {
        let (size, lowered) = (host.subgroup_sizes.min, lower(module, host).unwrap());
        assert!(
            run(&lowered.module, size) == expected,
            "on {size}:\n{reference}\n{}",
            lowered.module
        );
        if number == validated {
            validate(&lowered.spirv.spirv);
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Trace,
    Ballot,
    Butterfly(u32),
    ShuffleByData,
}

/// Who agrees on where a node goes.
#[derive(Clone, Copy, Debug)]
enum Choice {
    Lane,
    Wave,
    Group,
}

#[derive(Clone, Debug)]
struct Node {
    steps: Vec<Step>,
    choice: Choice,
    /// Added to the node's own number, round the graph. With none, the node returns.
    targets: Vec<usize>,
    loop_exit: Option<usize>,
}

fn nodes(max: usize) -> impl Strategy<Value = Vec<Node>> {
    let butterfly = prop_oneof![0..8_u32, 0..64_u32].prop_map(Step::Butterfly);
    let step = prop_oneof![
        3 => Just(Step::Trace), 2 => Just(Step::Ballot), 1 => butterfly, 1 => Just(Step::ShuffleByData)
    ];
    let choice = proptest::sample::select(&[Choice::Lane, Choice::Wave, Choice::Group][..]);
    let target = prop_oneof![3 => 1..4_usize, 1 => 0..max];
    let targets =
        prop_oneof![1 => Just(vec![]), 16 => vec(target.clone(), 1..3), 2 => vec(target, 3..5)];
    let node = (vec(step, 0..2), choice, targets, proptest::option::weighted(0.3, 0..max));
    let node = node.prop_map(|(steps, choice, targets, loop_exit)| Node {
        steps,
        choice,
        targets,
        loop_exit,
    });
    vec(node, 1..max)
}

fn take_step(k: &mut Kernel, step: Step) {
    let value = k.b.read(k.register);
    let source = match step {
        Step::Trace => return k.trace(),
        Step::Ballot => {
            let vote = k.b.op_word(Op::SLt, value, 0);
            return k.ballot(vote).into_iter().for_each(|word| k.absorb(word));
        }
        Step::Butterfly(step) => k.butterfly(step % k.width),
        Step::ShuffleByData => k.b.op_word(Op::And, value, k.width - 1),
    };
    let result = k.shuffle_from_active(source);
    k.absorb(result);
}

/// Any graph, irreducible ones too. Backward edges spend fuel, so that all lanes stop.
fn graph(k: &mut Kernel, nodes: &[Node], threads: u32) {
    let blocks: Vec<_> = (0..=nodes.len()).map(|_| k.b.function.add_block()).collect();
    let (spent, exit) = (k.b.variable(Type::B32), blocks[nodes.len()]);
    k.b.jump(blocks[0]);
    for (number, node) in nodes.iter().enumerate() {
        k.b.switch_to(blocks[number]);
        k.b.function[blocks[number]].loop_exit = node.loop_exit.map(|to| blocks[to % blocks.len()]);
        let salt = k.b.word(number as u32 + 1);
        k.absorb(salt);
        node.steps.iter().for_each(|&step| take_step(k, step));

        let numbers = node.targets.iter().map(|step| (number + step) % blocks.len());
        let turn = k.b.read(spent);
        if numbers.clone().any(|target| target <= number) {
            let next_turn = k.b.op_word(Op::IAdd, turn, 1);
            k.b.write(spent, next_turn);
            let (may_go_on, rest) = (k.b.op_word(Op::ULt, turn, 4), k.b.function.add_block());
            k.b.branch(may_go_on, rest, exit);
            k.b.switch_to(rest);
        }
        let seed = match node.choice {
            Choice::Lane => k.b.read(k.register),
            Choice::Wave => {
                let local = k.b.op_word(Op::URem, k.index, threads);
                k.b.op_word(Op::UDiv, local, k.width)
            }
            Choice::Group => k.group,
        };
        let random = [salt, turn].into_iter().fold(seed, |random, value| k.mix(random, value));
        let targets: Vec<_> = numbers.map(|target| blocks[target]).collect();
        let selector = k.b.op_word(Op::URem, random, targets.len().max(1) as u32);
        match targets[..] {
            [] => k.finish(),
            [only] => k.b.jump(only),
            [first, second] => {
                let condition = k.b.op_word(Op::IEq, selector, 0);
                k.b.branch(condition, first, second);
            }
            _ => {
                let cases = (1..targets.len() as u32).collect();
                k.b.terminate(Terminator::Switch { selector, cases, targets });
            }
        }
    }
    k.b.switch_to(exit);
}

fn seeded(cases: u32) -> Config {
    let asked = std::env::var_os("PROPTEST_CASES").map(|_| Config::default().cases);
    let rng_seed = RngSeed::Fixed(1);
    Config {
        cases: asked.unwrap_or(cases),
        rng_seed,
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(32))]
    #[test]
    fn any_graph_means_the_same_on_any_subgroup(
        nodes in nodes(12),
        (width, threads) in proptest::sample::select(&[(32, 12), (32, 41), (32, 64), (64, 75)][..]),
        validated in 0..6_usize,
    ) {
        let module = kernel(Stage::Compute, width, threads, |k| graph(k, &nodes, threads));
        check_meaning(&module, width, validated);
    }
}

fn barriers(module: &Module) -> usize {
    let function = &module.function;
    let waits = |imm| Barrier::from_immediate(imm).wait;
    function.placed().filter(|&v| function[v].op == Op::Barrier && waits(function[v].imm)).count()
}

#[test]
fn a_loop_that_the_group_runs_as_one_needs_no_vote() {
    let barriers_with = |choice| {
        let node = Node { steps: vec![Step::Ballot], choice, targets: vec![0, 1], loop_exit: None };
        let module = kernel(Stage::Compute, 32, 64, |k| graph(k, &[node], 64));
        barriers(&lower(&module, host(8)).unwrap().module)
    };
    assert_eq!([Choice::Group, Choice::Lane].map(barriers_with), [1, 4]);
}

#[test]
fn lanes_of_one_wave_share_memory_without_barriers() {
    let module = kernel(Stage::Compute, 32, 96, |k| {
        let own = k.b.op_word(Op::URem, k.index, 96);
        let [inside, after] = [(); 2].map(|()| k.b.function.add_block());
        let takes_part = k.b.op_word(Op::ULt, own, 64);
        k.b.branch(takes_part, inside, after);
        k.b.switch_to(inside);
        for step in [16, 8, 1] {
            let (value, other) = (k.b.read(k.register), k.b.op_word(Op::Xor, own, step));
            k.b.op(Op::Store, &[k.shared, own, value]);
            let theirs = k.b.op(Op::Load, &[k.shared, other]);
            k.absorb(theirs);
        }
        k.b.jump(after);
        k.b.switch_to(after);
        let lane = k.wave(Op::WaveLane, &[]);
        k.absorb(lane);
    });
    check_meaning(&module, 32, 0);
    assert_eq!(barriers(&lower(&module, host(32)).unwrap().module), 0);
}

fn butterfly(stage: Stage, step: u32) -> Module {
    kernel(stage, 32, 64, |k| {
        let source = k.butterfly(step);
        let value = k.wave(Op::WaveShuffle, &[k.index, source]);
        k.absorb(value);
    })
}

fn choosing(min: u32, max: u32) -> Host {
    Host { subgroup_sizes: SubgroupSizes { min, max }, ..Host::default() }
}

#[test]
fn a_compute_stage_asks_for_the_size_nearest_to_its_wave() {
    for (min, max, size) in [(8, 64, 32), (8, 16, 16), (64, 128, 64)] {
        let lowered = lower(&butterfly(Stage::Compute, 16), choosing(min, max)).unwrap();
        assert_eq!(lowered.spirv.recipe.subgroup_size, Some(size));
    }
}

#[test]
fn a_shuffle_that_stays_in_its_subgroup_takes_no_barrier() {
    let lowered = [7, 8].map(|step| lower(&butterfly(Stage::Compute, step), host(8)).unwrap());
    assert_eq!(lowered.map(|lowered| barriers(&lowered.module)), [0, 1]);
}

#[test]
fn the_subgroup_size_is_read_only_where_it_matters() {
    let elected = |k: &mut Kernel| {
        let yes = k.b.bool(true);
        let [active, _] = k.ballot(yes);
        let first = k.b.op(Op::FindLsb, &[active]);
        let value = k.wave(Op::WaveShuffle, &[k.index, first]);
        k.absorb(value);
    };
    let modules = [
        butterfly(Stage::Compute, 0),
        butterfly(Stage::Fragment, 3),
        kernel(Stage::Fragment, 32, 1, elected),
        kernel(Stage::Vertex, 32, 1, elected),
    ];
    for module in modules {
        let lowered = lower(&module, host(8)).unwrap();
        validate(&lowered.spirv.spirv);
        assert_eq!((lowered.reads_sizes, lowered.spirv.recipe.subgroup_size), (false, None));
    }
}

#[test]
fn a_graphics_stage_shuffles_only_among_its_live_lanes() {
    let size = |stage, step, host| {
        lower(&butterfly(stage, step), host).map(|lowered| lowered.spirv.recipe.subgroup_size)
    };
    assert_eq!(size(Stage::Fragment, 4, host(8)), Ok(None));
    assert_eq!(size(Stage::Fragment, 16, choosing(32, 64)), Ok(None));
    assert_eq!(size(Stage::Fragment, 16, choosing(8, 32)), Ok(Some(32)));
    for (stage, step) in [(Stage::Fragment, 8), (Stage::Vertex, 1)] {
        assert!(size(stage, step, host(8)).unwrap_err().message.contains("a shuffle"));
    }
}
