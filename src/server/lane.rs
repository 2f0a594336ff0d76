//! A thread that serves its share of the connections.
//!
//! Each has a single-threaded runtime, so a hit is read, looked up and written without waking
//! another thread.

use std::sync::Arc;
use std::thread;

use anyhow::Result;
use futures_util::stream;
use shaderd_proto::v1::admin_server::AdminServer;
use shaderd_proto::v1::blobs_server::BlobsServer;
use shaderd_proto::v1::collections_server::CollectionsServer;
use shaderd_proto::v1::remote_server::RemoteServer;
use shaderd_proto::v1::shaderd_server::ShaderdServer;
use shaderd_proto::{FILE_DESCRIPTOR_SET, MAX_REQUEST_BYTES};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::Server;
use tonic_health::server::HealthReporter;
use tracing::error;

use super::connection::{Admission, Connection};
use super::door::Password;
use super::meter::Meter;
use super::service::Service;
use crate::platform::socket::Accepted;

const STREAMS_PER_CONNECTION: u32 = 64;
/// h2 drops a connection whose unread small frames exceed a budget that grows with the
/// connection's window. These sizes make a stream's flow control bite first.
const CONNECTION_WINDOW: u32 = 32 << 20;
const STREAM_WINDOW: u32 = 128 << 10;

/// shaderd's services, with standard health and reflection.
pub async fn routes(service: Service) -> Result<(Routes, HealthReporter)> {
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<ShaderdServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let (service, most) = (Arc::new(service), MAX_REQUEST_BYTES);
    let routes =
        Routes::new(ShaderdServer::from_arc(service.clone()).max_decoding_message_size(most))
            .add_service(
                CollectionsServer::from_arc(service.clone()).max_decoding_message_size(most),
            )
            .add_service(BlobsServer::from_arc(service.clone()).max_decoding_message_size(most))
            .add_service(RemoteServer::from_arc(service.clone()))
            .add_service(AdminServer::from_arc(service).max_decoding_message_size(most))
            .add_service(health)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);
    Ok((routes, reporter))
}

pub struct Lane {
    pub connections: mpsc::Sender<(Accepted, Admission)>,
    /// Closes when the lane has let go of everything.
    pub ended: oneshot::Receiver<()>,
}

impl Lane {
    /// Once `connections` is dropped, the lane asks its clients to leave and ends when they have,
    /// or at `hang_up`.
    pub fn spawn(
        number: usize,
        routes: Routes,
        password: Password,
        hang_up: CancellationToken,
    ) -> Result<Self> {
        let (connections, mut accepted) = mpsc::channel(64);
        let (running, ended) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::Builder::new().name(format!("lane-{number}")).spawn(move || {
            let incoming = stream::poll_fn(move |context| {
                let open = |(socket, admission)| Connection::new(socket, admission);
                accepted.poll_recv(context).map(|next| next.map(open))
            });
            let server = Server::builder()
                .max_concurrent_streams(STREAMS_PER_CONNECTION)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .initial_stream_window_size(STREAM_WINDOW)
                .max_frame_size(STREAM_WINDOW)
                .layer(InterceptorLayer::new(password))
                .layer(tower::layer::layer_fn(Meter))
                .add_routes(routes)
                .serve_with_incoming_shutdown(incoming, std::future::pending());
            if let Some(Err(error)) = runtime.block_on(hang_up.run_until_cancelled(server)) {
                error!("lane {number} failed: {error}");
            }
            drop((runtime, running));
        })?;
        Ok(Self { connections, ended })
    }
}
