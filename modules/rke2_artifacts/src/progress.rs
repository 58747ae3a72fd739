//! A progress bar on stderr, for a person at a terminal.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const WIDTH: usize = 16;
const INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress<'a> {
    name: &'a str,
    total: Option<u64>,
    done: u64,
    is_watched: bool,
    drawn: Option<Instant>,
}

impl<'a> Progress<'a> {
    pub fn new(name: &'a str, total: Option<u64>) -> Self {
        // Ansible's ssh may give a module a terminal too, but never options on the command line.
        let is_by_hand = env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"dest="));
        Self { name, total, done: 0, is_watched: is_by_hand && io::stderr().is_terminal(), drawn: None }
    }

    pub fn show(&mut self, done: u64) {
        self.done = done;
        if self.is_watched && self.drawn.is_none_or(|drawn| drawn.elapsed() >= INTERVAL) {
            self.drawn = Some(Instant::now());
            self.draw("");
        }
    }

    fn draw(&self, end: &str) {
        // A terminal that has gone away must not stop the download.
        let _ = write!(io::stderr(), "\r{} {}{end}", bar(self.done, self.total), self.name);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.drawn.is_some() {
            self.draw("\n");
        }
    }
}

fn bar(done: u64, total: Option<u64>) -> String {
    let size = format!("{:4} MiB", done >> 20);
    let Some(percent) = total.and_then(|total| (done * 100).checked_div(total)) else { return size };
    format!("[{:WIDTH$}] {percent:3}% {size}", "#".repeat(percent.min(100) as usize * WIDTH / 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_needs_a_known_size() {
        assert_eq!(bar(5 << 20, Some(10 << 20)), "[########        ]  50%    5 MiB");
        assert_eq!(bar(5 << 20, None), "   5 MiB");
    }
}
