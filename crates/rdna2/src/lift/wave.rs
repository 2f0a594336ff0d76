//! How a stage's threads fill waves, and what a lane can ask of its wave.

use shaderd_guest::{Failure, Question, Recorder, Setting, Stage};
use shaderd_ir::{BuiltIn, Op, Type, Value};

use super::{Lifted, Lifter};
use crate::flow::cells::EXEC;
use crate::flow::{Company, Graph, Wave};
use crate::masks::{Analysis, Content, Formula, Kind, Origin};

const MAX_THREADS: u32 = 1024;

pub(super) struct Launch {
    stage: Stage,
    pub wave: Wave,
    /// A compute stage's work group, as the guest has it.
    pub threads: [u32; 3],
    /// EXEC at the entry.
    pub exec: Content,
}

impl Launch {
    pub fn ask(stage: Stage, recorder: &mut Recorder) -> Lifted<Self> {
        let size = recorder.ask_word(Setting::WaveSize).unwrap_or(32);
        let mut setting = |wanted: bool, setting| {
            wanted.then(|| recorder.ask_words(Question::Setting(setting))).flatten()
        };
        let shared_vectors = match setting(size == 64, Setting::SharedVectorRegisters) {
            Some(&[first, count]) if count > 0 => {
                first.min(256) as u16..first.saturating_add(count).min(256) as u16
            }
            _ => 256..256,
        };
        let threads = match setting(stage == Stage::Compute, Setting::WorkgroupSize) {
            Some(&[x, y, z]) => [x, y, z],
            _ => [size, 1, 1],
        };
        let count = threads.into_iter().fold(1, u32::saturating_mul);
        if !(1..=MAX_THREADS).contains(&count) {
            return Err(Failure::malformed(format!("a work group has 1 to {MAX_THREADS} threads")));
        }
        let is_full = stage == Stage::Compute && count % size == 0;
        let exec = Content {
            kind: if is_full { Kind::Uniform } else { Kind::Mask },
            formula: Formula::TRUE,
        };
        Ok(Self {
            stage,
            wave: Wave { size, shared_vectors, is_whole: stage == Stage::Compute },
            threads,
            exec,
        })
    }

    fn thread_count(&self) -> u32 {
        self.threads.into_iter().product()
    }

    /// Whether the work group has further invocations, for the idle lanes of its last wave.
    fn is_padded(&self) -> bool {
        self.exec.formula == Formula::atom(Origin::Thread)
    }

    /// Lanes without a thread are left out, and helper lanes start active, unless it would show.
    pub fn analyse<'g>(&mut self, graph: &'g Graph) -> Lifted<Analysis<'g>> {
        let alone = !matches!(self.stage, Stage::Compute | Stage::Fragment);
        let mut analysis = Analysis::new(graph, self.exec, alone)?;
        let origin = match (self.stage, self.exec.kind) {
            (Stage::Compute, Kind::Mask)
                if analysis.company() > Company::Presence || analysis.wakes_idle_lanes() =>
            {
                Origin::Thread
            }
            (Stage::Fragment, _) if analysis.company() == Company::Ballot => Origin::Covered,
            _ => return Ok(analysis),
        };
        self.exec.formula = Formula::atom(origin);
        Analysis::new(graph, self.exec, alone)
    }
}

impl Lifter<'_, '_> {
    pub fn begin_wave(&mut self) {
        self.masks.tracker.start(self.launch.exec);
        let (count, size) = (self.launch.thread_count(), self.wave_size);
        if self.module.stage == Stage::Compute {
            let padded = [count.next_multiple_of(size), 1, 1];
            let threads = if self.launch.is_padded() { padded } else { self.launch.threads };
            self.module.modes.workgroup_size = Some(threads);
        }
        self.module.modes.lock_step = Some(size);
        let exec = self.launch.exec;
        let active = if self.launch.is_padded() {
            let index = self.thread_index();
            self.b.op_word(Op::ULt, index, count)
        } else if exec.formula == Formula::TRUE {
            self.b.bool(true)
        } else {
            let is_helper = self.built_in(BuiltIn::HelperInvocation);
            self.b.op(Op::BoolNot, &[is_helper])
        };
        for cell in EXEC..EXEC + self.launch.wave.mask_words() {
            let word = self.b.mask(active);
            self.set_word(cell, word);
            self.set_bit(cell, active);
        }
    }

    /// This lane's place among all those of its work group.
    pub fn thread_index(&mut self) -> Value {
        self.built_in(BuiltIn::LocalInvocationIndex)
    }

    pub fn local_id(&mut self, axis: usize) -> Value {
        if !self.launch.is_padded() {
            let id = self.built_in(BuiltIn::LocalInvocationId);
            return self.b.extract(id, axis);
        }
        let (index, threads) = (self.thread_index(), self.launch.threads);
        let steps = self.b.op_word(Op::UDiv, index, threads[..axis].iter().product());
        self.b.op_word(Op::URem, steps, threads[axis])
    }

    /// Before the rasteriser, a wave has one live lane.
    pub fn lane(&mut self) -> Value {
        match self.module.stage {
            Stage::Compute | Stage::Fragment => self.wave_op(Op::WaveLane, Type::B32, &[]),
            _ => self.b.word(0),
        }
    }

    pub fn is_upper_half(&mut self) -> Value {
        let operands = [self.b.word(31), self.lane()];
        self.b.op(Op::ULt, &operands)
    }

    /// The words of a mask. The second is 0 in wave32.
    pub fn ballot(&mut self, bit: Value) -> [Value; 2] {
        if !matches!(self.module.stage, Stage::Compute | Stage::Fragment) {
            let one = self.b.word(1);
            return [self.b.or_zero(bit, one), self.b.word(0)];
        }
        let words = self.launch.wave.mask_words();
        let ballot = self.wave_op(Op::WaveBallot, Type::of_words(words), &[bit]);
        [0, 1].map(|word| if word < words { self.b.extract(ballot, word) } else { self.b.word(0) })
    }

    /// Whether any lane of the wave has the bit set.
    pub fn any(&mut self, bit: Value) -> Value {
        let words = self.ballot(bit);
        let all = self.b.op(Op::Or, &words);
        let any = self.b.op_word(Op::INe, all, 0);
        // A host may leave helper invocations out of a ballot.
        if self.module.stage == Stage::Fragment { self.b.op(Op::BoolOr, &[any, bit]) } else { any }
    }

    /// `value` as another lane holds it, active or not. Every lane of the wave must get here.
    pub fn shuffle(&mut self, value: Value, lane: Value) -> Value {
        if self.b.function.bits(value).is_some() {
            return value;
        }
        self.wave_op(Op::WaveShuffle, Type::B32, &[value, lane])
    }

    pub fn shuffle_bit(&mut self, bit: Value, lane: Value) -> Value {
        let word = self.b.mask(bit);
        let word = self.shuffle(word, lane);
        self.b.op_word(Op::INe, word, 0)
    }

    /// The lane whose number differs from this one's in the given bits.
    pub fn lane_across(&mut self, bits: u32) -> Value {
        let lane = self.lane();
        self.b.op_word(Op::Xor, lane, bits)
    }

    fn wave_op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.b.inst(op, ty, self.wave_size.into(), operands)
    }
}
