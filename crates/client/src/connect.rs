//! Reaching the daemon, and starting one if there is none.

use std::time::{Duration, Instant};

use hyper_util::rt::TokioIo;
use shaderd_proto::v1::shaderd_client::ShaderdClient;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};

use crate::options::{Address, Route};
use crate::platform::{self, DaemonProcess};
use crate::{Client, Error, Transport};

const POLL_INTERVAL: Duration = Duration::from_millis(5);
const START_INTERVAL: Duration = Duration::from_millis(250);

/// What the calls of every service travel on.
pub(crate) type Link = InterceptedService<Channel, Authorization>;
pub(crate) type Service = ShaderdClient<Link>;

#[derive(Clone, Debug)]
pub(crate) struct Authorization(Option<AsciiMetadataValue>);

impl Interceptor for Authorization {
    fn call(&mut self, mut call: tonic::Request<()>) -> tonic::Result<tonic::Request<()>> {
        if let Some(value) = &self.0 {
            call.metadata_mut().insert("authorization", value.clone());
        }
        Ok(call)
    }
}

impl Address {
    /// It is connected now, and connects again after losing the daemon.
    pub(crate) async fn link(&self) -> Result<Link, Error> {
        let (mut first, address) = (Some(self.connect().await?), self.clone());
        let connector = tower::service_fn(move |_| {
            let (first, address) = (first.take(), address.clone());
            async move {
                match first {
                    Some(stream) => Ok(TokioIo::new(stream)),
                    None => address.connect().await.map(TokioIo::new),
                }
            }
        });
        // With HTTP/2's default sizes, a typical reply would wait for window updates.
        let channel = Endpoint::from_static("http://localhost")
            .initial_stream_window_size(16 << 20)
            .initial_connection_window_size(32 << 20)
            .max_frame_size(1 << 20)
            .connect_with_connector(connector)
            .await
            .map_err(|error| Error::Unavailable(error.to_string()))?;
        let authorization = match self {
            Self::Socket(_) => None,
            Self::Tcp { authorization, .. } => Some(authorization.clone()),
        };
        Ok(InterceptedService::new(channel, Authorization(authorization)))
    }

    async fn connect(&self) -> Result<Transport, Error> {
        match self {
            Self::Socket(socket) => platform::connect(socket).await,
            Self::Tcp { address, .. } => TcpStream::connect(address)
                .await
                .and_then(|stream| stream.set_nodelay(true).and(stream.into_std()))
                .and_then(Transport::new)
                .map_err(|cause| Error::Unavailable(format!("cannot reach {address}: {cause}"))),
        }
    }
}

impl Route {
    pub(crate) async fn open(&self) -> Result<Client, Error> {
        let opened = timeout(self.timeout, self.connect_or_start()).await;
        opened.unwrap_or(Err(Error::Timeout(self.timeout)))
    }

    async fn connect_or_start(&self) -> Result<Client, Error> {
        let (Address::Socket(socket), true) = (&self.address, self.start) else {
            return Client::greet(&self.address).await;
        };
        let mut started: Option<DaemonProcess> = None;
        let mut next_start = Instant::now();
        loop {
            match Client::greet(&self.address).await {
                Ok(client) => {
                    if let Some(started) = started {
                        started.yield_to(client.daemon().pid);
                    }
                    return Ok(client);
                }
                Err(Error::NotRunning { .. } | Error::Unavailable(_)) => {}
                Err(error) => return Err(error),
            }
            // Several clients may start a daemon at once. Its lock picks one, which serves them all.
            let is_starting = started.as_mut().map_or(Ok(false), DaemonProcess::is_alive)?;
            if !is_starting && Instant::now() >= next_start {
                next_start = Instant::now() + START_INTERVAL;
                let (program, store) = (self.daemon.as_deref(), self.store.as_deref());
                started = Some(DaemonProcess::spawn(program, socket, store)?);
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}
