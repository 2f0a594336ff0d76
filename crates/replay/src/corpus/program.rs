//! What to run, and what must come of it.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::{read, read_json};

#[derive(Debug, Deserialize)]
pub struct Program {
    #[serde(flatten)]
    pub work: Work,
    /// The buffer or image that holds the result.
    pub result: String,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(flatten)]
    rule: Rule,
    #[serde(skip)]
    expected: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    Compute { groups: [u32; 3] },
    Graphics { vertices: u32, instances: u32, topology: Topology },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    Points,
    Triangles,
    TrianglesAdjacency,
    /// Of three control points.
    Patches,
}

/// When a word of the result is right.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "compare", rename_all = "snake_case")]
enum Rule {
    U32,
    F32 { abs: f64, rel: f64 },
}

impl Program {
    pub fn load(directory: &Path) -> Result<Self> {
        let program = read_json(&directory.join("program.json"))?;
        Ok(Self { expected: read(&directory.join("expected.bin"))?, ..program })
    }

    /// How `actual` differs from the expected result, if it does.
    pub fn mismatch(&self, actual: &[u8]) -> Option<String> {
        self.rule.mismatch(&self.expected, actual)
    }
}

impl Rule {
    fn mismatch(self, expected: &[u8], actual: &[u8]) -> Option<String> {
        if expected.len() != actual.len() {
            return Some(format!("expected {} bytes, got {}", expected.len(), actual.len()));
        }
        let pairs = words(expected).zip(words(actual)).enumerate();
        let mut wrong = pairs.filter(|&(_, (want, got))| !self.accepts(want, got));
        let (index, (want, got)) = wrong.next()?;
        let (want, got) = (self.show(want), self.show(got));
        let (count, total) = (1 + wrong.count(), expected.len() / 4);
        Some(format!("word {index}: expected {want}, got {got} ({count} of {total} words differ)"))
    }

    fn accepts(self, want: u32, got: u32) -> bool {
        match self {
            Self::U32 => want == got,
            Self::F32 { abs, rel } => {
                let [want, got] = [want, got].map(|bits| f64::from(f32::from_bits(bits)));
                (got - want).abs() <= abs + rel * want.abs()
            }
        }
    }

    fn show(self, word: u32) -> String {
        match self {
            Self::U32 => format!("{word:#010x}"),
            Self::F32 { .. } => format!("{:?}", f32::from_bits(word)),
        }
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatch(rule: Rule, expected: &[f32], actual: &[f32]) -> Option<String> {
        let bytes =
            |floats: &[f32]| floats.iter().flat_map(|f| f.to_le_bytes()).collect::<Vec<_>>();
        rule.mismatch(&bytes(expected), &bytes(actual))
    }

    #[test]
    fn exact_words_must_be_identical() {
        assert_eq!(mismatch(Rule::U32, &[1.0, f32::NAN], &[1.0, f32::NAN]), None);
        assert_eq!(
            mismatch(Rule::U32, &[1.0, 0.0, 2.0], &[1.0, -0.0, 3.0]).unwrap(),
            "word 1: expected 0x00000000, got 0x80000000 (2 of 3 words differ)"
        );
        assert_eq!(mismatch(Rule::U32, &[1.0], &[]).unwrap(), "expected 4 bytes, got 0");
    }

    #[test]
    fn floats_have_a_tolerance_that_no_nan_meets() {
        let rule = Rule::F32 { abs: 0.5, rel: 0.25 };
        assert_eq!(mismatch(rule, &[0.0, 0.0, -8.0], &[-0.0, 0.5, -10.5]), None);
        assert!(mismatch(rule, &[-8.0], &[-10.6]).is_some());
        assert_eq!(
            mismatch(rule, &[1.0], &[f32::NAN]).unwrap(),
            "word 0: expected 1.0, got NaN (1 of 1 words differ)"
        );
    }
}
