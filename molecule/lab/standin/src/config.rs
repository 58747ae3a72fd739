//! Settings from the command line, config.yaml with its drop-ins, and the environment, in that order of precedence.

use crate::yaml::{self, Yaml};
use crate::{files, log};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// One flag a line: name, role (`server` or `both`), type, and its environment variable if it has one.
const FLAGS: &str = include_str!("flags.txt");
const TOOL_FLAGS: &str = "output tool string\nservice tool list";
const ALIASES: [(&str, &str); 9] = [
    ("c", "config"),
    ("d", "data-dir"),
    ("s", "server"),
    ("t", "token"),
    ("o", "output"),
    ("name", "etcd-snapshot-name"),
    ("dir", "etcd-snapshot-dir"),
    ("s3", "etcd-s3"),
    ("snapshot-compress", "etcd-snapshot-compress"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Agent,
    /// `etcd-snapshot` and `certificate`.
    Tool,
}

struct Flag {
    name: &'static str,
    kind: &'static str,
    variable: Option<&'static str>,
}

fn flags(role: Role) -> impl Iterator<Item = Flag> {
    FLAGS.lines().chain(TOOL_FLAGS.lines()).filter_map(move |line| {
        let mut words = line.split(' ');
        let (name, owner, kind) = (words.next()?, words.next()?, words.next()?);
        let known = matches!((owner, role), ("both", _) | ("server", Role::Server) | (_, Role::Tool));
        known.then_some(Flag { name, kind, variable: words.next() })
    })
}

type Values = BTreeMap<String, Vec<String>>;

pub struct Config {
    values: Values,
}

impl Config {
    pub fn load(role: Role, arguments: &[&str]) -> Result<Self> {
        let given = command_line(role, arguments)?;
        let path = std::env::var("RKE2_CONFIG_FILE").ok().filter(|path| !path.is_empty());
        let path = path.or_else(|| given.get("config")?.last().cloned());
        let mut values = read_files(path.as_deref().unwrap_or("/etc/rancher/rke2/config.yaml"))?;
        values.retain(|key, _| {
            let known = flags(role).any(|flag| flag.name == key);
            if !known {
                log::warning(format!("Unknown flag --{key} found in config.yaml, skipping\n"));
            }
            known
        });
        for (key, items) in given {
            values.entry(key).or_default().extend(items);
        }
        for flag in flags(role) {
            let items = values.entry(flag.name.into()).or_default();
            if items.is_empty() {
                items.extend(flag.variable.and_then(|name| std::env::var(name).ok()).filter(|text| !text.is_empty()));
            }
            for item in items {
                ensure!(fits(flag.kind, item), "invalid value {item:?} for flag -{}: parse error", flag.name);
            }
        }
        Ok(Self { values })
    }

    pub fn list(&self, key: &str) -> &[String] {
        self.values.get(key).map_or(&[], Vec::as_slice)
    }

    /// A list whose items RKE2 also splits at commas.
    pub fn split(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().flat_map(|item| item.split(',')).map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.list(key).last().map(String::as_str).filter(|text| !text.is_empty())
    }

    pub fn enabled(&self, key: &str) -> bool {
        self.text(key).and_then(boolean).unwrap_or(false)
    }

    /// `token` or `agent-token`; the matching `-file` key wins.
    pub fn secret(&self, key: &str) -> Option<String> {
        match self.text(&format!("{key}-file")) {
            Some(path) => {
                let complain = |_| log::info(format!("Waiting for file \"{path}\" to be created"));
                Some(log::retry(2, complain, || files::read(path)).trim().into())
            }
            None => self.text(key).map(Into::into),
        }
    }

    /// A path under the data dir.
    pub fn path(&self, relative: &str) -> PathBuf {
        PathBuf::from(self.text("data-dir").unwrap_or("/var/lib/rancher/rke2")).join(relative)
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn fits(kind: &str, text: &str) -> bool {
    match kind {
        "bool" => boolean(text).is_some(),
        "int" => text.parse::<i64>().is_ok(),
        "duration" => text == "0" || text.ends_with(['s', 'm', 'h']),
        _ => true,
    }
}

fn command_line(role: Role, arguments: &[&str]) -> Result<Values> {
    let mut values = Values::new();
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        ensure!(argument.starts_with('-'), "unexpected argument {argument:?}");
        let argument = argument.trim_start_matches('-');
        let (name, inline) = argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, full)| full);
        let flag = flags(role).find(|flag| flag.name == name);
        let flag = flag.with_context(|| format!("flag provided but not defined: -{name}"))?;
        let value = inline.or_else(|| if flag.kind == "bool" { Some("true") } else { arguments.next() });
        let value = value.with_context(|| format!("flag needs an argument: -{name}"))?;
        values.entry(name.into()).or_default().push(value.into());
    }
    Ok(values)
}

fn read_files(main: &str) -> Result<Values> {
    let drop_ins = files::list(format!("{main}.d")).into_iter().filter(|path| {
        let name = files::name(path).to_lowercase();
        !path.is_dir() && (name.ends_with(".yaml") || name.ends_with(".yml"))
    });
    let mut values = Values::new();
    for path in Some(PathBuf::from(main)).filter(|path| path.exists()).into_iter().chain(drop_ins) {
        // A dangling link makes RKE2 ignore all its config.
        if !path.exists() {
            return Ok(Values::new());
        }
        let pairs = match yaml::parse(&files::read(&path)?)? {
            Some(Yaml::Map(pairs)) => pairs,
            Some(other) if !other.text().is_empty() => {
                bail!("yaml: unmarshal errors:\n  line 1: cannot unmarshal into yaml.MapSlice")
            }
            _ => continue,
        };
        for (key, value) in pairs {
            let items = values.entry(key.trim_end_matches('+').into()).or_default();
            if !key.ends_with('+') {
                items.clear();
            }
            match value {
                Yaml::List(list) => items.extend(list.iter().map(item_text)),
                other => items.push(item_text(&other)),
            }
        }
    }
    Ok(values)
}

fn item_text(item: &Yaml) -> String {
    match item {
        Yaml::List(nested) => nested.first().map(item_text).unwrap_or_default(),
        other => other.text().trim().into(),
    }
}
