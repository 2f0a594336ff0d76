//! The wire, as a client without our crate sees it.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use shaderd_client::{Lookup, Reply};
use shaderd_proto::v1::lookup_response::Body;
use shaderd_proto::v1::shaderd_client::ShaderdClient;
use shaderd_proto::v1::{self, LookupRequest};
use tonic::Code;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

use crate::fake::{Daemon, lookup, only_output};
use crate::sandbox::{Sandbox, until};

pub async fn channel(sandbox: &Sandbox) -> Channel {
    let endpoint = Endpoint::try_from(format!("unix://{}", sandbox.socket().display())).unwrap();
    let endpoint = endpoint.initial_stream_window_size(128 << 10);
    endpoint.initial_connection_window_size(32 << 20).connect().await.unwrap()
}

fn request(id: u64, lookup: &Lookup) -> LookupRequest {
    LookupRequest { id, ..lookup.into() }
}

#[tokio::test]
async fn health_and_reflection_know_the_service() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox).await;
    for service in ["", "shaderd.v1.Shaderd"] {
        let mut health = HealthClient::new(channel(&sandbox).await);
        let response = health.check(HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(response.get_ref().status(), ServingStatus::Serving);
    }
    let list = Some(MessageRequest::ListServices(String::new()));
    let list =
        stream::iter([ServerReflectionRequest { message_request: list, host: String::new() }]);
    let mut reflection = ServerReflectionClient::new(channel(&sandbox).await);
    let mut responses = reflection.server_reflection_info(list).await.unwrap().into_inner();
    let response = responses.message().await.unwrap().unwrap().message_response;
    let Some(MessageResponse::ListServicesResponse(listed)) = response else { panic!() };
    for name in ["shaderd.v1.Shaderd", "grpc.health.v1.Health"] {
        assert!(listed.service.iter().any(|service| service.name == name), "{listed:?}");
    }
}

#[tokio::test]
async fn the_unary_call_gives_the_streams_reply_or_a_status() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let mut raw = ShaderdClient::new(channel(&sandbox).await);
    let cold = raw.lookup_once(request(0, &lookup("plain."))).await.unwrap().into_inner();
    let cold = only_output(Reply::try_from(cold).unwrap());
    assert_eq!(daemon.output(&lookup("plain.")).await.modules, cold.modules);
    let status = raw.lookup_once(LookupRequest::default()).await.unwrap_err();
    assert_eq!(
        (status.code(), status.message()),
        (Code::InvalidArgument, "the program has no stage")
    );
}

#[tokio::test]
async fn a_stream_answers_out_of_order_past_a_rejection_and_after_its_last_request() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.output(&lookup("warm.")).await;
    let invalid = LookupRequest { id: 2, ..LookupRequest::default() };
    let requests = [request(1, &lookup("wait.")), invalid, request(3, &lookup("warm."))];
    let mut raw = ShaderdClient::new(channel(&sandbox).await);
    let mut responses = raw.lookup(stream::iter(requests)).await.unwrap().into_inner();
    let mut next = async || {
        let v1::LookupResponse { id, body } = responses.message().await.unwrap()?;
        Some((id, matches!(body, Some(Body::Rejection(_)))))
    };
    assert_eq!([next().await, next().await], [Some((2, true)), Some((3, false))]);
    daemon.open_gate();
    assert_eq!([next().await, next().await], [Some((1, false)), None]);
}

#[tokio::test]
async fn code_and_output_may_be_larger_than_a_grpc_message() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let large = lookup(&format!("large.{}", " ".repeat(5 << 20)));
    let cold = daemon.output(&large).await;
    assert!(cold.modules[0].spirv.len() > 6 << 20);
    assert!(daemon.output(&large).await.modules == cold.modules);
}

#[tokio::test]
async fn a_client_that_floods_and_never_reads_is_held_back_and_harms_nobody() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let flood = |id| request(id, &lookup(&format!("{id} {}.", "x".repeat(1000))));
    let mut raw = ShaderdClient::new(channel(&sandbox).await);
    let unread = raw.lookup(stream::iter(0..).map(flood)).await.unwrap();
    until(async || {
        let before = daemon.stats().await.misses;
        tokio::time::sleep(Duration::from_millis(300)).await;
        let after = daemon.stats().await;
        (before > 0 && after.misses == before && after.pending == 0).then_some(())
    })
    .await;
    assert!(daemon.stats().await.misses < 2000);
    assert!(!daemon.output(&lookup("plain.")).await.hit);

    // It loses nothing by having been held back.
    assert_eq!(unread.into_inner().take(2000).map(Result::unwrap).count().await, 2000);
}
