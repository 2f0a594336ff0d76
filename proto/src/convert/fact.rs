use shaderd_guest::{Answer, BufferShape, Capture, Fact, Question};

use super::enums::{Numbered, named};
use super::{InvalidField, Result, each, field, required};
use crate::v1::{self, answer, question};

impl From<&Fact> for v1::Fact {
    fn from(Fact { question, answer, guessed }: &Fact) -> Self {
        Self { question: Some(question.into()), answer: Some(answer.into()), guessed: *guessed }
    }
}

impl TryFrom<v1::Fact> for Fact {
    type Error = InvalidField;

    fn try_from(fact: v1::Fact) -> Result<Self> {
        Ok(Self {
            question: required("question", fact.question)?,
            answer: required("answer", fact.answer)?,
            guessed: fact.guessed,
        })
    }
}

impl From<&Question> for v1::Question {
    fn from(question: &Question) -> Self {
        use question::Kind;
        let kind = match question {
            &Question::Code { length } => Kind::Code(v1::CodeQuestion { length }),
            &Question::ConstantWords { slot, offset, count } => {
                Kind::ConstantWords(v1::ConstantWords { slot, offset, count })
            }
            Question::Image(source) => Kind::Image(source.into()),
            Question::Format(source) => Kind::Format(source.into()),
            Question::Shadow(source) => Kind::Shadow(source.into()),
            Question::Normalized(source) => Kind::Normalized(source.into()),
            Question::Setting(setting) => Kind::Setting(setting.number()),
            &Question::AttributeType(location) => Kind::AttributeType(location),
            &Question::TargetType(location) => Kind::TargetType(location),
            Question::Captures => Kind::Captures(v1::CapturesQuestion {}),
            Question::Buffer(source) => Kind::Buffer(source.into()),
            Question::BufferFormat(source) => Kind::BufferFormat(source.into()),
            Question::Swizzle(source) => Kind::Swizzle(source.into()),
            &Question::Interpolator(number) => Kind::Interpolator(number),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Question> for Question {
    type Error = InvalidField;

    fn try_from(question: v1::Question) -> Result<Self> {
        use question::Kind;
        Ok(match question.kind.ok_or_else(InvalidField::missing)? {
            Kind::Code(v1::CodeQuestion { length }) => Self::Code { length },
            Kind::ConstantWords(v1::ConstantWords { slot, offset, count }) => {
                Self::ConstantWords { slot, offset, count }
            }
            Kind::Image(source) => Self::Image(field("image", source)?),
            Kind::Format(source) => Self::Format(field("format", source)?),
            Kind::Shadow(source) => Self::Shadow(field("shadow", source)?),
            Kind::Normalized(source) => Self::Normalized(field("normalized", source)?),
            Kind::Setting(setting) => Self::Setting(named("setting", setting)?),
            Kind::AttributeType(location) => Self::AttributeType(location),
            Kind::TargetType(location) => Self::TargetType(location),
            Kind::Captures(_) => Self::Captures,
            Kind::Buffer(source) => Self::Buffer(field("buffer", source)?),
            Kind::BufferFormat(source) => Self::BufferFormat(field("buffer_format", source)?),
            Kind::Swizzle(source) => Self::Swizzle(field("swizzle", source)?),
            Kind::Interpolator(number) => Self::Interpolator(number),
        })
    }
}

impl From<&Capture> for v1::Capture {
    fn from(&Capture { attribute, stream, buffer, offset, stride }: &Capture) -> Self {
        Self { attribute, stream, buffer, offset, stride }
    }
}

impl From<v1::Capture> for Capture {
    fn from(v1::Capture { attribute, stream, buffer, offset, stride }: v1::Capture) -> Self {
        Self { attribute, stream, buffer, offset, stride }
    }
}

impl From<&Answer> for v1::Answer {
    fn from(answer: &Answer) -> Self {
        use answer::Kind;
        let kind = match answer {
            Answer::Words(words) => Kind::Words(v1::Words { words: words.clone() }),
            &Answer::Flag(flag) => Kind::Flag(flag),
            Answer::Scalar(scalar) => Kind::Scalar(scalar.number()),
            Answer::Captures(captures) => Kind::Captures(v1::Captures { captures: each(captures) }),
            Answer::Image(shape) => Kind::Image(shape.into()),
            Answer::Format(format) => Kind::Format(format.number()),
            &Answer::Buffer(BufferShape { stride, mode }) => {
                Kind::Buffer(v1::BufferShape { stride, mode })
            }
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Answer> for Answer {
    type Error = InvalidField;

    fn try_from(answer: v1::Answer) -> Result<Self> {
        use answer::Kind;
        Ok(match answer.kind.ok_or_else(InvalidField::missing)? {
            Kind::Words(v1::Words { words }) => Self::Words(words),
            Kind::Flag(flag) => Self::Flag(flag),
            Kind::Scalar(scalar) => Self::Scalar(named("scalar", scalar)?),
            Kind::Captures(list) => {
                Self::Captures(list.captures.into_iter().map(Into::into).collect())
            }
            Kind::Image(shape) => Self::Image(field("image", shape)?),
            Kind::Format(format) => Self::Format(named("format", format)?),
            Kind::Buffer(v1::BufferShape { stride, mode }) => {
                Self::Buffer(BufferShape { stride, mode })
            }
        })
    }
}
