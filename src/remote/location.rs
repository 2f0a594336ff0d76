//! Where a remote is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use object_store::path::Path;
use percent_encoding::percent_decode_str;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    S3 { bucket: String, prefix: Path },
    Folder(PathBuf),
}

/// A complaint never quotes the text, which may have a password in it.
impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "s3" => s3(rest),
            "file" => folder(rest),
            _ => Err("it must be like s3://bucket/prefix or file:///mnt/shared/shaderd"),
        }
        .map_err(Into::into)
    }
}

fn s3(rest: &str) -> Result<Location, &'static str> {
    let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if bucket.contains([':', '@']) || prefix.contains('?') {
        Err("a server goes in AWS_ENDPOINT_URL, and credentials in ~/.aws/credentials, not here")
    } else if !bucket.bytes().all(is_name) || !bucket.starts_with(char::is_alphanumeric) {
        Err("a bucket's name has letters, digits, dots and hyphens")
    } else {
        let prefix = Path::parse(prefix).map_err(|_| "its prefix is not a plain path")?;
        Ok(Location::S3 { bucket: bucket.into(), prefix })
    }
}

/// Spaces may be escaped or not.
fn folder(rest: &str) -> Result<Location, &'static str> {
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8();
    let path = PathBuf::from(&*path.map_err(|_| "its path is not UTF-8")?);
    if path.is_absolute() {
        Ok(Location::Folder(path.components().collect()))
    } else {
        Err("a folder needs its whole path, after three slashes: file:///mnt/shared/shaderd")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::S3 { bucket, prefix } if prefix.as_ref().is_empty() => write!(f, "s3://{bucket}"),
            Self::S3 { bucket, prefix } => write!(f, "s3://{bucket}/{prefix}"),
            Self::Folder(path) => {
                write!(f, "file://{}", path.to_string_lossy().replace('%', "%25"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_remote_gives_the_same_one() {
        for (written, plain) in [
            (" S3://games/lab 1/\r\n", "s3://games/lab 1"),
            ("s3://games/", "s3://games"),
            ("file://localhost/mnt//my%20nas/", "file:///mnt/my nas"),
            ("FILE:///mnt/100%2520 #1", "file:///mnt/100%2520 #1"),
        ] {
            let location: Location = written.parse().unwrap();
            assert_eq!(
                (location.to_string().as_str(), Ok(&location)),
                (plain, plain.parse().as_ref())
            );
        }
    }

    #[test]
    fn a_complaint_names_the_cause_and_no_secret() {
        for (written, cause) in [
            ("s3://id:secret@games", "~/.aws/credentials"),
            ("s3://games/lab?key=secret", "~/.aws/credentials"),
            ("https://id:secret@localhost/games", "like s3://"),
            ("/mnt/secret", "like s3://"),
            ("s3:///secret", "bucket's name"),
            ("s3://../secret", "bucket's name"),
            ("s3://games/../secret", "plain path"),
            ("file://mnt/secret", "three slashes"),
        ] {
            let complaint = written.parse::<Location>().unwrap_err();
            assert!(complaint.contains(cause) && !complaint.contains("secret"), "{complaint}");
        }
    }
}
