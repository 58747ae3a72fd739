//! The last few distinct errors, for when no signature fits.

use std::collections::VecDeque;

use super::entry::{Entry, Level, Source};
use super::time::Stamp;

/// For each program, so that a chatty kubelet cannot push out RKE2's last words.
const KEPT: usize = 6;

#[derive(Debug)]
pub struct Complaint {
    pub source: Source,
    pub stamp: Option<Stamp>,
    pub count: u64,
    pub text: String,
}

/// Oldest first.
#[derive(Debug, Default)]
pub struct Recent(pub VecDeque<Complaint>);

impl Recent {
    pub fn record(&mut self, source: Source, entry: &Entry) {
        let repeated = self.0.iter().position(|it| it.source == source && is_repeat(&it.text, &entry.text));
        let count = repeated.and_then(|index| self.0.remove(index)).map_or(0, |it| it.count) + 1;
        let mut own = self.0.iter().enumerate().filter(|(_, it)| it.source == source).map(|(index, _)| index);
        if let (Some(oldest), true) = (own.next(), own.count() + 1 >= KEPT) {
            self.0.remove(oldest);
        }
        self.0.push_back(Complaint { source, stamp: entry.stamp, count, text: entry.text.clone() });
    }
}

/// RKE2 logs much of what blocks it at the level `info`.
pub fn is_complaint(source: Source, entry: &Entry) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| entry.text.contains(word));
    match source {
        Source::Supervisor => entry.level >= Level::Error || says(&["ailed", "nable to", "is not ready"]),
        Source::Systemd => says(&["process exited", "Failed to locate", "Failed at step", "Failed to load"]),
        _ => entry.level >= Level::Error,
    }
}

/// Lines that differ only in their numbers (ports, times, counters) are one line.
pub fn is_repeat(first: &str, second: &str) -> bool {
    let is_wording = |byte: &u8| !byte.is_ascii_digit();
    first == second || first.bytes().filter(is_wording).eq(second.bytes().filter(is_wording))
}
