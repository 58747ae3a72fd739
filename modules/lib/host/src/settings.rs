//! A node's settings, read as RKE2 would read them at its next start.

mod check;
mod effect;
pub mod given;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use finding::Finding;
use rke2::config::{self, ConfigFile, Effective};
use rke2::distribution::DataDir;
use rke2::env::{self, Environment};
use rke2::registries::Registries;
use rke2::{Distribution, Role, faults, secrets, yaml};

use crate::Root;
use crate::unit::UnitFile;

const NODE_ID: &str = "/etc/rancher/node/id";
const NODE_PASSWORD: &str = "/etc/rancher/node/password";

/// What to read in place of the node's own files.
#[derive(Clone, Default)]
pub struct Proposal {
    pub config: Option<MainConfig>,
    pub registries: Option<String>,
    /// The text of the first of [`Distribution::env_files`].
    pub env: Option<String>,
}

#[derive(Clone)]
pub enum MainConfig {
    /// Stands for the main file; the node's drop-ins still apply.
    Text(String),
    /// A path of this process, not of the node. As with `--config`, its drop-ins are in `PATH.d`.
    File(PathBuf),
}

#[derive(Clone)]
pub struct Settings {
    pub role: Role,
    pub config: Effective,
    /// The main file, empty if it is absent, and then each drop-in.
    pub files: Vec<ConfigFile>,
    pub environment: Environment,
    /// By meaning; `None` if nothing is set.
    pub registries: Option<serde_json::Value>,
    /// The main file, the drop-in folder and each drop-in, whether or not they exist.
    pub config_sources: Vec<PathBuf>,
    pub env_sources: Vec<PathBuf>,
    pub registries_source: PathBuf,
    /// Files that are unreadable or invalid.
    pub problems: Vec<Finding>,
    pub data_dir: DataDir,
    /// `None` if it is unknown, as when `with-node-id` has not drawn its id yet.
    pub node_name: Option<String>,
    /// From `token-file`, else from `token`.
    pub token: Option<String>,
    host_name: Option<String>,
    registries_file: Option<Registries>,
    dangling_links: Vec<PathBuf>,
    /// Whether the environment and every config file were read in full.
    config_is_complete: bool,
    stored_secrets: Vec<String>,
}

impl Settings {
    pub fn read(root: &Root, distribution: &'static Distribution, role: Role, unit: Option<&UnitFile>) -> Self {
        Self::proposed(root, distribution, role, unit, &Proposal::default())
    }

    /// The settings as they would be with the proposal in place.
    pub fn proposed(
        root: &Root,
        distribution: &'static Distribution,
        role: Role,
        unit: Option<&UnitFile>,
        proposal: &Proposal,
    ) -> Self {
        let mut reader = Reader::default();
        let standard_env_files = distribution.env_files(role);
        let env_sources = unit.map_or_else(|| standard_env_files.to_vec(), |unit| unit.launch.env_files.clone());
        let mut environment = unit.map(|unit| unit.launch.environment.clone()).unwrap_or_default();
        for path in &env_sources {
            let proposed = proposal.env.as_deref().filter(|_| Some(path) == standard_env_files.first());
            environment.extend(env::parse(&String::from_utf8_lossy(&reader.bytes(root, path, proposed))));
        }

        let arguments = unit.map_or(&[][..], |unit| unit.launch.flags());
        let main = config::main_path(distribution, arguments, &environment);
        let (files, config_sources) = match &proposal.config {
            None => reader.config_files(root, &main, None),
            Some(MainConfig::Text(text)) => reader.config_files(root, &main, Some(text)),
            Some(MainConfig::File(path)) => reader.named_config_files(path),
        };
        let config = Effective::load(distribution, role, &files, arguments, &environment);
        let config_is_complete = reader.problems.is_empty();

        let registries_source = config.path("private-registry").unwrap_or_else(|| distribution.registries_file());
        let registries_file = reader.registries(root, &registries_source, proposal.registries.as_deref());
        let token = match config.path("token-file") {
            Some(path) => reader.line(root, &path),
            None => config.string("token").map(str::to_owned),
        };
        let data_dir = config.data_dir(distribution);
        let host_name = host_name(root);
        Self {
            role,
            node_name: node_name(root, &config, host_name.as_deref()),
            stored_secrets: stored_secrets(root, &config, &data_dir),
            registries: registries_file.as_ref().and_then(Registries::meaning),
            problems: reader.problems,
            dangling_links: reader.dangling_links,
            config,
            files,
            environment,
            config_sources,
            env_sources,
            registries_source,
            data_dir,
            token,
            host_name,
            registries_file,
            config_is_complete,
        }
    }

