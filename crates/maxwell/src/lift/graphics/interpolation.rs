//! `IPA`: how a fragment stage reads attributes.
//!
//! The hardware interpolates an attribute divided by w, and the code multiplies by w again. Vulkan
//! does both, so the division is lifted as a product with 1/w, and later cancelled where it can be.

use shaderd_guest::{Failure, RuntimeValue, Setting, Stage};
use shaderd_ir::{
    Builder, BuiltIn, Function, Interpolation, Op, Port, PortId, PortKind, Sampling, Type, Value,
};

use super::attribute::{
    CLIP_DISTANCES, FRONT_FACING, LAYER, POINT_COORD, POSITION, PRIMITIVE_ID, VIEWPORT_INDEX,
    location, unknown, varying, word_port,
};
use super::indexing::Reach;
use crate::decode::{Instruction, Predicate, Register};
use crate::lift::{Lifted, Lifter};

#[derive(Default)]
pub(super) struct Uses {
    /// A bit for each location that is read at the pixel's centre.
    centred: u32,
    perspective: bool,
    /// Whether the code has a use for w beyond the products that were cancelled.
    keeps_w: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Pass,
    Multiply,
    Constant,
    /// For colours: multiplies, unless they are flat.
    ShadeControl,
}

#[derive(Clone, Copy)]
enum At {
    Center,
    Centroid,
    /// In pixels.
    Offset([Value; 2]),
}

pub(super) fn interpolate(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(&[Stage::Fragment])?;
    let (is_indexed, saturates) = (i.flag(38) && i.a() != Register::ZERO, i.flag(51));
    let mode =
        [Mode::Pass, Mode::Multiply, Mode::Constant, Mode::ShadeControl][i.bits(54, 2) as usize];
    if i.predicate(47) != Predicate::TRUE {
        return Err(Failure::unsupported("a predicate operand"));
    }
    let at = match i.bits(52, 2) {
        0 => At::Center,
        1 => At::Centroid,
        2 => At::Offset(l.pixel_offset(i)),
        _ => return Err(Failure::malformed("an unknown place to interpolate at")),
    };
    let address = if is_indexed { l.read(i.a()) } else { l.b.word(i.bits(28, 10)) };
    let reach = l.reach(address);
    let is_listed = |l: &Lifter, attribute| match POSITION.contains(&attribute) {
        true => l.graphics.header.reads(attribute),
        false => l.graphics.header.interpolation(attribute).is_some(),
    };
    let mut value = l.choose(&reach, is_listed, |l, attribute| {
        l.interpolated(i, attribute, mode, at, matches!(reach, Reach::Any { .. }))
    })?;
    if saturates {
        value = l.b.op(Op::Saturate, &[value]);
    }
    l.write(i.destination(), value);
    Ok(())
}

impl Lifter<'_, '_> {
    /// Each half of the register is signed, with 12 bits behind the point.
    fn pixel_offset(&mut self, i: Instruction) -> [Value; 2] {
        let packed = self.read(i.register(39));
        [0, 16].map(|first| {
            let field = [packed, self.b.word(first), self.b.word(16)];
            let steps = self.b.op(Op::SBitExtract, &field);
            let steps = self.b.op(Op::SToF, &[steps]);
            self.b.op_word(Op::FMul, steps, (1.0_f32 / 4096.0).to_bits())
        })
    }

