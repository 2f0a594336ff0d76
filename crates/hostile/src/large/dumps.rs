//! Dumps of any number of programs.

use std::path::PathBuf;

use shaderd_guest::{Guest, Shader};
use strum::{Display, EnumString, VariantArray};
use zip::CompressionMethod;

use super::{Language, Shape, bytes, shader};
use crate::checks::dump::Files;
use crate::{corpus, seeds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    Yuzu,
    /// Every other record is damaged, so that the reader has to search for the next.
    DamagedYuzu,
    /// The sample's programs, over and over.
    Ryujinx,
    /// Of Direct3D files.
    Zip,
}

pub fn dump(format: Format, programs: u32) -> Files {
    let distinct = |language| {
        let usual = shader(language, Shape::Chain, 20);
        (0..programs).map(move |number| numbered(&usual, number))
    };
    match format {
        Format::Yuzu | Format::DamagedYuzu => {
            let mut records =
                Vec::from_iter(distinct(Language::Maxwell).map(|it| yuzu_record(&it)));
            if format == Format::DamagedYuzu {
                records.iter_mut().step_by(2).for_each(|record| record[4] ^= 1);
            }
            vec![yuzu_cache(&records.concat())]
        }
        Format::Ryujinx => {
            let mut files = seeds::files(&corpus().join("dumps/ryujinx-cache/brotli"));
            let (_, toc) = files.iter_mut().find(|(path, _)| path.ends_with("shared.toc")).unwrap();
            let offsets = toc.split_off(32);
            toc.extend(offsets.iter().cycle().take(8 * programs as usize));
            files
        }
        Format::Zip => {
            let name = |(number, shader): (u32, Shader)| file(&number.to_string(), &shader);
            let files = (0..).zip(distinct(Language::Dxbc)).map(name).collect();
            seeds::zip(CompressionMethod::Deflated, &files)
        }
    }
}

/// Changes a word that is hashed and has no effect: the checksum, or a scheduling word.
fn numbered(shader: &Shader, number: u32) -> Shader {
    let mut code = shader.code.to_vec();
    code[4..8].copy_from_slice(&number.to_le_bytes());
    Shader { code: code.into(), ..shader.clone() }
}

/// The file in which an emulator of its guest would leave one of [`shader`]'s.
pub fn file(name: &str, shader: &Shader) -> (PathBuf, Vec<u8>) {
    match shader.guest {
        Guest::D3d | Guest::Dxil => (format!("{name}.dxbc").into(), shader.code.to_vec()),
        Guest::Maxwell => (format!("{name}.bin").into(), yuzu_cache(&yuzu_record(shader)).1),
        Guest::Rdna2 => (format!("{name}_new_shader_cs_0.bin").into(), shader.code.to_vec()),
    }
}

fn yuzu_cache(records: &[u8]) -> (PathBuf, Vec<u8>) {
    ("vulkan.bin".into(), [&b"yuzucach\x0b\0\0\0"[..], records].concat())
}

/// Of a compute shader, with 64 threads and no tables.
fn yuzu_record(shader: &Shader) -> Vec<u8> {
    let length = shader.code.len() as u32;
    let head = [1, length, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, length - 8, 0, 5];
    [bytes(&head), shader.code.to_vec(), bytes(&[64, 1, 1, 0]), vec![0; 24]].concat()
}
