//! Moving sources between machines, as the entries of `archive.proto`.

mod export;
mod import;
