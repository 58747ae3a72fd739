//! Whether a running RKE2 is out of date, judged from the node alone.
//!
//! RKE2 reads its files once, at start. A file's time says that it was touched since; a baseline, when there is one,
//! says whether its meaning changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Binary,
    Config,
    Registries,
    Environment,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Binary => "binary",
            Self::Config => "config",
            Self::Registries => "registries",
            Self::Environment => "environment",
        })
    }
}

/// A digest of what each input means.
pub type Fingerprint = BTreeMap<Reason, String>;

/// How long a queued start can take to begin: systemd allows a stop 90 s.
const QUEUE_MICROS: u64 = 120_000_000;

/// What a process was started with. Times are microseconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    pub format: u32,
    pub process: Process,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Process {
    StartedAt(u64),
    /// The start had only been queued.
    QueuedAt(u64),
}

impl Baseline {
    pub const FORMAT: u32 = 1;

    pub fn new(process: Process, fingerprint: Fingerprint) -> Self {
        Self { format: Self::FORMAT, process, fingerprint }
    }

    pub fn describes(&self, started_at: u64) -> bool {
        self.format == Self::FORMAT
            && match self.process {
                Process::StartedAt(time) => time == started_at,
                Process::QueuedAt(time) => (time..time.saturating_add(QUEUE_MICROS)).contains(&started_at),
            }
    }
}

/// One of RKE2's inputs as it is now.
#[derive(Clone, Debug)]
pub struct Input {
    pub reason: Reason,
    pub digest: String,
    /// The last write to any of its files; `None` if it has none.
    pub written_at: Option<u64>,
    /// The last time that any was written, moved into place or given another mode; `None` if one may have been removed.
    pub touched_at: Option<u64>,
}

/// The inputs that the process started at `started_at` has not seen.
pub fn stale_inputs(inputs: &[Input], baseline: Option<&Baseline>, started_at: u64) -> Vec<Reason> {
    let baseline = baseline.filter(|baseline| baseline.describes(started_at));
    let is_stale = |input: &&Input| match baseline.and_then(|baseline| baseline.fingerprint.get(&input.reason)) {
        Some(digest) => *digest != input.digest && input.touched_at.is_none_or(|time| time > started_at),
        None => input.written_at.is_some_and(|time| time > started_at),
    };
    inputs.iter().filter(is_stale).map(|input| input.reason).collect()
}

/// The baseline to store before the inputs are changed. An input that is already stale stays so until a restart,
/// unless an earlier baseline knows what the process really read.
pub fn baseline_before_change(inputs: &[Input], earlier: Option<&Baseline>, started_at: u64) -> Baseline {
    let stale = stale_inputs(inputs, earlier, started_at);
    let earlier = earlier.filter(|earlier| earlier.describes(started_at));
    let read_at_start = |input: &Input| match stale.contains(&input.reason) {
        true => earlier.and_then(|earlier| earlier.fingerprint.get(&input.reason).cloned()).unwrap_or_default(),
        false => input.digest.clone(),
    };
    Baseline::new(Process::StartedAt(started_at), inputs.iter().map(|it| (it.reason, read_at_start(it))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_000_000_000;

    fn config(digest: &str, changed_at: u64) -> [Input; 1] {
        let time = Some(changed_at);
        [Input { reason: Reason::Config, digest: digest.into(), written_at: time, touched_at: time }]
    }

    fn baseline(process: Process) -> Baseline {
        Baseline::new(process, [(Reason::Config, "old".into())].into())
    }

    #[test]
    fn without_a_baseline_the_file_time_decides() {
        assert_eq!(stale_inputs(&config("old", START - 1), None, START), []);
        assert_eq!(stale_inputs(&config("old", START + 1), None, START), [Reason::Config]);
    }

    #[test]
    fn with_a_baseline_the_meaning_decides() {
        for process in [Process::StartedAt(START), Process::QueuedAt(START - 5)] {
            assert_eq!(stale_inputs(&config("old", START + 1), Some(&baseline(process)), START), []);
            assert_eq!(stale_inputs(&config("new", START + 1), Some(&baseline(process)), START), [Reason::Config]);
        }
    }

    #[test]
    fn a_baseline_says_nothing_of_another_process_or_in_a_newer_format() {
        let newer = Baseline { format: 2, ..baseline(Process::StartedAt(START)) };
        for other in [baseline(Process::StartedAt(START - 9)), baseline(Process::QueuedAt(START + 1)), newer] {
            assert_eq!(stale_inputs(&config("old", START + 1), Some(&other), START), [Reason::Config]);
        }
    }

    #[test]
    fn a_change_made_before_a_queued_start_began_was_read_by_it() {
        let queued = baseline(Process::QueuedAt(START - 5));
        assert_eq!(stale_inputs(&config("new", START - 1), Some(&queued), START), []);
    }

    #[test]
    fn a_second_change_never_forgets_the_first() {
        let first = baseline_before_change(&config("old", START - 1), None, START);
        let second = baseline_before_change(&config("new", START + 1), Some(&first), START);
        assert_eq!(second, first);

        let edited_by_hand = baseline_before_change(&config("new", START + 1), None, START);
        assert_eq!(stale_inputs(&config("new", START + 2), Some(&edited_by_hand), START), [Reason::Config]);
    }

    #[test]
    fn format_1_still_opens() {
        let stored = r#"{"format":1,"process":{"queued_at":7},"fingerprint":{"config":"old"}}"#;
        assert_eq!(serde_json::from_str::<Baseline>(stored).unwrap(), baseline(Process::QueuedAt(7)));
    }
}
