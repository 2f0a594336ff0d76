//! The addresses of arrays become simpler, and name the same words.

use proptest::prelude::*;
use proptest::sample::select;
use shaderd_guest::{Class, Descriptor, Slot, Stage};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::passes::{optimise, simplify_addresses};
use shaderd_ir::{
    Builder, BuiltIn, Module, Op, Port, Resource, ResourceId, Terminator, Type, Value, verify,
};

use crate::assembler::assemble;
use crate::interface::listing;
use crate::support::seeded;

const BUFFER: Slot = Slot::new(Class::ReadWrite, 0);
const ARRAY: ResourceId = ResourceId::from_raw_unchecked(1);
const THREADS: u32 = 4;
/// A thread's part of the buffer: an input, then a result for each address.
const ROW: u32 = 5;

#[derive(Clone, Debug)]
enum Tree {
    Thread,
    Input,
    Word(u32),
    Pair(Op, Box<[Tree; 2]>),
    /// Base, field, first bit and width.
    Insert(Box<[Tree; 2]>, u32, u32),
}

fn pair(op: Op, x: Tree, y: u32) -> Tree {
    Tree::Pair(op, [x, Tree::Word(y)].into())
}

fn word() -> impl Strategy<Value = u32> {
    prop_oneof![6 => 0..9_u32, 2 => select(&[12, 16, 64, !0, !3, !15, 1 << 28, 1 << 30, 1 << 31][..])]
}

fn tree() -> impl Strategy<Value = Tree> {
    use Op::*;
    let leaf = prop_oneof![Just(Tree::Thread), Just(Tree::Input), word().prop_map(Tree::Word)];
    leaf.prop_recursive(5, 16, 2, |inner| {
        let two = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            4 => (select(&[IAdd, IAdd, ISub, Or, Xor, And, IMul, UMin][..]), two())
                .prop_map(|(op, two)| Tree::Pair(op, two)),
            5 => (select(&[Shl, Shl, Shl, UShr, UShr, SShr][..]), inner.clone(), 1..6_u32)
                .prop_map(|(op, x, count)| pair(op, x, count)),
            4 => (select(&[IAdd, IAdd, ISub, Or, IMul][..]), inner.clone(), word())
                .prop_map(|(op, x, y)| pair(op, x, y)),
            1 => (two(), 0..4_u32, select(&[2, 28, 32][..]))
                .prop_map(|(two, first, width)| Tree::Insert(two, first, width.min(32 - first))),
        ]
    })
}

fn build(b: &mut Builder, tree: &Tree, leaves: [Value; 2]) -> Value {
    match tree {
        Tree::Thread => leaves[0],
        Tree::Input => leaves[1],
        Tree::Word(word) => b.word(*word),
        Tree::Pair(op, two) => {
            let operands = two.each_ref().map(|it| build(b, it, leaves));
            b.op(*op, &operands)
        }
        Tree::Insert(two, first, width) => {
            let [base, field] = two.each_ref().map(|it| build(b, it, leaves));
            let operands = [base, field, b.word(*first), b.word(*width)];
            b.op(Op::BitInsert, &operands)
        }
    }
}

/// Numbers every `step`th word of an array, and reads it at each address, with 0 for those outside.
fn program(words: u32, step: usize, addresses: &[Tree]) -> Module {
    let mut module = Module::new(Stage::Compute);
    module.modes.workgroup_size = Some([THREADS, 1, 1]);
    let buffer = module.resources.push(Resource::at_slot(BUFFER, Descriptor::StorageBuffer));
    module.resources.push(Resource::Local { words });
    let port = module.port(Port::built_in(BuiltIn::LocalInvocationIndex, false));
    let b = &mut Builder::new(&mut module.function);
    let [buffer, array] = [buffer, ARRAY].map(|id| b.handle(id));
    for index in (0..words).step_by(step) {
        let operands = [array, b.word(index), b.word(100 + index)];
        b.op(Op::Store, &operands);
    }
    let thread = b.inst(Op::Input, Type::B32, port.raw().into(), &[Value::ABSENT]);
    let row = b.op_word(Op::IMul, thread, ROW);
    let input = b.op(Op::Load, &[buffer, row]);
    for (column, address) in (1..).zip(addresses) {
        let address = build(b, address, [thread, input]);
        let confined = b.op_word(Op::Confine, address, words - 1);
        let found = b.op(Op::Load, &[array, confined]);
        let is_inside = b.op_word(Op::ULt, address, words);
        let operands = [buffer, b.op_word(Op::IAdd, row, column), b.or_zero(is_inside, found)];
        b.op(Op::Store, &operands);
    }
    b.terminate(Terminator::Return);
    module
}

