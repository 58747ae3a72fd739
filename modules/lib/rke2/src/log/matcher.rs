//! Finds the row for a line, with one pass over its text for all fragments.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::analysis::Context;
use super::entry::{Entry, UNIT_NAMES};
use super::table::SIGNATURES;

/// Besides the table's fragments, what makes a line worth parsing: an error in any format, a message that may be
/// encoded, or a word from systemd.
const NOTABLE: [&str; 12] =
    ["erro", "fata", "pani", "fail", "unable", "waiting", "E0", "E1", "F0", "F1", "\"MESSAGE\"", "systemd"];

struct Clause {
    negated: bool,
    fragments: Vec<usize>,
}

pub struct Matcher {
    /// Searches raw lines, to skip those that cannot matter.
    notable: AhoCorasick,
    fragments: AhoCorasick,
    rows: Vec<Vec<Clause>>,
}

pub static MATCHER: LazyLock<Matcher> = LazyLock::new(Matcher::new);

impl Matcher {
    fn new() -> Self {
        let mut fragments = Vec::new();
        let mut clause = |text: &'static str| {
            let first = fragments.len();
            fragments.extend(text.trim_start_matches('!').split('|'));
            Clause { negated: text.starts_with('!'), fragments: (first..fragments.len()).collect() }
        };
        let rows = SIGNATURES.iter().map(|row| row.clauses.iter().copied().map(&mut clause).collect()).collect();
        let leading = SIGNATURES.iter().filter_map(|row| row.clauses.first()).flat_map(|clause| clause.split('|'));
        let notable: Vec<_> = leading.chain(NOTABLE).chain(UNIT_NAMES).collect();
        Self { notable: automaton(&notable), fragments: automaton(&fragments), rows }
    }

    /// An offset within the first line of `block` that may matter.
    pub fn first_notable(&self, block: &[u8]) -> Option<usize> {
        self.notable.find(block).map(|found| found.start())
    }

    /// The index of the first row that fits.
    pub fn row(&self, entry: &Entry, context: &Context) -> Option<usize> {
        let mut hits = self.fragments.find_overlapping_iter(&entry.text).peekable();
        hits.peek()?;
        let mut present = vec![false; self.fragments.patterns_len()];
        hits.for_each(|hit| present[hit.pattern()] = true);
        let holds = |clause: &Clause| clause.fragments.iter().any(|&fragment| present[fragment]) != clause.negated;
        SIGNATURES.iter().zip(&self.rows).position(|(row, clauses)| {
            clauses.iter().all(holds)
                && entry.source.is_none_or(|source| row.from.contains(&source))
                && (row.test)(entry, context)
        })
    }
}

#[expect(clippy::expect_used, reason = "the patterns are constants, far below the automaton's limits")]
fn automaton(patterns: &[&str]) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(patterns).expect("valid patterns")
}
