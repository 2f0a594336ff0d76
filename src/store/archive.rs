//! One immutable file of entries, to carry between machines. `docs/store.md` has the layout.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};

use bytes::Bytes;

const MAGIC: &[u8; 12] = b"\x89shaderd\r\n\x1a\n";
const VERSION: u32 = 1;
pub const HEADER_BYTES: usize = MAGIC.len() + 4;
const ENTRY_BYTES: usize = 64 << 20;
/// Where an archive that is one of many should end, or at eight times as much before compression.
pub const FULL_BYTES: u64 = 8 << 20;

/// How much a file may unpack to, so that a small one cannot stand for endless work.
struct Allowance {
    bytes: u64,
    entries: u64,
}

impl Allowance {
    fn of(file_bytes: u64) -> Self {
        Self { bytes: (256 << 20) + 1000 * file_bytes, entries: (1 << 16) + 4 * file_bytes }
    }

    fn take(&mut self, entry_bytes: u64) -> io::Result<()> {
        let left = self.bytes.checked_sub(entry_bytes).zip(self.entries.checked_sub(1));
        (self.bytes, self.entries) =
            left.ok_or_else(|| invalid("it unpacks to too much for its size".into()))?;
        Ok(())
    }
}

pub struct Writer<W: Write> {
    entries: zstd::Encoder<'static, Hashing<W>>,
    plain_bytes: u64,
}

struct Hashing<W> {
    out: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut out = Hashing { out, hasher: blake3::Hasher::new() };
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        Ok(Self { entries: zstd::Encoder::new(out, 3)?, plain_bytes: 0 })
    }

    pub fn add(&mut self, entry: &[u8]) -> io::Result<()> {
        self.plain_bytes += 4 + entry.len() as u64;
        self.entries.write_all(&(entry.len() as u32).to_le_bytes())?;
        self.entries.write_all(entry)
    }

    pub fn is_full(&self) -> bool {
        self.entries.get_ref().hasher.count().max(self.plain_bytes / 8) >= FULL_BYTES
    }

    pub fn finish(self) -> io::Result<W> {
        let Hashing { mut out, hasher } = self.entries.finish()?;
        out.write_all(hasher.finalize().as_bytes())?;
        out.flush().map(|()| out)
    }
}

/// Fails unless `start`, the first bytes of a file, are those of an archive that this build reads.
pub fn check_header(start: &[u8]) -> io::Result<()> {
    let version = start.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
    match version.map(|bytes| u32::from_le_bytes(*bytes)) {
        Some(VERSION) => Ok(()),
        Some(found) => Err(invalid(format!(
            "the export has version {found}, and this shaderd reads version {VERSION}"
        ))),
        None => Err(invalid("the file is not an export of shaderd".into())),
    }
}

/// The entries of an archive. It gives none until the whole file has been found sound.
pub fn read(mut file: impl Read + Seek) -> io::Result<impl Iterator<Item = io::Result<Bytes>>> {
    let length = file.seek(SeekFrom::End(0))?;
    let mut header = Vec::new();
    file.rewind()?;
    file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
    check_header(&header)?;

    let body = length.saturating_sub((HEADER_BYTES + blake3::OUT_LEN) as u64);
    let hash =
        blake3::Hasher::new().update(&header).update_reader(file.by_ref().take(body))?.finalize();
    let mut trailer = Vec::new();
    file.read_to_end(&mut trailer)?;
    if hash != trailer[..] {
        return Err(invalid("the export is damaged or cut short: its checksum is wrong".into()));
    }

    file.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
    let mut entries = BufReader::new(zstd::Decoder::new(file.take(body))?);
    let mut allowance = Allowance::of(length);
    let malformed = |error| invalid(format!("the export is malformed: {error}"));
    Ok(std::iter::from_fn(move || {
        next_entry(&mut entries, &mut allowance).map_err(malformed).transpose()
    }))
}

fn next_entry(
    entries: &mut impl io::BufRead,
    allowance: &mut Allowance,
) -> io::Result<Option<Bytes>> {
    if entries.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; 4];
    entries.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length == 0 || length > ENTRY_BYTES {
        return Err(invalid(format!("an entry has {length} bytes, not 1 to {ENTRY_BYTES}")));
    }
    allowance.take(length as u64)?;
    let mut entry = vec![0; length];
    entries.read_exact(&mut entry)?;
    Ok(Some(entry.into()))
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}
