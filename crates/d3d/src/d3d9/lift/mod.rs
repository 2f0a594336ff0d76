//! Instructions to IR, with Direct3D 9's rules spelled out. Each family has its own file.

mod addressing;
mod arithmetic;
mod constants;
mod fixed_function;
mod flow;
mod inputs;
mod known;
mod math;
mod outputs;
mod registers;
mod texture;

use shaderd_guest::{Failure, Recorder};
use shaderd_ir::{Builder, FloatRules, Function, Module, Value};

use super::decode::{Declarations, Instruction, Opcode, Operands, Program, Version};

/// Instructions lifted, counting a subroutine's at each call.
const MAX_STEPS: u32 = 1 << 21;

type Lifted<T = ()> = Result<T, Failure>;

/// A value for each component of a register. Those that nothing asked for may be absent.
type Vector = [Value; 4];

const XY: u8 = 0b0011;
const XYZ: u8 = 0b0111;
const XYZW: u8 = 0b1111;

pub fn lift(code: &[u8], recorder: &mut Recorder) -> Result<Module, Failure> {
    let program = Program::parse(code)?;
    let version = program.version;
    let declared = Declarations::gather(program)?;

    let mut function = Function::default();
    function.reserve(code.len());
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(version.stage),
        recorder,
        version,
        declared: &declared,
        program,
        registers: Default::default(),
        constants: Default::default(),
        textures: Default::default(),
        rows: Vec::new(),
        flow: Default::default(),
    };
    lifter.run()?;
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    module.modes.floats =
        FloatRules { preserve_specials: true, flush_denormals32: true, ..FloatRules::default() };
    Ok(module)
}

struct Lifter<'a, 'r> {
    b: Builder<'a>,
    /// All but its function, which the builder has.
    module: Module,
    recorder: &'a mut Recorder<'r>,
    version: Version,
    declared: &'a Declarations<'a>,
    /// What is still to be lifted of the current routine.
    program: Program<'a>,
    registers: registers::Registers,
    constants: constants::Constants,
    textures: texture::Textures,
    /// What the `texm` instructions so far have computed of a matrix product.
    rows: Vec<addressing::Row>,
    flow: flow::Flow<'a>,
}

impl<'a> Lifter<'a, '_> {
    fn run(&mut self) -> Lifted {
        self.load_inputs()?;
        self.prepare_outputs()?;
        for _ in 0..MAX_STEPS {
            if self.flow.is_finished() {
                return self.store_outputs();
            }
            match self.program.next_instruction()? {
                Some(i) => self.issue(&i)?,
                None => self.end_routine().map_err(|failure| failure.at(self.program.offset()))?,
            }
        }
        Err(Failure::limit(format!(
            "the shader has more than {MAX_STEPS} instructions once its calls are expanded"
        )))
    }

    /// Lifts an instruction, and the one that is co-issued with it. Both read before either writes.
    fn issue(&mut self, i: &Instruction<'a>) -> Lifted {
        let (operands, result) = self.compute(i).map_err(|failure| i.blame(failure))?;
        let second = match self.take_coissued() {
            Some(i) => Some((i, self.compute(&i).map_err(|failure| i.blame(failure))?)),
            None => None,
        };
        self.finish(i, &operands, result)?;
        second.as_ref().map_or(Ok(()), |(i, (operands, result))| self.finish(i, operands, *result))
    }

    fn finish(&mut self, i: &Instruction, o: &Operands, result: Option<Vector>) -> Lifted {
        result.map_or(Ok(()), |result| self.write(o, result)).map_err(|failure| i.blame(failure))
    }

    fn take_coissued(&mut self) -> Option<Instruction<'a>> {
        let mut ahead = Some(self.program).filter(|_| self.version.is_ps_1_x())?;
        let next = ahead.next_instruction().ok()?.filter(Instruction::is_coissued)?;
        self.program = ahead;
        Some(next)
    }

    /// The operands, and the result if the destination takes one.
    fn compute(&mut self, i: &Instruction) -> Lifted<(Operands, Option<Vector>)> {
        use Opcode::*;
        if !i.opcode.models().contains(self.version) {
            return Err(Failure::malformed(format!("{} has no such instruction", self.version)));
        }
        self.b.function.check_budget()?;
        let o = i.operands()?;
        let no_result = |done: Lifted| done.map(|()| None);
        let result = match i.opcode {
            // Registers keep their values across a `phase`: it only orders the texture reads.
            Nop | Comment | Phase | Dcl | Def | Defi | Defb => None,

            If | Ifc | Else | Endif => no_result(self.conditional(i, &o))?,
            Loop | Rep => no_result(self.begin_loop(i, &o))?,
            Endloop | Endrep => no_result(self.end_loop(i))?,
            Break | Breakc | Breakp => no_result(self.leave_loop(i, &o))?,
            Call | Callnz => no_result(self.call(&o))?,
            Ret => no_result(self.leave_routine())?,
            Label => no_result(self.end_routine())?,

            Texkill => no_result(self.kill(&o))?,
            Texld | Texldl | Texldd if self.version.major > 1 => Some(self.texture_load(i, &o)?),
            Texld | Texcrd | Texbem | Texbeml | Texreg2ar | Texreg2gb | Texreg2rgb | Texdp3
            | Texdp3tex | Bem => Some(self.address_texture(i.opcode, &o)?),
            Texm3x2pad | Texm3x2tex | Texm3x2depth | Texm3x3pad | Texm3x3 | Texm3x3tex
            | Texm3x3spec | Texm3x3vspec => self.texture_matrix(i.opcode, &o)?,
            Texdepth => no_result(self.depth_from_register(&o))?,

            _ => Some(self.arithmetic(i, &o)?),
        };
        Ok((o, result))
    }
}
