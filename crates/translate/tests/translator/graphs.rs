//! Random control-flow graphs mean the same after each pass, and come out as valid SPIR-V.

use proptest::collection::vec;
use proptest::prelude::*;
use shaderd_guest::FailureKind;
use shaderd_ir::passes::optimise;
use shaderd_ir::structure::structurise;
use shaderd_ir::{Barrier, Block, Module, Op, Terminator, Type, verify};

use crate::kernel::{LANES, check_meaning, kernel, run, structured, write_spirv};
use crate::support::{seeded, validate};

#[derive(Clone, Debug)]
struct Node {
    /// Destination, operation and two sources.
    steps: Vec<(usize, Op, usize, usize)>,
    /// Added to the node's own number, round the graph. With none, the node returns.
    targets: Vec<usize>,
    /// The loop exit that the node names, which need not make sense.
    hint: Option<usize>,
    constant_condition: bool,
}

fn nodes(max: usize) -> impl Strategy<Value = Vec<Node>> {
    let op = proptest::sample::select(&[Op::IAdd, Op::Xor, Op::ISub, Op::Or, Op::UToF][..]);
    let steps = vec((0..3_usize, op, 0..3_usize, 0..3_usize), 0..3);
    let target = prop_oneof![4 => 1..4_usize, 1 => 0..max];
    let targets =
        prop_oneof![1 => Just(vec![]), 20 => vec(target.clone(), 1..3), 3 => vec(target, 3..6)];
    let node =
        (steps, targets, proptest::option::weighted(0.3, 0..max), proptest::bool::weighted(0.05));
    vec(
        node.prop_map(|(steps, targets, hint, constant_condition)| Node {
            steps,
            targets,
            hint,
            constant_condition,
        }),
        1..max,
    )
}

/// Lanes go their own ways through the nodes. Backward edges spend fuel, so that all of them stop.
fn graph(nodes: &[Node]) -> Module {
    kernel(|k| {
        let blocks = k.blocks(nodes.len() + 1);
        let (spent, exit) = (k.b.variable(Type::B32), blocks[nodes.len()]);
        k.b.jump(blocks[0]);
        for (number, node) in nodes.iter().enumerate() {
            k.b.switch_to(blocks[number]);
            k.b.function[blocks[number]].loop_exit =
                node.hint.map(|hint| blocks[hint % blocks.len()]);
            let seed =
                k.b.op_word(Op::IAdd, k.lane, 0x9e37_79b9_u32.wrapping_mul(number as u32 + 1));
            let random = k.trace(seed);
            for &(destination, op, left, right) in &node.steps {
                let sources = [left, right].map(|source| k.b.read(k.registers[source]));
                let value = if left == right {
                    random
                } else {
                    k.b.op(op, &sources[..op.operands().len()])
                };
                k.b.write(k.registers[destination], value);
            }

            let numbers = node.targets.iter().map(|step| (number + step) % blocks.len());
            if numbers.clone().any(|target| target <= number) {
                let before = k.b.read(spent);
                let after = k.b.op_word(Op::IAdd, before, 1);
                k.b.write(spent, after);
                let (may_go_on, rest) = (k.b.op_word(Op::ULt, after, 12), k.b.function.add_block());
                k.b.branch(may_go_on, rest, exit);
                k.b.switch_to(rest);
            }
            let targets: Vec<_> = numbers.map(|target| blocks[target]).collect();
            let random = if node.constant_condition { k.b.word(number as u32) } else { random };
            let selector = k.b.op_word(Op::URem, random, targets.len().max(1) as u32);
            let terminator = match targets[..] {
                [] => Terminator::Return,
                [only] => Terminator::Jump(only),
                [first, second] => Terminator::Branch {
                    condition: k.b.op_word(Op::IEq, selector, 0),
                    targets: [first, second],
                },
                _ => Terminator::Switch {
                    selector,
                    cases: (1..targets.len() as u32).collect(),
                    targets,
                },
            };
            k.b.terminate(terminator);
        }
        k.finish(exit);
    })
}

