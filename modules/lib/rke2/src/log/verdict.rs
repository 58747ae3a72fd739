//! Judges what has been seen: which sightings still count, how badly, and in what order.

use finding::{Finding, Severity};

use super::analysis::Analysis;
use super::describe;
use super::entry::Source;
use super::redact::Redactor;
use super::signature::{Cure, Stage, Weight};
use super::starts::{Attempt, QUIET, Sighting};
use super::time::Stamp;
use crate::faults;

/// Seconds. The kubelet waits up to five minutes before it runs a crashed pod again.
const POD_QUIET: f64 = 360.0;

/// Seconds by which an attempt must outlive the one before, to show that it is not dying the same death.
const OUTLIVED: f64 = 30.0;

/// Seconds in which a start that read an older config is expected to be replaced.
const RESTART_GRACE: f64 = 10.0;

/// Seconds between RKE2's retries, for logs with no times.
const RETRY_INTERVAL: f64 = 5.0;

/// How often a fault that may not happen again must happen before waiting ends.
const REPEATS: u64 = 3;

struct Judged<'a> {
    sighting: &'a Sighting,
    severity: Severity,
    /// The attempt read a config that has been changed since.
    outdated: bool,
}

impl Judged<'_> {
    fn is_incurable(&self) -> bool {
        self.severity == Severity::Error
            && match self.sighting.trouble.cure {
                Cure::Never => true,
                Cure::Retry => self.sighting.count >= REPEATS,
                Cure::Passing(_) => false,
            }
    }
}

impl Analysis {
    /// The likeliest cause first. What healthy starts also print is `info` until it has lasted.
    pub fn findings(&self) -> Vec<Finding> {
        self.report(false)
    }

    /// As [`Self::findings`], for when time is up: whatever the start still waits for is now an error.
    pub fn findings_at_deadline(&self) -> Vec<Finding> {
        self.report(true)
    }

    /// The errors that waiting cannot cure.
    pub fn incurable(&self) -> Vec<Finding> {
        let watched = self.watched.and_then(|(since, now)| self.clock.between(Some(since), Some(now)));
        let awaits_restart = watched.is_some_and(|seconds| seconds < RESTART_GRACE);
        let judged = self.judge(false);
        let is_final = |it: &&Judged| it.is_incurable() && !(it.outdated && awaits_restart);
        let ids: Vec<_> = judged.iter().filter(is_final).map(|it| it.sighting.trouble.fault.id).collect();
        if ids.is_empty() || self.starts.current.stopped {
            return Vec::new();
        }
        self.fold(&judged).into_iter().filter(|finding| ids.contains(&finding.id)).collect()
    }

    /// Whether the present obstacle is one that can pass by itself.
    pub fn is_passing(&self) -> bool {
        let judged = self.judge(false);
        // A death with no known cause is not explained by what the start was waiting for.
        let explains = |it: &Judged| self.starts.deaths == 0 || it.severity == Severity::Error;
        let mut obstacles = judged.iter().filter(|it| it.severity != Severity::Warning);
        obstacles.next().is_some_and(|it| matches!(it.sighting.trouble.cure, Cure::Passing(_)) && explains(it))
    }

    /// Whether the log shows the present start come up, and nothing end it since.
    pub fn is_up(&self) -> bool {
        let attempt = &self.starts.current;
        attempt.is_up() && !attempt.died && !attempt.stopped
    }

    /// How many attempts in a row have died.
    pub fn deaths(&self) -> u32 {
        self.starts.deaths
    }

    /// The last distinct errors of the present start, with RKE2's own at the end.
    pub fn last_errors(&self) -> Vec<String> {
        let (attempt, redactor) = (&self.starts.current, Redactor::new(&self.context.secrets));
        let (own, others): (Vec<_>, Vec<_>) = self.recent.0.iter().partition(|it| it.source.is_unit());
        let others = others.into_iter().filter(|it| !self.clock.is_before(it.stamp, attempt.up_at.or(attempt.began)));
        let mut complaints: Vec<_> = others.chain(own).collect();
        let complaints = complaints.split_off(complaints.len().saturating_sub(10));
        complaints.iter().map(|it| describe::quote(it.source, &it.text, it.count, &redactor)).collect()
    }

    fn report(&self, at_deadline: bool) -> Vec<Finding> {
        let mut findings = self.fold(&self.judge(at_deadline));
        let (attempt, deaths) = (&self.starts.current, self.starts.deaths);
        if deaths >= 2 && (attempt.died || self.dying_again().is_some()) && !findings.iter().any(Finding::is_error) {
            let finding = faults::SERVICE_CRASH_LOOP.error(format!("RKE2 has exited {deaths} times in a row"));
            findings.insert(0, finding.evidence_lines(self.last_errors()));
        }
        findings
    }

    /// One finding for each id.
    fn fold(&self, judged: &[Judged]) -> Vec<Finding> {
        let redactor = Redactor::new(&self.context.secrets);
        let mut findings: Vec<Finding> = Vec::new();
        for first in judged {
            let fault = first.sighting.trouble.fault;
            if findings.iter().any(|finding| finding.id == fault.id) {
                continue;
            }
            let alike = judged.iter().map(|it| it.sighting).filter(|it| it.trouble.fault.id == fault.id);
            let server = self.context.server.as_deref().or(self.balancer_target.as_deref());
            let summary = redactor.excerpt(&describe::summary(first.sighting, server, &redactor));
            let evidence = alike.flat_map(|sighting| describe::evidence(sighting, &redactor)).take(5);
            let outdated = first.outdated.then_some("the config has been changed since this start began");
            findings.push(fault.finding(first.severity, summary).evidence_lines(evidence).evidence_lines(outdated));
        }
        findings
    }

