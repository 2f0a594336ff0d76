//! Files that lie among dumps or are taken for them, but give no program.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PassedOver {
    Unknown,
    /// Dumping tools write their own output beside each shader.
    Spirv,
    /// A piece of a dump that is read by way of another file, which this names.
    Part(&'static str),
    /// A cache of what the host runs.
    HostOnly(&'static str),
    /// It may well hold guest code. The text says why it is not read.
    Refused(String),
}

impl PassedOver {
    pub(crate) fn recognise(head: &[u8]) -> Self {
        const HOST_ONLY: [(&[u8], &str); 6] = [
            (b"\x81FOSSILIZEDB", "a Fossilize archive"),
            (b"VKS\x04", "a vkd3d-proton cache"),
            (b"DXVK", "a DXVK cache"),
            (b"yuzuvkch", "a Vulkan driver's pipeline cache"),
            (b"sudavkch", "a Vulkan driver's pipeline cache"),
            (b"TOCH", "Ryujinx's cache for one GPU"),
        ];
        const ARCHIVES: [(&[u8], &str); 2] =
            [(b"7z\xbc\xaf\x27\x1c", "7z"), (b"Rar!\x1a\x07", "RAR")];
        let find = |table: &[(&[u8], &'static str)]| {
            table.iter().find(|(magic, _)| head.starts_with(magic)).map(|&(_, name)| name)
        };
        if head.starts_with(b"\x03\x02\x23\x07") {
            Self::Spirv
        } else if let Some(kind) = find(&ARCHIVES) {
            Self::Refused(format!("it is a {kind} archive: unpack it first"))
        } else {
            find(&HOST_ONLY).map_or(Self::Unknown, Self::HostOnly)
        }
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("it is no shader dump that this build knows"),
            Self::Spirv => f.write_str("it is a SPIR-V module"),
            Self::Part(whole) => write!(f, "it is only part of a dump: name {whole}"),
            Self::HostOnly(kind) => write!(f, "it is {kind}, which holds no guest code"),
            Self::Refused(reason) => f.write_str(reason),
        }
    }
}
