//! What each kind of file means, and how a diff shows it.

use std::path::Path;

use host::root::FILE_LIMIT;
use rke2::config::spelling::shown_key;
use rke2::config::{ConfigFile, flags};
use rke2::env;
use rke2::registries::Registries;
use rke2::secrets::{self, Masks};
use rke2::yaml::{self, SyntaxError};
use serde_json::{Value, json};

/// Bundles of custom resource definitions run to megabytes.
const MANIFEST_LIMIT: u64 = 16 << 20;

/// A larger manifest is taken as text, unparsed.
const PARSED_MANIFEST_LIMIT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Config,
    Registries,
    Env,
    Manifest,
    /// One of the `files` option, which counts as text unless it holds Kubernetes objects.
    Other,
}

impl Format {
    pub fn size_limit(self) -> u64 {
        if matches!(self, Self::Manifest | Self::Other) { MANIFEST_LIMIT } else { FILE_LIMIT }
    }

    /// Equal for files that mean the same. A file that does not parse means only its own text.
    pub fn meaning(self, content: &[u8]) -> Value {
        let text = || String::from_utf8_lossy(content);
        let parsed = match self {
            Self::Config => {
                let file = ConfigFile::parse(Path::new(""), content);
                file.error.is_none().then(|| json!(file.meaning()))
            }
            Self::Registries => {
                Registries::parse(Path::new(""), content).ok().map(|file| file.meaning().unwrap_or_else(|| json!({})))
            }
            Self::Env => Some(json!(env::parse(&text()))),
            Self::Manifest => objects(content).ok().flatten().map(Value::Array),
            Self::Other => {
                let have_kinds = |all: &Vec<Value>| !all.is_empty() && all.iter().all(|it| it.get("kind").is_some());
                objects(content).ok().flatten().filter(have_kinds).map(Value::Array)
            }
        };
        let mut meaning = parsed.unwrap_or_else(|| text().into());
        meaning.sort_all_objects();
        meaning
    }

    /// Shows the meaning and not the text, since a comment may hold a secret as well.
    pub fn show(self, meaning: &Value, masks: &mut Masks) -> String {
        match (self, meaning) {
            (_, Value::Object(settings)) if settings.is_empty() => "# nothing is set\n".to_owned(),
            (Self::Config, Value::Object(keys)) => {
                yaml::render(&keys.iter().map(|(key, values)| config_entry(key, values, masks)).collect())
            }
            (Self::Env, Value::Object(variables)) => {
                let line = |(name, value): (&String, &Value)| {
                    format!("{name}={}\n", masks.setting(name, value.as_str().unwrap_or_default()))
                };
                variables.iter().map(line).collect()
            }
            (Self::Registries, Value::Object(_)) => yaml::render(&registries_entry("", meaning, masks)),
            (Self::Manifest | Self::Other, Value::Array(objects)) => {
                objects.iter().map(|it| manifest_line(it, masks)).collect()
            }
            _ => format!("# text that is not parsed: {}\n", masks.label(&meaning.to_string())),
        }
    }

    pub fn may_hold_secrets(self, meaning: &Value) -> bool {
        const HINTS: [&str; 6] = ["secret", "passw", "token", "key", "credential", "auth"];
        let text = meaning.to_string().to_lowercase();
        match self {
            Self::Manifest | Self::Other => {
                HINTS.iter().any(|hint| text.contains(hint)) || text.contains("://") && text.contains('@')
            }
            _ => meaning.is_string() || !secrets::in_document("", meaning).is_empty(),
        }
    }
}

/// A manifest's documents; `None` if it is too large to parse.
pub fn objects(content: &[u8]) -> Result<Option<Vec<Value>>, SyntaxError> {
    if content.len() > PARSED_MANIFEST_LIMIT {
        return Ok(None);
    }
    let text = yaml::decode(content)?;
    let documents = yaml::documents(&text).map(|document| Ok(document?.to_json()));
    documents.filter(|document| !matches!(document, Ok(Value::Null))).collect::<Result<_, _>>().map(Some)
}

/// An unknown key may be a misspelt `token`, and a value that became junk may have swallowed one.
fn config_entry(key: &str, values: &Value, masks: &mut Masks) -> (String, Value) {
    let flag = flags::find(key);
    let mut mask = |value: &Value| match value.as_str().unwrap_or_default() {
        text if flag.is_none() || text.starts_with("[{") => masks.label(text),
        text => masks.setting(key, text),
    };
    let shown: Vec<_> = values.as_array().into_iter().flatten().map(&mut mask).collect();
    let is_list = flag.is_some_and(|flag| flag.kind == flags::Kind::List);
    (shown_key(key), if let ([only], false) = (shown.as_slice(), is_list) { json!(only) } else { json!(shown) })
}

/// Only the fields that are known to be harmless are shown.
fn registries_entry(field: &str, value: &Value, masks: &mut Masks) -> Value {
    match value {
        Value::Object(_) if field == "rewrite" => value.clone(),
        Value::Object(fields) => {
            // A missing space makes one key of `password:secret`.
            let name = |key: &str| {
                if matches!(field, "mirrors" | "configs" | "auths") { key.to_owned() } else { shown_key(key) }
            };
            fields.iter().map(|(key, value)| (name(key), registries_entry(key, value, masks))).collect()
        }
        Value::Array(items) => items.iter().map(|item| registries_entry(field, item, masks)).collect(),
        Value::String(text) if matches!(field, "endpoint" | "ca_file" | "cert_file" | "key_file") => {
            masks.setting(field, text).into()
        }
        Value::String(text) => masks.label(text).into(),
        other => other.clone(),
    }
}

/// Any field of any object may hold a secret, so only its kind and name are shown.
fn manifest_line(object: &Value, masks: &mut Masks) -> String {
    let field = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or("?");
    format!("{} {}: {}\n", field("/kind"), field("/metadata/name"), masks.label(&object.to_string()))
}
