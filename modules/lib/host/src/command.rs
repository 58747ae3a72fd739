//! Running another program, for a limited time and with limited output.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Context, Result};

/// The most that is kept of each output stream: its end, where the last words are.
const OUTPUT_LIMIT: usize = 4 << 20;

/// How long output is awaited after an exit. A daemon that the program started may hold the pipes open.
const PIPE_PATIENCE: Duration = Duration::from_millis(500);

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The exit status and the last line of stderr.
    pub fn complaint(&self) -> String {
        match self.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{}: {}", self.status, line.trim()),
            None => self.status.to_string(),
        }
    }
}

/// Finds a system program. `PATH` is not trusted to hold the sbin folders, which sudo and SSH often leave out.
pub fn find(name: &str) -> Option<PathBuf> {
    let folders = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
    folders.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file())
}

/// Runs a program to its end. At the time limit its process group is killed, and the error's kind is `TimedOut`.
pub fn run(command: &mut Command, limit: Duration) -> Result<Output> {
    let program = PathBuf::from(command.get_program());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().context("run", &program)?;
    let group = Pid::from_child(&child);
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait()));

    let Ok(status) = exit.recv_timeout(limit) else {
        let _ = kill_process_group(group, Signal::KILL);
        let why = format!("it did not finish within {:.0} s", limit.as_secs_f64());
        return Err(io::Error::new(io::ErrorKind::TimedOut, why)).context("run", &program);
    };
    let deadline = Instant::now() + PIPE_PATIENCE;
    let text = |stream: Receiver<Vec<u8>>| {
        let bytes = stream.recv_timeout(deadline.saturating_duration_since(Instant::now())).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    Ok(Output { status: status.context("run", &program)?, stdout: text(stdout), stderr: text(stderr) })
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    let Some(mut stream) = stream else { return receiver };
    thread::spawn(move || {
        let (mut kept, mut chunk) = (Vec::new(), [0; 16 << 10]);
        while let Ok(length @ 1..) = stream.read(&mut chunk) {
            kept.extend_from_slice(&chunk[..length]);
            if kept.len() > OUTPUT_LIMIT {
                kept.drain(..OUTPUT_LIMIT / 4);
            }
        }
        sender.send(kept)
    });
    receiver
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit_ms: u64) -> Result<Output> {
        run(Command::new("/bin/sh").args(["-c", script]), Duration::from_millis(limit_ms))
    }

    #[test]
    fn reports_output_and_last_words() {
        let output = shell("echo out; echo first >&2; echo last >&2; exit 3", 30_000).unwrap();
        assert_eq!(output.stdout, "out\n");
        assert_eq!(output.complaint(), "exit status: 3: last");
    }

    #[test]
    fn ends_a_program_that_hangs_or_floods() {
        for script in ["sleep 600", "yes"] {
            assert_eq!(shell(script, 100).err().map(|error| error.kind()), Some(io::ErrorKind::TimedOut));
        }
    }
}
