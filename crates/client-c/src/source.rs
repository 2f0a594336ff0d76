//! How a resource is found in the guest's state.

use std::ffi::c_void;
use std::ptr;

use shaderd_guest::{Expression, GuestState, Source};

use crate::enums::{Numbered, shaderd_slot_class};
use crate::error::{Fault, Result, guard, shaderd_status};
use crate::input::{self, required};

/// A small program that leads from the guest's registers through its memory to some words.
/// Addresses change from draw to draw, so the daemon never sees them.
pub struct shaderd_expression(());

#[repr(u32)]
pub enum shaderd_source_kind {
    /// Whatever the guest has bound at `slot_class`, `space` and `index`.
    SHADERD_SOURCE_SLOT = 1,
    /// The words are a descriptor, a handle or a pointer.
    SHADERD_SOURCE_EXPRESSION = 2,
    /// Guest memory. The four words are the halves of an address, and the least and the most bytes
    /// that may be bound from there.
    SHADERD_SOURCE_MEMORY = 3,
    /// No resource of the guest's: a buffer that you fill with the words.
    SHADERD_SOURCE_WORDS = 4,
}

#[repr(C)]
pub struct shaderd_source {
    pub kind: shaderd_source_kind,
    pub slot_class: shaderd_slot_class,
    pub space: u32,
    pub index: u32,
    /// For `shaderd_evaluate`. `NULL` for a slot.
    pub expression: *const shaderd_expression,
    /// How many words that gives.
    pub word_count: usize,
}

impl From<&Source> for shaderd_source {
    fn from(source: &Source) -> Self {
        use shaderd_source_kind::*;
        let (kind, slot, expression) = match source {
            Source::Slot(slot) => (SHADERD_SOURCE_SLOT, Some(slot), None),
            Source::Expression(expression) => (SHADERD_SOURCE_EXPRESSION, None, Some(expression)),
            Source::Memory(expression) => (SHADERD_SOURCE_MEMORY, None, Some(expression)),
            Source::Words(expression) => (SHADERD_SOURCE_WORDS, None, Some(expression)),
        };
        Self {
            kind,
            slot_class: slot.map_or(0, |slot| slot.class.number()),
            space: slot.map_or(0, |slot| slot.space),
            index: slot.map_or(0, |slot| slot.index),
            expression: expression.map_or(ptr::null(), |it| ptr::from_ref(it).cast()),
            word_count: expression.map_or(0, |expression| expression.results().len()),
        }
    }
}

/// One stage's state at a draw. Leave out what your guest does not have. The callbacks give 0 for
/// what is not there, since an expression also follows branches that this draw does not take.
#[repr(C)]
pub struct shaderd_guest_state {
    pub struct_size: usize,
    /// Passed to the callbacks.
    pub user: *mut c_void,
    /// The word at a byte offset of a constant buffer.
    pub constant_word:
        Option<unsafe extern "C" fn(user: *mut c_void, slot: u32, offset: u64) -> u32>,
    /// The word at a guest address.
    pub load: Option<unsafe extern "C" fn(user: *mut c_void, address: u64) -> u32>,
    /// RDNA2's user data, from the first word, whichever scalar register that is loaded into.
    pub user_registers: *const u32,
    pub user_register_count: usize,
    /// The guest address of the shader's first byte.
    pub code_address: u64,
}

/// A [`shaderd_guest_state`] whose pointers may be used.
pub struct State<'a> {
    given: shaderd_guest_state,
    pub user_registers: &'a [u32],
}

impl State<'_> {
    pub unsafe fn new(state: *const shaderd_guest_state) -> Result<Self> {
        // SAFETY: the pointers are the caller's.
        unsafe {
            let given = required("state", input::sized("state", state)?)?;
            let (first, count) = (given.user_registers, given.user_register_count);
            Ok(Self { given, user_registers: input::array("user_registers", first, count)? })
        }
    }
}

impl GuestState for State<'_> {
    fn user_register(&self, index: u32) -> Option<u32> {
        self.user_registers.get(index as usize).copied()
    }

    fn code_address(&self) -> Option<u64> {
        Some(self.given.code_address)
    }

    fn constant_word(&self, slot: u32, offset: u64) -> Option<u32> {
        // SAFETY: the callback and its argument are the caller's.
        Some(unsafe { self.given.constant_word?(self.given.user, slot, offset) })
    }

    fn load(&self, address: u64) -> Option<u32> {
        // SAFETY: as above.
        Some(unsafe { self.given.load?(self.given.user, address) })
    }
}

/// Writes the `word_count` words of a source to `words`, which has room for `capacity`. It makes no
/// call. It fails if the expression needs a callback or a register that `state` lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_evaluate(
    source: Option<&shaderd_source>,
    state: *const shaderd_guest_state,
    words: *mut u32,
    capacity: usize,
) -> shaderd_status {
    guard(|| {
        let expression = required("source", source)?.expression.cast::<Expression>();
        // SAFETY: the library made the source, and the state is the caller's.
        let (expression, state) = unsafe { (expression.as_ref(), State::new(state)?) };
        let expression = expression.ok_or_else(|| input::invalid("source", "is a slot"))?;
        let result = expression.evaluate(&state).map_err(|it| Fault::Argument(it.to_string()))?;
        if !result.is_empty() {
            if words.is_null() || capacity < result.len() {
                return Err(input::invalid("words", format!("has no room for {}", result.len())));
            }
            // SAFETY: the caller has room for `capacity` words.
            unsafe { result.as_ptr().copy_to_nonoverlapping(words, result.len()) };
        }
        Ok(())
    })
}
