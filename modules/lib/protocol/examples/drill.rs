//! A module that ends in whichever way it is told to, to exercise the runner.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, thread};

use finding::{Fault, Finding};
use protocol::{About, Diff, Failure, Module, Plan, Run, Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const FAULT: Fault = Fault { id: "drill.server", cause: "A drill.", remedy: "Carry on." };

#[derive(Deserialize, JsonSchema)]
struct Options {
    /// How to end.
    act: Act,
    #[serde(flatten)]
    payload: Payload,
    /// Masked by the runner.
    #[expect(dead_code, reason = "declaring it is what masks it")]
    token: Option<Secret>,
    /// Masked by the module, as a secret read from the node would be.
    discovered: Option<String>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Payload {
    /// Goes into every part of the reply.
    text: String,
    /// Where V(write) puts the text.
    dest: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Act {
    Nothing,
    Find,
    Write,
    Fail,
    FailAfterChanges,
    Panic,
    PanicOnThread,
}

#[derive(Serialize, JsonSchema)]
struct Results {
    /// The text.
    text: String,
    /// Whether the change was made.
    applied: bool,
    /// What was found.
    findings: Vec<Finding>,
}

struct Drill;

impl Module for Drill {
    const ABOUT: About = About {
        name: "drill",
        summary: "End in a chosen way",
        description: &["Succeeds, changes a file, fails or panics."],
        examples: "- name: Fail\n  drill:\n    act: fail\n",
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let Options { act, payload: Payload { text, dest }, discovered, .. } = options;
        run.hide(discovered);
        let finding = FAULT.error(&text).evidence(&text);
        let results = Results { text: text.clone(), applied: false, findings: Vec::new() };
        match act {
            Act::Nothing => Ok(Plan::unchanged(results)),
            Act::Find => Ok(Plan::unchanged(Results { findings: vec![finding], ..results })),
            Act::Write => {
                run.warn(&text);
                let diff =
                    Diff { subject: "dest".into(), before: "kept\nold\n".into(), after: format!("kept\n{text}\n") };
                Ok(Plan::change(results, vec![diff], move |results| {
                    results.applied = true;
                    fs::write(dest, run.mask(&text)).map_err(|error| Failure::new(error.to_string()))
                }))
            }
            Act::Fail => Err(Failure::from(finding).with_results(&results)),
            Act::FailAfterChanges => Ok(Plan::change(results, Vec::new(), |_| Err(Failure::new(text).after_changes()))),
            Act::Panic => panic!("{text}"),
            Act::PanicOnThread => {
                thread::spawn(move || panic!("{text}"));
                loop {
                    thread::park();
                }
            }
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<Drill>()
}
