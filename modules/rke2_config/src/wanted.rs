//! Turns the options into the text of each file.

use std::collections::BTreeMap;

use host::settings::{MainConfig, Proposal, Settings};
use protocol::Failure;
use rke2::config::spelling::shown_key;
use rke2::config::{self, ConfigFile, flags};
use rke2::env::{self, Environment};
use rke2::{Distribution, Role, faults, yaml};
use serde_json::{Map, Value};

use crate::format::Format;
use crate::options::Options;
use crate::plan::Target;

const HEADER: &str = "# Written by Drover. Its next run undoes changes made here.\n";

/// Leaves room, within the file system's 255 bytes, for the suffix of a staged file.
const MAX_NAME: usize = 200;

/// `None` leaves a file alone.
pub struct Wanted {
    pub config: Option<String>,
    pub registries: Option<String>,
    pub env: Option<String>,
    /// By file name; here `None` removes the file.
    pub manifests: BTreeMap<String, Option<String>>,
}

impl Wanted {
    pub fn new(options: &Options, present: &Settings) -> Result<Self, Failure> {
        let config = match &options.config {
            Some(given) => Some(headed(config::render(&with_kept(given, &options.keep, present.files.first())?))),
            None => options.content.as_deref().map(clean),
        };
        let registries = options.registries.as_ref().map(|given| match given.is_empty() {
            true => HEADER.to_owned(),
            false => headed(yaml::render(&Value::Object(given.clone()))),
        });
        let env = options.env.as_ref().map(environment).transpose()?.map(|given| headed(env::render(&given)));
        let manifests = options.manifests.iter().map(|(name, given)| Ok((name.clone(), manifest(name, given)?)));
        Ok(Self { config, registries, env, manifests: manifests.collect::<Result<_, Failure>>()? })
    }

    pub fn proposal(&self) -> Proposal {
        let config = self.config.clone().map(MainConfig::Text);
        Proposal { config, registries: self.registries.clone(), env: self.env.clone() }
    }

    /// Each file, at the path where RKE2 will look for it. They are replaced in this order: a file comes before the
    /// one that may name its path, so that RKE2 finds it even after an interrupted run.
    pub fn targets(&self, distribution: &Distribution, next: &Settings) -> Vec<Target> {
        let manifests = self.manifests.iter().filter(|_| next.role == Role::Server).map(|(name, text)| Target {
            format: Format::Manifest,
            path: next.data_dir.manifests().join(name),
            text: text.clone(),
        });
        let [env_file, _] = distribution.env_files(next.role);
        let main = next.files.first().map_or_else(|| distribution.config_file(), |file| file.path.clone());
        let settings = [
            (Format::Registries, next.registries_source.clone(), &self.registries),
            (Format::Config, main, &self.config),
            (Format::Env, env_file, &self.env),
        ];
        let given = settings.into_iter().filter(|(_, _, text)| text.is_some());
        manifests.chain(given.map(|(format, path, text)| Target { format, path, text: text.clone() })).collect()
    }
}

fn headed(text: String) -> String {
    format!("{HEADER}{text}")
}

fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn with_kept(
    given: &Map<String, Value>,
    keep: &[String],
    main: Option<&ConfigFile>,
) -> Result<Map<String, Value>, Failure> {
    let mut config = given.clone();
    let Some(main) = main else { return Ok(config) };
    let present = main.values();
    let is_given = |key: &&str| given.keys().any(|name| flags::key_of(name) == *key);
    for key in keep.iter().map(|name| flags::key_of(name.trim())).filter(|key| !is_given(key)) {
        match (present.get(key).map(Vec::as_slice), &main.error) {
            (Some([value]), _) => config.insert(key.to_owned(), value.clone().into()),
            (Some(values), _) => config.insert(key.to_owned(), values.into()),
            (None, Some(error)) if main.may_hide(key) => {
                let remedy = format!("Correct that line, or give {key} in config: its present value cannot be read.");
                return Err(error.finding(&faults::CONFIG_SYNTAX, &main.path).remedy(remedy).into());
            }
            (None, _) => None,
        };
    }
    Ok(config)
}

fn environment(given: &Map<String, Value>) -> Result<Environment, Failure> {
    let variable = |(name, value): (&String, &Value)| {
        let refuse = |why: &str| Err(Failure::new(format!("env: {} {why}", shown_key(name))));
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

fn manifest(name: &str, given: &Value) -> Result<Option<String>, Failure> {
    let refuse = |why: &str| Err(Failure::new(format!("manifests: {name:?} {why}")));
    if matches!(name, "" | "." | "..") || name.len() > MAX_NAME || name.contains(|c: char| c == '/' || c.is_control()) {
        return refuse(&format!("is no plain file name; give up to {MAX_NAME} bytes, with no folder"));
    }
    let document =
        |object: &Value| if name.ends_with(".json") { format!("{object:#}\n") } else { yaml::render(object) };
    let text = match given {
        Value::Null => return Ok(None),
        Value::String(text) => clean(text),
        Value::Object(_) => document(given),
        Value::Array(objects) if objects.iter().all(Value::is_object) => {
            objects.iter().map(document).collect::<Vec<_>>().join("---\n")
        }
        _ => return refuse("must be text, an object, a list of objects, or null to remove the file"),
    };
    Ok(Some(text))
}
