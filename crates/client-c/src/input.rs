//! Reading what the caller passes. A pointer is null, or valid as the header demands.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::time::Duration;
use std::{ptr, slice};

use bytes::Bytes;
use shaderd_proto::MAX_REQUEST_BYTES;

use crate::error::{Fault, Result};

/// As `wait_us`: wait until there is an outcome.
pub const SHADERD_WAIT: u32 = 0xffff_ffff;

/// No struct will grow so large. A greater `struct_size` was never set.
const LARGEST_STRUCT: usize = 4096;

/// `data` may be `NULL` if `size` is 0. In what the library gives, it is aligned to 8 bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct shaderd_bytes {
    pub data: *const c_void,
    pub size: usize,
}

impl shaderd_bytes {
    pub unsafe fn copy(self, name: &str) -> Result<Bytes> {
        if self.size > MAX_REQUEST_BYTES {
            return Err(invalid(name, format_args!("has more than {MAX_REQUEST_BYTES} bytes")));
        }
        // SAFETY: passed on from the caller.
        unsafe { array(name, self.data.cast(), self.size) }.map(Bytes::copy_from_slice)
    }
}

#[cold]
pub fn invalid(name: &str, problem: impl std::fmt::Display) -> Fault {
    Fault::Argument(format!("{name} {problem}"))
}

pub fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(name, "is NULL"))
}

pub fn patience(wait_us: u32) -> Duration {
    if wait_us == SHADERD_WAIT { Duration::MAX } else { Duration::from_micros(wait_us.into()) }
}

/// A flag that this build does not know would otherwise be silently disobeyed.
pub fn flags<const N: usize>(given: u64, known: [u64; N]) -> Result<[bool; N]> {
    match known.iter().fold(given, |rest, flag| rest & !flag) {
        0 => Ok(known.map(|flag| given & flag != 0)),
        rest => Err(invalid("flags", format_args!("has the unknown bits {rest:#x}"))),
    }
}

pub unsafe fn array<'a, T>(name: &str, first: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(invalid(name, "is NULL")),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(invalid(name, "is too long")),
        // SAFETY: the caller has `count` elements there.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

pub unsafe fn text(name: &str, text: *const c_char) -> Result<Option<String>> {
    // SAFETY: passed on from the caller.
    let text = unsafe { c_string(text) }.map(CStr::to_str).transpose();
    Ok(text.map_err(|_| invalid(name, "is not UTF-8"))?.map(str::to_owned))
}

/// An empty one counts as none, as a blank field of a settings dialog would mean.
pub unsafe fn path(path: *const c_char) -> Option<PathBuf> {
    // SAFETY: the pointer is the caller's, and its bytes are a path in the platform's encoding.
    let path = unsafe { OsStr::from_encoded_bytes_unchecked(c_string(path)?.to_bytes()) };
    (!path.is_empty()).then(|| path.into())
}

unsafe fn c_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's string ends with a zero.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// Copies a struct that starts with `struct_size`, whose caller may know fewer fields, or more.
/// All zeros must be a valid `T`, and it must end with no padding, where a later field could hide.
pub unsafe fn sized<T>(name: &str, given: *const T) -> Result<Option<T>> {
    if given.is_null() {
        return Ok(None);
    }
    // SAFETY: every such struct starts with its size, and has that many bytes.
    unsafe {
        let size = given.cast::<usize>().read();
        if !(size_of::<usize>()..=LARGEST_STRUCT).contains(&size) {
            return Err(invalid(name, format_args!("has a struct_size of {size}")));
        }
        let known = size.min(size_of::<T>());
        let newer = slice::from_raw_parts(given.cast::<u8>().add(known), size - known);
        if newer.iter().any(|&byte| byte != 0) {
            return Err(invalid(name, "sets fields that only a newer libshaderd knows"));
        }
        let mut copy = MaybeUninit::<T>::zeroed();
        ptr::copy_nonoverlapping(given.cast::<u8>(), copy.as_mut_ptr().cast(), known);
        Ok(Some(copy.assume_init()))
    }
}
