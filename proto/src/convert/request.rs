use bytes::Bytes;
use shaderd_guest::{Digest, Guest, Layout, Request, Shader};

use super::collection::check_membership;
use super::enums::{Numbered, named, unknown};
use super::{InvalidField, Result, digest, each, repeated, repeated_with};
use crate::v1::{self, shader::Content};
use crate::{Lookup, Priority, Target};

/// The `id` is left at 0.
impl From<&Lookup> for v1::LookupRequest {
    fn from(lookup: &Lookup) -> Self {
        let Request { shaders, host, layout } = &lookup.request;
        let priority = match lookup.priority {
            Priority::Live => v1::Priority::Live,
            Priority::Background => v1::Priority::Background,
        };
        Self {
            id: 0,
            shaders: shaders.iter().map(|s| shader_message(s, lookup.digest(s.stage))).collect(),
            // Always sent: a newer daemon's default host has features that this build lacks.
            host: Some(host.into()),
            layout: (*layout != Layout::default()).then(|| layout.into()),
            priority: priority.into(),
            cache_only: lookup.cache_only,
            omit_output: lookup.omit_output,
            collection: lookup.collection.clone(),
            attachment: lookup.attachment.clone(),
        }
    }
}

/// The request that comes out has passed [`Request::validate`].
impl TryFrom<v1::LookupRequest> for Lookup {
    type Error = InvalidField;

    fn try_from(message: v1::LookupRequest) -> Result<Self> {
        let mut digests = Vec::new();
        let shaders = repeated_with("shaders", message.shaders, |message| {
            let (shader, digest) = shader_from(message)?;
            digests.extend(digest.map(|digest| (shader.stage, digest)));
            Ok(shader)
        })?;
        let Target { host, layout } = Target::from_fields(message.host, message.layout)?;
        let request = Request { shaders, host, layout };
        request.validate().map_err(InvalidField::new)?;
        let priority = match v1::Priority::try_from(message.priority) {
            Ok(v1::Priority::Live) => Priority::Live,
            Ok(v1::Priority::Background) => Priority::Background,
            Err(_) => return Err(unknown(message.priority).within("priority")),
        };
        let v1::LookupRequest { cache_only, omit_output, collection, attachment, .. } = message;
        check_membership(&collection, attachment.as_ref())?;
        Ok(Self { request, digests, priority, cache_only, omit_output, collection, attachment })
    }
}

fn shader_message(shader: &Shader, digest: Option<Digest>) -> v1::Shader {
    let content = match digest {
        Some(digest) => Content::Digest(Bytes::copy_from_slice(&digest.0)),
        None => Content::Code(shader.code.clone()),
    };
    v1::Shader {
        guest: shader.guest.number(),
        stage: shader.stage.number(),
        content: Some(content),
        facts: each(&shader.facts),
    }
}

fn shader_from(message: v1::Shader) -> Result<(Shader, Option<Digest>)> {
    let (code, digest) = match message.content {
        Some(Content::Code(code)) => (code, None),
        Some(Content::Digest(bytes)) => (Bytes::new(), Some(digest(&bytes)?)),
        None => return Err(InvalidField::new("has neither code nor digest")),
    };
    let shader = Shader {
        guest: named::<Guest>("guest", message.guest)?.of_code(&code),
        stage: named("stage", message.stage)?,
        code,
        facts: repeated("facts", message.facts)?,
    };
    Ok((shader, digest))
}

impl From<Option<Guest>> for v1::BumpRequest {
    fn from(guest: Option<Guest>) -> Self {
        Self { guest: guest.map(Guest::number) }
    }
}

impl v1::BumpRequest {
    /// `None` means every guest.
    pub fn checked_guest(&self) -> Result<Option<Guest>> {
        self.guest.map(|guest| named("guest", guest)).transpose()
    }
}
