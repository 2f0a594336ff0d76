//! What a format's reader is given: one file, those beside it, and somewhere to put its finds.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use shaderd_guest::{Failure, limits};

use crate::archive::Allowance;
use crate::blob::Blob;
use crate::{Contents, Found, Origin, PassedOver, Program, Visitor, formats};

/// Enough of a file to tell its format.
const HEAD_BYTES: usize = 16;

/// The disk, memory, or an archive.
pub trait Files {
    /// Up to `count` bytes from the start. It costs little, however long the file is.
    fn head(&mut self, path: &Path, count: usize) -> io::Result<Vec<u8>>;
    fn length(&mut self, path: &Path) -> io::Result<u64>;
    fn open(&mut self, path: &Path) -> io::Result<Blob>;
    /// What is left to unpack, inside an archive.
    fn allowance(&self) -> Option<Allowance<'_>> {
        None
    }
}

/// It keeps the last file open, since a small one takes longer to open than to read.
#[derive(Default)]
struct Disk(Option<(PathBuf, Blob)>);

impl Disk {
    fn blob(&mut self, path: &Path) -> io::Result<&Blob> {
        let open = self.0.take().filter(|(last, _)| last.as_os_str() == path.as_os_str());
        let open = open.map_or_else(|| Blob::open(path).map(|it| (path.to_owned(), it)), Ok)?;
        Ok(&self.0.insert(open).1)
    }
}

impl Files for Disk {
    fn head(&mut self, path: &Path, count: usize) -> io::Result<Vec<u8>> {
        self.blob(path)?.read(0, count)
    }

    fn length(&mut self, path: &Path) -> io::Result<u64> {
        Ok(self.blob(path)?.length())
    }

    fn open(&mut self, path: &Path) -> io::Result<Blob> {
        Blob::open(path)
    }
}

struct Memory<'a>(&'a [(PathBuf, Vec<u8>)]);

impl Memory<'_> {
    fn bytes(&self, path: &Path) -> io::Result<&[u8]> {
        let file = self.0.iter().find(|(name, _)| name == path);
        file.map(|(_, bytes)| &bytes[..]).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Files for Memory<'_> {
    fn head(&mut self, path: &Path, count: usize) -> io::Result<Vec<u8>> {
        self.bytes(path).map(|bytes| bytes[..count.min(bytes.len())].to_vec())
    }

    fn length(&mut self, path: &Path) -> io::Result<u64> {
        Ok(self.bytes(path)?.len() as u64)
    }

    fn open(&mut self, path: &Path) -> io::Result<Blob> {
        Ok(Blob::Memory(self.bytes(path)?.to_vec()))
    }
}

/// Why the rest of a file is not read.
pub enum Halt {
    /// The visitor has had enough.
    Stopped,
    With(Contents),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::With(match error.kind() {
            io::ErrorKind::QuotaExceeded => Contents::Damaged(Failure::limit(error.to_string())),
            io::ErrorKind::InvalidData => Contents::Damaged(Failure::malformed(error.to_string())),
            _ => Contents::Unreadable(error),
        })
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::With(Contents::Damaged(failure))
    }
}

impl From<PassedOver> for Halt {
    fn from(reason: PassedOver) -> Self {
        Self::With(Contents::PassedOver(reason))
    }
}

pub type Reading<T = ()> = Result<T, Halt>;

pub struct Reader<'a, 'v> {
    pub path: &'a Path,
    /// The file's name, in lower case.
    pub name: String,
    pub head: Vec<u8>,
    pub files: &'a mut dyn Files,
    pub visit: &'a mut Visitor<'v>,
}

/// Visits each record of a regular file, or else the file. Of one that is no dump it reads only
/// the first bytes.
pub fn read(path: &Path, visit: &mut Visitor) -> ControlFlow<()> {
    read_from(&mut Disk::default(), path, visit)
}

/// Reads a few files, each a path and its bytes, as if they were on disk.
pub fn read_in_memory(files: &[(PathBuf, Vec<u8>)], visit: &mut Visitor) -> ControlFlow<()> {
    files.iter().try_for_each(|(path, _)| read_from(&mut Memory(files), path, visit))
}

pub fn read_from(files: &mut dyn Files, path: &Path, visit: &mut Visitor) -> ControlFlow<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let result = files
        .head(path, HEAD_BYTES)
        .map_err(Halt::from)
        .and_then(|head| formats::read(&mut Reader { path, name, head, files, visit }));
    match result {
        Ok(()) => ControlFlow::Continue(()),
        Err(Halt::Stopped) => ControlFlow::Break(()),
        Err(Halt::With(contents)) => {
            visit(Found { origin: Origin { path: path.to_owned(), record: None }, contents })
        }
    }
}

impl Reader<'_, '_> {
    pub fn open(&mut self) -> io::Result<Blob> {
        self.files.open(self.path)
    }

    /// All of a file that is about as long as one shader.
    pub fn whole(&mut self) -> Reading<Vec<u8>> {
        match self.files.length(self.path)? {
            0 => Err(Failure::malformed("the file is empty").into()),
            length if length > limits::CODE_BYTES as u64 => {
                let message = format!("the file is longer than {} bytes", limits::CODE_BYTES);
                Err(Failure::limit(message).into())
            }
            length => Ok(self.files.head(self.path, length as usize)?),
        }
    }

    /// The file of that name in the same folder. Copying between file systems may have put it in
    /// upper case.
    pub fn beside(&mut self, name: &str) -> io::Result<Option<Blob>> {
        for name in [name, &name.to_ascii_uppercase()] {
            match self.files.open(&self.path.with_file_name(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    pub fn found(&mut self, record: Option<u64>, program: Result<Program, Failure>) -> Reading {
        let origin = Origin { path: self.path.to_owned(), record };
        let contents = program.map_or_else(Contents::Damaged, |it| Contents::Program(it.into()));
        let flow = (self.visit)(Found { origin, contents });
        if flow.is_break() { Err(Halt::Stopped) } else { Ok(()) }
    }
}
