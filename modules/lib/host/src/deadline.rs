//! Time limits, also for calls that have none of their own.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        // A year is as good as for ever, and cannot overflow.
        Self(Instant::now() + limit.min(Duration::from_secs(365 * 86_400)))
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// Sleeps between two tries. Returns false, at once, if there is no time for another.
    pub fn pause(self, interval: Duration) -> bool {
        let remaining = self.remaining();
        thread::sleep(interval.min(remaining));
        !remaining.is_zero()
    }
}

/// Runs `work` on its own thread, and abandons it after `limit`.
pub fn within<T: Send + 'static>(limit: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()).ok());
    receiver.recv_timeout(limit).ok()
}

/// The wall clock, as time since 1970.
pub fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
