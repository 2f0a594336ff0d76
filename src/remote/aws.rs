//! Finding the S3 server and its credentials where AWS's own tools would.
//!
//! `object_store` knows the variables, and the roles of containers and instances. This adds profiles.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use configparser::ini::Ini;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{Certificate, ClientOptions, RetryConfig};
use reqwest::Url;

/// The back-off between whole attempts does the long waiting.
const RETRIES: usize = 3;
const STATIC_KEYS: [&str; 3] = ["access_key_id", "secret_access_key", "session_token"];
const OTHER_SOURCES: [&str; 4] = [
    "web_identity_token_file",
    "container_credentials_relative_uri",
    "container_credentials_full_uri",
    "skip_signature",
];

/// By the name of the variable, in lower case and without `AWS_`.
type Settings = BTreeMap<String, String>;

pub fn connect(bucket: &str, timeout: Duration) -> Result<AmazonS3> {
    let variables = env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("AWS_")?.to_lowercase(), value.to_str()?.trim().into()))
    });
    let settings = settle(variables.collect(), &env::home_dir().unwrap_or_default())?;
    let is_plain = is_plain_http(&settings)?;

    // The bucket sets deadlines by size. A machine that needs no TLS need have no certificates.
    let mut options = ClientOptions::new()
        .with_timeout_disabled()
        .with_allow_http(is_plain)
        .with_no_system_certificates(is_plain && settings.contains_key("access_key_id"));
    if let Some(path) = settings.get("ca_bundle").filter(|_| !is_plain) {
        let read = || anyhow::Ok(Certificate::from_pem_bundle(&fs::read(path)?)?);
        let bundle = read().with_context(|| format!("cannot read the certificates {path:?}"))?;
        options = bundle.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let retry = RetryConfig { max_retries: RETRIES, retry_timeout: timeout, ..Default::default() };
    let mut builder = AmazonS3Builder::new().with_client_options(options).with_retry(retry);
    for (name, value) in settings {
        if let Ok(key) = format!("aws_{name}").parse() {
            builder = builder.with_config(key, value);
        }
    }
    // It fails only if there is one already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Ok(builder.with_bucket_name(bucket).build()?)
}

/// Fills in from the profile what the variables leave open.
fn settle(mut settings: Settings, home: &Path) -> Result<Settings> {
    settings.retain(|_, value| !value.is_empty());
    let mut profile = read_profile(&settings, home)?;
    if let Some(region) = settings.remove("default_region") {
        profile.insert("region".into(), region);
    }
    let has_any =
        |settings: &Settings, keys: &[&str]| keys.iter().any(|it| settings.contains_key(*it));
    let has_credentials =
        has_any(&settings, &STATIC_KEYS[..2]) || has_any(&settings, &OTHER_SOURCES[..1]);
    if !has_credentials {
        let helpers = ["role_arn", "sso_session", "sso_start_url", "credential_process"];
        if let Some(key) = helpers.iter().find(|key| profile.contains_key(**key)) {
            bail!("the AWS profile uses `{key}`, which shaderd cannot: give it an access key");
        }
        settings.remove("session_token");
    }
    let credentials = STATIC_KEYS.into_iter().filter(|_| !has_credentials);
    for key in credentials.chain(["region", "endpoint_url", "ca_bundle"]) {
        if let Some(value) = profile.remove(key) {
            settings.entry(key.into()).or_insert(value);
        }
    }

    // These go into headers, and `object_store` panics at what a header cannot hold.
    for key in ["access_key_id", "session_token", "region"] {
        let is_word = |it: &String| it.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(settings.get(key).is_none_or(is_word), "the AWS setting {key} is not one word");
    }
    let may_ask_instance =
        settings.get("ec2_metadata_disabled").is_none_or(|it| !it.eq_ignore_ascii_case("true"));
    ensure!(
        may_ask_instance
            || has_any(&settings, &STATIC_KEYS[..2])
            || has_any(&settings, &OTHER_SOURCES),
        "there are no credentials in the daemon's environment or in ~/.aws/credentials"
    );
    Ok(settings)
}