fn run(module: &Module, inputs: [u32; THREADS as usize]) -> Vec<u32> {
    verify(module).unwrap();
    let mut interpreter = Interpreter::new(1);
    interpreter.buffers.insert(BUFFER, inputs.map(|input| [input; ROW as usize]).concat());
    interpreter.dispatch(module, [1; 3]).unwrap();
    interpreter.buffers[&BUFFER].clone()
}

#[track_caller]
fn simplified(mut module: Module, inputs: [u32; THREADS as usize]) -> Module {
    let expected = run(&module, inputs);
    optimise(&mut module.function).unwrap();
    simplify_addresses(&mut module).unwrap();
    assert_eq!(run(&module, inputs), expected, "{module}");
    module
}

proptest! {
    #![proptest_config(seeded(1500))]
    #[test]
    fn any_address_names_the_same_word_and_none_strays(
        tree in tree(),
        words in select(&[7, 12, 16, 32][..]),
        step in select(&[1, 1, 2][..]),
        inputs in [word(), word(), word(), word()],
    ) {
        let addresses = [0, step, 4].map(|offset| pair(Op::IAdd, tree.clone(), offset));
        simplified(program(words, step as usize, &addresses), inputs);
    }
}

/// The words that `index * scale + 0..4` names.
fn neighbours(index: &Tree, scale: u32) -> [Tree; 4] {
    [0, 1, 2, 3].map(|step| pair(Op::IAdd, pair(Op::IMul, index.clone(), scale), step))
}

#[test]
fn a_run_has_one_check_and_none_if_no_thread_can_stray() {
    let checks = |words, addresses: [Tree; 4]| {
        let Module { function, .. } = simplified(program(words, 1, &addresses), [0, 3, 4, !0]);
        [Op::Confine, Op::ULt]
            .map(|op| function.placed().filter(|&it| function[it].op == op).count())
    };
    assert_eq!(checks(16, neighbours(&Tree::Input, 4)), [1; 2]);
    let in_bytes = [0, 4, 8, 12]
        .map(|offset| pair(Op::UShr, pair(Op::IAdd, pair(Op::Shl, Tree::Input, 4), offset), 2));
    assert_eq!(checks(16, in_bytes), [1; 2]);
    assert_eq!(checks(16, neighbours(&Tree::Input, 3)), [4; 2], "they are not aligned");
    assert_eq!(checks(14, neighbours(&Tree::Input, 4)), [2; 2], "the end cuts a run of four");
    assert_eq!(checks(16, neighbours(&Tree::Thread, 4)), [0; 2]);
    assert_eq!(checks(12, neighbours(&Tree::Thread, 4)), [1; 2]);
}

#[test]
fn an_array_loses_the_words_that_no_address_can_name() {
    for (stored, read, words) in [(4, 4, 4), (4, 2, 8), (1, 4, 16)] {
        let module = program(16, stored, &neighbours(&Tree::Input, read)[..1]);
        assert_eq!(simplified(module, [0, 1, 3, 9]).resources[ARRAY], Resource::Local { words });
    }
}

#[test]
fn only_a_loop_that_counts_through_a_short_array_is_to_be_unrolled() {
    for (length, index, is_unrolled) in
        [(16, "r0.x", true), (99, "r0.x", false), (16, "r0.y", false)]
    {
        let text = listing(assemble(&format!(
            "cs_5_0; dcl_uav_raw u0; dcl_thread_group 64, 1, 1; dcl_indexableTemp 0, {length}, 4;
             mov r0.xy, l(0,0,0,0); mov r1.y, threadid.x; mov x0[r1.y+0].x, l(7);
             loop;
               uge r1.x, r0.x, threadid.x; breakc_nz r1.x;
               iadd r0.y, r0.y, x0[{index}+0].x; iadd r0.x, r0.x, l(1);
             endloop;
             store_raw u0.x, l(0), r0.y; ret"
        )));
        assert_eq!(text.contains("Unroll"), is_unrolled, "{text}");
    }
}
