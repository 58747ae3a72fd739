//! A block-style YAML writer, just enough for the sidecar: a YAML library would add to every executable.

use serde_json::Value;

use super::wrap;

const WIDTH: usize = 120;

/// What YAML 1.1 reads as a boolean or null.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

pub fn write(document: &Value) -> String {
    block(document, 0).unwrap_or_default()
}

/// The lines of a mapping or list that has entries.
fn block(value: &Value, indent: usize) -> Option<String> {
    let line = |lead: String, item| entry(" ".repeat(indent) + &lead, item, indent + 2);
    let lines: String = match value {
        Value::Object(entries) => entries.iter().map(|(key, item)| line(scalar(key) + ":", item)).collect(),
        Value::Array(items) => items.iter().map(|item| line("-".to_owned(), item)).collect(),
        _ => return None,
    };
    (!lines.is_empty()).then_some(lines)
}

fn entry(lead: String, value: &Value, indent: usize) -> String {
    let Value::String(text) = value else {
        return block(value, indent).map_or_else(|| format!("{lead} {value}\n"), |lines| format!("{lead}\n{lines}"));
    };
    let line = format!("{lead} {}\n", scalar(text));
    let fits_a_block = !text.starts_with(char::is_whitespace) && !text.contains(|c: char| c.is_control() && c != '\n');
    if fits_a_block && text.ends_with('\n') && !text.ends_with("\n\n") {
        let indented = |line: &str| format!("{:1$}{line}\n", "", if line.is_empty() { 0 } else { indent });
        format!("{lead} |\n{}", text.lines().map(indented).collect::<String>())
    } else if fits_a_block && line.len() > WIDTH + 1 && text.split_whitespace().eq(text.split(' ')) {
        format!("{lead} >-\n{}", wrap(text, indent, WIDTH))
    } else {
        line
    }
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c == ' ' || (c.is_ascii_graphic() && c != '#'))
        && !text.contains(": ")
        && !text.ends_with([':', ' '])
        && !KEYWORDS.contains(&text.to_ascii_lowercase().as_str());
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quotes_whatever_yaml_would_read_as_something_else() {
        for text in ["", "No", "null", "0644", "1:30", "~", "a: b", "a #b", "a:", "- a", "*a", " a", "a\nb"] {
            assert_eq!(write(&json!({"k": text})), format!("k: {}\n", json!(text)));
        }
    }

    #[test]
    fn nests_and_keeps_lines() {
        let document = json!({"a": {"b": [1, "two"], "c": [], "d": {}}, "e": "- x\n\n  y\n"});
        assert_eq!(write(&document), "a:\n  b:\n    - 1\n    - two\n  c: []\n  d: {}\ne: |\n  - x\n\n    y\n");
    }
}
