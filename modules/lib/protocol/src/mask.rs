//! Keeps secrets out of everything that is shown.

use std::collections::BTreeSet;

use serde_json::Value;

const MASK: &str = "********";
const WHOLE_VALUE_MASK: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

/// A shorter secret, such as `rke2` or `server`, also occurs by chance, in results that a role acts on.
const DISTINCTIVE_LENGTH: usize = 8;

#[derive(Default)]
pub struct Masker {
    distinctive: BTreeSet<String>,
    short: BTreeSet<String>,
}

impl Masker {
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim_start_matches('\u{feff}').trim();
        if secret.is_empty() {
            return;
        }
        let set = if secret.chars().count() < DISTINCTIVE_LENGTH { &mut self.short } else { &mut self.distinctive };
        set.insert(secret.to_owned());
        // Logs and the YAML that we write hold it between double quotes.
        let quoted = Value::from(secret).to_string();
        set.extend(quoted.get(1..quoted.len() - 1).map(str::to_owned));
    }

    /// Masks text that people read.
    pub fn prose(&self, text: &str) -> String {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let words = occurrences(&self.short, text)
            .filter(|&(start, end)| !text[..start].ends_with(in_word) && !text[end..].starts_with(in_word));
        cover(text, occurrences(&self.distinctive, text).chain(words).collect())
    }

    /// Masks results that programs read.
    pub fn data(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.distinctive.contains(text) => *value = WHOLE_VALUE_MASK.into(),
            Value::String(text) => *text = self.data_text(text),
            Value::Number(number) if occurrences(&self.distinctive, &number.to_string()).next().is_some() => {
                *value = WHOLE_VALUE_MASK.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.data(item)),
            Value::Object(entries) => {
                entries.values_mut().for_each(|item| self.data(item));
                if entries.keys().any(|key| occurrences(&self.distinctive, key).next().is_some()) {
                    let unmasked = std::mem::take(entries);
                    entries.extend(unmasked.into_iter().map(|(key, item)| (self.data_text(&key), item)));
                }
            }
            _ => {}
        }
    }

    fn data_text(&self, text: &str) -> String {
        cover(text, occurrences(&self.distinctive, text).collect())
    }
}

fn occurrences(secrets: &BTreeSet<String>, text: &str) -> impl Iterator<Item = (usize, usize)> {
    // `contains` is much quicker than `match_indices`, and most text holds no secret.
    let present = secrets.iter().filter(|secret| text.contains(secret.as_str()));
    present.flat_map(|secret| text.match_indices(secret.as_str())).map(|(start, found)| (start, start + found.len()))
}

/// Overlapping spans share one mask, so that no secret leaves a piece of another showing.
fn cover(text: &str, spans: BTreeSet<(usize, usize)>) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (start, end) in spans {
        if start >= done {
            masked.extend([&text[done..start], MASK]);
        }
        done = done.max(end);
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn masker(secrets: &[&str]) -> Masker {
        let mut masker = Masker::default();
        secrets.iter().for_each(|secret| masker.add(secret));
        masker
    }

    #[test]
    fn leaves_no_piece_of_nested_or_overlapping_secrets() {
        let masker = masker(&["password", "K10abc::server:password", "password-and-more"]);
        assert_eq!(masker.prose("a K10abc::server:password-and-more b"), "a ******** b");
    }

    #[test]
    fn masks_a_short_secret_only_as_a_word_of_prose() {
        let masker = masker(&["rke2", "", " \n"]);
        assert_eq!(masker.prose("token: rke2, in v1+rke2r1"), "token: ********, in v1+rke2r1");
        let mut results = json!({"rke2": "rke2", "binary": "/usr/bin/rke2"});
        masker.data(&mut results);
        assert_eq!(results, json!({"rke2": "rke2", "binary": "/usr/bin/rke2"}));
    }

    #[test]
    fn masks_values_numbers_and_keys() {
        let mut results = json!([{"a 12345678": "12345678"}, 912345678, "x12345678", true, 7]);
        masker(&["12345678\r\n"]).data(&mut results);
        assert_eq!(results, json!([{"a ********": WHOLE_VALUE_MASK}, WHOLE_VALUE_MASK, "x********", true, 7]));
    }

    #[test]
    fn masks_the_quoted_spelling() {
        assert_eq!(masker(&[r#"pa"ss\word"#]).prose(r#"token: "pa\"ss\\word""#), r#"token: "********""#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_distinctive_secret_survives(a in "[aé]{8,10}", b in "[aé]{8,10}", filler in "[aé ]{0,6}") {
            let masked = masker(&[&a, &b]).prose(&[&*filler, &a, &filler, &b, &a].concat());
            prop_assert!(!masked.contains(&a) && !masked.contains(&b), "{}", masked);
        }
    }
}
