//! `AST`. Outputs are variables, which go to their ports when a vertex is complete.

use std::collections::BTreeMap;
use std::ops::Range;

use shaderd_guest::{Attributes, Failure, RuntimeValue, Setting, Stage, TessOutput};
use shaderd_ir::{BuiltIn, Op, Port, PortId, Primitives, Strip, Type, Value, Variable};

use super::attribute::{
    CLIP_DISTANCES, COUNT, LAYER, POINT_SIZE, POSITION, PRIMITIVE_ID, VIEWPORT_INDEX,
    VIEWPORT_MASK, is_per_vertex,
};
use super::inputs::BEFORE_RASTERISER;
use super::patches::PATCH;
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

#[derive(Default)]
pub(super) struct Outputs {
    /// A store to any other attribute is lost, as it is on the hardware.
    pub variables: BTreeMap<u32, Variable>,
    /// In a passthrough stage: whether the code has stored each attribute.
    pub stored: BTreeMap<u32, Variable>,
    pub exports: Vec<Export>,
}

impl Outputs {
    pub fn has(&self, attribute: u32) -> bool {
        self.variables.contains_key(&attribute)
    }
}

/// One store to a port.
#[derive(Clone)]
pub(super) struct Export {
    pub port: PortId,
    pub element: u32,
    pub attributes: Range<u32>,
    pub stream: u32,
    pub change: Option<Change>,
}

/// What fixed function does to an output on its way to the rasteriser.
#[derive(Clone, Copy)]
pub(super) enum Change {
    HalveDepthRange,
    FixPointSize,
    DisableClipping,
}

pub(super) fn store(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(BEFORE_RASTERISER)?;
    for (register, reach) in l.accesses(i) {
        let value = l.read(register);
        if i.flag(PATCH) {
            l.store_patch(&reach, value)?;
        } else {
            let is_listed = |l: &Lifter, attribute| l.graphics.outputs.has(attribute);
            l.for_each_reached(&reach, is_listed, |l, attribute, is_meant| {
                l.store_output(attribute, is_meant, value)
            })?;
        }
    }
    Ok(())
}

impl Lifter<'_, '_> {
    fn store_output(&mut self, attribute: u32, condition: Value, value: Value) -> Lifted {
        let outputs = &self.graphics.outputs;
        let Some(&variable) = outputs.variables.get(&attribute) else { return Ok(()) };
        if attribute == VIEWPORT_MASK {
            return Err(Failure::unsupported("a viewport mask"));
        }
        if let Some(&stored) = outputs.stored.get(&attribute) {
            let before = self.b.read(stored);
            let now = self.b.op(Op::BoolOr, &[before, condition]);
            self.b.write(stored, now);
        }
        let old = self.b.read(variable);
        let new = self.b.select(condition, value, old);
        self.b.write(variable, new);
        if self.module.stage == Stage::TessControl {
            self.export_where(|export| export.attributes.contains(&attribute));
        }
        Ok(())
    }

    pub(super) fn own_output(&mut self, attribute: u32) -> Value {
        match self.graphics.outputs.variables.get(&attribute) {
            Some(&variable) => self.b.read(variable),
            None => self.default_value(attribute),
        }
    }

    pub(super) fn plan_outputs(&mut self, mut written: Attributes) -> Lifted {
        if self.module.stage == Stage::Geometry && self.graphics.header.is_passthrough() {
            written = written.union(self.plan_passthrough(written));
        }
        for attribute in (0..COUNT).filter(|&attribute| written.contains(attribute)) {
            let (variable, initial) = (self.b.variable(Type::B32), self.default_value(attribute));
            self.b.write(variable, initial);
            self.graphics.outputs.variables.insert(attribute, variable);
        }

        self.plan_position();
        self.plan_clip_distances()?;
        let is_planned = |it: u32| POSITION.contains(&it) || CLIP_DISTANCES.contains(&it);
        for attribute in (0..COUNT).filter(|&it| written.contains(it) && !is_planned(it)) {
            self.plan_word(attribute)?;
        }
        if self.module.stage == Stage::TessControl {
            self.export_vertex(0);
            return Ok(());
        }
        self.plan_point_size();
        self.plan_captures()
    }

