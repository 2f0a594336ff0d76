//! Instructions to IR. Each family gives a handler for each opcode that it translates.

mod alu;
mod conditions;
mod constants;
mod control;
mod deferred;
mod graphics;
mod guards;
mod jumps;
mod memory;
mod registers;
mod system;
mod texture;
mod warp;

use hashbrown::HashMap;
use shaderd_guest::{Failure, ImageShape, Question, Recorder, Refusal, Source, Stage};
use shaderd_ir::{Builder, FloatRules, Function, Module};

use crate::decode::{Code, Instruction, Opcode};
use crate::flow::{self, Graph, Tables};

/// The one NaN that the hardware makes of a half.
const HALF_NAN: u16 = 0x7fff;
/// How often a shader is lifted to find its jump tables: once for each that another hides, and twice
/// more.
const MAX_ROUNDS: usize = 8;

type Lifted<T = ()> = Result<T, Failure>;
type Handler = fn(&mut Lifter, Instruction) -> Lifted;

/// A fact that is missing stays with the recorder as an open question. Handlers then go on with a
/// stand-in, so that one reply asks for everything.
struct Lifter<'a, 'r> {
    b: Builder<'a>,
    /// All but its function, which the builder has.
    module: Module,
    recorder: &'a mut Recorder<'r>,
    code: Code<'a>,
    registers: registers::Registers,
    constants: constants::Constants,
    deferred: deferred::Queue,
    graphics: graphics::State,
    jumps: jumps::State,
    memory: memory::State,
    textures: texture::State,
}

/// What a shader would ask, for one who has no running guest to answer.
#[derive(Debug, Default)]
pub struct Survey {
    pub questions: Vec<Question>,
    /// What the instructions take each image of unknown shape to be.
    pub shapes: HashMap<Source, ImageShape>,
    /// The whole shader was seen, so the answers should raise no further question.
    pub is_complete: bool,
}

/// Lifts the shader at the start of `window`.
pub fn lift(window: &[u8], stage: Stage, recorder: &mut Recorder) -> Result<Module, Refusal> {
    lift_and_survey(window, stage, recorder, &mut Survey::default())
}

pub fn survey(window: &[u8], stage: Stage, recorder: &mut Recorder) -> Survey {
    let mut survey = Survey::default();
    let _ = lift_and_survey(window, stage, recorder, &mut survey);
    survey.questions = recorder.open_questions().to_vec();
    let hides_code = |question: &Question| matches!(question, Question::ConstantWords { .. });
    survey.is_complete &= !survey.questions.iter().any(hides_code);
    survey
}

fn lift_and_survey(
    window: &[u8],
    stage: Stage,
    recorder: &mut Recorder,
    survey: &mut Survey,
) -> Result<Module, Refusal> {
    let mut tables = Tables::new();
    for _ in 0..MAX_ROUNDS {
        if let Some(module) = lift_with_tables(window, stage, recorder, survey, &mut tables)? {
            return Ok(module);
        }
    }
    Err(Failure::limit(format!("the jump tables still grow after {MAX_ROUNDS} rounds")).into())
}

/// Gives nothing if `tables` turned out to be too short.
fn lift_with_tables(
    window: &[u8],
    stage: Stage,
    recorder: &mut Recorder,
    survey: &mut Survey,
    tables: &mut Tables,
) -> Result<Option<Module>, Refusal> {
    let code = Code::new(window, stage);
    let graph = Graph::discover(code, Some((&mut *recorder, tables)))?;
    let follows_table =
        graph.nodes.values().any(|node| matches!(node.action, flow::Action::Dispatch(..)));
    if follows_table && graph.extent as usize > crate::extent(window, stage)? {
        recorder.read_code(graph.extent);
    }

    let mut function = Function::default();
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(stage),
        recorder,
        code,
        registers: Default::default(),
        constants: Default::default(),
        deferred: Default::default(),
        graphics: Default::default(),
        jumps: Default::default(),
        memory: Default::default(),
        textures: Default::default(),
    };
    let lifted = match lifter.begin(&graph).and_then(|()| lifter.grow_tables(tables)) {
        Ok(true) => return Ok(None),
        begun => begun.and_then(|_| lifter.finish()),
    };
    survey.shapes = std::mem::take(&mut lifter.textures.stand_ins);
    survey.is_complete = lifted.is_ok();
    // A failure may be a stand-in's doing, so the questions come first.
    if !lifter.recorder.open_questions().is_empty() {
        return Err(Refusal::Needs(lifter.recorder.open_questions().to_vec()));
    }
    lifted?;
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    module.modes.floats =
        FloatRules { preserve_specials: true, preserve_denormals64: true, ..module.modes.floats };
    Ok(Some(module))
}

/// Whether some form of the opcode translates.
pub fn is_translated(opcode: Opcode) -> bool {
    flow::steers(opcode) || alu::handler(opcode).or_else(|| handler_with_effects(opcode)).is_some()
}

fn handler_with_effects(opcode: Opcode) -> Option<Handler> {
    [memory::handler, texture::handler, graphics::handler, warp::handler, system::handler]
        .into_iter()
        .find_map(|family| family(opcode))
}

impl Lifter<'_, '_> {
    fn begin(&mut self, graph: &Graph) -> Lifted {
        match self.module.stage {
            Stage::Compute => self.begin_compute()?,
            _ => self.begin_graphics()?,
        }
        self.graph(graph)
    }

    fn finish(&mut self) -> Lifted {
        self.lift_deferred()?;
        self.settle_fences();
        self.finish_graphics();
        Ok(())
    }
}
