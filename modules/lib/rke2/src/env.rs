//! Environment files, read as systemd reads them and written so that it reads back exactly what was given.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

pub type Environment = BTreeMap<String, String>;

/// Later assignments win. Lines that systemd would skip, such as `export A=b`, are skipped.
pub fn parse(text: &str) -> Environment {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut chars = text.chars().peekable();
    let mut environment = Environment::new();
    while chars.peek().is_some() {
        let name: String = std::iter::from_fn(|| chars.next_if(|c| !matches!(c, '=' | '\n'))).collect();
        let name = name.trim();
        if name.starts_with(['#', ';']) {
            chars.find(|c| *c == '\n');
        } else if chars.next() == Some('=') {
            let value = value(&mut chars);
            if is_name(name) {
                environment.insert(name.to_owned(), value);
            }
        }
    }
    environment
}

/// Quotes count only at the start of a value or after another quoted part.
fn value(chars: &mut Peekable<Chars<'_>>) -> String {
    let mut value = String::new();
    loop {
        while chars.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
        match chars.next_if(|c| matches!(c, '"' | '\'')) {
            Some('\'') => value.extend(chars.by_ref().take_while(|c| *c != '\'')),
            Some(_) => double_quoted(chars, &mut value),
            None => break,
        }
    }
    let mut kept = value.len();
    while let Some(c) = chars.next().filter(|c| *c != '\n') {
        match c {
            '\\' => value.extend(chars.next().filter(|c| *c != '\n')),
            _ => value.push(c),
        }
        if !matches!(c, ' ' | '\t') {
            kept = value.len();
        }
    }
    value.truncate(kept);
    value
}

fn double_quoted(chars: &mut Peekable<Chars<'_>>, value: &mut String) {
    while let Some(c) = chars.next().filter(|c| *c != '"') {
        match (c, chars.peek()) {
            ('\\', Some('"' | '\\' | '`' | '$' | '\n')) => value.extend(chars.next().filter(|c| *c != '\n')),
            _ => value.push(c),
        }
    }
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// One line per variable. The names must pass [`is_name`].
pub fn render(environment: &Environment) -> String {
    let line = |(name, value): (&String, &String)| {
        let escaped = ['\\', '"', '`', '$'].iter().fold(value.clone(), |text, c| text.replace(*c, &format!("\\{c}")));
        format!("{name}=\"{escaped}\"\n")
    };
    environment.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_as_systemd_does() {
        let text = "\u{feff}A=1\r\n# B=2\n; B=3\n  C = two words  \nD='it is' \"so\"\nE=a\\\nb\nexport F=1\nG=\nH=a\"b\"\nA=last";
        let expected = [("A", "last"), ("C", "two words"), ("D", "it isso"), ("E", "ab"), ("G", ""), ("H", "a\"b\"")];
        assert_eq!(parse(text), expected.map(|(name, value)| (name.into(), value.into())).into());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_stays_text(environment in prop::collection::btree_map("[A-Z_]{1,4}", r#"[a-c é"'\\$`#=\n]{0,9}"#, 0..4)) {
            prop_assert_eq!(parse(&render(&environment)), environment);
        }
    }
}
