//! HTTP addresses that keep their credentials apart, and never show them.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use protocol::Failure;
use rke2::secrets::percent_decoded;
use ureq::http::Uri;

#[derive(Clone)]
pub struct Url {
    pub is_https: bool,
    /// In lower case; an IPv6 address has its brackets.
    host: String,
    port: Option<u16>,
    path: String,
    /// With its `?`, or empty.
    query: String,
    /// `user:password`, decoded.
    credentials: Option<String>,
}

impl Url {
    /// The error does not quote the text, which may hold a password.
    pub fn from_option(option: &str, text: &str) -> Result<Self, Failure> {
        let url = Self::parse(text.trim_start_matches('\u{feff}').trim());
        // An `@` further on may be the end of a password, and then the host is not what it seems.
        url.filter(|url| !url.path.contains('@') && !url.query.contains('@')).ok_or_else(|| {
            Failure::new(format!(
                "{option} is not an address of the form http[s]://[user:password@]host[:port][/path]. \
                 Write / in a password as %2F, and @ in a path as %40."
            ))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let is_https = scheme.eq_ignore_ascii_case("https");
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let uri: Uri = format!("http://{address}{}", target.replace(' ', "%20")).parse().ok()?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        let port = match address.strip_prefix(host)? {
            "" => None,
            port => Some(port.strip_prefix(':')?.parse().ok()?),
        };
        let user = if user.is_empty() || user.contains(':') { user.to_owned() } else { format!("{user}:") };
        (is_https || scheme.eq_ignore_ascii_case("http")).then(|| Self {
            is_https,
            host: host.to_ascii_lowercase(),
            port,
            path: uri.path().to_owned(),
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            credentials: (!user.is_empty()).then(|| percent_decoded(&user).unwrap_or(user)),
        })
    }

    pub fn child(&self, name: &str) -> Self {
        let escape = |byte: u8| match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'-' | b'_' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let name: String = name.bytes().map(escape).collect();
        Self { path: format!("{}/{name}", self.path.trim_end_matches('/')), ..self.clone() }
    }

    /// Where a `Location` header leads. Credentials go along only to the same server.
    pub fn redirected(&self, location: &str) -> Option<Self> {
        let is_absolute = location.split(['/', '?']).next().is_some_and(|first| first.ends_with(':'));
        let next = Self::parse(&match location.as_bytes() {
            _ if is_absolute => location.to_owned(),
            [b'/', b'/', ..] => format!("{}:{location}", self.scheme()),
            [b'/', ..] => format!("{}{location}", self.origin()),
            [b'?', ..] => format!("{self}{location}"),
            _ => format!("{}{}", self.origin(), relative_to(&self.path, location)),
        })?;
        let is_same_port = (next.is_https, next.port()) == (self.is_https, self.port());
        let is_upgrade = (self.port(), next.is_https, next.port()) == (80, true, 443);
        let credentials = self.credentials.clone().filter(|_| next.host == self.host && (is_same_port || is_upgrade));
        Some(Self { credentials, ..next })
    }

    /// Without brackets.
    pub fn host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.is_https { 443 } else { 80 })
    }

    pub fn last_segment(&self) -> &str {
        self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn authorization(&self) -> Option<String> {
        self.credentials.as_ref().map(|credentials| format!("Basic {}", BASE64_STANDARD.encode(credentials)))
    }

    /// For the request alone: a query often holds a signature.
    pub fn with_query(&self) -> String {
        format!("{self}{}", self.query)
    }

    pub fn origin(&self) -> String {
        format!("{}://{}{}", self.scheme(), self.host, self.port.map(|port| format!(":{port}")).unwrap_or_default())
    }

    fn scheme(&self) -> &str {
        if self.is_https { "https" } else { "http" }
    }
}

fn relative_to(path: &str, mut location: &str) -> String {
    let parent = |path| str::rsplit_once(path, '/').map_or("", |(parent, _)| parent);
    let mut folder = parent(path);
    while let Some((dots @ ("." | ".."), rest)) = location.split_once('/') {
        (folder, location) = (if dots == ".." { parent(folder) } else { folder }, rest);
    }
    format!("{folder}/{location}")
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn start() -> Url {
        Url::from_option("url", " https://me:p@ss%2F@Mirror/a/ ").unwrap().child("v1+r").child("f")
    }

    #[test]
    fn a_redirect_takes_credentials_only_to_the_same_server() {
        assert_eq!(start().credentials.unwrap(), "me:p@ss/");
        for (location, expected, has_credentials) in [
            ("g?to=http://x", "https://mirror/a/v1%2Br/g?to=http://x", true),
            ("./../g", "https://mirror/a/g", true),
            ("/g", "https://mirror/g", true),
            ("https://MIRROR:443/g", "https://mirror:443/g", true),
            ("https://mirror:444/g", "https://mirror:444/g", false),
            ("//[::1]/g", "https://[::1]/g", false),
        ] {
            let next = start().redirected(location).unwrap();
            assert_eq!((next.with_query().as_str(), next.credentials.is_some()), (expected, has_credentials));
        }
    }

    #[test]
    fn refuses_what_could_be_misread() {
        for text in ["", "mirror/a", "socks5://proxy", "http://me:12/34@mirror", "http://mirror:99999"] {
            assert!(Url::from_option("url", text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_location_takes_credentials_elsewhere(location in "(https://|http://|/|mirror|other|@|:|\\?|#|\\.\\./|é){0,7}") {
            let next = start().redirected(&location).filter(|next| next.credentials.is_some());
            prop_assert!(next.is_none_or(|next| next.origin() == "https://mirror"));
        }
    }
}
