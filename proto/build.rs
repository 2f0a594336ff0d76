//! Generates the Rust form of `shaderd/v1`, without protoc.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost_types::field_descriptor_proto::Type;

/// Fields that Rust sees as `Bytes`. A nested message and a byte string are the same on the wire,
/// so the daemon serves these as it stored them, and other clients see types.
const KEPT_ENCODED: [(&str, &str); 4] = [
    ("StageOutput", "modules"),
    ("StageOutput", "dependencies"),
    ("CollectionBatch", "programs"),
    ("BlobBatch", "programs"),
];

/// Messages that commands print as JSON.
const REPORTED: &[&str] = &[
    "CollectionSummary",
    "CompactResponse",
    "CompareResponse",
    "Contents",
    "GcResponse",
    "ImportResponse",
    "Latency",
    "PullResponse",
    "PushResponse",
    "RemoteCollection",
    "RemoteStats",
    "RemoveResponse",
    "StatsResponse",
    "VerifyResponse",
    "VersionSize",
];

/// These files import the rest.
const ROOTS: [&str; 6] = ["service", "collections", "blobs", "admin", "archive", "remote"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaderd");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(ROOTS.map(|name| format!("shaderd/v1/{name}.proto")))?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut descriptors = compiler.file_descriptor_set();
    for message in descriptors.file.iter_mut().flat_map(|file| &mut file.message_type) {
        for field in &mut message.field {
            if KEPT_ENCODED.contains(&(message.name.as_deref().unwrap_or_default(), field.name())) {
                field.set_type(Type::Bytes);
                field.type_name = None;
            }
        }
    }

    let builder = tonic_prost_build::configure().bytes(".").build_transport(false);
    let with_json = REPORTED.iter().fold(builder, |builder, name| {
        builder.type_attribute(format!(".shaderd.v1.{name}"), "#[derive(serde::Serialize)]")
    });
    with_json
        .field_attribute(".shaderd.v1.ImportResponse.contents", "#[serde(flatten)]")
        .field_attribute(
            ".shaderd.v1.VersionSize.guest",
            r#"#[serde(serialize_with = "crate::convert::guest_name")]"#,
        )
        .compile_fds(descriptors)?;
    Ok(())
}
