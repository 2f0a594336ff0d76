//! Conversions between the messages and the shared vocabulary.

mod blob;
mod collection;
mod enums;
mod expression;
mod fact;
mod host;
mod recipe;
mod reply;
mod request;
mod resource;

use std::fmt::Display;
use std::ops::RangeInclusive;

use shaderd_guest::Digest;

pub use collection::check_membership;
pub use reply::{decode_dependencies, decode_modules, encode_dependencies, encode_modules};

/// A message is well-formed protobuf, but one of its fields makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{problem}", if path.is_empty() { "" } else { ": " })]
pub struct InvalidField {
    /// Such as `shaders[1].facts[0].answer`. Empty if the message as a whole is at fault.
    pub path: String,
    pub problem: String,
}

type Result<T> = std::result::Result<T, InvalidField>;

impl InvalidField {
    #[cold]
    fn new(problem: impl Display) -> Self {
        Self { path: String::new(), problem: problem.to_string() }
    }

    fn missing() -> Self {
        Self::new("missing, or of a kind that this build does not know")
    }

    #[cold]
    fn within(mut self, field: impl Display) -> Self {
        let separator = if self.path.is_empty() { "" } else { "." };
        self.path = format!("{field}{separator}{}", self.path);
        self
    }
}

impl From<InvalidField> for tonic::Status {
    fn from(error: InvalidField) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

fn field<W, T: TryFrom<W, Error = InvalidField>>(name: &str, value: W) -> Result<T> {
    T::try_from(value).map_err(|error| error.within(name))
}

fn required<W, T: TryFrom<W, Error = InvalidField>>(name: &str, value: Option<W>) -> Result<T> {
    field(name, value.ok_or_else(|| InvalidField::missing().within(name))?)
}

fn repeated<W, T: TryFrom<W, Error = InvalidField>>(name: &str, values: Vec<W>) -> Result<Vec<T>> {
    repeated_with(name, values, T::try_from)
}

fn repeated_with<W, T>(
    name: &str,
    values: Vec<W>,
    mut convert: impl FnMut(W) -> Result<T>,
) -> Result<Vec<T>> {
    let mut converted = Vec::with_capacity(values.len());
    for (index, value) in values.into_iter().enumerate() {
        converted.push(convert(value).map_err(|e| e.within(format_args!("{name}[{index}]")))?);
    }
    Ok(converted)
}

fn each<'a, T, W: From<&'a T>>(values: &'a [T]) -> Vec<W> {
    values.iter().map(W::from).collect()
}

fn check_length(name: &str, bytes: usize, allowed: RangeInclusive<usize>) -> Result<()> {
    let (least, most) = (allowed.start(), allowed.end());
    let wrong = || InvalidField::new(format!("{bytes} bytes, not {least} to {most}")).within(name);
    allowed.contains(&bytes).then_some(()).ok_or_else(wrong)
}

fn digest(bytes: &[u8]) -> Result<Digest> {
    let wrong_length = |_| InvalidField::new(format!("{} bytes, not 32", bytes.len()));
    bytes.try_into().map(Digest).map_err(|error| wrong_length(error).within("digest"))
}

/// Writes a guest's number as its name, or as null if this build does not know it.
pub(crate) fn guest_name<S: serde::Serializer>(
    number: &i32,
    to: S,
) -> std::result::Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&enums::named::<shaderd_guest::Guest>("guest", *number).ok(), to)
}
