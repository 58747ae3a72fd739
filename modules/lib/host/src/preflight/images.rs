//! The image bundles in a data dir, and the tags at their front.

use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use rke2::artifact::{Compression, ImageIndex};
use rke2::preflight::host::images::{Bundle, Staged};
use serde_json::Value;

use crate::bundle::walk_tar;
use crate::node::Node;
use crate::root::{FILE_LIMIT, read_limited};
use crate::{Result, Root};

/// A release's bundles begin with their manifest. Others are not unpacked any further to find it.
const SEARCH_LIMIT: u64 = 32 << 20;
const DEEPEST_FOLDER: usize = 3;

pub fn read(node: &Node) -> Result<Staged> {
    let unpacked = node.root.list(node.data_dir().join("data"))?;
    Ok(Staged {
        bundles: bundles(&node.root, &node.data_dir().images(), DEEPEST_FOLDER)?,
        unpacked: unpacked.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect(),
        has_mirror: node.settings.registries.as_ref().is_some_and(|registries| registries.get("mirrors").is_some()),
    })
}

fn bundles(root: &Root, folder: &Path, depth: usize) -> Result<Vec<Bundle>> {
    let mut found = Vec::new();
    for path in root.list(folder)? {
        if let Some((_, compression)) = Compression::split(&path.to_string_lossy()) {
            let index = root.open(&path).ok().flatten().and_then(|file| tags(file, compression));
            found.push(Bundle { index: index.map(|tags| ImageIndex { tags, cpus: Vec::new() }), path });
        } else if depth > 0 && root.is_dir(&path)? {
            found.extend(bundles(root, &path, depth - 1)?);
        }
    }
    Ok(found)
}

fn tags(file: impl Read + 'static, compression: Compression) -> Option<Vec<String>> {
    let file = BufReader::new(file);
    let stream: Box<dyn Read> = match compression {
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(file).ok()?),
        Compression::Gzip => Box::new(MultiGzDecoder::new(file)),
        Compression::None => Box::new(file),
        Compression::Bzip2 | Compression::Lz4 => return None,
    };
    let mut manifest: Option<Vec<Value>> = None;
    walk_tar(stream.take(SEARCH_LIMIT), |member| {
        if !matches!(&*member.path_bytes(), b"manifest.json" | b"./manifest.json") {
            return Ok(ControlFlow::Continue(()));
        }
        manifest = serde_json::from_slice(&read_limited(member, FILE_LIMIT)?).map_err(io::Error::other)?;
        Ok(ControlFlow::Break(()))
    })
    .ok()?;
    let manifest = manifest?;
    let tags = manifest.iter().filter_map(|image| image.get("RepoTags")?.as_array()).flatten();
    Some(tags.filter_map(|tag| tag.as_str().map(str::to_owned)).collect())
}
