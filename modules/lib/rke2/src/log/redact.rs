//! Removes secrets from text: those that are known, and anything shaped like one.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use super::entry::{unescape, without_colours};

pub const MASK: &str = "********";

/// Shorter known secrets are masked only as whole words, or they would shred every line.
const SHORT: usize = 6;

/// The most characters that a quoted line has.
const EXCERPT_LIMIT: usize = 400;

/// A name that ends in one of these, once `-`, `_` and letter case are ignored, names a secret.
const SECRET_NAMES: [&str; 15] = [
    "token",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "secretkey",
    "accesskey",
    "privatekey",
    "apikey",
    "keydata",
    "auth",
    "authorization",
    "psk",
    "credentials",
];

/// What follows these in a Go error is the next clause, not a value: `failed to validate token: not authorized`.
const PROSE: [&str; 8] = ["validate ", "normalize ", "parse ", "verify ", "read ", "get ", "different ", "server "];

pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    pub fn new(secrets: &[String]) -> Self {
        let lines = secrets.iter().flat_map(|secret| secret.lines()).map(str::trim).filter(|line| !line.is_empty());
        // The password of a full token counts alone too, even if the rest is malformed.
        let passwords = lines.clone().filter_map(|line| Some(line.split_once("::")?.1.split_once(':')?.1));
        let lines = passwords.filter(|password| password.len() >= SHORT).chain(lines);
        // A logger escapes quotes and backslashes, and reading a line undoes more than that.
        let escape = |line: &str| line.replace('\\', "\\\\").replace('"', "\\\"");
        let forms = lines
            .flat_map(|line| [line.to_owned(), escape(line), escape(&escape(line)), unescape(line)])
            .filter(|it| !it.is_empty());
        let mut known: Vec<_> = forms.collect();
        known.sort();
        known.dedup();
        Self { known }
    }

    /// The values in a config file that look like secrets. The file need not parse.
    pub fn harvest(text: &str) -> Vec<String> {
        const MOST: usize = 200;
        let masked = Self::new(&[]).document(text);
        let values = text.lines().zip(masked.lines()).filter_map(|(line, masked)| {
            let (name, value) = line.split_once([':', '=']).unwrap_or_default();
            match masked.split_once(MASK) {
                Some((kept, _)) => Some(("token", line.get(kept.len()..)?)).filter(|(_, rest)| !rest.contains(": ")),
                None => Some((name.trim(), value)),
            }
        });
        let secrets = values.flat_map(|(name, value)| {
            let value = value.split(" #").next().unwrap_or_default();
            crate::secrets::in_setting(name, value.trim_matches([' ', '\t', '"', '\'', '[', ']', '-']))
        });
        secrets.filter(|secret| secret.len() >= SHORT).take(MOST).collect()
    }

    /// One line for a reply: without secrets or control characters, and shortened in the middle.
    pub fn excerpt(&self, line: &str) -> String {
        let clean: Vec<char> = self.line(line).chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
        if clean.len() <= EXCERPT_LIMIT {
            return clean.into_iter().collect();
        }
        let (start, end) = (&clean[..EXCERPT_LIMIT / 2], &clean[clean.len() - EXCERPT_LIMIT / 2..]);
        format!("{} ... {}", String::from_iter(start), String::from_iter(end))
    }

    /// A whole log or config file, which need not parse. Secrets that go on over several lines are removed too.
    pub fn document(&self, text: &str) -> String {
        let mut clean = String::with_capacity(text.len());
        let (mut in_key, mut value_indent) = (false, None);
        for line in text.lines().map(spelled_out) {
            let line = line.as_ref();
            let content = line.trim_start();
            let indent = line.len() - content.len();
            let in_value = value_indent
                .is_some_and(|key| indent > key || content.is_empty() || (indent == key && content.starts_with('-')));
            let is_key_body = in_key && !content.trim_end().contains(' ');
            if (in_value || is_key_body) && !content.is_empty() {
                clean.extend([&line[..indent], MASK]);
            } else {
                clean.push_str(&self.line(line));
            }
            clean.push('\n');
            in_key = (in_key || private_key(line).is_some()) && !line.contains("-----END");
            if !in_value {
                value_indent = content.split_once(':').filter(|(name, _)| is_secret_key(name)).map(|_| indent);
            }
        }
        clean
    }

    fn line(&self, line: &str) -> String {
        let mut spans: Vec<_> = self.known.iter().flat_map(|secret| occurrences(line, secret)).collect();
        spans.extend(private_key(line));
        spans.extend(tokens(line));
        spans.extend(url_credentials(line));
        spans.extend(named_values(line));
        spans.sort_by_key(|span| span.start);
        let (mut clean, mut done) = (String::with_capacity(line.len()), 0);
        for span in spans.into_iter().filter(|span| !span.is_empty()) {
            if span.start > done || clean.is_empty() {
                clean.extend([line.get(done..span.start).unwrap_or_default(), MASK]);
            }
            done = done.max(span.end);
        }
        clean + line.get(done..).unwrap_or_default()
    }
}

