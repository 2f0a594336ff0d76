use shaderd_guest::{Guest, Host, Request, Shader, Stage};

use super::enums::named;
use super::{InvalidField, Result, check_length, field, required};
use crate::{CollectionProgram, OpenCollection, Target, v1};

const NAME_BYTES: usize = 255;
const FORMAT_BYTES: usize = 64;
const ATTACHMENT_BYTES: usize = 1 << 20;

/// Checks the fields `collection` and `attachment` of a request.
pub fn check_membership(collection: &str, attachment: Option<&v1::Attachment>) -> Result<()> {
    check_length("collection", collection.len(), 0..=NAME_BYTES)?;
    let Some(v1::Attachment { format, data }) = attachment else { return Ok(()) };
    check_length("attachment.format", format.len(), 1..=FORMAT_BYTES)?;
    check_length("attachment.data", data.len(), 0..=ATTACHMENT_BYTES)
}

impl Target {
    pub(super) fn from_fields(host: Option<v1::Host>, layout: Option<v1::Layout>) -> Result<Self> {
        Ok(Self {
            host: host.map_or(Ok(Host::default()), |host| field("host", host))?,
            layout: field("layout", layout.unwrap_or_default())?,
        })
    }
}

impl From<&Target> for v1::Target {
    fn from(Target { host, layout }: &Target) -> Self {
        Self { host: Some(host.into()), layout: Some(layout.into()) }
    }
}

/// The target that comes out makes a valid request of any valid program.
impl TryFrom<v1::Target> for Target {
    type Error = InvalidField;

    fn try_from(target: v1::Target) -> Result<Self> {
        let Self { host, layout } = Self::from_fields(target.host, target.layout)?;
        let shaders = vec![Shader::new(Guest::D3d, Stage::Compute, "")];
        let request = Request { shaders, host, layout };
        request.validate().map_err(InvalidField::new)?;
        Ok(Self { host, layout: request.layout })
    }
}

impl From<&OpenCollection> for v1::OpenCollectionRequest {
    fn from(open: &OpenCollection) -> Self {
        let v1::Target { host, layout } = (&open.target).into();
        let &OpenCollection { cache_only, omit_output, accept_zstd, .. } = open;
        let collection = open.collection.clone();
        Self { collection, host, layout, cache_only, omit_output, accept_zstd }
    }
}

impl TryFrom<v1::OpenCollectionRequest> for OpenCollection {
    type Error = InvalidField;

    fn try_from(open: v1::OpenCollectionRequest) -> Result<Self> {
        check_membership(&open.collection, None)?;
        Ok(Self {
            collection: open.collection,
            target: v1::Target { host: open.host, layout: open.layout }.try_into()?,
            cache_only: open.cache_only,
            omit_output: open.omit_output,
            accept_zstd: open.accept_zstd,
        })
    }
}

/// Any `zstd_modules` must have been decompressed into `modules`.
impl TryFrom<v1::CollectionProgram> for CollectionProgram {
    type Error = InvalidField;

    fn try_from(program: v1::CollectionProgram) -> Result<Self> {
        Ok(Self {
            guest: named("guest", program.guest)?,
            reply: required("reply", program.reply)?,
            attachments: program.attachments,
        })
    }
}

impl v1::TargetsRequest {
    pub fn checked_guest(&self) -> Result<Guest> {
        named("guest", self.guest)
    }
}
