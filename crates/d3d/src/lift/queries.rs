//! Sizes, level counts and sample patterns.

use shaderd_direct3d::link::runtime_value;
use shaderd_direct3d::views::Contents;
use shaderd_guest::{Dimension, Failure, RuntimeValue};
use shaderd_ir::arithmetic::reciprocal;
use shaderd_ir::{Op, Value};

use super::registers::Number;
use super::views::wrong_kind;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Operand, Register, bits};

impl Lifter<'_, '_> {
    pub fn image_size(&mut self, i: &Decoded) -> Lifted {
        let [_, level, resource, ..] = &i.operands;
        let (as_integers, as_reciprocals) = match bits(i.token, 11, 2) {
            3 => return Err(Failure::malformed("unknown return type")),
            kind => (kind == 2, kind == 1),
        };
        let image = self.image(resource, |image| image.shape.dimension != Dimension::Buffer)?;
        let level = self.read_scalar(level, Number::Integer)?;
        let size = image.size(&mut self.b, level);
        let extents = image.address_length - usize::from(image.shape.arrayed);
        self.write_swizzled(i, resource, |Lifter { b, .. }, component| {
            let count = size[component];
            let number = if as_integers { count } else { b.op(Op::UToF, &[count]) };
            if as_reciprocals && component < extents { reciprocal(b, number) } else { number }
        })
    }

    pub fn buffer_size(&mut self, i: &Decoded) -> Lifted {
        let resource = &i.operands[1];
        let view = self.view(resource)?;
        let (scale, factor) = match view.contents {
            _ if resource.register == Register::SharedMemory => return Err(wrong_kind(resource)),
            Contents::Texels(shape) if shape.dimension == Dimension::Buffer => (Op::IMul, 1),
            Contents::Raw => (Op::IMul, 4),
            Contents::Structured { stride } => (Op::UDiv, stride / 4),
            _ => return Err(wrong_kind(resource)),
        };
        let handle = self.handle(view.id, resource)?;
        let size = self.b.op(Op::Size, &[handle, Value::ABSENT]);
        let size = self.b.op_word(scale, size, factor);
        self.write(i, &i.operands[0], [size; 4])
    }

    pub fn sample_count(&mut self, i: &Decoded) -> Lifted {
        let resource = &i.operands[1];
        let count = self.samples_of(resource)?;
        let count = if i.flag(11) { count } else { self.b.op(Op::UToF, &[count]) };
        self.write_swizzled(
            i,
            resource,
            |lifter, component| if component == 0 { count } else { lifter.b.word(0) },
        )
    }

    pub fn sample_position(&mut self, i: &Decoded) -> Lifted {
        let [_, resource, sample, ..] = &i.operands;
        let (count, sample) =
            (self.samples_of(resource)?, self.read_scalar(sample, Number::Integer)?);
        let position = self.views.patterns.position(&mut self.b, &mut self.module, count, sample);
        self.write_swizzled(i, resource, |lifter, component| {
            position.get(component).copied().unwrap_or_else(|| lifter.b.word(0))
        })
    }

    fn samples_of(&mut self, resource: &Operand) -> Lifted<Value> {
        if resource.register == Register::Rasterizer {
            return Ok(runtime_value(&mut self.b, RuntimeValue::SampleCount));
        }
        let image = self.image(resource, |_| true)?;
        Ok(image.samples(&mut self.b))
    }
}