/// Colour codes can part a name from its value, and the journal's JSON can hold a message as an array of bytes.
fn spelled_out(line: &str) -> Cow<'_, str> {
    let is_record = line.starts_with('{') && line.contains("\"MESSAGE\"");
    let Some(mut record) = is_record.then(|| serde_json::from_str::<Map<_, _>>(line).ok()).flatten() else {
        return without_colours(line);
    };
    for field in record.values_mut().filter(|field| field.is_array()) {
        if let Ok(bytes) = serde_json::from_value::<Vec<u8>>(field.clone()) {
            *field = without_colours(&String::from_utf8_lossy(&bytes)).into();
        }
    }
    Cow::Owned(Value::Object(record).to_string())
}

fn occurrences<'a>(line: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    line.match_indices(secret)
        .map(|(at, _)| at..at + secret.len())
        .filter(|span| secret.len() >= SHORT || is_word(line, span))
}

fn is_word(line: &str, span: &Range<usize>) -> bool {
    !line[..span.start].ends_with(char::is_alphanumeric) && !line[span.end..].starts_with(char::is_alphanumeric)
}

/// From `start` to the next space or quote.
fn word_at(line: &str, start: usize) -> Range<usize> {
    let length = line[start..].find(|c: char| c.is_whitespace() || c == '"').unwrap_or(line.len() - start);
    start..start + line[start..start + length].trim_end_matches('\\').len()
}

fn private_key(line: &str) -> Option<Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let start = line.find(MARK).filter(|&at| line[..at].contains("-----BEGIN"))? + MARK.len();
    Some(start..line.rfind("-----END").filter(|&end| end >= start).unwrap_or(line.len()))
}

/// Full tokens, bootstrap tokens, JSON web tokens, and the credentials of an HTTP header.
fn tokens(line: &str) -> Vec<Range<usize>> {
    let words = |mark: &'static str| {
        // Each word is scanned once, however often the mark is in it.
        let mut done = 0;
        line.match_indices(mark).filter_map(move |(at, _)| {
            let span = (at >= done).then(|| word_at(line, if mark.ends_with(' ') { at + mark.len() } else { at }))?;
            done = span.end;
            Some(span)
        })
    };
    let mut spans: Vec<_> = words("K10").filter(|span| line[span.clone()].contains("::")).collect();
    spans.extend(words("::server:").chain(words("::node:")));
    spans.extend(words("eyJ").filter(|span| line[span.clone()].matches('.').count() >= 2));
    spans.extend(words("Bearer ").chain(words("Basic ")).filter(|span| span.len() >= 8));
    let is_plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    spans.extend(line.match_indices('.').filter_map(|(dot, _)| {
        let span = dot.checked_sub(6)?..dot + 17;
        (is_plain(line.get(span.start..dot)?) && is_plain(line.get(dot + 1..span.end)?) && is_word(line, &span))
            .then_some(span)
    }));
    spans
}

