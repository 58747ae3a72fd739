//! Address ranges, and the address in a URL.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    /// With its host bits cleared.
    network: IpAddr,
    prefix: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let address: IpAddr = address.parse().ok()?;
        Self::around(address, prefix.parse().ok().filter(|_| !prefix.starts_with('+'))?)
    }

    fn around(address: IpAddr, prefix: u32) -> Option<Self> {
        let host_bits = if address.is_ipv4() { 32_u32 } else { 128 }.checked_sub(prefix)?;
        let mask = u128::MAX.checked_shl(host_bits).unwrap_or(0);
        Some(Self { network: with_bits(address, |bits| bits & mask), prefix })
    }

    pub fn is_ipv6(&self) -> bool {
        self.network.is_ipv6()
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        Self::around(address, self.prefix) == Some(*self)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(other.network) || other.contains(self.network)
    }

    pub fn nth(&self, index: u128) -> IpAddr {
        with_bits(self.network, |bits| bits.wrapping_add(index))
    }
}

fn with_bits(address: IpAddr, change: impl Fn(u128) -> u128) -> IpAddr {
    match address {
        IpAddr::V4(v4) => Ipv4Addr::from_bits(change(v4.to_bits().into()) as u32).into(),
        IpAddr::V6(v6) => Ipv6Addr::from_bits(change(v6.to_bits())).into(),
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.network, self.prefix)
    }
}

/// Where an https URL leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: Option<u16>,
}

impl Endpoint {
    /// The error completes the sentence "the URL ...".
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        let url = url.to_lowercase();
        let rest = url.strip_prefix("https://").ok_or("does not start with https://")?;
        let authority = rest.split(['/', '?', '#']).next().and_then(|part| part.rsplit('@').next()).unwrap_or_default();
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => {
                (host, Some(port.parse().ok().filter(|port| *port != 0).ok_or("has no valid port number")?))
            }
            None => (authority, None),
        };
        let is_name = |host: &str| !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) if address.parse::<Ipv6Addr>().is_ok() => address,
            None if is_name(host) => host,
            None if host.contains(':') => return Err("needs brackets around an IPv6 address"),
            _ => return Err("has no valid host name or address"),
        };
        Ok(Self { host: host.to_owned(), port })
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_compare_by_network() {
        let cidr = |text| Cidr::parse(text).unwrap();
        assert_eq!(cidr("10.42.7.1/16").to_string(), "10.42.0.0/16");
        assert!(cidr("10.43.0.0/16").overlaps(&cidr("10.42.0.0/15")));
        assert!(!cidr("10.43.0.0/16").overlaps(&cidr("10.42.0.0/16")));
        assert!(!cidr("::/0").overlaps(&cidr("0.0.0.0/0")));
        assert_eq!(cidr("fd00:43::/112").nth(10).to_string(), "fd00:43::a");
        assert_eq!(["10.0.0.0", "10.0.0.0/33", "10.0.0/8", "010.0.0.0/8", "::/+1"].map(Cidr::parse), [None; 5]);
    }

    #[test]
    fn reads_the_host_and_port() {
        let endpoint = |host: &str, port| Ok(Endpoint { host: host.to_owned(), port });
        assert_eq!(Endpoint::parse("https://u:p@LB.example:9345/"), endpoint("lb.example", Some(9345)));
        assert_eq!(Endpoint::parse("https://[fd00::1]"), endpoint("fd00::1", None));
        for bad in ["lb:9345", "http://lb:9345", "https://:9345", "https://lb:", "https://fd00::1:9345", "https://a b"]
        {
            assert!(Endpoint::parse(bad).is_err(), "{bad}");
        }
    }
}
