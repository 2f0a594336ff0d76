//! The declarations that come before a shader's code.

use shaderd_guest::{Failure, Stage};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Register, bits};

const IMMEDIATE_CONSTANT_BUFFER: u32 = 3;
const MAX_THREADS: u32 = 1024;

impl Lifter<'_, '_> {
    /// Returns whether the instruction was a declaration.
    pub fn declare(&mut self, i: &Decoded) -> Lifted<bool> {
        use Opcode::*;
        let mut rest = i.rest;
        match i.opcode {
            DclGlobalFlags => {
                self.may_refactor = i.flag(11);
                self.module.modes.early_fragment_tests =
                    i.flag(13) && self.module.stage == Stage::Fragment;
            }
            DclThreadGroup => {
                self.declare_thread_group([rest.read()?, rest.read()?, rest.read()?])?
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
                let ranges = if operand.register == Register::Output {
                    &mut self.outputs.ranges
                } else {
                    &mut self.inputs.ranges
                };
                ranges.declare(operand.number()?, rest.read()?)?;
            }
            // Temporaries are made as they are used, and interfaces matter only to `fcall`.
            DclTemps | DclFunctionBody | DclFunctionTable | DclInterface | Customdata | Nop => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn declare_thread_group(&mut self, size: [u32; 3]) -> Lifted {
        self.only_in(Stage::Compute)?;
        if !(1..=MAX_THREADS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
            return Err(Failure::malformed(format!(
                "a thread group must have 1 to {MAX_THREADS} threads"
            )));
        }
        self.module.modes.workgroup_size = Some(size);
        Ok(())
    }

    /// Runs between the last declaration and the first instruction.
    pub fn begin_code(&mut self) -> Lifted {
        if self.module.stage == Stage::Compute && self.module.modes.workgroup_size.is_none() {
            return Err(Failure::malformed("the compute shader declares no thread group"));
        }
        self.plan_outputs()?;
        if self.views.ordered {
            self.begin_interlock();
        }
        Ok(())
    }
}