/// The password in `scheme://user:password@host`, or a lone token in the user's place.
fn url_credentials(line: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut starts = line.match_indices("://").map(|(at, _)| at + 3).peekable();
    while let Some(start) = starts.next() {
        let url = &line[word_at(&line[..starts.peek().copied().unwrap_or(line.len())], start)];
        // An image's digest is the one other thing that follows an `@`.
        let Some(end) = url.rfind('@').filter(|&at| !url[at..].starts_with("@sha256:")) else { continue };
        spans.push(start + url[..end].find(':').map_or(0, |colon| colon + 1)..start + end);
    }
    spans
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.+".contains(c)
}

fn is_secret_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    // Nor does a misspelt `tokn` or `Token2` deserve to be shown.
    SECRET_NAMES.iter().any(|secret| letters.ends_with(secret))
        || ["token", "password", "agenttoken"]
            .iter()
            .any(|secret| letters.len() < 12 && strsim::osa_distance(&letters, secret) == 1 && letters != "taken")
}

/// Whether this is all that stands before the colon of a YAML key that names a secret.
fn is_secret_key(head: &str) -> bool {
    let name = head.trim_matches([' ', '\t', '#', '-', '"', '\'', '\u{feff}']);
    name.chars().all(is_name_part) && is_secret_name(name)
}

/// The values of `name=value`, `name: value`, `"name": "value"` and `--name value`.
fn named_values(line: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, separator) in line.match_indices([':', '=', ' ']) {
        let head = line[..at].trim_end_matches(['"', '\'', '\\']);
        let head = if separator == " " { head } else { head.trim_end() };
        let before = head.trim_end_matches(is_name_part);
        let name = &head[before.len()..];
        let is_covered = spans.last().is_some_and(|span| at < span.end);
        // A config line that lacks its colon still holds the secret.
        let is_named =
            separator != " " || name.starts_with("--") || (before.is_empty() && line.split(' ').count() == 2);
        if is_covered || !is_named || !is_secret_name(name) {
            continue;
        }
        let is_prose = line[at..].starts_with(": ") && PROSE.iter().any(|verb| before.ends_with(verb));
        let value = line[at + 1..].trim_start_matches([' ', '\t', '=']);
        if is_prose
            && value.split(' ').next().is_some_and(|word| word.trim_end_matches(':').chars().all(char::is_alphabetic))
        {
            continue;
        }
        let start = line.len() - value.len();
        let owns_line =
            before.trim_matches([' ', '\t', '#', '-', '"', '\'', '\u{feff}']).is_empty() || before == "export ";
        let span = if owns_line { start..line.len() } else { value_at(line, start) };
        if !matches!(line[span.clone()].trim_end_matches(','), "true" | "false") {
            spans.push(span);
        }
    }
    spans
}

fn value_at(line: &str, start: usize) -> Range<usize> {
    let value = &line[start..];
    let opening = value.len() - value.trim_start_matches(['\\', '[']).len();
    if let Some(quote) = value[opening..].chars().next().filter(|c| ['"', '\''].contains(c)) {
        let (inner, depth) = (start + opening + 1, value[..opening].matches('\\').count());
        // A quote that is escaped more deeply than the opening one is part of the value.
        let escapes = |end: usize| end - line[..end].trim_end_matches('\\').len();
        let mut quotes = line[inner..].match_indices(quote).map(|(at, _)| inner + at);
        return inner..quotes.find(|&end| escapes(end) == depth).map_or(line.len(), |end| end - depth);
    }
    let word = word_at(line, start);
    let is_scheme = ["bearer", "basic", "token"]
        .iter()
        .any(|it| line[word.clone()].trim_start_matches('[').eq_ignore_ascii_case(it));
    if is_scheme && line[word.end..].starts_with(' ') { word_at(line, word.end + 1) } else { word }
}
