//! The declarations that come before a shader's code.

use shaderd_guest::{Failure, Stage};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Register, bits};

const IMMEDIATE_CONSTANT_BUFFER: u32 = 3;

impl<'a> Lifter<'a, '_> {
    /// Takes declarations off the code, up to the first instruction.
    pub fn declarations(&mut self) -> Lifted {
        while !self.tokens.is_empty() {
            let code = self.tokens;
            if !self.next(Self::declare)? {
                self.tokens = code;
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the instruction was a declaration.
    fn declare(&mut self, i: &Decoded<'a>) -> Lifted<bool> {
        use Opcode::*;
        let mut rest = i.rest;
        match i.opcode {
            DclGlobalFlags => {
                self.may_refactor = i.flag(11);
                self.module.modes.early_fragment_tests =
                    i.flag(13) && self.module.stage == Stage::Fragment;
            }
            DclThreadGroup => {
                self.only_in(Stage::Compute)?;
                self.linker().set_thread_group([rest.read()?, rest.read()?, rest.read()?])?
            }
            DclIndexableTemp => self.declare_array(rest.read()?, rest.read()?)?,
            Customdata if bits(i.token, 11, 21) == IMMEDIATE_CONSTANT_BUFFER => {
                self.declare_immediate_constants(rest)?
            }
            DclConstantbuffer
            | DclSampler
            | DclResource
            | DclResourceRaw
            | DclResourceStructured
            | DclUavTyped
            | DclUavRaw
            | DclUavStructured => self.declare_view(i)?,
            DclTgsmRaw | DclTgsmStructured => self.declare_shared(i)?,
            DclInput | DclInputSgv | DclInputSiv | DclInputPs | DclInputPsSgv | DclInputPsSiv => {
                self.declare_input(i)?
            }
            DclOutput | DclOutputSgv | DclOutputSiv => self.declare_output(i)?,
            DclIndexrange => {
                let operand = &i.operands[0];
                let (ranges, at) = match self.word_kind(operand.register) {
                    Some((kind, at)) => (&mut self.files[kind as usize].ranges, at),
                    None if operand.register == Register::Output => (&mut self.outputs.ranges, 0),
                    None => (&mut self.inputs.ranges, 0),
                };
                ranges.declare(operand.indices[at].offset, rest.read()?)?;
            }
            DclInputprimitive | DclOutputtopology | DclMaxout | DclGsinstances | DclStream => {
                self.declare_geometry(i)?
            }
            HsDecls
            | DclInputControlPointCount
            | DclOutputControlPointCount
            | DclTessellatorDomain
            | DclTessellatorPartitioning
            | DclTessellatorOutputPrimitive
            | DclHsMaxTessfactor
            | DclHsForkPhaseInstanceCount
            | DclHsJoinPhaseInstanceCount => self.declare_tessellation(i)?,
            DclFunctionTable | DclInterface => self.declare_class(i)?,
            // Temporaries are made as they are used, and bodies are found by their labels.
            DclTemps | DclFunctionBody | Customdata | Nop => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Runs between the last declaration and the first instruction.
    pub fn begin_code(&mut self) -> Lifted {
        match self.module.stage {
            Stage::Compute if self.module.modes.workgroup_size.is_none() => {
                return Err(Failure::malformed("the compute shader declares no thread group"));
            }
            Stage::Geometry => self.begin_geometry()?,
            Stage::TessControl | Stage::TessEval => self.begin_tessellation()?,
            _ => self.centre_position(),
        }
        if self.has_primitives() {
            self.include_input_signature()?;
        }
        self.plan_outputs()
    }
}
