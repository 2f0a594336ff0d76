//! Translates a few words as a client with one kind of image would, and evaluates their IR.

use shaderd_guest::{
    Answer, Descriptor, Dimension, Fact, Failure, ImageShape, Question, Refusal, Scalar, Setting,
    Source, TexelFormat,
};
use shaderd_ir::{Builder, Function, Module, Op, Resource, Value};

use crate::harness::{self, ALWAYS, Machine, REGISTERS, Snippet, setting};

pub const HANDLES: u32 = 2;
/// The constant buffer that a [`Probe`] loads its registers from.
const INPUTS: u32 = 5;
const SCALES: u32 = 18;
/// The size at level 0 that every image reports, and its count of levels.
const SIZE: [u32; 3] = [64, 32, 8];
const LEVELS: u32 = 4;

/// `R0` is the destination, `R4` and `R8` start the sources, and the handle is the 16th.
pub const OPERANDS: u64 = ALWAYS | 8 << 20 | 4 << 8 | 16 << 36;
/// Of a full form: all four components, and no sparse predicate.
pub const FULL: u64 = OPERANDS | 0xf << 31 | 7 << 51;
pub const TEX: u64 = 0xc000 << 48 | FULL;
pub const TLD: u64 = 0xdc00 << 48 | FULL;
pub const TLD4: u64 = 0xc800 << 48 | FULL;
pub const TXD: u64 = 0xde00 << 48 | FULL;
pub const TXQ: u64 = 0xdf48 << 48 | ALWAYS | 4 << 8 | 16 << 36 | 1 << 22 | 0xf << 31;
pub const FLAT: u64 = 2 << 28;
pub const FLAT_ARRAY: u64 = 3 << 28;

pub fn shape(dimension: Dimension, arrayed: bool) -> ImageShape {
    ImageShape { dimension, arrayed, multisampled: false, scalar: Scalar::Float }
}

pub fn mov_constant(register: u64, slot: u32, offset: u64) -> u64 {
    0x4c98_0780_0000_0000 | ALWAYS | u64::from(slot) << 34 | (offset / 4) << 20 | register
}

pub fn floats<const N: usize>(values: [f32; N]) -> [u32; N] {
    values.map(f32::to_bits)
}

#[derive(Clone, Copy)]
pub struct Client {
    pub shape: ImageShape,
    pub format: TexelFormat,
    pub is_normalized: bool,
}

impl Client {
    pub fn with(shape: ImageShape) -> Self {
        Self { shape, format: TexelFormat::single(shape.scalar), is_normalized: true }
    }

    pub fn flat() -> Self {
        Self::with(shape(Dimension::D2, false))
    }

    pub fn of_format(format: TexelFormat) -> Self {
        let shape = ImageShape { scalar: format.scalar(), ..Self::flat().shape };
        Self { format, ..Self::with(shape) }
    }

    /// Everything that is missing must be asked for in one reply.
    pub fn translate<T>(
        self,
        mut shader: shaderd_guest::Shader,
        translate: impl Fn(&shaderd_guest::Shader) -> Result<T, Refusal>,
    ) -> Result<T, Failure> {
        shader.facts.push(setting(Setting::TextureBufferSlot, &[HANDLES]));
        shader.facts.push(setting(Setting::PerSampleShading, &[0]));
        let mut result = translate(&shader);
        if let Err(Refusal::Needs(questions)) = &result {
            shader.facts.extend(questions.iter().map(|q| Fact::new(q.clone(), self.answer(q))));
            result = translate(&shader);
        }
        result.map_err(|refusal| match refusal {
            Refusal::Failed(failure) => failure,
            needs => panic!("a second round of questions: {needs}"),
        })
    }

    fn answer(self, question: &Question) -> Answer {
        match question {
            Question::Image(_) => Answer::Image(self.shape),
            Question::Format(_) => Answer::Format(self.format),
            Question::Normalized(_) => Answer::Flag(self.is_normalized),
            Question::Setting(setting) => Answer::Words(vec![0; setting.words()]),
            other => panic!("{other} has nothing to do with images"),
        }
    }

    pub fn probe(self, words: &[u64]) -> Probe {
        self.try_probe(words).unwrap()
    }