    fn judge(&self, at_deadline: bool) -> Vec<Judged<'_>> {
        let current = &self.starts.current;
        let present = current.sightings.iter().chain(self.beside.iter().filter(|it| self.is_of_this_start(it)));
        let present = present.filter(|it| !self.has_ceased(it)).map(|it| (it, current));
        let carried = self.dying_again().into_iter().flat_map(|previous| {
            let killed =
                |it: &Sighting| previous.sightings.iter().any(|by| by.fatal && by.trouble.fault == it.trouble.fault);
            let counts = move |it: &&Sighting| killed(it) && Some(it.trouble.stage) > current.past;
            previous.sightings.iter().filter(counts).map(move |it| (it, previous))
        });
        let gave_up = current.sightings.iter().any(|it| it.trouble.fault == faults::SERVICE_TIMEOUT);
        let judge = |(sighting, attempt)| Judged {
            sighting,
            severity: self.severity(sighting, at_deadline || gave_up),
            outdated: self.is_outdated(attempt),
        };
        let mut judged: Vec<_> = present.chain(carried).map(judge).collect();

        let is_explained =
            |by: &dyn Fn(&Sighting) -> bool| judged.iter().any(|it| it.severity == Severity::Error && by(it.sighting));
        let has_cause = is_explained(&|it| it.trouble.weight == Weight::Cause);
        let has_other = is_explained(&|it| !is_last_resort(it));
        for it in &mut judged {
            if (has_cause && it.sighting.trouble.weight == Weight::Symptom)
                || (has_other && is_last_resort(it.sighting))
            {
                it.severity = Severity::Info;
            }
        }
        judged.sort_by_key(|it| {
            let trouble = &it.sighting.trouble;
            let is_peer = trouble.fault == faults::JOIN_PEER_UNREACHABLE;
            (it.severity, trouble.weight, is_last_resort(it.sighting), !it.sighting.fatal, !is_peer, trouble.stage)
        });
        judged
    }

    fn severity(&self, sighting: &Sighting, out_of_time: bool) -> Severity {
        let (trouble, attempt) = (&sighting.trouble, &self.starts.current);
        let is_excerpt = self.watched.is_none() && !attempt.witnessed && !attempt.is_up();
        let lasted = self.clock.between(sighting.first, sighting.last);
        let lasted = lasted.unwrap_or(sighting.count.saturating_sub(1) as f64 * RETRY_INTERVAL);
        match (trouble.weight, trouble.cure) {
            (Weight::Status, _) => Severity::Info,
            (Weight::Hint, _) => Severity::Warning,
            _ if sighting.fatal || out_of_time || (is_excerpt && trouble.alarms_in_excerpt) => Severity::Error,
            (_, Cure::Passing(patience)) if lasted < patience => Severity::Info,
            _ => Severity::Error,
        }
    }

    /// The attempt before, while the present one may still be on its way to the same end.
    fn dying_again(&self) -> Option<&Attempt> {
        let previous = self.starts.previous.as_ref()?;
        let lifetime = self.clock.between(previous.began, previous.ended).unwrap_or(0.0);
        let age = self.clock.between(self.starts.current.began, self.now(Source::Supervisor)).unwrap_or(0.0);
        let is_same_config = self.is_outdated(previous) == self.is_outdated(&self.starts.current);
        (is_same_config && age <= lifetime + OUTLIVED).then_some(previous)
    }

    fn is_outdated(&self, attempt: &Attempt) -> bool {
        self.clock.is_before(attempt.began, self.context.configured_at.map(Stamp::of_unix))
    }

    fn is_of_this_start(&self, sighting: &Sighting) -> bool {
        let attempt = &self.starts.current;
        let overcome = sighting.trouble.stage <= Stage::Up
            && attempt.is_up()
            && (sighting.last.is_none() || self.clock.is_before(sighting.last, attempt.up_at));
        !overcome && !self.clock.is_before(sighting.last, attempt.began)
    }

    /// Whether a line that would repeat while its cause lasts has stopped.
    fn has_ceased(&self, sighting: &Sighting) -> bool {
        let attempt = &self.starts.current;
        let silent_for =
            |now: Option<Stamp>, limit| self.clock.between(sighting.last, now).is_some_and(|it| it > limit);
        let now = self.now(sighting.source);
        let is_stuck = attempt.witnessed && !attempt.is_up();
        match (sighting.trouble.cure, sighting.source) {
            _ if sighting.fatal => false,
            // One line stands for an import, however long it takes.
            _ if is_stuck && sighting.trouble.weight == Weight::Status && sighting.count == 1 => false,
            (Cure::Never, _) | (Cure::Retry, Source::Pod | Source::Etcd) => !is_stuck && silent_for(now, POD_QUIET),
            _ => silent_for(now, QUIET),
        }
    }

    fn now(&self, source: Source) -> Option<Stamp> {
        let present = self.watched.map(|(_, now)| now).or_else(|| self.latest.get(&source).copied());
        self.starts.current.ended.filter(|_| !self.starts.current.is_up()).or(present)
    }
}

fn is_last_resort(sighting: &Sighting) -> bool {
    [faults::SERVICE_TIMEOUT, faults::ETCD_NOT_READY].contains(&sighting.trouble.fault)
}
