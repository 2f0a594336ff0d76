//! Vertex A, the optional first half of a vertex stage. It runs first, in the same module, and the
//! second half reads the attributes that it wrote in place of the fetched ones.

use std::collections::BTreeMap;

use shaderd_guest::{Failure, Refusal, Stage};
use shaderd_ir::{Block, Value};

use super::attribute::COUNT;
use super::header::Header;
use crate::decode::Code;
use crate::flow::{Action, Graph};
use crate::lift::{Lifted, Lifter};

#[derive(Default)]
pub(super) struct VertexA {
    /// Where its exits lead, while it is being lifted.
    pub second_half: Option<Block>,
    results: BTreeMap<u32, Value>,
}

impl VertexA {
    pub fn result(&self, attribute: u32) -> Option<Value> {
        self.results.get(&attribute).copied()
    }
}

impl Lifter<'_, '_> {
    pub(super) fn begin_vertex(&mut self) -> Lifted {
        let own = self.graphics.header.outputs(Stage::Vertex);
        let extent = |window: &[u8]| crate::extent(window, Stage::VertexA).unwrap_or(window.len());
        let Some(window) = self.recorder.vertex_a(extent) else { return self.plan_outputs(own) };
        let code = Code::new(window, Stage::VertexA);
        let written = Header::of(code).outputs(Stage::VertexA);
        self.plan_outputs(own.union(written))?;
        // The two share one array, and the first to use it gives its size.
        if (1..self.graphics.header.local_bytes()).contains(&Header::of(code).local_bytes()) {
            return Err(Failure::unsupported(
                "a vertex A stage with local memory, but less than vertex B",
            ));
        }

        let second_half = self.b.function.add_block();
        self.graphics.vertex_a.second_half = Some(second_half);
        let own_code = std::mem::replace(&mut self.code, code);
        self.graphics.header = Header::of(code);
        self.lift_vertex_a().map_err(|failure| Failure {
            message: format!("{}, in the vertex A stage", failure.message),
            ..failure
        })?;
        (self.code, self.graphics.header) = (own_code, Header::of(own_code));

        self.b.switch_to(second_half);
        let attributes = (0..COUNT).filter(|&attribute| written.contains(attribute));
        let results = attributes.map(|attribute| (attribute, self.own_output(attribute))).collect();
        self.graphics.vertex_a = VertexA { second_half: None, results };
        Ok(())
    }

    fn lift_vertex_a(&mut self) -> Lifted {
        let graph = Graph::discover(self.code, None).map_err(|refusal| match refusal {
            Refusal::Failed(failure) => failure,
            Refusal::Needs(_) => Failure::malformed("the code is cut short"),
        })?;
        if graph.nodes.values().any(|node| matches!(node.action, Action::Dispatch(..))) {
            return Err(Failure::unsupported("a jump table"));
        }
        self.graph(&graph)
    }

    /// The return that follows an `EXIT` ends up in an unreachable block.
    pub(super) fn leave_vertex_a(&mut self, second_half: Block) {
        self.b.jump(second_half);
        let unreachable = self.b.function.add_block();
        self.b.switch_to(unreachable);
    }
}
