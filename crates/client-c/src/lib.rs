//! libshaderd. `include/shaderd.h` is generated from this crate, whose doc comments are thus
//! written for readers of C. `tests/header.rs` says how.
//!
//! The interface may only grow: see the rules at the top of the header, which are also the
//! conditions under which each `unsafe` function here is sound.

#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

/// cbindgen:ignore
mod enums;
mod output;

// The header has these groups in this order.
mod client;
mod error;
mod input;

mod program;
mod target;
mod translation;

mod question;
mod rdna2;
mod recipe;
mod source;

mod collection;
mod stream;

mod blobs;
