//! The cache's view of the translator.

use std::panic::{self, AssertUnwindSafe};

use shaderd_guest::{Failure, Guest, Identity, Refusal, Request, Shader};
pub use shaderd_translate::Translation;

use super::quarantine::{self, Crash};

/// The functions of `shaderd_translate`, which tests stand in for.
pub trait Translator: Send + Sync {
    fn fingerprint(&self, guest: Guest) -> &str;
    fn identify(&self, shader: &Shader) -> Result<Identity, Refusal>;
    fn translate(&self, request: &Request, shader: &Shader) -> Translation;

    /// Where it cannot take this process down, if the translator has such a place.
    fn translate_alone(&self, request: &Request, shader: &Shader) -> Result<Translation, Crash> {
        Ok(self.translate(request, shader))
    }
}

pub struct BuiltIn;

impl Translator for BuiltIn {
    fn fingerprint(&self, guest: Guest) -> &str {
        shaderd_translate::fingerprint(guest)
    }

    fn identify(&self, shader: &Shader) -> Result<Identity, Refusal> {
        shaderd_translate::identify(shader)
    }

    fn translate(&self, request: &Request, shader: &Shader) -> Translation {
        shaderd_translate::translate(request, shader)
    }

    fn translate_alone(&self, request: &Request, shader: &Shader) -> Result<Translation, Crash> {
        let here = || Ok(self.translate(request, shader));
        quarantine::hold_trial(request, shader).unwrap_or_else(here)
    }
}

/// Turns a translator's panic into the failure of that one shader.
pub fn contain_panic<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        Failure::internal(format!("the translator panicked: {}", message.unwrap_or("no message")))
    })
}
