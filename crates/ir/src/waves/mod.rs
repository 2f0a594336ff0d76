//! Maps a guest's waves, of 32 or 64 lanes, onto the host's subgroups.
//!
//! - A subgroup that is wide enough holds one wave or several.
//! - In a compute stage, a wave that is wider spans several subgroups. Its lanes then exchange
//!   values through shared memory, with the work group in lock step.
//! - In a graphics stage, a wave has only as many live lanes as the subgroup. Code that reads
//!   the others is refused or, if its guest runs lanes that have no thread, flagged as inexact.
//!
//! A shuffle from a lane that is not active gives any value. Hosts are taken to fill subgroups in
//! the order of the local invocation index.

mod conflicts;
mod divergence;
mod exchange;
mod footprint;
mod hazards;
mod lock_step;
mod reach;
mod subgroup;

use hashbrown::HashMap;
use shaderd_guest::{Failure, Feature, Recorder, Stage, SubgroupSizes};

use self::exchange::Exchange;
use self::hazards::Hazards;
use self::reach::Reach;
use self::subgroup::Subgroup;
use crate::passes::optimise;
use crate::structure::structurise;
use crate::{Builder, BuiltIn, Function, Module, Op, Port, PortId, Rewrite, Type, Value};

const QUAD: u32 = 4;

/// Takes an optimised module, and leaves it optimised.
pub fn lower(module: &mut Module, recorder: &mut Recorder) -> Result<(), Failure> {
    let used_width = wave_width(module);
    let Some(width) = used_width.or(module.modes.lock_step) else { return Ok(()) };
    let hazards = hazards::find(module, width);
    if used_width.is_none() && hazards.is_empty() {
        return Ok(());
    }
    let waves = Waves::find(&module.function, width);
    match module.stage {
        Stage::Compute => lower_compute(module, &waves, &hazards, recorder)?,
        Stage::Fragment => lower_fragment(module, &waves, recorder)?,
        _ => lower_alone(module, &waves)?,
    }
    optimise(&mut module.function)
}

fn wave_width(Module { function, .. }: &Module) -> Option<u32> {
    let first = function.placed().find(|&value| is_wave_op(function[value].op))?;
    Some(function[first].imm as u32)
}

/// What a function asks of its waves.
struct Waves {
    width: u32,
    has_ballot: bool,
    shuffles: HashMap<Value, Reach>,
}

impl Waves {
    fn find(function: &Function, width: u32) -> Self {
        let mut waves = Self { width, has_ballot: false, shuffles: HashMap::new() };
        for value in function.placed() {
            match function[value].op {
                Op::WaveBallot => waves.has_ballot = true,
                Op::WaveShuffle => _ = waves.shuffles.insert(value, Reach::of(function, value)),
                _ => {}
            }
        }
        waves
    }

    fn shuffles_stay_within(&self, lanes: u32) -> bool {
        self.shuffles.values().all(|reach| reach.stays_within(lanes))
    }

    fn works_with_live_lanes(&self, lanes: u32) -> bool {
        lanes >= self.width || self.shuffles.values().all(|reach| reach.names_live_lane(lanes))
    }
}

fn is_wave_op(op: Op) -> bool {
    matches!(op, Op::WaveLane | Op::WaveBallot | Op::WaveShuffle)
}

fn lower_compute(
    module: &mut Module,
    waves: &Waves,
    hazards: &Hazards,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let shuffles = !waves.shuffles_stay_within(1);
    let has_features = (!waves.has_ballot || recorder.has(Feature::SubgroupBallot))
        && (!shuffles || recorder.has(Feature::SubgroupShuffle));
    // Subgroups of one lane need nothing of the host.
    let mut size = 1;
    if has_features && (waves.has_ballot || shuffles || !hazards.is_empty()) {
        let SubgroupSizes { min, max } = recorder.subgroup_sizes();
        size = waves.width.clamp(min, max);
        module.modes.subgroup_size = Some(size);
    }
    let invocations = invocations(module);
    let holds_a_wave = size > 1 && size >= waves.width.min(invocations);
    hazards::add_barriers(module, hazards, !holds_a_wave);
    if holds_a_wave {
        return lower_in_subgroups(module, waves);
    }

    let needs_lock_step =
        waves.has_ballot || !waves.shuffles_stay_within(size) || !hazards.is_empty();
    if needs_lock_step {
        structurise(&mut module.function)?;
    }
    let mut exchange = Exchange::new(module, waves.width, size, invocations);
    if needs_lock_step {
        let is_local = |value| waves.shuffles.get(&value).is_some_and(|r| r.stays_within(size));
        lock_step::enforce(module, &mut exchange, &is_local)?;
    }
    replace_wave_ops(&mut module.function, waves, |b, value, op, operands| match op {
        Op::WaveLane => exchange.lane(b),
        Op::WaveBallot => exchange.ballot(b, operands[0]),
        _ if waves.shuffles[&value].stays_within(size) => {
            let source = b.op_word(Op::And, operands[1], size - 1);
            b.op(Op::Shuffle, &[operands[0], source])
        }
        _ => exchange.shuffle(b, operands[0], operands[1]),
    })
}

