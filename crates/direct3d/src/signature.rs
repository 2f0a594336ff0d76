//! Signatures: the semantic and type of each input and output register.

use std::ffi::CStr;
use std::fmt::Write;

use shaderd_guest::{Failure, Scalar};
use strum::FromRepr;

use super::container::word;

/// Four components in each of 32 registers of four streams, and the values that have no register.
const MAX_ELEMENTS: u32 = 544;
const MAX_NAME_BYTES: usize = 256;

/// A value that the pipeline itself makes or takes. Signatures and declarations agree on these,
/// but not on the numbers of tessellation factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u32)]
pub enum SystemValue {
    Position = 1,
    ClipDistance,
    CullDistance,
    RenderTargetArrayIndex,
    ViewportArrayIndex,
    VertexId,
    PrimitiveId,
    InstanceId,
    IsFrontFace,
    SampleIndex,
    ShadingRate = 24,
}

/// The components in a mask, lowest first.
#[inline]
pub fn components(mask: u8) -> impl Iterator<Item = usize> {
    let mut rest = mask & 0xf;
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(rest)?.trailing_zeros();
        rest &= rest - 1;
        Some(lowest as usize & 3)
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    pub name: &'a [u8],
    pub semantic_index: u32,
    pub scalar: Scalar,
    pub system: Option<SystemValue>,
    pub stream: u32,
    /// `u32::MAX` for depth, coverage and the like.
    pub register: u32,
    pub mask: u8,
}

/// A signature chunk, not yet read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signature<'a> {
    tag: [u8; 4],
    body: &'a [u8],
    offset: u32,
}

impl<'a> Signature<'a> {
    pub(super) fn new(tag: [u8; 4], body: &'a [u8], offset: u32) -> Self {
        Self { tag, body, offset }
    }

    pub fn elements(&self) -> Result<Vec<Element<'a>>, Failure> {
        let count = word(self.body, 0).unwrap_or(0);
        if count > MAX_ELEMENTS {
            let message = format!("a signature has more than {MAX_ELEMENTS} elements");
            return Err(Failure::malformed(message).at(self.offset));
        }
        let damaged = |index| {
            Failure::malformed(format!("element {index} of a signature is damaged")).at(self.offset)
        };
        (0..count as usize).map(|index| self.element(index).ok_or_else(|| damaged(index))).collect()
    }

    pub(crate) fn list(&self, kind: &str) -> Result<String, Failure> {
        let mut text = String::new();
        for element in self.elements()? {
            let (name, index) = (element.name.escape_ascii(), element.semantic_index);
            _ = write!(text, "// {kind} {name}{index}: {}", element.scalar);
            if element.register != u32::MAX {
                _ = write!(text, ", register {}.", element.register);
                text.extend(components(element.mask).map(|at| ['x', 'y', 'z', 'w'][at]));
            }
            if element.stream != 0 {
                _ = write!(text, " of stream {}", element.stream);
            }
            text.push('\n');
        }
        Ok(text)
    }

    fn element(&self, index: usize) -> Option<Element<'a>> {
        // Later versions put a stream before the common fields, and a precision after them.
        let (stride, skip) = match self.tag[3] {
            b'1' => (32, 4),
            b'5' => (28, 4),
            _ => (24, 0),
        };
        let record = self.body.get(word(self.body, 4)? as usize..)?.get(index * stride..)?;
        let (stream, record) = (if skip == 0 { 0 } else { word(record, 0)? }, record.get(skip..)?);
        let name = self.body.get(word(record, 0)? as usize..)?;
        let name = CStr::from_bytes_until_nul(&name[..name.len().min(MAX_NAME_BYTES + 1)]).ok()?;
        Some(Element {
            name: name.to_bytes(),
            semantic_index: word(record, 4)?,
            system: SystemValue::from_repr(word(record, 8)?),
            stream,
            scalar: match word(record, 12)? {
                1 => Scalar::Uint,
                2 => Scalar::Sint,
                _ => Scalar::Float,
            },
            register: word(record, 16)?,
            mask: word(record, 20)? as u8 & 0xf,
        })
    }
}
