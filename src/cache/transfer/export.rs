use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Write};

use bytes::Bytes;
use prost::Message;
use shaderd_guest::Shader;
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::{Target, v1};

use crate::cache::blobs::{BlobRecord, ProgramId};
use crate::cache::collections::BATCH_BYTES;
use crate::cache::key::{kind, parse_code_key};
use crate::cache::sources::targets::Targets;
use crate::cache::sources::{Attachments, ClientProgram, Collection, Program};
use crate::cache::{Cache, Sink};
use crate::store::{Entry, Table, archive};

struct Messages<'a>(&'a Sink<v1::ExportResponse>);

impl Write for Messages<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let data = Bytes::copy_from_slice(&bytes[..bytes.len().min(BATCH_BYTES)]);
        let length = data.len();
        self.0.send(v1::ExportResponse { data, contents: None }).map(|()| length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Cache {
    pub fn export(
        &self,
        request: &v1::ExportRequest,
        sink: &Sink<v1::ExportResponse>,
    ) -> io::Result<()> {
        let table = self.source_table()?;
        table.check_index()?;
        let collections = Collection::chosen(table, request.collection.as_deref())?;
        let blobs = self.blobs().filter(|_| request.with_blobs);
        let out = BufWriter::with_capacity(BATCH_BYTES, Messages(sink));
        let mut export = Export::new(table, blobs, out)?;
        let targets = Targets::load(table);
        for (collection, name) in collections {
            export.collection(collection, &name, &targets)?;
        }
        if request.collection.is_none() {
            for entry in table.scan(&[kind::CODE]) {
                if !export.code.contains_key(&entry.key[..])
                    && let Some((guest, digest)) = parse_code_key(&entry.key)
                    && let Some(shader) = self.loose_code(table, guest, digest)
                {
                    export.code(entry.key.into(), &shader)?;
                }
            }
        }
        let Export { writer, code, client_sources, contents, .. } = export;
        writer.finish()?;
        let shaders = (code.len() + client_sources.len()) as u64;
        sink.send(v1::ExportResponse {
            data: Bytes::new(),
            contents: Some(v1::Contents { shaders, ..contents }),
        })
    }
}

pub(super) struct Export<'a, W: Write> {
    table: &'a Table,
    blobs: Option<&'a Table>,
    pub writer: archive::Writer<W>,
    // What has been written, with its number.
    code: HashMap<Vec<u8>, u32>,
    targets: HashMap<Target, u32>,
    client_sources: HashSet<Bytes>,
    contents: v1::Contents,
}

fn bare(shader: &Shader) -> v1::Shader {
    v1::Shader {
        guest: v1::Guest::from(shader.guest).into(),
        stage: v1::Stage::from(shader.stage).into(),
        ..Default::default()
    }
}

impl<'a, W: Write> Export<'a, W> {
    pub fn new(table: &'a Table, blobs: Option<&'a Table>, out: W) -> io::Result<Self> {
        Ok(Self {
            table,
            blobs,
            writer: archive::Writer::new(out)?,
            code: HashMap::new(),
            targets: HashMap::new(),
            client_sources: HashSet::new(),
            contents: v1::Contents::default(),
        })
    }

    pub fn add(&mut self, kind: Kind) -> io::Result<()> {
        self.writer.add(&v1::ArchiveEntry { kind: Some(kind) }.encode_to_vec())
    }

    /// Passes over programs that have lost a record.
    fn collection(
        &mut self,
        collection: Collection,
        name: &str,
        targets: &Targets,
    ) -> io::Result<()> {
        let (table, before) = (self.table, self.contents.programs);
        let attachments = Attachments::of(table, collection);
        let entries = collection.in_order(table, |_| true).into_iter();
        for program in entries.filter_map(|entry| Program::read(table, entry)) {
            if self.any_program(name, &program, targets)? {
                self.contents.programs += 1;
                for attachment in attachments.read(table, &program.entry) {
                    self.contents.attachments += 1;
                    self.add(Kind::Attachment(attachment))?;
                }
            }
        }
        self.contents.collections += u64::from(self.contents.programs > before);
        Ok(())
    }

    /// Says whether it was whole, and so has been written.
    pub fn any_program(
        &mut self,
        name: &str,
        program: &Program,
        targets: &Targets,
    ) -> io::Result<bool> {
        match &program.record.client {
            Some(client) => self.client_program(name, client),
            None => self.program(name, program, &targets.of(program)),
        }
    }

    fn code(&mut self, key: Vec<u8>, shader: &Shader) -> io::Result<u32> {
        let content = Some(v1::shader::Content::Code(shader.code.clone()));
        self.add(Kind::Code(v1::Shader { content, ..bare(shader) }))?;
        let number = self.code.len() as u32;
        self.code.insert(key, number);
        Ok(number)
    }

    fn program(&mut self, name: &str, program: &Program, targets: &[&Target]) -> io::Result<bool> {
        let Some(shaders) = program.stages(self.table) else { return Ok(false) };
        let mut archived = v1::ArchivedProgram { collection: name.into(), ..Default::default() };
        for (mut shader, key) in shaders.into_iter().zip(&program.keys) {
            let key = key.code_key();
            archived.code.push(match self.code.get(&key) {
                Some(&number) => number,
                None => {
                    let Some(code) = self.table.get(&key) else { return Ok(false) };
                    shader.code = code;
                    self.code(key, &shader)?
                }
            });
            let facts = shader.facts.iter().map(Into::into).collect();
            archived.stages.push(v1::Shader { facts, ..bare(&shader) });
        }
        for &target in targets.iter().rev() {
            if !self.targets.contains_key(target) {
                self.add(Kind::Target(target.into()))?;
                self.targets.insert(target.clone(), self.targets.len() as u32);
            }
            archived.targets.push(self.targets[target]);
        }
        self.add(Kind::Program(archived)).map(|()| true)
    }

    fn client_program(&mut self, name: &str, client: &ClientProgram) -> io::Result<bool> {
        let mut put = v1::BlobPut {
            key: blob_key(client, String::new(), Bytes::new()),
            collection: name.into(),
            ..Default::default()
        };
        if !client.source.is_empty() {
            let Some(source) = self.table.get(&client.source) else { return Ok(false) };
            put.source = source;
            self.client_sources.insert(client.source.clone());
        }
        self.add(Kind::ClientProgram(put))?;

        let Some(blobs) = self.blobs else { return Ok(true) };
        for entry in blobs.oldest_first(&ProgramId::of(client).prefix(kind::BLOB)) {
            if let Some(blob) = blob_entry(blobs, &entry, client) {
                self.contents.blobs += 1;
                self.add(blob)?;
            }
        }
        Ok(true)
    }
}

fn blob_key(client: &ClientProgram, version: String, host: Bytes) -> Option<v1::BlobKey> {
    Some(v1::BlobKey::new(&client.translator, version, host, client.program.clone()))
}

/// `None` unless it is the output of this program's source.
pub(super) fn blob_entry(blobs: &Table, entry: &Entry, client: &ClientProgram) -> Option<Kind> {
    let record = BlobRecord::decode(blobs.read(entry)?).ok()?;
    let is_for_any = record.sources.iter().any(Bytes::is_empty);
    (is_for_any || record.sources.contains(&client.source)).then(|| {
        Kind::Blob(v1::BlobPut {
            key: blob_key(client, record.version, record.host),
            variant: Some(record.variant),
            source: Bytes::from_static(if is_for_any { b"" } else { b"1" }),
            ..Default::default()
        })
    })
}
