use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Timings, of which there is at least one.
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn new(mut timings: Vec<Duration>) -> Self {
        assert!(!timings.is_empty());
        timings.sort_unstable();
        Self(timings)
    }

    /// The smallest timing that `percent` of them do not exceed, in microseconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        micros(self.0[(self.0.len() * percent).div_ceil(100).max(1) - 1])
    }

    /// In microseconds.
    pub fn total(&self) -> f64 {
        micros(self.0.iter().sum())
    }
}

/// Unlike the wall clock, a CPU clock stands still while another process has the core.
pub fn read_clock(clock: ClockId) -> Duration {
    let now = clock_gettime(clock);
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let samples = Samples::new((1..=200).rev().map(Duration::from_micros).collect());
        assert_eq!([0, 50, 99, 100].map(|p| samples.percentile(p)), [1.0, 100.0, 198.0, 200.0]);
        assert_eq!(samples.total(), 20100.0);
    }
}
