//! One run, from the command line to the reply.

use std::env;
use std::process::ExitCode;

use serde_json::Value;

use crate::arguments::Arguments;
use crate::cli::{self, Format, Invocation, Request};
use crate::module::{Failure, Module, Plan, Run};
use crate::reply::Reply;
use crate::{docs, output, spec, typed, validate};

/// Runs module `M` as the process's command line asks.
pub fn main<M: Module>() -> ExitCode {
    let about = &M::ABOUT;
    let words: Vec<_> = env::args_os().skip(1).collect();
    let done = cli::parse(&words).and_then(|request| {
        Ok(match request {
            Request::Help => output::print(&docs::help(about, &spec::options::<M::Options>())),
            Request::Version => output::print(&format!("{} {}\n", about.name, env!("CARGO_PKG_VERSION"))),
            Request::AnsibleDoc => {
                output::print(&docs::sidecar(about, &spec::options::<M::Options>(), &spec::results::<M::Results>())?)
            }
            Request::Run(invocation) => {
                output::reply_to_panics(about.name, invocation.format);
                invoke::<M>(invocation)
            }
        })
    });
    done.unwrap_or_else(|message| output::usage_error(about.name, &message))
}

fn invoke<M: Module>(Invocation { source, format, check_mode, diff }: Invocation) -> ExitCode {
    let mut run = Run::default();
    let outcome = source.read().map_err(Failure::new).and_then(|mut arguments| {
        run.check_mode = check_mode || arguments.check_mode;
        arguments.diff |= diff;
        execute::<M>(arguments, format, &run)
    });
    let mut reply = outcome.unwrap_or_else(Reply::from);
    reply.warnings = run.warnings();
    reply.mask(&run.masker());
    output::send(reply, format)
}

fn execute<M: Module>(arguments: Arguments, format: Format, run: &Run) -> Result<Reply, Failure> {
    let wants_diff = arguments.diff;
    let spec = spec::options::<M::Options>();
    let options = validate::validate(&M::ABOUT, &spec, arguments, run).map_err(Failure::new)?;
    let options = typed::build(&spec, options).map_err(Failure::new)?;

    let Plan { mut results, diffs, apply } = M::plan(options, run)?;
    let changed = apply.is_some();
    if let Some(apply) = apply.filter(|_| !run.check_mode) {
        apply(&mut results)?;
    }

    let listed = match serde_json::to_value(&results) {
        Ok(Value::Object(listed)) => listed,
        Ok(_) => serde_json::Map::new(),
        Err(error) => {
            let failure = Failure::new(format!("the results cannot be written as JSON: {error}"));
            return Err(if changed && !run.check_mode { failure.after_changes() } else { failure });
        }
    };
    Ok(Reply {
        changed,
        check_mode: run.check_mode,
        diffs: if wants_diff { diffs } else { Vec::new() },
        report: if format == Format::Report { M::report(&results) } else { None },
        ..Reply::with_results(listed)
    })
}
