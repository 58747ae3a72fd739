//! A unit's journal, read through `journalctl` a piece at a time.

use std::process::Command;
use std::time::Duration;

use crate::{Error, Result, Root, command};

/// How far back the first read goes.
const BACKLOG: &str = "--lines=10000";

const CURSOR_MARK: &str = "-- cursor: ";

pub struct Journal {
    root: Root,
    unit: String,
    cursor: Option<String>,
}

impl Journal {
    pub fn new(root: &Root, unit: String) -> Self {
        Self { root: root.clone(), unit, cursor: None }
    }

    /// A copied tree often has none.
    pub fn exists(&self) -> bool {
        let has_entries = |dir| self.root.list(dir).map_or(true, |entries| !entries.is_empty());
        self.root.is_live() || ["/var/log/journal", "/run/log/journal"].into_iter().any(has_entries)
    }

    /// The lines since the last read, each with its time to the microsecond and its program.
    pub fn read_new(&mut self, limit: Duration) -> Result<String> {
        let failure = |why: String| Error::other(format!("read the journal of {}", self.unit), why);
        let mut journalctl =
            Command::new(command::find("journalctl").ok_or_else(|| failure("there is no journalctl".into()))?);
        journalctl.args(["--unit", &self.unit, "--output=short-iso-precise", "--all", "--no-pager", "--show-cursor"]);
        journalctl.arg(self.cursor.as_ref().map_or(BACKLOG.to_owned(), |cursor| format!("--after-cursor={cursor}")));
        if !self.root.is_live() {
            journalctl.arg("--root").arg(self.root.real("/")?);
        }
        let output = command::run(journalctl.env("LC_ALL", "C").env("SYSTEMD_COLORS", "0"), limit)?;
        if output.stderr.contains("not seeing messages") || output.stderr.contains("insufficient permissions") {
            return Err(failure("this user may not see it".into()));
        }
        // Some releases exit with 1, silently, when nothing is new.
        if !output.status.success() && !output.stderr.trim().is_empty() {
            return Err(failure(output.complaint()));
        }
        let (lines, cursor) = split(&output.stdout);
        self.cursor = cursor.map(str::to_owned).or(self.cursor.take());
        Ok(lines)
    }
}

/// Parts the entries from journalctl's own remarks. Output that was too long has lost its start, in mid-line.
fn split(output: &str) -> (String, Option<&str>) {
    let is_whole = |line: &&str| line.get(4..5) == Some("-") && line.get(10..11) == Some("T");
    let entries = output.lines().skip_while(|line| !is_whole(line)).filter(|line| !line.starts_with("-- "));
    let cursor = output.lines().next_back().and_then(|line| line.strip_prefix(CURSOR_MARK));
    (entries.flat_map(|line| [line, "\n"]).collect(), cursor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_whole_entries_and_finds_the_cursor() {
        let entry = "2026-03-02T10:15:01.000001+0000 cp-1 rke2[811]: one\n    two\n";
        let output = format!("lf of a line\n{entry}-- Boot 0a1b --\n-- cursor: s=1;i=2\n");
        assert_eq!(split(&output), (entry.to_owned(), Some("s=1;i=2")));
        assert_eq!(split("-- No entries --\n"), (String::new(), None));
    }
}
