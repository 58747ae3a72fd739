//! The state of units: from systemd on a live node, and from its files under a root.

use std::cell::OnceCell;

use rke2::service::UnitStatus;

use crate::Root;
use crate::systemd::Systemd;

pub struct Units<'a> {
    root: &'a Root,
    systemd: OnceCell<Result<Systemd, String>>,
}

impl<'a> Units<'a> {
    /// Connects only when it is first asked.
    pub fn new(root: &'a Root) -> Self {
        Self { root, systemd: OnceCell::new() }
    }

    pub fn status(&self, name: &str) -> Result<UnitStatus, String> {
        if !self.root.is_live() {
            return self.status_by_files(name).map_err(|error| error.to_string());
        }
        let systemd = self.systemd.get_or_init(|| Systemd::connect().map_err(|error| error.to_string()));
        systemd.as_ref()?.status(name).map_err(|error| error.to_string())
    }

    fn status_by_files(&self, name: &str) -> crate::Result<UnitStatus> {
        let runs = self.root.read_link(format!("/run/systemd/units/invocation:{name}")).is_some();
        let is_wanted = |folder: &std::path::PathBuf| {
            folder.extension().is_some_and(|suffix| suffix == "wants")
                && self.root.read_link(folder.join(name)).is_some()
        };
        let (active_state, sub_state) = if runs { ("active", "running") } else { ("inactive", "dead") };
        Ok(UnitStatus {
            name: name.to_owned(),
            active_state: active_state.to_owned(),
            sub_state: sub_state.to_owned(),
            enabled: self.root.list("/etc/systemd/system")?.iter().any(is_wanted),
            ..UnitStatus::default()
        })
    }
}