    /// If not, the other fields hold only what could be read.
    pub fn is_complete(&self) -> bool {
        self.problems.is_empty()
    }

    /// Every secret that these settings hold or point to, overridden ones included.
    pub fn secrets(&self) -> Vec<String> {
        let lists = self.files.iter().flat_map(ConfigFile::values).chain(self.config.entries());
        let settings = lists.flat_map(|(key, values)| values.into_iter().map(move |value| (key.clone(), value)));
        let stored = self.stored_secrets.iter().map(|secret| ("token".to_owned(), secret.clone()));
        let settings = settings.chain(self.environment.clone()).chain(stored);
        let mut found: Vec<_> = settings.flat_map(|(name, value)| secrets::in_setting(&name, &value)).collect();
        found.extend(self.registries.iter().flat_map(|registries| secrets::in_document("", registries)));
        found.sort();
        found.dedup();
        found
    }
}

/// Reads files, and notes what is wrong with them.
#[derive(Default)]
struct Reader {
    problems: Vec<Finding>,
    dangling_links: Vec<PathBuf>,
}

impl Reader {
    fn known<T: Default>(&mut self, result: crate::Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.problems.push(error.unknown());
            T::default()
        })
    }

    /// An absent file reads as an empty one.
    fn bytes(&mut self, root: &Root, path: &Path, proposed: Option<&str>) -> Vec<u8> {
        proposed.map_or_else(|| self.known(root.read(path)).unwrap_or_default(), Into::into)
    }

    fn line(&mut self, root: &Root, path: &Path) -> Option<String> {
        self.known(root.read_text(path)).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn named_config_files(&mut self, path: &Path) -> (Vec<ConfigFile>, Vec<PathBuf>) {
        let (root, path) = (Root::live(), std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        if let Err(error) = root.require(&path) {
            self.problems.push(error.finding().remedy("Name a config file that exists, and that this user can read."));
            return self.config_files(&root, &path, Some(""));
        }
        self.config_files(&root, &path, None)
    }

    fn config_files(&mut self, root: &Root, main: &Path, proposed: Option<&str>) -> (Vec<ConfigFile>, Vec<PathBuf>) {
        let mut folder = OsString::from(main);
        folder.push(".d");
        let mut sources = vec![main.to_owned(), folder.clone().into()];
        let mut files = vec![ConfigFile::parse(main, &self.bytes(root, main, proposed))];
        for path in self.known(root.list(folder)).into_iter().filter(|path| config::is_drop_in(path)) {
            match root.metadata(&path) {
                Ok(Some(found)) if found.is_dir() => continue,
                Ok(None) => self.dangling_links.push(path.clone()),
                _ => files.push(ConfigFile::parse(&path, &self.bytes(root, &path, None))),
            }
            sources.push(path);
        }
        let invalid = |file: &ConfigFile| Some(file.error.as_ref()?.finding(&faults::CONFIG_SYNTAX, &file.path));
        self.problems.extend(files.iter().filter_map(invalid));
        (files, sources)
    }

    fn registries(&mut self, root: &Root, path: &Path, proposed: Option<&str>) -> Option<Registries> {
        let parsed = Registries::parse(path, &self.bytes(root, path, proposed));
        parsed.map_err(|error| self.problems.push(error.finding(&faults::CONFIG_SYNTAX, path))).ok()
    }
}

/// The trimmed text of a small file, if it can be read and says anything.
fn short_text(root: &Root, path: impl AsRef<Path>) -> Option<String> {
    let text = yaml::decode(&root.read(path).ok()??).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn host_name(root: &Root) -> Option<String> {
    if root.is_live() {
        return Some(rustix::system::uname().nodename().to_string_lossy().to_lowercase());
    }
    let text = short_text(root, "/etc/hostname")?;
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_lowercase)
}

fn node_name(root: &Root, config: &Effective, host_name: Option<&str>) -> Option<String> {
    let name = config.base_node_name(host_name)?;
    if config.is_true("with-node-id") { Some(format!("{name}-{}", short_text(root, NODE_ID)?)) } else { Some(name) }
}

fn stored_secrets(root: &Root, config: &Effective, data_dir: &DataDir) -> Vec<String> {
    let named = ["token-file", "agent-token-file"].into_iter().filter_map(|key| config.path(key));
    let paths = named.chain(Role::ALL.map(|role| data_dir.token(role))).chain([NODE_PASSWORD.into()]);
    paths.filter_map(|path| short_text(root, path)).collect()
}
