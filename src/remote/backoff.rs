//! How long the background leaves a failing remote alone.

use std::time::{Duration, Instant};

use tracing::{info, warn};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Backoff {
    pub failures: u64,
    failing: Option<Failing>,
}

struct Failing {
    problem: String,
    pause: Duration,
    until: Instant,
}

/// From three quarters to five quarters of `time`, so that a fleet does not come all at once.
pub fn about(time: Duration) -> Duration {
    time.mul_f64(0.75 + f64::from(getrandom::u32().unwrap_or(0) >> 16) / 131_072.0)
}

impl Backoff {
    /// Only a new problem is logged.
    pub fn fail(&mut self, problem: String) {
        let last = self.failing.take();
        if last.as_ref().is_none_or(|last| last.problem != problem) {
            warn!("going on without the remote: {problem}");
        }
        let pause = last.map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(2 * last.pause));
        self.failing = Some(Failing { problem, pause, until: Instant::now() + about(pause) });
        self.failures += 1;
    }

    pub fn succeed(&mut self) {
        if self.failing.take().is_some() {
            info!("the remote works again");
        }
    }

    pub fn until(&self) -> Option<Instant> {
        self.failing.as_ref().map(|failing| failing.until)
    }

    /// With what is left of the pause.
    pub fn problem(&self) -> Option<(&str, Duration)> {
        let Failing { problem, until, .. } = self.failing.as_ref()?;
        Some((problem, until.saturating_duration_since(Instant::now())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit_and_a_success_ends_it() {
        let mut backoff = Backoff::default();
        let fail = |backoff: &mut Backoff| {
            backoff.fail("down".into());
            backoff.failing.as_ref().unwrap().pause.as_secs()
        };
        let pauses = [(); 11].map(|()| fail(&mut backoff));
        assert_eq!(pauses, [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]);
        backoff.succeed();
        assert_eq!((backoff.until(), fail(&mut backoff), backoff.failures), (None, 2, 12));
    }
}
