//! The parent of one pod's program. It outlives the unit, and writes the program's output as a CRI log.

use crate::{files, log, system};
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

pub const NAME: &str = "containerd-shim-runc-v2";

pub fn run(log_file: &str, command: &[&str]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let mut child =
        system::program(program).arg0(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // A stop signals the whole group; stay to record the program's last words.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).context("no pipes")?;
    std::thread::scope(|scope| {
        scope.spawn(|| record(log_file, "stdout", stdout));
        record(log_file, "stderr", stderr);
    });
    child.wait()?;
    Ok(())
}

fn record(log_file: &str, name: &str, stream: impl Read) {
    for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
        files::append(log_file, &format!("{} {name} F {}\n", log::precise_now(9), String::from_utf8_lossy(&line)));
    }
}
