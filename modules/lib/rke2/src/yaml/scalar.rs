//! What a scalar means to go-yaml v2, and how Go prints that meaning.

use serde_json::Value as Json;

#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// As written, without its quotes.
    pub text: String,
    /// Written with no quotes and no tag.
    pub plain: bool,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Null,
    Bool(bool),
    /// Within `i64::MIN..=u64::MAX`.
    Int(i128),
    Float(f64),
    Text,
}

impl Meaning {
    /// The meaning of an unquoted scalar.
    pub fn of(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(text).unwrap_or(Self::Text),
        }
    }
}

fn number(text: &str) -> Option<Meaning> {
    let separates_digits = |at: usize| {
        let is_digit = |at: Option<usize>| at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_digit);
        is_digit(at.checked_sub(1)) && is_digit(Some(at + 1))
    };
    match text.bytes().next()? {
        b'0'..=b'9' | b'+' | b'-' => {}
        b'.' if text.match_indices('_').all(|(at, _)| separates_digits(at)) => {}
        _ => return None,
    }
    let bare = text.replace('_', "");
    let signed_binary = || bare.strip_prefix("0b").and_then(|bits| i64::from_str_radix(bits, 2).ok()).map(i128::from);
    // Rust also reads "+inf" and "-nan", which the test for finite values turns away, as it does an overflow.
    let float = || bare.parse().ok().filter(|float: &f64| float.is_finite()).map(Meaning::Float);
    go_int(&bare).or_else(signed_binary).map(Meaning::Int).or_else(float)
}

/// An integer as Go source spells it: a leading `0` means octal.
pub fn go_int(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, unsigned.get(2..)?),
        [b'0', b'o' | b'O', ..] => (8, unsigned.get(2..)?),
        [b'0', b'b' | b'B', ..] => (2, unsigned.get(2..)?),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let int = if text.starts_with('-') { -size } else { size };
    (unsigned.len() == text.len() || i64::try_from(int).is_ok()).then_some(int)
}

impl Scalar {
    pub(super) fn go_text(&self) -> String {
        match self.meaning {
            Meaning::Null => "<nil>".to_owned(),
            Meaning::Bool(bool) => bool.to_string(),
            Meaning::Int(int) => int.to_string(),
            Meaning::Float(float) => go_float(float),
            Meaning::Text => self.text.clone(),
        }
    }

    pub(super) fn to_json(&self) -> Json {
        match self.meaning {
            Meaning::Null => Json::Null,
            Meaning::Bool(bool) => bool.into(),
            Meaning::Int(int) => serde_json::Number::from_i128(int).map_or(Json::Null, Json::Number),
            Meaning::Float(float) if float.is_finite() => float.into(),
            Meaning::Float(_) | Meaning::Text => self.go_text().into(),
        }
    }
}

/// Go's `%v`: the shortest digits, with an exponent of at least two digits below 1e-4 and from 1e6.
fn go_float(float: f64) -> String {
    if float.is_infinite() {
        return if float > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    match parts {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => float.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(text: &str) -> String {
        Scalar { text: text.to_owned(), plain: true, meaning: Meaning::of(text) }.go_text()
    }

    #[test]
    fn resolves_and_prints_as_go_does() {
        let cases = [
            ("yes", "true"),
            ("OFF", "false"),
            ("0644", "420"),
            ("0o17", "15"),
            ("-0x1F", "-31"),
            ("0b101", "5"),
            ("1_000", "1000"),
            ("1.10", "1.1"),
            ("1e3", "1000"),
            ("089", "89"),
            (".5", "0.5"),
            ("1e6", "1e+06"),
            ("0.00001", "1e-05"),
            ("18446744073709551615", "18446744073709551615"),
            ("123456789012345678901234567890", "1.2345678901234568e+29"),
            ("-.inf", "-Inf"),
        ];
        for (written, expected) in cases {
            assert_eq!(printed(written), expected, "{written}");
        }
    }

    #[test]
    fn leaves_the_rest_as_text() {
        for text in ["1:30", "yEs", "10.0.0.1", "2026-01-02", "1e999", "+inf", "0x", "-", "._5", "0x+1", "5m"] {
            assert_eq!(Meaning::of(text), Meaning::Text, "{text}");
        }
    }
}
