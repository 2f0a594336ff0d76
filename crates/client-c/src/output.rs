//! The memory behind what the library hands out.

use std::any::Any;
use std::ffi::c_char;
use std::ptr;
use std::sync::Arc;

use crate::error::{Result, contain};
use crate::input::{required, shaderd_bytes};

/// Keeps whatever a struct for C points to.
#[derive(Default)]
pub struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    /// Null for none.
    pub fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        if items.is_empty() {
            return ptr::null();
        }
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    pub fn one<T: 'static>(&mut self, item: T) -> *const T {
        self.array(vec![item])
    }

    /// An array of pointers, so that a later release can make the elements larger.
    pub fn list<S, T: 'static>(
        &mut self,
        sources: impl IntoIterator<Item = S>,
        mut view: impl FnMut(S, &mut Self) -> T,
    ) -> (*const *const T, usize) {
        let items = Vec::from_iter(sources.into_iter().map(|source| view(source, self)));
        let (count, first) = (items.len(), self.array(items));
        (self.array((0..count).map(|index| first.wrapping_add(index)).collect()), count)
    }

    pub fn text(&mut self, text: &str) -> *const c_char {
        self.array(text.bytes().chain([0]).collect()).cast()
    }

    /// Aligned, since Vulkan takes SPIR-V only as words.
    pub fn bytes(&mut self, bytes: &[u8]) -> shaderd_bytes {
        let mut words = vec![0u64; bytes.len().div_ceil(8)];
        // SAFETY: `words` has at least as many bytes, and any bits are a valid `u64`.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(words.as_mut_ptr().cast(), bytes.len()) };
        shaderd_bytes { data: self.array(words).cast(), size: bytes.len() }
    }
}

/// A counted object, of which C sees the start.
#[repr(C)]
pub struct Owned<V, K = ()> {
    view: V,
    arena: Arena,
    /// What else the view points into.
    pub kept: K,
}

// SAFETY: nothing changes once it is built, and its pointers lead only to what it owns.
unsafe impl<V, K: Send> Send for Owned<V, K> {}
// SAFETY: as above.
unsafe impl<V, K: Sync> Sync for Owned<V, K> {}

impl<V, K> Owned<V, K> {
    pub fn new(build: impl FnOnce(&mut Arena) -> (V, K)) -> Self {
        let mut arena = Arena::default();
        let (view, kept) = build(&mut arena);
        Self { view, arena, kept }
    }

    /// Gives C one count.
    pub fn share(self: Arc<Self>) -> *const V {
        Arc::into_raw(self).cast()
    }

    /// `view` is null, or came from [`share`](Self::share) and is still counted.
    pub unsafe fn of<'a>(view: *const V) -> Option<&'a Self> {
        // SAFETY: the view is the first field.
        unsafe { view.cast::<Self>().as_ref() }
    }

    pub unsafe fn retain(view: *const V) {
        if !view.is_null() {
            // SAFETY: it came from `Arc::into_raw`.
            unsafe { Arc::increment_strong_count(view.cast::<Self>()) };
        }
    }

    pub unsafe fn release(view: *const V) {
        if !view.is_null() {
            // SAFETY: it came from `Arc::into_raw`, and C gives up its count.
            contain((), || unsafe { Arc::decrement_strong_count(view.cast::<Self>()) });
        }
    }
}

/// Where a function puts the pointer that it makes. That is null until then.
pub fn out<T>(place: Option<&mut *const T>) -> Result<&mut *const T> {
    let place = required("out", place)?;
    *place = ptr::null();
    Ok(place)
}

/// The same for a handle, which [`free`] takes back.
pub fn hand_out<T>(place: Option<&mut *mut T>, make: impl FnOnce() -> Result<T>) -> Result {
    let place = required("out", place)?;
    *place = ptr::null_mut();
    *place = Box::into_raw(Box::new(make()?));
    Ok(())
}

pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: it came from `hand_out`, and C no longer uses it.
        contain((), || drop(unsafe { Box::from_raw(handle) }));
    }
}
