//! Finds the secrets in settings, by the setting's name and by the shape of its value.

use std::ops::Range;

use serde_json::Value as Json;

use crate::token::Token;

/// A name that ends in one of these words holds a secret.
const LAST_WORDS: [&str; 8] = ["auth", "credential", "credentials", "creds", "key", "pass", "psk", "pwd"];

/// So does a name with one of these anywhere in it, unless it ends in one of [`ABOUT_A_SECRET`].
const PARTS: [&str; 7] = ["token", "secret", "password", "passwd", "passphrase", "apikey", "access-key"];

const ABOUT_A_SECRET: [&str; 11] = [
    "config-secret",
    "dir",
    "duration",
    "encryption",
    "expiration",
    "file",
    "name",
    "path",
    "provider",
    "ttl",
    "webhook",
];

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_matches(['-', '+', ' ']).to_ascii_lowercase().replace('_', "-");
    name.rsplit('-').next().is_some_and(|word| LAST_WORDS.contains(&word))
        || PARTS.iter().any(|part| name.contains(part)) && !ABOUT_A_SECRET.iter().any(|end| name.ends_with(end))
}

/// The part of a setting's value that is secret. `name` is a config key, a variable or a field.
pub fn secret_part(name: &str, value: &str) -> Option<Range<usize>> {
    // Labels and taints are public in the cluster, whatever they are called.
    if matches!(value, "" | "true" | "false") || matches!(name, "node-label" | "node-taint") {
        return None;
    }
    if is_secret_name(name) || value.starts_with("K10") && value.contains("::") {
        return Some(0..value.len());
    }
    // Of several secrets in one value, everything from the first to the last is taken.
    let parts = [url_password(name, value), assigned_secret(value)];
    parts.into_iter().flatten().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// People leave `/` and `@` in passwords unescaped, so it runs to the last `@`.
fn url_password(name: &str, value: &str) -> Option<Range<usize>> {
    let name = name.to_ascii_lowercase();
    let may_lack_scheme = name.ends_with("proxy") || name.ends_with("endpoint");
    let start = value.find("://").map(|at| at + 3).or(may_lack_scheme.then_some(0))?;
    let end = value.rfind('@')?;
    let start = start + value.get(start..end)?.find(':').map_or(0, |at| at + 1);
    (start < end).then_some(start..end)
}

/// Finds `name=secret`, as in an `*-arg` or `*-extra-env` item or in a URL's query.
fn assigned_secret(text: &str) -> Option<Range<usize>> {
    let mut name_start = 0;
    // The bound keeps the work linear for a value made of equals signs.
    text.match_indices('=').take(100).find_map(|(at, _)| {
        let name = text.get(name_start..at)?.rsplit([' ', ',', ';', '?', '&']).next()?;
        name_start = at + 1;
        let value = text.get(name_start..).filter(|value| !matches!(*value, "" | "true" | "false"))?;
        let part = if is_secret_name(name) { 0..value.len() } else { url_password(name, value)? };
        Some(name_start + part.start..name_start + part.end)
    })
}

/// Every spelling in which a setting's secret might turn up in a log or a message.
pub fn in_setting(name: &str, value: &str) -> Vec<String> {
    let Some(secret) = secret_part(name, value).and_then(|part| value.get(part)) else { return Vec::new() };
    let password = Token::parse(secret).ok().map(|token| token.secret().to_owned());
    let mut spellings = vec![secret.to_owned()];
    spellings.extend(password.into_iter().chain(percent_decoded(secret)));
    spellings.sort();
    spellings.dedup();
    spellings
}

/// The secrets of a whole document, such as registries.yaml.
pub fn in_document(name: &str, value: &Json) -> Vec<String> {
    match value {
        Json::String(text) => in_setting(name, text),
        Json::Array(items) => items.iter().flat_map(|item| in_document(name, item)).collect(),
        Json::Object(fields) => fields.iter().flat_map(|(name, field)| in_document(name, field)).collect(),
        _ => Vec::new(),
    }
}

pub fn percent_decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.extend(hex::decode(code).ok()?.into_iter().chain(rest.bytes()));
    }
    String::from_utf8(bytes).ok()
}

