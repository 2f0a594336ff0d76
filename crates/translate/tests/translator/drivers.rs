//! Valid forms of SPIR-V that some driver gets wrong are not written.

use shaderd_guest::{Class, Descriptor, Slot};
use shaderd_ir::interpreter::Interpreter;
use shaderd_ir::passes::reach_uniforms_early;
use shaderd_ir::{Block, Module, Op, Resource, ResourceId, Terminator, Type, Value, verify};

use crate::kernel::{Kernel, LANES, OUTPUT, check_meaning, kernel, structured, write_spirv};
use crate::support::{disassemble, validate};

#[test]
fn booleans_cross_joins_in_variables() {
    let module = kernel(|k| {
        let [body, exit] = k.blocks(2)[..] else { unreachable!() };
        let flags = [3, 5].map(|bound| {
            let (flag, first) = (k.b.variable(Type::Bool), k.lane_is(Op::ULt, bound));
            k.b.write(flag, first);
            flag
        });
        k.b.jump(body);
        k.b.switch_to(body);
        let [first, second] = flags.map(|flag| k.b.read(flag));
        k.b.write(flags[0], second);
        k.b.write(flags[1], first);
        let mask = k.b.mask(first);
        let random = k.trace(mask);
        let again = k.b.op_word(Op::IEq, random, 7);
        k.b.branch(again, body, exit);
        k.finish(exit);
    });
    let spirv = write_spirv(&check_meaning(module));
    assert_eq!(validate(&spirv), Ok(()));
    let text = disassemble(&spirv);
    let counts = ["OpPhi", "OpVariable %_ptr_Function_bool", "OpLoad %bool"];
    assert_eq!(counts.map(|words| text.matches(words).count()), [0, 2, 2], "{text}");
}

#[test]
fn the_greater_of_a_word_and_its_negation_is_written_as_its_absolute_value() {
    let module = kernel(|k| {
        let (word, zero) = (k.trace(k.lane), k.b.word(0));
        let negations = [k.b.op(Op::INeg, &[word]), k.b.op(Op::ISub, &[zero, word])];
        for pair in [[word, negations[0]], [negations[1], word], [k.lane, negations[0]]] {
            let greater = k.b.op(Op::SMax, &pair);
            k.trace(greater);
        }
        k.b.terminate(Terminator::Return);
    });
    let spirv = write_spirv(&structured(module));
    assert_eq!(validate(&spirv), Ok(()));
    let text = disassemble(&spirv);
    assert_eq!(["SAbs", "SMax"].map(|name| text.matches(name).count()), [2, 1], "{text}");
}

const UNIFORMS: Slot = Slot::new(Class::ConstantBuffer, 0);

/// Reads a uniform vector in a loop, and perhaps one after it. With no number, it is the lane's.
fn reading_uniforms(inside: Option<u32>, after: &[Option<u32>]) -> Module {
    let read = |k: &mut Kernel, number: Option<u32>| {
        let address = number.map_or(k.lane, |number| k.b.word(number));
        let operands = [k.b.handle(ResourceId::new(2)), address, Value::ABSENT, Value::ABSENT];
        let words = k.b.inst(Op::Fetch, Type::Vec4, 0, &operands);
        let word = k.b.extract(words, 1);
        k.trace(word)
    };
    let mut module = kernel(|k| {
        let [body, exit] = k.blocks(2)[..] else { unreachable!() };
        k.b.jump(body);
        k.b.switch_to(body);
        let random = read(k, inside);
        let bit = k.b.op_word(Op::And, random, 1);
        let again = k.b.op_word(Op::IEq, bit, 0);
        k.b.branch(again, body, exit);
        k.b.switch_to(exit);
        after.iter().for_each(|&number| _ = read(k, number));
        k.b.terminate(Terminator::Return);
    });
    let descriptor = Descriptor::UniformBuffer { size: 16 * LANES };
    module.resources.push(Resource::at_slot(UNIFORMS, descriptor));
    structured(module)
}

#[test]
fn a_uniform_buffer_that_outlasts_a_loop_is_read_before_it() {
    let run = |module: &Module| {
        verify(module).unwrap();
        let mut interpreter = Interpreter::new(4);
        interpreter.buffers.insert(OUTPUT, vec![0; LANES as usize]);
        interpreter.buffers.insert(UNIFORMS, (0..4 * LANES).map(|word| !(77 * word)).collect());
        interpreter.dispatch(module, [1; 3]).unwrap();
        interpreter.buffers[&OUTPUT].clone()
    };
    for (inside, after, early) in [
        (Some(3), &[Some(3)][..], 1),
        (Some(3), &[None], 1),
        (None, &[Some(3)], 1),
        (Some(3), &[], 0),
        (None, &[], 0),
    ] {
        let mut module = reading_uniforms(inside, after);
        let expected = run(&module);
        reach_uniforms_early(&mut module);
        let f = &module.function;
        let fetches = f[Block::ENTRY].insts.iter().filter(|&&value| f[value].op == Op::Fetch);
        assert_eq!((fetches.count(), run(&module)), (early, expected), "{module}");
    }
}
