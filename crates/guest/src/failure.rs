//! Why a shader has no translation.

use std::fmt;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::{Feature, Question};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The code breaks its format's rules.
    #[strum(serialize = "malformed")]
    Malformed,
    /// The code may be sound, but shaderd or the host cannot do what it asks.
    #[strum(serialize = "unsupported")]
    Unsupported,
    /// The shader is past one of the stated limits.
    #[strum(serialize = "over a limit")]
    Limit,
    /// A fault in shaderd.
    #[strum(serialize = "internal error")]
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// Bytes from the start of the shader's code to the fault.
    pub offset: Option<u32>,
    /// The mnemonic of the instruction at fault.
    pub instruction: Option<String>,
    /// The host feature for want of which the shader is unsupported.
    pub missing_feature: Option<Feature>,
}

impl Failure {
    #[cold]
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            offset: None,
            instruction: None,
            missing_feature: None,
        }
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Malformed, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Unsupported, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Limit, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Internal, message)
    }

    pub fn missing(feature: Feature) -> Self {
        let failure = Self::unsupported(format!("the host lacks the feature {feature}"));
        Self { missing_feature: Some(feature), ..failure }
    }

    #[must_use]
    pub fn at(self, offset: u32) -> Self {
        Self { offset: Some(offset), ..self }
    }

    #[must_use]
    pub fn in_instruction(self, mnemonic: &str) -> Self {
        Self { instruction: Some(mnemonic.to_owned()), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        match (&self.instruction, self.offset) {
            (Some(instruction), Some(offset)) => {
                write!(f, " ({instruction} at offset {offset:#x})")
            }
            (Some(instruction), None) => write!(f, " ({instruction})"),
            (None, Some(offset)) => write!(f, " (at offset {offset:#x})"),
            (None, None) => Ok(()),
        }
    }
}

impl std::error::Error for Failure {}

/// The two outcomes of a translation that are not SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Answer these, and ask again.
    #[error("needs {}", .0.iter().map(Question::to_string).collect::<Vec<_>>().join(", "))]
    Needs(Vec<Question>),
    #[error(transparent)]
    Failed(#[from] Failure),
}
