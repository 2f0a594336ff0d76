//! Sizes, level counts and sample patterns.

use shaderd_direct3d::link::runtime_value;
use shaderd_direct3d::views::Contents;
use shaderd_guest::RuntimeValue;
use shaderd_ir::{Op, Value};

use super::handles::wrong_kind;
use super::{Call, Lifted, Lifter, Number, Operand};

impl Lifter<'_, '_> {
    pub fn dimensions(&mut self, c: &Call) -> Lifted<Operand> {
        let (handle, view) = self.view(c.arguments[0])?;
        let (times, over) = match view.contents {
            Contents::Texels(_) => return self.image_size(c),
            Contents::Raw => (4, 1),
            Contents::Structured { stride } if stride.is_multiple_of(4) => (1, stride / 4),
            Contents::Structured { stride } => (2, stride / 2),
            Contents::Constants | Contents::Sampler => return Err(wrong_kind()),
        };
        let operands = [self.plain_descriptor(handle, view), Value::ABSENT];
        let words = self.b.op(Op::Size, &operands);
        let scaled = self.b.op_word(Op::IMul, words, times);
        let (size, zero) = (self.b.op_word(Op::UDiv, scaled, over), self.b.word(0));
        Ok(self.words(&[size, zero, zero, zero]))
    }

    fn image_size(&mut self, c: &Call) -> Lifted<Operand> {
        let image = self.image(c.arguments[0], None, |_| true)?;
        let level = if image.has_levels() { self.word(c.arguments[1])? } else { self.b.word(0) };
        let mut size = image.size(&mut self.b, level);
        if image.shape.multisampled {
            size[3] = image.samples(&mut self.b);
        }
        Ok(self.words(&size))
    }

    pub fn target_samples(&mut self) -> Number {
        Number::word(runtime_value(&mut self.b, RuntimeValue::SampleCount))
    }

    pub fn sample_position(&mut self, c: &Call) -> Lifted<Operand> {
        let (count, sample) = match *c.arguments {
            [handle, sample] => (self.image(handle, None, |_| true)?.samples(&mut self.b), sample),
            _ => (self.target_samples().value, c.arguments[0]),
        };
        let sample = self.word(sample)?;
        let position = self.views.patterns.position(&mut self.b, &mut self.module, count, sample);
        Ok(self.structure(position.map(|axis| Some(Number::float(axis)))))
    }
}
