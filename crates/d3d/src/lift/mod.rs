//! Instructions to IR, with Direct3D's rules spelled out. Each family has its own file.

mod alu;
mod convert;
mod declarations;
mod double;
mod float;
mod flow;
mod inputs;
mod integer;
mod memory;
mod outputs;
mod queries;
mod registers;
mod texture;
mod views;

use shaderd_guest::{Failure, Recorder, Stage};
use shaderd_ir::{Builder, FloatRules, Function, Module};

use crate::decode::{Container, Instruction, Opcode, Operand, Tokens, bits};

/// Instructions lifted, counting a subroutine's at each call.
const MAX_STEPS: u32 = 1 << 21;

type Lifted<T = ()> = Result<T, Failure>;

/// Lifts a container, which must be of `stage`. The module's variables are not yet in SSA form.
pub fn lift(code: &[u8], stage: Stage, recorder: &mut Recorder) -> Result<Module, Failure> {
    let container = Container::parse(code)?;
    let program = container.program()?;
    if program.stage != stage {
        return Err(Failure::malformed(format!(
            "the code is a {} shader, not a {stage} shader",
            program.stage
        )));
    }
    let (major, minor) = program.model;
    if !matches!(program.model, (4, 0 | 1) | (5, 0)) {
        return Err(Failure::unsupported(format!("Shader Model {major}.{minor}")));
    }
    if !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
        return Err(Failure::unsupported(format!("a Direct3D {stage} shader")));
    }

    let mut function = Function::default();
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(stage),
        recorder,
        tokens: program.instructions,
        may_refactor: false,
        storage: Default::default(),
        views: Default::default(),
        inputs: inputs::Inputs::new(container.inputs.elements()?),
        outputs: outputs::Outputs::new(container.outputs.elements()?),
        flow: flow::Flow::new(program.instructions),
    };
    lifter.run()?;
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    module.modes.floats =
        FloatRules { preserve_specials: true, flush_denormals32: true, preserve_denormals64: true };
    Ok(module)
}

struct Lifter<'a, 'r> {
    b: Builder<'a>,
    /// All but its function, which the builder has.
    module: Module,
    recorder: &'a mut Recorder<'r>,
    /// What is still to be lifted of the current routine.
    tokens: Tokens<'a>,
    /// Without this, every instruction is precise.
    may_refactor: bool,
    storage: registers::Storage,
    views: views::Views,
    inputs: inputs::Inputs<'a>,
    outputs: outputs::Outputs<'a>,
    flow: flow::Flow<'a>,
}

/// An instruction with its operands read.
struct Decoded<'a> {
    instruction: Instruction<'a>,
    operands: [Operand<'a>; Instruction::MAX_OPERANDS],
    /// The tokens after the operands.
    rest: Tokens<'a>,
}

impl<'a> std::ops::Deref for Decoded<'a> {
    type Target = Instruction<'a>;

    fn deref(&self) -> &Instruction<'a> {
        &self.instruction
    }
}

impl Decoded<'_> {
    fn saturates(&self) -> bool {
        self.flag(13)
    }
}

