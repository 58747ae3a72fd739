//! Verifying an image archive while it is staged.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;

use finding::Finding;
use flate2::bufread::MultiGzDecoder;
use host::bundle::{check_zstd_frames, read_index};
use host::installation::record::Record;
use rke2::artifact::{Compression, ImageIndex};
use rke2::{Arch, RKE2, Version, faults};

use super::source::{Archive, SourceFile};
use super::staging::{Arrival, Staging};
use super::tee::{self, Feed, Tee};

/// An archive that was read, but not yet held against the tarball's release.
pub struct Received<'a> {
    archive: &'a Archive,
    arrival: Option<Arrival>,
    /// `None` if the archive is malformed, or was not read because the record vouches for it.
    index: Option<ImageIndex>,
    findings: Vec<Finding>,
}

pub fn take_in<'a>(archive: &'a Archive, folder: &Path, record: Option<&Record>, staging: &Staging) -> Received<'a> {
    let mut received = Received { archive, arrival: None, index: None, findings: Vec::new() };
    let path = folder.join(&archive.source.name);
    let (unpacked, origin) = (unpacked_path(archive, &path), origin(archive));
    let recorded = record.iter().flat_map(|record| &record.files).find(|file| {
        let is_in_place = file.path == path || Some(&file.path) == unpacked.as_ref();
        is_in_place && Some(&file.origin) == origin.as_ref() && file.is_untouched(&staging.root)
    });
    if let Some(recorded) = recorded {
        received.arrival = Some(Arrival::recorded(recorded));
    } else if let Err(error) = received.read(&path, unpacked, staging) {
        received.findings.push(error.finding());
    }
    received
}

/// What tells this source from another without reading it.
fn origin(archive: &Archive) -> Option<String> {
    let SourceFile { metadata, digest, path, .. } = &archive.source;
    let stamp = || format!("{} {} {}.{}", path.display(), metadata.len(), metadata.mtime(), metadata.mtime_nsec());
    if archive.bundle.is_some() { digest.clone() } else { Some(stamp()) }
}

/// Upstream's installer stages a gzip bundle unpacked.
fn unpacked_path(archive: &Archive, path: &Path) -> Option<PathBuf> {
    (archive.bundle.is_some() && archive.compression == Compression::Gzip).then(|| path.with_extension(""))
}

impl Received<'_> {
    fn read(&mut self, path: &Path, unpacked: Option<PathBuf>, staging: &Staging) -> host::Result<()> {
        let Archive { source, compression, bundle } = self.archive;
        let is_in_place = staging.root.metadata(path)?.is_some_and(|staged| source.is(&staged));
        let unpacked = unpacked.filter(|_| !is_in_place).and_then(|path| Some((staging.root.open(&path).ok()??, path)));
        thread::scope(|scope| {
            let mut tee = Tee::new(scope);
            let digest = bundle.is_some().then(|| tee.branch(Feed::sha256));
            let index = tee.branch(|feed| read_index(feed, *compression));
            let frames = (*compression == Compression::Zstd).then(|| tee.branch(check_zstd_frames));
            let twin = unpacked.map(|(file, path)| tee.branch(move |feed| equal_when_unpacked(feed, &file, &path)));
            let copy = (!is_in_place).then(|| tee.branch(|feed| copy(feed, source, path, staging)));
            tee.pump(source)?;

            self.findings.extend(digest.and_then(|digest| source.check_digest(&tee::join(digest))));
            let frames = frames.map_or(Ok(()), tee::join);
            match tee::join(index).and_then(|index| frames.map(|()| index)) {
                Ok(index) => self.index = Some(index),
                Err(why) => self.findings.push(source.malformed(&why)),
            }
            let copy = copy.map_or_else(|| Ok(Arrival::existing(path, &source.metadata)), tee::join);
            self.arrival = Some(twin.and_then(tee::join).map_or(copy, Ok)?);
            Ok(())
        })
    }

    pub fn judge(mut self, release: Option<&Version>) -> (Option<Arrival>, Vec<Finding>) {
        let Archive { source, bundle, .. } = self.archive;
        if let (Some(index), Some(bundle)) = (&self.index, bundle) {
            if !index.suits(Arch::NATIVE) {
                let predicate =
                    format!("holds images for {}, and this node is {}", index.cpus.join(", "), Arch::NATIVE);
                self.findings.push(source.error(&faults::ARTIFACT_ARCH, predicate));
            }
            let tags = index.runtime_tags(&RKE2);
            let release = release.filter(|_| bundle.holds_runtime() || !tags.is_empty());
            if let Some(release) = release.filter(|release| !index.has_runtime(&RKE2, release)) {
                let predicate = match tags.as_slice() {
                    [] => format!("holds no runtime image, and {release} needs one"),
                    tags => format!("holds the runtime image {}, not {}", tags.join(", "), release.tag()),
                };
                self.findings.push(source.error(&faults::ARTIFACT_VERSION, predicate));
            }
        }
        if let Some(arrival) = self.arrival.as_mut().filter(|_| self.findings.is_empty()) {
            arrival.origin = origin(self.archive).unwrap_or_default();
        }
        (self.arrival, self.findings)
    }
}

fn copy(feed: Feed, source: &SourceFile, path: &Path, staging: &Staging) -> host::Result<Arrival> {
    let mut sink = staging.receive(path, 0o644, source.metadata.len());
    feed.for_each(|chunk| sink.write(chunk));
    sink.finish()
}

fn equal_when_unpacked(feed: Feed, file: &File, path: &Path) -> Option<Arrival> {
    let is_equal = is_equal(MultiGzDecoder::new(feed), BufReader::new(file)).ok()?;
    is_equal.then_some(Arrival::existing(path, &file.metadata().ok()?))
}

fn is_equal(mut ours: impl Read, mut theirs: impl Read) -> io::Result<bool> {
    let next = |stream: &mut dyn Read| {
        let mut piece = Vec::with_capacity(64 << 10);
        stream.take(64 << 10).read_to_end(&mut piece).map(|_| piece)
    };
    loop {
        let (ours, theirs) = (next(&mut ours)?, next(&mut theirs)?);
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}