    fn interpolated(
        &mut self,
        i: Instruction,
        attribute: u32,
        mode: Mode,
        at: At,
        is_indexed: bool,
    ) -> Lifted<Value> {
        let listed = self.graphics.header.interpolation(attribute);
        let (plain, interpolation) = match (location(attribute), listed) {
            (None, _) => (self.system_input(attribute, at)?, Interpolation::Linear),
            (Some(_), Some(Interpolation::Perspective | Interpolation::Linear))
                if mode == Mode::Constant =>
            {
                if !is_indexed {
                    return Err(Failure::unsupported(".CONSTANT on an attribute that is not flat"));
                }
                (self.default_value(attribute), Interpolation::Flat)
            }
            (Some(location), Some(interpolation)) if self.recorder.is_written(attribute) => {
                self.graphics.locations.claim(location, attribute, false)?;
                (self.varying_input(i, location, attribute % 4, interpolation, at), interpolation)
            }
            (Some(_), _) => {
                let assumed = if mode == Mode::Constant {
                    Interpolation::Flat
                } else {
                    Interpolation::Perspective
                };
                (self.default_value(attribute), listed.unwrap_or(assumed))
            }
        };
        let multiplies = mode == Mode::Multiply
            || mode == Mode::ShadeControl && interpolation != Interpolation::Flat;
        let factor = multiplies.then(|| self.read(i.register(20)));
        let is_w = |factor| self.perspective().is_some_and(|w| w.is_w(self.b.function, factor));
        let value = match interpolation {
            Interpolation::Perspective if factor.is_some_and(is_w) => return Ok(plain),
            Interpolation::Perspective if is_indexed && mode == Mode::Pass => {
                self.indexed_pass(i, plain)
            }
            Interpolation::Perspective => self.over_w(plain),
            _ => plain,
        };
        Ok(factor.map_or(value, |factor| self.b.op(Op::FMul, &[value, factor])))
    }

    fn over_w(&mut self, value: Value) -> Value {
        self.graphics.interpolation.perspective = true;
        let reciprocal = self.built_in_part(BuiltIn::FragCoord, 3);
        self.b.op(Op::FMul, &[value, reciprocal])
    }

    /// Mesa's compiler, which uam is, leaves the product with w out of an indexed read. Code that
    /// has no other use for w cannot make up for that, and gets the attribute itself.
    fn indexed_pass(&mut self, i: Instruction, plain: Value) -> Value {
        self.graphics.interpolation.perspective = true;
        self.defer(i, Type::B32, &[plain], |l, operands| {
            Ok(if l.graphics.interpolation.keeps_w { l.over_w(operands[0]) } else { operands[0] })
        })
    }

    fn varying_input(
        &mut self,
        i: Instruction,
        location: u32,
        component: u32,
        interpolation: Interpolation,
        at: At,
    ) -> Value {
        let port = self.port(word_port(varying(location, component, interpolation), false));
        match at {
            At::Offset(offset) if interpolation != Interpolation::Flat => {
                let offset = self.b.vector(&offset);
                self.b.inst(Op::InputAtOffset, Type::B32, port.raw().into(), &[offset])
            }
            At::Centroid if interpolation != Interpolation::Flat => {
                self.defer(i, Type::B32, &[], move |l, _| Ok(l.at_centroid(port, location)))
            }
            _ => {
                self.graphics.interpolation.centred |= 1 << location;
                self.b.inst(Op::Input, Type::B32, port.raw().into(), &[Value::ABSENT])
            }
        }
    }

    /// A decoration needs no host feature, but is for all reads of the location.
    fn at_centroid(&mut self, port: PortId, location: u32) -> Value {
        if self.graphics.interpolation.centred >> location & 1 != 0 {
            return self.b.inst(Op::InputAtCentroid, Type::B32, port.raw().into(), &[]);
        }
        for other in &mut self.module.ports {
            if let PortKind::Varying { location: at, sampling, .. } = &mut other.kind
                && *at == location
            {
                *sampling = Sampling::Centroid;
            }
        }
        self.b.inst(Op::Input, Type::B32, port.raw().into(), &[Value::ABSENT])
    }

    fn system_input(&mut self, attribute: u32, at: At) -> Lifted<Value> {
        Ok(match attribute {
            PRIMITIVE_ID => self.built_in(BuiltIn::PrimitiveId),
            LAYER => self.built_in(BuiltIn::Layer),
            VIEWPORT_INDEX => self.built_in(BuiltIn::ViewportIndex),
            FRONT_FACING => {
                let is_front = self.built_in(BuiltIn::FrontFacing);
                self.b.mask(is_front)
            }
            _ if POSITION.contains(&attribute) => self.window_position(attribute % 4, at),
            _ if POINT_COORD.contains(&attribute) => {
                self.built_in_part(BuiltIn::PointCoord, attribute - POINT_COORD.start)
            }
            _ if !CLIP_DISTANCES.contains(&attribute) => return Err(unknown(attribute)),
            _ if !self.recorder.is_written(attribute) => self.default_value(attribute),
            _ => {
                let (port, element) = self.vertex_port(attribute, false)?;
                let distance = self.read_port(port, Value::ABSENT, element);
                self.over_w(distance)
            }
        })
    }