    fn plan(&mut self, port: Port, element: u32, attributes: Range<u32>, change: Option<Change>) {
        let port = self.port(port);
        self.graphics.outputs.exports.push(Export { port, element, attributes, stream: 0, change });
    }

    /// Whether a setting holds, and this is the stage that must act on it.
    fn must_apply(&mut self, setting: Setting) -> bool {
        self.module.stage != Stage::TessControl && self.is_set(setting) && self.is_last_stage()
    }

    /// Whether the rasteriser comes next.
    pub(super) fn is_last_stage(&mut self) -> bool {
        match self.module.stage {
            Stage::TessControl => false,
            Stage::Geometry => true,
            _ => self.recorder.feeds_rasteriser(),
        }
    }

    fn writes_position(&self) -> bool {
        POSITION.into_iter().any(|attribute| self.graphics.outputs.has(attribute))
    }

    fn plan_position(&mut self) {
        if self.writes_position() {
            let change =
                self.must_apply(Setting::DepthMinusOneToOne).then_some(Change::HalveDepthRange);
            self.plan(Port::built_in(BuiltIn::Position, true), 0, POSITION, change);
        }
    }

    fn plan_clip_distances(&mut self) -> Lifted {
        let Some(last) = CLIP_DISTANCES.rev().find(|&it| self.graphics.outputs.has(it)) else {
            return Ok(());
        };
        let enabled = match self.module.stage {
            Stage::TessControl => None,
            _ => self.recorder.ask_word(Setting::ClipDistances),
        };
        for attribute in CLIP_DISTANCES.start..=last {
            let (port, element) = self.vertex_port(attribute, true)?;
            let is_off =
                enabled.is_some_and(|mask| mask >> element & 1 == 0) && self.is_last_stage();
            self.plan(
                port,
                element,
                attribute..attribute + 1,
                is_off.then_some(Change::DisableClipping),
            );
        }
        Ok(())
    }

    fn plan_word(&mut self, attribute: u32) -> Lifted {
        let built_in = |built_in| Port::built_in(built_in, true);
        let port = match attribute {
            PRIMITIVE_ID if self.module.stage == Stage::Geometry => built_in(BuiltIn::PrimitiveId),
            LAYER if self.is_last_stage() => built_in(BuiltIn::Layer),
            VIEWPORT_INDEX if self.is_last_stage() => built_in(BuiltIn::ViewportIndex),
            _ if is_per_vertex(attribute) => self.vertex_port(attribute, true)?.0,
            _ => return Ok(()),
        };
        self.plan(port, 0, attribute..attribute + 1, None);
        Ok(())
    }

    fn plan_point_size(&mut self) {
        let may_draw_points = match self.module.primitives {
            Some(Primitives::Geometry { output, .. }) => output == Strip::Points,
            Some(Primitives::Tessellation { output, .. }) => output == TessOutput::Points,
            _ => true,
        };
        if may_draw_points && self.writes_position() && self.must_apply(Setting::FixedPointSize) {
            let size = POINT_SIZE..POINT_SIZE + 1;
            self.graphics.outputs.exports.retain(|export| export.attributes != size);
            self.plan(
                Port::built_in(BuiltIn::PointSize, true),
                0,
                size,
                Some(Change::FixPointSize),
            );
        }
    }

    pub(super) fn export_vertex(&mut self, stream: u32) {
        self.export_where(|export| export.stream == stream);
    }

    fn export_where(&mut self, wanted: impl Fn(&Export) -> bool) {
        let exports = std::mem::take(&mut self.graphics.outputs.exports);
        for export in exports.iter().filter(|export| wanted(export)) {
            let mut words: Vec<_> =
                export.attributes.clone().map(|it| self.own_output(it)).collect();
            match export.change {
                Some(Change::HalveDepthRange) => {
                    let sum = self.b.inst(Op::FAdd, Type::B32, 1, &words[2..]);
                    let half = self.b.float(0.5);
                    words[2] = self.b.inst(Op::FMul, Type::B32, 1, &[sum, half]);
                }
                Some(Change::FixPointSize) => words[0] = self.private_word(RuntimeValue::PointSize),
                Some(Change::DisableClipping) => words[0] = self.b.float(0.0),
                None => {}
            }
            self.write_port(export.port, export.element, &words);
        }
        self.graphics.outputs.exports = exports;
    }
}
