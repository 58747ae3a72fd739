//! Puts a sighting into words.

use super::entry::Source;
use super::redact::Redactor;
use super::starts::Sighting;
use crate::faults;

/// Go's words for a failed connection, and ours.
const NETWORK_ERRORS: [(&str, &str); 9] = [
    ("lookup ", "the name is not resolved"),
    ("no such host", "the name is not resolved"),
    ("connection refused", "the connection is refused"),
    ("no route to host", "there is no route to it"),
    ("network is unreachable", "there is no route to it"),
    ("timeout", "the connection timed out"),
    ("timed out", "the connection timed out"),
    ("deadline exceeded", "the connection timed out"),
    ("503 Service Unavailable", "it is not ready"),
];

/// The row's summary, with what the line itself adds. `server` is the join address, if it is known.
pub fn summary(sighting: &Sighting, server: Option<&str>, redactor: &Redactor) -> String {
    let (fault, summary) = (sighting.trouble.fault, sighting.trouble.summary);
    let text = sighting.texts.last().map_or("", String::as_str);
    let detail = match fault {
        faults::JOIN_UNREACHABLE => return unreachable(text, server),
        faults::JOIN_TLS_SAN => word_after(text, ", not ").or(server).map(str::to_owned),
        faults::HOST_PORT_IN_USE | faults::HOST_NODE_IP_NOT_LOCAL => socket_addresses(text).last().map(str::to_owned),
        faults::JOIN_PEER_UNREACHABLE => socket_addresses(text).find(|it| !is_loopback(it)).map(str::to_owned),
        faults::JOIN_CRITICAL_MISMATCH => word_after(text, "mismatched: ").map(str::to_owned),
        faults::CONFIG_NODE_NAME => node_name(text).map(str::to_owned),
        faults::KUBELET_EXITED if sighting.source == Source::Kubelet => {
            Some(redactor.excerpt(text.split_once("err=").map_or(text, |(_, why)| why.trim_matches('"'))))
        }
        _ => None,
    };
    detail.map_or_else(|| summary.to_owned(), |detail| format!("{summary}: {detail}"))
}

fn unreachable(text: &str, server: Option<&str>) -> String {
    // An agent dials through its own balancer, so its lines show that address too.
    let logged = || socket_addresses(text).find(|address| !is_loopback(address));
    let address = server.or_else(logged).unwrap_or("the address in `server`");
    let why = NETWORK_ERRORS.iter().find(|(words, _)| text.contains(words)).map(|(_, why)| *why);
    format!("cannot reach {address}: {}", why.unwrap_or("the connection is closed with no answer"))
}

fn node_name(text: &str) -> Option<&str> {
    let member = || Some(word_after(text, "Adding member ")?.split_once('=')?.0.rsplit_once('-')?.0);
    let quoted = || ["node=\"", "Invalid value: \"", "request ["].iter().find_map(|mark| word_after(text, mark));
    member().or_else(|| quoted().map(|name| name.trim_end_matches(']')))
}

/// The latest wording first, with the count of all.
pub fn evidence(sighting: &Sighting, redactor: &Redactor) -> Vec<String> {
    let counts = std::iter::once(sighting.count).chain(std::iter::repeat(1));
    sighting.texts.iter().rev().zip(counts).map(|(text, count)| quote(sighting.source, text, count, redactor)).collect()
}

pub fn quote(source: Source, text: &str, count: u64, redactor: &Redactor) -> String {
    let repeats = if count > 1 { format!(" ({count} times)") } else { String::new() };
    format!("{}: {}{repeats}", source.name(), redactor.excerpt(text))
}

pub fn word_after<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    text.split_once(mark)?.1.split([' ', '"']).next().filter(|word| !word.is_empty())
}

/// Every `HOST:PORT` in a text, also within URLs and lists.
pub fn socket_addresses(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '"', '/', '>', ',', '=']).filter_map(|word| {
        let word = word.trim_end_matches([':', ']', '-']);
        let word = if word.contains("]:") { word.get(word.rfind('[')?..)? } else { word.trim_start_matches('[') };
        let (host, port) = word.rsplit_once(':')?;
        (port.parse::<u16>().is_ok() && (host.ends_with(']') || !host.contains(':'))).then_some(word)
    })
}

pub fn is_loopback(address: &str) -> bool {
    address.starts_with("127.") || address.starts_with("[::1]")
}
