//! Where a client wants resources to appear among its descriptor sets.

use serde::Serialize;

use crate::{Class, InvalidRequest, Slot, Stage, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct BindPoint {
    pub set: u32,
    pub binding: u32,
}

/// Sends `count` consecutive slots of one stage to consecutive bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct BindingRange {
    pub stage: Stage,
    pub first: Slot,
    pub count: u32,
    pub target: BindPoint,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Layout {
    /// The first range that holds a slot decides. With no range at all, the default layout applies.
    pub ranges: Vec<BindingRange>,
    /// Where shaderd's private data starts among the push constants, in bytes.
    pub private_data_offset: u32,
}

/// The default layout gives each stage this many bindings of set 0.
const BINDINGS_PER_STAGE: u32 = 320;
const STAGES: u32 = 5;

impl Layout {
    /// `None` if the layout has no place for the slot.
    pub fn bind_point(&self, stage: Stage, slot: Slot) -> Option<BindPoint> {
        if self.ranges.is_empty() {
            return default_range(stage, slot).bind_point(stage, slot);
        }
        self.ranges.iter().find_map(|range| range.bind_point(stage, slot))
    }

    /// Where the default layout puts a stage's `ordinal`th slot that it has no fixed place for.
    pub(crate) fn overflow(stage: Stage, ordinal: u32) -> BindPoint {
        BindPoint { set: 0, binding: STAGES * (BINDINGS_PER_STAGE + ordinal) + position(stage) }
    }

    pub(crate) fn validate(&self) -> Result<(), InvalidRequest> {
        if self.ranges.len() > limits::LAYOUT_RANGES {
            return Err(InvalidRequest::TooManyRanges);
        }
        let overflows = |range: &BindingRange| {
            range.first.index.max(range.target.binding).checked_add(range.count).is_none()
        };
        if let Some(index) = self.ranges.iter().position(overflows) {
            return Err(InvalidRequest::RangeOverflow(index));
        }
        if !self.private_data_offset.is_multiple_of(4) || self.private_data_offset > 0xffff {
            return Err(InvalidRequest::PrivateDataOffset);
        }
        Ok(())
    }
}

impl BindingRange {
    fn bind_point(&self, stage: Stage, slot: Slot) -> Option<BindPoint> {
        if (self.stage, self.first.class, self.first.space) != (stage, slot.class, slot.space) {
            return None;
        }
        let step = slot.index.checked_sub(self.first.index).filter(|&step| step < self.count)?;
        Some(BindPoint { set: self.target.set, binding: self.target.binding.checked_add(step)? })
    }
}

fn position(stage: Stage) -> u32 {
    match stage {
        Stage::Compute | Stage::VertexA | Stage::Vertex => 0,
        Stage::Fragment => 1,
        Stage::Geometry => 2,
        Stage::TessControl => 3,
        Stage::TessEval => 4,
    }
}

fn default_range(stage: Stage, Slot { class, space, .. }: Slot) -> BindingRange {
    let (base, count) = match class {
        // All stages share the heaps.
        Class::Heap => {
            let (first, target) =
                (Slot { class, space, index: 0 }, BindPoint { set: 1, binding: space });
            return BindingRange { stage, first, count: 1, target };
        }
        Class::ConstantBuffer => (0, 32),
        Class::Sampler => (32, 32),
        Class::ReadOnly => (64, 128),
        Class::ReadWrite => (192, 64),
        Class::Counter => (256, 64),
    };
    let target = BindPoint { set: 0, binding: position(stage) * BINDINGS_PER_STAGE + base };
    BindingRange { stage, first: Slot::new(class, 0), count, target }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use strum::VariantArray;

    use super::*;

    #[test]
    fn the_default_layout_gives_every_slot_of_a_pipeline_its_own_binding() {
        use Stage::*;
        let mut taken = HashSet::new();
        for stage in [Vertex, TessControl, TessEval, Geometry, Fragment] {
            for &class in Class::VARIANTS.iter().filter(|&&class| class != Class::Heap) {
                let points = (0..1000).filter_map(|index| {
                    Layout::default().bind_point(stage, Slot::new(class, index))
                });
                points.for_each(|point| assert!(taken.insert(point), "{point:?} is used twice"));
            }
            assert!((0..10).all(|ordinal| taken.insert(Layout::overflow(stage, ordinal))));
        }
        assert_eq!(taken.len(), 5 * (BINDINGS_PER_STAGE as usize + 10));
    }

    #[test]
    fn the_first_range_that_holds_a_slot_decides() {
        let texture = |index| Slot::new(Class::ReadOnly, index);
        let range = |first, count, set, binding| BindingRange {
            stage: Stage::Fragment,
            first: texture(first),
            count,
            target: BindPoint { set, binding },
        };
        let layout =
            Layout { ranges: vec![range(3, 1, 2, 0), range(0, 8, 1, 10)], ..Layout::default() };
        let at =
            |stage, index| layout.bind_point(stage, texture(index)).map(|p| (p.set, p.binding));
        assert_eq!(at(Stage::Fragment, 3), Some((2, 0)));
        assert_eq!(at(Stage::Fragment, 7), Some((1, 17)));
        assert_eq!(at(Stage::Fragment, 8), None);
        assert_eq!(at(Stage::Vertex, 0), None);
    }
}
