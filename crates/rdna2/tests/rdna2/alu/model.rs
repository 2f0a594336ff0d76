//! What one lane's instruction does to its registers, by the manual and in wide numbers.

use shaderd_rdna2::decode::{
    Format, Instruction, Opcode, Operand, Select, SourceModifiers, Type, Unused,
};

use super::numbers::{Exact, extend, flush, mask, precision, value, width};
use super::{FLAG, Registers, floats, integers, scalars};

/// A source, in each of the ways that an operation may look at it.
#[derive(Clone, Copy, Default)]
pub struct Source {
    pub bits: u128,
    pub int: i128,
    pub float: f64,
    pub signals: bool,
}

pub enum Outcome {
    Bits(u128),
    /// With clamp it saturates.
    Integer(i128),
    /// The same, with a lane's bit of a mask.
    Carried(i128, bool),
    Float(Exact),
    /// The hardware only comes close.
    About(f64),
    Flag(bool),
}

pub struct Model<'a> {
    pub i: Instruction,
    pub mode: u32,
    /// VCC or SCC.
    pub flag: bool,
    pub registers: Registers,
    /// What the translation gave, which stands where several results are right.
    pub found: &'a Registers,
}

/// A mnemonic without its prefix and types: `v_mad_u32_u24` is `mad`.
pub fn stem(opcode: Opcode) -> String {
    let is_type = |part: &&str| {
        part.strip_prefix(['b', 'i', 'u', 'f']).is_some_and(|bits| bits.parse::<u8>().is_ok())
    };
    let parts = opcode.mnemonic().trim_start_matches("v_pk").split('_').skip(1);
    parts.filter(|part| !is_type(part)).collect::<Vec<_>>().join("_")
}

fn place(operand: Operand) -> Option<usize> {
    match operand {
        Operand::Vector(index) => Some(index.into()),
        Operand::Scalar(index @ 16..32) => Some(usize::from(index) - 16),
        _ => None,
    }
}

fn read(registers: &Registers, first: usize, words: usize) -> u128 {
    registers[first..][..words].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
}

