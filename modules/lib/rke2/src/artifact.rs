//! The files of a release: their names, their digests, and which release an image bundle belongs to.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::{Arch, Distribution, Version};

pub fn tarball_name(distribution: &Distribution, arch: Arch) -> String {
    format!("{}.linux-{arch}.tar.gz", distribution.name)
}

pub fn checksums_name(arch: Arch) -> String {
    format!("sha256sum-{arch}.txt")
}

/// A release's `sha256sum-ARCH.txt`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checksums(BTreeMap<String, String>);

impl Checksums {
    /// Lines that hold no digest are skipped.
    pub fn parse(file: &[u8]) -> Self {
        // All that matters is ASCII, so this undoes a BOM and UTF-16 alike.
        let text: String = file.iter().filter(|byte| (1..0x80).contains(*byte)).map(|byte| char::from(*byte)).collect();
        let entries = text.lines().filter_map(|line| {
            let (digest, path) = line.trim().split_once([' ', '\t'])?;
            let name = path.trim_start().trim_start_matches('*').rsplit(['/', '\\']).next()?;
            let is_digest = digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_digest.then(|| (name.to_owned(), digest.to_ascii_lowercase()))
        });
        Self(entries.collect())
    }

    /// In lower-case hex.
    pub fn digest(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How an image archive is packed, from the most to the least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compression {
    Zstd,
    Gzip,
    None,
    Bzip2,
    Lz4,
}

impl Compression {
    /// Every suffix that RKE2 imports.
    pub const SUFFIXES: [(&str, Self); 8] = [
        (".tar.zst", Self::Zstd),
        (".tzst", Self::Zstd),
        (".tar.gz", Self::Gzip),
        (".tgz", Self::Gzip),
        (".tar", Self::None),
        (".tar.bz2", Self::Bzip2),
        (".tbz", Self::Bzip2),
        (".tar.lz4", Self::Lz4),
    ];

    /// Splits an archive's file name into its stem and what its suffix promises.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        Self::SUFFIXES.iter().find_map(|(suffix, compression)| Some((name.strip_suffix(suffix)?, *compression)))
    }

    /// What the first bytes of a file say; anything unknown may be a plain archive.
    pub fn detect(head: &[u8]) -> Self {
        match head {
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'B', b'Z', b'h', ..] => Self::Bzip2,
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Lz4,
            _ => Self::None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zstd => "zstd",
            Self::Gzip => "gzip",
            Self::None => "uncompressed",
            Self::Bzip2 => "bzip2",
            Self::Lz4 => "lz4",
        }
    }
}

/// The file name of one of a release's image bundles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleName {
    pub file: String,
    /// `core`, `canal` and so on; empty for the combined bundle.
    pub component: String,
    pub arch: Arch,
    pub compression: Compression,
}

impl BundleName {
    pub fn parse(distribution: &Distribution, file: &str) -> Option<Self> {
        let (stem, compression) = Compression::split(file)?;
        let (component, arch) =
            stem.strip_prefix(distribution.name)?.strip_prefix("-images")?.rsplit_once(".linux-")?;
        let component = if component.is_empty() { component } else { component.strip_prefix('-')? };
        let arch = Arch::ALL.into_iter().find(|known| known.to_string() == arch)?;
        Some(Self { file: file.to_owned(), component: component.to_owned(), arch, compression })
    }

    /// Only these name their release; an add-on is tied to it by its digest alone.
    pub fn holds_runtime(&self) -> bool {
        matches!(self.component.as_str(), "" | "core")
    }
}

/// The bundles for one CPU among some file names, each in its most preferred packing.
pub fn select_bundles(distribution: &Distribution, arch: Arch, files: &[String]) -> Vec<BundleName> {
    let bundles = files.iter().filter_map(|file| BundleName::parse(distribution, file));
    let mut bundles: Vec<_> = bundles.filter(|bundle| bundle.arch == arch).collect();
    bundles.sort_by_key(|bundle| (bundle.component.clone(), bundle.compression));
    bundles.dedup_by(|later, first| later.component == first.component);
    bundles
}

