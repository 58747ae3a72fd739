//! What a module declares, and what it hands back to the runner.

use std::sync::{Mutex, MutexGuard, PoisonError};

use finding::Finding;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::mask::Masker;

/// An Ansible module. Its options and results are declared once, as types: validation, `--help` and `NAME.yml`
/// all come from their schemas and doc comments.
pub trait Module {
    const ABOUT: About;
    type Options: DeserializeOwned + JsonSchema;
    type Results: Serialize + JsonSchema;

    /// Reads the node and decides. It changes nothing: changes go into [`Plan::change`].
    fn plan(options: Self::Options, run: &Run) -> Result<Plan<'_, Self::Results>, Failure>;

    /// The report for a person who runs the executable by hand; `None` lists the results as they are.
    /// The runner prints the findings after either.
    fn report(_results: &Self::Results) -> Option<String> {
        None
    }
}

pub struct About {
    pub name: &'static str,
    pub summary: &'static str,
    /// One entry per paragraph.
    pub description: &'static [&'static str],
    /// Tasks, as YAML text.
    pub examples: &'static str,
    /// Sets of options of which at most one may be given.
    pub mutually_exclusive: &'static [&'static [&'static str]],
}

/// An option that is never shown: `no_log`, in Ansible's terms.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, extend("no_log" = true))]
pub struct Secret(pub String);

/// One run of a module.
#[derive(Default)]
pub struct Run {
    /// For a module whose dry run has work of its own, such as verifying what it would install.
    pub check_mode: bool,
    masker: Mutex<Masker>,
    warnings: Mutex<Vec<String>>,
}

impl Run {
    /// Masks these texts wherever they appear in the reply.
    pub fn hide(&self, secrets: impl IntoIterator<Item = impl Into<String>>) {
        for secret in secrets {
            let secret = secret.into();
            self.masker().add(&secret);
        }
    }

    /// Masks the secrets known so far in text that leaves by another way than the reply, such as a support bundle.
    pub fn mask(&self, text: &str) -> String {
        self.masker().prose(text)
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning.into());
    }

    pub(crate) fn masker(&self) -> MutexGuard<'_, Masker> {
        self.masker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// What `--diff` shows for one file or setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    pub subject: String,
    pub before: String,
    pub after: String,
}

type Apply<'a, R> = Box<dyn FnOnce(&mut R) -> Result<(), Failure> + 'a>;

/// The predicted results, and the work that makes them true. The runner skips the work in check mode.
pub struct Plan<'a, R> {
    pub(crate) results: R,
    pub(crate) diffs: Vec<Diff>,
    pub(crate) apply: Option<Apply<'a, R>>,
}

impl<'a, R> Plan<'a, R> {
    pub fn unchanged(results: R) -> Self {
        Self { results, diffs: Vec::new(), apply: None }
    }

    /// `apply` may fill in results that only the real run can know.
    pub fn change(results: R, diffs: Vec<Diff>, apply: impl FnOnce(&mut R) -> Result<(), Failure> + 'a) -> Self {
        Self { results, diffs, apply: Some(Box::new(apply)) }
    }
}

/// Why a module failed: what, where, why and what to do.
#[derive(Debug)]
pub struct Failure {
    pub(crate) msg: String,
    pub(crate) findings: Vec<Finding>,
    // Boxed to keep every `Result` that carries a failure small.
    pub(crate) results: Box<Map<String, Value>>,
    pub(crate) changed: bool,
}

impl Failure {
    pub fn new(msg: impl Into<String>) -> Self {
        Self { msg: msg.into(), findings: Vec::new(), results: Box::default(), changed: false }
    }

    /// The message spells out the findings of the worst severity; the reply lists them all.
    pub fn from_findings(findings: Vec<Finding>) -> Self {
        let worst = findings.iter().map(|finding| finding.severity).min();
        let causes: Vec<_> = findings.iter().filter(|f| Some(f.severity) == worst).map(Finding::to_string).collect();
        Self { findings, ..Self::new(causes.join("\n")) }
    }

    /// Fails if any finding is an error, and otherwise hands them back.
    pub fn unless_errors(findings: Vec<Finding>) -> Result<Vec<Finding>, Self> {
        if findings.iter().any(Finding::is_error) { Err(Self::from_findings(findings)) } else { Ok(findings) }
    }

    /// Adds what the module did learn to the reply.
    #[must_use]
    pub fn with_results(mut self, results: &impl Serialize) -> Self {
        if let Ok(Value::Object(results)) = serde_json::to_value(results) {
            *self.results = results;
        }
        self
    }

    /// Says that the node was changed before the failure. Only the module can know that.
    #[must_use]
    pub fn after_changes(mut self) -> Self {
        self.changed = true;
        self
    }
}

impl<T: Into<Finding>> From<T> for Failure {
    fn from(cause: T) -> Self {
        Self::from_findings(vec![cause.into()])
    }
}
