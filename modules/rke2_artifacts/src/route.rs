//! The way to a server: which proxy leads there, and which CAs may vouch for it.

use std::env;
use std::io;
use std::path::{Path, PathBuf};

use host::Context;
use host::root::{FILE_LIMIT, open_regular, read_limited};
use rke2::env::Environment;
use rke2::proxy::Proxy;

use crate::url::Url;

/// Debian, Red Hat (two), SUSE, Alpine.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The system's CA certificates and those in `ca_file`, as PEM.
pub fn trusted(ca_file: Option<&Path>) -> host::Result<Vec<u8>> {
    let mut bundles = env::var_os("SSL_CERT_FILE").map(PathBuf::from).into_iter().chain(SYSTEM_BUNDLES.map(Into::into));
    let mut pem = bundles.find_map(|path| read_pem(&path).ok()).unwrap_or_default();
    if let Some(path) = ca_file.filter(|path| !path.as_os_str().is_empty()) {
        pem += &read_pem(path).context("read the ca_file", path)?;
    }
    Ok(pem.into_bytes())
}

fn read_pem(path: &Path) -> io::Result<String> {
    let file = read_limited(open_regular(path)?, FILE_LIMIT)?;
    // PEM is ASCII, so this undoes a BOM and UTF-16 alike.
    let text: String = file.into_iter().filter(|byte| (1..0x80).contains(byte)).map(char::from).collect();
    if !text.contains("-----BEGIN CERTIFICATE-----") {
        return Err(io::Error::other("it holds no certificate in PEM form"));
    }
    Ok(text.lines().flat_map(|line| [line.trim(), "\n"]).collect())
}

/// It has no `Debug`, as a proxy's URL may hold a password.
pub enum Proxies {
    Given(Option<String>),
    FromEnvironment { https: Option<Proxy>, http: Option<Proxy> },
}

impl Proxies {
    pub fn new(option: Option<&str>, environment: &Environment) -> Self {
        match option.unwrap_or_default().trim() {
            "" => {
                // `Proxy` knows only the HTTPS variables, so for plain HTTP the others stand in their place.
                let plain = environment.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("https_proxy"));
                let renamed = |name: &str| name.replace("HTTP_", "HTTPS_").replace("http_", "https_");
                let plain = plain.map(|(name, value)| (renamed(name), value.clone())).collect();
                let (https, http) = (Proxy::from_environment(environment), Proxy::from_environment(&plain));
                Self::FromEnvironment { https, http }
            }
            "none" => Self::Given(None),
            url if url.contains("://") => Self::Given(Some(url.to_owned())),
            address => Self::Given(Some(format!("http://{address}"))),
        }
    }

    /// The URL of the proxy for this request, with its credentials.
    pub fn to(&self, url: &Url) -> Option<&str> {
        match self {
            Self::Given(proxy) => proxy.as_deref(),
            Self::FromEnvironment { https, http } => {
                let proxy = if url.is_https { https } else { http };
                proxy.as_ref().filter(|proxy| proxy.carries(url.host(), url.port())).map(Proxy::url)
            }
        }
    }
}

pub fn proxy_variables() -> Environment {
    let names = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"];
    names.into_iter().filter_map(|name| Some((name.to_owned(), env::var(name).ok()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_gets_its_own_proxy() {
        let environment = rke2::env::parse("HTTPS_PROXY=secure:1\nhttp_proxy=plain:2\nno_proxy=.inside");
        for (option, url, proxy) in [
            (None, "https://outside", Some("http://secure:1")),
            (Some(""), "http://outside", Some("http://plain:2")),
            (None, "https://mirror.inside", None),
            (None, "http://mirror.inside", None),
            (None, "http://[::1]:80", None),
            (Some("none"), "https://outside", None),
            (Some("given:3"), "https://mirror.inside", Some("http://given:3")),
        ] {
            assert_eq!(Proxies::new(option, &environment).to(&Url::from_option("url", url).unwrap()), proxy, "{url}");
        }
    }
}
