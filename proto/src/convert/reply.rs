use bytes::Bytes;
use prost::Message;
use shaderd_guest::{Attributes, Dependency, Failure, Feature, Identity, Module, Stage};

use super::enums::{Numbered, all_features, feature_numbers, known_features, named, unknown};
use super::{InvalidField, Result, digest, each, field, repeated, repeated_with, required};
use crate::v1::{self, dependency::Kind, reply::Outcome};
use crate::{Reply, StageFailure, StageOutput, StageQuestions};

/// An encoded `ModuleList`, ready to store and to serve as [`v1::StageOutput::modules`].
pub fn encode_modules(modules: &[Module]) -> Bytes {
    v1::ModuleList { modules: each(modules) }.encode_to_vec().into()
}

/// The modules' SPIR-V shares the memory of `encoded`.
pub fn decode_modules(encoded: Bytes) -> Result<Vec<Module>> {
    repeated("modules", v1::ModuleList::decode(encoded).map_err(InvalidField::new)?.modules)
}

/// An encoded `DependencyList`, ready to store and to serve as [`v1::StageOutput::dependencies`].
pub fn encode_dependencies(dependencies: &[Dependency]) -> Bytes {
    v1::DependencyList { dependencies: each(dependencies) }.encode_to_vec().into()
}

pub fn decode_dependencies(encoded: &[u8]) -> Result<Vec<Dependency>> {
    let list = v1::DependencyList::decode(encoded).map_err(InvalidField::new)?;
    repeated("dependencies", list.dependencies)
}

impl v1::Reply {
    pub fn done(stages: Vec<v1::StageOutput>) -> Self {
        Self { outcome: Some(Outcome::Done(v1::Done { stages })) }
    }

    pub fn needs(stages: &[StageQuestions]) -> Self {
        Self { outcome: Some(Outcome::Needs(v1::Needs { stages: each(stages) })) }
    }

    pub fn failed(stage: Stage, failure: &Failure) -> Self {
        let failed = v1::Failed { stage: stage.number(), failure: Some(failure.into()) };
        Self { outcome: Some(Outcome::Failed(failed)) }
    }

    pub fn miss(stages: &[Stage]) -> Self {
        let stages = stages.iter().map(|stage| stage.number()).collect();
        Self { outcome: Some(Outcome::Miss(v1::Miss { stages })) }
    }
}

impl TryFrom<v1::Reply> for Reply {
    type Error = InvalidField;

    fn try_from(reply: v1::Reply) -> Result<Self> {
        Ok(match reply.outcome.ok_or_else(|| InvalidField::missing().within("outcome"))? {
            Outcome::Done(done) => Self::Done(repeated("done.stages", done.stages)?),
            Outcome::Needs(needs) => Self::Needs(repeated("needs.stages", needs.stages)?),
            Outcome::Failed(failed) => Self::Failed(StageFailure {
                stage: named("failed.stage", failed.stage)?,
                failure: required("failed.failure", failed.failure)?,
            }),
            Outcome::Miss(miss) => {
                let stage = |number| Stage::from_number(number).ok_or_else(|| unknown(number));
                Self::Miss(repeated_with("miss.stages", miss.stages, stage)?)
            }
        })
    }
}

impl v1::StageOutput {
    /// An output that still lacks its `modules` and `dependencies`.
    pub fn new(stage: Stage, identity: Identity, hit: bool) -> Self {
        Self {
            stage: stage.number(),
            digest: Bytes::copy_from_slice(&identity.digest.0),
            extent: identity.extent,
            hit,
            ..Self::default()
        }
    }
}

impl TryFrom<v1::StageOutput> for StageOutput {
    type Error = InvalidField;

    fn try_from(output: v1::StageOutput) -> Result<Self> {
        Ok(Self {
            stage: named("stage", output.stage)?,
            identity: Identity { digest: digest(&output.digest)?, extent: output.extent },
            hit: output.hit,
            modules: decode_modules(output.modules).map_err(|error| error.within("modules"))?,
            dependencies: decode_dependencies(&output.dependencies)
                .map_err(|error| error.within("dependencies"))?,
        })
    }
}

impl From<&StageQuestions> for v1::StageQuestions {
    fn from(StageQuestions { stage, questions }: &StageQuestions) -> Self {
        Self { stage: stage.number(), questions: each(questions) }
    }
}

impl TryFrom<v1::StageQuestions> for StageQuestions {
    type Error = InvalidField;

    fn try_from(v1::StageQuestions { stage, questions }: v1::StageQuestions) -> Result<Self> {
        Ok(Self { stage: named("stage", stage)?, questions: repeated("questions", questions)? })
    }
}

