//! What a title has used, for building its pipelines before play.

use std::ffi::c_char;
use std::ptr;
use std::sync::Arc;

use ::shaderd_client::{
    Attachment, CollectionProgram, Error, OpenCollection, Reply, StageOutput, blocking,
};

use crate::client::{session, shaderd_client};
use crate::enums::{Numbered, shaderd_guest};
use crate::error::{Fault, Result, guard, shaderd_error, shaderd_status};
use crate::input::{self, required, shaderd_bytes};
use crate::output::{self, Arena, Owned, hand_out};
use crate::program::SHADERD_CACHE_ONLY;
use crate::stream::{self, Items, shaderd_stream};
use crate::target::{self, shaderd_host, shaderd_layout};
use crate::translation::{Origin, OwnedTranslation, shaderd_translation};

/// Your own data, such as the rest of a pipeline's state: up to 1 MiB.
#[repr(C)]
pub struct shaderd_attachment {
    /// Says how to read it. Skip formats that are not yours: imported caches bring their own.
    pub format: *const c_char,
    pub data: shaderd_bytes,
}

impl shaderd_attachment {
    pub unsafe fn read(&self) -> Result<Attachment> {
        // SAFETY: the pointers are the caller's.
        let (format, data) =
            unsafe { (input::text("format", self.format), self.data.copy("data")) };
        Ok(Attachment { format: required("format", format?)?, data: data? })
    }

    pub fn view(Attachment { format, data }: &Attachment, arena: &mut Arena) -> Self {
        Self { format: arena.text(format), data: arena.bytes(data) }
    }
}

#[repr(C)]
pub struct shaderd_collection_info {
    pub struct_size: usize,
    pub flags: u64,
    /// `NULL` is the default collection.
    pub name: *const c_char,
    /// As in `shaderd_program_info`.
    pub host: *const shaderd_host,
    pub layout: *const shaderd_layout,
}

/// One program of a collection, in one state of the guest.
#[repr(C)]
pub struct shaderd_collection_program {
    pub guest: shaderd_guest,
    /// Retain it to keep it beyond this struct. If it is `NULL`, `error` says why.
    pub translation: *const shaderd_translation,
    pub error: *const shaderd_error,
    /// In order of first use.
    pub attachments: *const *const shaderd_attachment,
    pub attachment_count: usize,
}

type OwnedProgram = Owned<shaderd_collection_program, Option<Arc<OwnedTranslation>>>;

fn outcome(reply: Reply) -> std::result::Result<Vec<StageOutput>, Error> {
    Err(match reply {
        Reply::Done(outputs) => return Ok(outputs),
        Reply::Failed(failure) => Error::Failed(failure),
        Reply::Miss(stages) => Error::Miss(stages),
        Reply::Needs(stages) => {
            let first =
                stages.iter().find_map(|it| Some((it.stage, it.questions.first()?.clone())));
            let unanswered = first.map(|(stage, question)| Error::Unanswered { stage, question });
            unanswered.unwrap_or(Error::Miss(Vec::new()))
        }
    })
}

fn view(program: CollectionProgram) -> OwnedProgram {
    Owned::new(|arena| {
        let (translation, error) = match outcome(program.reply) {
            Ok(outputs) => (Some(Arc::new(OwnedTranslation::from(outputs))), ptr::null()),
            Err(error) => (None, Fault::from(error).view(arena)),
        };
        let (attachments, attachment_count) =
            arena.list(&program.attachments, shaderd_attachment::view);
        let view = shaderd_collection_program {
            guest: program.guest.number(),
            translation: translation.as_ref().map_or(ptr::null(), |it| Arc::as_ptr(it).cast()),
            error,
            attachments,
            attachment_count,
        };
        (view, translation)
    })
}

/// Keeps `attachment` with a translation from `shaderd_lookup`, in its program's collection. Call it
/// once for each pipeline that you make. It queues a copy, and never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_attach(
    client: Option<&shaderd_client>,
    translation: *const shaderd_translation,
    attachment: Option<&shaderd_attachment>,
) -> shaderd_status {
    guard(|| {
        // SAFETY: the caller holds a count of the translation, and the rest is its own.
        let (translation, attachment) = unsafe {
            (OwnedTranslation::of(translation), required("attachment", attachment)?.read()?)
        };
        let Origin::Lookup(translation) = &required("translation", translation)?.kept else {
            return Err(input::invalid("translation", "is from a collection, not from a lookup"));
        };
        Ok(session(client)?.attach(translation, attachment)?)
    })
}

/// Streams a collection. The daemon translates what it lacks for this host and layout, behind any
/// live lookups. A collection that does not exist is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_open_collection(
    client: Option<&shaderd_client>,
    info: *const shaderd_collection_info,
    out: Option<&mut *mut shaderd_stream>,
) -> shaderd_status {
    let open = || {
        // SAFETY: the pointers are the caller's.
        let open = unsafe {
            let info = required("info", input::sized("info", info)?)?;
            let name = input::text("name", info.name)?.unwrap_or_default();
            let mut open = OpenCollection::new(name, target::read(info.host, info.layout)?);
            [open.cache_only] = input::flags(info.flags, [SHADERD_CACHE_ONLY])?;
            open
        };
        let session = session(client)?;
        let programs = blocking::wait(session.open_collection(open))?;
        Ok(shaderd_stream::new(session, Items::Programs(programs)))
    };
    guard(|| hand_out(out, open))
}

/// Waits up to `wait_us` for the next program of a collection. Release it.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_next_program(
    stream: Option<&shaderd_stream>,
    wait_us: u32,
    out: Option<&mut *const shaderd_collection_program>,
) -> shaderd_status {
    guard(|| {
        let out = output::out(out)?;
        let program = stream::next(stream, wait_us, async |items| match items {
            Items::Programs(programs) => Some(programs.next().await),
            _ => None,
        })?;
        *out = Arc::new(view(program)).share();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_collection_program_release(
    program: *const shaderd_collection_program,
) {
    // SAFETY: it came from `shaderd_next_program`.
    unsafe { OwnedProgram::release(program) }
}
