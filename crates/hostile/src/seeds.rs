//! Sound input for each target, made from the corpus.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use prost::Message;
use shaderd_guest::{BindPoint, BindingRange, Class, Guest, Layout, Shader, Slot, Stage};
use shaderd_proto::{Lookup, encode_dependencies, encode_modules, v1};
use strum::VariantArray;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::checks::dump::{self, Files};
use crate::checks::{pack, shader};
use crate::rewrite::with_byte_fields;
use crate::{Target, large, settle};

/// A longer shader takes longer, and reaches little that the short ones do not.
const MAX_CODE_BYTES: usize = 3000;

pub fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus")
}

impl Target {
    pub fn seeds(self) -> Vec<Vec<u8>> {
        let (guest, toolchains): (_, &[_]) = match self {
            Self::Dxbc => (Guest::D3d, &["fxc5", "fxc51"]),
            Self::D3d9 => (Guest::D3d, &["fxc3"]),
            Self::Dxil => (Guest::D3d, &["dxc"]),
            Self::Maxwell => (Guest::Maxwell, &["uam", "nvrtc"]),
            Self::Rdna2 => (Guest::Rdna2, &["aco", "aco64", "llvm"]),
            Self::Dumps => return dumps().iter().map(dump::input).collect(),
            Self::Request => return requests(),
            Self::Pack => return vec![pack::seed()],
        };
        let mut seeds = Vec::from_iter(toolchains.iter().flat_map(|name| shaders(guest, name)));
        if self == Self::Dxil {
            let samples = files(&corpus().join("dxil")).into_iter().map(|(_, code)| code);
            seeds.extend(samples.filter(|code| code.starts_with(b"DXBC")).map(|code| {
                shader::input(0, &Shader::new(guest, Stage::Compute, without_notes(&code)), None)
            }));
            let rewritten = |seed: &Vec<u8>| {
                let (header, code) = seed.split_at(shader::HEADER_BYTES);
                Some([header, &with_byte_fields(code)?].concat())
                    .filter(|_| header.ends_with(&[0; 2]))
            };
            seeds.extend(Vec::from_iter(seeds.iter().filter_map(rewritten)));
        }
        seeds
    }
}

/// In order of path, which is relative to `folder`.
pub fn files(folder: &Path) -> Files {
    let root = [folder.to_owned()];
    let paths: BTreeSet<_> = shaderd_dumps::walk(&root).map(Result::unwrap).collect();
    let file =
        |path: &PathBuf| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap());
    paths.iter().map(file).collect()
}

/// Each shader once. The first is in the usual state, and each next has another seed for it.
fn shaders(guest: Guest, toolchain: &str) -> Vec<Vec<u8>> {
    let stage_of = |(path, code): (PathBuf, Vec<u8>)| {
        let stage = path.file_name()?.to_str()?.strip_suffix(".bin")?.parse().ok()?;
        let case = path.parent()?.to_owned();
        let code =
            if code.starts_with(b"DXBC") { without_notes(&code) } else { without_comments(&code) };
        (code.len() <= MAX_CODE_BYTES).then(|| (case, Shader::new(guest, stage, code)))
    };
    let files = files(&corpus().join("guests").join(toolchain));
    let all: Vec<_> = files.into_iter().filter_map(stage_of).collect();
    let mut seen = BTreeSet::new();
    let distinct = all.iter().filter(|(_, shader)| seen.insert(shader.code.clone()));
    let input = |(number, (case, own)): (u32, &(PathBuf, Shader))| {
        let linked = all.iter().filter(|(other, it)| other == case && it.stage != own.stage);
        let neighbour = linked.map(|(_, it)| it).find(|it| {
            it.is_read_by_neighbour(&[own.clone(), Shader::clone(it)]) && it.code.len() < 500
        });
        shader::input(number << 1 | u32::from(toolchain == "aco64"), own, neighbour)
    };
    (0..).zip(distinct).map(input).collect()
}

/// Leaves out the chunks of a container that only tools read.
fn without_notes(code: &[u8]) -> Vec<u8> {
    const NOTES: [&[u8]; 6] = [b"RDEF", b"STAT", b"HASH", b"ILDB", b"ILDN", b"PSV0"];
    let word = |offset| u32::from_le_bytes(*code[offset..].first_chunk().unwrap()) as usize;
    let starts = (0..word(28)).map(|index| word(32 + 4 * index));
    let chunks = starts.map(|start| &code[start..start + 8 + word(start + 4)]);
    let chunks = Vec::from_iter(chunks.filter(|chunk| !NOTES.contains(&&chunk[..4])));
    let (mut table, mut end) = (vec![0, chunks.len() as u32], 32 + 4 * chunks.len());
    for chunk in &chunks {
        table.push(end as u32);
        end += chunk.len();
    }
    table[0] = end as u32;
    [&code[..24], &large::bytes(&table), &chunks.concat()].concat()
}

