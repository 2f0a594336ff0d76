//! Valid forms of SPIR-V that some driver gets wrong are not written.

use shaderd_ir::{Op, Terminator, Type};

use crate::kernel::{check_meaning, kernel, structured, write_spirv};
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
