//! The `config`, `keep` and `env` options, which mean the same to the module that checks and to the one that writes.

use finding::Finding;
use rke2::config::flags;
use rke2::config::spelling::shown_key;
use rke2::env::{self, Environment};
use rke2::faults;
use serde_json::{Map, Value};

use super::Settings;

pub struct Kept {
    pub config: Map<String, Value>,
    /// The syntax error that may hide the present value of a key to keep.
    pub unreadable: Option<Finding>,
}

impl Settings {
    /// `given`, and the main file's present value of each key in `keep` that `given` does not name. A list
    /// that `keep` names as `key+` retains its items, and gains those that are given.
    pub fn with_kept(&self, given: &Map<String, Value>, keep: &[String]) -> Kept {
        let mut kept = Kept { config: given.clone(), unreadable: None };
        let Some(main) = self.files.first() else { return kept };
        let present = main.values();
        let is_given = |key: &&str| given.keys().any(|name| flags::key_of(name) == *key);
        for name in keep.iter().map(|name| name.trim()) {
            let key = flags::key_of(name);
            if is_given(&key) {
                let list = kept.config.get_mut(key).filter(|list| name.ends_with('+') && !list.is_null());
                if let Some((list, items)) = list.zip(present.get(key)) {
                    *list = extended(items, list);
                }
            } else if let Some(values) = present.get(key) {
                let value = if let [value] = values.as_slice() { value.clone().into() } else { values.clone().into() };
                kept.config.insert(key.to_owned(), value);
            } else if let Some(error) = main.error.as_ref().filter(|_| main.may_hide(key)) {
                let remedy = format!("Correct that line, or give {key} in config: its present value cannot be read.");
                kept.unreadable.get_or_insert(error.finding(&faults::CONFIG_SYNTAX, &main.path).remedy(remedy));
            }
        }
        kept
    }
}

fn extended(present: &[String], given: &Value) -> Value {
    let mut items: Vec<Value> = present.iter().map(|item| item.as_str().into()).collect();
    for item in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
        let is_present = |text: &str| text.split(',').all(|part| present.iter().any(|it| it == part));
        if !items.contains(item) && !item.as_str().is_some_and(is_present) {
            items.push(item.clone());
        }
    }
    items.into()
}

/// The variables of an `env` option; a null leaves one out. The error is the message for the user.
pub fn environment(given: &Map<String, Value>) -> Result<Environment, String> {
    let variable = |(name, value): (&String, &Value)| {
        let refuse = |why: &str| Err(format!("env: {} {why}", shown_key(name)));
        match value {
            _ if !env::is_name(name) => refuse("is no variable name; use letters, digits and _, with no digit first"),
            Value::Array(_) | Value::Object(_) => refuse("must be one value; join a list with commas"),
            Value::String(text) if text.contains('\0') => refuse("holds a NUL character, which no variable can"),
            Value::String(text) => Ok((name.clone(), text.clone())),
            other => Ok((name.clone(), other.to_string())),
        }
    };
    given.iter().filter(|(_, value)| !value.is_null()).map(variable).collect()
}
