//! What a misspelt name was meant to be, and how much of the user's text a message may show.

use crate::secrets::Masks;

const MAX_SHOWN: usize = 80;

/// The most similar known name, if any is similar, and whether `name` is so close that it must be a slip.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<(&'a str, bool)> {
    let letters =
        |name: &str| name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(MAX_SHOWN).collect();
    let typed: String = letters(name);
    let distances = known.map(|known| (strsim::osa_distance(&typed, &letters(known)), known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    let slips = match typed.len() {
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    (distance <= typed.len() / 2).then_some((nearest, distance <= slips))
}

/// A missing space or a stray indent can pull a secret into a key, so this stops at the first odd character.
pub fn shown_key(key: &str) -> String {
    shortened(key, |c| !c.is_alphanumeric() && !"-_.*<+".contains(c))
}

/// A value up to its first space, which is where a swallowed next line would start.
pub fn shown_value(key: &str, value: &str) -> String {
    let word = shortened(value, char::is_whitespace);
    let is_secret = crate::secrets::secret_part(key, value).is_some();
    format!("'{}'", if is_secret { Masks::default().label(value) } else { word })
}

fn shortened(text: &str, stops: impl Fn(char) -> bool) -> String {
    let start: String = text.chars().take_while(|c| !stops(*c)).take(MAX_SHOWN).collect();
    if start.len() < text.len() { start + "..." } else { start }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_slip_from_a_likeness() {
        let near = |name| nearest(name, ["token", "tls-san", "node-label"].into_iter());
        assert_eq!(["TLS_SAN", "tls-sans"].map(near), [Some(("tls-san", true)); 2]);
        assert_eq!(near("toekn"), Some(("token", true)));
        assert_eq!(near("node-level"), Some(("node-label", false)));
        assert_eq!(near("quux"), None);
    }

    #[test]
    fn shows_no_swallowed_secret() {
        assert_eq!(shown_key("token:hunter2"), "token...");
        assert_eq!(shown_value("cni", "canal token:hunter2"), "'canal...'");
        assert_eq!(shown_value("server", "http://u:hunter2@lb"), "'<hidden 1>'");
    }
}
