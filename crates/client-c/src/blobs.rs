//! The cache for an emulator's own translator.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use ::shaderd_client::{BlobKey, BlobProgram, BlobPut, BlobVariant, OpenBlobs, blocking};
use shaderd_guest::Digest;

use crate::client::{session, shaderd_client};
use crate::collection::shaderd_attachment;
use crate::error::{Fault, Result, guard, shaderd_status};
use crate::input::{self, required, shaderd_bytes};
use crate::output::{self, Arena, Owned, hand_out};
use crate::stream::{self, Items, shaderd_stream};

/// In `shaderd_records_info::flags`: stream only the sources that have no output for this version
/// and host, for you to translate again.
pub const SHADERD_LACKING_OUTPUT: u64 = 8;

/// Your own translator. You choose all three. Each has up to 255 bytes, and is compared exactly.
#[repr(C)]
pub struct shaderd_translator {
    /// A namespace of its own, such as "myemu-spirv". Not empty.
    pub name: *const c_char,
    /// Output is found only under the version that it was put with. Sources belong to none.
    pub version: *const c_char,
    /// A digest of all that the output depends on in the device, the driver and your settings.
    pub host: shaderd_bytes,
}

/// One translation of a program: up to 16 MiB, which the daemon never reads.
#[repr(C)]
pub struct shaderd_variant {
    /// What you compare with the guest's state to choose a variant. A put replaces the variant that
    /// has the same bytes here.
    pub dependencies: shaderd_bytes,
    /// Such as a module for each stage and its reflection, or a driver's binary.
    pub blobs: *const shaderd_bytes,
    pub blob_count: usize,
}

#[repr(C)]
pub struct shaderd_put_info {
    pub struct_size: usize,
    pub translator: *const shaderd_translator,
    /// A digest of the guest's code: 1 to 255 bytes.
    pub program: shaderd_bytes,
    /// The output, which may be evicted. `NULL` to store only the rest.
    pub variant: *const shaderd_variant,
    /// All that you need to make the output again, such as the code and the state that it read: up
    /// to 16 MiB, or none. It is never evicted.
    pub source: shaderd_bytes,
    /// The collection that the program joins. `NULL` is the default one.
    pub collection: *const c_char,
    /// May be `NULL`.
    pub attachment: *const shaderd_attachment,
}

#[repr(C)]
pub struct shaderd_records_info {
    pub struct_size: usize,
    pub flags: u64,
    pub translator: *const shaderd_translator,
    /// `NULL` is every collection, and "" the default one.
    pub collection: *const c_char,
}

/// What is stored for one of your programs.
#[repr(C)]
pub struct shaderd_record {
    pub program: shaderd_bytes,
    /// The latest first.
    pub variants: *const *const shaderd_variant,
    pub variant_count: usize,
    /// In a stream: the source, if there is one and it has no variant. Put its output with these
    /// bytes, and in `collection`.
    pub source: shaderd_bytes,
    pub collection: *const c_char,
    /// In a stream: in order of first use.
    pub attachments: *const *const shaderd_attachment,
    pub attachment_count: usize,
}

unsafe fn key(translator: *const shaderd_translator, program: shaderd_bytes) -> Result<BlobKey> {
    // SAFETY: the pointers are the caller's.
    unsafe {
        let shaderd_translator { name, version, host } =
            required("translator", translator.as_ref())?;
        Ok(BlobKey {
            translator: required("name", input::text("name", *name)?)?,
            version: input::text("version", *version)?.unwrap_or_default(),
            host: host.copy("host")?,
            program: program.copy("program")?,
        })
    }
}

impl shaderd_variant {
    unsafe fn read(&self) -> Result<BlobVariant> {
        // SAFETY: the pointers are the caller's.
        unsafe {
            let blobs = input::array("blobs", self.blobs, self.blob_count)?;
            let blobs = blobs.iter().map(|blob| blob.copy("a blob")).collect::<Result<_>>()?;
            Ok(BlobVariant { dependencies: self.dependencies.copy("dependencies")?, blobs })
        }
    }

    fn view(BlobVariant { dependencies, blobs }: &BlobVariant, arena: &mut Arena) -> Self {
        let views = blobs.iter().map(|blob| arena.bytes(blob)).collect();
        let dependencies = arena.bytes(dependencies);
        Self { dependencies, blobs: arena.array(views), blob_count: blobs.len() }
    }
}

