use shaderd_guest::{Answer, Fact, Guest, Question, Refusal, Scalar, Shader, Stage};
use shaderd_ir::{Derivative, Op};

use super::host;
use crate::harness::{ALWAYS, EXIT, assemble, translate};

/// What a fragment shader does across lanes, when it shuffles its position's x from `R0` to `R1`
/// and then runs `FSWZADD R0, Ra, Rb`.
fn across_lanes(step: u64, [a, b]: [u64; 2], sums: u64) -> Vec<(Op, u64)> {
    let mut header = [0; 0x50];
    // It reads the position, and writes one component.
    (header[0x17], header[0x48]) = (0xf0, 1);
    let words = [
        0xe003_ff87_0ff7_ff00,              // IPA.PASS R0, a[0x70]
        0xef17_700c_f007_0001 | step << 20, // SHFL.BFLY PT, R1, R0, step, 0x1c03
        0x50f8 << 48 | ALWAYS | sums << 28 | b << 20 | a << 8,
        EXIT,
    ];
    let code = [&header[..], &assemble(&words)].concat();
    let mut shader = Shader::new(Guest::Maxwell, Stage::Fragment, code);
    let function = loop {
        let questions = match translate(&shader, &host(8)) {
            Err(Refusal::Needs(questions)) => questions,
            result => break result.unwrap().0.function,
        };
        shader.facts.extend(questions.into_iter().map(|question| match question {
            Question::TargetType(_) => Fact::new(question, Answer::Scalar(Scalar::Float)),
            _ => Fact::new(question, Answer::Words(vec![0])),
        }));
    };
    let insts = function.placed().map(|value| (function[value].op, function[value].imm));
    insts.filter(|(op, _)| matches!(op, Op::Derivative | Op::Shuffle)).collect()
}

#[test]
fn a_difference_between_neighbours_is_a_derivative() {
    for (step, sums, kind) in [(1, 0x99, Derivative::FineX), (2, 0xa5, Derivative::FineY)] {
        let derivative = [(Op::Derivative, kind as u64)];
        assert_eq!(across_lanes(step, [1, 0], sums), derivative);
        assert_eq!(across_lanes(step, [0, 1], sums ^ 0xff), derivative);
    }
}

#[test]
fn any_other_sum_keeps_its_shuffle() {
    for (step, sources, sums) in [(2, [1, 0], 0x99), (1, [0, 1], 0x99), (1, [1, 1], 0x99)] {
        assert_eq!(across_lanes(step, sources, sums), [(Op::Shuffle, 0)]);
    }
}
