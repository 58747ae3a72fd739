//! Deleting folders without ever crossing a mount or following a link.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use host::mounts::Mounts;
use host::root::unless_absent;
use host::{Context, Result, Root};

/// The node's files, with its mount points.
///
/// The mount table is used, not device numbers: a bind mount has those of its source.
pub struct Tree<'a> {
    pub root: &'a Root,
    /// As the node's own paths, in the order in which they were mounted.
    pub mounts: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Selection {
    /// These have no mount at or below them, and can go as a whole.
    pub delete: Vec<PathBuf>,
    pub spared: Vec<PathBuf>,
}

impl Selection {
    pub fn covers(&self, path: &Path) -> bool {
        self.delete.iter().any(|deleted| path.starts_with(deleted))
    }
}

impl<'a> Tree<'a> {
    pub fn read(root: &'a Root) -> Result<Self> {
        let (top, table) = (root.real("/")?, Mounts::read()?);
        let mounts = table.iter().filter_map(|mount| Some(Path::new("/").join(mount.point.strip_prefix(&top).ok()?)));
        Ok(Self { root, mounts: mounts.collect() })
    }

    /// Plans as if these were unmounted already.
    pub fn forget(&mut self, mounts: &[PathBuf]) {
        self.mounts.retain(|mount| !mounts.contains(mount));
    }

    /// What is at a path itself, be it a link.
    pub fn entry(&self, path: &Path) -> Result<Option<Metadata>> {
        unless_absent(fs::symlink_metadata(self.root.real_entry(path)?)).context("inspect", path)
    }

    /// Whether this is a folder that is neither a link nor a mount.
    pub fn may_enter(&self, path: &Path) -> Result<bool> {
        Ok(self.entry(path)?.is_some_and(|entry| entry.is_dir()) && !self.mounts.contains(&self.resolve(path)?))
    }

    pub fn select<'p>(&self, targets: impl IntoIterator<Item = &'p PathBuf>) -> Result<Selection> {
        let mut selection = Selection::default();
        for target in targets {
            if self.entry(target)?.is_some_and(|entry| entry.is_symlink()) && self.root.is_dir(target).unwrap_or(false)
            {
                selection.spared.push(self.root.canonical(target)?);
            }
            self.descend(self.resolve(target)?, &mut selection)?;
        }
        let spared = std::mem::take(&mut selection.spared);
        selection.spared = spared.into_iter().filter(|path| !selection.covers(path)).collect();
        Ok(selection)
    }

    pub fn delete<'p>(&self, targets: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
        for path in self.select(targets)?.delete {
            let real = self.root.real_entry(&path)?;
            let is_folder = self.entry(&path)?.is_some_and(|entry| entry.is_dir());
            // `remove_dir_all` does not follow links, even one that is swapped in while it works.
            unless_absent(if is_folder { fs::remove_dir_all(real) } else { fs::remove_file(real) })
                .context("remove", path)?;
        }
        Ok(())
    }

    /// Removes those of these folders that are empty.
    pub fn prune(&self, folders: &[PathBuf]) {
        for real in folders.iter().filter_map(|folder| self.root.real_entry(folder).ok()) {
            let _ = fs::remove_dir(real);
        }
    }

    /// The path as the mount table spells it. A final link is not followed.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Ok(self.root.canonical(parent)?.join(name)),
            _ => self.root.canonical(path),
        }
    }

    fn descend(&self, path: PathBuf, selection: &mut Selection) -> Result<()> {
        if self.mounts.contains(&path) {
            selection.spared.push(path);
        } else if self.mounts.iter().any(|mount| mount.starts_with(&path)) && self.may_enter(&path)? {
            self.root.list(&path)?.into_iter().try_for_each(|child| self.descend(child, selection))?;
        } else if self.entry(&path)?.is_some() && !selection.covers(&path) {
            selection.delete.push(path);
        }
        Ok(())
    }
}
