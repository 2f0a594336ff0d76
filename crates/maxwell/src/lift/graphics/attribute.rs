//! The words that stages hand on, numbered by their address divided by 4, and their ports.
//!
//! Component `c` of generic attribute `n` is a float at location `n`, component `c`. A stage writes
//! all that its header lists, and reads only what the stage before lists, so interfaces match.

use std::ops::Range;

use shaderd_guest::{Failure, Scalar};
use shaderd_ir::{BuiltIn, Interpolation, Port, PortKind, Sampling, Type, Value};

use crate::lift::{Lifted, Lifter};

pub(super) const COUNT: u32 = 256;
pub(super) const LOCATIONS: u32 = 32;

pub(super) const PRIMITIVE_ID: u32 = 24;
pub(super) const LAYER: u32 = 25;
pub(super) const VIEWPORT_INDEX: u32 = 26;
pub(super) const POINT_SIZE: u32 = 27;
pub(super) const POSITION: Range<u32> = 28..32;
pub(super) const GENERICS: Range<u32> = 32..160;
pub(super) const COLORS: Range<u32> = 160..176;
pub(super) const CLIP_DISTANCES: Range<u32> = 176..184;
pub(super) const POINT_COORD: Range<u32> = 184..186;
pub(super) const FOG: u32 = 186;
pub(super) const TESS_COORD: Range<u32> = 188..190;
pub(super) const INSTANCE_ID: u32 = 190;
pub(super) const VERTEX_ID: u32 = 191;
pub(super) const TEXTURE_COORDINATES: Range<u32> = 192..232;
pub(super) const VIEWPORT_MASK: u32 = 232;
pub(super) const FRONT_FACING: u32 = 255;

/// Where a varying travels. OpenGL's fixed-function ones borrow the upper generic locations.
pub(super) fn location(attribute: u32) -> Option<u32> {
    let ranges = [(GENERICS, 0), (COLORS, 16), (TEXTURE_COORDINATES, 20), (FOG..FOG + 1, 30)];
    let (range, first) = ranges.into_iter().find(|(range, _)| range.contains(&attribute))?;
    Some(first + (attribute - range.start) / 4)
}

/// Whether each vertex carries it from stage to stage.
pub(super) fn is_per_vertex(attribute: u32) -> bool {
    (POINT_SIZE..POSITION.end).contains(&attribute)
        || CLIP_DISTANCES.contains(&attribute)
        || location(attribute).is_some()
}

pub(super) fn unknown(attribute: u32) -> Failure {
    Failure::unsupported(format!("the attribute at {:#x} in this stage", 4 * u64::from(attribute)))
}

pub(super) fn word_port(kind: PortKind, is_output: bool) -> Port {
    Port { kind, is_output, ty: Type::B32, scalar: Scalar::Float, array_length: None }
}

pub(super) fn varying(location: u32, component: u32, interpolation: Interpolation) -> PortKind {
    PortKind::Varying { location, component, interpolation, sampling: Sampling::Center }
}

/// Which vector of attributes has each location, of the inputs and of the outputs.
#[derive(Default)]
pub(super) struct Locations([[Option<u32>; LOCATIONS as usize]; 2]);

impl Locations {
    pub fn claim(&mut self, location: u32, attribute: u32, is_output: bool) -> Lifted {
        let owner = &mut self.0[usize::from(is_output)][location as usize];
        if *owner.get_or_insert(attribute / 4) == attribute / 4 {
            return Ok(());
        }
        Err(Failure::unsupported(format!(
            "more than one generic, fixed-function or patch attribute at location {location}"
        )))
    }

    pub fn free_outputs(&self) -> impl Iterator<Item = u32> + use<> {
        (0..).zip(self.0[1]).filter_map(|(location, owner)| owner.is_none().then_some(location))
    }
}

impl Lifter<'_, '_> {
    /// What an attribute holds if nothing wrote it: each vector is (0, 0, 0, 1).
    pub(super) fn default_value(&mut self, attribute: u32) -> Value {
        let is_vector = POSITION.contains(&attribute) || location(attribute).is_some();
        let is_one = is_vector && attribute % 4 == 3 || attribute == POINT_SIZE;
        self.b.float(if is_one { 1.0 } else { 0.0 })
    }

    /// The port of an attribute that [`is_per_vertex`], and which word of it that is.
    pub(super) fn vertex_port(&mut self, attribute: u32, is_output: bool) -> Lifted<(Port, u32)> {
        let built_in = |built_in| Port::built_in(built_in, is_output);
        Ok(if let Some(location) = location(attribute) {
            self.graphics.locations.claim(location, attribute, is_output)?;
            (word_port(varying(location, attribute % 4, Interpolation::default()), is_output), 0)
        } else if CLIP_DISTANCES.contains(&attribute) {
            let last = CLIP_DISTANCES.rev().find(|&distance| match is_output {
                true => self.graphics.outputs.has(distance),
                false => self.recorder.is_written(distance),
            });
            let array_length = Some(last.unwrap_or(attribute) - CLIP_DISTANCES.start + 1);
            (
                Port { array_length, ..built_in(BuiltIn::ClipDistance) },
                attribute - CLIP_DISTANCES.start,
            )
        } else if attribute == POINT_SIZE {
            (built_in(BuiltIn::PointSize), 0)
        } else {
            (built_in(BuiltIn::Position), attribute % 4)
        })
    }
}
