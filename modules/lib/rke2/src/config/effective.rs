//! The flag values that RKE2 ends up with: the command line over the files, and the files over the environment.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use super::ConfigFile;
use super::flags::{self, Flag, Kind};
use super::network::Cidr;
use crate::distribution::DataDir;
use crate::env::Environment;
use crate::yaml::Node;
use crate::{Distribution, Role};

/// Where a value was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf, usize),
    CommandLine,
    Variable(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path, line) => write!(f, "{}:{line}", path.display()),
            Self::CommandLine => write!(f, "the unit's ExecStart"),
            Self::Variable(name) => write!(f, "{name} in the unit's environment"),
        }
    }
}

/// One `--key=value`.
#[derive(Clone, Debug)]
pub struct Item {
    pub text: String,
    pub origin: Origin,
    /// What a file had, before RKE2 made text of it.
    pub node: Option<Node>,
}

#[derive(Clone, Debug, Default)]
pub struct Effective {
    distribution: &'static Distribution,
    values: BTreeMap<&'static str, Vec<Item>>,
}

/// The main config file. Unlike everywhere else, the variable beats the flag.
pub fn main_path(distribution: &Distribution, arguments: &[String], environment: &Environment) -> PathBuf {
    let variable = environment.get(&format!("{}CONFIG_FILE", distribution.env_prefix)).cloned();
    let flag = || command_line(distribution, arguments, environment).into_iter().find(|(flag, _)| flag.key == "config");
    let named = variable.filter(|path| !path.is_empty()).or_else(|| flag().map(|(_, item)| item.text));
    named.map_or_else(|| distribution.config_file(), |path| absolute(&path))
}

/// A unit starts in `/`.
fn absolute(path: &str) -> PathBuf {
    Path::new("/").join(path).components().collect()
}

impl Effective {
    /// `files` are the main file and then its drop-ins; `arguments` follow the subcommand.
    pub fn load(
        distribution: &'static Distribution,
        role: Role,
        files: &[ConfigFile],
        arguments: &[String],
        environment: &Environment,
    ) -> Self {
        let from_files = merge(files).into_iter().filter_map(|(name, items)| Some((distribution.flag(name)?, items)));
        let from_files = from_files.flat_map(|(flag, items)| items.into_iter().map(move |item| (flag, item)));
        let mut values = BTreeMap::<_, Vec<Item>>::new();
        for (flag, item) in from_files.chain(command_line(distribution, arguments, environment)) {
            if flag.is_read_by(role) {
                values.entry(flag.key).or_default().push(item);
            }
        }
        for flag in distribution.flags().iter().filter(|flag| flag.is_read_by(role)) {
            if let Some(item) = from_environment(flag, environment) {
                values.entry(flag.key).or_insert_with(|| vec![item]);
            }
        }
        // By now it has done its work: see `main_path`.
        values.remove("config");
        Self { distribution, values }
    }

