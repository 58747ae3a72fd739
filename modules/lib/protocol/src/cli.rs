//! The command line: Ansible's `NAME ARGS_FILE`, and the words that a person types.

use std::ffi::OsString;

use serde_json::Map;

use crate::arguments::Source;

pub enum Request {
    Help,
    Version,
    AnsibleDoc,
    Run(Invocation),
}

pub struct Invocation {
    pub source: Source,
    pub format: Format,
    pub check_mode: bool,
    pub diff: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Report,
}

/// A word that is refused is named by its position, as it may be a secret.
pub fn parse(words: &[OsString]) -> Result<Request, String> {
    let (mut options, mut file) = (Map::new(), None);
    let (mut check_mode, mut diff, mut json) = (false, false, false);
    for (position, word) in (1..).zip(words) {
        let text = word.to_string_lossy();
        let refused = |why| Err(format!("argument {position} {why}. Run with --help for the usage."));
        match &*text {
            "--help" | "-h" => return Ok(Request::Help),
            "--version" | "-V" => return Ok(Request::Version),
            "--ansible-doc" => return Ok(Request::AnsibleDoc),
            "--check" => check_mode = true,
            "--diff" => diff = true,
            "--json" => json = true,
            flag if flag.starts_with('-') && flag != "-" => {
                return refused("is not a known flag; options are written key=value");
            }
            _ => match text.split_once('=').filter(|(key, _)| !key.contains('/')) {
                Some(_) if word.to_str().is_none() => return refused("is not UTF-8 text"),
                Some((key, _)) if options.contains_key(key) => {
                    return refused("repeats an option; a list is written key=a,b");
                }
                Some((key, value)) if file.is_none() => drop(options.insert(key.to_owned(), value.into())),
                Some(_) => return refused("is key=value, but follows a word that is not"),
                None if file.is_some() || !options.is_empty() => return refused("is not key=value"),
                None => file = Some(word),
            },
        }
    }
    let format = if json || file.is_some() { Format::Json } else { Format::Report };
    let source = match file {
        None => Source::Words(options),
        Some(path) if path == "-" => Source::Stdin,
        Some(path) => Source::File(path.into()),
    };
    Ok(Request::Run(Invocation { source, format, check_mode, diff }))
}