proptest! {
    #![proptest_config(seeded(1500))]
    #[test]
    fn small_graphs_keep_their_meaning(nodes in nodes(12)) {
        check_meaning(graph(&nodes));
    }
}

proptest! {
    #![proptest_config(seeded(200))]
    #[test]
    fn any_graph_keeps_its_meaning_and_is_valid_spirv(nodes in nodes(48)) {
        let module = check_meaning(graph(&nodes));
        prop_assert_eq!(validate(&write_spirv(&module)), Ok(()), "{}", module);
    }
}

#[test]
fn a_loop_swaps_two_registers_and_shows_the_value_before_its_last() {
    let module = kernel(|k| {
        let [body, exit] = k.blocks(2)[..] else { unreachable!() };
        let [a, b, count] = k.registers;
        let hundred = k.b.word(100);
        k.b.write(b, hundred);
        k.b.jump(body);
        k.b.switch_to(body);
        let [old_a, old_b, old_count] = k.registers.map(|register| k.b.read(register));
        let new_count = k.b.op_word(Op::IAdd, old_count, 1);
        [(a, old_b), (b, old_a), (count, new_count)]
            .into_iter()
            .for_each(|(register, value)| k.b.write(register, value));
        let again = k.b.op(Op::ULe, &[new_count, k.lane]);
        k.b.branch(again, body, exit);
        k.b.switch_to(exit);
        let (a, thousands) = (k.b.read(a), k.b.op_word(Op::IMul, old_count, 1000));
        let result = k.b.op(Op::IAdd, &[a, thousands]);
        k.trace(result);
        k.b.terminate(Terminator::Return);
    });
    assert_eq!(run(&check_meaning(module), 8), [100, 1001, 2100, 3003, 4100, 5005, 6100, 7007]);
}

/// `depth` loops inside each other. Lane `n` breaks out of `n + 1` of them at once.
fn nested_loops(depth: usize) -> Module {
    kernel(|k| {
        let (headers, tails) = (k.blocks(depth), k.blocks(depth + 1));
        for &header in &headers {
            k.b.jump(header);
            k.b.switch_to(header);
        }
        let targets = (0..LANES as usize)
            .map(|lane| tails[depth.saturating_sub(lane + 1)])
            .chain([tails[depth]])
            .collect();
        k.b.terminate(Terminator::Switch {
            selector: k.lane,
            cases: (0..LANES).collect(),
            targets,
        });
        for level in 1..=depth {
            k.b.switch_to(tails[level]);
            let random = k.trace_word(level);
            let never = k.b.op_word(Op::IEq, random, u32::MAX);
            k.b.branch(never, headers[level - 1], tails[level - 1]);
        }
        k.finish(tails[0]);
    })
}

#[test]
fn breaks_leave_several_loops_at_once() {
    for depth in [2, 3, 8, 64] {
        assert_eq!(validate(&write_spirv(&check_meaning(nested_loops(depth)))), Ok(()));
    }
}

#[test]
fn too_many_nested_loops_are_over_a_limit() {
    let mut module = nested_loops(65);
    optimise(&mut module.function).unwrap();
    assert_eq!(structurise(&mut module.function).unwrap_err().kind, FailureKind::Limit);
}

fn nested_branches(depth: usize) -> Module {
    kernel(|k| {
        let (inner, after) = (k.blocks(depth), k.blocks(depth));
        for level in 0..depth {
            k.trace_word(level);
            let goes_in = k.lane_is(Op::ULt, (depth - level) * LANES as usize / depth + 1);
            k.b.branch(goes_in, inner[level], after[level]);
            k.b.switch_to(inner[level]);
        }
        for level in (0..depth).rev() {
            k.b.jump(after[level]);
            k.b.switch_to(after[level]);
            k.trace_word(level);
        }
        k.b.terminate(Terminator::Return);
    })
}

#[test]
fn branches_nested_deeper_than_spirv_allows_are_flattened() {
    assert_eq!(validate(&write_spirv(&check_meaning(nested_branches(1100)))), Ok(()));
}

