//! Image bundles. Only their tags count: the lab has no registry, so an image that no bundle held cannot run.

use crate::node::Node;
use crate::{files, kube, log, shim, system, version};
use anyhow::{Result, bail};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

const SUFFIXES: [&str; 5] = [".tar", ".tar.zst", ".tzst", ".tar.gz", ".tgz"];

/// Only ever named in messages, never dialled.
const REGISTRY: &str = "registry.invalid";

pub type Images = BTreeSet<String>;

/// Imports the staged bundles, unpacks this release's runtime, and returns every tag that the node has ever imported.
pub fn import(node: &Node) -> Result<Images> {
    let mut staged = Images::new();
    for archive in archives(&node.path("agent/images")) {
        log::info(format!("Importing images from {}", archive.display()));
        match tags(&archive) {
            Ok(tags) => staged.extend(tags),
            Err(error) => {
                log::error(format!("Failed to process image event: failed to import {}: {error:#}", archive.display()))
            }
        }
    }
    unpack_runtime(node, &staged)?;

    let store = node.path("agent/containerd/images");
    staged.extend(files::read(&store).unwrap_or_default().lines().map(Into::into));
    files::write(store, files::PRIVATE, staged.iter().map(|tag| format!("{tag}\n")).collect::<String>())?;
    let started = format!("time=\"{}\" level=info msg=\"containerd successfully booted\"\n", log::precise_now(9));
    files::append(node.path("agent/containerd/containerd.log"), &started);
    log::info("containerd is now running");
    Ok(staged)
}

fn archives(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return files::list(path).iter().flat_map(|entry| archives(entry)).collect();
    }
    let name = files::name(path);
    SUFFIXES.iter().filter(|suffix| name.ends_with(*suffix)).map(|_| path.into()).collect()
}

fn tags(archive: &Path) -> Result<Vec<String>> {
    let manifest = system::output(Command::new("tar").arg("-xOf").arg(archive).arg("manifest.json"))?;
    let manifest: Value = serde_json::from_str(&manifest)?;
    let tags = kube::items(&manifest).iter().flat_map(|image| kube::items(&image["RepoTags"]));
    Ok(tags.map(|tag| kube::text(tag).into()).collect())
}

fn unpack_runtime(node: &Node, staged: &Images) -> Result<()> {
    let runtime = format!("rancher/rke2-runtime:{}", version::tag());
    let image = format!("{REGISTRY}/{runtime}");
    let folder = node.path(&format!("data/{}-{:.12}/bin", version::tag(), system::sha256(&image)));
    if !folder.join(shim::NAME).exists() {
        if !staged.contains(&runtime) {
            let images = node.path("agent/images");
            log::warning(format!(
                "Failed to load runtime image {image} from tarball: no local image available for {image}: not found in any file in {}: image not found",
                images.display()
            ));
            log::info(format!("Pulling runtime image {image}"));
            bail!(
                "failed to get runtime image {image}: Get \"https://{REGISTRY}/v2/\": dial tcp: lookup {REGISTRY}: no such host"
            );
        }
        files::link(format!("{}/kubectl", system::PROGRAMS), folder.join("kubectl"))?;
        files::write(folder.join(shim::NAME), 0o755, std::fs::read("/proc/self/exe")?)?;
    }
    files::link(folder, node.path("bin"))
}
