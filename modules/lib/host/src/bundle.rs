//! Reading archives as streams: what an image bundle holds, and whether it is whole.

mod frames;

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;

use flate2::bufread::MultiGzDecoder;
use rke2::artifact::{Compression, ImageIndex};
use serde::Deserialize;

pub use self::frames::check_zstd_frames;
use crate::root::read_limited;

/// How far a zstd bundle is unpacked once its manifest was seen. Unpacking it all would cost more than the install.
const ZSTD_SAMPLE: u64 = 24 << 20;

/// The most that is read of a manifest, of an image's configuration, or of the headers before a member.
const METADATA_LIMIT: u64 = 4 << 20;

/// Lists the images of an archive in the `docker save` or the OCI layout.
///
/// A gzip or plain archive is read to its end, and so proves whole; a zstd one also needs [`check_zstd_frames`].
/// Of the rare bzip2 and lz4 only the signature is checked.
pub fn read_index(mut archive: impl BufRead, compression: Compression) -> io::Result<ImageIndex> {
    expect_compression(&mut archive, compression)?;
    match compression {
        Compression::Zstd => index_members(zstd::Decoder::with_buffer(archive)?, ZSTD_SAMPLE),
        Compression::Gzip => index_members(MultiGzDecoder::new(archive), u64::MAX),
        Compression::None => index_members(archive, u64::MAX),
        Compression::Bzip2 | Compression::Lz4 => Ok(ImageIndex::default()),
    }
}

pub fn expect_compression(archive: &mut impl BufRead, promised: Compression) -> io::Result<()> {
    let head = archive.fill_buf()?;
    match Compression::detect(head) {
        _ if head.is_empty() => Err(io::Error::other("it is empty")),
        found if found == promised => Ok(()),
        found => Err(io::Error::other(format!("its suffix says {}, but it is {}", promised.name(), found.name()))),
    }
}

/// Shows each member of a tar stream to `visit`. Unless that breaks off, the stream is read to its very end, so
/// that a decompressor gets to check its trailer. A stream that is cut short gives `UnexpectedEof`.
pub fn walk_tar<R: Read>(
    stream: R,
    mut visit: impl FnMut(&mut tar::Entry<'_, Strict<'_, R>>) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let allowance = Cell::new(METADATA_LIMIT);
    let mut archive = tar::Archive::new(Strict { stream, allowance: &allowance });
    for member in archive.entries()? {
        let mut member = member?;
        allowance.set(member.size().saturating_add(METADATA_LIMIT));
        if visit(&mut member)?.is_break() {
            return Ok(());
        }
        io::copy(&mut member, &mut io::sink())?;
    }
    io::copy(&mut archive.into_inner().stream.take(METADATA_LIMIT), &mut io::sink()).map(drop)
}

/// Makes up for two leniencies of the tar reader: it takes the end of the stream for the end of the archive, and
/// holds a member's extended headers in memory whatever their size.
pub struct Strict<'a, R> {
    stream: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Strict<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        if length == 0 && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a member's headers are too large"))?);
        Ok(length)
    }
}

#[derive(Deserialize)]
struct ManifestEntry {
    #[serde(rename = "RepoTags")]
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ImageConfig {
    architecture: String,
}

fn index_members(stream: impl Read, sample: u64) -> io::Result<ImageIndex> {
    let mut index = ImageIndex::default();
    let (mut has_manifest, mut has_oci_index) = (false, false);
    walk_tar(stream, |member| {
        if has_manifest && member.raw_file_position().saturating_add(member.size()) > sample {
            return Ok(ControlFlow::Break(()));
        }
        let name = String::from_utf8_lossy(&member.path_bytes()).trim_start_matches("./").to_owned();
        if name == "manifest.json" {
            let entries: Vec<ManifestEntry> = serde_json::from_slice(&read_limited(member, METADATA_LIMIT)?)
                .map_err(|why| io::Error::other(format!("its manifest.json is invalid: {why}")))?;
            index.tags = entries.into_iter().flat_map(|entry| entry.tags.unwrap_or_default()).collect();
            has_manifest = true;
        } else if member.size() <= METADATA_LIMIT {
            has_oci_index |= name == "index.json";
            // Configurations are named by digest, like layers, and may come before the manifest that names them.
            let config = serde_json::from_slice::<ImageConfig>(&read_limited(member, METADATA_LIMIT)?).ok();
            let cpu = config.map(|config| config.architecture).filter(|cpu| !matches!(cpu.as_str(), "" | "unknown"));
            index.cpus.extend(cpu.filter(|cpu| !index.cpus.contains(cpu)));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if has_manifest || has_oci_index { Ok(index) } else { Err(io::Error::other("it holds no manifest.json")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (name, content) in members {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            builder.append_data(&mut header, name, *content).unwrap();
        }
        builder.into_inner().unwrap()
    }

    const MANIFEST: (&str, &[u8]) = ("manifest.json", br#"[{"RepoTags":["a/b:1"]},{"RepoTags":null}]"#);
    const CONFIG: (&str, &[u8]) = ("blobs/sha256/1", br#"{"architecture":"arm64","os":"linux"}"#);

    #[test]
    fn the_manifest_may_lie_beyond_the_sample() {
        let layer = vec![0; ZSTD_SAMPLE as usize + 1];
        let packed = zstd::encode_all(&archive(&[CONFIG, ("layer.tar", &layer), MANIFEST])[..], 1).unwrap();
        let index = read_index(&packed[..], Compression::Zstd).unwrap();
        assert_eq!(index, ImageIndex { tags: vec!["a/b:1".into()], cpus: vec!["arm64".into()] });
    }

    #[test]
    fn a_plain_archive_that_is_cut_even_between_members_is_found() {
        let whole = archive(&[MANIFEST, CONFIG]);
        for length in [100, 512, 1024, 1100, 2048] {
            let error = read_index(&whole[..length], Compression::None).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof, "{length}");
        }
    }

    #[test]
    fn the_content_must_be_images_packed_as_the_suffix_says() {
        let why = |file: &[u8], compression| read_index(file, compression).unwrap_err().to_string();
        assert_eq!(why(&archive(&[MANIFEST]), Compression::Zstd), "its suffix says zstd, but it is uncompressed");
        assert_eq!(why(&archive(&[CONFIG]), Compression::None), "it holds no manifest.json");
        assert_eq!(why(b"", Compression::Gzip), "it is empty");
    }
}
