//! What to ask of systemd.

use finding::Finding;
use protocol::Diff;
use rke2::service::{self, UnitStatus};

use crate::options::{Options, State};

#[derive(Default)]
pub struct Observed {
    pub own: UnitStatus,
    pub other: UnitStatus,
    pub own_is_blocked: bool,
    pub other_is_blocked: bool,
    /// The unit is on disk, but systemd has yet to read it.
    pub is_unread: bool,
}

/// In the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    BlockOther,
    DisableOther,
    Unblock,
    SetEnabled(bool),
    Reload,
    Start,
    Restart,
    Stop,
}

pub fn changes(options: &Options, observed: &Observed) -> Result<Vec<Change>, Box<Finding>> {
    let Observed { own, other, .. } = observed;
    let claims = options.claims_role();
    // systemd would stop the other unit, or skip this one and report success.
    if claims && other.is_running() {
        return Err(service::conflict(&own.name, other).into());
    }
    let job = match options.state {
        Some(State::Started) if !own.is_running() => Some(Change::Start),
        Some(State::Restarted) => Some(Change::Restart),
        Some(State::Stopped) if !own.is_stopped() => Some(Change::Stop),
        _ => None,
    };
    let to_files = [
        (claims && !observed.other_is_blocked && other.load_state != "masked").then_some(Change::BlockOther),
        (claims && other.enabled).then_some(Change::DisableOther),
        (claims && observed.own_is_blocked).then_some(Change::Unblock),
        options.enabled.filter(|enabled| *enabled != own.enabled).map(Change::SetEnabled),
    ];
    let mut changes: Vec<_> = to_files.into_iter().flatten().collect();
    // Always before a start: systemd's own flag for a changed unit misses a drop-in in a new folder.
    if !changes.is_empty() || job.is_some_and(|job| job != Change::Stop) {
        changes.push(Change::Reload);
    }
    changes.extend(job);
    Ok(changes)
}

pub fn diff(observed: &Observed, changes: &[Change]) -> Diff {
    let Observed { own, other, .. } = observed;
    let line = |change: &Change| match change {
        Change::BlockOther => Some((other.name.clone(), "may start".into(), "kept from starting")),
        Change::DisableOther => Some((other.name.clone(), "enabled".into(), "disabled")),
        Change::Unblock => Some((own.name.clone(), "kept from starting".into(), "may start")),
        Change::SetEnabled(true) => Some((own.name.clone(), "disabled".into(), "enabled")),
        Change::SetEnabled(false) => Some((own.name.clone(), "enabled".into(), "disabled")),
        Change::Reload => None,
        Change::Start => Some((own.name.clone(), own.active_state.clone(), "started")),
        Change::Restart => Some((own.name.clone(), own.active_state.clone(), "restarted")),
        Change::Stop => Some((own.name.clone(), own.active_state.clone(), "stopped")),
    };
    let lines = changes.iter().filter_map(line);
    let (before, after) = lines.map(|(unit, was, is)| (format!("{unit}: {was}\n"), format!("{unit}: {is}\n"))).unzip();
    Diff { subject: "systemd".into(), before, after }
}

#[cfg(test)]
mod tests {
    use super::Change::*;
    use super::*;

    fn unit(active_state: &str, enabled: bool) -> UnitStatus {
        UnitStatus { load_state: "loaded".into(), active_state: active_state.into(), enabled, ..UnitStatus::default() }
    }

    fn settled(active_state: &str) -> Observed {
        let (own, other) = (unit(active_state, true), unit("inactive", false));
        Observed { own, other, other_is_blocked: true, ..Observed::default() }
    }

    fn plan(state: State, observed: &Observed) -> Vec<Change> {
        changes(&Options { role: None, state: Some(state), enabled: Some(true) }, observed).unwrap()
    }

    #[test]
    fn a_first_start_settles_the_role() {
        let fresh = Observed { own: unit("inactive", false), other: unit("inactive", true), ..Observed::default() };
        assert_eq!(plan(State::Started, &fresh), [BlockOther, DisableOther, SetEnabled(true), Reload, Start]);
    }

    #[test]
    fn queues_only_the_job_that_is_due() {
        assert_eq!(plan(State::Started, &settled("active")), []);
        assert_eq!(plan(State::Started, &settled("activating")), []);
        assert_eq!(plan(State::Started, &settled("deactivating")), [Reload, Start]);
        assert_eq!(plan(State::Restarted, &settled("active")), [Reload, Restart]);
        assert_eq!(plan(State::Stopped, &settled("activating")), [Stop]);
        assert_eq!(plan(State::Stopped, &settled("failed")), []);
    }

    #[test]
    fn refuses_to_start_beside_the_other_role_but_not_to_stop() {
        let observed = Observed { other: unit("active", true), ..settled("activating") };
        let options = |state| Options { role: None, state: Some(state), enabled: None };
        assert_eq!(changes(&options(State::Started), &observed).unwrap_err().id, "service.conflict");
        assert_eq!(changes(&options(State::Stopped), &observed).unwrap(), [Stop]);
    }
}
