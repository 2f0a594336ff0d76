//! Direct3D's vertex attributes, which go by their semantics.

use anyhow::{Context, Result};
use serde::Deserialize;
use shaderd_guest::VertexInput;

use super::Attribute;
use crate::corpus::Format;

#[derive(Deserialize)]
pub struct InputElement {
    semantic: String,
    index: u32,
    offset: u32,
    format: Format,
}

pub fn find_attribute(layout: &[InputElement], input: &VertexInput) -> Result<Attribute> {
    let semantic = input.semantic.as_ref().context("the recipe names no semantic")?;
    let element = layout.iter().find(|element| {
        element.index == semantic.index && element.semantic.eq_ignore_ascii_case(&semantic.name)
    });
    let &InputElement { offset, format, .. } = element
        .with_context(|| format!("the input layout lacks {}{}", semantic.name, semantic.index))?;
    Ok(Attribute { offset, format })
}
