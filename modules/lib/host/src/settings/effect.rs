//! What the settings come to for a running RKE2. Settings with the same effect call for no restart.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rke2::config::flags::Kind;
use rke2::restart::Reason;
use rke2::token::Token;
use rke2::{Role, Version, yaml};
use serde_json::{Value, json};

use super::{Settings, short_text};
use crate::node::Node;

/// The switches for which `false` is not the same as no value.
const NOT_OFF_BY_DEFAULT: [&str; 3] = ["protect-kernel-defaults", "secrets-encryption", "tls-san-security"];

/// From this minor on, the default ingress depends on the cluster's past.
const FIRST_MINOR_WITH_TRAEFIK: u32 = 36;

impl Settings {
    /// The file that the kubelet is told to read.
    pub fn kubelet_config(&self) -> Option<PathBuf> {
        let path = |argument: &String| Some(argument.trim_start_matches('-').strip_prefix("config=")?.into());
        self.config.list("kubelet-arg").iter().rev().find_map(path)
    }

    /// The effect of each input on `node`. `kubelet_config` stands for the content of [`Self::kubelet_config`].
    pub fn effects(&self, node: &Node, kubelet_config: Option<&str>) -> [(Reason, Value); 3] {
        let on_disk = || short_text(&node.root, self.kubelet_config()?);
        let kubelet = kubelet_config.map(str::to_owned).or_else(on_disk).map(|text| document(&text));
        [
            (Reason::Config, json!([self.effective_keys(node), self.token_secret(node), kubelet])),
            (Reason::Registries, json!(self.registries)),
            (Reason::Environment, json!(self.environment)),
        ]
    }

    /// A server needs `server` only to join, and one that fails to join exits and reads its config again.
    fn effective_keys(&self, node: &Node) -> BTreeMap<String, Vec<String>> {
        let mut entries = self.config.entries();
        entries.retain(|key, values| {
            let is_spent = key == "token" || key == "server" && self.role == Role::Server;
            !is_spent && !self.is_default(key, &values.join(","), node)
        });
        for (_, set) in entries.iter_mut().filter(|(key, _)| matches!(key.as_str(), "tls-san" | "disable")) {
            set.sort();
            set.dedup();
        }
        entries
    }

    fn is_default(&self, key: &str, value: &str, node: &Node) -> bool {
        let is_ipv4 = !self.config.node_ips().first().is_some_and(|address| address.is_ipv6());
        let version = || -> Option<Version> { node.installation().ok()?.version };
        match (key, value) {
            ("cni", "canal") | ("snapshotter", "overlayfs") | ("cluster-domain", "cluster.local") => true,
            ("cluster-cidr", "10.42.0.0/16") | ("service-cidr", "10.43.0.0/16") => is_ipv4,
            ("ingress-controller", "ingress-nginx") => version().is_some_and(|it| it.minor < FIRST_MINOR_WITH_TRAEFIK),
            ("data-dir", _) => self.data_dir.0.as_os_str() == node.distribution.default_data_dir,
            ("node-name", _) => {
                !self.config.is_true("node-name-from-cloud-provider-metadata")
                    && self.host_name == Some(value.to_lowercase())
            }
            (_, "false") => {
                !NOT_OFF_BY_DEFAULT.contains(&key)
                    && node.distribution.flag(key).is_some_and(|it| it.kind == Kind::Bool)
            }
            _ => false,
        }
    }

    /// A token counts by its secret, and a server with none set uses the one in its data dir.
    fn token_secret(&self, node: &Node) -> Option<String> {
        let stored = || short_text(&node.root, self.data_dir.token(Role::Server)).filter(|_| self.role == Role::Server);
        let text = self.token.clone().or_else(stored)?;
        Some(Token::parse(text.trim()).map_or_else(|_| text.clone(), |token| token.secret().to_owned()))
    }
}

fn document(text: &str) -> Value {
    yaml::documents(text).next().and_then(Result::ok).map_or_else(|| text.trim().into(), |node| node.to_json())
}
