//! Verifying the release tarball while its members are staged.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::thread;

use finding::Finding;
use flate2::bufread::MultiGzDecoder;
use host::bundle::{expect_compression, walk_tar};
use host::installation::record::Record;
use host::root::{FILE_LIMIT, read_limited};
use host::{Root, executable};
use rke2::artifact::{Compression, member_path};
use rke2::executable::{Outline, VersionScan};
use rke2::{Arch, RKE2, Version, faults};
use tar::EntryType;

use super::Intake;
use super::layout::{self, Layout};
use super::source::SourceFile;
use super::staging::{Arrival, Staging};
use super::tee::{self, Feed, Tee};
use crate::memory_file::MemoryFile;

/// A release has about ten members, and unpacks to about 150 MB.
const MEMBER_LIMIT: usize = 256;
const MEMBER_SIZE_LIMIT: u64 = 2 << 30;

const PIECE: u64 = 256 << 10;

/// The recorded files, if they are all untouched and where this run would put them.
pub fn settled(root: &Root, record: &Record, layout: &Layout) -> Option<Intake> {
    let mut arrivals = Vec::new();
    for file in &record.files {
        match file.member.as_ref().and_then(|member| layout.destination(member)) {
            Some(path) if path == file.path && file.is_untouched(root) => arrivals.push(Arrival::recorded(file)),
            Some(_) => return None,
            None => {}
        }
    }
    // A unit that was masked at the time is not in the record.
    let mut required = layout::required_members().filter_map(|member| layout.destination(&member));
    let is_whole = required.all(|path| arrivals.iter().any(|arrival| arrival.path == path));
    is_whole.then(|| Intake { version: Some(record.version.clone()), arrivals, findings: Vec::new() })
}

pub fn take_in(tarball: &SourceFile, layout: &Layout, staging: &Staging) -> Intake {
    let mut unpacker = Unpacker { layout, staging, members: Vec::new(), binary: None, received: Vec::new() };
    let (digest, unpacked) = match read(tarball, |member, entry| unpacker.unpack(member, entry)) {
        Ok(reading) => reading,
        Err(error) => return Intake { version: None, arrivals: Vec::new(), findings: vec![error.finding()] },
    };
    let mut findings: Vec<_> = tarball.check_digest(&digest).into_iter().collect();
    let mut version = None;
    match unpacked.and_then(|()| unpacker.whole_binary()) {
        Err(why) => findings.push(tarball.malformed(&why)),
        Ok(binary) => {
            version = binary.version;
            if let Some(why) = binary.outline.cpu_mismatch(Arch::NATIVE) {
                findings.push(tarball.error(&faults::ARTIFACT_ARCH, format!("holds the wrong binary: {why}")));
            } else if version.is_none() && tarball.digest.as_ref() == Some(&digest) {
                version = ask_version(tarball, &digest).map_err(|finding| findings.push(finding)).ok();
            }
        }
    }

    let origin = if findings.is_empty() { digest } else { String::new() };
    let (mut arrivals, mut failure) = (Vec::new(), None);
    for (member, received) in unpacker.received {
        match received {
            Ok(mut arrival) => {
                (arrival.member, arrival.origin) = (Some(member), origin.clone());
                arrivals.push(arrival);
            }
            // One full or read-only disk fails many members.
            Err(error) => failure = failure.or(Some(error.finding())),
        }
    }
    findings.extend(failure);
    Intake { version, arrivals, findings }
}

/// A regular file in the tarball.
struct Entry<'a> {
    content: &'a mut dyn Read,
    mode: u32,
    size: u64,
}

