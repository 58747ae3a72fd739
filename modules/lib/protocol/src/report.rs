//! The reply, for a person who runs a module by hand.

use finding::Finding;
use serde_json::Value;

use crate::module::Diff;
use crate::reply::Reply;

pub fn render(reply: &Reply) -> String {
    let mut sections = vec![reply.report.clone().unwrap_or_else(|| results(reply))];
    sections.extend(reply.diffs.iter().map(diff));
    sections.extend(reply.warnings.iter().map(|warning| format!("warning: {warning}")));
    let findings: Vec<_> = reply.findings.iter().flatten().map(Finding::to_string).collect();
    let verdict = match (&reply.failure, reply.changed) {
        (Some(msg), _) => failure(msg, reply),
        (None, true) if reply.check_mode => "Would change; nothing was touched.".to_owned(),
        (None, true) => "Changed.".to_owned(),
        (None, false) => String::new(),
    };
    if reply.findings.is_some() && findings.is_empty() && reply.failure.is_none() {
        sections.push("No findings.".to_owned());
    }
    sections.extend(findings);
    sections.push(verdict);
    let sections: Vec<_> = sections.iter().map(|text| text.trim_end()).filter(|text| !text.is_empty()).collect();
    let report = if sections.is_empty() { "Nothing changed.".to_owned() } else { sections.join("\n\n") };
    // Evidence comes from logs, whose control codes must not drive the terminal.
    report.replace("\r\n", "\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "?") + "\n"
}

/// A message that only spells out findings is not repeated below them.
fn failure(msg: &str, reply: &Reply) -> String {
    let verdict = if reply.changed { "Failed after making changes" } else { "Failed" };
    let spelled_out = |finding: &Finding| msg.starts_with(&format!("{} [", finding.severity));
    if reply.findings.iter().flatten().any(spelled_out) { format!("{verdict}.") } else { format!("{verdict}: {msg}") }
}

fn results(reply: &Reply) -> String {
    let mut rows = Vec::new();
    reply.results.iter().for_each(|(name, value)| flatten(name.clone(), value, &mut rows));
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default().min(60);
    rows.iter().map(|(name, value)| format!("{name:width$}  {value}\n")).collect()
}

fn flatten(name: String, value: &Value, rows: &mut Vec<(String, String)>) {
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            entries.iter().for_each(|(key, item)| flatten(format!("{name}.{key}"), item, rows));
        }
        Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
            items.iter().enumerate().for_each(|(index, item)| flatten(format!("{name}[{index}]"), item, rows));
        }
        Value::Array(items) if !items.is_empty() => {
            rows.push((name, items.iter().map(scalar).collect::<Vec<_>>().join(", ")));
        }
        _ => rows.push((name, scalar(value))),
    }
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(_) | Value::Object(_) => "none".to_owned(),
    }
}

/// Shows everything from the first line that differs to the last.
fn diff(Diff { subject, before, after }: &Diff) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let (before, after) = (&before[head..], &after[head..]);
    let tail = before.iter().rev().zip(after.iter().rev()).take_while(|(old, new)| old == new).count();
    let signed = |sign: char, lines: &[&str]| -> String {
        lines[..lines.len() - tail].iter().map(|line| format!("{sign} {line}\n")).collect()
    };
    format!("--- {subject}\n{}{}", signed('-', before), signed('+', after))
}
