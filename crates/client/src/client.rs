use std::path::Path;
use std::sync::Arc;

use prost::Message;
use shaderd_guest::Guest;
use shaderd_proto::{Lookup, MAX_REQUEST_BYTES, Priority, Reply, v1};
use tokio::sync::Mutex;

use crate::connect::{Link, Service};
use crate::options::Address;
use crate::stream::LookupStream;
use crate::{CodegenVersion, DaemonInfo, Error, Options, Stats};

/// The most that a request's id adds to its encoding.
const ID_BYTES: usize = 11;

/// A connection to the daemon. Clones share it, and any number of calls may run at once.
#[derive(Clone, Debug)]
pub struct Client(Arc<Connection>);

#[derive(Debug)]
struct Connection {
    link: Link,
    daemon: DaemonInfo,
    /// One for each priority, since the daemon stops reading a stream on which too much waits.
    /// Each is opened by its first lookup, and again after it has ended.
    streams: [Mutex<Option<Arc<LookupStream>>>; 2],
}

impl Client {
    /// Connects as the options say, which by default starts the daemon if none answers.
    pub async fn open(options: &Options) -> Result<Self, Error> {
        options.route()?.open().await
    }

    /// Connects to a daemon of this process's own user, usually at
    /// [`default_socket_path`](crate::default_socket_path).
    pub async fn connect(socket: impl AsRef<Path>) -> Result<Self, Error> {
        Self::greet(&Address::Socket(socket.as_ref().to_owned())).await
    }

    pub(crate) async fn greet(address: &Address) -> Result<Self, Error> {
        let link = address.link().await?;
        let build = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")).to_owned();
        let hello = v1::HelloRequest { build, capabilities: Vec::new() };
        let daemon = body(Service::new(link.clone()).hello(hello).await)?;
        Ok(Self(Arc::new(Connection { link, daemon, streams: Default::default() })))
    }

    /// What the daemon said of itself when [`connect`](Self::connect) reached it.
    pub fn daemon(&self) -> &DaemonInfo {
        &self.0.daemon
    }

    /// Asks once. [`resolve`](Self::resolve) also answers the daemon's questions.
    ///
    /// Dropping the future abandons the reply, and leaves the other lookups as they are.
    pub async fn lookup(&self, lookup: &Lookup) -> Result<Reply, Error> {
        let request = v1::LookupRequest::from(lookup);
        // The daemon would end the stream, and the other lookups with it.
        let length = request.encoded_len() + ID_BYTES;
        if length > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge(length));
        }
        self.stream(lookup.priority)
            .await?
            .call(request)
            .await?
            .try_into()
            .map_err(Error::from_field)
    }

    pub async fn stats(&self) -> Result<Stats, Error> {
        body(self.service().stats(v1::StatsRequest {}).await)
    }

    /// Raises the codegen version of one guest, or of all, and returns the new versions.
    pub async fn bump(&self, guest: Option<Guest>) -> Result<Vec<CodegenVersion>, Error> {
        let response = body(self.service().bump(v1::BumpRequest::from(guest)).await)?;
        Ok(response.codegen_versions)
    }

    /// Returns once the sources and output of every lookup answered so far are durable.
    pub async fn flush(&self) -> Result<(), Error> {
        body(self.service().flush(v1::FlushRequest {}).await).map(drop)
    }

    /// Asks the daemon to finish its work, flush and exit. Returns before it has exited.
    pub async fn stop(&self) -> Result<(), Error> {
        body(self.service().stop(v1::StopRequest {}).await).map(drop)
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn service(&self) -> Service {
        Service::new(self.link())
    }

    pub(crate) fn link(&self) -> Link {
        self.0.link.clone()
    }

    async fn stream(&self, priority: Priority) -> Result<Arc<LookupStream>, Error> {
        let mut current = self.0.streams[priority as usize].lock().await;
        match &*current {
            Some(stream) if stream.is_open() => Ok(stream.clone()),
            _ => {
                // Boxed, so that this rare path does not swell every lookup's future.
                let stream = Box::pin(LookupStream::open(self.service())).await?;
                Ok(current.insert(Arc::new(stream)).clone())
            }
        }
    }
}

pub(crate) fn body<T>(response: Result<tonic::Response<T>, tonic::Status>) -> Result<T, Error> {
    response.map(tonic::Response::into_inner).map_err(|status| Error::from_status(&status))
}
