//! Stages every file before it replaces any, so that a full disk leaves the node as it was.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use host::node::Node;
use host::write::{Lock, Staged, remove_file};
use host::{Context, Result, Root, baseline};

use crate::format::Format;
use crate::plan::{Action, Change, PRIVATE};

pub fn apply(node: &Node, changes: &[Change]) -> Result<()> {
    let root = &node.root;
    let lock = Lock::acquire(root)?;
    let mut staged = Vec::new();
    for Change { format, path, action, .. } in changes {
        if let Action::Write(text) = action {
            if *format == Format::Manifest {
                create_server_folder(root, path)?;
            }
            staged.push(Staged::with_content(root, path, PRIVATE, text.as_bytes(), &lock)?);
        }
    }

    baseline::keep(root, node.role, &lock)?;
    staged.into_iter().try_for_each(Staged::commit)?;
    for Change { path, action, .. } in changes {
        match action {
            Action::Write(_) => {}
            Action::Remove => remove_file(root, path, &lock)?,
            Action::Tighten { to, .. } => {
                fs::set_permissions(root.real(path)?, Permissions::from_mode(*to)).context("set the mode of", path)?;
            }
        }
    }
    Ok(())
}

/// The folder above `manifests` will hold the cluster's keys, and RKE2 leaves its mode as it finds it.
fn create_server_folder(root: &Root, manifest: &Path) -> Result<()> {
    for (levels_up, mode) in [(3, 0o755), (1, 0o700)] {
        if let Some(folder) = manifest.ancestors().nth(levels_up) {
            DirBuilder::new().recursive(true).mode(mode).create(root.real(folder)?).context("create", folder)?;
        }
    }
    Ok(())
}
