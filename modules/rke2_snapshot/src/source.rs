//! Which snapshot a name stands for.

use std::path::{Path, PathBuf};

use finding::Finding;
use host::Context;
use host::node::Node;
use rke2::faults;
use sha2::{Digest, Sha256};

use crate::catalog;
use crate::content::Content;
use crate::options::Snapshot;

#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    File(PathBuf),
    S3 { object: String, location: String },
}

/// A snapshot that exists, as far as can be told from here.
pub struct Found {
    pub snapshot: Snapshot,
    /// In hex: the digest of a file's content, or of an object's location.
    pub identity: String,
    pub content: Option<Content>,
}

impl Source {
    pub fn resolve(node: &Node, name: &str, uses_s3: bool) -> Result<Self, Finding> {
        let missing = |why: String| faults::SNAPSHOT_MISSING.error(why);
        let path = Path::new(name.strip_prefix("file://").unwrap_or(name));
        let is_url = name.starts_with("s3://");
        if path.is_absolute() {
            return Ok(Self::File(path.to_owned()));
        } else if !is_url && name.contains('/') {
            return Err(missing(format!("{name} is neither a name nor an absolute path")));
        } else if !is_url && !uses_s3 {
            return Ok(Self::File(catalog::folder(node).join(name)));
        }
        let config = &node.settings.config;
        let bucket = config.string("etcd-s3-bucket").ok_or_else(|| {
            let remedy = "Put the etcd-s3-* settings into the config: a restore cannot read etcd-s3-config-secret. \
                          For a snapshot on the node, set s3: false.";
            missing("the node's config names no S3 bucket".into()).remedy(remedy)
        })?;
        let folder = config.string("etcd-s3-folder").unwrap_or_default().split('/').filter(|step| !step.is_empty());
        let prefix = format!("s3://{bucket}/{}", folder.map(|step| format!("{step}/")).collect::<String>());
        let object = if is_url { name.strip_prefix(&prefix) } else { Some(name) }.filter(|it| !it.is_empty());
        let object = object.ok_or_else(|| missing(format!("{name} is not in {prefix}, which the config names")))?;
        Ok(Self::S3 { object: object.to_owned(), location: format!("{prefix}{object}") })
    }

    pub fn location(&self) -> String {
        match self {
            Self::File(path) => catalog::describe(path, None).location,
            Self::S3 { location, .. } => location.clone(),
        }
    }

    /// `None` if the file is not there. Only RKE2 can look into S3.
    pub fn find(&self, node: &Node) -> host::Result<Option<Found>> {
        match self {
            Self::S3 { object, location } => Ok(Some(Found {
                snapshot: Snapshot { name: object.clone(), location: location.clone(), size: None, created: None },
                identity: hex::encode(Sha256::digest(location)),
                content: None,
            })),
            Self::File(path) => {
                let Some(file) = node.root.open(path)? else {
                    return Ok(None);
                };
                let snapshot = catalog::describe(path, Some(&file.metadata().context("inspect", path)?));
                let content = Content::read(file, snapshot.name.ends_with(".zip")).context("read", path)?;
                Ok(Some(Found { snapshot, identity: content.sha256.clone(), content: Some(content) }))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use host::Root;

    use super::*;

    fn locate(config: &str, name: &str, uses_s3: bool) -> Option<String> {
        let files = testkit::Node::default();
        files.write("/etc/rancher/rke2/config.yaml", config);
        let node = Node::read(Root::new(files.root()).unwrap(), None);
        Some(Source::resolve(&node, name, uses_s3).ok()?.location())
    }

    #[test]
    fn takes_a_name_a_path_or_a_listed_location() {
        let s3 = "etcd-s3-bucket: b\netcd-s3-folder: /f/\n";
        for (config, name, uses_s3, expected) in [
            ("", "a", false, Some("file:///var/lib/rancher/rke2/server/db/snapshots/a")),
            (s3, "/x/a", true, Some("file:///x/a")),
            (s3, "file:///x/a", true, Some("file:///x/a")),
            (s3, "a", true, Some("s3://b/f/a")),
            (s3, "s3://b/f/a", false, Some("s3://b/f/a")),
            (s3, "s3://other/f/a", true, None),
            ("", "a", true, None),
            ("", "../a", false, None),
        ] {
            assert_eq!(locate(config, name, uses_s3).as_deref(), expected, "{name}");
        }
    }
}
