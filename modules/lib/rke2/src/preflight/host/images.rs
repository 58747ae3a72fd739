//! Whether a node that lives on image bundles has the ones that it needs.

use std::path::PathBuf;

use finding::Finding;

use super::Facts;
use crate::artifact::{BundleName, ImageIndex};
use crate::preflight::{Subject, error_if};
use crate::{Role, Version, faults};

/// An add-on, and a part of the name of its main image.
const ADD_ONS: [(&str, &str); 7] = [
    ("canal", "hardened-calico"),
    ("calico", "calico-node"),
    ("cilium", "cilium"),
    ("flannel", "flannel"),
    ("multus", "multus"),
    ("ingress-nginx", "nginx"),
    ("traefik", "traefik"),
];

#[derive(Clone, Debug, Default)]
pub struct Staged {
    pub bundles: Vec<Bundle>,
    /// The folders in the data dir's `data`, which are named after the releases that RKE2 has unpacked.
    pub unpacked: Vec<String>,
    /// registries.yaml names a mirror.
    pub has_mirror: bool,
}

#[derive(Clone, Debug)]
pub struct Bundle {
    pub path: PathBuf,
    /// `None` if it could not be read.
    pub index: Option<ImageIndex>,
}

impl Bundle {
    fn name(&self, subject: &Subject) -> Option<BundleName> {
        BundleName::parse(subject.distribution, self.path.file_name()?.to_str()?)
    }

    fn releases(&self, subject: &Subject) -> Vec<&str> {
        self.index.as_ref().map(|index| index.runtime_tags(subject.distribution)).unwrap_or_default()
    }

    fn has_add_on(&self, subject: &Subject, add_on: &str, image: &str) -> bool {
        let component = self.name(subject).map(|name| name.component);
        component.is_some_and(|component| component == add_on || component.is_empty() && add_on == "canal")
            || self.index.iter().flat_map(|index| &index.tags).any(|tag| tag.contains(image))
    }

    fn describe(&self, subject: &Subject) -> String {
        match self.releases(subject).join(", ") {
            _ if self.index.is_none() => format!("{} could not be read", self.path.display()),
            releases if releases.is_empty() => format!("{} is staged", self.path.display()),
            releases => format!("{} is of {releases}", self.path.display()),
        }
    }
}

/// Bundles of the user's own images say nothing about where RKE2's come from.
fn is_offline(subject: &Subject, staged: &Staged) -> bool {
    let is_proxy = |name: &str| name.to_uppercase().ends_with("HTTPS_PROXY");
    let has_source = staged.has_mirror
        || ["system-default-registry", "runtime-image"].iter().any(|key| subject.config.string(key).is_some())
        || subject.environment.iter().any(|(name, value)| is_proxy(name) && !value.is_empty());
    !has_source && staged.bundles.iter().any(|it| it.name(subject).is_some() || !it.releases(subject).is_empty())
}

/// Only servers know what the cluster runs. The default ingress comes with the runtime image.
fn add_ons(subject: &Subject) -> Vec<String> {
    let mut chosen = subject.config.list("cni");
    if chosen.is_empty() && subject.role == Role::Server {
        chosen.push("canal".to_owned());
    }
    let disabled = subject.config.list("disable");
    let is_enabled = |ingress: &String| !disabled.contains(&format!("{}-{ingress}", subject.distribution.name));
    chosen.extend(subject.config.list("ingress-controller").into_iter().filter(is_enabled));
    chosen
}

/// `None` also before an upgrade, whose install brings its own bundles.
fn release<'a>(subject: &'a Subject, facts: &'a Facts) -> Option<&'a Version> {
    match (&subject.wanted, &facts.installed) {
        (Some(wanted), Some(installed)) if wanted != installed => None,
        (wanted, installed) => wanted.as_ref().or(installed.as_ref()),
    }
}

pub fn check(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Staged { bundles, unpacked, .. } = &facts.images;
    let Some(release) = release(subject, facts).filter(|_| is_offline(subject, &facts.images)) else {
        return Vec::new();
    };
    let mut missing = Vec::new();
    if !bundles.iter().flat_map(|it| &it.index).any(|index| index.has_runtime(subject.distribution, release)) {
        // It has got this release from somewhere else.
        if unpacked.iter().any(|folder| folder.starts_with(&format!("{}-", release.tag()))) {
            return Vec::new();
        }
        missing.push(format!("the runtime image of {release}"));
    }
    let chosen = add_ons(subject);
    for (add_on, image) in ADD_ONS.into_iter().filter(|(add_on, _)| chosen.iter().any(|name| name == add_on)) {
        if !bundles.iter().any(|bundle| bundle.has_add_on(subject, add_on, image)) {
            missing.push(format!("the images of {add_on}"));
        }
    }
    if missing.is_empty() {
        return Vec::new();
    }
    let missing = missing.join(" or ");
    let finding = match bundles.iter().all(|bundle| bundle.index.is_some()) {
        true => faults::IMAGES_MISSING
            .finding(error_if(!subject.is_active), format!("no bundle has {missing}, and no registry is configured")),
        false => faults::CHECK_UNKNOWN.info(format!("no bundle that could be read has {missing}")),
    };
    vec![finding.evidence_lines(bundles.iter().take(8).map(|bundle| bundle.describe(subject)))]
}
