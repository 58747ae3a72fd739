//! Prints docs/findings.md from the table of faults.

use rke2::faults::ALL;

const INTRODUCTION: &str = "\
# Findings

<!-- Generated from modules/lib/rke2/src/faults.rs by `cargo run -q -p rke2 --example findings_page`. -->

A finding is `{id, severity, summary, evidence, remedy}`. One cause has one id in every module, and the option `ignore`
takes ids to waive. The remedies here are the general ones: a finding may give a more exact one.";

fn prefix(id: &str) -> &str {
    id.split_once('.').map_or(id, |(prefix, _)| prefix)
}

fn cell(text: &str) -> String {
    // Outside code, these would be read as Markdown.
    let escape = |part: &str| part.replace('*', "\\*").replace('<', "\\<");
    let parts =
        text.split('`').enumerate().map(|(index, part)| if index % 2 == 0 { escape(part) } else { part.into() });
    parts.collect::<Vec<_>>().join("`").replace('|', "\\|")
}

fn main() {
    println!("{INTRODUCTION}");
    let mut printed = Vec::new();
    for group in ALL.iter().map(|fault| prefix(fault.id)) {
        if printed.contains(&group) {
            continue;
        }
        printed.push(group);
        println!("\n## {group}\n\n| Id | Cause | Remedy |\n|---|---|---|");
        for fault in ALL.iter().filter(|fault| prefix(fault.id) == group) {
            println!("| `{}` | {} | {} |", fault.id, cell(fault.cause), cell(fault.remedy));
        }
    }
}
