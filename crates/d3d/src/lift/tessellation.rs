//! Hull and domain shaders.
//!
//! Each invocation of the control stage runs the control point phase. The first then runs every
//! instance of the fork and join phases in turn, with the patch constants in variables.

use shaderd_direct3d::link::{Level, Tessellator, Word, count_up_to, register_number};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, Primitives};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Element, Instruction, Opcode, Tokens, bits, components};

/// One for each word of the patch constants.
const MAX_INSTANCES: u32 = 128;

#[derive(Default)]
pub(super) struct Patch {
    tessellator: Tessellator,
    levels: Vec<Level>,
    instances: u32,
    /// Which instance of its phase is being lifted.
    pub instance: u32,
    /// Where `vocp` is found, once the control points are made.
    pub control_points: Option<Word>,
    /// Some phase reads what another invocation wrote.
    pub reads_outputs: bool,
}

/// Takes the next phase off `code`, without the instruction that starts it.
fn split_phase<'a>(code: &mut Tokens<'a>) -> Lifted<(Instruction<'a>, Tokens<'a>)> {
    let start = Instruction::decode(code)?;
    let (mut ahead, mut length) = (*code, 0);
    while !ahead.is_empty() && !Instruction::decode(&mut ahead)?.opcode.is_phase() {
        length = code.len() - ahead.len();
    }
    Ok((start, code.split_off(length)?))
}

impl<'a> Lifter<'a, '_> {
    pub fn declare_tessellation(&mut self, i: &Decoded) -> Lifted {
        use Opcode::*;
        if self.module.stage != Stage::TessEval {
            self.only_in(Stage::TessControl)?;
        }
        let (patch, control, mut rest) = (&mut self.patch, bits(i.token, 11, 6), i.rest);
        match i.opcode {
            DclHsForkPhaseInstanceCount | DclHsJoinPhaseInstanceCount => {
                patch.instances = count_up_to(rest.read()?, MAX_INSTANCES, "instances")?
            }
            _ if self.module.primitives.is_some() => return Err(self.out_of_place()),
            DclInputControlPointCount | DclOutputControlPointCount => {
                count_up_to(control.max(1), Primitives::MAX_PATCH_VERTICES, "control points")?;
                let is_input = i.opcode == DclInputControlPointCount;
                let kind = if is_input { Word::InputVertex } else { Word::OutputVertex };
                self.files[kind as usize].vertices = control;
            }
            DclTessellatorDomain => patch.tessellator.set_domain(control)?,
            DclTessellatorPartitioning => patch.tessellator.set_partitioning(control)?,
            DclTessellatorOutputPrimitive => patch.tessellator.set_output(control)?,
            // The compiler's code keeps factors to their maximum.
            _ => {}
        }
        Ok(())
    }

    /// Notes an output that is a tessellation factor.
    pub fn declare_level(&mut self, i: &Decoded) -> Lifted {
        use BuiltIn::{TessLevelInner as Inner, TessLevelOuter as Outer};
        let (built_in, element) = match i.rest.peek(0).unwrap_or(0) {
            quad_edge @ 11..=14 => (Outer, quad_edge - 11),
            quad_inside @ 15..=16 => (Inner, quad_inside - 15),
            triangle_edge @ 17..=19 => (Outer, triangle_edge - 17),
            20 => (Inner, 0),
            // A line's detail, and then the lines' density.
            line @ 21..=22 => (Outer, 22 - line),
            _ => return Ok(()),
        };
        let register = register_number(i.operands[0].number()?)?;
        let levels = &mut self.patch.levels;
        levels.retain(|other| (other.built_in, other.element) != (built_in, element));
        let component = components(i.operands[0].mask).next();
        levels.extend(component.map(|component| Level { register, component, built_in, element }));
        Ok(())
    }

    pub fn begin_tessellation(&mut self) -> Lifted {
        let points = self.files[Word::OutputVertex as usize].vertices;
        self.module.primitives =
            Some(self.patch.tessellator.primitives(self.module.stage, points)?);
        Ok(())
    }

    /// All that follows a hull shader's first declarations.
    pub fn hull_phases(&mut self, constants: &[Element]) -> Lifted {
        let mut code = self.tokens;
        self.control_points(&mut code)?;

        // Only the phases tell whether this block must end in a barrier.
        let blocks = [self.b.block(), self.fresh_block()];
        while !code.is_empty() {
            let (start, phase) = split_phase(&mut code)?;
            if !matches!(start.opcode, Opcode::HsForkPhase | Opcode::HsJoinPhase) {
                return Err(start.blame(self.out_of_place()));
            }
            self.phase(phase)?;
        }
        let (mut outputs, levels) =
            (self.outputs.streams[0], std::mem::take(&mut self.patch.levels));
        outputs.include(constants, 0)?;
        self.linker().plan_patch_constants(&outputs, &levels);
        let reads_outputs = self.patch.reads_outputs;
        self.linker().end_hull(blocks, reads_outputs);
        Ok(())
    }

    /// Without a phase for them, the control points pass through.
    fn control_points(&mut self, code: &mut Tokens<'a>) -> Lifted {
        let [inputs, outputs] =
            [Word::InputVertex, Word::OutputVertex].map(|kind| self.files[kind as usize].vertices);
        let has_phase = code
            .peek(0)
            .is_some_and(|token| bits(token, 0, 11) == Opcode::HsControlPointPhase as u32);
        if has_phase {
            self.phase(split_phase(code)?.1)?;
        } else if outputs != 0 && outputs != inputs {
            return Err(Failure::malformed(format!(
                "without a control point phase, {inputs} control points cannot become {outputs}"
            )));
        }
        let mut written = std::mem::take(&mut self.outputs.streams[0]);
        written.include(&self.outputs.signature, 0)?;
        if !has_phase {
            let inputs = self.files[Word::InputVertex as usize].registers;
            self.linker().pass_control_point(&inputs, &written);
        }
        self.linker().store_control_point(&written);
        self.files[Word::OutputVertex as usize].registers = written;
        self.patch.control_points =
            Some(if has_phase { Word::OutputVertex } else { Word::InputVertex });
        Ok(())
    }

    fn phase(&mut self, code: Tokens<'a>) -> Lifted {
        self.tokens = code;
        self.patch.instances = 1;
        self.arrays.forget();
        self.outputs.ranges = Default::default();
        self.files.iter_mut().for_each(|file| file.ranges = Default::default());
        self.declarations()?;
        let code = self.tokens;
        for instance in 0..self.patch.instances {
            (self.tokens, self.patch.instance) = (code, instance);
            self.share_exit();
            self.routine()?;
        }
        Ok(())
    }
}