    pub fn distribution(&self) -> &'static Distribution {
        self.distribution
    }

    /// Everything that was given for a key, in order. Unless the key is a list, only the last item counts.
    pub fn items(&self, key: &str) -> &[Item] {
        self.values.get(key).map_or(&[], Vec::as_slice)
    }

    /// The keys that are set, with their items.
    pub fn flags(&self) -> impl Iterator<Item = (&'static Flag, &[Item])> {
        self.values.iter().filter_map(|(key, items)| Some((self.distribution.flag(key)?, items.as_slice())))
    }

    /// `None` if the key is unset or empty.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.items(key).last().map(|item| item.text.as_str()).filter(|text| !text.is_empty())
    }

    /// The items that are not empty, split at commas where RKE2 splits them.
    pub fn list(&self, key: &str) -> Vec<String> {
        let values = meaning(key, &texts(self.items(key)));
        values.iter().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()).collect()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.string(key).and_then(flags::parse_bool) == Some(true)
    }

    /// Every key that is set. Two configs with one meaning give equal maps.
    pub fn entries(&self) -> BTreeMap<String, Vec<String>> {
        let set = self.flags().filter(|(flag, _)| flag.kind != Kind::String || self.string(flag.key).is_some());
        set.map(|(flag, items)| (flag.key.to_owned(), meaning(flag.key, &texts(items)))).collect()
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.string(key).map(absolute)
    }

    pub fn data_dir(&self, distribution: &Distribution) -> DataDir {
        DataDir(self.path("data-dir").unwrap_or_else(|| distribution.default_data_dir.into()))
    }

    /// `None` if the key is unset, or 0, which stands for its default.
    pub fn port(&self, key: &str) -> Option<u16> {
        self.string(key)?.parse().ok().filter(|port| *port != 0)
    }

    /// Only K3s has keys that move this port and the next.
    pub fn api_port(&self) -> u16 {
        self.port("https-listen-port").unwrap_or(self.distribution.api_port)
    }

    pub fn supervisor_port(&self) -> u16 {
        self.port("supervisor-port").or(self.port("https-listen-port")).unwrap_or(self.distribution.supervisor_port)
    }

    /// The node's name before `with-node-id` adds to it; `None` if only a cloud's metadata service knows it.
    pub fn base_node_name(&self, host_name: Option<&str>) -> Option<String> {
        let host_name = host_name.filter(|_| !self.is_true("node-name-from-cloud-provider-metadata"));
        self.string("node-name").or(host_name).map(str::to_lowercase)
    }

    /// The well-formed addresses of `node-ip`. etcd takes the first.
    pub fn node_ips(&self) -> Vec<IpAddr> {
        self.list("node-ip").iter().filter_map(|address| address.parse().ok()).collect()
    }

    /// The well-formed ranges of `cluster-cidr`, or its default.
    pub fn cluster_cidrs(&self) -> Vec<Cidr> {
        self.cidrs("cluster-cidr", "10.42.0.0/16", "fd00:42::/56")
    }

    /// The well-formed ranges of `service-cidr`, or its default.
    pub fn service_cidrs(&self) -> Vec<Cidr> {
        self.cidrs("service-cidr", "10.43.0.0/16", "fd00:43::/112")
    }

    fn cidrs(&self, key: &str, ipv4_default: &str, ipv6_default: &str) -> Vec<Cidr> {
        let given = self.list(key);
        if given.is_empty() {
            let is_ipv6 = self.node_ips().first().is_some_and(IpAddr::is_ipv6);
            return Cidr::parse(if is_ipv6 { ipv6_default } else { ipv4_default }).into_iter().collect();
        }
        given.iter().filter_map(|range| Cidr::parse(range)).collect()
    }

    /// What all servers must agree on, with defaults filled in. The agent token is left out, as it is a secret.
    pub fn shared_settings(&self) -> BTreeMap<String, String> {
        let is_shared = |flag: &&Flag| {
            flag.critical && flag.key != "agent-token" || matches!(flag.key, "cni" | "profile" | "ingress-controller")
        };
        self.distribution
            .flags()
            .iter()
            .filter(is_shared)
            .map(|flag| (flag.key.to_owned(), self.shared_value(flag)))
            .collect()
    }

    fn shared_value(&self, flag: &Flag) -> String {
        let given = self.list(flag.key).join(",");
        match flag.key {
            "cluster-cidr" => joined(self.cluster_cidrs()),
            "service-cidr" => joined(self.service_cidrs()),
            "cluster-dns" if given.is_empty() => joined(self.service_cidrs().iter().map(|range| range.nth(10))),
            "cluster-dns" => joined(given.split(',').filter_map(|address| address.parse::<IpAddr>().ok())),
            _ if flag.kind == Kind::Bool => self.is_true(flag.key).to_string(),
            _ if !given.is_empty() => given,
            "cluster-domain" => "cluster.local".to_owned(),
            "cni" => "canal".to_owned(),
            "flannel-backend" => "vxlan".to_owned(),
            "egress-selector-mode" => "agent".to_owned(),
            // New clusters default to traefik from v1.36, but upgraded ones do not, so the release cannot tell.
            "ingress-controller" => "ingress-nginx".to_owned(),
            "secrets-encryption-provider" => "aescbc".to_owned(),
            _ => given,
        }
    }
}

fn joined(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}

fn texts(items: &[Item]) -> Vec<String> {
    items.iter().map(|item| item.text.clone()).collect()
}

/// One spelling for all the values that mean the same to this key.
pub(super) fn meaning(key: &str, values: &[String]) -> Vec<String> {
    let (Some(flag), Some(last)) = (flags::find(key), values.last()) else { return values.to_vec() };
    let normal = match flag.kind {
        Kind::List if flag.splits_at_commas() => return values.join(",").split(',').map(str::to_owned).collect(),
        Kind::List => return values.to_vec(),
        Kind::Bool => flags::parse_bool(last).map(|bool| bool.to_string()),
        _ if key == "write-kubeconfig-mode" => u32::from_str_radix(last, 8).ok().map(|mode| format!("{mode:04o}")),
        _ => None,
    };
    vec![normal.unwrap_or_else(|| last.clone())]
}

/// The items of each name, in the order in which the names first appear. `key` replaces and `key+` appends.
pub(super) fn merge(files: &[ConfigFile]) -> Vec<(&str, Vec<Item>)> {
    let mut merged: Vec<(&str, Vec<Item>)> = Vec::new();
    for (file, entry) in files.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry))) {
        let items = entry.items(&file.path);
        match merged.iter_mut().find(|(name, _)| *name == entry.name) {
            Some((_, earlier)) if entry.appends => earlier.extend(items),
            Some((_, earlier)) => *earlier = items,
            None => merged.push((&entry.name, items)),
        }
    }
    merged
}

