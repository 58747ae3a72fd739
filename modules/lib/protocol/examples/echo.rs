//! A module with one option of every type, which returns them as it received them.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use protocol::{About, Failure, Module, Plan, Run, Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Options {
    /// Any text: C(yes), C(1.0) and C(# this) too. This sentence is here to make the paragraph too long for one line
    /// of the help or of the sidecar.
    ///
    /// A second paragraph.
    text: Option<String>,
    /// A path.
    path: Option<PathBuf>,
    /// A boolean.
    flag: Option<bool>,
    /// An integer.
    number: Option<i64>,
    /// An integer with bounds.
    #[schemars(range(min = 1, max = 100))]
    percent: Option<u8>,
    /// A float.
    ratio: Option<f64>,
    /// A choice.
    mode: Option<Mode>,
    /// A secret.
    #[serde(skip_serializing)]
    token: Option<Secret>,
    /// Anything.
    raw: Option<Value>,
    /// A mapping.
    mapping: Option<Map<String, Value>>,
    /// A mapping of texts.
    labels: Option<BTreeMap<String, String>>,
    /// A list of texts.
    texts: Option<Vec<String>>,
    /// A list of integers.
    numbers: Option<Vec<i64>>,
    /// A list of paths.
    paths: Option<Vec<PathBuf>>,
    /// A list of choices.
    modes: Option<Vec<Mode>>,
    /// Sub-options.
    node: Option<Node>,
    /// A list of sub-options.
    nodes: Option<Vec<Node>>,
    #[serde(flatten)]
    defaulted: Defaulted,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Defaulted {
    /// Text with a default.
    greeting: String,
    /// A path with a default.
    home: PathBuf,
    /// A boolean with a default.
    enabled: bool,
    /// An integer with a default.
    retries: i64,
    /// A list with a default.
    tags: Vec<String>,
    /// Text that is parsed.
    address: Option<IpAddr>,
}

impl Default for Defaulted {
    fn default() -> Self {
        Self {
            greeting: "no".into(),
            home: "~/echo".into(),
            enabled: true,
            retries: 3,
            tags: Vec::new(),
            address: None,
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Off,
    /// As quickly as possible.
    Fast,
    Yes,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Node {
    /// A required sub-option.
    name: String,
    /// An integer.
    weight: Option<i64>,
    /// A path.
    path: Option<PathBuf>,
    /// A choice.
    mode: Option<Mode>,
    /// Another module's registered result.
    state: Option<State>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(extend("opaque" = true))]
struct State {
    installed: bool,
}

#[derive(Serialize, JsonSchema)]
struct Results {
    /// The options, after coercion.
    options: Options,
    /// The length of O(token).
    token_length: Option<usize>,
}

struct Echo;

impl Module for Echo {
    const ABOUT: About = About {
        name: "echo",
        summary: "Return the options",
        description: &["Shows what a module receives for O(text) and the other options."],
        examples: "- name: Coerce a number\n  echo:\n    number: '5'\n",
        mutually_exclusive: &[&["node", "nodes"], &["address", "raw"]],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, _: &Run) -> Result<Plan<'_, Results>, Failure> {
        let token_length = options.token.as_ref().map(|token| token.0.len());
        Ok(Plan::unchanged(Results { options, token_length }))
    }
}

fn main() -> ExitCode {
    protocol::main::<Echo>()
}
