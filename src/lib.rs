//! The shaderd daemon and its commands.
//!
//! A request goes from [`server`] to [`cache`], which finds its output in [`store`] or has
//! [`pool`] translate it. The commands of [`cli`] are clients like any other.

pub mod cache;
pub mod cli;
pub mod config;
pub mod lock;
#[path = "../migrations/mod.rs"]
mod migrations;
pub mod platform;
pub mod pool;
pub mod remote;
pub mod schema;
pub mod server;
pub mod store;

use shaderd_guest::Guest;
use strum::VariantArray;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The release, and a hash that tells apart builds whose translators differ.
pub fn build(translator: &dyn cache::Translator) -> String {
    let fingerprints = Guest::VARIANTS.iter().map(|&guest| translator.fingerprint(guest));
    let hash = blake3::hash(fingerprints.collect::<String>().as_bytes());
    format!("{RELEASE}+{}", &hash.to_hex()[..8])
}
