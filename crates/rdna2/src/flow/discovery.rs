//! Decodes what the entry leads to, in runs that are split wherever a branch lands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use shaderd_guest::Failure;

use super::cells::{EXEC, SCC, TAKEN, VCC};
use super::step::does_nothing;
use super::{Exit, Node, Step, Wave};
use crate::decode::{Control, Instruction, Opcode, Operand, Scalar, Type};

/// A subroutine's instructions count once for each call.
const MAX_STEPS: usize = 1 << 19;
/// Waits and hints, which become no steps.
const MAX_SKIPPED: usize = 1 << 22;
const MAX_NODES: usize = 1 << 17;
const MAX_CALL_DEPTH: usize = 16;
/// `s_getpc`, an addition with its carry, and the jump.
const LONG_JUMP: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// 0 outside subroutines, and otherwise one more than the call's index.
    call: usize,
    offset: u32,
}

struct Call {
    back: Place,
    depth: usize,
}

struct Run {
    steps: Range<usize>,
    /// The offset after it.
    end: u32,
    exit: Exit<Place>,
    /// How many of the last steps give the exit its target.
    tail: usize,
}

struct Discovery<'a> {
    code: &'a [u8],
    wave: &'a Wave,
    steps: Vec<Step>,
    runs: BTreeMap<Place, Run>,
    pending: BinaryHeap<Reverse<Place>>,
    calls: Vec<Call>,
    skipped: usize,
}

pub fn run(code: &[u8], wave: &Wave) -> Result<(Vec<Step>, Vec<Node>), Failure> {
    let mut discovery = Discovery {
        code,
        wave,
        steps: Vec::with_capacity((code.len() / 5).min(4096)),
        runs: BTreeMap::new(),
        pending: BinaryHeap::from([Reverse(Place { call: 0, offset: 0 })]),
        calls: Vec::new(),
        skipped: 0,
    };
    while let Some(Reverse(place)) = discovery.pending.pop() {
        if discovery.pending.peek() == Some(&Reverse(place)) {
            continue;
        } else if discovery.is_past_all(place) || !discovery.split_at(place)? {
            discovery.decode_run(place)?;
        }
        if discovery.runs.len() > MAX_NODES {
            return Err(Failure::limit(format!("the shader has more than {MAX_NODES} blocks")));
        }
    }

    let Discovery { steps, runs, .. } = discovery;
    let places: Vec<_> = runs.keys().copied().collect();
    let index = |place| places.partition_point(|&other| other < place);
    let node = |steps, exit| Node {
        steps,
        exit,
        predecessors: Default::default(),
        live_list: 0..0,
        live: Default::default(),
        numbers: Default::default(),
    };
    let nodes = runs.into_values().map(|run| {
        let exit = match run.exit {
            Exit::End => Exit::Jump(places.len()),
            Exit::Jump(target) => Exit::Jump(index(target)),
            Exit::Return { address, offset, target } => {
                Exit::Return { address, offset, target: index(target) }
            }
            Exit::Branch { any, none, .. } if any == none => Exit::Jump(index(any)),
            Exit::Branch { test, any, none } => {
                Exit::Branch { test, any: index(any), none: index(none) }
            }
        };
        node(run.steps, exit)
    });
    Ok((steps, nodes.chain([node(0..0, Exit::End)]).collect()))
}

fn inside_an_instruction(offset: u32) -> Failure {
    Failure::malformed("a branch leads inside an instruction").at(offset)
}

