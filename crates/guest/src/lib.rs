//! The vocabulary that shaderd's daemon, translators and clients share.
//!
//! A [`Request`] is a program of [`Shader`]s with [`Fact`]s about guest state, a [`Host`] and a
//! [`Layout`]. Each shader becomes [`Module`]s, or meets a [`Refusal`]. Either way the outcome is
//! valid wherever its [`Dependency`] list holds.

mod dependency;
mod expression;
mod fact;
mod failure;
mod host;
mod layout;
pub mod link;
mod pipeline;
mod program;
pub mod rdna2;
mod recipe;
mod resource;

pub use dependency::{Context, Dependency, Match, Recorder};
pub use expression::{EvaluationError, Expression, GuestState, InvalidExpression, Node, Operator};
pub use fact::{Answer, Fact, Question, Setting};
pub use failure::{Failure, FailureKind, Refusal};
pub use host::{Feature, Features, Host, SpirvVersion, SubgroupSizes};
pub use layout::{BindPoint, BindingRange, Layout};
pub use link::Attributes;
pub use pipeline::{Capture, Comparison, TessDomain, TessOutput, TessSpacing, Topology};
pub use program::{Digest, Guest, Identity, InvalidRequest, Request, Shader, Stage, limits};
pub use recipe::{
    Binding, ColorOutput, Count, Descriptor, Module, PrivateWord, Recipe, RuntimeValue, Semantic,
    VertexInput,
};
pub use resource::{
    BufferShape, Class, Dimension, HeapView, ImageShape, Scalar, Slot, Source, TexelFormat,
};
