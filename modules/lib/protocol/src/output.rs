//! The process prints once, whichever thread gets there first.

use std::io::{self, ErrorKind, Write};
use std::panic;
use std::process::{self, ExitCode};
use std::sync::{Mutex, PoisonError};

use crate::cli::Format;
use crate::module::Failure;
use crate::reply::Reply;
use crate::report;

static HAS_PRINTED: Mutex<bool> = Mutex::new(false);

/// Prints the reply, which must be masked already.
pub fn send(reply: Reply, format: Format) -> ExitCode {
    let failed = reply.failure.is_some() || (format == Format::Report && reply.has_error_finding());
    let printed = print(&render(reply, format));
    if failed { ExitCode::FAILURE } else { printed }
}

pub fn print(text: &str) -> ExitCode {
    let mut has_printed = HAS_PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(&mut *has_printed, true) {
        return ExitCode::FAILURE;
    }
    match write(text) {
        // A reader such as `head` may leave early; a full disk is a failure.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    }
}

pub fn usage_error(name: &str, message: &str) -> ExitCode {
    writeln!(io::stderr(), "{name}: {message}").ok();
    ExitCode::from(2)
}

/// Turns a panic on any thread into the reply. It gives the place only: the panic's own text may hold a secret.
pub fn reply_to_panics(name: &'static str, format: Format) {
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let msg = format!(
            "{name} {} hit an internal error{place}. Its work may be unfinished. This is a bug: please report it.",
            env!("CARGO_PKG_VERSION")
        );
        let mut has_printed = HAS_PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
        if !std::mem::replace(&mut *has_printed, true) {
            write(&render(Failure::new(msg).into(), format)).ok();
        }
        // Nothing is cleaned up. As after a kill, every file is old or new, and the next run finishes the job.
        process::exit(1);
    }));
}

fn render(reply: Reply, format: Format) -> String {
    match format {
        Format::Json => reply.into_json(),
        Format::Report => report::render(&reply),
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
