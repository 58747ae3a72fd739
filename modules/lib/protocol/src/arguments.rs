//! Reads the arguments. No message here quotes them: their secrets are not known yet.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::{coerce, python};

const MAX_MIB: u64 = 64;
const MAX_WAIT: Duration = Duration::from_secs(300);

pub enum Source {
    File(PathBuf),
    Stdin,
    Words(Map<String, Value>),
}

/// The user's options, apart from what Ansible mixes in.
pub struct Arguments {
    pub options: Map<String, Value>,
    pub check_mode: bool,
    pub diff: bool,
    pub ignore_unknown: bool,
}

impl Source {
    pub fn read(self) -> Result<Arguments, String> {
        let mut options = match self {
            Self::Words(options) => options,
            Self::Stdin => parse(&read_in_time(|| read_limited(io::stdin()), MAX_WAIT)?)?,
            Self::File(path) => parse(&read_in_time(|| read_limited(File::open(path)?), MAX_WAIT)?)?,
        };
        // Guessing at a garbled check mode could turn a dry run into a real one.
        let flag = |key: &str| {
            options.get(key).map_or(Ok(false), coerce::boolean).map_err(|_| format!("{key} must be true or false"))
        };
        let check_mode = flag("_ansible_check_mode")?;
        let diff = flag("_ansible_diff")?;
        let ignore_unknown = flag("_ansible_ignore_unknown_opts")?;
        options.retain(|key, _| !key.starts_with("_ansible_"));
        Ok(Arguments { options, check_mode, diff, ignore_unknown })
    }
}

fn read_in_time(
    read: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
    wait: Duration,
) -> Result<Vec<u8>, String> {
    let (sender, receiver) = mpsc::channel();
    let late = |_| io::Error::other(format!("they did not end within {} s", wait.as_secs()));
    thread::Builder::new()
        .spawn(move || sender.send(read()))
        .and_then(|_| receiver.recv_timeout(wait).map_err(late)?)
        .map_err(|error| format!("cannot read the arguments: {error}. Run with --help for the ways to give them."))
}

fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_MIB << 20);
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("they are larger than the limit of {MAX_MIB} MiB")));
    }
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Map<String, Value>, String> {
    let text = str::from_utf8(bytes).map_err(|_| "the arguments are not UTF-8 text: save them as UTF-8")?;
    match python::load_json(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Object(options)) => Ok(options),
        Ok(_) => Err("the arguments must be one JSON object".to_owned()),
        Err(error) => Err(format!(
            "the arguments are not valid JSON: {error}. Look for a value that JSON cannot carry: .nan, .inf, \
             bytes that are not UTF-8 (as from b64decode), or nesting more than 127 levels deep."
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_up_on_input_that_never_ends() {
        let (reader, _writer) = io::pipe().unwrap();
        let error = read_in_time(|| read_limited(reader), Duration::ZERO).unwrap_err();
        assert!(error.contains("did not end within 0 s"), "{error}");
    }
}
