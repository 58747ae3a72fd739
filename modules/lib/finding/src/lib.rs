//! A finding names one cause, shows the evidence for it and says what to do.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// Ordered from the most to the least serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        })
    }
}

/// A kind of fault. One cause has one id in every module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub id: &'static str,
    pub cause: &'static str,
    /// The general advice; a finding can replace it with something more exact.
    pub remedy: &'static str,
}

impl Fault {
    pub fn error(&self, summary: impl Into<String>) -> Finding {
        self.finding(Severity::Error, summary)
    }

    pub fn warning(&self, summary: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, summary)
    }

    pub fn info(&self, summary: impl Into<String>) -> Finding {
        self.finding(Severity::Info, summary)
    }

    pub fn finding(&self, severity: Severity, summary: impl Into<String>) -> Finding {
        Finding { id: self.id, severity, summary: summary.into(), evidence: Vec::new(), remedy: self.remedy.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// The kind of fault, such as C(join.unreachable).
    pub id: &'static str,
    /// C(error), C(warning) or C(info).
    pub severity: Severity,
    /// What is wrong, in one line.
    pub summary: String,
    /// What shows it, such as a file and line, a log line or an address that was tried.
    pub evidence: Vec<String>,
    /// What to do about it.
    pub remedy: String,
}

impl Finding {
    #[must_use]
    pub fn evidence(mut self, line: impl Into<String>) -> Self {
        self.evidence.push(line.into());
        self
    }

    #[must_use]
    pub fn evidence_lines(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }

    #[must_use]
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = remedy.into();
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The few lines that an operator reads: cause, evidence, remedy.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} [{}] {}", self.severity, self.id, self.summary)?;
        for line in &self.evidence {
            writeln!(f, "  evidence: {line}")?;
        }
        write!(f, "  remedy: {}", self.remedy)
    }
}

/// Drops the findings that the user waived by id, and puts errors first. The order within a severity is kept.
pub fn review(mut findings: Vec<Finding>, ignore: &[String]) -> Vec<Finding> {
    findings.retain(|finding| !is_waived(finding.id, ignore));
    findings.sort_by_key(|finding| finding.severity);
    findings
}

pub fn is_waived(id: &str, ignore: &[String]) -> bool {
    ignore.iter().any(|waived| waived.trim() == id)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DISK: Fault = Fault { id: "host.disk", cause: "A full disk.", remedy: "Free some space." };
    const PORT: Fault = Fault { id: "host.port", cause: "A taken port.", remedy: "Stop its owner." };

    #[test]
    fn review_waives_by_id_and_keeps_the_order_within_a_severity() {
        let found = vec![DISK.warning("a"), PORT.error("waived"), DISK.error("b"), DISK.error("c")];
        let kept: Vec<_> = review(found, &[" host.port".into()]).into_iter().map(|f| f.summary).collect();
        assert_eq!(kept, ["b", "c", "a"]);
    }

    #[test]
    fn reads_as_cause_evidence_remedy() {
        assert_eq!(
            DISK.error("/var is full").evidence("0 bytes free").to_string(),
            "error [host.disk] /var is full\n  evidence: 0 bytes free\n  remedy: Free some space."
        );
    }
}
