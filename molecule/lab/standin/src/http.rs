//! A small HTTPS client whose errors read like Go's. It speaks HTTP/1.0, so no answer is ever chunked.

use crate::{system, tls};
use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::*;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde_json::Value;
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

pub const SIZE_LIMIT: u64 = 64 << 20;
const TIMED_OUT: &str = "context deadline exceeded (Client.Timeout exceeded while awaiting headers)";

#[derive(Clone, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn loopback(port: u16) -> Self {
        Self { host: "127.0.0.1".into(), port }
    }

    pub fn from_url(url: &str) -> Result<Self> {
        let rest = url
            .strip_prefix("https://")
            .with_context(|| format!("only https:// URLs are supported, invalid scheme: {url}"))?;
        let authority = rest.split('/').next().unwrap_or_default();
        let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "443"));
        Ok(Self { host: host.into(), port: port.parse().ok().with_context(|| format!("parse {url:?}: invalid port"))? })
    }

    pub fn dial(&self, timeout: Duration) -> Result<TcpStream> {
        let found =
            (self.host.as_str(), self.port).to_socket_addrs().ok().and_then(|mut all| all.find(|one| one.is_ipv4()));
        let target = found.with_context(|| format!("dial tcp: lookup {}: no such host", self.host))?;
        let stream = TcpStream::connect_timeout(&target, timeout).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => anyhow!(TIMED_OUT),
            _ => anyhow!("dial tcp {target}: connect: {}", system::errno(&error)),
        })?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

impl Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

/// The first line of a request or an answer, and its headers by lower-case name.
pub fn read_head(stream: &mut impl BufRead) -> io::Result<(String, HashMap<String, String>)> {
    let mut lines = stream.take(SIZE_LIMIT).lines();
    let first = lines.next().ok_or(ErrorKind::UnexpectedEof)??;
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next().transpose()?.as_deref().and_then(|line| line.split_once(':')) {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    Ok((first, headers))
}

pub struct Answer {
    pub code: u16,
    /// The URL and the status, as in `https://host:9345/cacerts: 401 Unauthorized`.
    pub summary: String,
    pub body: String,
}

impl Answer {
    /// The body of a success. A failure gives the message of its Status object, if it has one.
    pub fn text(self) -> Result<String> {
        if (200..300).contains(&self.code) {
            return Ok(self.body);
        }
        let status: Value = serde_json::from_str(&self.body).unwrap_or_default();
        bail!("{}", status["message"].as_str().unwrap_or(&self.summary))
    }

    pub fn json(self) -> Result<Value> {
        Ok(serde_json::from_str(&self.text()?)?)
    }
}

#[derive(Clone)]
pub struct Client {
    address: Address,
    tls: Arc<ClientConfig>,
    headers: String,
    timeout: Duration,
}

impl Client {
    pub fn new(address: Address, tls: Arc<ClientConfig>) -> Self {
        Self { address, tls, headers: String::new(), timeout: Duration::from_secs(10) }
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self.clone() }
    }

    pub fn login(&self, user: &str, password: &str) -> Self {
        self.header("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    }

    pub fn timeout(&self, seconds: u64) -> Self {
        Self { timeout: Duration::from_secs(seconds), ..self.clone() }
    }

    pub fn get(&self, path: &str) -> Result<Answer> {
        self.exchange("Get", path, "")
    }

    /// `method` is spelt as in Go's errors: `Post`, `Patch`.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Answer> {
        let kind = if method == "Patch" { "application/strategic-merge-patch+json" } else { "application/json" };
        self.header("Content-Type", kind).exchange(method, path, &body.to_string())
    }

    fn exchange(&self, method: &str, path: &str, body: &str) -> Result<Answer> {
        let url = format!("https://{}{path}", self.address);
        let attempt = || {
            let socket = self.address.dial(self.timeout)?;
            socket.set_read_timeout(Some(self.timeout))?;
            let ends = format!("{}->{}", socket.local_addr()?, self.address);
            let connection = ClientConnection::new(self.tls.clone(), self.address.host.clone().try_into()?)?;
            let request = format!(
                "{} {path} HTTP/1.0\r\nHost: {}\r\nContent-Length: {}\r\n{}\r\n{body}",
                method.to_uppercase(),
                self.address,
                body.len(),
                self.headers
            );
            let first_line_only = path.contains("watch=true");
            converse(StreamOwned::new(connection, socket), &request, first_line_only)
                .map_err(|error| describe(&error, &ends))
        };
        let (status, body) = attempt().with_context(|| format!("{method} {url:?}"))?;
        let code = status.get(..3).and_then(|code| code.parse().ok()).context("malformed HTTP response")?;
        Ok(Answer { code, summary: format!("{url}: {status}"), body })
    }
}

fn converse(mut stream: impl Read + Write, request: &str, first_line_only: bool) -> io::Result<(String, String)> {
    stream.write_all(request.as_bytes())?;
    let mut stream = BufReader::new(stream.take(SIZE_LIMIT));
    let (first, _) = read_head(&mut stream)?;
    let mut body = Vec::new();
    let read = if first_line_only { stream.read_until(b'\n', &mut body) } else { stream.read_to_end(&mut body) };
    match read {
        // Not every server ends TLS politely.
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
        _ => Ok((first.split_once(' ').unwrap_or_default().1.into(), String::from_utf8_lossy(&body).into())),
    }
}

fn describe(error: &io::Error, ends: &str) -> anyhow::Error {
    if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
        return anyhow!(tls::describe(error));
    }
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => anyhow!(TIMED_OUT),
        ErrorKind::UnexpectedEof => anyhow!("EOF"),
        _ => anyhow!("read tcp {ends}: read: {}", system::errno(error)),
    }
}
