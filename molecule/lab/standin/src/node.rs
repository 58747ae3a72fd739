//! Who this node is.

use crate::config::Config;
use crate::{files, log, system};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Settings that change RKE2's shape. Ignoring one would make a test pass that should not.
const UNSUPPORTED: [&str; 5] =
    ["datastore-endpoint", "disable-agent", "disable-apiserver", "disable-etcd", "lb-server-port"];

pub struct Node {
    pub config: Config,
    pub name: String,
    pub ip: String,
}

impl Node {
    /// The one Node of this process, which all its threads share.
    pub fn new(config: Config) -> Result<&'static Self> {
        ensure!(Path::new(system::PROGRAMS).is_dir(), "the stand-in runs only on a lab node");
        for key in UNSUPPORTED {
            ensure!(matches!(config.text(key), None | Some("false")), "the stand-in does not support {key}");
        }
        match config.text("profile") {
            None => log::warning("not running in CIS mode"),
            Some("cis" | "etcd") => {}
            Some(_) => bail!("invalid value provided for --profile flag"),
        }
        let host_name = files::read("/proc/sys/kernel/hostname")?;
        let mut name = config.text("node-name").unwrap_or(host_name.trim()).to_lowercase();
        if config.enabled("with-node-id") {
            name = format!("{name}-{}", files::remembered("/etc/rancher/node/id", || system::random_hex(8))?);
        }
        let ip = match config.split("node-ip").first() {
            Some(ip) => ip
                .parse::<IpAddr>()
                .ok()
                .with_context(|| format!("invalid node-ip: invalid ip format '{ip}'"))?
                .to_string(),
            None => default_address()?,
        };
        Ok(Box::leak(Box::new(Self { config, name, ip })))
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.config.path(relative)
    }

    pub fn password() -> Result<String> {
        files::remembered("/etc/rancher/node/password", || system::random_hex(32) + "\n")
    }

    /// The address that the apiserver gives out, and that agents dial.
    pub fn advertised_ip(&self) -> &str {
        let external = self.config.split("node-external-ip").first().copied();
        self.config.text("advertise-address").or(external).unwrap_or(&self.ip)
    }
}

fn default_address() -> Result<String> {
    let ip = |arguments: &[&str]| -> Result<Value> {
        Ok(serde_json::from_str(&system::output(Command::new("ip").args(["-json", "-4"]).args(arguments))?)?)
    };
    let routes = ip(&["route", "show", "default"])?;
    let device = routes[0]["dev"]
        .as_str()
        .context(r#"no default routes found in "/proc/net/route" or "/proc/net/ipv6_route""#)?;
    let links = ip(&["address", "show", "dev", device])?;
    Ok(links[0]["addr_info"][0]["local"].as_str().context("unable to select an IP from default routes")?.into())
}
