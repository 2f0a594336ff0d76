//! Staying awake for a client that asks again at once: waking a core takes longer than a hit.

use std::time::{Duration, Instant};

/// Hits this close together are a burst, and a burst keeps its thread awake for as long again.
const GAP: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Burst {
    last_hit: Option<Instant>,
    awake_until: Option<Instant>,
}

impl Burst {
    pub fn note_hit(&mut self, now: Instant) {
        let follows = self.last_hit.replace(now).is_some_and(|last| now - last < GAP);
        self.awake_until = follows.then(|| now + GAP);
    }

    pub fn goes_on(&self, now: Instant) -> bool {
        self.awake_until.is_some_and(|end| now < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hits_in_quick_succession_keep_the_thread_awake_and_not_for_long() {
        let (mut burst, start) = (Burst::default(), Instant::now());
        burst.note_hit(start);
        assert!(!burst.goes_on(start));

        let second = start + GAP / 2;
        burst.note_hit(second);
        assert!(burst.goes_on(second + GAP / 2) && !burst.goes_on(second + GAP));

        let late = second + GAP;
        burst.note_hit(late);
        assert!(!burst.goes_on(late));
    }
}
