//! How long lookups take inside the daemon, from a decoded request to a reply that is ready to send.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::Either;
use hdrhistogram::Histogram;
use parking_lot::Mutex;
use shaderd_proto::{Lookup, Priority, v1};

use crate::cache::{Cache, Progress};
use crate::pool::Owner;

const LONGEST_NANOS: u64 = 3600 * 1_000_000_000;
const DIGITS: u8 = 2;

#[derive(Default)]
pub struct Latencies {
    /// Lookups that were answered with no translation.
    pub immediate: Latency,
    /// Live lookups that waited for one.
    pub translated: Latency,
}

impl Latencies {
    /// Looks up, and gives the reply or the wait for it.
    pub fn time(
        self: &Arc<Self>,
        cache: &Arc<Cache>,
        lookup: Lookup,
        owner: &Owner,
    ) -> Either<v1::Reply, impl Future<Output = v1::Reply> + use<>> {
        let (start, is_live) = (Instant::now(), lookup.priority == Priority::Live);
        match cache.lookup(lookup, owner) {
            Progress::Answered(reply) => {
                self.immediate.record(start);
                Either::Left(reply)
            }
            Progress::Unfinished(reply) => {
                let latencies = self.clone();
                Either::Right(async move {
                    let reply = reply.await;
                    if is_live {
                        latencies.translated.record(start);
                    }
                    reply
                })
            }
        }
    }
}

pub struct Latency(Mutex<Histogram<u64>>);

impl Default for Latency {
    fn default() -> Self {
        Self(Mutex::new(
            Histogram::new_with_max(LONGEST_NANOS, DIGITS).expect("the bounds are sound"),
        ))
    }
}

impl Latency {
    fn record(&self, start: Instant) {
        let nanos = start.elapsed().as_nanos() as u64;
        self.0.lock().saturating_record(nanos);
    }

    pub fn summary(&self) -> Option<v1::Latency> {
        let histogram = self.0.lock();
        let [p50_nanos, p90_nanos, p99_nanos, max_nanos] =
            [0.5, 0.9, 0.99, 1.0].map(|quantile| histogram.value_at_quantile(quantile));
        let count = histogram.len();
        (count > 0).then_some(v1::Latency { count, p50_nanos, p90_nanos, p99_nanos, max_nanos })
    }
}
