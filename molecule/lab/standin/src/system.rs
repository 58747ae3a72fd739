//! What the stand-in asks of its host: real programs, systemd, randomness and digests.

use crate::log;
use anyhow::{Context, Result, bail};
use ring::rand::{SecureRandom, SystemRandom};
use std::net::TcpListener;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

/// Where the lab mounts the real etcd and Kubernetes programs.
pub const PROGRAMS: &str = "/opt/lab/bin";

pub fn program(name: &str) -> Command {
    Command::new(format!("{PROGRAMS}/{name}"))
}

/// What a command prints. If it fails, the error is the last line of its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("exec {}", command.get_program().display()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        bail!("{}", complaint.trim().lines().last().unwrap_or_default().trim_start_matches("Error: "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// An I/O error in Go's words: lower case, with no number.
pub fn errno(error: &std::io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase()
}

pub fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| anyhow::anyhow!("listen tcp {address}: bind: {}", errno(&error)))
}

/// Logs the line, tells systemd, and leaves the process to its threads.
pub fn announce_ready(message: &str) -> Result<()> {
    log::info(message);
    if let Some(socket) = std::env::var_os("NOTIFY_SOCKET") {
        UnixDatagram::unbound()?.send_to(b"READY=1\n", socket)?;
    }
    loop {
        std::thread::park();
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, content.as_ref()).as_ref())
}

pub fn random_hex(digits: usize) -> String {
    let mut bytes = vec![0; digits / 2];
    SystemRandom::new().fill(&mut bytes).expect("Linux has getrandom");
    hex(&bytes)
}

pub fn unix_time() -> i64 {
    time::OffsetDateTime::now_utc().unix_timestamp()
}
