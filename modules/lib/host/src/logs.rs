//! Following all of a node's logs.

mod files;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use finding::Finding;
use rke2::log::{Analysis, Context, Origin, Reader, Redactor};
use rke2::{Distribution, Role};

use self::files::modified;
pub use self::files::{LogFile, LogFiles, read_chunks, read_tail};
use crate::journal::Journal;
use crate::settings::Settings;
use crate::unit::{self, UnitFile};
use crate::{Context as _, Error, Result, Root, deadline};

/// How much one round may take.
#[derive(Clone, Copy)]
struct Budget {
    journal: Duration,
    /// Of each file. What lies further back is skipped.
    bytes: u64,
}

const QUICK: Budget = Budget { journal: Duration::from_secs(3), bytes: 4 << 20 };

/// RKE2 rotates its files at 50 MB.
const THOROUGH: Budget = Budget { journal: Duration::from_secs(30), bytes: 64 << 20 };

pub struct Watch {
    root: Root,
    journal: Journal,
    files: LogFiles,
    positions: BTreeMap<PathBuf, Position>,
    analysis: Analysis,
    problems: Vec<Error>,
}

struct Position {
    inode: u64,
    offset: u64,
    reader: Reader,
}

impl Watch {
    pub fn new(root: &Root, distribution: &Distribution, role: Role, settings: &Settings) -> Self {
        Self {
            root: root.clone(),
            journal: Journal::new(root, distribution.unit(role)),
            files: LogFiles::new(root, settings),
            positions: BTreeMap::new(),
            analysis: Analysis::new(context(root, distribution, role, settings)),
            problems: Vec::new(),
        }
    }

    /// Reads what is new.
    pub fn poll(&mut self) {
        self.read(QUICK);
    }

    /// Reads once and further back, also last lines that have no line break.
    pub fn read_to_end(&mut self) {
        self.read(THOROUGH);
        for position in std::mem::take(&mut self.positions).into_values() {
            self.analysis.finish(position.reader);
        }
    }

    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// What the last round could not read.
    pub fn unknowns(&self) -> Vec<Finding> {
        self.problems.iter().map(Error::unknown).collect()
    }

    /// The journal comes first: it tells when the present start began.
    fn read(&mut self, budget: Budget) {
        self.problems.clear();
        if self.journal.exists() {
            match self.journal.read_new(budget.journal) {
                Ok(lines) => self.analysis.read(Origin::Journal, lines.as_bytes()),
                Err(error) => self.problems.push(error),
            }
        }
        for file in self.files.list(!self.journal.exists(), &mut self.problems) {
            if let Err(error) = self.follow(&file, budget.bytes) {
                self.problems.push(error);
            }
        }
        if self.root.is_live() {
            self.analysis.set_now(deadline::now());
        }
    }

    fn follow(&mut self, log: &LogFile, limit: u64) -> Result<()> {
        let Some(file) = self.root.open(&log.path)? else { return Ok(()) };
        let metadata = file.metadata().context("inspect", &log.path)?;
        let (inode, length) = (metadata.ino(), metadata.len());
        let known = self.positions.remove(&log.path).filter(|known| known.inode == inode && known.offset <= length);
        let mut position = known.unwrap_or_else(|| {
            // A copy's times say nothing, and RKE2's own file may hold the end of the attempt before.
            let is_old = self.root.is_live() && log.is_beside() && self.analysis.predates_start(modified(&metadata));
            Position { inode, offset: if is_old { length } else { 0 }, reader: self.analysis.reader(log.origin) }
        });
        if length - position.offset > limit {
            position.offset = files::line_start(&file, length - limit).context("read", &log.path)?;
            position.reader = self.analysis.reader(log.origin);
        }
        let new = files::range(&file, position.offset..length).context("read", &log.path)?;
        let read: io::Result<()> = read_chunks(new, |chunk| {
            position.offset += chunk.len() as u64;
            self.analysis.feed(&mut position.reader, chunk);
        });
        self.positions.insert(log.path.clone(), position);
        read.context("read", &log.path)
    }
}

fn context(root: &Root, distribution: &Distribution, role: Role, settings: &Settings) -> Context {
    let config = &settings.config;
    let unit = UnitFile::find(root, distribution, role).ok().flatten();
    let has_guard = unit.is_some_and(|unit| unit.launch.guards.iter().any(|guard| guard.contains("nm-cloud-setup")));
    let mut listen_settings = config.list("node-ip");
    if !listen_settings.is_empty() {
        listen_settings
            .extend(["bind-address", "etcd-arg", "kube-apiserver-arg"].iter().flat_map(|key| config.list(key)));
    }
    let written = sources(settings).filter_map(|path| root.metadata(path).ok()?).map(|metadata| modified(&metadata));
    Context {
        role: Some(role),
        node_name: settings.node_name.clone(),
        server: config.string("server").map(str::to_owned),
        listen_settings,
        guard_fails: has_guard && unit::is_enabled(root, "nm-cloud-setup.service"),
        configured_at: written.filter(|&time| root.is_live() && time <= deadline::now()).max(),
        secrets: secrets(root, settings),
    }
}

/// The files and folders that the settings come from.
pub fn sources(settings: &Settings) -> impl Iterator<Item = &PathBuf> {
    settings.config_sources.iter().chain(&settings.env_sources).chain([&settings.registries_source])
}

/// The settings' secrets. Where a file does not parse, whatever in it looks like one.
pub fn secrets(root: &Root, settings: &Settings) -> Vec<String> {
    let texts = sources(settings).filter(|_| !settings.is_complete()).filter_map(|path| root.read(path).ok()?);
    texts.flat_map(|bytes| Redactor::harvest(&rke2::log::decode(&bytes))).chain(settings.secrets()).collect()
}
