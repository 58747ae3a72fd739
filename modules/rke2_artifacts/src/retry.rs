//! Which faults are worth another try, and how long to wait for it.

use std::time::Duration;

use finding::Finding;
use host::deadline::Deadline;
use protocol::Failure;
use rke2::faults;

use crate::url::Url;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub enum Setback {
    /// It may pass. `pause` is the least that the server asked us to wait.
    Passing {
        why: String,
        pause: Duration,
    },
    Lasting(Failure),
}

impl Setback {
    pub fn passing(why: impl Into<String>) -> Self {
        Self::Passing { why: why.into(), pause: Duration::ZERO }
    }
}

impl From<Finding> for Setback {
    fn from(finding: Finding) -> Self {
        Self::Lasting(finding.into())
    }
}

impl From<host::Error> for Setback {
    fn from(error: host::Error) -> Self {
        Self::Lasting(error.into())
    }
}

/// The tries that are left for one file.
#[derive(Clone, Copy)]
pub struct Retries {
    limit: u32,
    used: u32,
    deadline: Deadline,
}

impl Retries {
    pub fn new(limit: u32, deadline: Deadline) -> Self {
        Self { limit, used: 0, deadline }
    }

    pub fn reset(&mut self) {
        self.used = 0;
    }

    /// Waits for the next try, or says why there is none.
    pub fn wait(&mut self, url: &Url, setback: Setback) -> Result<(), Failure> {
        let (why, asked) = match setback {
            Setback::Passing { why, pause } => (why, pause),
            Setback::Lasting(failure) => return Err(failure),
        };
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.used)).min(LONGEST_PAUSE).max(asked);
        let end = if self.deadline.has_passed() {
            "the deadline has passed".to_owned()
        } else if self.used >= self.limit {
            format!("gave up after try {}", self.used.saturating_add(1))
        } else if pause >= self.deadline.remaining() {
            format!("the next try, in {:.0} s, would be past the deadline", pause.as_secs_f32().ceil())
        } else {
            self.used += 1;
            self.deadline.pause(pause);
            return Ok(());
        };
        Err(faults::ARTIFACT_DOWNLOAD.error(format!("cannot download {url}: {why}; {end}")).into())
    }
}

/// A `Retry-After` header is seconds or a date. `now` is the time since 1970.
pub fn retry_after(header: &str, now: Duration) -> Option<Duration> {
    let date = || {
        let seconds = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?.as_second();
        Some(Duration::from_secs(seconds.try_into().ok()?).saturating_sub(now))
    };
    header.trim().parse().ok().map(Duration::from_secs).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let seconds = |header| retry_after(header, Duration::from_secs(10)).map(|pause| pause.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:01:00 GMT"), Some(50));
        assert_eq!(seconds("soon"), None);
    }
}