fn read_profile(settings: &Settings, home: &Path) -> Result<Settings> {
    let named = settings.get("profile");
    let name = named.map_or("default", String::as_str).to_lowercase();
    let mut profile = None::<Settings>;
    for (variable, file) in [("config_file", "config"), ("shared_credentials_file", "credentials")]
    {
        let path = settings.get(variable).map_or(home.join(".aws").join(file), PathBuf::from);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            text => text.with_context(|| format!("cannot read {path:?}"))?,
        };
        let mut ini = Ini::new();
        // A secret may have any character.
        ini.set_inline_comment_symbols(Some(&[]));
        let sections = ini.read(text.trim_start_matches('\u{feff}').into());
        let mut sections = sections.map_err(|_| anyhow!("{path:?} is not an INI file"))?;
        for section in
            [&name, &format!("profile {name}")].map(|it| sections.remove(it)).into_iter().flatten()
        {
            profile.get_or_insert_default().extend(section.into_iter().filter_map(
                |(key, value)| {
                    Some((
                        key.trim_start_matches("aws_").to_owned(),
                        value.filter(|it| !it.is_empty())?,
                    ))
                },
            ));
        }
    }
    ensure!(profile.is_some() || named.is_none(), "there is no AWS profile named {name:?}");
    Ok(profile.unwrap_or_default())
}

/// As with AWS's tools, writing `http://` is consent to it.
fn is_plain_http(settings: &Settings) -> Result<bool> {
    let names = ["endpoint_url_s3", "endpoint_url", "endpoint"];
    let Some(endpoint) = names.iter().find_map(|name| settings.get(*name)) else {
        return Ok(false);
    };
    let url = Url::parse(endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("the AWS endpoint must be like https://nas.example:8333")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the AWS endpoint may not hold credentials"
    );
    Ok(url.scheme() == "http")
}

/// None of these builds a client, so none can make a request.
#[cfg(test)]
mod tests {
    use super::*;

    const CREDENTIALS: &str = "\u{feff}[default]\r\naws_access_key_id = id\r\naws_secret_access_key=a/b#c;=\r\n\
        aws_session_token = token\r\n; why\r\n[Lab]\r\nAWS_ACCESS_KEY_ID = lab\r\naws_secret_access_key = s\r\n";
    const CONFIG: &str = "[default]\nregion = north\ns3 =\n  max_queue_size = 9\n\
        [profile Lab]\nendpoint_url = http://localhost:1\n[profile sso]\nsso_session = work\n[profile bare]\n";

    fn parse(pairs: &str) -> Settings {
        let pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(key, value)| (key.into(), value.into())).collect()
    }

    fn settled(variables: &str) -> Result<Settings> {
        let home = tempfile::tempdir()?;
        fs::create_dir(home.path().join(".aws"))?;
        fs::write(home.path().join(".aws/credentials"), CREDENTIALS)?;
        fs::write(home.path().join(".aws/config"), CONFIG)?;
        let settings = settle(parse(variables), home.path())?;
        is_plain_http(&settings).map(|_| settings)
    }

    #[test]
    fn variables_win_over_the_profile_and_credentials_are_never_mixed() {
        for (variables, expected) in [
            (
                "region=",
                "access_key_id=id secret_access_key=a/b#c;= session_token=token region=north",
            ),
            (
                "access_key_id=own secret_access_key=s default_region=south",
                "access_key_id=own secret_access_key=s region=south",
            ),
            (
                "profile=Lab session_token=stale",
                "profile=Lab access_key_id=lab secret_access_key=s endpoint_url=http://localhost:1",
            ),
        ] {
            assert_eq!(settled(variables).unwrap(), parse(expected));
        }
    }

    #[test]
    fn what_cannot_work_is_named() {
        for (variables, cause) in [
            ("profile=absent", "no AWS profile named \"absent\""),
            ("profile=sso", "uses `sso_session`"),
            ("profile=bare ec2_metadata_disabled=TRUE", "no credentials"),
            ("access_key_id=a\nsecret", "access_key_id is not one word"),
            ("endpoint_url=localhost:1", "must be like https://"),
            ("endpoint_url_s3=http://id:secret@localhost:1", "may not hold credentials"),
        ] {
            let complaint = settled(variables).unwrap_err().to_string();
            assert!(complaint.contains(cause) && !complaint.contains("secret"), "{complaint}");
        }
    }
}
