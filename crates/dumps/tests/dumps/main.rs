//! Each format's reader, on the samples and on files that are built to have what the samples lack.

mod archives;
mod code;
mod files;
mod loose;
mod ryujinx;
mod samples;
mod support;
mod yuzu;
