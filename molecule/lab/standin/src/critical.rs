//! The settings that every server of a cluster must share, as `/v1-rke2/config` shows them.

use crate::config::Config;
use crate::log;
use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde_json::{Value, json};
use std::net::Ipv4Addr;

const KEYS: [(&str, &str); 9] = [
    ("ClusterDNSs", "cluster-dns"),
    ("ClusterDomain", "cluster-domain"),
    ("ClusterIPRanges", "cluster-cidr"),
    ("DisableCCM", "disable-cloud-controller"),
    ("EgressSelectorMode", "egress-selector-mode"),
    ("EmbeddedRegistry", "embedded-registry"),
    ("EncryptProvider", "secrets-encryption-provider"),
    ("ServiceIPRanges", "service-cidr"),
    ("SupervisorMetrics", "supervisor-metrics"),
];

/// The lab is IPv4 only, so a setting has one range.
pub struct Range {
    base: u32,
    prefix: u32,
}

impl Range {
    fn of(config: &Config, key: &str, default: &str) -> Result<Self> {
        let text = config.text(key).unwrap_or(default);
        let parse = || {
            let (address, prefix) = text.split_once('/')?;
            let prefix = prefix.parse().ok().filter(|prefix| (1..=28).contains(prefix))?;
            Some(Self { base: address.parse::<Ipv4Addr>().ok()?.to_bits() & mask(prefix), prefix })
        };
        parse().with_context(|| format!("invalid {key} {text}: invalid CIDR address: {text}"))
    }

    pub fn services(config: &Config) -> Result<Self> {
        Self::of(config, "service-cidr", "10.43.0.0/16")
    }

    pub fn address(&self, index: u32) -> String {
        Ipv4Addr::from_bits(self.base + index).to_string()
    }

    pub fn cidr(&self) -> String {
        format!("{}/{}", self.address(0), self.prefix)
    }

    fn json(&self) -> Value {
        json!({"IP": self.address(0), "Mask": BASE64_STANDARD.encode(mask(self.prefix).to_be_bytes())})
    }
}

fn mask(prefix: u32) -> u32 {
    u32::MAX << (32 - prefix)
}

pub fn domain(config: &Config) -> &str {
    config.text("cluster-domain").unwrap_or("cluster.local")
}

pub fn settings(config: &Config) -> Result<Value> {
    let services = Range::services(config)?;
    let egress = config.text("egress-selector-mode").unwrap_or("agent");
    ensure!(["agent", "cluster", "pod", "disabled"].contains(&egress), "invalid egress-selector-mode {egress}");
    Ok(json!({
        "ClusterDNSs": [config.text("cluster-dns").map_or(services.address(10), Into::into)],
        "ClusterDomain": domain(config),
        "ClusterIPRanges": [Range::of(config, "cluster-cidr", "10.42.0.0/16")?.json()],
        "DisableCCM": config.enabled("disable-cloud-controller"),
        "EgressSelectorMode": egress,
        "EmbeddedRegistry": config.enabled("embedded-registry"),
        "EncryptProvider": config.text("secrets-encryption-provider").unwrap_or("aescbc"),
        "ServiceIPRanges": [services.json()],
        "SupervisorMetrics": config.enabled("supervisor-metrics"),
    }))
}

pub fn compare(ours: &Value, theirs: &Value) -> Result<()> {
    let differing: Vec<_> = KEYS.iter().filter(|(field, _)| ours[field] != theirs[field]).collect();
    for (_, key) in &differing {
        log::warning(format!("critical configuration mismatched: {key}"));
    }
    ensure!(differing.is_empty(), "critical configuration value mismatch between servers");
    Ok(())
}
