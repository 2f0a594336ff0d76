//! Texel loads and stores, sampling and gathering.

use shaderd_direct3d::images::{Image, gather_offset};
use shaderd_guest::{Dimension, Failure, Scalar, Stage};
use shaderd_ir::{Op, Type, Value};

use super::registers::Number;

use super::{Decoded, Lifted, Lifter};
use crate::decode::Opcode;

impl Lifter<'_, '_> {
    pub fn load_texel(&mut self, i: &Decoded) -> Lifted {
        let [_, address, resource, sample, ..] = &i.operands;
        let (is_uav, is_multisampled) = (i.opcode == Opcode::LdUavTyped, i.opcode == Opcode::Ldms);
        let image = self.image(resource, |image| {
            (image.writable, image.shape.multisampled) == (is_uav, is_multisampled)
                && image.shape.dimension != Dimension::Cube
        })?;
        let level_mask = if image.has_levels() { 0b1000 } else { 0 };
        let mut position =
            self.read(address, ((1 << image.address_length) - 1) | level_mask, Number::Integer)?;
        for (axis, offset) in position.iter_mut().zip(i.texel_offset).take(image.axes()) {
            *axis = self.b.op_word(Op::IAdd, *axis, offset as u32);
        }
        let (address, level) = (self.b.vector(&position[..image.address_length]), position[3]);
        let sample = if is_multisampled {
            self.read_scalar(sample, Number::Integer)?
        } else {
            Value::ABSENT
        };
        match is_uav {
            true => {
                self.read_image(i, resource, (Op::Load, Type::Vec4, 0), &[image.handle, address])
            }
            false => self.read_image(
                i,
                resource,
                (Op::Fetch, Type::Vec4, 0),
                &[image.handle, address, level, sample],
            ),
        }
    }

    pub fn store_texel(&mut self, i: &Decoded) -> Lifted {
        let [resource, address, source, ..] = &i.operands;
        let image = self.image(resource, |image| image.writable)?;
        let address = self.read_vector(address, image.address_length, Number::Integer)?;
        let number =
            if image.shape.scalar == Scalar::Float { Number::Float } else { Number::Integer };
        let texel = self.read_vector(source, 4, number)?;
        self.b.op(Op::Store, &[image.handle, address, texel]);
        Ok(())
    }

    pub fn sample(&mut self, i: &Decoded) -> Lifted {
        let [_, address, resource, sampler, first, second, ..] = &i.operands;
        let compares = matches!(i.opcode, Opcode::SampleC | Opcode::SampleCLz);
        let image = self.image(resource, |image| image.can_sample(compares))?;
        let [mut reference, mut level, mut bias, mut along_x, mut along_y] = [Value::ABSENT; 5];
        if compares {
            reference = self.read_scalar(first, Number::Float)?;
        }
        match i.opcode {
            Opcode::SampleL => level = self.read_scalar(first, Number::Float)?,
            Opcode::SampleCLz => level = self.b.float(0.0),
            Opcode::SampleD => {
                along_x = self.read_vector(first, image.axes(), Number::Float)?;
                along_y = self.read_vector(second, image.axes(), Number::Float)?;
            }
            implicit => {
                self.only_in(Stage::Fragment)?;
                if implicit == Opcode::SampleB {
                    bias = self.read_scalar(first, Number::Float)?;
                }
            }
        }
        let coordinates = self.read_vector(address, image.coordinates(), Number::Float)?;
        let (sampler, offset) = (self.sampler(sampler)?, self.immediate_offset(i, image)?);
        let least = self.least_level(i)?.unwrap_or(Value::ABSENT);
        let operands = [
            image.handle,
            sampler,
            coordinates,
            offset,
            reference,
            level,
            bias,
            along_x,
            along_y,
            least,
        ];
        self.read_image(
            i,
            resource,
            (Op::Sample, if compares { Type::B32 } else { Type::Vec4 }, 0),
            &operands,
        )
    }

    pub fn gather(&mut self, i: &Decoded) -> Lifted {
        let has_offset = matches!(i.opcode, Opcode::Gather4Po | Opcode::Gather4PoC);
        let compares = matches!(i.opcode, Opcode::Gather4C | Opcode::Gather4PoC);
        let [resource, sampler, reference] =
            [2, 3, 4].map(|index| &i.operands[index + usize::from(has_offset)]);
        let image = self.image(resource, |image| {
            image.can_gather(compares) && !(has_offset && image.shape.dimension == Dimension::Cube)
        })?;
        let offset = if has_offset {
            let offset = self.read(&i.operands[2], 0b11, Number::Integer)?;
            gather_offset(&mut self.b, [offset[0], offset[1]])
        } else {
            self.immediate_offset(i, image)?
        };
        let reference =
            if compares { self.read_scalar(reference, Number::Float)? } else { Value::ABSENT };
        let coordinates = self.read_vector(&i.operands[1], image.coordinates(), Number::Float)?;
        let operands = [image.handle, self.sampler(sampler)?, coordinates, offset, reference];
        self.read_image(
            i,
            resource,
            (Op::Gather, Type::Vec4, sampler.swizzled(0) as u64),
            &operands,
        )
    }

    pub fn level_of_detail(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Fragment)?;
        let [_, address, resource, sampler, ..] = &i.operands;
        let image = self.image(resource, Image::has_levels)?;
        let operands = [
            image.handle,
            self.sampler(sampler)?,
            self.read_vector(address, image.axes(), Number::Float)?,
        ];
        let levels = self.b.inst(Op::QueryLod, Type::Vec2, 0, &operands);
        self.write_swizzled(i, resource, |lifter, component| {
            if component < 2 { lifter.b.extract(levels, component) } else { lifter.b.word(0) }
        })
    }

    fn immediate_offset(&mut self, i: &Decoded, image: Image) -> Lifted<Value> {
        if i.texel_offset == [0; 3] {
            return Ok(Value::ABSENT);
        } else if image.shape.dimension == Dimension::Cube {
            return Err(Failure::malformed("a cube cannot take a texel offset"));
        }
        let axes = i.texel_offset.map(|offset| self.b.word(offset as u32));
        Ok(self.b.vector(&axes[..image.axes()]))
    }
}
