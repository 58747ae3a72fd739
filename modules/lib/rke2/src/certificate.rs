//! When a certificate's lifetime is a problem.

use std::path::PathBuf;

use finding::Finding;

use crate::faults;

/// RKE2 renews a leaf at a start within this many days of its end.
pub const RENEWAL_DAYS: i64 = 120;

const DAY: i64 = 86_400;

/// Clocks that differ by less than this are in step.
const CLOCK_SLACK: i64 = 60;

/// Times are seconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub path: PathBuf,
    pub subject: String,
    pub is_ca: bool,
    pub not_before: i64,
    pub not_after: i64,
}

impl Certificate {
    /// Whole days; negative once it has expired.
    pub fn days_left(&self, now: i64) -> i64 {
        (self.not_after - now).div_euclid(DAY)
    }
}

/// At most one finding for each of: not valid yet, expired, about to expire.
pub fn findings(certificates: &[Certificate], now: i64) -> Vec<Finding> {
    let select = |test: &dyn Fn(&Certificate) -> bool| certificates.iter().filter(|it| test(it)).collect::<Vec<_>>();
    let early = select(&|it| it.not_before > now + CLOCK_SLACK);
    let expired = select(&|it| it.days_left(now) < 0);
    let expiring = select(&|it| (0..RENEWAL_DAYS).contains(&it.days_left(now)));

    let mut findings = Vec::new();
    if !early.is_empty() {
        let starts = |it: &&Certificate| format!("{}: valid only in {} s", it.path.display(), it.not_before - now);
        let finding = faults::HOST_CLOCK.error("the node's clock is before the start of its certificates");
        findings.push(finding.evidence_lines(early.iter().take(3).map(starts)));
    }
    if !expired.is_empty() {
        findings.push(about(faults::CERT_EXPIRED.error("certificates have expired"), &expired, now));
    }
    if let Some(days) = expiring.iter().map(|it| it.days_left(now)).min() {
        findings.push(about(
            faults::CERT_EXPIRED.warning(format!("certificates expire in {days} days")),
            &expiring,
            now,
        ));
    }
    findings
}

fn about(finding: Finding, certificates: &[&Certificate], now: i64) -> Finding {
    let finding = finding.evidence_lines(certificates.iter().map(|it| match it.days_left(now) {
        days @ 0.. => format!("{}: {days} days left", it.path.display()),
        _ => format!("{}: expired {} days ago", it.path.display(), (now - it.not_after) / DAY),
    }));
    match certificates.iter().any(|it| it.is_ca) {
        true => finding.remedy("A restart renews no CA: replace it with `rke2 certificate rotate-ca`, then restart."),
        false => finding,
    }
}

#[cfg(test)]
mod tests {
    use finding::Severity;

    use super::*;

    fn judge(first_day: i64, last_day: i64) -> Vec<(&'static str, Severity)> {
        let (not_before, not_after) = (first_day * DAY, last_day * DAY);
        let certificate =
            Certificate { path: "a.crt".into(), subject: "a".into(), is_ca: false, not_before, not_after };
        findings(&[certificate], 0).iter().map(|finding| (finding.id, finding.severity)).collect()
    }

    #[test]
    fn judges_a_lifetime() {
        assert_eq!(judge(0, 120), []);
        assert_eq!(judge(-9, 119), [("cert.expired", Severity::Warning)]);
        assert_eq!(judge(-9, -1), [("cert.expired", Severity::Error)]);
        assert_eq!(judge(1, 365), [("host.clock", Severity::Error)]);
    }
}
