//! What systemd says about a unit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UnitStatus {
    /// The unit's name.
    pub name: String,
    /// C(loaded), C(not-found), C(masked) or another of systemd's load states.
    pub load_state: String,
    /// C(active), C(activating), C(deactivating), C(inactive) or C(failed).
    pub active_state: String,
    /// The finer state, such as C(running), C(start) or C(auto-restart).
    pub sub_state: String,
    /// Whether the unit starts at boot.
    pub enabled: bool,
    /// The process that runs, if any.
    pub main_pid: Option<u32>,
    /// Automatic restarts since the last requested start.
    pub restarts: u32,
    /// Whether a start, restart or stop is still under way.
    pub job_pending: bool,
    /// When the last process was started, in microseconds since 1970.
    #[serde(skip)]
    pub started_at: Option<u64>,
    /// How the last attempt ended: `success`, `exit-code`, `exec-condition` and so on.
    #[serde(skip)]
    pub result: String,
}

impl UnitStatus {
    pub fn is_loaded(&self) -> bool {
        self.load_state == "loaded"
    }

    /// RKE2 has announced that it is up.
    pub fn is_active(&self) -> bool {
        matches!(self.active_state.as_str(), "active" | "reloading")
    }

    /// Up, or trying to come up.
    pub fn is_running(&self) -> bool {
        self.is_active() || self.active_state == "activating"
    }

    /// Down, and nothing is about to change that.
    pub fn is_stopped(&self) -> bool {
        matches!(self.active_state.as_str(), "inactive" | "failed") && !self.job_pending
    }

    pub fn describe(&self) -> String {
        let restarts = if self.restarts > 0 { format!(", restarted {} times", self.restarts) } else { String::new() };
        format!("{} is {} ({}){restarts}", self.name, self.active_state, self.sub_state)
    }
}

/// The finding for a unit that systemd cannot start.
pub fn not_installed(unit: &UnitStatus) -> finding::Finding {
    let summary = match unit.load_state.as_str() {
        "not-found" => format!("there is no {}", unit.name),
        "masked" => format!("{} is masked", unit.name),
        _ => format!("systemd cannot load {}", unit.name),
    };
    crate::faults::SERVICE_NOT_INSTALLED.error(summary).evidence(format!("load state: {}", unit.load_state))
}

/// The finding for a node on which the `other` role's unit runs.
pub fn conflict(wanted: &str, other: &UnitStatus) -> finding::Finding {
    let summary = format!("{wanted} cannot run beside {}", other.name);
    crate::faults::SERVICE_CONFLICT.error(summary).evidence(other.describe())
}