/// Shows each file to `visit`. Returns the tarball's digest, and whether its content was well-formed.
fn read(
    tarball: &SourceFile,
    visit: impl FnMut(PathBuf, Entry<'_>) -> io::Result<()> + Send,
) -> host::Result<(String, io::Result<()>)> {
    thread::scope(|scope| {
        let mut tee = Tee::new(scope);
        let (digest, walk) = (tee.branch(Feed::sha256), tee.branch(|feed| walk_files(feed, visit)));
        tee.pump(tarball)?;
        Ok((tee::join(digest), tee::join(walk)))
    })
}

fn walk_files(mut feed: Feed, mut visit: impl FnMut(PathBuf, Entry<'_>) -> io::Result<()>) -> io::Result<()> {
    expect_compression(&mut feed, Compression::Gzip)?;
    walk_tar(MultiGzDecoder::new(feed), |entry| {
        let (name, size) = (entry.path()?.into_owned(), entry.size());
        let refuse = |why: &str| io::Error::other(format!("its member {} {why}", name.display()));
        let member = member_path(&name).ok_or_else(|| refuse("lies outside the prefix"));
        match entry.header().entry_type() {
            EntryType::XGlobalHeader => {}
            EntryType::Directory => drop(member?),
            EntryType::Regular if size > MEMBER_SIZE_LIMIT => return Err(refuse("is too large")),
            EntryType::Regular => visit(member?, Entry { mode: entry.header().mode()? & 0o755, size, content: entry })?,
            EntryType::Symlink | EntryType::Link => return Err(refuse("is a link, and could lead outside the prefix")),
            _ => return Err(refuse("is neither a file nor a folder")),
        }
        Ok(ControlFlow::Continue(()))
    })
}

struct Binary {
    outline: Outline,
    length: u64,
    version: Option<Version>,
}

struct Unpacker<'a> {
    layout: &'a Layout,
    staging: &'a Staging,
    members: Vec<PathBuf>,
    binary: Option<Binary>,
    received: Vec<(PathBuf, host::Result<Arrival>)>,
}

impl Unpacker<'_> {
    fn unpack(&mut self, member: PathBuf, entry: Entry<'_>) -> io::Result<()> {
        if self.members.iter().any(|other| other.starts_with(&member) || member.starts_with(other)) {
            return Err(io::Error::other(format!("its member {} clashes with another", member.display())));
        }
        if self.members.len() == MEMBER_LIMIT {
            return Err(io::Error::other(format!("it has more than {MEMBER_LIMIT} members")));
        }
        self.members.push(member.clone());
        let Some(path) = self.layout.destination(&member) else { return Ok(()) };

        let received = if let Some(kept) = self.operators_file(&member, &path) {
            Ok(kept)
        } else if self.layout.needs_rewriting(&member) {
            let text = String::from_utf8(read_limited(entry.content, FILE_LIMIT)?).map_err(io::Error::other)?;
            self.staging.put(&path, entry.mode, self.layout.rewrite(&text).as_bytes())
        } else if member == layout::binary_member() {
            self.receive_binary(&path, entry)?
        } else {
            let mut sink = self.staging.receive(&path, entry.mode, entry.size);
            for_each_piece(entry.content, |piece| sink.write(piece))?;
            sink.finish()
        };
        self.received.push((member, received));
        Ok(())
    }

    /// An environment file that is there already may hold settings that the node cannot start without.
    fn operators_file(&self, member: &Path, path: &Path) -> Option<Arrival> {
        let found = self.staging.root.metadata(path).ok()?.filter(|_| layout::is_environment(member))?;
        (found.is_file() && found.len() > 0).then(|| Arrival::existing(path, &found))
    }

    fn receive_binary(&mut self, path: &Path, entry: Entry<'_>) -> io::Result<host::Result<Arrival>> {
        let mut sink = self.staging.receive(path, 0o755, entry.size);
        let (mut outline, mut scan) = (None, VersionScan::default());
        for_each_piece(entry.content, |piece| {
            outline.get_or_insert_with(|| Outline::from_head(piece));
            scan.feed(piece);
            sink.write(piece);
        })?;
        let outline = outline.unwrap_or_else(|| Outline::from_head(&[]));
        self.binary = Some(Binary { outline, length: entry.size, version: scan.finish() });
        Ok(sink.finish())
    }

    fn whole_binary(&mut self) -> io::Result<Binary> {
        let lacks = |member: PathBuf| io::Error::other(format!("it has no {}", member.display()));
        if let Some(missing) = layout::required_members().find(|member| !self.members.contains(member)) {
            return Err(lacks(missing));
        }
        let binary = self.binary.take().ok_or_else(|| lacks(layout::binary_member()))?;
        match binary.outline.flaw(binary.length) {
            Some(flaw) => Err(io::Error::other(format!("its binary is damaged: {flaw}"))),
            None => Ok(binary),
        }
    }
}

fn for_each_piece(content: &mut dyn Read, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
    let mut piece = Vec::with_capacity(PIECE as usize);
    while content.take(PIECE).read_to_end(&mut piece)? > 0 {
        consume(&piece);
        piece.clear();
    }
    Ok(())
}

/// For a binary with no Go build info: runs a copy in memory, which works in check mode too. Only bytes that have
/// the listed digest are ever run.
fn ask_version(tarball: &SourceFile, listed: &str) -> Result<Version, Finding> {
    let copy = MemoryFile::new(RKE2.name)?;
    let (digest, copied) = read(tarball, |member, entry| match member == layout::binary_member() {
        true => io::copy(entry.content, &mut &copy.file).map(drop),
        false => Ok(()),
    })?;
    if digest != listed {
        return Err(tarball.error(&faults::ARTIFACT_CHECKSUM, "changed while it was being read"));
    }
    copied.map_err(|why| tarball.malformed(&why))?;
    let unusable = |why| tarball.error(&faults::ARTIFACT_FORMAT, format!("holds a binary that is no RKE2: {why}"));
    executable::ask_version(&RKE2, &copy.path).map_err(unusable)
}