/// Replaces secrets with numbered labels. One secret keeps its number, so a diff shows a change and nothing more.
#[derive(Default)]
pub struct Masks(Vec<String>);

impl Masks {
    pub fn label(&mut self, secret: &str) -> String {
        let index = self.0.iter().position(|known| known == secret).unwrap_or_else(|| {
            self.0.push(secret.to_owned());
            self.0.len() - 1
        });
        format!("<hidden {}>", index + 1)
    }

    pub fn setting(&mut self, name: &str, value: &str) -> String {
        let mut masked = value.to_owned();
        if let Some((part, secret)) = secret_part(name, value).and_then(|part| Some((part.clone(), value.get(part)?))) {
            masked.replace_range(part, &self.label(secret));
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn masks_the_secret_and_leaves_the_rest() {
        let cases = [
            ("token", "S", "<hidden 1>"),
            ("AWS_ACCESS_KEY_ID", "S", "<hidden 1>"),
            ("datastore-endpoint", "mysql://u:S/@S@tcp(db:3306)/k", "mysql://u:<hidden 1>@tcp(db:3306)/k"),
            ("datastore-endpoint", "postgres://db/k?user=u&password=S", "postgres://db/k?user=u&password=<hidden 1>"),
            ("https_proxy", "u:S@proxy:3128", "u:<hidden 1>@proxy:3128"),
            ("kube-apiserver-arg", "--oidc-client-secret=S=", "--oidc-client-secret=<hidden 1>"),
            ("etcd-extra-env", "HTTP_PROXY=u:S@proxy", "HTTP_PROXY=u:<hidden 1>@proxy"),
            ("server", "https://S@lb:9345", "https://<hidden 1>@lb:9345"),
            ("anything", "K10::server:S", "<hidden 1>"),
        ];
        for (name, value, masked) in cases {
            assert_eq!(Masks::default().setting(name, value), masked);
        }
    }

    #[test]
    fn settings_about_secrets_are_not_secret() {
        let plain = [
            ("token-file", "/etc/token"),
            ("secrets-encryption-provider", "aescbc"),
            ("etcd-s3-config-secret", "s3"),
            ("key_file", "/etc/client.key"),
            ("kube-proxy-image", "registry:5000/proxy:v1@sha256:00"),
            ("kube-apiserver-arg", "enable-bootstrap-token-auth=true"),
            ("kube-apiserver-arg", "service-account-max-token-expiration=24h"),
            ("kubelet-arg", "tls-private-key-file=/etc/kubelet.key"),
            ("node-label", "key=server"),
            ("node-taint", "key=value:NoSchedule"),
        ];
        for (name, value) in plain {
            assert_eq!(secret_part(name, value), None, "{name}: {value}");
        }
    }

    #[test]
    fn knows_a_secret_by_all_its_spellings() {
        assert_eq!(in_setting("token", "K10::server:abc"), ["K10::server:abc", "abc"]);
        assert_eq!(in_setting("HTTP_PROXY", "http://u:a%40b@proxy"), ["a%40b", "a@b"]);
    }

    #[test]
    fn labels_tell_only_whether_two_secrets_are_equal() {
        let mut masks = Masks::default();
        assert_eq!(["a", "b", "a"].map(|secret| masks.label(secret)), ["<hidden 1>", "<hidden 2>", "<hidden 1>"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_password_survives(password in "[:@/=?&%é ]{0,4}S[:@/=?&%é ]{0,4}S") {
            for value in [format!("URL=http://u:{password}@proxy"), format!("db-password={password}")] {
                prop_assert!(!Masks::default().setting("etcd-extra-env", &value).contains('S'));
            }
        }
    }
}
