//! What must be known of all the code before any of it is lifted.

use hashbrown::HashSet;
use shaderd_direct3d::Version;
use shaderd_guest::Stage;

use crate::decode::{Bitcode, Kind, Operation, ViewKind};

#[derive(Default)]
pub(super) struct Survey {
    /// A compute shader's threads must form quads.
    pub needs_quads: bool,
    /// Some view is rasteriser-ordered.
    pub has_ordered_view: bool,
    /// Shared memory may be the target of 64-bit atomics.
    pub has_shared_atomics: bool,
    /// The inputs that are read at single vertices.
    pub per_vertex: HashSet<u64>,
}

impl Survey {
    pub fn of(bitcode: &Bitcode, Version { stage, model }: Version) -> Self {
        use Operation::*;
        let mut survey = Self::default();
        // Earlier models have none of these.
        if !matches!((stage, model.1), (Stage::Fragment, 1..) | (Stage::Compute, 6..)) {
            return survey;
        }
        for body in bitcode.functions.iter().filter_map(|function| function.body.as_ref()) {
            for i in &body.instructions {
                survey.has_shared_atomics |= matches!(i.kind, Kind::AtomicRmw(_) | Kind::CmpXchg);
                let Kind::Call(_) = i.kind else { continue };
                let operands = bitcode.numbers(i.operands);
                match (
                    bitcode.operation_number(body, operands).and_then(Operation::from_repr),
                    operands,
                ) {
                    (
                        Some(
                            Sample | SampleBias | SampleCmp | CalculateLOD | QuadReadLaneAt
                            | QuadOp | DerivCoarseX | DerivCoarseY | DerivFineX | DerivFineY,
                        ),
                        _,
                    ) => survey.needs_quads = true,
                    (Some(AttributeAtVertex), &[_, _, id, ..]) => {
                        survey.per_vertex.extend(bitcode.literal(body, id))
                    }
                    (Some(AnnotateHandle), &[.., properties]) => {
                        let kind = bitcode.literals(body, properties).map(ViewKind::of_properties);
                        survey.has_ordered_view |= kind.is_some_and(|kind| kind.ordered);
                    }
                    _ => {}
                }
            }
        }
        survey
    }
}
