use ash::vk;
use serde::Deserialize;
use shaderd_guest::TexelFormat;

/// A format of texels or attributes, by its Vulkan or DXGI name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Format {
    pub vulkan: vk::Format,
    /// The size of a texel.
    pub bytes: u32,
    /// How a shader names it, or its nearest equal.
    pub texel: TexelFormat,
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        use TexelFormat::*;
        use vk::Format as Vk;
        let (vulkan, bytes, texel) = match name.replace("_FLOAT", "_SFLOAT").as_str() {
            "R32_UINT" => (Vk::R32_UINT, 4, R32ui),
            "R32_SINT" => (Vk::R32_SINT, 4, R32i),
            "R32_SFLOAT" => (Vk::R32_SFLOAT, 4, R32f),
            "D32_SFLOAT" => (Vk::D32_SFLOAT, 4, R32f),
            "S8_UINT" => (Vk::S8_UINT, 1, R8ui),
            "R64_UINT" => (Vk::R64_UINT, 8, R64ui),
            "R32G32_UINT" => (Vk::R32G32_UINT, 8, Rg32ui),
            "R32G32_SINT" => (Vk::R32G32_SINT, 8, Rg32i),
            "R32G32_SFLOAT" => (Vk::R32G32_SFLOAT, 8, Rg32f),
            "R32G32B32A32_UINT" => (Vk::R32G32B32A32_UINT, 16, Rgba32ui),
            "R32G32B32A32_SINT" => (Vk::R32G32B32A32_SINT, 16, Rgba32i),
            "R32G32B32A32_SFLOAT" => (Vk::R32G32B32A32_SFLOAT, 16, Rgba32f),
            "R16G16_UINT" => (Vk::R16G16_UINT, 4, Rg16ui),
            "R16G16_SINT" => (Vk::R16G16_SINT, 4, Rg16i),
            "R16G16_SFLOAT" => (Vk::R16G16_SFLOAT, 4, Rg16f),
            "R8G8B8A8_UINT" => (Vk::R8G8B8A8_UINT, 4, Rgba8ui),
            "R8G8B8A8_SINT" => (Vk::R8G8B8A8_SINT, 4, Rgba8i),
            "R8G8B8A8_UNORM" => (Vk::R8G8B8A8_UNORM, 4, Rgba8),
            _ => return Err(format!("unknown format {name:?}")),
        };
        Ok(Self { vulkan, bytes, texel })
    }
}