/// What an image archive says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImageIndex {
    /// Full references, such as `docker.io/rancher/rke2-runtime:v1.33.4-rke2r1`.
    pub tags: Vec<String>,
    /// The CPUs of those images whose configuration was seen.
    pub cpus: Vec<String>,
}

impl ImageIndex {
    /// The tags of the runtime image, from whichever registry.
    pub fn runtime_tags(&self, distribution: &Distribution) -> Vec<&str> {
        let runtime = format!("{}-runtime:", distribution.name);
        self.tags.iter().filter_map(|image| image.rsplit('/').next()?.strip_prefix(&runtime)).collect()
    }

    pub fn has_runtime(&self, distribution: &Distribution, version: &Version) -> bool {
        self.runtime_tags(distribution).iter().any(|tag| tag.split("-linux-").next() == Some(&version.tag()))
    }

    /// One image for this CPU is enough: a bundle may carry a stray one for another.
    pub fn suits(&self, arch: Arch) -> bool {
        self.cpus.is_empty() || self.cpus.contains(&arch.to_string())
    }
}

/// A tarball member's path below the prefix; `None` if it could lead out of it.
pub fn member_path(name: &Path) -> Option<PathBuf> {
    let steps = name.components().filter(|step| *step != Component::CurDir);
    steps.map(|step| matches!(step, Component::Normal(_)).then_some(step)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::RKE2;

    #[test]
    fn checksum_files_work_as_people_save_them() {
        let (digest, other) = ("ab".repeat(32), "cd".repeat(32));
        let clean = format!("{digest}  rke2.linux-amd64.tar.gz\n{other}  rke2.linux-amd64\n");
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [
            clean.clone().into_bytes(),
            format!("\u{feff}{}", clean.replace('\n', " \r\n")).into_bytes(),
            clean.replace("  ", " *").replace("ab", "AB").into_bytes(),
            format!("# comment\n{}", clean.replace("  ", "\t./dist/")).into_bytes(),
            utf16,
        ] {
            let checksums = Checksums::parse(&file);
            assert_eq!(checksums.digest("rke2.linux-amd64.tar.gz"), Some(digest.as_str()));
            assert_eq!(checksums.digest("rke2.linux-amd64"), Some(other.as_str()));
        }
        assert!(Checksums::parse(b"<html>Not Found</html>").is_empty());
    }

    #[test]
    fn each_bundle_is_taken_once_and_lists_never() {
        let files = [
            "rke2-images-core.linux-amd64.tar.gz",
            "rke2-images-core.linux-amd64.tar.zst",
            "rke2-images-core.linux-amd64.txt",
            "rke2-images-ingress-nginx.linux-amd64.tar.gz",
            "rke2-images.linux-arm64.tar.zst",
            "rke2-images.linux-amd64.tar.zst.part",
            "rke2.linux-amd64.tar.gz",
        ];
        let chosen = select_bundles(&RKE2, Arch::Amd64, &files.map(String::from));
        let chosen: Vec<_> = chosen.iter().map(|bundle| (bundle.file.as_str(), bundle.holds_runtime())).collect();
        assert_eq!(chosen, [(files[1], true), (files[3], false)]);
    }

    #[test]
    fn the_runtime_tag_names_the_release() {
        let index = |tag: &str| ImageIndex { tags: vec![tag.to_owned()], cpus: Vec::new() };
        let version = "v1.33.4+rke2r1".parse().unwrap();
        assert!(index("rancher/rke2-runtime:v1.33.4-rke2r1").has_runtime(&RKE2, &version));
        assert!(index("mirror:5000/rancher/rke2-runtime:v1.33.4-rke2r1-linux-amd64").has_runtime(&RKE2, &version));
        assert!(!index("rancher/rke2-runtime:v1.33.4-rke2r12").has_runtime(&RKE2, &version));
        assert!(!index("rancher/hardened-kubernetes:v1.33.4-rke2r1").has_runtime(&RKE2, &version));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_accepted_member_stays_below_the_prefix(name in "(/|\\./|\\.\\./|bin/|a){0,6}") {
            let escapes = name.starts_with('/') || name.split('/').any(|step| step == "..");
            prop_assert_eq!(member_path(Path::new(&name)).is_none(), escapes);
        }
    }
}
