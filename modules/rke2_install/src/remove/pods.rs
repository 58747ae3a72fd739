//! The mounts that outlive a stopped unit.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use host::deadline::within;
use host::{Context, Result, Root};
use rustix::io::Errno;
use rustix::mount::UnmountFlags;

use super::tree::Tree;

const UNMOUNT_PATIENCE: Duration = Duration::from_secs(30);

/// Whatever is mounted below these was mounted for a pod.
const POD_MOUNT_DIRS: [&str; 3] = ["/run/k3s", "/var/lib/kubelet/pods", "/var/lib/kubelet/plugins"];
const NETWORK_NAMESPACES: &str = "/run/netns";

/// The mounts of pods, the latest first. None under a root, where they are not RKE2's to undo.
pub fn mounts(root: &Root, tree: &Tree) -> Result<Vec<PathBuf>> {
    let dirs = POD_MOUNT_DIRS.iter().map(|dir| tree.resolve(Path::new(dir))).collect::<Result<Vec<_>>>()?;
    let is_pods = |mount: &&PathBuf| is_network_namespace(mount) || dirs.iter().any(|dir| mount.starts_with(dir));
    Ok(tree.mounts.iter().rev().filter(|_| root.is_live()).filter(is_pods).cloned().collect())
}

fn is_network_namespace(mount: &Path) -> bool {
    mount.strip_prefix(NETWORK_NAMESPACES).is_ok_and(|name| name.as_os_str().as_bytes().starts_with(b"cni-"))
}

pub fn unmount(mounts: &[PathBuf]) -> Result<()> {
    for mount in mounts {
        // Detaching does not wait for a volume's server, which may have been one of the pods.
        let point = mount.clone();
        let detach = move || rustix::mount::unmount(point, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW);
        match within(UNMOUNT_PATIENCE, detach).unwrap_or(Err(Errno::TIMEDOUT)) {
            // It went along with another.
            Ok(()) | Err(Errno::INVAL | Errno::NOENT) => {}
            Err(error) => return Err(error).context("unmount", mount),
        }
        if is_network_namespace(mount) {
            let _ = fs::remove_file(mount);
        }
    }
    Ok(())
}
