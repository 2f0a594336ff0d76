//! A client's connection, and whether it was let in.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use shaderd_client::Transport;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Sleep, sleep};
use tonic::Status;
use tonic::transport::server::Connected;

use super::peer::{Charge, Peer};
use crate::platform::socket::Accepted;

/// Long enough for a client to make a call, and so learn why it is refused.
const REFUSAL_TIME: Duration = Duration::from_secs(5);

pub enum Admission {
    Granted { peer: Arc<Peer>, _place: Charge },
    Refused { status: Status, _place: OwnedSemaphorePermit },
}

pub struct Connection {
    transport: Transport,
    admission: Arc<Admission>,
    hang_up: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    /// On the runtime that will serve it.
    pub fn new(socket: Accepted, admission: Admission) -> io::Result<Self> {
        let is_refused = matches!(admission, Admission::Refused { .. });
        Ok(Self {
            transport: Transport::new(socket)?,
            admission: Arc::new(admission),
            hang_up: is_refused.then(|| Box::pin(sleep(REFUSAL_TIME))),
        })
    }
}

impl Connected for Connection {
    type ConnectInfo = Arc<Admission>;

    fn connect_info(&self) -> Arc<Admission> {
        self.admission.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.hang_up.as_mut().is_some_and(|timer| timer.as_mut().poll(context).is_ready()) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        Pin::new(&mut self.transport).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(buffer)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffers: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.transport).poll_write_vectored(context, buffers)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_shutdown(context)
    }
}
