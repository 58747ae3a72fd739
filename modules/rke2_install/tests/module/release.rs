//! Releases in the upstream layout, whole or with a chosen fault.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rke2::Arch;
use sha2::{Digest, Sha256};
use tar::EntryType;
use testkit::{Value, json};

pub const ARCH: Arch = Arch::NATIVE;
pub const OTHER_ARCH: Arch = if matches!(ARCH, Arch::Amd64) { Arch::Arm64 } else { Arch::Amd64 };

pub fn tarball_name() -> String {
    format!("rke2.linux-{ARCH}.tar.gz")
}

/// `component` is empty or, say, `-core`.
pub fn bundle_name(component: &str, suffix: &str) -> String {
    format!("rke2-images{component}.linux-{ARCH}.tar{suffix}")
}

pub struct Release(tempfile::TempDir);

impl Release {
    /// The tarball and the combined bundle.
    pub fn new(version: &str) -> Self {
        Self::bare(version).with(&bundle_name("", ".zst"), &zstd(&runtime_images(version)))
    }

    pub fn bare(version: &str) -> Self {
        Self(tempfile::tempdir().unwrap()).with_members(&members(binary(version, ARCH)))
    }

    /// Adds or replaces a file, and lists its digest.
    pub fn with(self, name: &str, content: &[u8]) -> Self {
        fs::write(self.path(name), content).unwrap();
        let list = fs::read_to_string(self.checksums()).unwrap_or_default();
        let others: String =
            list.split_inclusive('\n').filter(|line| line.get(66..) != Some(&format!("{name}\n"))).collect();
        fs::write(self.checksums(), format!("{others}{}  {name}\n", hex::encode(Sha256::digest(content)))).unwrap();
        self
    }

    pub fn with_members(self, members: &[Member]) -> Self {
        self.with(&tarball_name(), &gzip(&tar(members)))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn checksums(&self) -> PathBuf {
        self.path(&format!("sha256sum-{ARCH}.txt"))
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn arguments(&self) -> Value {
        json!({"src": self.folder()})
    }
}

pub struct Member {
    pub name: String,
    pub kind: EntryType,
    /// For a link, its target.
    pub content: Vec<u8>,
}

pub fn file(name: &str, content: impl Into<Vec<u8>>) -> Member {
    Member { name: name.to_owned(), kind: EntryType::Regular, content: content.into() }
}

pub fn members(binary: Vec<u8>) -> Vec<Member> {
    let mut members = vec![
        Member { kind: EntryType::Directory, ..file("bin/", "") },
        file("bin/rke2-uninstall.sh", "#!/bin/sh\nPREFIX=/usr/local\n"),
        file("share/rke2/LICENSE.txt", hex::encode(Sha256::digest(&binary))),
        file("bin/rke2", binary),
    ];
    for role in ["server", "agent"] {
        let unit = format!(
            "[Service]\nEnvironmentFile=-/usr/local/lib/systemd/system/%N.env\nExecStart=/usr/local/bin/rke2 {role}\n"
        );
        members.push(file(&format!("lib/systemd/system/rke2-{role}.service"), unit));
        members.push(file(&format!("lib/systemd/system/rke2-{role}.env"), "HOME=/root\n"));
    }
    members
}

/// An ELF header with one segment that spans the file. Releases differ only near the end, as late as can be.
pub fn binary(version: &str, arch: Arch) -> Vec<u8> {
    let flag = format!("-X github.com/k3s-io/k3s/pkg/version.Version={version} ");
    let mut binary = [b"\x7fELF\x02\x01\x01".as_slice(), &vec![0; 600_000], flag.as_bytes()].concat();
    binary[18] = if arch == Arch::Amd64 { 62 } else { 183 };
    (binary[32], binary[54], binary[56]) = (64, 56, 1);
    let length = binary.len().to_le_bytes();
    binary[96..104].copy_from_slice(&length);
    binary
}

pub fn manifest(tag: &str) -> Member {
    file("manifest.json", json!([{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]).to_string())
}

pub fn runtime_tag(version: &str) -> String {
    format!("docker.io/rancher/rke2-runtime:{}", version.replace('+', "-"))
}

pub fn images(tag: &str, arch: Arch) -> Vec<u8> {
    let config = file("config.json", json!({"architecture": arch.to_string(), "os": "linux"}).to_string());
    tar(&[manifest(tag), config, file("layer.tar", noise(1, 700_000))])
}

pub fn runtime_images(version: &str) -> Vec<u8> {
    images(&runtime_tag(version), ARCH)
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let (mut state, mut bytes) = (seed.wrapping_mul(0x9E37_79B9_7F4A_7C15), Vec::with_capacity(length + 8));
    while bytes.len() < length {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        bytes.extend_from_slice(&state.to_le_bytes());
    }
    bytes.truncate(length);
    bytes
}

/// Names are written as they are, also those that the tar crate would refuse.
pub fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for Member { name, kind, content } in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(if name.starts_with("bin/") { 0o755 } else { 0o644 });
        let data = if kind.is_file() { content.as_slice() } else { &[] };
        header.set_link_name_literal(&content[data.len()..]).unwrap();
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// With the 32 MiB window of real bundles.
pub fn zstd(content: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(25).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}
