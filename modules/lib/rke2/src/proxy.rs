//! Which HTTPS connections a unit's environment sends through a proxy, decided as Go decides it.

use std::net::IpAddr;

use crate::config::network::Cidr;
use crate::env::Environment;

/// It has no `Debug`, as its URL may hold a password.
#[derive(Clone)]
pub struct Proxy {
    url: String,
    exempt: Vec<String>,
}

impl Proxy {
    /// `HTTP_PROXY` alone does not count: everything in a cluster is HTTPS.
    pub fn from_environment(environment: &Environment) -> Option<Self> {
        let variable = |name: &str| {
            let spellings = [name.to_owned(), name.to_lowercase()];
            spellings.iter().filter_map(|name| environment.get(name)).find(|value| !value.is_empty())
        };
        let url = variable("HTTPS_PROXY")?.trim();
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let entries = variable("NO_PROXY").into_iter().flat_map(|list| list.split(','));
        Some(Self { url, exempt: entries.map(|entry| entry.trim().to_lowercase()).collect() })
    }

    /// Adds entries to `NO_PROXY`.
    pub fn exempt(&mut self, entries: impl IntoIterator<Item = String>) {
        self.exempt.extend(entries);
    }

    /// With its credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The host and port alone, which are safe to show.
    pub fn address(&self) -> &str {
        let rest = self.url.split_once("://").map_or(self.url.as_str(), |(_, rest)| rest);
        rest.rsplit('@').next().unwrap_or_default().trim_end_matches('/')
    }

    /// Whether a connection to this name or address goes through the proxy.
    pub fn carries(&self, host: &str, port: u16) -> bool {
        let host = host.to_lowercase();
        let address = host.parse::<IpAddr>().ok();
        let is_local = host == "localhost" || address.is_some_and(|address| address.is_loopback());
        !is_local && !self.exempt.iter().any(|entry| covers(entry, &host, address, port))
    }
}

fn covers(entry: &str, host: &str, address: Option<IpAddr>, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Some(range) = Cidr::parse(entry) {
        return address.is_some_and(|address| range.contains(address));
    }
    let name = match entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err()) {
        Some((name, only)) if only.is_empty() || only == port.to_string() => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    if address.is_some() || name.is_empty() {
        return name.parse().is_ok_and(|listed: IpAddr| Some(listed) == address);
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(variables: &str) -> Option<Proxy> {
        Proxy::from_environment(&crate::env::parse(variables))
    }

    #[test]
    fn reads_no_proxy_as_go_does() {
        for (no_proxy, host, is_exempt) in [
            ("", "lb.example", false),
            ("", "127.0.0.9", true),
            ("", "localhost", true),
            ("*", "10.0.0.5", true),
            ("a, 10.0.0.0/24 ,", "10.0.0.5", true),
            ("10.0.0.0/24", "10.0.1.5", false),
            ("10.0.0.0/24", "lb.example", false),
            ("10.0.0.*", "10.0.0.5", false),
            (".0.5", "10.0.0.5", false),
            ("10.0.0.5", "10.0.0.5", true),
            ("10.0.0.5:9345", "10.0.0.5", true),
            ("10.0.0.5:6443", "10.0.0.5", false),
            ("fd00::5", "fd00:0::5", true),
            ("[fd00::5]:9345", "fd00::5", true),
            ("fd00::/8", "fd00::5", true),
            ("Example", "lb.EXAMPLE", true),
            ("example", "example", true),
            ("ample", "lb.example", false),
            (".example", "example", false),
            ("*.example", "lb.example", true),
            ("a lb.example", "lb.example", false),
        ] {
            let proxy = proxy(&format!("HTTPS_PROXY=p:3128\nNO_PROXY={no_proxy}")).unwrap();
            assert_eq!(!proxy.carries(host, 9345), is_exempt, "{no_proxy} for {host}");
        }
    }

    #[test]
    fn only_the_https_variables_count_and_upper_case_wins() {
        assert!(proxy("HTTP_PROXY=p:1\nCONTAINERD_HTTPS_PROXY=p:1\nHTTPS_PROXY=").is_none());
        assert_eq!(proxy("https_proxy=low:1").unwrap().url(), "http://low:1");
        assert_eq!(proxy("https_proxy=low:1\nHTTPS_PROXY=http://me:p@ss@up:2/").unwrap().address(), "up:2");
    }
}
