//! Putting staged files in place, in an order that an interruption cannot harm.

use std::path::Path;

use host::installation::record::{Placed, RECORD_FILE, Record};
use host::write::{Lock, remove_file};
use host::{Error, Result};
use protocol::Failure;
use rke2::RKE2;

use super::staging::{Arrival, Staging};
use crate::node::Node;
use crate::security::{self, Fapolicyd};

pub struct Work {
    // Dropped before `staging`, which then finds the folders that it made empty.
    pub arrivals: Vec<Arrival>,
    pub staging: Staging,
    pub node: Node,
    pub record: Record,
    pub superseded: Vec<Placed>,
    pub fapolicyd: Option<Fapolicyd>,
}

impl Work {
    pub fn apply(mut self) -> std::result::Result<(), Failure> {
        self.begin()?;
        let arrivals = std::mem::take(&mut self.arrivals);
        self.finish(arrivals).map_err(|error| Failure::from(error).after_changes())
    }

    /// Notes that an install is under way. Until it ends the record also lists the old files, so that they stay ours.
    fn begin(&self) -> Result<()> {
        let old = self.node.record.iter().flat_map(|record| &record.files);
        let is_replaced = |old: &&Placed| self.arrivals.iter().any(|new| new.path == old.path);
        let replaced = old.filter(is_replaced).filter(|old| old.is_untouched(&self.node.root));
        let files = self.record.files.iter().chain(&self.superseded).chain(replaced).cloned().collect();
        self.staging.prepare_folder(Path::new(RECORD_FILE))?;
        Record { unfinished: true, files, ..self.record.clone() }.stage(&self.node.root, self.lock()?)?.commit()
    }

    fn finish(&self, mut arrivals: Vec<Arrival>) -> Result<()> {
        let (root, lock) = (&self.node.root, self.lock()?);
        // The binary comes last: a node that shows the new version has all that belongs to it.
        let binary = RKE2.binary(&self.record.prefix);
        arrivals.sort_by_key(|arrival| arrival.path == binary);
        arrivals.into_iter().try_for_each(|arrival| arrival.commit(root))?;
        for file in self.superseded.iter().filter(|file| file.is_untouched(root)) {
            remove_file(root, &file.path, lock)?;
        }

        // Labels come before the reload, or systemd may not be allowed to read the units.
        security::relabel(root, &self.record.files.iter().map(|file| file.path.as_path()).collect::<Vec<_>>())?;
        if let Some(systemd) = self.node.systemd()? {
            systemd.reload()?;
        }
        if let Some(fapolicyd) = &self.fapolicyd {
            fapolicyd.load_rules()?;
        }
        self.record.stage(root, lock)?.commit()
    }

    fn lock(&self) -> Result<&Lock> {
        self.staging.lock().ok_or_else(|| Error::other("install", "this is a dry run"))
    }
}