impl Discovery<'_> {
    /// Code is mostly met in order, and then no run need be searched for.
    fn is_past_all(&self, place: Place) -> bool {
        let last = self.runs.last_key_value();
        last.is_none_or(|(&start, run)| Place { offset: run.end, ..start } <= place)
    }

    /// Returns whether the place has been decoded. If so, a run starts there now.
    fn split_at(&mut self, place: Place) -> Result<bool, Failure> {
        let Some((&start, run)) = self.runs.range_mut(..=place).next_back() else {
            return Ok(false);
        };
        let steps = &self.steps[run.steps.clone()];
        if start.call != place.call || run.end <= place.offset {
            return Ok(false);
        }
        let index = steps.partition_point(|step| step.i.offset < place.offset);
        if steps[..index].last().is_some_and(|before| before.i.end() > place.offset) {
            return Err(inside_an_instruction(place.offset));
        }
        if index > steps.len() - run.tail {
            return Err(unknown_target(steps[steps.len() - 1].i));
        }
        if place != start {
            let middle = run.steps.start + index;
            let head = Run {
                steps: run.steps.start..middle,
                end: place.offset,
                exit: Exit::Jump(place),
                tail: 0,
            };
            let rest = std::mem::replace(run, head);
            self.runs.insert(place, Run { steps: middle..rest.steps.end, ..rest });
        }
        Ok(true)
    }

    fn decode_run(&mut self, start: Place) -> Result<(), Failure> {
        let run = (!self.is_past_all(start)).then(|| self.runs.range(start..).next()).flatten();
        let later = [self.pending.peek().map(|next| next.0), run.map(|run| *run.0)];
        let stop = later.into_iter().flatten().min().filter(|stop| stop.call == start.call);
        let (first, mut next) = (self.steps.len(), start);
        let (exit, tail) = loop {
            let i = Instruction::decode(self.code, next.offset)?;
            self.add(&i)?;
            next.offset = i.end();
            if let Some(stop) = stop.filter(|&stop| stop < next) {
                return Err(inside_an_instruction(stop.offset));
            }
            if matches!(i.opcode, Opcode::Control(_) | Opcode::Scalar(_))
                && let Some(exit) = self.exit(i, next, first)?
            {
                break exit;
            }
            if stop == Some(next) {
                break (Exit::Jump(next), 0);
            }
        };
        exit.targets().for_each(|target| self.pending.push(Reverse(target)));
        let run = Run { steps: first..self.steps.len(), end: next.offset, exit, tail };
        self.runs.insert(start, run);
        Ok(())
    }

    fn add(&mut self, i: &Instruction) -> Result<(), Failure> {
        // No branch can lead inside one of a single word.
        let (count, limit, what) = if does_nothing(i.opcode) && i.words().len() == 1 {
            self.skipped += 1;
            (self.skipped, MAX_SKIPPED, "waits and hints")
        } else {
            Step::push(&mut self.steps, i, self.wave)?;
            (self.steps.len(), MAX_STEPS, "instructions")
        };
        if count > limit {
            return Err(Failure::limit(format!("the shader has more than {limit} {what}")));
        }
        Ok(())
    }

    /// If `i` ends the run that began at step `first`: how, and the run's `tail`.
    fn exit(
        &mut self,
        i: Instruction,
        next: Place,
        first: usize,
    ) -> Result<Option<(Exit<Place>, usize)>, Failure> {
        use Control::*;
        let length = self.code.len();
        let place = |target: i64| match u32::try_from(target) {
            Ok(offset) if offset % 4 == 0 && (offset as usize) < length => {
                Ok(Place { offset, ..next })
            }
            _ => Err(i.blame(Failure::malformed("the branch leads outside the code"))),
        };
        let target = || place(i.branch_target());
        let if_any = |test| Ok::<_, Failure>(Exit::Branch { test, any: target()?, none: next });
        let if_none = |test| Ok::<_, Failure>(Exit::Branch { test, any: next, none: target()? });
        let exit = match i.opcode {
            Opcode::Control(s_endpgm | s_endpgm_ordered_ps_done) => Exit::End,
            Opcode::Control(s_code_end) => {
                return Err(i.blame(Failure::malformed("the code runs past its end")));
            }
            Opcode::Control(s_branch) => Exit::Jump(target()?),
            Opcode::Control(s_cbranch_scc0) => if_none(SCC)?,
            Opcode::Control(s_cbranch_scc1) => if_any(SCC)?,
            Opcode::Control(s_cbranch_vccz) => if_none(VCC)?,
            Opcode::Control(s_cbranch_vccnz) => if_any(VCC)?,
            Opcode::Control(s_cbranch_execz) => if_none(EXEC)?,
            Opcode::Control(s_cbranch_execnz) => if_any(EXEC)?,
            Opcode::Scalar(Scalar::s_subvector_loop_begin | Scalar::s_subvector_loop_end) => {
                if_any(TAKEN)?
            }
            Opcode::Scalar(Scalar::s_call_b64) => self.call(i, next, target()?)?,
            Opcode::Scalar(opcode @ (Scalar::s_setpc_b64 | Scalar::s_swappc_b64)) => {
                let is_call = opcode == Scalar::s_swappc_b64;
                let exit = match (long_jump(&self.steps[first..]), next.call.checked_sub(1)) {
                    (Some(target), _) if is_call => self.call(i, next, place(target)?)?,
                    (Some(target), _) => Exit::Jump(place(target)?),
                    (None, Some(call)) if !is_call => {
                        let target = self.calls[call].back;
                        let exit =
                            Exit::Return { address: i.source(0), offset: target.offset, target };
                        return Ok(Some((exit, 0)));
                    }
                    (None, _) => return Err(unknown_target(i)),
                };
                return Ok(Some((exit, LONG_JUMP)));
            }
            // The branches that are left are taken only under a debugger.
            _ => return Ok(None),
        };
        Ok(Some((exit, 0)))
    }

    fn call(&mut self, i: Instruction, back: Place, target: Place) -> Result<Exit<Place>, Failure> {
        let depth = back.call.checked_sub(1).map_or(0, |outer| self.calls[outer].depth) + 1;
        if depth > MAX_CALL_DEPTH {
            return Err(
                i.blame(Failure::limit(format!("calls nest more than {MAX_CALL_DEPTH} deep")))
            );
        }
        self.calls.push(Call { back, depth });
        Ok(Exit::Jump(Place { call: self.calls.len(), ..target }))
    }
}

pub fn unknown_target(i: Instruction) -> Failure {
    i.blame(Failure::unsupported("a jump to an address that is computed or outside the shader"))
}

/// The target of a jump that ends `steps`, if it is the program counter plus a constant.
fn long_jump(steps: &[Step]) -> Option<i64> {
    let [get, low, high, jump] = steps.last_chunk::<LONG_JUMP>()?.each_ref().map(|step| step.i);
    let address @ Operand::Scalar(_) = jump.source(0) else { return None };
    let addend = |i: Instruction, register| {
        (i.destination() == register && i.source(0) == register)
            .then(|| i.source(1).constant(Type::B32))?
    };
    let sign = match (low.opcode, high.opcode) {
        (Opcode::Scalar(Scalar::s_add_u32), Opcode::Scalar(Scalar::s_addc_u32)) => 1,
        (Opcode::Scalar(Scalar::s_sub_u32), Opcode::Scalar(Scalar::s_subb_u32)) => -1,
        _ => return None,
    };
    let distance = (addend(low, address)? | addend(high, address.plus(1))? << 32) as i64;
    (get.opcode == Opcode::Scalar(Scalar::s_getpc_b64) && get.destination() == address)
        .then(|| distance.wrapping_mul(sign).wrapping_add(get.end().into()))
}
