//! Names, addresses and plain connections.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::deadline::{Deadline, within};

/// Why a peer gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreachable {
    #[error("the name does not resolve")]
    NotResolved,
    #[error("connection refused")]
    Refused,
    #[error("no route to host")]
    NoRoute,
    #[error("timed out")]
    TimedOut,
    #[error("{0}")]
    Other(String),
}

impl From<io::Error> for Unreachable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused => Self::Refused,
            io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable => Self::NoRoute,
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::TimedOut,
            _ if error.to_string().starts_with("failed to lookup address") => Self::NotResolved,
            _ => Self::Other(error.to_string()),
        }
    }
}

/// Limits name lookups to /etc/hosts and DNS, which glibc has built in and which are all that RKE2 itself uses.
/// Any other source in nsswitch.conf would make a static executable load the node's shared libraries.
pub(crate) fn use_builtin_resolver() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code, reason = "glibc has no safe interface for this")]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, sources: *const libc::c_char) -> libc::c_int;
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: both are static C strings, and `Once` holds back every lookup until the call has returned.
        ONCE.call_once(|| _ = unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) });
    }
}

/// `host` is a name or an address, with or without the brackets of a URL.
pub fn resolve(host: &str, port: u16, limit: Duration) -> Result<Vec<SocketAddr>, Unreachable> {
    use_builtin_resolver();
    let host = host.trim_matches(['[', ']']).to_owned();
    let found = within(limit, move || (host, port).to_socket_addrs());
    Ok(found.and_then(Result::ok).ok_or(Unreachable::NotResolved)?.collect())
}

/// Tries each of the host's addresses, giving each its share of the time.
pub fn connect(host: &str, port: u16, limit: Duration) -> Result<TcpStream, Unreachable> {
    let deadline = Deadline::after(limit);
    let addresses = resolve(host, port, limit)?;
    let mut last = Unreachable::NotResolved;
    for (tried, address) in addresses.iter().enumerate() {
        let share = deadline.remaining().div_f64((addresses.len() - tried) as f64);
        match TcpStream::connect_timeout(address, share.max(Duration::from_millis(1))) {
            Ok(stream) => return Ok(stream),
            Err(error) => last = error.into(),
        }
    }
    Err(last)
}

/// Every address on the node, with its interface. An interface's own address comes before any floating one.
pub fn interface_addresses() -> Option<Vec<(String, IpAddr)>> {
    let interfaces = if_addrs::get_if_addrs().ok()?;
    Some(interfaces.into_iter().map(|interface| (interface.name.clone(), interface.ip())).collect())
}

/// The interfaces that hold a default route, the preferred one first; `None` if the routes cannot be read.
pub fn default_route_interfaces() -> Option<Vec<String>> {
    let root = crate::Root::live();
    let ipv4 = root.read_text("/proc/net/route").ok()??;
    let ipv6 = root.read_text("/proc/net/ipv6_route").ok()?.unwrap_or_default();
    Some(rke2::address::default_route_interfaces(&ipv4, &ipv6))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    const LIMIT: Duration = Duration::from_secs(10);

    #[test]
    fn tells_an_open_port_from_a_closed_one() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(connect("localhost", listener.local_addr().unwrap().port(), LIMIT).is_ok());
        assert_eq!(connect("127.0.0.1", 1, LIMIT).err(), Some(Unreachable::Refused));
    }
}
