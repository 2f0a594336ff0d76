//! The state that a shader most likely runs with, for when only its code is known.

use shaderd_guest::{
    Answer, Class, Comparison, Dimension, Fact, ImageShape, Question, Scalar, Setting, Slot, Source,
};

use super::decode::{Opcode, Program, Register, SAMPLERS, sampler_dimension};

/// Flagged answers to all that translating `code` may ask: Direct3D's default state, and the kind
/// of texture that each instruction is meant for. Malformed code is left to the translation.
pub fn guesses(code: &[u8]) -> Vec<Fact> {
    let Ok(program) = Program::parse(code) else { return Vec::new() };
    let settings: &[_] = match program.version.is_pixel() {
        true => &[Setting::AlphaTest, Setting::Fog, Setting::FlatShading, Setting::PointSprites],
        false => &[Setting::ClipPlanes, Setting::FixedPointSize],
    };
    let mut answers = Vec::from_iter(settings.iter().map(|&setting| {
        let word = if setting == Setting::AlphaTest { Comparison::Always as u32 } else { 0 };
        (Question::Setting(setting), Answer::Words(vec![word]))
    }));
    for (number, dimension) in (0..).zip(dimensions(program)) {
        if let Some(dimension) = dimension {
            answers.push((Question::Image(texture(number)), Answer::Image(shape(dimension))));
            answers.push((Question::Shadow(texture(number)), Answer::Flag(false)));
        }
    }
    answers.into_iter().map(|(question, answer)| Fact { question, answer, guessed: true }).collect()
}

pub(super) fn texture(sampler: u32) -> Source {
    Source::Slot(Slot::new(Class::ReadOnly, sampler))
}

pub(super) fn shape(dimension: Dimension) -> ImageShape {
    ImageShape { dimension, arrayed: false, multisampled: false, scalar: Scalar::Float }
}

fn dimensions(mut program: Program) -> [Option<Dimension>; SAMPLERS] {
    use Opcode::*;
    let mut dimensions = [None; SAMPLERS];
    while let Ok(Some(i)) = program.next_instruction() {
        let likely = match i.opcode {
            Texm3x3tex | Texm3x3spec | Texm3x3vspec => Dimension::Cube,
            Texreg2rgb => Dimension::D3,
            Dcl | Texld | Texldd | Texldl | Texbem | Texbeml => Dimension::D2,
            Texreg2ar | Texreg2gb | Texm3x2tex | Texdp3tex => Dimension::D2,
            _ => continue,
        };
        let Ok(operands) = i.operands() else { break };
        let (name, dimension) = match (i.opcode, operands.destination.name) {
            (Dcl, name) if name.register != Register::Sampler => continue,
            (Dcl, name) => (name, sampler_dimension(operands.literals[0]).unwrap_or_default()),
            (_, name) if i.version.major == 1 => (name, None),
            _ => (operands.sources[1].name, None),
        };
        if let Some(slot) = dimensions.get_mut(name.number as usize) {
            *slot = dimension.or(*slot).or(Some(likely));
        }
    }
    dimensions
}
