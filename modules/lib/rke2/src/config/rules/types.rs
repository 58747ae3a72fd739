//! Values that RKE2 refuses, or reads as something other than what was meant.

use finding::Finding;

use super::{Subject, place};
use crate::config::flags::{self, Flag, Kind};
use crate::config::{Item, Origin};
use crate::faults::{CONFIG_LIST_AS_STRING, CONFIG_OCTAL_MODE, CONFIG_TYPE};
use crate::yaml::{self, Meaning, Node, Value};

/// Modes that people mean. In decimal, none of them looks like a mode that anyone would want.
const USUAL_MODES: [u32; 15] =
    [0o400, 0o440, 0o444, 0o600, 0o604, 0o640, 0o644, 0o660, 0o664, 0o666, 0o700, 0o750, 0o755, 0o770, 0o777];

pub fn counted<'a>(flag: &Flag, items: &'a [Item]) -> &'a [Item] {
    if flag.kind == Kind::List { items } else { items.last().map_or(&[], std::slice::from_ref) }
}

pub fn is_garbled(flag: &Flag, item: &Item) -> bool {
    misread(flag, item).is_some_and(|finding| finding.is_error())
}

pub fn misread_values(subject: &Subject) -> Vec<Finding> {
    let items =
        subject.config.flags().flat_map(|(flag, items)| counted(flag, items).iter().map(move |item| (flag, item)));
    let known = items.filter(|(flag, _)| flag.is_in(subject.version));
    known.filter_map(|(flag, item)| Some(misread(flag, item)?.evidence(place(flag.key, item)))).collect()
}

pub fn lists_for_single_values(subject: &Subject) -> Vec<Finding> {
    let overfull = |(flag, items): (&Flag, &[Item])| {
        let in_files = || items.iter().filter(|item| matches!(item.origin, Origin::File(..)));
        let last = in_files().next_back().filter(|_| flag.kind != Kind::List)?;
        let lost = in_files().find(|item| item.text != last.text)?;
        let finding = CONFIG_TYPE.warning(format!("{} takes one value, so only the last one counts", flag.key));
        Some(finding.evidence_lines([lost, last].map(|item| place(flag.key, item))).remedy("Give it one value."))
    };
    subject.config.flags().filter_map(overfull).collect()
}

fn misread(flag: &Flag, item: &Item) -> Option<Finding> {
    let key = flag.key;
    let refused = |wanted: &str| {
        CONFIG_TYPE
            .error(format!("{key} takes {wanted}; RKE2 exits on this value"))
            .remedy(format!("Give it {wanted}."))
    };
    item.node.as_ref().and_then(|node| collection(key, node)).or_else(|| match flag.kind {
        Kind::Bool => flags::parse_bool(&item.text).is_none().then(|| refused("true or false")),
        Kind::Int => yaml::go_int(&item.text.replace('_', "")).is_none().then(|| refused("a whole number")),
        Kind::Duration => (!is_duration(&item.text)).then(|| refused("a duration with a unit, such as 5m")),
        Kind::String if key == "write-kubeconfig-mode" => mode(item),
        Kind::String => not_text(key, item),
        Kind::List => run_together(key, item).or_else(|| empty_item(key, item)).or_else(|| not_text(key, item)),
    })
}

fn collection(key: &str, node: &Node) -> Option<Finding> {
    match &node.value {
        Value::Map(_) => Some(
            CONFIG_TYPE
                .error(format!("{key} holds a mapping, which RKE2 turns into junk like [{{name value}}]"))
                .remedy("Write name=value in place of name: value, or quote the whole item."),
        ),
        Value::List(items) if items.len() > 1 => Some(
            CONFIG_TYPE
                .error(format!("{key} has a list inside its list, of which RKE2 keeps only the first item"))
                .remedy("Make it one flat list."),
        ),
        Value::List(items) => collection(key, items.first()?),
        Value::Scalar(_) => None,
    }
}

