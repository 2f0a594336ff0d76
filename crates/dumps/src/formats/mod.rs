//! A reader for each format, and the choice among them.

mod ash;
mod d3d;
mod dksh;
mod kyty;
mod ryujinx;
mod yuzu;

use std::path::Path;

use crate::reader::{Reader, Reading};
use crate::{PassedOver, archive};

type Read = fn(&mut Reader) -> Reading;

const EXTENSIONS: [(&str, Read); 7] = [
    ("dxbc", d3d::read),
    ("dxil", d3d::read),
    ("dxso", d3d::read),
    ("d3dbc", d3d::read),
    ("sm3_dxbc", d3d::read),
    ("dksh", dksh::read),
    ("ash", ash::read),
];

/// A magic number decides. Raw code has none, so its name comes next.
pub fn read(reader: &mut Reader) -> Reading {
    let (head, name) = (&reader.head[..], &reader.name[..]);
    let read: Read = match head {
        [b'T', b'O', b'C', b'S', ..] => ryujinx::read_programs,
        [b'T', b'O', b'C', b'G', ..] => ryujinx::read_lone_shaders,
        [b'D', b'K', b'S', b'H', ..] => dksh::read,
        _ if yuzu::has_magic(head) => yuzu::read,
        _ if archive::has_magic(head) => archive::read,
        _ if kyty::stage(name).is_some() => kyty::read,
        _ if ryujinx::dump::has_name(name) && !head.starts_with(b"DXBC") => ryujinx::dump::read,
        _ if d3d::has_magic(head) && !name.ends_with(".ash") => d3d::read,
        _ => match by_extension(reader.path) {
            Some(read) => read,
            None if ryujinx::is_part(name) => return ryujinx::read_part(reader),
            None if ryujinx::dump::has_header(head) => ryujinx::dump::read_unnamed,
            None => return Err(PassedOver::recognise(head).into()),
        },
    };
    read(reader)
}

/// A file of such a name was meant to be a dump, so it is a failure if it is none.
pub fn has_extension(path: &Path) -> bool {
    by_extension(path).is_some()
}

fn by_extension(path: &Path) -> Option<Read> {
    let extension = path.extension()?;
    let known = EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
    known.map(|&(_, read)| read)
}
