//! The buffers and images that every program shares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Format, read, read_json};

#[derive(Debug)]
pub struct Inputs {
    pub buffers: BTreeMap<String, Vec<u8>>,
    pub images: BTreeMap<String, Image>,
    pub vertex_stride: u32,
}

#[derive(Debug, Deserialize)]
pub struct Image {
    #[serde(rename = "type", default)]
    pub kind: ImageKind,
    pub format: Format,
    pub width: u32,
    pub height: u32,
    #[serde(default = "one")]
    pub depth: u32,
    #[serde(default = "one")]
    pub layers: u32,
    #[serde(default = "one")]
    pub levels: u32,
    #[serde(skip, default = "one")]
    pub samples: u32,
    #[serde(skip)]
    pub usage: Usage,
    /// Only textures have one.
    pub sampler: Option<Sampler>,
    file: Option<PathBuf>,
    /// Level by level, tightly packed.
    #[serde(skip)]
    pub texels: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ImageKind {
    #[serde(rename = "1d")]
    Line,
    #[default]
    #[serde(rename = "2d", alias = "2d_array")]
    Flat,
    #[serde(rename = "3d")]
    Volume,
    #[serde(rename = "cube")]
    Cube,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Texture,
    /// A texture with memory for all of its tiles, or for none.
    Sparse {
        is_mapped: bool,
    },
    Storage,
    Color,
    DepthStencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Sampler {
    pub filter: Filter,
    pub mipmap: Filter,
    pub address: Address,
    pub compare: Option<Compare>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    Repeat,
    ClampToEdge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    LessOrEqual,
}

#[derive(Deserialize)]
struct InputsJson {
    params: BufferJson,
    src: BufferJson,
    dst: BufferJson,
    img: Image,
    target: Image,
    vertices: VerticesJson,
    textures: Vec<TextureJson>,
}

#[derive(Deserialize)]
struct BufferJson {
    file: Option<PathBuf>,
    size: u32,
}

#[derive(Deserialize)]
struct VerticesJson {
    file: PathBuf,
    count: u16,
    stride: u16,
}

#[derive(Deserialize)]
struct TextureJson {
    name: String,
    #[serde(flatten)]
    image: Image,
}

fn one() -> u32 {
    1
}

/// Keeps a mistyped size from exhausting memory.
const MAX_BYTES: u64 = 1 << 30;

impl Inputs {
    pub fn load(directory: &Path) -> Result<Self> {
        let json: InputsJson = read_json(&directory.join("inputs.json"))?;
        // What has no file starts as zeros.
        let contents = |name: &str, file: Option<&Path>, size: u64| {
            ensure!((1..=MAX_BYTES).contains(&size), "{name} is empty, or larger than 1 GiB");
            let Some(file) = file else { return Ok(vec![0; size as usize]) };
            let bytes = read(&directory.join(file))?;
            ensure!(bytes.len() as u64 == size, "{file:?} has {} bytes, not {size}", bytes.len());
            Ok(bytes)
        };

        let VerticesJson { file, count, stride } = json.vertices;
        let vertices = BufferJson { file: Some(file), size: u32::from(count) * u32::from(stride) };
        let mut buffers = BTreeMap::new();
        for (name, buffer) in
            [("params", json.params), ("src", json.src), ("dst", json.dst), ("vertices", vertices)]
        {
            buffers
                .insert(name.into(), contents(name, buffer.file.as_deref(), buffer.size.into())?);
        }

        let textures = json.textures.into_iter().map(|texture| (texture.name, texture.image));
        let written = [
            ("img".into(), Image { usage: Usage::Storage, ..json.img }),
            ("target".into(), Image { usage: Usage::Color, ..json.target }),
        ];
        let mut images: BTreeMap<_, _> = textures.chain(written).collect();
        for (name, image) in &mut images {
            ensure!(image.levels <= 16, "{name} has more than 16 levels");
            let levels = (0..image.levels).map(|level| image.level_bytes(level));
            let size = levels.fold(0, u64::saturating_add);
            image.texels = contents(name, image.file.as_deref(), size)?;
        }
        Ok(Self { buffers, images, vertex_stride: stride.into() })
    }

    pub fn buffer(&self, name: &str) -> Result<&[u8]> {
        self.buffers.get(name).map(Vec::as_slice).with_context(|| format!("{name:?} is no buffer"))
    }

    pub fn image(&self, name: &str) -> Result<&Image> {
        self.images.get(name).with_context(|| format!("{name:?} is no image"))
    }
}

impl Image {
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        [self.width, self.height, self.depth].map(|side| (side >> level).max(1))
    }

    pub fn level_bytes(&self, level: u32) -> u64 {
        let factors = self.level_extent(level).into_iter().chain([self.layers, self.format.bytes]);
        factors.map(u64::from).fold(1, u64::saturating_mul)
    }
}
