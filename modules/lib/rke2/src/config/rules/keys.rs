//! Keys and documents that RKE2 skips.

use finding::Finding;

use super::Subject;
use crate::K3S;
use crate::config::spelling::{nearest, shown_key};
use crate::config::{ConfigFile, Entry, flags};
use crate::faults::{CONFIG_DUPLICATE_KEY, CONFIG_SYNTAX, CONFIG_UNKNOWN_KEY, CONFIG_WRONG_ROLE};

fn place(file: &ConfigFile, entry: &Entry) -> String {
    format!("{}:{}: {}", file.path.display(), entry.line, shown_key(&entry.name))
}

pub fn unknown(subject: &Subject) -> Vec<Finding> {
    let entries = subject.files.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry)));
    entries.filter_map(|(file, entry)| Some(skipped(subject, &entry.name)?.evidence(place(file, entry)))).collect()
}

fn skipped(subject: &Subject, name: &str) -> Option<Finding> {
    let Some(flag) = subject.distribution.flag(name) else { return Some(not_a_key(subject, name)) };
    if !flag.is_in(subject.version) {
        let release = subject.version.map_or_else(|| "a current release".to_owned(), ToString::to_string);
        let remedy = if flag.removed.is_some() {
            "Remove it: later releases dropped it."
        } else {
            "Upgrade first, or remove it."
        };
        return Some(CONFIG_UNKNOWN_KEY.warning(format!("{release} has no key {name}, and skips it")).remedy(remedy));
    }
    (!flag.is_read_by(subject.role))
        .then(|| CONFIG_WRONG_ROLE.warning(format!("only servers read {name}; an agent skips it")))
}

fn not_a_key(subject: &Subject, name: &str) -> Finding {
    if name == "<<" {
        return CONFIG_UNKNOWN_KEY.warning("RKE2 loses the keys of a << merge").remedy("Write those keys out.");
    }
    // Working configs often carry keys over from the other distribution, so those are never taken for slips.
    if flags::find(name).is_some() {
        let summary = format!("K3s has no key {}, and skips it", shown_key(name));
        return CONFIG_UNKNOWN_KEY.warning(summary).remedy("Remove it.");
    }
    if K3S.flag(name).is_some() || name.starts_with("flannel-") && subject.distribution.id != K3S.id {
        let summary = format!("{} is a K3s key, which RKE2 skips", shown_key(name));
        return CONFIG_UNKNOWN_KEY.warning(summary).remedy("Remove it.");
    }
    let summary = format!("RKE2 has no key {}, and skips it", shown_key(name));
    let current = subject.distribution.flags().iter().filter(|flag| flag.removed.is_none());
    let Some((meant, is_slip)) = nearest(name, current.map(|flag| flag.key)) else {
        return CONFIG_UNKNOWN_KEY.warning(summary);
    };
    // A slip does no harm if this role would skip the right key too.
    if is_slip && subject.distribution.flag(meant).is_some_and(|flag| flag.is_read_by(subject.role)) {
        CONFIG_UNKNOWN_KEY.error(format!("{summary}; did you mean {meant}?")).remedy(format!("Write {meant}."))
    } else {
        CONFIG_UNKNOWN_KEY.warning(format!("{summary}; the nearest key is {meant}"))
    }
}

pub fn duplicates(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in subject.files {
        let keys: Vec<_> = file.entries.iter().map(|entry| (flags::key_of(&entry.name), entry)).collect();
        for (index, (key, later)) in keys.iter().enumerate().filter(|(_, (_, entry))| !entry.appends) {
            if let Some((_, earlier)) = keys.iter().take(index).rfind(|(earlier, _)| earlier == key) {
                let summary = format!("{} is set twice in {}", shown_key(key), file.path.display());
                findings.push(
                    CONFIG_DUPLICATE_KEY.warning(summary).evidence_lines([place(file, earlier), place(file, later)]),
                );
            }
        }
    }
    findings
}

pub fn later_documents(subject: &Subject) -> Vec<Finding> {
    let ignored = |file: &ConfigFile| {
        let path = file.path.display();
        let finding = CONFIG_SYNTAX.warning(format!("RKE2 reads only the first YAML document of {path}"));
        Some(finding.evidence(format!("{path}:{}", file.ignored_from?)).remedy("Remove the --- line between the keys."))
    };
    subject.files.iter().filter_map(ignored).collect()
}