fn share(record: &BlobProgram) -> *const shaderd_record {
    let BlobProgram { program, collection, variants, source, attachments } = record;
    let owned = Owned::new(|arena| {
        let (variants, variant_count) = arena.list(variants, shaderd_variant::view);
        let (attachments, attachment_count) = arena.list(attachments, shaderd_attachment::view);
        let view = shaderd_record {
            program: arena.bytes(program),
            variants,
            variant_count,
            source: arena.bytes(source),
            collection: arena.text(collection),
            attachments,
            attachment_count,
        };
        (view, ())
    });
    Arc::new(owned).share()
}

/// Writes the 32 bytes of the BLAKE3 hash of `data` to `out`: a good digest of a program or a host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_digest(
    data: *const c_void,
    size: usize,
    out: *mut u8,
) -> shaderd_status {
    guard(|| {
        // SAFETY: the bytes are the caller's, and so is room for the hash.
        unsafe {
            let digest = Digest::of(input::array("data", data.cast(), size)?);
            *required("out", out.cast::<[u8; 32]>().as_mut())? = digest.0;
        }
        Ok(())
    })
}

/// Stores output, a source or both. It queues a copy and never waits, even with no daemon. The
/// client holds the copy until a daemon has made it durable, which takes about a second, or until
/// `shaderd_flush` returns. Beyond 128 MiB of those it gives `SHADERD_QUEUE_FULL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_put(
    client: Option<&shaderd_client>,
    info: *const shaderd_put_info,
) -> shaderd_status {
    guard(|| {
        // SAFETY: the pointers are the caller's.
        let put = unsafe {
            let info = required("info", input::sized("info", info)?)?;
            BlobPut {
                key: Some(key(info.translator, info.program)?),
                variant: info.variant.as_ref().map(|variant| variant.read()).transpose()?,
                source: info.source.copy("source")?,
                collection: input::text("collection", info.collection)?.unwrap_or_default(),
                attachment: info.attachment.as_ref().map(|it| it.read()).transpose()?,
            }
        };
        Ok(session(client)?.put(put)?)
    })
}

/// Gives every variant of a program, those that this client has just put included, or else
/// `SHADERD_MISS`. It waits for the daemon, so keep what it gives. Release the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_get(
    client: Option<&shaderd_client>,
    translator: *const shaderd_translator,
    program: *const c_void,
    program_size: usize,
    out: Option<&mut *const shaderd_record>,
) -> shaderd_status {
    guard(|| {
        let out = output::out(out)?;
        // SAFETY: the pointers are the caller's.
        let key = unsafe { key(translator, shaderd_bytes { data: program, size: program_size }) }?;
        let program = key.program.clone();
        let variants = blocking::wait(session(client)?.get(key))?;
        if variants.is_empty() {
            return Err(Fault::Plain(
                shaderd_status::SHADERD_MISS,
                "the program is not in the cache",
            ));
        }
        *out = share(&BlobProgram { program, variants, ..BlobProgram::default() });
        Ok(())
    })
}

/// Streams your translator's programs, once for each of their sources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_open_records(
    client: Option<&shaderd_client>,
    info: *const shaderd_records_info,
    out: Option<&mut *mut shaderd_stream>,
) -> shaderd_status {
    let open = || {
        // SAFETY: the pointers are the caller's.
        let open = unsafe {
            let info = required("info", input::sized("info", info)?)?;
            let none = shaderd_bytes { data: std::ptr::null(), size: 0 };
            let BlobKey { translator, version, host, .. } = key(info.translator, none)?;
            let collection = input::text("collection", info.collection)?;
            let [lacking_output] = input::flags(info.flags, [SHADERD_LACKING_OUTPUT])?;
            OpenBlobs { translator, version, host, collection, lacking_output }
        };
        let session = session(client)?;
        let records = blocking::wait(session.open_blobs(open))?;
        Ok(shaderd_stream::new(session, Items::Records(records)))
    };
    guard(|| hand_out(out, open))
}

/// Waits up to `wait_us` for the next record. Release it.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_next_record(
    stream: Option<&shaderd_stream>,
    wait_us: u32,
    out: Option<&mut *const shaderd_record>,
) -> shaderd_status {
    guard(|| {
        let out = output::out(out)?;
        *out = share(&stream::next(stream, wait_us, async |items| match items {
            Items::Records(records) => Some(records.next().await),
            _ => None,
        })?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_record_release(record: *const shaderd_record) {
    // SAFETY: it came from `shaderd_get` or `shaderd_next_record`.
    unsafe { Owned::<shaderd_record>::release(record) }
}
