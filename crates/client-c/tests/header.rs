//! Makes the header, and checks that the committed one is current. To rewrite it:
//!
//!     UPDATE_HEADER=1 cargo test -p shaderd-client-c

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use prost::Message;
use prost_types::{FileDescriptorProto, FileDescriptorSet};

/// The numbers of `FileDescriptorProto.enum_type` and `EnumDescriptorProto.value`.
const ENUM_TYPE: i32 = 5;
const VALUE: i32 = 2;

/// The crate knows these as plain numbers, since C may pass any. cbindgen gets them as enums.
fn enumerations(list: &str) -> String {
    let files = FileDescriptorSet::decode(shaderd_proto::FILE_DESCRIPTOR_SET).unwrap().file;
    let mut rust = String::new();
    for line in list.lines().map(str::trim).filter(|line| line.starts_with("shaderd_")) {
        let (c_name, rest) = line.split_once(':').unwrap();
        let proto_name = rest.split_once("= ").unwrap().1.trim_end_matches(',');
        let mut all =
            files.iter().flat_map(|file| (0..).zip(&file.enum_type).map(move |it| (file, it)));
        let (file, (index, found)) = all.find(|(_, (_, it))| it.name() == proto_name).unwrap();
        let about = comment(file, &[ENUM_TYPE, index]);
        writeln!(rust, "{about}#[repr(u32)] pub enum {c_name} {{").unwrap();
        for (position, value) in (0..).zip(&found.value) {
            let about = comment(file, &[ENUM_TYPE, index, VALUE, position]);
            writeln!(rust, "{about}SHADERD_{} = {},", value.name(), value.number()).unwrap();
        }
        rust += "}\n";
    }
    rust
}

fn comment(file: &FileDescriptorProto, path: &[i32]) -> String {
    let mut locations = file.source_code_info.iter().flat_map(|info| &info.location);
    let text = locations.find(|location| location.path == path).unwrap().leading_comments();
    text.lines().map(|line| format!("///{line}\n")).collect()
}

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = tempfile::tempdir().unwrap();
    let enums = scratch.path().join("enums.rs");
    fs::write(&enums, enumerations(include_str!("../src/enums.rs"))).unwrap();

    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(enums);
    let mut header = Vec::new();
    builder.with_src(root.join("src/lib.rs")).generate().unwrap().write(&mut header);

    let path = root.join("include/shaderd.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    let advice = "is out of date: run UPDATE_HEADER=1 cargo test -p shaderd-client-c";
    assert!(fs::read(&path).unwrap() == header, "{path:?} {advice}");
}
