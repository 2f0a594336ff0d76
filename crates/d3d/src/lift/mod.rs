//! Instructions to IR, with Direct3D's rules spelled out. Each family has its own file.

mod alu;
mod arrays;
mod classes;
mod contents;
mod convert;
mod declarations;
mod double;
mod float;
mod flow;
mod geometry;
mod inputs;
mod integer;
mod memory;
mod outputs;
mod primitives;
mod queries;
mod registers;
mod system;
mod tessellation;
mod texture;
mod tiled;
mod views;

use shaderd_direct3d::link::{Emitter, Geometry, Linkage, Linker};
use shaderd_guest::{Failure, Recorder, Stage};
use shaderd_ir::{Builder, FloatRules, Function, Module, Op, Variable};

use crate::decode::{Container, Instruction, Opcode, Operand, Program, Tokens, bits};

/// Instructions lifted, counting a subroutine's at each call.
const MAX_STEPS: usize = 1 << 21;

type Lifted<T = ()> = Result<T, Failure>;

pub fn lift(code: &[u8], recorder: &mut Recorder) -> Result<Module, Failure> {
    let container = Container::parse(code)?;
    let program = Program::of(&container)?;
    let stage = program.version.stage;
    let (major, minor) = program.version.model;
    if !matches!(program.version.model, (4 | 5, 0 | 1)) {
        return Err(Failure::unsupported(format!("Shader Model {major}.{minor}")));
    }

    let mut function = Function::default();
    function.reserve(program.instructions.len());
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(stage),
        recorder,
        tokens: program.instructions,
        may_refactor: false,
        temps: Vec::new(),
        arrays: Default::default(),
        views: Default::default(),
        inputs: inputs::Inputs::new(container.inputs.elements()?),
        outputs: outputs::Outputs::new(container.outputs.elements()?),
        flow: flow::Flow::new(program.instructions),
        steps: 0,
        linkage: Default::default(),
        files: Default::default(),
        geometry: Default::default(),
        emitter: None,
        patch: Default::default(),
        classes: Default::default(),
    };
    lifter.views.has_ranges = program.version.model == (5, 1);
    lifter.run(&container)?;
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    module.modes.floats = FloatRules {
        preserve_specials: true,
        flush_denormals32: true,
        preserve_denormals64: true,
        ..FloatRules::default()
    };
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
    temps: Vec<[Variable; 4]>,
    arrays: arrays::Arrays,
    views: views::Views,
    inputs: inputs::Inputs<'a>,
    outputs: outputs::Outputs<'a>,
    flow: flow::Flow<'a>,
    steps: usize,
    linkage: Linkage,
    files: primitives::Files,
    geometry: Geometry,
    emitter: Option<Emitter>,
    patch: tessellation::Patch,
    classes: classes::Classes<'a>,
}

/// An instruction with its operands read.
#[derive(Clone, Copy)]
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

impl<'a, 'r> Lifter<'a, 'r> {
    fn run(&mut self, container: &Container) -> Lifted {
        self.declarations()?;
        self.begin_code()?;
        if self.module.stage == Stage::TessControl {
            return self.hull_phases(&container.patch_constants.elements()?);
        } else if self.views.ordered {
            // Vulkan wants the interlock ended exactly once, in uniform flow.
            self.b.op(Op::BeginInterlock, &[]);
            self.share_exit();
            self.routine()?;
            self.b.op(Op::EndInterlock, &[]);
        } else {
            self.routine()?;
        }
        self.return_from_shader();
        Ok(())
    }

    /// Lifts the main routine, or one instance of a phase, and leaves its last block open.
    fn routine(&mut self) -> Lifted {
        while !self.flow.take_finished() {
            if self.tokens.is_empty() {
                self.spend(1)?;
                self.end_routine().map_err(|failure| failure.at(self.tokens.offset()))?;
            } else {
                self.next(Self::instruction)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Lifted {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(Failure::limit(format!(
                "the shader has more than {MAX_STEPS} instructions once its calls are expanded"
            )));
        }
        self.b.function.check_budget()
    }

    fn linker(&mut self) -> Linker<'_, 'a, 'r> {
        let Self { linkage, b, module, recorder, .. } = self;
        Linker { linkage, b, module, recorder }
    }

    /// Decodes an instruction for `handle`, and names it in any failure.
    fn next<T>(&mut self, handle: impl FnOnce(&mut Self, &Decoded<'a>) -> Lifted<T>) -> Lifted<T> {
        let instruction = Instruction::decode(&mut self.tokens)?;
        let mut decoded =
            Decoded { instruction, operands: [Operand::default(); _], rest: Tokens::default() };
        let handled = instruction.read_operands(&mut decoded.operands).and_then(|rest| {
            decoded.rest = rest;
            self.spend(1)?;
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
            Fcall => self.call_method(i),
            Discard => self.discard(i),
            Emit | Cut | EmitThenCut | EmitStream | CutStream | EmitThenCutStream => self.emit(i),
            Sync => self.sync(i),
            EvalCentroid | EvalSampleIndex | EvalSnapped => self.evaluate_input(i),
            CheckAccessFullyMapped => self.check_mapped(i),

            // These speak only to a debugger.
            Nop | Customdata | Abort | DebugBreak => Ok(()),
            other => match other.without_feedback() {
                Some(plain) => self.access_member(&i.as_plain(plain)),
                None => self.access_member(i),
            },
        }
    }

    /// An instruction that takes a resource.
    fn access(&mut self, i: &Decoded) -> Lifted {
        use Opcode::*;
        match i.opcode {
            LdRaw | LdStructured => self.load_words(i),
            StoreRaw | StoreStructured => self.store_words(i),
            AtomicAnd | AtomicOr | AtomicXor | AtomicCmpStore | AtomicIadd | AtomicImax
            | AtomicImin | AtomicUmax | AtomicUmin => self.atomic(i, false),
            ImmAtomicIadd | ImmAtomicAnd | ImmAtomicOr | ImmAtomicXor | ImmAtomicExch
            | ImmAtomicCmpExch | ImmAtomicImax | ImmAtomicImin | ImmAtomicUmax | ImmAtomicUmin => {
                self.atomic(i, true)
            }
            ImmAtomicAlloc | ImmAtomicConsume => self.counter(i),

            Ld | Ldms | LdUavTyped => self.load_texel(i),
            StoreUavTyped => self.store_texel(i),
            Sample | SampleB | SampleC | SampleCLz | SampleD | SampleL => self.sample(i),
            Gather4 | Gather4C | Gather4Po | Gather4PoC => self.gather(i),
            Lod => self.level_of_detail(i),
            Resinfo => self.image_size(i),
            Bufinfo => self.buffer_size(i),
            Sampleinfo => self.sample_count(i),
            Samplepos => self.sample_position(i),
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
