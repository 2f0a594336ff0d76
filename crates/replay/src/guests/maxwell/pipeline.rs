//! The fixed-function state of a draw.

use anyhow::{Context, Result};
use serde::Deserialize;
use shaderd_guest::{Answer, Question};

use crate::corpus::Format;
use crate::guests::Attribute;

#[derive(Deserialize)]
pub struct Pipeline {
    vertex_attributes: Vec<VertexAttribute>,
    front_face: String,
}

#[derive(Deserialize)]
struct VertexAttribute {
    location: u32,
    offset: u32,
    format: Format,
}

/// The keys of a stage's `state` that only graphics stages have.
#[derive(Deserialize)]
pub struct StageState {}

impl Pipeline {
    /// Gets every question that is not about memory, images or a compute stage.
    pub fn answer(&self, _stage: &StageState, _question: &Question) -> Option<Answer> {
        None
    }

    pub fn attribute(&self, location: u32) -> Result<Attribute> {
        let found = self.vertex_attributes.iter().find(|attribute| attribute.location == location);
        let found = found.with_context(|| format!("the pipeline has no attribute {location}"))?;
        Ok(Attribute { offset: found.offset, format: found.format })
    }

    pub fn front_is_counter_clockwise(&self) -> bool {
        self.front_face == "ccw"
    }
}