fn invocations(module: &Module) -> u32 {
    module.modes.workgroup_size.map_or(1, |size| size.into_iter().product())
}

/// Hosts can seldom choose a fragment stage's subgroup size, so one is named only if need be.
fn lower_fragment(
    module: &mut Module,
    waves: &Waves,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let works_from = |min: u32, max: u32| {
        (min.ilog2()..=max.ilog2()).all(|log| waves.works_with_live_lanes(1 << log))
    };
    if !works_from(QUAD, waves.width) {
        // Even a subgroup that is wide enough may have quads with no invocations.
        module.modes.inexact = module.modes.lock_step.is_some();
        let SubgroupSizes { min, max } = recorder.subgroup_sizes();
        let size = waves.width.clamp(min, max);
        if !waves.works_with_live_lanes(size) && !module.modes.inexact {
            return Err(Failure::unsupported(format!(
                "a shuffle in a fragment stage that may reach past the host's subgroup of {size}"
            )));
        }
        if waves.works_with_live_lanes(size) && !works_from(min, max) {
            module.modes.subgroup_size = Some(size);
        }
    }
    lower_in_subgroups(module, waves)
}

fn lower_in_subgroups(module: &mut Module, waves: &Waves) -> Result<(), Failure> {
    let subgroup = Subgroup::new(module, waves.width);
    replace_wave_ops(&mut module.function, waves, |b, _, op, operands| match op {
        Op::WaveLane => subgroup.lane(b),
        Op::WaveBallot => subgroup.ballot(b, operands[0]),
        _ => subgroup.shuffle(b, operands[0], operands[1]),
    })
}

/// Hosts promise no subgroup operations before the rasteriser, so each wave has one live lane.
fn lower_alone(module: &mut Module, waves: &Waves) -> Result<(), Failure> {
    module.modes.inexact = !waves.works_with_live_lanes(1);
    if module.modes.inexact && module.modes.lock_step.is_none() {
        let stage = module.stage;
        return Err(Failure::unsupported(format!("a shuffle between lanes of a {stage} stage")));
    }
    replace_wave_ops(&mut module.function, waves, |b, _, op, operands| match op {
        Op::WaveLane => b.word(0),
        Op::WaveBallot => {
            let one = b.word(1);
            let words = [b.or_zero(operands[0], one), b.word(0)];
            b.vector(&words[..waves.width as usize / 32])
        }
        _ => operands[0],
    })
}

fn replace_wave_ops(
    function: &mut Function,
    waves: &Waves,
    mut build: impl FnMut(&mut Builder, Value, Op, &[Value]) -> Value,
) -> Result<(), Failure> {
    let mut b = Builder::new(function);
    let mut rewrite = Rewrite::new(b.function);
    while let Some(value) = rewrite.next(&mut b) {
        let op = b.function[value].op;
        if !is_wave_op(op) {
            b.place(value);
            continue;
        }
        let operands = b.function.operands(value).to_vec();
        let result = match waves.shuffles.get(&value) {
            Some(reach) if reach.stays_within(1) => operands[0],
            _ => build(&mut b, value, op, &operands),
        };
        rewrite.replace(&mut b, value, result);
        b.function.check_budget()?;
    }
    Ok(())
}

/// An input of one word, which the module may have already.
#[derive(Clone, Copy)]
struct Input(PortId);

impl Input {
    fn new(module: &mut Module, built_in: BuiltIn) -> Self {
        let port = Port::built_in(built_in, false);
        let known = module.ports.position(|other| *other == port);
        Self(known.unwrap_or_else(|| module.ports.push(port)))
    }

    fn read(self, b: &mut Builder) -> Value {
        b.inst(Op::Input, Type::B32, self.0.raw().into(), &[Value::ABSENT])
    }
}

/// The number that `lane` of the same wave has, where waves lie side by side and this is `own`.
fn in_same_wave(b: &mut Builder, width: u32, own: Value, lane: Value) -> Value {
    let parts = [b.op_word(Op::And, own, !(width - 1)), b.op_word(Op::And, lane, width - 1)];
    b.op(Op::Or, &parts)
}
