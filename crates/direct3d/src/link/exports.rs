//! Which port each output register goes to.

use shaderd_guest::{Failure, Feature, Scalar, Setting, Stage};
use shaderd_ir::{BuiltIn, Op, Port, PortId, PortKind, Primitives, Strip, Type, Value, Variable};

use super::{Linker, RegisterSet, varying};
use crate::{Element, SystemValue, components};

const RENDER_TARGETS: usize = 8;
const MAX_DISTANCES: usize = 8;

/// One store to a port. The port's type says how many of the variables count.
pub(super) struct Export {
    pub port: PortId,
    pub element: Option<u32>,
    /// Vulkan's number.
    pub stream: u32,
    pub variables: [Variable; 4],
}

impl Linker<'_, '_, '_> {
    /// A pixel shader's render targets. With dual-source blending there is only one.
    pub fn plan_colors(
        &mut self,
        outputs: &RegisterSet,
        signature: &[Element],
    ) -> Result<(), Failure> {
        let is_dual =
            outputs.masks[1] != 0 && self.recorder.ask_word_or(Setting::DualSourceBlend, 0) != 0;
        for register in (0..outputs.masks.len()).filter(|&register| outputs.masks[register] != 0) {
            let location = register as u32;
            let kind = match register {
                RENDER_TARGETS.. => {
                    return Err(Failure::malformed(format!(
                        "there is no render target {register}"
                    )));
                }
                1 if is_dual => PortKind::SecondColor,
                2.. if is_dual => continue,
                _ => PortKind::Color { location },
            };
            let element = signature.iter().find(|element| element.register == location);
            let scalar = element.map_or(Scalar::Float, |element| element.scalar);
            let port = Port { kind, is_output: true, ty: Type::Vec4, scalar, array_length: None };
            let (port, variables) = (self.module.ports.push(port), self.variables(register));
            self.export(port, None, variables);
        }
        Ok(())
    }

    /// The vertices that a vertex, domain or geometry shader hands on.
    pub fn plan_vertex(&mut self, outputs: &RegisterSet) -> Result<(), Failure> {
        let mut distances =
            [(BuiltIn::ClipDistance, Vec::new()), (BuiltIn::CullDistance, Vec::new())];
        for (register, &mask) in outputs.masks.iter().enumerate() {
            if outputs.is_position(register) {
                self.export_position(register);
                continue;
            }
            for component in components(mask) {
                let variable = self.variables(register)[component];
                match outputs.system[register][component] {
                    Some(SystemValue::ClipDistance) => distances[0].1.push(variable),
                    Some(SystemValue::CullDistance) => distances[1].1.push(variable),
                    Some(SystemValue::RenderTargetArrayIndex) => {
                        self.export_built_in(BuiltIn::Layer, [variable; 4])
                    }
                    Some(SystemValue::ViewportArrayIndex) => {
                        self.export_built_in(BuiltIn::ViewportIndex, [variable; 4])
                    }
                    Some(SystemValue::ShadingRate) if self.module.stage == Stage::TessEval => {
                        return Err(Failure::unsupported("a shading rate from a domain shader"));
                    }
                    Some(SystemValue::ShadingRate) => {
                        self.export_built_in(BuiltIn::ShadingRate, [variable; 4])
                    }
                    Some(SystemValue::PrimitiveId) if self.module.stage == Stage::Geometry => {
                        self.export_built_in(BuiltIn::PrimitiveId, [variable; 4])
                    }
                    _ => {}
                }
                // Distances too: the next stage finds them by register, not by their order.
                let port =
                    self.module.ports.push(varying(register, component, true, Default::default()));
                self.export(port, None, [variable; 4]);
            }
        }

        if distances.iter().map(|(_, variables)| variables.len()).sum::<usize>() > MAX_DISTANCES {
            return Err(Failure::malformed(format!(
                "there are more than {MAX_DISTANCES} clip and cull distances"
            )));
        }
        for (built_in, variables) in
            distances.into_iter().filter(|(_, variables)| !variables.is_empty())
        {
            let array_length = Some(variables.len() as u32);
            let port =
                self.module.ports.push(Port { array_length, ..Port::built_in(built_in, true) });
            for (element, variable) in (0..).zip(variables) {
                self.export(port, Some(element), [variable; 4]);
            }
        }
        Ok(())
    }

    fn export_position(&mut self, register: usize) {
        let variables = self.variables(register);
        self.export_built_in(BuiltIn::Position, variables);
        self.module.modes.y_up = true;

        // Direct3D's points are one pixel wide. Vulkan's have no size unless it is written, if the
        // stage can write it. Only the hull shader knows whether a domain shader makes points.
        let sizes_points = match self.module.primitives {
            None => true,
            Some(Primitives::Geometry { output: Strip::Lines | Strip::Triangles, .. }) => false,
            Some(_) => self.recorder.has(Feature::GeometryPointSize),
        };
        if sizes_points {
            let (size, one) = (self.b.variable(Type::B32), self.b.float(1.0));
            self.b.write(size, one);
            self.export_built_in(BuiltIn::PointSize, [size; 4]);
        }
    }

    pub(super) fn export(&mut self, port: PortId, element: Option<u32>, variables: [Variable; 4]) {
        self.linkage.exports.push(Export { port, element, stream: 0, variables });
    }

    pub fn export_built_in(&mut self, built_in: BuiltIn, variables: [Variable; 4]) {
        let port = self.built_in_port(built_in, true);
        self.export(port, self.module.ports[port].array_length.map(|_| 0), variables);
    }

    /// Stores the outputs of one of Vulkan's streams, before a return or a vertex.
    pub fn store_outputs(&mut self, stream: u32) {
        for export in self.linkage.exports.iter().filter(|export| export.stream == stream) {
            let length = self.module.ports[export.port].ty.components();
            let values = export.variables.map(|variable| self.b.read(variable));
            let data = self.b.vector(&values[..length]);
            let index = export.element.map_or(Value::ABSENT, |element| self.b.word(element));
            self.b.inst(Op::Output, Type::Void, export.port.raw().into(), &[index, data]);
        }
    }
}