#[test]
fn huge_graphs_fit_a_small_stack() {
    let chain = || {
        kernel(|k| {
            for block in k.blocks(100_000) {
                k.trace_word(block.index());
                k.b.jump(block);
                k.b.switch_to(block);
            }
            k.b.terminate(Terminator::Return);
        })
    };
    let work = move || [nested_branches(10_000), chain()].map(|module| verify(&structured(module)));
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), [Ok(()), Ok(())]);
}

/// Lanes leave a loop on different turns, and then take a ballot: on the way out, or after it.
fn ballot_at_loop_exit(exit_is_named: bool) -> Module {
    kernel(|k| {
        let [header, leaving, exit] = k.blocks(3)[..] else { unreachable!() };
        k.b.function[header].loop_exit = exit_is_named.then_some(exit);
        k.b.jump(header);
        k.b.switch_to(header);
        let left = k.b.read(k.registers[0]);
        let (done, less) = (k.b.op_word(Op::ULt, left, 2), k.b.op_word(Op::ISub, left, 2));
        k.b.write(k.registers[0], less);
        k.b.branch(done, leaving, header);
        k.b.switch_to(leaving);
        let yes = k.b.bool(true);
        let ballot = k.b.inst(Op::Ballot, Type::Vec4, 0, &[yes]);
        let lanes = k.b.extract(ballot, 0);
        k.trace(lanes);
        k.b.jump(exit);
        k.b.switch_to(exit);
        k.b.terminate(Terminator::Return);
    })
}

#[test]
fn lanes_meet_again_where_the_guest_says() {
    let [named, unnamed] = [true, false].map(|named| structured(ballot_at_loop_exit(named)));
    assert_eq!(run(&named, 8), [0x03, 0x03, 0x0c, 0x0c, 0x30, 0x30, 0xc0, 0xc0]);
    assert_eq!(run(&unnamed, 8), [0xff; 8]);
    assert_eq!(run(&unnamed, 4), [0x0f; 8]);
    assert_eq!(validate(&write_spirv(&named)), Ok(()));
}

#[test]
fn a_named_exit_counts_though_it_is_empty() {
    let mut module = ballot_at_loop_exit(true);
    let function = &mut module.function;
    let header = function[Block::ENTRY].terminator.targets()[0];
    let leaving = function[header].terminator.targets()[0];
    let exit = function.add_block();
    let Terminator::Branch { targets, .. } = &mut function[header].terminator else { panic!() };
    targets[0] = exit;
    function[header].loop_exit = Some(exit);
    function[exit].terminator = Terminator::Jump(leaving);
    function[exit].predecessors.push(header);
    function[leaving].predecessors[0] = exit;
    assert_eq!(run(&structured(module), 8), [0xff; 8]);
}

#[test]
fn barriers_span_subgroups_and_shuffles_do_not() {
    let module = structured(kernel(|k| {
        let ten_times = k.b.op_word(Op::IMul, k.lane, 10);
        k.b.op(Op::Store, &[k.shared, k.lane, ten_times]);
        let barrier = Barrier { wait: true, shared_memory: true, ..Barrier::default() };
        k.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
        let opposite = k.b.op_word(Op::Xor, k.lane, LANES - 1);
        let parts = [k.b.op(Op::Load, &[k.shared, opposite]), k.b.op_word(Op::Shuffle, k.lane, 0)];
        let sum = k.b.op(Op::IAdd, &parts);
        k.trace(sum);
        k.b.terminate(Terminator::Return);
    }));
    assert_eq!(run(&module, 1), [70, 61, 52, 43, 34, 25, 16, 7]);
    assert_eq!(run(&module, 4), [70, 60, 50, 40, 34, 24, 14, 4]);
    assert_eq!(run(&module, 64), [70, 60, 50, 40, 30, 20, 10, 0]);
    assert_eq!(validate(&write_spirv(&module)), Ok(()));
}
