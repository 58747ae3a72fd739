//! The talk with systemd.

use host::node::Node;
use host::systemd::Systemd;
use host::unit::role_block;
use host::write::{Lock, remove_file, write_file};
use host::{Result, baseline};
use rke2::service::UnitStatus;

use crate::plan::{Change, Observed};

/// A mask would not do: under a prefix other than /usr/local, the unit itself lies where the mask would go.
const BLOCK: &str = "\
# Written by Drover (format 1): this node has the other role. Remove this file to undo that.
[Unit]
RefuseManualStart=yes
AssertPathExists=!/
";

pub fn observe(node: &Node, systemd: &Systemd) -> Result<Observed> {
    let own = systemd.status(&node.unit_name())?;
    let is_blocked = |role| node.root.exists(role_block(node.distribution, role));
    Ok(Observed {
        is_unread: own.load_state == "not-found" && node.unit.is_some(),
        own,
        other: systemd.status(&node.distribution.unit(node.role.other()))?,
        own_is_blocked: is_blocked(node.role)?,
        other_is_blocked: is_blocked(node.role.other())?,
    })
}

pub fn apply(node: &Node, systemd: &Systemd, changes: &[Change]) -> Result<UnitStatus> {
    let lock = Lock::acquire(&node.root)?;
    let (unit, other) = (node.unit_name(), node.role.other());
    for change in changes {
        if matches!(change, Change::Start | Change::Restart) {
            // Neither is needed for the start: one lifts systemd's rate limit, the other spares a needless restart.
            let _ = systemd.reset_failed(&unit);
            let _ = baseline::expect_start(node, &lock);
        }
        match change {
            Change::BlockOther => {
                write_file(&node.root, &role_block(node.distribution, other), 0o644, BLOCK.as_bytes(), &lock)
            }
            Change::DisableOther => systemd.set_enabled(&node.distribution.unit(other), false),
            Change::Unblock => remove_file(&node.root, &role_block(node.distribution, node.role), &lock),
            Change::SetEnabled(enabled) => systemd.set_enabled(&unit, *enabled),
            Change::Reload => systemd.reload(),
            Change::Start => systemd.start(&unit),
            Change::Restart => systemd.restart(&unit),
            Change::Stop => systemd.stop(&unit),
        }?;
    }
    systemd.status(&unit)
}
