//! Which daemon to reach, and how.

use std::env;
use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;

use crate::{Error, platform};

/// The defaults reach the user's own daemon, and start it if need be.
///
/// What is set here wins over the environment: `SHADERD_TCP` counts only if none of `tcp`, `socket`
/// and `store` is set.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// In place of [`default_socket_path`](crate::default_socket_path).
    pub socket: Option<PathBuf>,
    /// A private store, for a daemon that this client starts. Without `socket` it gets a socket of
    /// its own, beside the default one.
    pub store: Option<PathBuf>,
    /// A bundled `shaderd`. Otherwise it is sought beside this program, on `PATH`, and in
    /// `~/.local/bin`.
    pub daemon: Option<PathBuf>,
    /// Whether to start a daemon if none answers. None is ever started for TCP.
    pub start: bool,
    /// A loopback address such as `127.0.0.1:7477`, in place of a socket. Also `SHADERD_TCP`.
    pub tcp: Option<String>,
    /// What the daemon demands over TCP. Also `SHADERD_TOKEN`.
    pub token: Option<String>,
    /// How long the daemon may take to start, or to answer.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            socket: None,
            store: None,
            daemon: None,
            start: true,
            tcp: None,
            token: None,
            timeout: Duration::from_secs(10),
        }
    }
}

/// Where a daemon listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Socket(PathBuf),
    Tcp { address: SocketAddr, authorization: AsciiMetadataValue },
}

/// Options made independent of the environment and the working directory, which may both change.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub address: Address,
    pub store: Option<PathBuf>,
    pub daemon: Option<PathBuf>,
    pub start: bool,
    pub timeout: Duration,
}

impl Options {
    pub(crate) fn route(&self) -> Result<Route, Error> {
        let store = self.store.as_deref().map(absolute).transpose()?;
        let daemon = self.daemon.as_deref().map(absolute).transpose()?;
        let socket = self.socket.clone();
        let socket = socket.or_else(|| store.as_deref().map(platform::private_socket_path));
        let tcp = self.tcp.clone().or_else(|| variable("SHADERD_TCP").filter(|_| socket.is_none()));
        let address = match tcp {
            Some(tcp) => loopback(&tcp, self.token.clone().or_else(|| variable("SHADERD_TOKEN")))?,
            None => Address::Socket(absolute(&socket.unwrap_or_else(crate::default_socket_path))?),
        };
        let inherited = env::var_os("SHADERD_STORE").and_then(|store| path::absolute(store).ok());
        let store = store.or(inherited);
        Ok(Route { address, store, daemon, start: self.start, timeout: self.timeout })
    }
}

fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    path::absolute(path).map_err(|error| Error::InvalidOptions(format!("{path:?}: {error}")))
}

/// The connection is not encrypted, so neither the token nor guest code may leave the machine.
fn loopback(text: &str, token: Option<String>) -> Result<Address, Error> {
    let invalid = |problem| Error::InvalidOptions(format!("the TCP address {text:?} {problem}"));
    let numeric = text.trim().to_ascii_lowercase().replace("localhost:", "127.0.0.1:");
    let address: SocketAddr = numeric.parse().map_err(|_| invalid("is not like 127.0.0.1:7477"))?;
    if !address.ip().is_loopback() {
        return Err(invalid("is not a loopback address"));
    }
    let token = token.ok_or_else(|| invalid("needs a token: set SHADERD_TOKEN"))?;
    let mut authorization: AsciiMetadataValue = format!("Bearer {}", token.trim())
        .parse()
        .map_err(|_| invalid("has a token with control characters"))?;
    authorization.set_sensitive(true);
    Ok(Address::Tcp { address, authorization })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tcp_is_for_loopback_alone_and_takes_a_token_as_read_from_a_file() {
        let parse = |text, token: Option<&str>| loopback(text, token.map(Into::into));
        let expected = Address::Tcp {
            address: ([127, 0, 0, 1], 9).into(),
            authorization: "Bearer secret".parse().unwrap(),
        };
        assert_eq!(parse("LocalHost:9", Some("secret\r\n")).unwrap(), expected);
        assert!(parse("[::1]:9", Some("secret")).is_ok());
        for (text, token, problem) in [
            ("192.0.2.1:9", Some("secret"), "not a loopback address"),
            ("127.0.0.1", Some("secret"), "not like"),
            ("127.0.0.1:9", None, "needs a token"),
            ("127.0.0.1:9", Some("a\nb"), "control characters"),
        ] {
            assert!(parse(text, token).unwrap_err().to_string().contains(problem), "{problem}");
        }
    }

    #[test]
    fn each_private_store_has_its_own_socket() {
        let address = |store: &str| {
            Options { store: Some(store.into()), ..Options::default() }.route().unwrap().address
        };
        assert_eq!(address("/games/a"), address("/games//a/"));
        assert_ne!(address("/games/a"), address("/games/b"));
        assert_ne!(address("/games/a"), Address::Socket(crate::default_socket_path()));
    }
}