impl From<&Dependency> for v1::Dependency {
    fn from(dependency: &Dependency) -> Self {
        let kind = match dependency {
            Dependency::Fact(fact) => Kind::Fact(fact.into()),
            Dependency::Assumed(fact) => Kind::Assumed(fact.into()),
            Dependency::DefaultLayout => Kind::DefaultLayout(true),
            &Dependency::Features { present, absent } => Kind::Features(v1::FeatureDependency {
                present: feature_numbers(present),
                absent: feature_numbers(absent),
            }),
            &Dependency::SubgroupSizes(sizes) => Kind::SubgroupSizes(sizes.into()),
            Dependency::Binding { slot, at } => Kind::Binding(v1::BindingDependency {
                slot: Some(slot.into()),
                at: at.map(Into::into),
            }),
            &Dependency::Code { length, digest } => {
                Kind::Code(v1::CodeDependency { length, digest: Bytes::copy_from_slice(&digest.0) })
            }
            Dependency::Inputs { read, written } => Kind::Inputs(v1::InputsDependency {
                read: read.0.to_vec(),
                written: written.0.to_vec(),
            }),
            &Dependency::FeedsRasteriser(feeds) => Kind::FeedsRasteriser(feeds),
            &Dependency::VertexA(identity) => Kind::VertexA(identity.into()),
            &Dependency::FragmentStage(identity) => Kind::FragmentStage(identity.into()),
            &Dependency::PrivateDataOffset(offset) => Kind::PrivateDataOffset(offset),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Dependency> for Dependency {
    type Error = InvalidField;

    fn try_from(dependency: v1::Dependency) -> Result<Self> {
        Ok(match dependency.kind.ok_or_else(InvalidField::missing)? {
            Kind::Fact(fact) => Self::Fact(field("fact", fact)?),
            Kind::Assumed(fact) => Self::Assumed(field("assumed", fact)?),
            Kind::DefaultLayout(_) => Self::DefaultLayout,
            Kind::Features(features) => Self::Features {
                present: all_features("features.present", &features.present)?,
                absent: known_features(&features.absent),
            },
            Kind::SubgroupSizes(sizes) => Self::SubgroupSizes(sizes.into()),
            Kind::Binding(binding) => Self::Binding {
                slot: required("binding.slot", binding.slot)?,
                at: binding.at.map(Into::into),
            },
            Kind::Code(code) => Self::Code { length: code.length, digest: digest(&code.digest)? },
            Kind::Inputs(inputs) => Self::Inputs {
                read: attributes("inputs.read", &inputs.read)?,
                written: attributes("inputs.written", &inputs.written)?,
            },
            Kind::FeedsRasteriser(feeds) => Self::FeedsRasteriser(feeds),
            Kind::VertexA(stage) => Self::VertexA(identity(stage)?),
            Kind::FragmentStage(stage) => Self::FragmentStage(identity(stage)?),
            Kind::PrivateDataOffset(offset) => Self::PrivateDataOffset(offset),
        })
    }
}

fn attributes(name: &str, words: &[u32]) -> Result<Attributes> {
    let wrong_length = |_| InvalidField::new(format!("{} words, not 12", words.len())).within(name);
    words.try_into().map(Attributes).map_err(wrong_length)
}

impl From<&Failure> for v1::Failure {
    fn from(failure: &Failure) -> Self {
        Self {
            kind: failure.kind.number(),
            message: failure.message.clone(),
            offset: failure.offset,
            instruction: failure.instruction.clone(),
            missing_feature: failure.missing_feature.map(Feature::number),
        }
    }
}

impl TryFrom<v1::Failure> for Failure {
    type Error = InvalidField;

    fn try_from(failure: v1::Failure) -> Result<Self> {
        Ok(Self {
            kind: named("kind", failure.kind)?,
            message: failure.message,
            offset: failure.offset,
            instruction: failure.instruction,
            // A feature newer than this build is still named in the message.
            missing_feature: failure.missing_feature.and_then(Feature::from_number),
        })
    }
}

impl From<Option<Identity>> for v1::StageDependency {
    fn from(identity: Option<Identity>) -> Self {
        let code = |Identity { digest, extent }| v1::CodeDependency {
            length: extent,
            digest: Bytes::copy_from_slice(&digest.0),
        };
        Self { code: identity.map(code) }
    }
}

fn identity(stage: v1::StageDependency) -> Result<Option<Identity>> {
    let Some(code) = stage.code else { return Ok(None) };
    Ok(Some(Identity { digest: digest(&code.digest)?, extent: code.length }))
}
