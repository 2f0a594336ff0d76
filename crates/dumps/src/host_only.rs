//! Files that lie among dumps or are taken for them, but hold no guest code.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostOnly {
    /// Dumping tools write their own output beside each shader.
    Spirv,
    Fossilize,
    Vkd3dProton,
    Dxvk,
}

impl HostOnly {
    pub(crate) fn recognise(head: &[u8]) -> Option<Self> {
        const MAGICS: [(&[u8], HostOnly); 4] = [
            (b"\x03\x02\x23\x07", HostOnly::Spirv),
            (b"\x81FOSSILIZEDB", HostOnly::Fossilize),
            (b"VKS\x04", HostOnly::Vkd3dProton),
            (b"DXVK", HostOnly::Dxvk),
        ];
        MAGICS.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| kind)
    }
}

impl fmt::Display for HostOnly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Spirv => "a SPIR-V module",
            Self::Fossilize => "a Fossilize archive",
            Self::Vkd3dProton => "a vkd3d-proton cache",
            Self::Dxvk => "a DXVK cache",
        })
    }
}
