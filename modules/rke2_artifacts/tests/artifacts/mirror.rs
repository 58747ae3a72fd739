//! A release server and a proxy on loopback, with faults to order.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use sha2::{Digest, Sha256};

pub const OLD: &str = "v1.33.4+rke2r1";
pub const NEW: &str = "v1.34.1+rke2r1";
pub const SUMS: &str = "sha256sum-amd64.txt";
pub const TARBALL: &str = "rke2.linux-amd64.tar.gz";
pub const COMBINED: &str = "rke2-images.linux-amd64.tar.zst";
pub const CORE: &str = "rke2-images-core.linux-amd64.tar.zst";
pub const CILIUM: &str = "rke2-images-cilium.linux-amd64.tar.gz";
/// Where a cut or a stall comes.
pub const BREAK: usize = 1000;

pub enum Fault {
    /// A status, and any headers after it.
    Answer(String),
    Cut,
    Stall,
    IgnoreRange,
    Body(&'static str),
}

pub fn status(code: u16) -> Fault {
    Fault::Answer(format!("{code} Fault"))
}

pub fn redirect(location: &str) -> Fault {
    Fault::Answer(format!("302 Found\r\nLocation: {location}"))
}

pub fn content(version: &str, name: &str) -> String {
    if name != SUMS {
        return format!("{name} of {version}\n").repeat(5000);
    }
    let line = |name| format!("{}  {name}\n", hex::encode(Sha256::digest(content(version, name))));
    [TARBALL, COMBINED, CORE, CILIUM].map(line).concat()
}

#[derive(Default)]
struct State {
    faults: HashMap<String, VecDeque<Fault>>,
    requests: Vec<String>,
}

pub struct Mirror {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mirror {
    pub fn plain() -> Self {
        Self::listen("http", serve)
    }

    /// Also returns the PEM of its CA.
    pub fn secure() -> (Self, String) {
        let mut ca = rcgen::CertificateParams::default();
        ca.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        ca.distinguished_name.push(rcgen::DnType::CommonName, "private CA");
        let ca = rcgen::CertifiedIssuer::self_signed(ca, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let leaf = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &ca).unwrap();
        let config = ServerConfig::builder_with_provider(host::http::crypto_provider());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let config = Arc::new(config.with_single_cert(vec![leaf.der().clone()], key.into()).unwrap());
        let mirror = Self::listen("https", move |stream, state| {
            serve(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), state)
        });
        (mirror, ca.pem())
    }

    /// Tunnels to this one mirror, whatever it is asked for.
    pub fn proxy_to(mirror: &Self) -> Self {
        let target = mirror.address().to_owned();
        Self::listen("http", move |mut client, state| {
            let head = read_head(&mut client)?;
            state.lock().unwrap().requests.push(head);
            let mut server = TcpStream::connect(&target)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server, &mut client).map(drop)
        })
    }

    fn listen(
        scheme: &str,
        handle: impl Fn(TcpStream, &Mutex<State>) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mirror = Self { url: format!("{scheme}://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = mirror.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (handle, state) = (handle.clone(), state.clone());
                thread::spawn(move || handle(stream, &state));
            }
        });
        mirror
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// The next requests for this name meet these faults, one each.
    pub fn fail(&self, name: &str, faults: impl IntoIterator<Item = Fault>) {
        self.state.lock().unwrap().faults.insert(name.to_owned(), faults.into_iter().collect());
    }

    /// The heads, in lower case, of the requests since the last call that mention `text`.
    pub fn take_requests(&self, text: &str) -> Vec<String> {
        let requests = std::mem::take(&mut self.state.lock().unwrap().requests);
        requests.iter().filter(|head| head.contains(text)).map(|head| head.to_lowercase()).collect()
    }
}

fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}

fn serve(mut stream: impl Read + Write, state: &Mutex<State>) -> io::Result<()> {
    let head = read_head(&mut stream)?;
    let (folder, name) = head.split([' ', '?']).nth(1).unwrap().rsplit_once('/').unwrap();
    let fault = {
        let mut state = state.lock().unwrap();
        state.requests.push(head.clone());
        state.faults.get_mut(name).and_then(VecDeque::pop_front)
    };
    let version = [OLD, NEW].into_iter().find(|version| folder == format!("/{}", version.replace('+', "%2B")));
    let file = content(version.unwrap_or_default(), name);
    let range = head.to_lowercase().split_once("range: bytes=").map(|(_, rest)| rest.to_owned());
    let offset = range.map(|range| range.split('-').next().unwrap().parse::<usize>().unwrap());
    let size = file.len();
    let (status, body) = match (&fault, offset) {
        (Some(Fault::Answer(answer)), _) => (answer.clone(), ""),
        (Some(Fault::Body(body)), _) => ("200 OK".into(), *body),
        _ if version.is_none() => ("404 Not Found".into(), ""),
        (Some(Fault::IgnoreRange), _) | (_, None) => ("200 OK".into(), &file[..]),
        (_, Some(offset)) if offset >= size => ("416 Too Far".into(), ""),
        (_, Some(at)) => (format!("206 Part\r\nContent-Range: bytes {at}-{}/{size}", size - 1), &file[at..]),
    };
    let sent = if matches!(fault, Some(Fault::Cut | Fault::Stall)) { &body[..BREAK] } else { body };
    write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{sent}", body.len())?;
    stream.flush()?;
    if matches!(fault, Some(Fault::Stall)) {
        stream.read_exact(&mut [0])?;
    }
    Ok(())
}
