use rke2::Role;
use rke2::service::UnitStatus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Whose unit to act on. By default, the role that the node has.
    pub role: Option<Role>,
    /// The job to queue. V(started) leaves a unit alone that is up or coming up.
    pub state: Option<State>,
    /// Whether the unit starts at boot.
    pub enabled: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Started,
    Restarted,
    Stopped,
}

impl Options {
    /// Whether the node is to run this role, now or from its next boot.
    pub fn claims_role(&self) -> bool {
        matches!(self.state, Some(State::Started | State::Restarted)) || self.enabled == Some(true)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// The unit, just after the job was queued.
    pub service: UnitStatus,
}
