//! Blobs are opaque, so their messages are checked and need no other form.

use bytes::Bytes;
use prost::Message;

use super::{InvalidField, Result, check_length, check_membership};
use crate::v1;

const KEY_BYTES: usize = 255;
const BLOB_BYTES: usize = 16 << 20;

fn check_namespace(translator: &str, version: &str, host: &[u8]) -> Result<()> {
    check_length("translator", translator.len(), 1..=KEY_BYTES)?;
    check_length("version", version.len(), 0..=KEY_BYTES)?;
    check_length("host", host.len(), 0..=KEY_BYTES)
}

fn checked_key(key: Option<&v1::BlobKey>) -> Result<&v1::BlobKey> {
    let check = || {
        let key = key.ok_or_else(InvalidField::missing)?;
        check_namespace(&key.translator, &key.version, &key.host)?;
        check_length("program", key.program.len(), 1..=KEY_BYTES).map(|()| key)
    };
    check().map_err(|error| error.within("key"))
}

impl v1::BlobKey {
    pub fn new(
        translator: impl Into<String>,
        version: impl Into<String>,
        host: impl Into<Bytes>,
        program: impl Into<Bytes>,
    ) -> Self {
        let (translator, version) = (translator.into(), version.into());
        Self { translator, version, host: host.into(), program: program.into() }
    }
}

impl v1::BlobPut {
    /// Checks every field, and gives the key.
    pub fn check(&self) -> Result<&v1::BlobKey> {
        let variant_bytes = self.variant.as_ref().map_or(0, Message::encoded_len);
        check_length("variant", variant_bytes, 0..=BLOB_BYTES)?;
        check_length("source", self.source.len(), 0..=BLOB_BYTES)?;
        check_membership(&self.collection, self.attachment.as_ref())?;
        checked_key(self.key.as_ref())
    }
}

impl v1::PutBlobsRequest {
    pub fn check(&self) -> Result<()> {
        self.puts.iter().enumerate().try_for_each(|(index, put)| {
            put.check().map(drop).map_err(|error| error.within(format_args!("puts[{index}]")))
        })
    }
}

impl v1::GetBlobsRequest {
    pub fn checked_key(&self) -> Result<&v1::BlobKey> {
        checked_key(self.key.as_ref())
    }
}

impl v1::OpenBlobsRequest {
    pub fn check(&self) -> Result<()> {
        check_namespace(&self.translator, &self.version, &self.host)?;
        check_membership(self.collection(), None)
    }
}
