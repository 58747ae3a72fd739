//! A supervisor on a loopback address of its own, so that tests can run side by side on RKE2's fixed ports.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use testkit::{Value, json};

pub const SECRET: &str = "planted-server-secret";
pub const BOOTSTRAP_TOKEN: &str = "abcdef.planted012345678";
pub const PORTS: [u16; 4] = [2379, 2380, 6443, 9345];

pub fn unused_address() -> Ipv4Addr {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high | 0x80, low, NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Another server, which accepts connections on these ports until the tests end.
pub fn peer(ports: &[u16]) -> Ipv4Addr {
    let address = unused_address();
    ports.iter().for_each(|port| std::mem::forget(TcpListener::bind((address, *port)).unwrap()));
    address
}

pub fn member(node: &str, address: Ipv4Addr) -> Value {
    let urls = |port| [format!("https://{address}:{port}")];
    json!({"ID": u64::MAX, "name": format!("{node}-0123abcd"), "peerURLs": urls(2380), "clientURLs": urls(2379)})
}

pub struct Cluster {
    pub servers: Vec<Ipv4Addr>,
    /// Besides one for each server.
    pub more_members: Vec<Value>,
    pub agent_secret: &'static str,
    /// In the certificate, besides 127.0.0.1; `None` for the supervisor's address.
    pub name: Option<&'static str>,
    pub valid_years: [i32; 2],
    pub is_signed_by_its_ca: bool,
    pub seconds_ahead: i64,
    pub is_ready: bool,
    /// Answers as the API server does.
    pub is_the_api: bool,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            servers: vec![peer(&PORTS)],
            more_members: Vec::new(),
            agent_secret: SECRET,
            name: None,
            valid_years: [2020, 2999],
            is_signed_by_its_ca: true,
            seconds_ahead: 0,
            is_ready: true,
            is_the_api: false,
        }
    }
}

pub struct Supervisor {
    pub address: Ipv4Addr,
    pub ca: String,
    /// The path and `Authorization` header of each request.
    pub requests: Arc<Mutex<Vec<(String, String)>>>,
}

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "server-ca");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

impl Cluster {
    pub fn start(self) -> Supervisor {
        let (address, ca) = (unused_address(), authority());
        let tls = self.tls(address, &ca);
        let supervisor = Supervisor { address, ca: ca.pem(), requests: Arc::default() };
        let (listener, requests) = (TcpListener::bind((address, 9345)).unwrap(), supervisor.requests.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), socket);
                let Some((path, authorization)) = read_request(&mut stream) else { continue };
                let (status, body) = self.answer(&path, &authorization, &ca.pem());
                requests.lock().unwrap().push((path, authorization));
                let now = jiff::Timestamp::from_second(host::deadline::now().as_secs() as i64 + self.seconds_ahead);
                let date = now.unwrap().strftime("%a, %d %b %Y %H:%M:%S GMT");
                let head = format!("HTTP/1.1 {status} -\r\nDate: {date}\r\nContent-Length: {}", body.len());
                _ = stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n{body}").as_bytes());
            }
        });
        supervisor
    }

    fn tls(&self, address: Ipv4Addr, ca: &CertifiedIssuer<KeyPair>) -> Arc<rustls::ServerConfig> {
        let name = self.name.map_or_else(|| address.to_string(), Into::into);
        let (mut params, key) =
            (CertificateParams::new([name, "127.0.0.1".into()]).unwrap(), KeyPair::generate().unwrap());
        [params.not_before, params.not_after] = self.valid_years.map(|year| date_time_ymd(year, 1, 1));
        let leaf =
            if self.is_signed_by_its_ca { params.signed_by(&key, ca) } else { params.signed_by(&key, &authority()) };
        let builder = rustls::ServerConfig::builder_with_provider(host::http::crypto_provider());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Arc::new(
            builder
                .with_single_cert(vec![leaf.unwrap().der().clone()], key.serialize_der().try_into().unwrap())
                .unwrap(),
        )
    }

    fn answer(&self, path: &str, authorization: &str, ca: &str) -> (u16, String) {
        let basic =
            |user, secret| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(format!("{user}:{secret}")));
        let is_server = authorization == basic("server", SECRET);
        let is_agent =
            [basic("node", self.agent_secret), format!("Bearer {BOOTSTRAP_TOKEN}")].contains(&authorization.into());
        let refusal = |status, message| (status, json!({"kind": "Status", "message": message}).to_string());
        match path {
            _ if self.is_the_api => refusal(401, "Unauthorized"),
            "/cacerts" => (200, ca.to_owned()),
            "/ping" => (200, "pong".to_owned()),
            _ if !is_server && !is_agent => refusal(401, "not authorized"),
            _ if is_server != (path == "/db/info") => refusal(403, "forbidden"),
            _ if !self.is_ready => refusal(503, "runtime core not ready"),
            _ => (200, self.document(path).to_string()),
        }
    }

    fn document(&self, path: &str) -> Value {
        let members = self.servers.iter().map(|address| member("other", *address)).chain(self.more_members.clone());
        match path {
            "/db/info" => json!({"members": members.collect::<Vec<_>>()}),
            "/v1-rke2/apiservers" => self.servers.iter().map(|address| format!("{address}:6443")).collect(),
            _ => json!({
                "ClusterIPRanges": [{"IP": "10.42.0.0", "Mask": "//8AAA=="}],
                "ServiceIPRanges": [{"IP": "10.43.0.0", "Mask": "//8AAA=="}],
                "ClusterDNSs": ["10.43.0.10"],
                "ClusterDomain": "cluster.local",
                "DisableCCM": false,
                "EgressSelectorMode": "agent",
                "IPSECPSK": "planted-psk",
            }),
        }
    }
}

/// The target and the `Authorization` header.
fn read_request(stream: impl Read) -> Option<(String, String)> {
    let head: Vec<_> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let authorization = headers.filter(|(name, _)| name.eq_ignore_ascii_case("authorization")).map(|(_, value)| value);
    Some((head.first()?.split(' ').nth(1)?.to_owned(), authorization.collect()))
}

impl Supervisor {
    pub fn url(&self) -> String {
        format!("https://{}:9345", self.address)
    }

    pub fn full_token(&self) -> String {
        format!("K10{}::server:{SECRET}", rke2::token::ca_hash(self.ca.as_bytes()))
    }

    pub fn saw_a_secret(&self) -> bool {
        self.requests.lock().unwrap().iter().any(|(_, authorization)| !authorization.is_empty())
    }

    /// Starts a proxy that leads here whatever it is asked for, and returns its address.
    pub fn proxy(&self) -> String {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), (self.address, 9345));
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                read_request(&client).unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                let server = TcpStream::connect(target).unwrap();
                for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || io::copy(&mut from, &mut to));
                }
            }
        });
        address
    }
}
