//! The MODE register. A host cannot change its own, so each instruction's is worked out beforehand.

use shaderd_guest::Failure;
use shaderd_ir::FloatRules;
use shaderd_ir::arithmetic::Rounding;

use crate::decode::{Control, Instruction, Opcode, Operand, Scalar, Type, Vector};
use crate::flow::{Graph, Step};
use crate::lift::{Handler, Lifted, Lifter};

/// The hardware registers that `s_getreg` and `s_setreg` may name.
const MODE: u32 = 1;
const FLAT_SCRATCH: [u32; 2] = [20, 21];

/// Each of these has two bits for singles, and then two for doubles and halves.
const ROUNDING: u32 = 0;
const DENORMALS: u32 = 4;
const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;

/// A word of which some bits are known only when the shader runs. Those are zero in `bits`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Partial {
    bits: u32,
    unknown: u32,
}

impl Partial {
    const UNKNOWN: Self = Self { bits: 0, unknown: u32::MAX };

    fn known(bits: u32) -> Self {
        Self { bits, unknown: 0 }
    }

    fn merge(self, other: Self) -> Self {
        let unknown = self.unknown | other.unknown | self.bits ^ other.bits;
        Self { bits: self.bits & !unknown, unknown }
    }

    fn field(self, first: u32, count: u32) -> Self {
        let field = |word: u32| word >> first & u32::MAX >> (32 - count);
        Self { bits: field(self.bits), unknown: field(self.unknown) }
    }

