//! Receiving the new files beside their destinations, where nothing sees them until they are committed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::num::NonZeroU64;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use host::installation::record::{Placed, Stamp};
use host::write::{Lock, STAGED_SUFFIX, Staged, remove_file};
use host::{Context, Result, Root};
use rke2::Version;
use rustix::fs::Advice;

use super::space::Space;

/// Writeback is started after this many bytes, so that the disk works while the rest is still being hashed.
const WRITEBACK_STEP: u64 = 8 << 20;

pub struct Staging {
    pub root: Root,
    /// `None` in a dry run, which writes nothing.
    lock: Option<Lock>,
    space: Space,
    made_folders: Mutex<Vec<PathBuf>>,
}

/// A file that the node is to have.
pub struct Arrival {
    pub path: PathBuf,
    /// False if the node has it already.
    pub is_new: bool,
    pub member: Option<PathBuf>,
    /// Stays empty unless its source passed every check, so that a waived finding is never forgotten.
    pub origin: String,
    stamp: Stamp,
    pending: Option<Pending>,
}

struct Pending {
    staged: Staged,
    /// Where the file is committed first, if its destination is a link: a link is replaced, not written through.
    detour: Option<PathBuf>,
}

impl Staging {
    pub fn new(root: Root, lock: Option<Lock>) -> Self {
        Self { root, lock, space: Space::default(), made_folders: Mutex::default() }
    }

    pub fn lock(&self) -> Option<&Lock> {
        self.lock.as_ref()
    }

    /// Removes what a killed run had staged in these folders, which frees its space for this one.
    pub fn sweep(&self, mut folders: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        folders.sort();
        folders.dedup();
        let mut litter = Vec::new();
        for folder in folders {
            litter.extend(self.root.list(folder)?.into_iter().filter(|f| f.to_string_lossy().ends_with(STAGED_SUFFIX)));
        }
        for file in &litter {
            match &self.lock {
                Some(lock) => remove_file(&self.root, file, lock)?,
                None => self.space.release(&self.root.real_entry(file)?).context("inspect", file)?,
            }
        }
        Ok(litter)
    }

    /// Starts receiving a file of `size` bytes. As long as it equals the one on the node, nothing is written.
    pub fn receive(&self, path: &Path, mode: u32, size: u64) -> Sink<'_> {
        let mut sink =
            Sink { staging: self, path: path.to_owned(), mode, size, position: 0, state: Ok(State::Counting) };
        sink.state = sink.start();
        sink
    }

    pub fn put(&self, path: &Path, mode: u32, content: &[u8]) -> Result<Arrival> {
        let mut sink = self.receive(path, mode, content.len() as u64);
        sink.write(content);
        sink.finish()
    }

    /// Notes which folders above a file are yet to be made, so that a failed run can take them away again.
    pub fn prepare_folder(&self, file: &Path) -> Result<()> {
        let real = self.root.real_entry(file)?;
        let missing = real.ancestors().skip(1).take_while(|folder| !folder.exists()).map(PathBuf::from);
        self.made_folders.lock().unwrap_or_else(PoisonError::into_inner).extend(missing);
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let folders = self.made_folders.get_mut().unwrap_or_else(PoisonError::into_inner);
        folders.sort();
        for folder in folders.iter().rev() {
            // This fails, as it should, for a folder that received a file.
            let _ = fs::remove_dir(folder);
        }
    }
}

enum State {
    Comparing(File, Vec<u8>),
    Writing(Pending),
    /// A dry run has found that the file would be written.
    Counting,
}

/// Takes a file's content. A failure is kept for the end, so that the source is still verified to its last byte.
pub struct Sink<'a> {
    staging: &'a Staging,
    path: PathBuf,
    mode: u32,
    size: u64,
    position: u64,
    state: Result<State>,
}