/// They are most of a Direct3D 9 shader.
fn without_comments(code: &[u8]) -> Vec<u8> {
    let (version, mut rest) = code.split_at(4);
    while let (&[_, _, 0xfe | 0xff, 0xff], &[0xfe, 0xff, low, high, ..]) = (version, rest) {
        rest = &rest[4 + 4 * usize::from(u16::from_le_bytes([low, high]))..];
    }
    [version, rest].concat()
}

fn dumps() -> Vec<Files> {
    let sample = |name| files(&corpus().join("dumps").join(name));
    let each_alone = |name, step| sample(name).into_iter().step_by(step).map(|file| vec![file]);
    let [deflate, brotli] = ["ryujinx-cache/deflate", "ryujinx-cache/brotli"].map(sample);
    let mut dumped = sample("ryujinx-dump");
    dumped.retain(|(path, _)| path.ends_with("Shader0011.bin"));

    let archives = [CompressionMethod::Stored, CompressionMethod::Deflated].map(|method| {
        let inner = zip(method, &dumped);
        [zip(method, &deflate), zip(method, &inner), inner]
    });
    let ryujinx = [uncompressed(deflate.clone()), deflate[..2].to_vec(), brotli[..4].to_vec()];
    let loose = [("dksh", 3), ("yuzu-ash", 14), ("kyty", 10), ("dxvk/2.7", 10)];
    (ryujinx.into_iter().chain([deflate, dumped]))
        .chain(archives.into_iter().flatten())
        .chain(each_alone("yuzu-cache", 1))
        .chain(loose.into_iter().flat_map(|(name, step)| each_alone(name, step)))
        .collect()
}

/// Stores a Ryujinx cache's records, so that a changed byte is a changed field.
fn uncompressed(mut files: Files) -> Files {
    let [.., (_, data), (_, toc)] = &mut files[..] else { unreachable!() };
    let deflated = std::mem::take(data);
    for offset in toc[32..].as_chunks_mut().0 {
        let start = u64::from_le_bytes(*offset) as usize;
        *offset = (data.len() as u64).to_le_bytes();
        data.push(0);
        flate2::read::DeflateDecoder::new(&deflated[start + 1..]).read_to_end(data).unwrap();
    }
    files
}

pub fn zip(method: CompressionMethod, files: &Files) -> Files {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        let options = SimpleFileOptions::default().compression_method(method);
        writer.start_file(path.to_string_lossy(), options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    vec![("a.zip".into(), writer.finish().unwrap().into_inner())]
}

/// Lookups with all their facts, and what the daemon would store of their translations.
fn requests() -> Vec<Vec<u8>> {
    let mut messages = Vec::new();
    for (guest, toolchain) in [(Guest::D3d, "fxc3"), (Guest::Maxwell, "uam"), (Guest::Rdna2, "aco")]
    {
        let short = shaders(guest, toolchain).into_iter().filter(|input| input.len() < 1000);
        for (number, input) in short.step_by(3).enumerate() {
            let (mut request, mut state) = shader::parse(guest, &input).unwrap();
            let Ok(modules) = settle(&mut request, &mut state) else { continue };
            let shader = &request.shaders[0];
            let dependencies = shaderd_translate::translate(&request, shader).dependencies;
            if number % 2 == 0 {
                request.layout = layout(shader);
            } else if number % 8 == 1 {
                messages.push(encode_modules(&modules).into());
                messages.push(encode_dependencies(&dependencies).into());
            }
            let lookup = Lookup::new(request).in_collection("game").with_attachment("key", "1234");
            messages.push(v1::LookupRequest::from(&lookup).encode_to_vec());
        }
    }
    messages
}

fn layout(shader: &Shader) -> Layout {
    let range = |(set, &class)| BindingRange {
        stage: shader.stage,
        first: Slot::new(class, 0),
        count: 64,
        target: BindPoint { set, binding: 1 },
    };
    Layout { ranges: (0..).zip(Class::VARIANTS).map(range).collect(), private_data_offset: 16 }
}
