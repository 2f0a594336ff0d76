//! Samplers, the texture instructions of Shader Models 2 and 3, and `texkill`.

use shaderd_guest::{Answer, Class, Descriptor, Dimension, Failure, Question, Slot};
use shaderd_ir::arithmetic::reciprocal;
use shaderd_ir::{Op, Resource, Type, Value};

use super::math::{multiply, with};
use super::registers::misplaced;
use super::{Lifted, Lifter, Vector, XYZ, XYZW};
use crate::d3d9::decode::{Instruction, Opcode, Operands, Register, SAMPLERS, Source};
use crate::d3d9::guess::{shape, texture};
use crate::decode::components;

pub(super) type Textures = [Option<Texture>; SAMPLERS];

/// An `s` register: a texture and its sampler state.
#[derive(Clone, Copy)]
pub(super) struct Texture {
    image: Value,
    sampler: Value,
    pub dimension: Dimension,
    /// It holds depths, which sampling compares with the third coordinate.
    is_shadow: bool,
}

/// How a sample finds its mipmap level.
pub(super) enum Level {
    Implicit,
    Biased(Value),
    Explicit(Value),
    Gradients([Vector; 2]),
}

impl Lifter<'_, '_> {
    pub fn texture(&mut self, number: u32) -> Lifted<Texture> {
        let &known = (self.textures.get(number as usize))
            .ok_or_else(|| misplaced(Register::Sampler.at(number)))?;
        if let Some(texture) = known {
            return Ok(texture);
        }
        let declared = self.declared.samplers[number as usize];
        let dimension = declared.map_or_else(|| self.ask_dimension(number), Ok)?;
        let is_shadow = dimension == Dimension::D2
            && self.recorder.ask(Question::Shadow(texture(number))) == Some(&Answer::Flag(true));
        let [image, sampler] = [
            (Class::ReadOnly, Descriptor::SampledImage { shape: shape(dimension) }),
            (Class::Sampler, Descriptor::Sampler),
        ]
        .map(|(class, descriptor)| {
            let resource = Resource::at_slot(Slot::new(class, number), descriptor);
            self.b.handle(self.module.resources.push(resource))
        });
        Ok(*self.textures[number as usize].insert(Texture { image, sampler, dimension, is_shadow }))
    }

    fn ask_dimension(&mut self, number: u32) -> Lifted<Dimension> {
        let Some(&Answer::Image(bound)) = self.recorder.ask(Question::Image(texture(number)))
        else {
            return Ok(Dimension::D2);
        };
        let mut dimensions = [Dimension::D2, Dimension::D3, Dimension::Cube].into_iter();
        dimensions.find(|&dimension| shape(dimension) == bound).ok_or_else(|| {
            Failure::unsupported(format!("s{number} is no 2D, 3D or cube texture of floats"))
        })
    }

    /// A shadow texture gives its comparison in every component.
    pub fn sample(&mut self, texture: Texture, position: Vector, level: Level) -> Vector {
        let axes = if texture.dimension == Dimension::D2 { 2 } else { 3 };
        let [mut explicit, mut bias, mut along_x, mut along_y] = [Value::ABSENT; 4];
        match level {
            Level::Implicit => {}
            Level::Biased(value) => bias = value,
            Level::Explicit(value) => explicit = value,
            Level::Gradients(both) => {
                [along_x, along_y] = both.map(|it| self.b.vector(&it[..axes]))
            }
        }
        let (reference, ty) =
            if texture.is_shadow { (position[2], Type::B32) } else { (Value::ABSENT, Type::Vec4) };
        let (Texture { image, sampler, .. }, at) = (texture, self.b.vector(&position[..axes]));
        let operands =
            [image, sampler, at, Value::ABSENT, reference, explicit, bias, along_x, along_y];
        let texel = self.b.inst(Op::Sample, ty, 0, &operands);
        self.split(texel)
    }

    pub fn project(&mut self, position: Vector, divisor: Value) -> Vector {
        let scale = reciprocal(&mut self.b, divisor);
        position.map(|coordinate| multiply(&mut self.b, coordinate, scale))
    }

    pub fn texture_load(&mut self, i: &Instruction, o: &Operands) -> Lifted<Vector> {
        let [position, sampler, along_x, along_y] = &o.sources;
        if sampler.name.register != Register::Sampler {
            return Err(misplaced(sampler.name));
        }
        let texture = self.texture(sampler.name.number)?;
        let mut position = self.read(position, XYZW)?;
        let w = position[3];
        let level = match i.opcode {
            Opcode::Texldl => Level::Explicit(w),
            Opcode::Texldd => {
                Level::Gradients([self.read(along_x, XYZ)?, self.read(along_y, XYZ)?])
            }
            _ if i.biases() => Level::Biased(w),
            _ => Level::Implicit,
        };
        if i.projects() {
            position = self.project(position, w);
        }
        let texel = self.sample(texture, position, level);
        Ok(sampler.swizzle.map(|axis| texel[usize::from(axis)]))
    }

    /// The operand is encoded as a destination. ps_1_x tests three components, whatever the mask.
    pub fn kill(&mut self, o: &Operands) -> Lifted {
        let name = o.destination.name;
        let mask = if self.version.major == 1 { XYZ } else { o.destination.mask };
        let values = match self.version.has_texture_stages() {
            true => self.coordinates(name.number)?,
            false => {
                self.read(&Source { index: o.destination.index, ..Source::plain(name) }, mask)?
            }
        };
        let mut any = self.b.bool(false);
        for axis in components(mask) {
            let mut is_negative = with(&mut self.b, Op::FLt, values[axis], 0.0);
            if let Some(predicate) = &o.predicate {
                let enabled = self.condition(predicate, axis)?;
                is_negative = self.b.op(Op::BoolAnd, &[is_negative, enabled]);
            }
            any = self.b.op(Op::BoolOr, &[any, is_negative]);
        }
        self.b.discard_if(any);
        Ok(())
    }
}
