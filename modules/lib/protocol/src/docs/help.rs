//! `--help`.

use serde_json::Value;

use super::{describe, paragraphs, wrap};
use crate::module::About;
use crate::spec::{Field, Kind};

const WIDTH: usize = 80;

const FLAGS: &str = "\
Flags:
  --check        change nothing; say what would change
  --diff         show what changes
  --json         print the JSON reply in place of the report
  --ansible-doc  print the documentation for ansible-doc
  --help, --version
";

pub fn help(about: &About, options: &[Field]) -> String {
    let name = about.name;
    let mut sections = vec![wrap(&plain(&format!("{name}: {}", about.summary)), 0, WIDTH)];
    sections.extend(paragraphs(about).iter().map(|paragraph| wrap(&plain(paragraph), 0, WIDTH)));
    sections.push(format!(
        "Usage:\n  {name} [--check] [--diff] [--json] [key=value ...]\n  {name} ARGS_FILE   (JSON in and out; - is stdin)\n"
    ));
    if !options.is_empty() {
        sections.push(format!("Options:\n{}", list(options, about.mutually_exclusive, 2)));
    }
    sections.push(FLAGS.to_owned());
    sections.join("\n")
}

fn list(options: &[Field], exclusive_sets: &[&[&str]], indent: usize) -> String {
    let mut text = String::new();
    for option in options {
        text += &wrap(&format!("{} ({})", option.name, traits(option)), indent, WIDTH);
        text.extend(describe(option, exclusive_sets).iter().map(|line| wrap(&plain(line), indent + 4, WIDTH)));
        text.extend(option.kind.sub_fields().map(|fields| list(fields, &[], indent + 4)));
    }
    text
}

fn traits(option: &Field) -> String {
    let choices: Vec<_> = option.kind.choices().iter().map(|choice| choice.value.as_str()).collect();
    let element = if choices.is_empty() { option.kind.element().name().to_owned() } else { choices.join(" | ") };
    let mut traits = vec![if matches!(option.kind, Kind::List(_)) { format!("list of {element}") } else { element }];
    traits.extend(option.required.then(|| "required".to_owned()));
    traits.extend(option.secret.then(|| "secret".to_owned()));
    let default = option.default.as_ref().map(as_typed).filter(|default| !default.is_empty());
    traits.extend(default.map(|default| format!("default: {default}")));
    traits.join("; ")
}

fn as_typed(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_typed).collect::<Vec<_>>().join(","),
        Value::Object(entries) if entries.is_empty() => String::new(),
        other => other.to_string(),
    }
}

/// Takes off Ansible's markup, as in `C(code)` and `O(option=value)`.
fn plain(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('(') {
        let lead = before.trim_end_matches(char::is_alphanumeric);
        let is_markup = ["B", "C", "E", "I", "M", "O", "RV", "U", "V"].contains(&&before[lead.len()..]);
        match after.split_once(')').filter(|_| is_markup) {
            Some((inner, tail)) => {
                plain.extend([lead, inner]);
                rest = tail;
            }
            None => {
                plain.extend([before, "("]);
                rest = after;
            }
        }
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_off_markup_and_nothing_else() {
        assert_eq!(plain("Set O(a=b) (see C(/x), RV(y)), not NIC(s) or C(z"), "Set a=b (see /x, y), not NIC(s) or C(z");
    }
}
