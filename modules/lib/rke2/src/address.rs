//! Which address a node goes by, and how addresses are written in URLs.

use std::net::{IpAddr, Ipv6Addr};

/// Reads /proc/net/route and /proc/net/ipv6_route. IPv4 comes first, as in RKE2; then the lowest metric.
pub fn default_route_interfaces(ipv4: &str, ipv6: &str) -> Vec<String> {
    let is_zero = |hex: &str| hex.bytes().all(|digit| digit == b'0');
    let default_route = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [interface, to, _, _, _, _, metric, mask, _, _, _] if is_zero(to) && is_zero(mask) => {
            Some((4, metric.parse().ok()?, interface.to_owned()))
        }
        // The kernel lists its own "unreachable" entry as a default route on lo.
        [to, length, _, _, _, metric, _, _, _, interface] if is_zero(to) && is_zero(length) && interface != "lo" => {
            Some((6, u32::from_str_radix(metric, 16).ok()?, interface.to_owned()))
        }
        _ => None,
    };
    let mut routes: Vec<_> = ipv4.lines().chain(ipv6.lines()).filter_map(default_route).collect();
    routes.sort();
    routes.into_iter().map(|(_, _, interface)| interface).collect()
}

/// Whether another host could reach the node at this address.
pub fn is_routable(address: &IpAddr) -> bool {
    let link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(link_local || address.is_loopback() || address.is_unspecified())
}

/// Orders a node's addresses: those on a default route's interface first, IPv4 before IPv6. Addresses that the
/// cluster's own networking makes are left out, as they come and go and repeat from node to node.
pub fn rank(interfaces: &[(String, IpAddr)], default_routes: &[String]) -> Vec<IpAddr> {
    const OVERLAYS: [&str; 11] =
        ["cali", "cilium", "cni", "docker", "flannel", "kube-ipvs", "lxc", "nodelocaldns", "tunl", "virbr", "vxlan"];
    let mut usable: Vec<_> = interfaces
        .iter()
        .filter(|(name, address)| is_routable(address) && !OVERLAYS.iter().any(|overlay| name.starts_with(overlay)))
        .collect();
    usable.sort_by_key(|(name, address)| {
        (default_routes.iter().position(|route| route == name).unwrap_or(usize::MAX), address.is_ipv6())
    });
    usable.into_iter().map(|(_, address)| *address).collect()
}

/// `https://HOST:PORT`, with brackets around an IPv6 address.
pub fn https_url(host: &str, port: u16) -> String {
    match host.trim() {
        host if host.parse::<Ipv6Addr>().is_ok() => format!("https://[{host}]:{port}"),
        host => format!("https://{host}:{port}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_default_routes_by_family_and_metric() {
        let ipv4 = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n\
                    dummy0\t00000000\t00000000\t0001\t0\t0\t1000\t00000000\t0\t0\t0\n\
                    eth1\t0000000A\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n\
                    eth0\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\t0\t0\t0\n";
        let zero = "0".repeat(32);
        let ipv6 =
            ["lo", "eth2"].map(|name| format!("{zero} 00 {zero} 00 {zero} 00000400 00000001 00000000 3 {name}\n"));
        assert_eq!(default_route_interfaces(ipv4, &ipv6.concat()), ["eth0", "dummy0", "eth2"]);
    }

    #[test]
    fn ranks_addresses_with_or_without_a_default_route() {
        let interfaces = [
            ("lo", "127.0.0.1"),
            ("cni0", "10.42.0.1"),
            ("eth0", "fe80::1"),
            ("eth0", "fd00::1"),
            ("eth0", "10.0.0.1"),
            ("eth1", "10.0.1.1"),
        ]
        .map(|(name, address)| (name.to_owned(), address.parse().unwrap()));
        let ranked = |routes: &[String]| rank(&interfaces, routes).iter().map(IpAddr::to_string).collect::<Vec<_>>();
        assert_eq!(ranked(&[]), ["10.0.0.1", "10.0.1.1", "fd00::1"]);
        assert_eq!(ranked(&["eth1".into()]), ["10.0.1.1", "10.0.0.1", "fd00::1"]);
    }

    #[test]
    fn brackets_ipv6() {
        assert_eq!(https_url("fd00::1", 9345), "https://[fd00::1]:9345");
        assert_eq!(https_url(" lb.internal ", 9345), "https://lb.internal:9345");
    }
}
