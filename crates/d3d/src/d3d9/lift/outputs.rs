//! Output registers. They are variables, which go to their ports when the shader ends.

use std::collections::BTreeMap;

use shaderd_ir::{BuiltIn, Op, Port, PortKind, Terminator, Type, Value};

use super::inputs::vector_port;
use super::{Lifted, Lifter, Vector, XYZW};
use crate::d3d9::decode::{Declarations, Declared, Name, Program, Register, Semantic, Usage};
use crate::d3d9::link::Locations;
use crate::decode::components;

const POSITION: Semantic = Usage::Position.at(0);
const POINT_SIZE: Semantic = Usage::PSize.at(0);
const TARGETS: u32 = 4;

/// The varyings of Shader Models 1 and 2. Every vertex shader writes them all, since it cannot
/// know which the pixel shader reads.
fn classic_varyings() -> impl Iterator<Item = (Name, Semantic)> {
    let coordinates = (0..8).map(|index| (Register::TexCoord.at(index), Usage::TexCoord.at(index)));
    let colors = (0..2).map(|index| (Register::VertexColor.at(index), Usage::Color.at(index)));
    coordinates.chain(colors).chain([(Name::FOG, Usage::Fog.at(0))])
}

impl Lifter<'_, '_> {
    /// What the pixel shader finds where the vertex shader wrote nothing.
    fn unwritten(&mut self, Semantic { usage, index }: Semantic) -> Vector {
        let values = match (usage, index) {
            (Usage::Color | Usage::Fog, 0) => [1.0; 4],
            _ if self.version.major < 3 => [0.0, 0.0, 0.0, 1.0],
            _ => [0.0; 4],
        };
        values.map(|value| self.b.float(value))
    }

    pub fn prepare_outputs(&mut self) -> Lifted {
        if self.version.is_pixel() {
            return Ok(());
        } else if self.version.major < 3 {
            for (name, semantic) in classic_varyings() {
                let values = self.unwritten(semantic);
                self.set(name, XYZW, values)?;
            }
        }
        for &Declared { register, semantic } in &self.declared.outputs {
            let values = self.unwritten(semantic);
            self.set(register.name, register.mask, values)?;
        }
        Ok(())
    }

    pub fn store_outputs(&mut self) -> Lifted {
        if self.version.is_pixel() { self.store_pixel() } else { self.store_vertex() }?;
        self.b.terminate(Terminator::Return);
        Ok(())
    }

    /// `None` if the shader never names the register.
    fn written(&mut self, name: Name) -> Option<Vector> {
        Some(self.registers.get(name)?.map(|variable| self.b.read(variable)))
    }

    fn store_pixel(&mut self) -> Lifted {
        let register = if self.version.major == 1 { Register::Temp } else { Register::Target };
        for location in 0..if self.version.major == 1 { 1 } else { TARGETS } {
            let Some(mut color) = self.written(register.at(location)) else { continue };
            if location == 0 {
                self.test_alpha(color[3]);
                color = self.apply_fog(color);
            }
            self.store(vector_port(PortKind::Color { location }, true), 0, &color);
        }
        if let Some([depth, ..]) = self.written(Name::DEPTH) {
            let depth = self.b.op(Op::Saturate, &[depth]);
            self.store(Port::built_in(BuiltIn::FragDepth, true), 0, &[depth]);
        }
        Ok(())
    }

    fn store_vertex(&mut self) -> Lifted {
        let mut outputs = self.vertex_outputs();
        let position = outputs.remove(&POSITION).unwrap_or_else(|| self.unwritten(POSITION));
        self.store(Port::built_in(BuiltIn::Position, true), 0, &position);
        self.module.modes.y_up = true;
        self.store_clip_distances(position);
        self.store_point_size(outputs.remove(&POINT_SIZE).map(|[size, ..]| size));

        let locations = self.output_locations()?;
        for (semantic, values) in outputs {
            let Some(location) = locations.of(semantic) else { continue };
            let (interpolation, sampling) = Default::default();
            let kind = PortKind::Varying { location, component: 0, interpolation, sampling };
            self.store(vector_port(kind, true), 0, &values);
        }
        Ok(())
    }

    /// A component keeps its place in its register, whatever shares that register.
    fn vertex_outputs(&mut self) -> BTreeMap<Semantic, Vector> {
        let mut outputs = BTreeMap::new();
        for (name, semantic) in classic_varyings() {
            let values = match self.written(name) {
                Some(values) if semantic.usage == Usage::TexCoord => values,
                Some(values) => values.map(|value| self.b.op(Op::Saturate, &[value])),
                None => self.unwritten(semantic),
            };
            outputs.insert(semantic, values);
        }
        for (name, semantic) in [(Name::POSITION, POSITION), (Name::POINT_SIZE, POINT_SIZE)] {
            outputs.extend(self.written(name).map(|values| (semantic, values)));
        }
        for &Declared { register, semantic } in &self.declared.outputs {
            let Some(values) = self.written(register.name) else { continue };
            let output = outputs.entry(semantic).or_insert_with(|| self.unwritten(semantic));
            components(register.mask).for_each(|axis| output[axis] = values[axis]);
            if let (POINT_SIZE, Some(axis)) = (semantic, components(register.mask).next()) {
                output[0] = values[axis];
            }
        }
        outputs
    }

    fn output_locations(&mut self) -> Lifted<Locations> {
        let is_varying = |it: &&Declared| !matches!(it.semantic, POSITION | POINT_SIZE);
        let own = Locations::assign(self.declared.outputs.iter().filter(is_varying))?;
        if own.are_all_at_home() {
            return Ok(own);
        }
        let extent = |code: &[u8]| crate::extent(code).unwrap_or(code.len());
        // A pixel shader that cannot be read fails by itself.
        let read_by = |code| {
            let declared = Program::parse(code).and_then(Declarations::gather).ok()?;
            Locations::assign(&declared.inputs).ok()
        };
        Ok(self.recorder.fragment_stage(extent).and_then(read_by).unwrap_or(own))
    }

    /// `element` counts only if the port is an array.
    pub fn store(&mut self, port: Port, element: u32, values: &[Value]) {
        let index = port.array_length.map_or(Value::ABSENT, |_| self.b.word(element));
        let (id, data) = (self.module.port(port), self.b.vector(values));
        self.b.inst(Op::Output, Type::Void, id.raw().into(), &[index, data]);
    }
}
