//! What a run has to say, and its form for Ansible.

use finding::{Finding, Severity};
use serde_json::{Map, Value, json};

use crate::mask::Masker;
use crate::module::{Diff, Failure};

/// Keys that Ansible acts on, so no result may have their names.
pub const RESERVED_KEYS: [&str; 13] = [
    "changed",
    "deprecations",
    "diff",
    "exception",
    "failed",
    "msg",
    "rc",
    "results",
    "skipped",
    "stderr",
    "stdout",
    "unreachable",
    "warnings",
];

#[derive(Default)]
pub struct Reply {
    pub changed: bool,
    pub check_mode: bool,
    /// The message, if the run failed.
    pub failure: Option<String>,
    pub results: Map<String, Value>,
    /// `None` for a module that has no findings among its results.
    pub findings: Option<Vec<Finding>>,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
    /// The module's own report of its results.
    pub report: Option<String>,
}

impl Reply {
    pub fn with_results(mut results: Map<String, Value>) -> Self {
        let listed = results.get("findings").and_then(Value::as_array);
        let findings: Option<Vec<_>> = listed.and_then(|listed| listed.iter().map(read_finding).collect());
        results.retain(|key, _| !RESERVED_KEYS.contains(&key.as_str()) && (key != "findings" || findings.is_none()));
        Self { results, findings, ..Self::default() }
    }

    pub fn has_error_finding(&self) -> bool {
        self.findings.iter().flatten().any(Finding::is_error)
    }

    pub fn mask(&mut self, masker: &Masker) {
        self.results.values_mut().for_each(|result| masker.data(result));
        let findings = self.findings.iter_mut().flatten();
        let prose = (self.failure.iter_mut().chain(&mut self.report).chain(&mut self.warnings))
            .chain(self.diffs.iter_mut().flat_map(|diff| [&mut diff.subject, &mut diff.before, &mut diff.after]))
            .chain(findings.flat_map(|found| found.evidence.iter_mut().chain([&mut found.summary, &mut found.remedy])));
        for text in prose {
            *text = masker.prose(text);
        }
    }

    /// One line of ASCII: Ansible splits a reply on Unicode line breaks before it parses it.
    pub fn into_json(self) -> String {
        let mut reply = Map::new();
        reply.insert("changed".into(), self.changed.into());
        if let Some(msg) = self.failure {
            reply.extend([("failed".into(), true.into()), ("msg".into(), msg.into())]);
        }
        reply.extend(self.results);
        if let Some(findings) = self.findings {
            reply.insert("findings".into(), json!(findings));
        }
        if !self.diffs.is_empty() {
            let diffs = self.diffs.into_iter().map(|Diff { subject, before, after }| {
                json!({"before_header": subject, "after_header": subject, "before": before, "after": after})
            });
            reply.insert("diff".into(), diffs.collect());
        }
        if !self.warnings.is_empty() {
            reply.insert("warnings".into(), self.warnings.into());
        }
        escape_non_ascii(&Value::Object(reply).to_string()) + "\n"
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        let known = Self::with_results(*failure.results);
        let mut findings = failure.findings;
        let others: Vec<_> = known.findings.into_iter().flatten().filter(|other| !findings.contains(other)).collect();
        findings.extend(others);
        Self { changed: failure.changed, failure: Some(failure.msg), findings: Some(findings), ..known }
    }
}

/// The runner sees a module's results only as JSON. The id is leaked because the process is about to end.
fn read_finding(finding: &Value) -> Option<Finding> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let severities = [Severity::Error, Severity::Warning, Severity::Info];
    Some(Finding {
        id: text(&finding["id"])?.leak(),
        severity: severities.into_iter().find(|severity| finding["severity"] == severity.to_string())?,
        summary: text(&finding["summary"])?,
        evidence: finding["evidence"].as_array()?.iter().map(text).collect::<Option<_>>()?,
        remedy: text(&finding["remedy"])?,
    })
}

fn escape_non_ascii(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}
