//! Turns the options into the text of each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use host::settings::given::{Kept, environment};
use host::settings::{MainConfig, Proposal, Settings};
use protocol::Failure;
use rke2::{Distribution, Role, config, env, yaml};
use serde_json::Value;

use crate::format::Format;
use crate::options::{File, Options};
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
    files: Vec<File>,
}

impl Wanted {
    pub fn new(options: &Options, present: &Settings) -> Result<Self, Failure> {
        let config = match &options.config {
            Some(given) => match present.with_kept(given, &options.keep) {
                Kept { unreadable: Some(finding), .. } => return Err(finding.into()),
                Kept { config, .. } => Some(headed(config::render(&config))),
            },
            None => options.content.as_deref().map(clean),
        };
        let registries = options.registries.as_ref().map(|given| match given.is_empty() {
            true => HEADER.to_owned(),
            false => headed(yaml::render(&Value::Object(given.clone()))),
        });
        let env = options.env.as_ref().map(environment).transpose().map_err(Failure::new)?;
        let env = env.map(|given| headed(env::render(&given)));
        let manifests = options.manifests.iter().map(|(name, given)| Ok((name.clone(), manifest(name, given)?)));
        let manifests = manifests.collect::<Result<_, Failure>>()?;
        Ok(Self { config, registries, env, manifests, files: options.files.clone() })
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
            create_only: false,
        });
        let files = self.files.iter().map(|file| Target {
            format: Format::Other,
            path: next.data_dir.join(&file.path),
            text: file.content.as_deref().map(clean),
            create_only: file.create_only,
        });
        let [env_file, _] = distribution.env_files(next.role);
        let main = next.files.first().map_or_else(|| distribution.config_file(), |file| file.path.clone());
        let settings = [
            (Format::Registries, next.registries_source.clone(), &self.registries),
            (Format::Config, main, &self.config),
            (Format::Env, env_file, &self.env),
        ];
        let given = settings.into_iter().filter(|(_, _, text)| text.is_some());
        let given = given.map(|(format, path, text)| Target { format, path, text: text.clone(), create_only: false });
        manifests.chain(files).chain(given).collect()
    }
}

/// RKE2's own settings go through their own options, where they are checked.
pub fn check_paths(targets: &[Target], next: &Settings) -> Result<(), Failure> {
    let settings = next.config_sources.iter().chain(&next.env_sources).chain([&next.registries_source]);
    let (others, own): (Vec<_>, Vec<_>) = targets.iter().partition(|target| target.format == Format::Other);
    let mut taken: BTreeSet<&Path> = settings.chain(own.iter().map(|target| &target.path)).map(AsRef::as_ref).collect();
    for Target { path, .. } in others {
        let refuse = |why: &str| Err(Failure::new(format!("files: {} {why}", path.display())));
        if path.components().any(|part| part == Component::ParentDir) || *path == next.data_dir.0 {
            return refuse("is no plain path of a file");
        }
        let is_drop_in = path.parent().is_some_and(|folder| next.config_sources.iter().any(|it| it == folder));
        if is_drop_in || !taken.insert(path) {
            return refuse("is given twice, or holds settings that another option is for");
        }
    }
    Ok(())
}

fn headed(text: String) -> String {
    format!("{HEADER}{text}")
}

fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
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