impl<'a> Lifter<'a, '_> {
    fn run(&mut self) -> Lifted {
        while !self.tokens.is_empty() {
            let code = self.tokens;
            if !self.next(Self::declare)? {
                self.tokens = code;
                break;
            }
        }
        self.begin_code()?;

        for _ in 0..MAX_STEPS {
            if self.flow.is_finished() {
                return Ok(());
            } else if self.tokens.is_empty() {
                self.end_routine().map_err(|failure| failure.at(self.tokens.offset()))?;
            } else {
                self.next(Self::instruction)?;
            }
        }
        Err(Failure::limit(format!(
            "the shader has more than {MAX_STEPS} instructions once its calls are expanded"
        )))
    }

    /// Decodes an instruction for `handle`, and names it in any failure.
    fn next<T>(&mut self, handle: impl FnOnce(&mut Self, &Decoded<'a>) -> Lifted<T>) -> Lifted<T> {
        let instruction = Instruction::decode(&mut self.tokens)?;
        let mut decoded =
            Decoded { instruction, operands: Default::default(), rest: Tokens::default() };
        let handled = instruction.read_operands(&mut decoded.operands).and_then(|rest| {
            decoded.rest = rest;
            self.b.function.check_budget()?;
            handle(self, &decoded)
        });
        handled.map_err(|failure| instruction.blame(failure))
    }

    fn instruction(&mut self, i: &Decoded<'a>) -> Lifted {
        use Opcode::*;
        self.b.precise = !self.may_refactor || bits(i.token, 19, 4) != 0;
        if let Some(rule) = float::rule(i.opcode)
            .or_else(|| integer::rule(i.opcode))
            .or_else(|| convert::rule(i.opcode))
        {
            return self.each_component(i, rule);
        }
        match i.opcode {
            Dp2 => self.dot_product(i, 2),
            Dp3 => self.dot_product(i, 3),
            Dp4 => self.dot_product(i, 4),
            DerivRtx | DerivRty | DerivRtxCoarse | DerivRtyCoarse | DerivRtxFine | DerivRtyFine => {
                self.derivative(i)
            }
            Dadd | Dmax | Dmin | Dmul | Ddiv | Dfma | Drcp | Dmov | Dmovc | Ftod | Itod | Utod => {
                self.double_result(i)
            }
            Deq | Dge | Dlt | Dne | Dtof | Dtoi | Dtou => self.double_source(i),

            If | Else | Endif | Loop | Endloop | Switch | Case | Default | Endswitch => {
                self.nesting(i)
            }
            Break | Breakc | Continue | Continuec => self.leave_construct(i),
            Call | Callc => self.call(i),
            Ret | Retc => self.leave_routine(i),
            Label => self.end_routine(),
            Discard => self.discard(i),

            LdRaw | LdStructured => self.load_words(i),
            StoreRaw | StoreStructured => self.store_words(i),
            AtomicAnd | AtomicOr | AtomicXor | AtomicCmpStore | AtomicIadd | AtomicImax
            | AtomicImin | AtomicUmax | AtomicUmin => self.atomic(i, false),
            ImmAtomicIadd | ImmAtomicAnd | ImmAtomicOr | ImmAtomicXor | ImmAtomicExch
            | ImmAtomicCmpExch | ImmAtomicImax | ImmAtomicImin | ImmAtomicUmax | ImmAtomicUmin => {
                self.atomic(i, true)
            }
            ImmAtomicAlloc | ImmAtomicConsume => self.counter(i),
            Sync => self.sync(i),

            Ld | Ldms | LdUavTyped => self.load_texel(i),
            StoreUavTyped => self.store_texel(i),
            Sample | SampleB | SampleC | SampleCLz | SampleD | SampleL => self.sample(i),
            Gather4 | Gather4C | Gather4Po | Gather4PoC => self.gather(i),
            Lod => self.level_of_detail(i),
            Resinfo => self.image_size(i),
            Bufinfo => self.buffer_size(i),
            Sampleinfo => self.sample_count(i),
            Samplepos => self.sample_position(i),
            EvalCentroid | EvalSampleIndex | EvalSnapped => self.evaluate_input(i),

            // These speak only to a debugger.
            Nop | Customdata | Abort | DebugBreak => Ok(()),
            Fcall => Err(Failure::unsupported("class linkage")),
            tiled if tiled as u32 >= Gather4S as u32 => {
                Err(Failure::unsupported("tiled resources"))
            }
            _ => Err(self.out_of_place()),
        }
    }

    fn out_of_place(&self) -> Failure {
        Failure::malformed(format!(
            "this has no place in the code of a {} shader",
            self.module.stage
        ))
    }

    fn only_in(&self, stage: Stage) -> Lifted {
        if self.module.stage == stage { Ok(()) } else { Err(self.out_of_place()) }
    }
}
