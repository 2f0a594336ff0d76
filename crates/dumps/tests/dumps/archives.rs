use std::io::{Cursor, Write};

use shaderd_guest::FailureKind;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{Files, Read, sample, sample_files};

pub fn zip(files: &[(impl ToString, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let options = SimpleFileOptions::default().compression_level(Some(1));
        writer.start_file(name.to_string(), options).unwrap();
        writer.write_all(bytes.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn under(folder: &str, sample: &str) -> Files {
    let files = sample_files(sample).into_iter();
    files.map(|(name, bytes)| (format!("{folder}{name}"), bytes)).collect()
}

/// Where the central directory's first entry is.
fn directory(archive: &[u8]) -> usize {
    archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap()
}

#[test]
fn an_archive_is_a_folder_whatever_its_names() {
    let files = [
        under("games\\0100F2C0115B6000\\cache\\shader\\", "ryujinx-cache/brotli"),
        under("../../up/", "yuzu-cache/sudachi"),
        under("/root/", "ryujinx-dump"),
        under("__MACOSX/", "dksh"),
    ];
    let read = Read::file("My Game [01007EF00011E000][v0].dat", &zip(&files.concat()));
    assert_eq!(read.counts(), [13 + 13 + 24, 0]);
    let titled = |id| read.programs.iter().filter(|it| it.title.as_deref() == Some(id)).count();
    assert_eq!(["0100f2c0115b6000", "01007ef00011e000"].map(titled), [13, 13]);
}

#[test]
fn a_long_entry_is_read_through_a_file() {
    let file = sample("yuzu-cache/yuzu/vulkan.bin");
    let long = [&file[..12], &file[12..].repeat(41)].concat();
    assert_eq!(Read::file("a.zip", &zip(&[("vulkan.bin", long)])).counts(), [41 * 13, 0]);
}

#[test]
fn archives_nest_three_deep() {
    let wrap = |inner| zip(&[("inner.zip", inner)]);
    let three = wrap(wrap(zip(&sample_files("yuzu-cache/sudachi"))));
    assert_eq!(Read::file("a.zip", &three).counts(), [13, 0]);
    Read::file("a.zip", &wrap(three)).assert_refuses("nested more than 3 deep");
}

#[test]
fn a_bomb_is_refused_by_its_stated_size_and_cut_off_if_that_is_a_lie() {
    let archive = zip(&sample_files("yuzu-cache/yuzu"));
    let stating = |size: u32| {
        let (mut archive, field) = (archive.clone(), directory(&archive) + 24);
        archive[field..field + 4].copy_from_slice(&size.to_le_bytes());
        let read = Read::file("a.zip", &archive);
        (read.programs.len(), Vec::from_iter(read.damaged.iter().map(|it| it.1.kind)))
    };
    assert_eq!(stating(1 << 30), (0, vec![FailureKind::Limit]));
    assert_eq!(stating(100), (13, vec![FailureKind::Malformed]));
}

#[test]
fn a_damaged_or_locked_entry_costs_only_itself_and_a_torn_archive_is_named() {
    let archive = zip(&sample_files("yuzu-cache/yuzu"));
    let changed = |offset: usize| {
        let mut archive = archive.clone();
        archive[offset] ^= 1;
        Read::file("a.zip", &archive)
    };
    let wrong_checksum = changed(directory(&archive) + 16);
    assert_eq!(wrong_checksum.counts(), [13, 1]);
    let encrypted = changed(directory(&archive) + 8);
    assert!(encrypted.programs.len() == 13 && encrypted.unreadable[0].contains("Password"));
    Read::file("a.zip", &archive[..archive.len() / 2]).assert_refuses("incomplete");
    Read::file("a.7z", b"7z\xbc\xaf\x27\x1c\0\x04").assert_refuses("unpack it first");
}