    pub fn try_probe(self, words: &[u64]) -> Result<Probe, Failure> {
        let loads = (0..REGISTERS as u64).map(|index| mov_constant(index, INPUTS, 4 * index));
        let snippet = Snippet::new(&loads.chain(words.iter().copied()).collect::<Vec<_>>());
        let (ir, _) = self.translate(snippet.shader(), |s| harness::translate(s, &snippet.host))?;
        let mut machine = Machine::default();
        [INPUTS, SCALES].into_iter().for_each(|slot| machine.set_constants(slot, 0, &[]));
        Ok(Probe { ir, machine, texel: [0; 4] })
    }
}

pub struct Probe {
    pub ir: Module,
    pub machine: Machine,
    /// What every read of an image gives.
    pub texel: [u32; 4],
}

impl Probe {
    pub fn set(mut self, first_register: u32, values: &[u32]) -> Self {
        self.machine.set_constants(INPUTS, 4 * first_register, values);
        self
    }

    pub fn scaled(mut self, factor: f32) -> Self {
        self.machine.set_constants(SCALES, 0, &[factor.to_bits()]);
        self
    }

    pub fn giving(self, texel: [u32; 4]) -> Self {
        Self { texel, ..self }
    }

    /// The views of images, each with the handle that the client finds.
    pub fn views(&self) -> Vec<(u32, Descriptor)> {
        let views = self.ir.resources.iter().filter(|resource| resource.image_shape().is_some());
        let describe = |resource: &Resource| match resource {
            Resource::Bound { source: Source::Expression(handle), descriptor, .. } => {
                (handle.evaluate(&self.machine).unwrap()[0], *descriptor)
            }
            _ => panic!("an image has no handle"),
        };
        views.map(describe).collect()
    }

    /// The operands of each such access to an image, after its handles. Absent ones are empty.
    pub fn accesses(&self, op: Op) -> Vec<Vec<Vec<u32>>> {
        let f = &self.ir.function;
        let operands = |access| {
            let values = f.operands(access).iter().filter(|&&value| f[value].op != Op::Handle);
            values.map(|&value| self.evaluate(value)).collect()
        };
        f.placed().filter(|&v| f[v].op == op && self.is_on_image(v)).map(operands).collect()
    }

    pub fn only(&self, op: Op) -> Vec<Vec<u32>> {
        let [only] = self.accesses(op).try_into().unwrap();
        only
    }

    /// `R0` to `R3` at the end.
    pub fn results(&self) -> Vec<u32> {
        let f = &self.ir.function;
        let stores = f.placed().filter(|&v| f[v].op == Op::Store && !self.is_on_image(v));
        stores.take(4).map(|store| self.evaluate(f.operands(store)[2])[0]).collect()
    }

    fn resource(&self, access: Value) -> &Resource {
        &self.ir.resources[self.ir.function.accessed(access)]
    }

    fn is_on_image(&self, access: Value) -> bool {
        self.resource(access).image_shape().is_some()
    }

    fn evaluate(&self, value: Value) -> Vec<u32> {
        let f = &self.ir.function;
        let (inst, operands) = (f[value], f.operands(value));
        let word = |index: usize| self.evaluate(operands[index]).first().copied().unwrap_or(0);
        match inst.op {
            Op::Absent => Vec::new(),
            Op::Const => vec![inst.imm as u32],
            Op::Vector => (0..operands.len()).map(word).collect(),
            Op::Extract => vec![self.evaluate(operands[0])[inst.imm as usize]],
            Op::Levels => vec![LEVELS],
            Op::Size => SIZE.map(|extent| extent >> word(1)).to_vec(),
            Op::Fetch if !self.is_on_image(value) => {
                let Resource::Bound { slot, .. } = self.resource(value) else { unreachable!() };
                let words = self.machine.constants[&slot.index].iter().copied();
                words.chain(std::iter::repeat(0)).skip(4 * word(1) as usize).take(4).collect()
            }
            Op::Fetch | Op::Load | Op::Sample | Op::Gather | Op::Atomic => self.texel.to_vec(),
            // What does not fold, such as a division by zero, must not be selected.
            Op::Select => vec![word(if word(0) != 0 { 1 } else { 2 })],
            Op::Log2 => vec![f32::from_bits(word(0)).log2().to_bits()],
            op => {
                let mut scratch = Function::default();
                let mut b = Builder::new(&mut scratch);
                let constant = |index: usize| b.constant(f[operands[index]].ty, word(index).into());
                let constants: Vec<_> = (0..operands.len()).map(constant).collect();
                let result = b.inst(op, inst.ty, inst.imm, &constants);
                vec![scratch.bits(result).unwrap_or_else(|| panic!("{op:?} does not fold")) as u32]
            }
        }
    }
}
