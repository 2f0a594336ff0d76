//! Instructions to the IR of one lane. Each family gives a handler for each opcode that it has.

mod alu;
mod control;
mod deferred;
mod descriptors;
mod dpp;
mod forks;
mod idioms;
mod image;
mod indexing;
mod lanes;
mod logic;
mod memory;
mod registers;
mod stage;
mod vectors;
mod wave;

use shaderd_guest::{Failure, Recorder, Refusal, Setting, Stage};
use shaderd_ir::{Builder, Function, Module};

use self::alu::{Mode, Modes};
use self::wave::Launch;
use crate::decode::{Instruction, Opcode};
use crate::flow::{self, Graph};
use crate::masks::Analysis;

type Lifted<T = ()> = Result<T, Failure>;
type Handler = fn(&mut Lifter, Instruction) -> Lifted;

/// What stands in for MODE while that is an open question.
const USUAL_MODE: u32 = 0x1c0;

/// A fact that is missing stays with the recorder as an open question. Handlers then go on with a
/// stand-in, so that one reply asks for everything.
struct Lifter<'a, 'r> {
    b: Builder<'a>,
    /// All but its function, which the builder has.
    module: Module,
    recorder: &'a mut Recorder<'r>,
    code: &'a [u8],
    wave_size: u32,
    /// The current instruction's.
    mode: Mode,
    launch: Launch,
    masks: Analysis<'a>,
    registers: registers::Registers,
    run: vectors::Run,
    deferred: deferred::Queue,
    descriptors: descriptors::State,
    memory: memory::State,
    images: image::State,
    quads: idioms::Quads,
    stage: stage::State,
}

/// Short cuts that nearly all code allows. An attempt that finds otherwise takes one away.
struct ShortCuts {
    /// Lanes of VGPRs are taken for spill slots, which is wrong if one is also read as a vector.
    folds_spills: bool,
    /// Operands are traced before they are folded, which may leave one untraced.
    traces_unfolded: bool,
}

pub fn lift(code: &[u8], stage: Stage, recorder: &mut Recorder) -> Result<Module, Refusal> {
    let mut short_cuts = ShortCuts { folds_spills: true, traces_unfolded: true };
    let lifted = loop {
        if let Some(lifted) = attempt(code, stage, recorder, &mut short_cuts).transpose() {
            break lifted;
        }
    };
    // A failure may be a stand-in's doing, so the questions come first.
    if !recorder.open_questions().is_empty() {
        return Err(Refusal::Needs(recorder.open_questions().to_vec()));
    }
    Ok(lifted?)
}

/// Gives nothing if it has taken a short cut away.
fn attempt(
    code: &[u8],
    stage: Stage,
    recorder: &mut Recorder,
    short_cuts: &mut ShortCuts,
) -> Lifted<Option<Module>> {
    let mut launch = Launch::ask(stage, recorder)?;
    let graph = Graph::discover(code, launch.wave.clone(), short_cuts.folds_spills)?;
    let masks = launch.analyse(&graph)?;
    let modes = Modes::follow(&graph, recorder.ask_word(Setting::FloatMode).unwrap_or(USUAL_MODE))?;
    let mut function = Function::default();
    function.reserve(256 + 5 * graph.steps.len().min(4096));
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(stage),
        mode: modes.before(0),
        recorder,
        code,
        wave_size: graph.wave.size,
        launch,
        masks,
        registers: registers::Registers::new(&graph),
        run: Default::default(),
        deferred: deferred::Queue::new(),
        descriptors: descriptors::State::new(),
        memory: Default::default(),
        images: Default::default(),
        quads: Default::default(),
        stage: Default::default(),
    };
    lifter.module.modes.floats = modes.rules();
    lifter.begin_wave();
    lifter.begin_stage()?;
    lifter.find_indexed_ends(&graph);
    lifter.graph(&graph, &modes)?;
    if !graph.slots.is_empty() && lifter.reads_spilled_lanes()? {
        short_cuts.folds_spills = false;
        return Ok(None);
    }
    let folds_first = !short_cuts.traces_unfolded || lifter.needs_folding();
    match lifter.lift_deferred(folds_first) {
        Err(_) if !folds_first => {
            short_cuts.traces_unfolded = false;
            return Ok(None);
        }
        lifted => lifted?,
    }
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    Ok(Some(module))
}

/// Whether some form of the opcode translates.
pub fn is_translated(opcode: Opcode) -> bool {
    flow::is_understood(opcode) || handler(opcode).is_some()
}

fn handler(opcode: Opcode) -> Option<Handler> {
    [
        lanes::handler,
        indexing::handler,
        alu::handler,
        memory::handler,
        image::handler,
        stage::handler,
    ]
    .into_iter()
    .find_map(|family| family(opcode))
}