    fn with_field(self, first: u32, count: u32, new: Self) -> Self {
        let mask = u32::MAX >> (32 - count) << first;
        let insert = |old: u32, new: u32| old & !mask | new << first & mask;
        Self { bits: insert(self.bits, new.bits), unknown: insert(self.unknown, new.unknown) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Mode {
    register: Partial,
    /// The host is asked to flush denormal singles, since no instruction keeps them.
    host_flushes: bool,
}

impl Mode {
    fn field(self, first: u32, ty: Type) -> Partial {
        self.register.field(first + if ty == Type::F32 { 0 } else { 2 }, 2)
    }

    pub fn rounding(self, ty: Type) -> Rounding {
        use Rounding::*;
        [Nearest, Up, Down, Zero][self.field(ROUNDING, ty).bits as usize]
    }

    pub fn host_flushes(self) -> bool {
        self.host_flushes
    }

    fn must_flush(self, ty: Type, keeping: u32) -> bool {
        let is_done = ty == Type::F32 && self.host_flushes;
        ty.is_float() && !is_done && self.field(DENORMALS, ty).bits & keeping == 0
    }

    pub fn must_flush_source(self, ty: Type) -> bool {
        self.must_flush(ty, 1)
    }

    pub fn must_flush_result(self, ty: Type) -> bool {
        self.must_flush(ty, 2)
    }

    /// The hardware ignores omod in IEEE mode, and while results may be denormal.
    pub fn allows_omod(self, ty: Type) -> bool {
        !self.is_ieee() && self.field(DENORMALS, ty).bits & 2 == 0
    }

    pub fn clamps_nan(self) -> bool {
        self.register.bits & DX10_CLAMP != 0
    }

    pub fn is_ieee(self) -> bool {
        self.register.bits & IEEE != 0
    }

    /// Whether a half that overflows becomes the greatest one.
    pub fn saturates_halves(self) -> bool {
        self.register.bits & FP16_OVERFLOW != 0
    }

    /// Refuses an instruction that computes with floats in a mode that is not known.
    fn check(self, i: Instruction) -> Lifted {
        let is_known = |ty: Type| {
            let shared = DX10_CLAMP | IEEE | if ty == Type::F16 { FP16_OVERFLOW } else { 0 };
            let own = self.field(ROUNDING, ty).unknown | self.field(DENORMALS, ty).unknown;
            own | self.register.unknown & shared == 0
        };
        if float_types(i).all(is_known) {
            return Ok(());
        }
        Err(i.blame(Failure::unsupported("a float mode that is known only when the shader runs")))
    }
}

/// The kinds of float that an instruction computes with.
fn float_types(i: Instruction) -> impl Iterator<Item = Type> {
    let (row, moves) = (i.opcode.row(), i.opcode == Opcode::Vector(Vector::v_cndmask_b32));
    let computes = matches!(i.opcode, Opcode::Vector(_) | Opcode::Compare(_)) && !moves;
    let types = row.sources.iter().chain(&row.destination).map(|ty| ty.element());
    types.filter(move |ty| computes && ty.is_float())
}

/// MODE, and what is in the first few SGPRs that `s_setreg` copies to it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    mode: Partial,
    sources: [Option<(u8, Partial)>; 4],
}

impl State {
    fn merge(mut self, other: Self) -> Self {
        for (own, other) in self.sources.iter_mut().flatten().zip(other.sources.iter().flatten()) {
            own.1 = own.1.merge(other.1);
        }
        Self { mode: self.mode.merge(other.mode), ..self }
    }

    fn value(&self, operand: Operand) -> Partial {
        let held = self.sources.iter().flatten().find(|held| Operand::Scalar(held.0) == operand);
        let constant = operand.constant(Type::B32).map(|bits| Partial::known(bits as u32));
        constant.or(held.map(|held| held.1)).unwrap_or(Partial::UNKNOWN)
    }

    fn step(&mut self, step: &Step) {
        let (i, (id, first, count)) = (step.i, step.i.hardware_register());
        let result = match i.opcode {
            Opcode::Scalar(Scalar::s_mov_b32 | Scalar::s_movk_i32) => self.value(i.source(0)),
            Opcode::Scalar(Scalar::s_getreg_b32) if id == MODE => self.mode.field(first, count),
            _ => Partial::UNKNOWN,
        };
        if let Some((first, count, source)) = mode_write(i) {
            self.mode = self.mode.with_field(first, count, self.value(source));
        }
        let written = step.all_writes;
        let sources = self.sources.iter_mut().flatten();
        sources.filter(|held| written.contains(held.0.into())).for_each(|held| held.1 = result);
    }
}

/// The first bit of MODE that an instruction writes, how many, and from what.
#[inline]
fn mode_write(i: Instruction) -> Option<(u32, u32, Operand)> {
    let ((id, first, count), immediate) = (i.hardware_register(), Operand::Literal(i.bits(0, 4)));
    match i.opcode {
        Opcode::Control(Control::s_round_mode) => Some((ROUNDING, 4, immediate)),
        Opcode::Control(Control::s_denorm_mode) => Some((DENORMALS, 4, immediate)),
        Opcode::Scalar(Scalar::s_setreg_b32 | Scalar::s_setreg_imm32_b32) if id == MODE => {
            Some((first, count, i.source(0)))
        }
        _ => None,
    }
}

/// The mode before each of a graph's steps.
pub struct Modes {
    /// One value stands for all, if nothing writes MODE.
    registers: Vec<Partial>,
    host_flushes: bool,
}

impl Modes {
    pub fn follow(graph: &Graph, initial: u32) -> Lifted<Self> {
        let flushes = |register: Partial| register.field(DENORMALS, 2) == Partial::known(0);
        let mode = Partial::known(initial);
        let mut writes = graph.steps.iter().filter_map(|step| mode_write(step.i)).peekable();
        if writes.peek().is_none() {
            return Ok(Self { registers: vec![mode], host_flushes: flushes(mode) });
        }
        let mut sources = [None; _];
        for (.., source) in writes {
            let Operand::Scalar(register) = source else { continue };
            let entry = Some((register, Partial::UNKNOWN));
            let place = sources.iter_mut().find(|place| place.is_none() || **place == entry);
            place.into_iter().for_each(|place| *place = entry);
        }

        let mut registers = vec![mode; graph.steps.len()];
        let (mut entries, mut pending) = (vec![None; graph.nodes.len()], vec![0]);
        entries[0] = Some(State { mode, sources });
        while let Some(node) = pending.pop() {
            let Some(mut state) = entries[node] else { continue };
            for (step, register) in
                graph.steps(node).iter().zip(&mut registers[graph.first_step(node)..])
            {
                *register = state.mode;
                state.step(step);
            }
            for target in graph.nodes[node].exit.targets() {
                let merged = Some(entries[target].map_or(state, |old| state.merge(old)));
                if std::mem::replace(&mut entries[target], merged) != merged {
                    pending.push(target);
                }
            }
        }
        let mut host_flushes = true;
        for (step, &register) in graph.steps.iter().zip(&registers) {
            Mode { register, host_flushes }.check(step.i)?;
            host_flushes &= flushes(register) || float_types(step.i).all(|ty| ty != Type::F32);
        }
        Ok(Self { registers, host_flushes })
    }

    pub fn before(&self, step: usize) -> Mode {
        let register = *self.registers.get(step).unwrap_or(&self.registers[0]);
        Mode { register, host_flushes: self.host_flushes }
    }

    pub fn rules(&self) -> FloatRules {
        FloatRules {
            preserve_specials: true,
            flush_denormals32: self.host_flushes,
            preserve_denormals64: true,
            ..FloatRules::default()
        }
    }
}

pub fn handler(opcode: Opcode) -> Option<Handler> {
    match opcode {
        Opcode::Control(Control::s_round_mode | Control::s_denorm_mode) => Some(|_, _| Ok(())),
        Opcode::Scalar(Scalar::s_setreg_b32 | Scalar::s_setreg_imm32_b32) => Some(set_register),
        Opcode::Scalar(Scalar::s_getreg_b32) => Some(get_register),
        _ => None,
    }
}

/// [`Modes`] has followed MODE, and scratch is private memory wherever the guest puts it.
fn set_register(_: &mut Lifter, i: Instruction) -> Lifted {
    match i.hardware_register().0 {
        id if id == MODE || FLAT_SCRATCH.contains(&id) => Ok(()),
        id => Err(Failure::unsupported(format!("hardware register {id}"))),
    }
}

fn get_register(l: &mut Lifter, i: Instruction) -> Lifted {
    let (id, first, count) = i.hardware_register();
    let field = l.mode.register.field(first, count);
    if id != MODE {
        return Err(Failure::unsupported(format!("hardware register {id}")));
    } else if field.unknown != 0 {
        return Err(Failure::unsupported("a mode that is known only when the shader runs"));
    }
    let word = l.b.word(field.bits);
    l.write(i.destination(), word);
    Ok(())
}
