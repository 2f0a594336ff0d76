//! Folding never changes a defined result.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use shaderd_guest::{Class, Descriptor, Slot, Stage};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::passes::optimise;
use shaderd_ir::{Builder, Form, Module, Op, Resource, Terminator, Type, Value, verify};

use crate::support::seeded;

const BUFFER: Slot = Slot::new(Class::ReadWrite, 0);
const INPUTS: usize = 3;

#[derive(Clone, Debug)]
struct Step {
    op: Op,
    /// How many values back each operand is, or a constant.
    operands: [Result<usize, u32>; 3],
}

fn edge_word() -> impl Strategy<Value = u32> {
    prop_oneof![3 => select(&[0, 1, 2, 4, 7, 31, 255, 1 << 31, u32::MAX, u32::MAX, 0x3f80_0000][..]), 1 => any::<u32>()]
}

fn step() -> impl Strategy<Value = Step> {
    use Op::*;
    const OPS: &[Op] = &[
        Select, Select, Select, BoolNot, BoolAnd, BoolOr, BoolXor, INeg, IAdd, ISub, IMul, UDiv,
        URem, UMin, UMax, SMin, SMax, Not, And, And, Or, Xor, Shl, UShr, SShr, IEq, INe, ULt, ULe,
        SLt, SLe, FEq, FNe, FLt, FLe, FNeg, FAbs, Saturate,
    ];
    let operand = || prop_oneof![(0..4_usize).prop_map(Ok), edge_word().prop_map(Err)];
    (select(OPS), [operand(), operand(), operand()])
        .prop_map(|(op, operands)| Step { op, operands })
}

/// Stores every word that the steps give. With `hide`, each operand passes through a variable and
/// a block's end, so that the builder can fold nothing.
fn program(steps: &[Step], hide: bool) -> Module {
    let mut module = Module::new(Stage::Compute);
    module.modes.workgroup_size = Some([1; 3]);
    let buffer = module.resources.push(Resource::at_slot(BUFFER, Descriptor::StorageBuffer));
    let b = &mut Builder::new(&mut module.function);
    let buffer = b.handle(buffer);
    let mut words: Vec<Value> =
        (0..INPUTS as u32).map(|index| b.op_word(Op::Load, buffer, index)).collect();
    let mut bools = vec![b.op(Op::ULt, &words[..2])];
    for (index, Step { op, operands }) in steps.iter().enumerate() {
        let mut values = Vec::new();
        for (&form, &operand) in op.operands().iter().zip(operands) {
            let pool = if form == Form::Bool { &bools } else { &words };
            values.push(match operand {
                Ok(back) => pool[pool.len().saturating_sub(back + 1)],
                Err(bits) if form == Form::Bool => b.bool(bits & 1 != 0),
                Err(bits) => b.word(bits),
            });
        }
        match op {
            Op::Shl | Op::UShr | Op::SShr => values[1] = b.op_word(Op::And, values[1], 31),
            Op::UDiv | Op::URem => values[1] = b.op_word(Op::UMax, values[1], 1),
            _ => {}
        }
        if hide {
            values.iter_mut().for_each(|value| *value = hidden(b, *value));
        }
        let mut result = b.op(*op, &values);
        if b.function[result].ty == Type::Bool {
            bools.push(result);
            result = b.mask(result);
        }
        words.push(result);
        let address = b.word((INPUTS + index) as u32);
        b.op(Op::Store, &[buffer, address, result]);
    }
    b.terminate(Terminator::Return);
    module
}

fn hidden(b: &mut Builder, value: Value) -> Value {
    let (variable, next) = (b.variable(b.function[value].ty), b.function.add_block());
    b.write(variable, value);
    b.jump(next);
    b.switch_to(next);
    b.read(variable)
}

fn run(module: &Module, inputs: [u32; INPUTS], steps: usize) -> Vec<u32> {
    verify(module).unwrap();
    let mut interpreter = Interpreter::new(1);
    interpreter.buffers.insert(BUFFER, [&inputs[..], &vec![0; steps]].concat());
    interpreter.dispatch(module, [1; 3]).unwrap();
    interpreter.buffers[&BUFFER].clone()
}

proptest! {
    #![proptest_config(seeded(1500))]
    #[test]
    fn folded_and_merged_code_computes_the_same(steps in vec(step(), 1..24), inputs in [edge_word(), edge_word(), edge_word()]) {
        let mut unfolded = program(&steps, true);
        let expected = run(&unfolded, inputs, steps.len());
        prop_assert_eq!(&run(&program(&steps, false), inputs, steps.len()), &expected);
        optimise(&mut unfolded.function).unwrap();
        prop_assert_eq!(&run(&unfolded, inputs, steps.len()), &expected);
    }
}

fn with_unknown_word(module: &mut Module) -> (Builder<'_>, Value) {
    let buffer = module.resources.push(Resource::at_slot(BUFFER, Descriptor::StorageBuffer));
    let mut b = Builder::new(&mut module.function);
    let buffer = b.handle(buffer);
    let word = b.op_word(Op::Load, buffer, 0);
    (b, word)
}

#[test]
fn a_field_of_32_bits_is_the_word() {
    let mut module = Module::new(Stage::Compute);
    let (ref mut b, word) = with_unknown_word(&mut module);
    let [offset, part, whole] = [0, 31, 32].map(|bits| b.word(bits));
    for op in [Op::UBitExtract, Op::SBitExtract] {
        assert_eq!(b.op(op, &[word, offset, whole]), word);
        assert_ne!(b.op(op, &[word, offset, part]), word);
    }
}

#[test]
fn the_two_parts_of_a_word_add_up_to_it() {
    let mut module = Module::new(Stage::Compute);
    let (ref mut b, word) = with_unknown_word(&mut module);
    let mut is_whole = |lower: (Op, u32), upper: [(Op, u32); 2]| {
        let lower = b.op_word(lower.0, word, lower.1);
        let upper = upper.into_iter().fold(word, |x, (op, constant)| b.op_word(op, x, constant));
        [[lower, upper], [upper, lower]].map(|parts| b.op(Op::IAdd, &parts) == word)
    };
    use Op::*;
    assert_eq!(is_whole((And, 15), [(UShr, 4), (Shl, 4)]), [true; 2]);
    assert_eq!(is_whole((And, 15), [(SShr, 4), (Shl, 4)]), [true; 2]);
    assert_eq!(is_whole((And, 7), [(UShr, 4), (Shl, 4)]), [false; 2]);
    assert_eq!(is_whole((And, 15), [(UShr, 3), (Shl, 4)]), [false; 2]);
    assert_eq!(is_whole((UMin, 32), [(UMax, 32), (ISub, 32)]), [true; 2]);
    assert_eq!(is_whole((UMin, 32), [(UMax, 31), (ISub, 32)]), [false; 2]);
    assert_eq!(is_whole((UMin, 32), [(SMax, 32), (ISub, 32)]), [false; 2]);
}
