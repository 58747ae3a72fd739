//! Converts one value to an option's type, as ansible-core 2.19 does. An error is the detail of Ansible's message.

use serde_json::{Map, Number, Value};

use crate::python;
use crate::spec::Kind;

pub const TRUE_WORDS: [&str; 6] = ["y", "yes", "on", "1", "true", "t"];
pub const FALSE_WORDS: [&str; 6] = ["n", "no", "off", "0", "false", "f"];

/// Converts the value itself, not what it contains. It is left as it was on an error.
pub fn convert(kind: &Kind, value: &mut Value) -> Result<(), String> {
    *value = match (kind, &*value) {
        (Kind::Raw, _)
        | (Kind::Str | Kind::Choice(_), Value::String(_))
        | (Kind::List(_), Value::Array(_))
        | (Kind::Map(_) | Kind::Struct(_) | Kind::Opaque, Value::Object(_))
        | (Kind::Opaque, Value::Null) => return Ok(()),
        // ansible-core 2.14 renders none as "".
        (Kind::Opaque, Value::String(text)) if text.is_empty() => Value::Null,
        (Kind::Str | Kind::Choice(_), _) => text(value).into(),
        (Kind::Path, _) => python::expand_path(&text(value)).into(),
        (Kind::Bool, _) => boolean(value)?.into(),
        (Kind::Int { .. }, _) => integer(value)?,
        (Kind::Float, _) => float(value)?.into(),
        (Kind::List(_), _) => list(value)?,
        (Kind::Map(_) | Kind::Struct(_) | Kind::Opaque, _) => dict(value)?.into(),
    };
    Ok(())
}

fn text(value: &Value) -> String {
    if value.is_null() { String::new() } else { python::str(value) }
}

fn cannot(value: &Value, wanted: &str) -> String {
    format!("<class '{}'> cannot be converted to a {wanted}", python::type_name(value))
}

pub fn boolean(value: &Value) -> Result<bool, String> {
    let word = match value {
        Value::Bool(flag) => return Ok(*flag),
        Value::Number(number) if number.as_f64() == Some(1.0) => return Ok(true),
        Value::Number(number) if number.as_f64() == Some(0.0) => return Ok(false),
        Value::Number(_) | Value::String(_) => python::str(value),
        _ => return Err(cannot(value, "bool")),
    };
    match python::strip(&word.to_lowercase()) {
        word if TRUE_WORDS.contains(&word) => Ok(true),
        word if FALSE_WORDS.contains(&word) => Ok(false),
        _ => Err(format!(
            "The value '{word}' is not a valid boolean. Valid booleans include: {}, {}",
            TRUE_WORDS.join(", "),
            FALSE_WORDS.join(", ")
        )),
    }
}

/// A whole number beyond 64 bits comes back as a float, for the range check to refuse.
fn integer(value: &Value) -> Result<Value, String> {
    let whole = match value {
        Value::Bool(flag) => Some(i128::from(*flag)),
        Value::Number(number) => {
            number.as_i128().or_else(|| number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i128))
        }
        Value::String(text) => python::parse_whole_decimal(text),
        _ => None,
    };
    let whole = whole.ok_or_else(|| format!("\"{}\" cannot be converted to an int", python::repr(value)))?;
    Ok(Number::from_i128(whole).map_or_else(|| (whole as f64).into(), Value::Number))
}

fn float(value: &Value) -> Result<f64, String> {
    match value {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::Number(number) => number.as_f64(),
        Value::String(text) => python::parse_finite_float(text),
        _ => None,
    }
    .ok_or_else(|| cannot(value, "float"))
}

fn list(value: &Value) -> Result<Value, String> {
    match value {
        Value::String(text) => Ok(text.split(',').collect()),
        Value::Bool(_) | Value::Number(_) => Ok(vec![python::str(value)].into()),
        _ => Err(cannot(value, "list")),
    }
}

pub fn dict(value: &Value) -> Result<Map<String, Value>, String> {
    let text = value.as_str().ok_or_else(|| cannot(value, "dict"))?;
    if text.starts_with('{') {
        match python::load_json(text).ok().or_else(|| python::literal(text)) {
            Some(Value::Object(entries)) => Ok(entries),
            _ => Err("unable to evaluate string as dictionary".to_owned()),
        }
    } else if text.contains('=') {
        let words = words(python::strip(text));
        let pairs = words.iter().map(|word| word.split_once('=').map(|(key, value)| (key.to_owned(), value.into())));
        let entries: Option<_> = pairs.collect();
        entries.ok_or_else(|| "unable to evaluate string in the \"key=value\" format as dictionary".to_owned())
    } else {
        Err("dictionary requested, could not parse JSON or key=value".to_owned())
    }
}

/// Splits on spaces and commas, except within quotes or after a backslash.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.extend(characters.next()),
            ('\'' | '"', None) => quote = Some(character),
            (' ' | ',', None) => words.push(std::mem::take(&mut word)),
            _ if quote == Some(character) => quote = None,
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