impl Sink<'_> {
    pub fn write(&mut self, bytes: &[u8]) {
        self.state =
            std::mem::replace(&mut self.state, Ok(State::Counting)).and_then(|state| self.advance(state, bytes));
        self.position += bytes.len() as u64;
    }

    pub fn finish(self) -> Result<Arrival> {
        let inspect = |file: &File| file.metadata().context("inspect", &self.path);
        let (stamp, pending) = match self.state? {
            State::Comparing(existing, _) => return Ok(Arrival::existing(&self.path, &inspect(&existing)?)),
            State::Counting => (Stamp::default(), None),
            State::Writing(pending) => {
                pending.staged.sync()?;
                (Stamp::from(&inspect(pending.staged.file())?), Some(pending))
            }
        };
        Ok(Arrival { path: self.path, is_new: true, member: None, origin: String::new(), stamp, pending })
    }

    fn start(&self) -> Result<State> {
        let root = &self.staging.root;
        // Tighter permissions are the operator's choice, as long as a program still runs.
        let may_be_equal = |found: &Metadata| found.len() == self.size && self.mode & !found.mode() & 0o100 == 0;
        let existing = match root.metadata(&self.path)? {
            Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory).context("replace", &self.path),
            Some(found) if found.is_file() && may_be_equal(&found) => root.open(&self.path)?,
            _ => None,
        };
        existing.map_or_else(|| self.start_writing(), |existing| Ok(State::Comparing(existing, Vec::new())))
    }

    fn start_writing(&self) -> Result<State> {
        let Staging { root, lock, space, .. } = self.staging;
        space.claim(&root.real_entry(&self.path)?, self.size).context("write", &self.path)?;
        let Some(lock) = lock else { return Ok(State::Counting) };
        self.staging.prepare_folder(&self.path)?;
        let detour = root.read_link(&self.path).map(|_| self.path.with_added_extension(&STAGED_SUFFIX[1..]));
        let staged = Staged::create(root, detour.as_ref().unwrap_or(&self.path), self.mode, lock)?;
        Ok(State::Writing(Pending { staged, detour }))
    }

    fn advance(&self, state: State, bytes: &[u8]) -> Result<State> {
        match state {
            State::Comparing(existing, mut theirs) => {
                theirs.resize(bytes.len(), 0);
                if existing.read_exact_at(&mut theirs, self.position).is_ok() && theirs == bytes {
                    return Ok(State::Comparing(existing, theirs));
                }
                let state = self.start_writing()?;
                if let State::Writing(pending) = &state {
                    // What has gone by is not read from the source again: the old file has the same bytes.
                    let copied = io::copy(&mut existing.take(self.position), &mut pending.staged.file());
                    let whole = copied
                        .and_then(|n| (n == self.position).then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into()));
                    whole.context("write", &self.path)?;
                }
                self.advance(state, bytes)
            }
            State::Writing(pending) => {
                pending.staged.file().write_all(bytes).context("write", &self.path)?;
                start_writeback(pending.staged.file(), self.position, self.position + bytes.len() as u64);
                Ok(State::Writing(pending))
            }
            State::Counting => Ok(State::Counting),
        }
    }
}

/// Linux answers this advice by starting to write the range out, without waiting for it.
fn start_writeback(file: &File, from: u64, to: u64) {
    let (first, last) = (from / WRITEBACK_STEP, to / WRITEBACK_STEP);
    if let Some(length) = NonZeroU64::new((last - first) * WRITEBACK_STEP) {
        let _ = rustix::fs::fadvise(file, first * WRITEBACK_STEP, Some(length), Advice::DontNeed);
    }
}

impl Arrival {
    /// A file that stays as it is.
    pub fn existing(path: &Path, metadata: &Metadata) -> Self {
        let stamp = Stamp::from(metadata);
        Self { path: path.to_owned(), is_new: false, member: None, origin: String::new(), stamp, pending: None }
    }

    /// A file that the record vouches for.
    pub fn recorded(placed: &Placed) -> Self {
        let Placed { path, stamp, origin, member, .. } = placed.clone();
        Self { path, is_new: false, member, origin, stamp, pending: None }
    }

    pub fn placed(&self, release: &Version) -> Placed {
        Placed {
            path: self.path.clone(),
            stamp: self.stamp,
            release: release.clone(),
            origin: self.origin.clone(),
            member: self.member.clone(),
            ours: self.is_new,
        }
    }

    pub fn commit(self, root: &Root) -> Result<()> {
        let Some(Pending { staged, detour }) = self.pending else { return Ok(()) };
        staged.commit()?;
        let Some(detour) = detour else { return Ok(()) };
        fs::rename(root.real_entry(detour)?, root.real_entry(&self.path)?).context("replace", &self.path)
    }
}