    /// x and y count the guest's pixels, from its origin.
    fn window_position(&mut self, component: u32, at: At) -> Value {
        let mut value = self.built_in_part(BuiltIn::FragCoord, component);
        if component >= 2 {
            return value;
        }
        let scale = self.private_word(RuntimeValue::RenderScale);
        value = self.b.op(Op::FDiv, &[value, scale]);
        if component == 1 && self.is_set(Setting::LowerLeftOrigin) {
            let height = self.private_word(RuntimeValue::WindowHeight);
            value = self.b.op(Op::FSub, &[height, value]);
        }
        match at {
            At::Offset(offset) => self.b.op(Op::FAdd, &[value, offset[component as usize]]),
            _ => value,
        }
    }

    fn perspective(&self) -> Option<Perspective> {
        let is_coordinate = |port: &Port| port.kind == PortKind::BuiltIn(BuiltIn::FragCoord);
        self.module.ports.position(is_coordinate).map(|coordinate| Perspective { coordinate })
    }

    /// Whether some could not be cancelled at once, since w came from another block or came later.
    pub fn has_products_with_w(&self) -> bool {
        self.graphics.interpolation.perspective
    }

    /// It takes a function in SSA form, and must run before the deferred instructions.
    pub fn plan_perspective(&mut self) -> Option<Perspective> {
        let (w, f) =
            (self.perspective().filter(|_| self.has_products_with_w())?, &*self.b.function);
        let uses_w = |&value: &Value| f.operands(value).iter().any(|&operand| w.is_w(f, operand));
        self.graphics.interpolation.keeps_w =
            f.placed().filter(uses_w).any(|value| w.cancelled(f, value).is_none());
        Some(w)
    }
}

/// Recognises w and its reciprocal.
#[derive(Clone, Copy)]
pub struct Perspective {
    coordinate: PortId,
}

impl Perspective {
    /// Turns `x * (1/w) * w` into `x`, alone or with an addend.
    pub fn cancel(self, b: &mut Builder, value: Value) -> Option<Value> {
        let plain = self.cancelled(b.function, value)?;
        let Some(&addend) = b.function.operands(value).get(2) else { return Some(plain) };
        Some(b.inst(Op::FAdd, Type::B32, b.function[value].imm, &[plain, addend]))
    }

    fn is_reciprocal(&self, f: &Function, value: Value) -> bool {
        (f[value].op, f[value].imm) == (Op::Extract, 3) && {
            let vector = f[f.operands(value)[0]];
            (vector.op, vector.imm) == (Op::Input, self.coordinate.raw().into())
        }
    }

    fn is_w(&self, f: &Function, value: Value) -> bool {
        matches!((f[value].op, f.operands(value)), (Op::FDiv, &[one, divisor])
            if f.bits(one) == Some(1.0_f32.to_bits().into()) && self.is_reciprocal(f, divisor))
    }

    fn cancelled(&self, f: &Function, value: Value) -> Option<Value> {
        let (Op::FMul | Op::Fma, &[x, y, ..]) = (f[value].op, f.operands(value)) else {
            return None;
        };
        let product = other_than([x, y], |factor| self.is_w(f, factor))?;
        let (Op::FMul, &[x, y]) = (f[product].op, f.operands(product)) else { return None };
        other_than([x, y], |factor| self.is_reciprocal(f, factor))
    }
}

fn other_than([x, y]: [Value; 2], test: impl Fn(Value) -> bool) -> Option<Value> {
    if test(y) { Some(x) } else { test(x).then_some(y) }
}
