//! A socket that wakes its thread only when there is something to do.

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::net::{SendAncillaryBuffer, SendFlags, Shutdown, sendmsg, shutdown};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::unix::pipe;

/// One end of a connection, for client and daemon alike.
///
/// Tokio's own socket always listens for room to write, which Linux signals whenever the peer
/// reads: two idle wake-ups in each round trip. Its pipe ends each listen one way only, so the
/// socket is read as one, and has the other only while it is full.
#[derive(Debug)]
pub struct Transport {
    socket: pipe::Receiver,
    full: Option<pipe::Sender>,
}

impl Transport {
    /// Takes a Unix or TCP stream. Must be called within a Tokio runtime, which then drives it.
    pub fn new(socket: impl Into<OwnedFd>) -> io::Result<Self> {
        let socket = socket.into();
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(Self { socket: pipe::Receiver::from_owned_fd_unchecked(socket)?, full: None })
    }

    /// With no SIGPIPE, which an emulator need not ignore.
    fn send(&self, buffers: &[IoSlice<'_>]) -> io::Result<usize> {
        Ok(sendmsg(
            &self.socket,
            buffers,
            &mut SendAncillaryBuffer::default(),
            SendFlags::NOSIGNAL,
        )?)
    }
}

fn would_block<T>(result: &io::Result<T>) -> bool {
    matches!(result, Err(error) if error.kind() == ErrorKind::WouldBlock)
}

impl AsyncRead for Transport {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut read = Err(ErrorKind::WouldBlock.into());
        while would_block(&read) {
            ready!(self.socket.poll_read_ready(context))?;
            // A short read has emptied the socket. Telling Tokio so saves a read that finds nothing.
            let _ = self.socket.try_io(|| {
                read = self.socket.try_read_buf(buffer);
                if buffer.remaining() > 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
            });
        }
        Poll::Ready(read.map(drop))
    }
}

impl AsyncWrite for Transport {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffers: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        loop {
            let sent = match &self.full {
                None => self.send(buffers),
                Some(full) => {
                    ready!(full.poll_write_ready(context))?;
                    full.try_io(|| self.send(buffers))
                }
            };
            if !would_block(&sent) {
                self.full = None;
                return Poll::Ready(sent);
            }
            if self.full.is_none() {
                let duplicate = self.socket.as_fd().try_clone_to_owned()?;
                self.full = Some(pipe::Sender::from_owned_fd_unchecked(duplicate)?);
            }
        }
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(buffer)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(shutdown(&self.socket, Shutdown::Write)?))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, split};

    use super::*;

    fn pair() -> [Transport; 2] {
        <[_; 2]>::from(UnixStream::pair().unwrap()).map(|end| Transport::new(end).unwrap())
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn far_more_than_the_socket_holds_goes_both_ways_at_once() {
        let [(mut from_echo, mut to_echo), (mut input, mut output)] = pair().map(split);
        tokio::spawn(async move { copy(&mut input, &mut output).await });
        let sent: Vec<u8> = (0..1 << 20).flat_map(u32::to_le_bytes).collect();
        let mut received = Vec::new();
        let send = async { to_echo.write_all(&sent).await.and(to_echo.shutdown().await) };
        tokio::try_join!(send, from_echo.read_to_end(&mut received)).unwrap();
        assert!(received == sent);
    }

    #[tokio::test]
    async fn a_waiting_write_fails_when_the_peer_leaves() {
        let ([mut near, far], bytes) = (pair(), vec![0; 16 << 20]);
        let (written, ()) = tokio::join!(biased; near.write_all(&bytes), async { drop(far) });
        assert!(written.is_err());
    }
}
