//! Numbers read as Python reads them.

use std::borrow::Cow;

use serde_json::Value;

/// `json.loads`. An integer beyond 64 bits becomes text: as a float, an all-digit token would silently lose digits.
pub fn load_json(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&quote_huge_integers(json))
}

fn quote_huge_integers(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    let (mut in_string, mut escaped, mut word_start) = (false, false, 0);
    for (at, byte) in json.bytes().enumerate() {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
        } else if b"\"[]{},: \t\r\n".contains(&byte) {
            in_string = byte == b'"';
            let word = &json[word_start..at];
            if is_huge_integer(word) {
                quoted.extend([&json[copied..word_start], "\"", word, "\""]);
                copied = at;
            }
        } else {
            continue;
        }
        word_start = at + 1;
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

fn is_huge_integer(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word);
    digits.len() > 18 && is_digits(digits) && word.parse::<i64>().is_err() && word.parse::<u64>().is_err()
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `Decimal(text)`, if that is a whole number. One too large for the result is clamped.
pub fn parse_whole_decimal(text: &str) -> Option<i128> {
    let text = super::strip(text).replace('_', "");
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent: i64 = exponent.parse().ok()?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !is_digits(&digits) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = exponent.saturating_add(whole.len() as i64 - significant.len() as i64);
    let scale = 10_i128.saturating_pow(u32::try_from(zeros.min(40)).ok()?);
    Some(sign * significant.parse().unwrap_or(i128::MAX).saturating_mul(scale))
}

/// `float(text)`, without the infinities and NaN that JSON cannot carry.
pub fn parse_finite_float(text: &str) -> Option<f64> {
    let text = text.trim();
    let is_digit = |c: char| c.is_ascii_digit();
    let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let number: f64 = text.replace('_', "").parse().ok()?;
    (number.is_finite() && text.match_indices('_').all(between_digits)).then_some(number)
}
