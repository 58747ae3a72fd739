//! Turns the options into the files that `rke2_config` would write for them.

use host::settings::{MainConfig, Proposal, Settings};
use protocol::Failure;
use rke2::config::spelling::shown_key;
use rke2::config::{self, ConfigFile, flags};
use rke2::{env, yaml};
use serde_json::{Map, Value};

use crate::options::Options;

/// `None` if the options leave all of the node's files as they are.
pub fn from_options(options: &Options, present: &Settings) -> Result<Option<Proposal>, Failure> {
    let rendered = options.config.as_ref().map(|given| config::render(&with_kept(given, &options.keep, present)));
    let text = rendered.or_else(|| options.content.clone());
    let config = text.map(MainConfig::Text).or_else(|| options.config_path.clone().map(MainConfig::File));
    let registries = options.registries.clone().map(|given| yaml::render(&given.into()));
    let env = options.env.as_ref().map(env_file).transpose()?;
    Ok((config.is_some() || registries.is_some() || env.is_some()).then_some(Proposal { config, registries, env }))
}

fn with_kept(given: &Map<String, Value>, keep: &[String], present: &Settings) -> Map<String, Value> {
    let names = |name: &String, key: &str| flags::key_of(name.trim()) == key;
    let is_kept = |key: &str| keep.iter().any(|name| names(name, key)) && !given.keys().any(|name| names(name, key));
    let kept = present.files.first().into_iter().flat_map(ConfigFile::values).filter(|(key, _)| is_kept(key));
    let kept = kept.map(|(key, values)| match values.as_slice() {
        [value] => (key, value.clone().into()),
        _ => (key, values.into()),
    });
    given.clone().into_iter().chain(kept).collect()
}

fn env_file(given: &Map<String, Value>) -> Result<String, Failure> {
    let variable = |(name, value): (&String, &Value)| {
        let refuse = |why: &str| Err(Failure::new(format!("env: {} {why}", shown_key(name))));
        match value {
            _ if !env::is_name(name) => refuse("is no variable name; use letters, digits and _, with no digit first"),
            Value::Array(_) | Value::Object(_) => refuse("must be one value; join a list with commas"),
            Value::String(text) => Ok((name.clone(), text.clone())),
            other => Ok((name.clone(), other.to_string())),
        }
    };
    Ok(env::render(&given.iter().filter(|(_, value)| !value.is_null()).map(variable).collect::<Result<_, _>>()?))
}