fn from_environment(flag: &Flag, environment: &Environment) -> Option<Item> {
    flag.variables.iter().find_map(|name| {
        let text = environment.get(*name).filter(|text| !text.is_empty())?;
        Some(Item { text: text.clone(), origin: Origin::Variable(name), node: None })
    })
}

fn command_line(
    distribution: &Distribution,
    arguments: &[String],
    environment: &Environment,
) -> Vec<(&'static Flag, Item)> {
    let mut words = arguments.iter().flat_map(|word| expand(word, environment));
    let mut items = Vec::new();
    while let Some(word) = words.next() {
        let Some(word) = word.strip_prefix("--").or_else(|| word.strip_prefix('-')) else { continue };
        let (name, attached) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value.to_owned())));
        let Some(flag) = distribution.flag(name) else { continue };
        let text = attached.or_else(|| if flag.kind == Kind::Bool { Some("true".to_owned()) } else { words.next() });
        items.extend(text.map(|text| (flag, Item { text, origin: Origin::CommandLine, node: None })));
    }
    items
}

/// systemd's substitution: a word `$NAME` becomes the variable's words, and `${NAME}` its exact value.
fn expand(word: &str, environment: &Environment) -> Vec<String> {
    let value = |name: &str| environment.get(name).map_or("", String::as_str);
    if let Some(name) = word.strip_prefix('$').filter(|name| crate::env::is_name(name)) {
        return value(name).split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()).collect();
    }
    let mut parts = word.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    vec![parts.fold(start, |done, part| match part.split_once('}') {
        Some((name, rest)) => done + value(name) + rest,
        None => done + "${" + part,
    })]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RKE2;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(str::to_owned).collect()
    }

    fn load(role: Role, files: &[&str], arguments: &str, environment: &str) -> Effective {
        let files: Vec<_> = files.iter().map(|text| ConfigFile::parse(Path::new("/c"), text.as_bytes())).collect();
        Effective::load(&RKE2, role, &files, &words(arguments), &crate::env::parse(environment))
    }

    #[test]
    fn a_plain_key_replaces_and_a_plus_appends() {
        let files = ["tls-san: a\ndisable: [b]\nnode-name: c", "tls-san+: ['d,e']\ndisable: []\nnode-name+: f"];
        let config = load(Role::Server, &files, "", "");
        assert_eq!(config.list("tls-san"), ["a", "d", "e"]);
        assert_eq!(config.string("node-name"), Some("f"));
        assert!(!config.entries().contains_key("disable"));
    }

    #[test]
    fn the_command_line_beats_files_and_files_beat_the_environment() {
        let config = load(
            Role::Agent,
            &["node-name: file\nt: file\nnode-label: a=1\nserver: ''\ncni: calico"],
            "--selinux -d ${DIR}/rke2/ $MORE",
            "RKE2_TOKEN=env\nRKE2_URL=env\nRKE2_CIS_PROFILE=cis\nDIR=/srv\nMORE=--node-name=flag --node-label b=2",
        );
        let strings = ["node-name", "token", "server", "profile", "cni"].map(|key| config.string(key));
        assert_eq!(strings, [Some("flag"), Some("file"), None, Some("cis"), None]);
        assert_eq!(config.list("node-label"), ["a=1", "b=2"]);
        assert_eq!(config.data_dir(&RKE2).0.to_str(), Some("/srv/rke2"));
        assert!(config.is_true("selinux"));
    }

    #[test]
    fn the_variable_names_the_main_file_before_the_flag() {
        let path = |arguments, environment| main_path(&RKE2, &words(arguments), &crate::env::parse(environment));
        assert_eq!(path("", ""), RKE2.config_file());
        assert_eq!(path("-c /flag.yaml", "RKE2_CONFIG_FILE="), Path::new("/flag.yaml"));
        assert_eq!(path("--config=/flag.yaml", "RKE2_CONFIG_FILE=/env.yaml"), Path::new("/env.yaml"));
    }

    #[test]
    fn a_stated_default_is_shared_like_an_unstated_one() {
        let shared = |text| load(Role::Server, &[text], "", "").shared_settings();
        let stated =
            "cni: canal\ncluster-cidr: 10.42.0.1/16\ncluster-dns: 10.43.0.10\nembedded-registry: no\nagent-token: a";
        assert_eq!(shared(stated), shared(""));
        assert_eq!(shared("service-cidr: 10.9.0.0/16,fd00::/112")["cluster-dns"], "10.9.0.10,fd00::a");
    }
}
