//! Writes block YAML in which text stays text, whichever YAML version reads it.

use serde_json::Value as Json;

use super::Meaning;

pub fn render(value: &Json) -> String {
    lines(value).into_iter().map(|line| line + "\n").collect()
}

fn lines(value: &Json) -> Vec<String> {
    match value {
        Json::Array(items) if !items.is_empty() => items.iter().flat_map(|item| indented("- ", item)).collect(),
        Json::Object(pairs) if !pairs.is_empty() => pairs.iter().flat_map(|(key, value)| pair(key, value)).collect(),
        Json::String(text) => vec![string(text)],
        other => vec![other.to_string()],
    }
}

fn pair(key: &str, value: &Json) -> Vec<String> {
    let is_block = value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|pairs| !pairs.is_empty());
    if is_block {
        [vec![format!("{}:", string(key))], indented("  ", value)].concat()
    } else {
        indented(&format!("{}: ", string(key)), value)
    }
}

fn indented(first: &str, value: &Json) -> Vec<String> {
    let prefixes = std::iter::once(first).chain(std::iter::repeat("  "));
    prefixes.zip(lines(value)).map(|(prefix, line)| format!("{prefix}{line}")).collect()
}

fn string(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=+".contains(c))
        && Meaning::of(text) == Meaning::Text;
    if is_word { text.to_owned() } else { format!("\"{}\"", text.chars().map(escaped).collect::<String>()) }
}

fn escaped(c: char) -> String {
    match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        // YAML 1.1 takes some of these for line breaks, and refuses the others.
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn quotes_only_what_could_be_misread() {
        let value = json!({"cni": "canal", "mode": "0644", "on": true, "list": ["no", {"a": 1, "b": []}]});
        let expected = "cni: canal\nmode: \"0644\"\n\"on\": true\nlist:\n  - \"no\"\n  - a: 1\n    b: []\n";
        assert_eq!(render(&value), expected);
    }

    fn any_json() -> impl Strategy<Value = Json> {
        let text = || prop_oneof![r"(?s).{0,8}", r"[-0-9.exo_:+ #]{0,6}", "y|No|null|~|<<|\u{85}|\u{2028}|\u{feff}"];
        let leaf = prop_oneof![
            text().prop_map(Json::from),
            any::<i64>().prop_map(Json::from),
            any::<f64>().prop_map(Json::from),
            any::<Option<bool>>().prop_map(Json::from),
        ];
        leaf.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Json::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_value_is_read_back(value in any_json()) {
            let read = crate::yaml::parse(&render(&value)).unwrap();
            prop_assert_eq!(read.map(|node| node.to_json()).unwrap_or_default(), value);
        }
    }
}