/// An unquoted word that YAML takes for a number or a boolean, or one that only looks quoted.
fn not_text(key: &str, item: &Item) -> Option<Finding> {
    let scalar = item.node.as_ref()?.scalar()?;
    let read_as = match scalar.meaning {
        Meaning::Text if scalar.plain && scalar.text.starts_with(['“', '„', '‘']) => {
            let finding =
                CONFIG_TYPE.warning(format!("{key} has curly quotes, which RKE2 takes for part of the value"));
            return Some(finding.remedy("Type straight quotes."));
        }
        Meaning::Null | Meaning::Text => return None,
        Meaning::Bool(_) => "a boolean",
        Meaning::Int(_) | Meaning::Float(_) => "a number",
    };
    let is_token = matches!(key, "token" | "agent-token");
    let finding = if scalar.text != item.text {
        CONFIG_TYPE.error(format!("{key} is unquoted and reads as {read_as}, so RKE2 gets other text than was written"))
    } else if is_token {
        // It arrives whole, but a playbook's YAML may already have made 83 of 0123.
        CONFIG_TYPE.warning(format!("{key} is unquoted and reads as {read_as}, which YAML tools may respell"))
    } else {
        return None;
    };
    Some(finding.remedy(if is_token {
        "Quote it. If a cluster was already made with it, use the text of server/token in a server's data dir."
    } else {
        "Quote it."
    }))
}

fn mode(item: &Item) -> Option<Finding> {
    let written = item.node.as_ref().map_or(item.text.as_str(), Node::text);
    let applied = u32::from_str_radix(&item.text, 8).ok();
    let as_decimal = item.text.parse::<u32>().ok().filter(|_| !item.text.starts_with('0'));
    let was_octal = |number: &u32| written.starts_with('0') && applied != Some(*number) || USUAL_MODES.contains(number);
    if let Some(meant) = as_decimal.filter(was_octal) {
        let summary = format!(
            "write-kubeconfig-mode reaches RKE2 as {meant}, which is what YAML makes of an unquoted 0{meant:o}"
        );
        return Some(
            CONFIG_OCTAL_MODE
                .error(summary)
                .remedy(format!("Write \"0{meant:o}\" with its quotes, also in a playbook.")),
        );
    }
    let finding = CONFIG_TYPE.error("write-kubeconfig-mode is no octal mode").remedy("Write a mode such as \"0640\".");
    (!item.text.is_empty() && applied.is_none_or(|mode| mode > 0o7777)).then_some(finding)
}

/// YAML folds the lines `-a` and `-b` into the one string `-a -b`.
fn run_together(key: &str, item: &Item) -> Option<Finding> {
    let text = &item.node.as_ref()?.scalar().filter(|scalar| scalar.plain)?.text;
    let later_items = || text.split(" -").skip(1);
    let is_list = if key.ends_with("-arg") || key.ends_with("-extra-env") {
        // An argument may start with dashes, and any value may hold some.
        text.starts_with('-') && (key.ends_with("-env") || later_items().next().is_some())
            || key.ends_with("-arg") && later_items().any(|item| item.contains('='))
    } else {
        text.starts_with('-') || later_items().next().is_some()
    };
    is_list.then(|| {
        let finding = CONFIG_LIST_AS_STRING
            .error(format!("{key} has dashes that YAML reads as part of one string, not as a list"));
        finding.remedy("Give each item its own line, equally indented, with a space after the dash.")
    })
}

/// A key with nothing after it is one empty item. Most lists shrug that off.
fn empty_item(key: &str, item: &Item) -> Option<Finding> {
    let is_parsed = key.ends_with("-arg") && key != "etcd-arg"
        || matches!(key, "cluster-cidr" | "cluster-dns" | "node-external-ip" | "node-ip" | "service-cidr");
    (is_parsed && item.text.is_empty()).then(|| {
        let finding = CONFIG_TYPE.warning(format!("{key} has an empty item, which RKE2 passes on and may fail on"));
        finding.remedy("Remove the item or the key, or write [] for an empty list.")
    })
}

/// Go's `time.ParseDuration`.
fn is_duration(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut units = text.split(in_number).filter(|unit| !unit.is_empty());
    let mut numbers = text.split(|c| !in_number(c)).filter(|number| !number.is_empty());
    text == "0"
        || text.starts_with(in_number)
            && !text.ends_with(in_number)
            && units.all(|unit| matches!(unit, "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h"))
            && numbers.all(|number| number.parse::<f64>().is_ok())
}
