//! Counting a message's fields before it is decoded. Two bytes of protobuf can stand for hundreds
//! in memory, so a limit on a message's length does not bound what decoding it takes.

use std::collections::HashMap;
use std::sync::LazyLock;

use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use prost_types::FileDescriptorSet;
use prost_types::field_descriptor_proto::Type;

/// In one message, at any depth.
pub const FIELDS: usize = 1 << 17;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the message has more than {FIELDS} fields")]
pub struct TooManyFields;

/// Types go by their full names, such as `.shaderd.v1.Fact`.
#[derive(Default)]
struct Schema {
    /// The type of each field that is a message, by the type that has it and its number.
    nested: HashMap<String, HashMap<u32, String>>,
    /// The type of each call's requests, by its path.
    requests: HashMap<String, String>,
}

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(shaderd_proto::FILE_DESCRIPTOR_SET);
    let mut schema = Schema::default();
    for file in files.expect("the build wrote it").file {
        let package = file.package();
        for message in &file.message_type {
            let fields = message.field.iter().filter(|field| field.r#type() == Type::Message);
            let types = fields.map(|field| (field.number() as u32, field.type_name().into()));
            schema.nested.insert(format!(".{package}.{}", message.name()), types.collect());
        }
        for service in &file.service {
            for call in &service.method {
                let path = format!("/{package}.{}/{}", service.name(), call.name());
                schema.requests.insert(path, call.input_type().into());
            }
        }
    }
    schema
});

pub fn request_type(path: &str) -> &'static str {
    SCHEMA.requests.get(path).map_or("", String::as_str)
}

/// It stops where the message is malformed, as decoding will.
pub fn count_fields(type_name: &str, message: &[u8]) -> Result<usize, TooManyFields> {
    let mut fields = 0;
    count(type_name, message, &mut fields);
    if fields > FIELDS { Err(TooManyFields) } else { Ok(fields) }
}

/// No type of the protocol contains itself, so the depth is bounded.
fn count(type_name: &str, mut message: &[u8], fields: &mut usize) -> Option<()> {
    let nested = SCHEMA.nested.get(type_name);
    while !message.is_empty() && *fields <= FIELDS {
        *fields += 1;
        let (number, wire_type) = decode_key(&mut message).ok()?;
        match nested.and_then(|types| types.get(&number)) {
            Some(inner) if wire_type == WireType::LengthDelimited => {
                let length = decode_varint(&mut message).ok()?.try_into().ok()?;
                count(inner, message.split_off(..length)?, fields)?;
            }
            _ => skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?,
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use shaderd_proto::v1;

    use super::*;

    #[test]
    fn nested_fields_count_and_code_that_looks_like_them_does_not() {
        let shader =
            |facts| v1::Shader { facts: vec![v1::Fact::default(); facts], ..<_>::default() };
        let count = |shader| {
            let request = v1::LookupRequest { shaders: vec![shader], ..<_>::default() };
            count_fields(request_type("/shaderd.v1.Shaderd/Lookup"), &request.encode_to_vec())
        };
        assert_eq!(count(shader(FIELDS - 1)), Ok(FIELDS));
        assert_eq!(count(shader(FIELDS)), Err(TooManyFields));
        let content = Some(v1::shader::Content::Code(shader(FIELDS).encode_to_vec().into()));
        assert_eq!(count(v1::Shader { content, ..shader(0) }), Ok(2));
    }

    #[test]
    fn every_nested_type_is_known_and_none_contains_itself() {
        fn descend(type_name: &str, depth: usize) {
            assert!(depth < 16, "{type_name}");
            SCHEMA.nested[type_name].values().for_each(|inner| descend(inner, depth + 1));
        }
        SCHEMA.nested.keys().for_each(|type_name| descend(type_name, 0));
    }
}