impl Model<'_> {
    pub fn rounding(&self, ty: Type) -> u32 {
        self.mode >> if ty == Type::F32 { 0 } else { 2 } & 3
    }

    pub fn denormals(&self, ty: Type) -> u32 {
        self.mode >> if ty == Type::F32 { 4 } else { 6 } & 3
    }

    pub fn is_ieee(&self) -> bool {
        self.mode & 0x200 != 0
    }

    fn raw(&self, index: usize, ty: Type) -> u128 {
        const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532];
        let is_wide = ty.words() > 1;
        match self.i.source(index) {
            Operand::Integer(value) => value as u128 & mask(if is_wide { 64 } else { 32 }),
            Operand::Float(index) => {
                let like = match ty.element() {
                    Type::F16 => Type::F16,
                    _ if is_wide => Type::F64,
                    _ => Type::F32,
                };
                Exact(FLOATS[usize::from(index)], 0.0).round(like, 0)
            }
            Operand::Literal(word) if ty == Type::F64 => u128::from(word) << 32,
            Operand::Literal(word) => extend(word.into(), 32, ty == Type::I64) as u64 as u128,
            operand => place(operand).map_or(0, |first| read(&self.registers, first, ty.words())),
        }
    }

    pub fn source_as(&self, index: usize, ty: Type, modifiers: SourceModifiers) -> Source {
        let (mut bits, ty) = (self.raw(index, ty), ty.element());
        if ty.words() == 1 {
            let (first, count) = modifiers.select.field();
            bits = extend(bits >> first, count, modifiers.sign_extend) as u128;
        }
        let sign = 1 << (width(ty) - 1);
        bits &= mask(width(ty)) & !(sign * u128::from(modifiers.abs));
        bits ^= sign * u128::from(modifiers.neg);
        let float = value(ty, bits);
        Source {
            bits,
            int: extend(bits, width(ty), ty.is_signed()),
            float: if self.denormals(ty) & 1 == 0 { flush(ty, float) } else { float },
            signals: float.is_nan() && bits >> (precision(ty).0 - 1) & 1 == 0,
        }
    }

    /// The sources of a result's low or high half, or of the whole if it is not packed.
    pub fn sources(&self, half: usize) -> [Source; 3] {
        let types = self.i.opcode.row().sources;
        std::array::from_fn(|index| {
            let Some(&ty) = types.get(index) else { return Source::default() };
            let mut modifiers = self.i.source_modifiers(index);
            if ty != ty.element() {
                let packed = self.i.packed_modifiers(index);
                modifiers.select = if packed.op_sel[half] { Select::Word1 } else { Select::Word0 };
                modifiers.neg = packed.neg[half];
            }
            self.source_as(index, ty, modifiers)
        })
    }

    /// `None` if the opcode has no model.
    pub fn run(mut self) -> Option<Registers> {
        let (i, stem) = (self.i, stem(self.i.opcode));
        let ty = i.opcode.row().destination.unwrap_or(Type::Mask);
        let mut result = 0;
        for half in 0..1 + usize::from(ty != ty.element()) {
            let (sources, ty) = (self.sources(half), ty.element());
            let outcome = match i.opcode {
                Opcode::Scalar(_) => scalars::outcome(&self, &stem, sources),
                _ => floats::outcome(&self, &stem, ty, sources)
                    .or_else(|| integers::outcome(&self, &stem, ty, sources)),
            }?;
            result |= (self.finish(outcome, ty, half) & mask(width(ty))) << (16 * half);
        }
        self.registers[FLAG] = self.flag.into();
        if ty != Type::Mask {
            self.write(result, ty);
        }
        Some(self.registers)
    }

    fn finish(&mut self, outcome: Outcome, ty: Type, half: usize) -> u128 {
        let (modifiers, is_near) =
            (self.i.result_modifiers(), matches!(outcome, Outcome::About(_)));
        let mut exact = match outcome {
            Outcome::Bits(bits) => return bits,
            Outcome::Flag(flag) => return self.finish(Outcome::Carried(0, flag), ty, half),
            Outcome::Carried(integer, flag) => {
                self.flag = flag;
                return self.finish(Outcome::Integer(integer), ty, half);
            }
            Outcome::Integer(integer) if modifiers.clamp => {
                return integers::saturate(integer, ty) as u128;
            }
            Outcome::Integer(integer) => return integer as u128,
            Outcome::Float(exact) => exact,
            Outcome::About(x) => Exact(x, 0.0),
        };
        if modifiers.omod != 0 && !self.is_ieee() && self.denormals(ty) & 2 == 0 {
            let factor = [2.0, 4.0, 0.5][usize::from(modifiers.omod) - 1];
            exact = Exact(exact.0 * factor + 0.0, exact.1);
        }
        if modifiers.clamp && (self.mode & 0x100 != 0 || !exact.0.is_nan()) {
            exact = match exact.0 {
                x if (x, exact.1) >= (1.0, 0.0) => Exact(1.0, 0.0),
                x if x > 0.0 => exact,
                _ => Exact(0.0, 0.0),
            };
        }
        if ty == Type::F16
            && self.mode >> 23 & 1 != 0
            && exact.0.is_finite()
            && exact.0.abs() >= 65504.0
        {
            exact = Exact(65504_f64.copysign(exact.0), 0.0);
        }
        let mut rounded = value(ty, exact.round(ty, self.rounding(ty)));
        if self.denormals(ty) & 2 == 0 {
            rounded = flush(ty, rounded);
        }
        let first = modifiers.select.field().0 + 16 * half as u32;
        let theirs = read(self.found, place(self.i.destination()).unwrap(), ty.words()) >> first;
        let (other, (digits, least)) = (value(ty, theirs), precision(ty));
        let scale = if self.i.opcode.mnemonic().contains("sin")
            || self.i.opcode.mnemonic().contains("cos")
        {
            2.0
        } else {
            rounded.abs().max(least)
        };
        let is_close = is_near && (other - rounded).abs() <= scale * 2.0 / (1_u64 << digits) as f64;
        // What underflows may lose its sign to omod.
        let is_zero = modifiers.omod != 0 && rounded == 0.0 && other == 0.0;
        if is_close || is_zero || rounded.is_nan() && other.is_nan() {
            theirs
        } else {
            Exact(rounded, 0.0).round(ty, 0)
        }
    }

    fn write(&mut self, mut bits: u128, ty: Type) {
        let (modifiers, first) = (self.i.result_modifiers(), place(self.i.destination()).unwrap());
        if ty.words() == 1 {
            let (low, count) = modifiers.select.field();
            let kept = match modifiers.unused {
                Unused::Preserve => u128::from(self.registers[first]) & !(mask(count) << low),
                _ => 0,
            };
            bits =
                kept | (extend(bits, count, modifiers.unused == Unused::SignExtend) as u128) << low;
        }
        (0..ty.words())
            .for_each(|word| self.registers[first + word] = (bits >> (32 * word)) as u32);
    }

    /// A source of `v_fma_mix`.
    pub fn mixed(&self, index: usize) -> f64 {
        assert_eq!(self.i.format, Format::Vop3p);
        let packed = self.i.packed_modifiers(index);
        let (ty, select) = match packed.op_sel {
            [_, false] => (Type::F32, Select::Dword),
            [false, true] => (Type::F16, Select::Word0),
            [true, true] => (Type::F16, Select::Word1),
        };
        let [neg, abs] = packed.neg;
        self.source_as(index, ty, SourceModifiers { select, neg, abs, sign_extend: false }).float
    }
}
