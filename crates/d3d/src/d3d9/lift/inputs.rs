//! Input registers. Those that are declared are loaded at the top of the shader.

use shaderd_guest::{Failure, Scalar, Setting};
use shaderd_ir::{BuiltIn, Interpolation, Op, Port, PortKind, Sampling, Type, Value, Variable};

use super::math::with;
use super::{Lifted, Lifter, Vector, XYZW};
use crate::d3d9::decode::{Declared, Name, Register, Semantic, Usage};
use crate::d3d9::link::{Locations, home};

/// Direct3D 8's vertex shaders declare nothing: the register says what it holds.
fn conventional_semantic(register: u32) -> Semantic {
    match register {
        0 => Usage::Position.at(0),
        1 => Usage::BlendWeight.at(0),
        2 => Usage::BlendIndices.at(0),
        3 => Usage::Normal.at(0),
        4 => Usage::PSize.at(0),
        5 | 6 => Usage::Color.at(register - 5),
        7..15 => Usage::TexCoord.at(register - 7),
        15 => Usage::Position.at(1),
        _ => Usage::Normal.at(1),
    }
}

pub(super) fn vector_port(kind: PortKind, is_output: bool) -> Port {
    Port { kind, is_output, ty: Type::Vec4, scalar: Scalar::Float, array_length: None }
}

impl Lifter<'_, '_> {
    pub fn load_inputs(&mut self) -> Lifted {
        let inputs = &self.declared.inputs;
        if !self.version.is_pixel() {
            return inputs.iter().try_for_each(|it| self.attribute(it.register.name, it.semantic));
        } else if self.version.major == 1 {
            return Ok(());
        }
        let locations = Locations::assign(inputs)?;
        for &Declared { register, semantic } in inputs {
            self.check_exists(register.name)?;
            let at_centroid =
                inputs.iter().any(|it| it.semantic == semantic && it.register.centroid);
            let location = locations.of(semantic).unwrap_or(home(semantic));
            let mut values = self.varying(semantic, location, at_centroid);
            if register.saturate {
                values = values.map(|value| self.b.op(Op::Saturate, &[value]));
            }
            // Only Shader Model 3 packs several semantics into a register.
            let mask = if self.version.major == 3 { register.mask } else { XYZW };
            self.set(register.name, mask, values)?;
        }
        if self.version.major == 3 {
            self.load_pixel_state()?;
        }
        Ok(())
    }

    /// Shader Model 1 has no branches, so what it does not declare can be loaded at its first use.
    pub fn input(&mut self, name: Name) -> Lifted<[Variable; 4]> {
        if self.registers.get(name).is_none() {
            self.check_exists(name)?;
            if self.version.major > 1 {
                return Err(Failure::malformed(format!("{name} is not declared")));
            } else if self.version.is_pixel() {
                let semantic = Semantic::implied(name);
                let values = self.varying(semantic, home(semantic), false);
                self.set(name, XYZW, values)?;
            } else {
                self.attribute(name, conventional_semantic(name.number))?;
            }
        }
        self.variables(name)
    }

    /// The coordinates of a ps_1_x stage, whatever its `t` register now holds.
    pub fn coordinates(&mut self, stage: u32) -> Lifted<Vector> {
        self.check_exists(Register::Texture.at(stage))?;
        let semantic = Usage::TexCoord.at(stage);
        Ok(self.varying(semantic, home(semantic), false))
    }

    fn attribute(&mut self, name: Name, Semantic { usage, index }: Semantic) -> Lifted {
        if self.registers.get(name).is_some() {
            return Err(Failure::malformed(format!("{name} is declared twice")));
        }
        let semantic = Some(shaderd_guest::Semantic { name: <&str>::from(usage).into(), index });
        let kind = PortKind::Attribute { location: name.number, semantic };
        let vector = self.load(vector_port(kind, false));
        let values = self.split(vector);
        self.set(name, XYZW, values)
    }

    /// Colours are always taken at the centroid, where they cannot leave their range.
    pub fn varying(&mut self, semantic: Semantic, location: u32, at_centroid: bool) -> Vector {
        if semantic.usage == Usage::TexCoord && self.is_set(Setting::PointSprites) {
            let place = self.load(Port::built_in(BuiltIn::PointCoord, false));
            let [u, v] = [0, 1].map(|axis| self.b.extract(place, axis));
            return [u, v, self.b.float(0.0), self.b.float(0.0)];
        }
        let is_color = semantic.usage == Usage::Color;
        let (interpolation, sampling) = match is_color || at_centroid {
            _ if is_color && semantic.index < 2 && self.is_set(Setting::FlatShading) => {
                (Interpolation::Flat, Sampling::Center)
            }
            true => (Interpolation::Perspective, Sampling::Centroid),
            false => (Interpolation::Perspective, Sampling::Center),
        };
        let kind = PortKind::Varying { location, component: 0, interpolation, sampling };
        let vector = self.load(vector_port(kind, false));
        self.split(vector)
    }

    /// `vPos` counts whole pixels from 0, and `vFace` is 1 or -1.
    fn load_pixel_state(&mut self) -> Lifted {
        let [x, y, z, w] = self.window_position();
        let [x, y] = [x, y].map(|centre| with(&mut self.b, Op::FSub, centre, 0.5));
        self.set(Name::PIXEL, XYZW, [x, y, z, w])?;

        let is_front = self.load(Port::built_in(BuiltIn::FrontFacing, false));
        let [front, back] = [1.0, -1.0].map(|sign| self.b.float(sign));
        let face = self.b.select(is_front, front, back);
        self.set(Name::FACE, XYZW, [face; 4])
    }

    pub fn window_position(&mut self) -> Vector {
        let position = self.load(Port::built_in(BuiltIn::FragCoord, false));
        self.split(position)
    }

    fn load(&mut self, port: Port) -> Value {
        let (ty, id) = (port.ty, self.module.port(port));
        self.b.inst(Op::Input, ty, id.raw().into(), &[Value::ABSENT])
    }
}
