//! YAML as RKE2 sees it: duplicate keys are kept, and a plain scalar is what Go prints after reading it as YAML 1.1.

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use std::collections::HashMap;
use std::str::Chars;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

#[derive(Clone)]
pub enum Yaml {
    Text(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl Yaml {
    /// The value in Go's default format.
    pub fn text(&self) -> String {
        let parts: Vec<_> = match self {
            Self::Text(text) => return text.clone(),
            Self::List(items) => items.iter().map(Self::text).collect(),
            Self::Map(pairs) => pairs.iter().map(|(key, value)| format!("{{{key} {}}}", value.text())).collect(),
        };
        format!("[{}]", parts.join(" "))
    }

    /// The same as JSON, with every scalar a string.
    pub fn json(&self) -> Value {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::json).collect(),
            Self::Map(pairs) => pairs.iter().map(|(key, value)| (key, value.json())).collect(),
        }
    }
}

/// The first document, if there is one.
pub fn parse(text: &str) -> Result<Option<Yaml>> {
    Reader { parser: Parser::new_from_str(text.trim_start_matches('\u{feff}')), anchors: HashMap::new() }.value()
}

struct Reader<'a> {
    parser: Parser<Chars<'a>>,
    anchors: HashMap<usize, Yaml>,
}

impl Reader<'_> {
    /// The next value, or none at the end of a collection.
    fn value(&mut self) -> Result<Option<Yaml>> {
        let (event, _) = self
            .parser
            .next_token()
            .map_err(|error| anyhow!("yaml: line {}: {}", error.marker().line(), error.info()))?;
        let (value, anchor) = match event {
            Event::StreamStart | Event::DocumentStart => return self.value(),
            Event::Scalar(text, TScalarStyle::Plain, anchor, None) => (Yaml::Text(resolve(&text)), anchor),
            Event::Scalar(text, _, anchor, _) => (Yaml::Text(text), anchor),
            Event::SequenceStart(anchor, _) => (Yaml::List(self.items()?), anchor),
            Event::MappingStart(anchor, _) => {
                let items = self.items()?;
                let pairs = items.as_chunks().0.iter().map(|[key, value]| (key.text(), value.clone()));
                (Yaml::Map(pairs.collect()), anchor)
            }
            Event::Alias(anchor) => match self.anchors.get(&anchor) {
                Some(value) => return Ok(Some(value.clone())),
                None => bail!("yaml: anchor value contains itself"),
            },
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some(value))
    }

    fn items(&mut self) -> Result<Vec<Yaml>> {
        std::iter::from_fn(|| self.value().transpose()).collect()
    }
}

fn resolve(plain: &str) -> String {
    match plain {
        "~" | "null" | "Null" | "NULL" => String::new(),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "True" | "TRUE" => "true".into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "False" | "FALSE" => "false".into(),
        _ => number(plain).unwrap_or_else(|| plain.into()),
    }
}

fn number(plain: &str) -> Option<String> {
    if !plain.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let digits = plain.replace('_', "");
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let (rest, radix) = prefixes.iter().find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, *radix)))?;
    if let Ok(integer) = i64::from_str_radix(rest, radix) {
        return Some(integer.to_string());
    }
    let float = digits.parse::<f64>().ok().filter(|float| float.is_finite())?;
    Some(if float.abs() < 1e21 { float.to_string() } else { format!("{float:e}").replace('e', "e+") })
}

/// Block-style YAML, as Go's libraries write it.
pub fn emit(value: &Value) -> String {
    let indented = |value: &Value, first: &str| -> String {
        let text = emit(value);
        text.lines()
            .enumerate()
            .map(|(index, line)| format!("{}{line}\n", if index == 0 { first } else { "  " }))
            .collect()
    };
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(|item| indented(item, "- ")).collect(),
        Value::Object(pairs) if !pairs.is_empty() => pairs
            .iter()
            .map(|(key, value)| match value {
                Value::Array(_) => format!("{key}:\n{}", emit(value)),
                Value::Object(_) => format!("{key}:\n{}", indented(value, "  ")),
                _ => format!("{key}: {}", emit(value)),
            })
            .collect(),
        Value::String(text) if is_plain(text) => format!("{text}\n"),
        other => format!("{other}\n"),
    }
}

fn is_plain(text: &str) -> bool {
    let safe = |letter: char| letter.is_ascii_alphanumeric() || "-_./:=,+".contains(letter);
    text.chars().all(safe)
        && !text.ends_with(':')
        && !matches!(text, "" | "-" | "true" | "false")
        && number(text).is_none()
        && resolve(text) == text
}
