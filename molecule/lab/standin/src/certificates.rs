//! A server's own leaves and kubeconfigs, and `rke2 certificate rotate`.

use crate::config::Config;
use crate::critical::{self, Range};
use crate::node::Node;
use crate::pki::{self, Identity, Subject};
use crate::{files, kube, log, system};
use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde_json::json;
use std::path::Path;

pub const FORCE_RESTART: &str = "force-restart";
const MASTERS: Option<&str> = Some("system:masters");

struct Leaf {
    service: &'static str,
    stem: &'static str,
    authority: &'static str,
    user: &'static str,
    group: Option<&'static str>,
}

const fn leaf(
    service: &'static str,
    stem: &'static str,
    authority: &'static str,
    user: &'static str,
    group: Option<&'static str>,
) -> Leaf {
    Leaf { service, stem, authority, user, group }
}

const LEAVES: [Leaf; 9] = [
    leaf("admin", "client-admin", "client-ca", "system:admin", MASTERS),
    leaf("api-server", "client-kube-apiserver", "client-ca", "system:apiserver", MASTERS),
    leaf("api-server", "serving-kube-apiserver", "server-ca", "kube-apiserver", None),
    leaf("auth-proxy", "client-auth-proxy", "request-header-ca", "system:auth-proxy", None),
    leaf("controller-manager", "client-controller", "client-ca", "system:kube-controller-manager", None),
    leaf("scheduler", "client-scheduler", "client-ca", "system:kube-scheduler", None),
    leaf("etcd", "etcd/client", "etcd/server-ca", "etcd-client", None),
    leaf("etcd", "etcd/server-client", "etcd/server-ca", "etcd-server", None),
    leaf("etcd", "etcd/peer-server-client", "etcd/peer-ca", "etcd-peer", None),
];
/// These are issued anew at every start anyway.
const ALWAYS_RENEWED: [&str; 5] = ["cloud-controller", "kubelet", "kube-proxy", "rke2-controller", "rke2-server"];

/// The names in this server's certificates.
pub fn names(node: &Node) -> Result<Vec<String>> {
    let service = format!("kubernetes.default.svc.{}", critical::domain(&node.config));
    let service_ip = Range::services(&node.config)?.address(1);
    let mut names = vec!["kubernetes", "kubernetes.default", "kubernetes.default.svc", &service, &service_ip];
    names.extend(["localhost", "127.0.0.1", "::1", &node.name, &node.ip, node.advertised_ip()]);
    names.extend(["tls-san", "node-external-ip"].iter().flat_map(|key| node.config.split(key)));
    names.sort_unstable();
    names.dedup();
    Ok(names.into_iter().map(Into::into).collect())
}

pub fn ensure(node: &Node) -> Result<()> {
    let folder = node.path("server/tls");
    let names = names(node)?;
    let etcd_names = ["localhost", "127.0.0.1", "::1", &node.name, &node.ip].map(String::from);
    for Leaf { stem, authority, user, group, .. } in LEAVES {
        let names = match user {
            "kube-apiserver" => &names[..],
            "etcd-server" | "etcd-peer" => &etcd_names,
            _ => &[],
        };
        pki::ensure_leaf(&folder.join(stem), &folder.join(authority), &Subject { user, group, names })?;
    }
    let (ca, admin) = (folder.join("server-ca"), folder.join("client-admin"));
    kube::write_kubeconfig_by_path(&node.path("server/cred/admin.kubeconfig"), &ca, &admin)?;
    write_admin_kubeconfig(&node.config, &files::read(pki::crt(&ca))?, &Identity::load(&admin)?)
}

fn write_admin_kubeconfig(config: &Config, ca: &str, admin: &Identity) -> Result<()> {
    const USUAL: &str = "/etc/rancher/rke2/rke2.yaml";
    let [ca, chain, key] = [ca, &admin.chain, &admin.key].map(|pem| BASE64_STANDARD.encode(pem));
    let user = json!({"client-certificate-data": chain, "client-key-data": key});
    let path = config.text("write-kubeconfig").unwrap_or(USUAL);
    let mode = config.text("write-kubeconfig-mode").and_then(|mode| u32::from_str_radix(mode, 8).ok());
    files::write(
        path,
        mode.unwrap_or(files::PRIVATE),
        kube::kubeconfig("default", json!({"certificate-authority-data": ca}), &user),
    )?;
    if Path::new(path) != Path::new(USUAL) {
        files::link(path, USUAL)?;
    }
    log::info(format!("Wrote kubeconfig {path}"));
    Ok(())
}

/// Moves leaves aside, so that the next start issues new ones.
pub fn rotate(config: &Config) -> Result<()> {
    let services = config.split("service");
    for service in &services {
        let known = ALWAYS_RENEWED.contains(service) || LEAVES.iter().any(|leaf| leaf.service == *service);
        ensure!(known, "service {service} is not recognized");
    }
    ensure!(config.path("agent").is_dir(), "stat {}: no such file or directory", config.path("agent").display());
    let folder = config.path("server/tls");
    if folder.is_dir() {
        log::info("Server detected, rotating agent and server certificates");
        let backup = config.path(&format!("server/tls-{}", system::unix_time()));
        for Leaf { stem, .. } in LEAVES.iter().filter(|leaf| services.is_empty() || services.contains(&leaf.service)) {
            if let Ok(identity) = Identity::load(&folder.join(stem)) {
                identity.save(&backup.join(stem))?;
                std::fs::remove_file(pki::crt(&folder.join(stem))).context("remove certificate")?;
                std::fs::remove_file(pki::key(&folder.join(stem))).context("remove key")?;
            }
        }
    } else {
        log::info("Agent detected, rotating agent certificates");
    }
    files::write(config.path(FORCE_RESTART), files::PRIVATE, "")?;
    log::info("Successfully backed up certificates, please restart rke2 server or agent to rotate certificates");
    Ok(())
}
