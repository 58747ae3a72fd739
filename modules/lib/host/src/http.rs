//! An HTTP client that trusts only what it is told to, follows no redirect, and ignores the caller's proxy settings.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::CertificateError;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::de::DeserializeOwned;
use ureq::config::Config;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use crate::net::{Unreachable, use_builtin_resolver};

/// The most that is read of one answer. Lists from the API come in pages well below it.
const BODY_LIMIT: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    #[error("{0}")]
    WrongName(String),
    #[error("its certificate has expired")]
    Expired,
    #[error("its certificate is not valid yet")]
    NotYetValid,
    #[error("its certificate is not signed by the expected CA")]
    Untrusted,
    #[error("{0}")]
    Other(String),
}

#[derive(Clone, Default)]
pub struct Options {
    /// The CA certificates to trust, as PEM. With none the server is not verified, so send it no secret.
    pub ca: Option<Vec<u8>>,
    /// A client certificate and its key, as PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub proxy: Option<String>,
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
}

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    authorization: Option<String>,
}

pub struct Response {
    pub status: u16,
    /// The `Date` header: the server's clock.
    pub date: Option<String>,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(options: Options) -> Result<Self, Failure> {
        use_builtin_resolver();
        let provider = crypto_provider();
        let identity = options.identity.map(|(chain, key)| client_cert(&chain, &key, &provider)).transpose()?;
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .disable_verification(options.ca.is_none())
            .root_certs(RootCerts::new_with_certs(&certificates(&options.ca.unwrap_or_default())))
            .client_cert(identity);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(options.proxy.as_deref().map(ureq::Proxy::new).transpose()?)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("drover/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: config.build().into(), authorization: options.authorization })
    }

    /// Connects to these addresses, whatever host a URL names. The certificate is still held to the URL's.
    #[must_use]
    pub fn dialing(self, addresses: Vec<SocketAddr>) -> Self {
        let agent = ureq::Agent::with_parts(self.agent.config().clone(), DefaultConnector::new(), Fixed(addresses));
        Self { agent, ..self }
    }

    pub fn get(&self, url: &str, limit: Duration) -> Result<Response, Failure> {
        self.send("GET", url, None, limit)
    }

    /// `content` is the body's media type and the body.
    pub fn send(
        &self,
        method: &str,
        url: &str,
        content: Option<(&str, &[u8])>,
        limit: Duration,
    ) -> Result<Response, Failure> {
        let mut request = ureq::http::Request::builder().method(method).uri(url);
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let mut response = match content {
            Some((media_type, body)) => self.run(request.header("Content-Type", media_type).body(body), limit),
            None => self.run(request.body(()), limit),
        }?;
        Ok(Response {
            status: response.status().as_u16(),
            date: response.headers().get("Date").and_then(|date| date.to_str().ok()).map(str::to_owned),
            body: response.body_mut().with_config().limit(BODY_LIMIT).read_to_vec()?,
        })
    }

    /// Starts a GET whose body the caller reads, from byte `offset` on if the server can do that. It fails after
    /// `silence` without a byte, or after `limit` in all.
    pub fn stream(
        &self,
        url: &str,
        offset: u64,
        silence: Duration,
        limit: Duration,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let mut request = self.agent.get(url);
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        let silence = Some(silence);
        let config = request.config().timeout_global(Some(limit)).timeout_resolve(silence).timeout_connect(silence);
        config.timeout_per_read(silence).timeout_per_write(silence).build().call()
    }

    fn run(
        &self,
        request: ureq::http::Result<ureq::http::Request<impl ureq::AsSendBody>>,
        limit: Duration,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request?).timeout_global(Some(limit)).build())
    }
}

#[derive(Debug)]
struct Fixed(Vec<SocketAddr>);

impl Resolver for Fixed {
    fn resolve(&self, _: &ureq::http::Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut resolved = self.empty();
        // The list has a fixed size.
        self.0.iter().take(16).for_each(|address| resolved.push(*address));
        Ok(resolved)
    }
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The error never quotes the body, which may hold secrets.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|_| Failure::Other("its answer is not the expected JSON".into()))
    }

    /// The status and, in one short line, the reason that the server gave.
    pub fn complaint(&self) -> String {
        let text = String::from_utf8_lossy(&self.body);
        let status: Option<serde_json::Value> = self.json().ok();
        let message = status.as_ref().and_then(|status| status["message"].as_str());
        // A failed /readyz lists every check, and marks the failing ones.
        let line = || text.lines().find(|line| line.starts_with("[-]")).or(text.lines().next());
        let reason: String = message.or_else(line).unwrap_or_default().chars().take(300).collect();
        format!("HTTP {} {reason}", self.status).trim_end().to_owned()
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative adds 1.3 MB to every upload")]
pub fn crypto_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().map(|der| Certificate::from_der(&der).to_owned()).collect()
}

/// Checks the pair first, as ureq panics on one that does not match. RKE2 rewrites the two files one after the other.
fn client_cert(chain: &[u8], key: &[u8], provider: &rustls::crypto::CryptoProvider) -> Result<ClientCert, Failure> {
    let unusable = |why: &dyn std::fmt::Display| Failure::Other(format!("the client certificate is unusable: {why}"));
    let der_key = PrivateKeyDer::from_pem_slice(key).map_err(|_| unusable(&"its key is not PEM"))?;
    let der_chain = CertificateDer::pem_slice_iter(chain).flatten().collect();
    rustls::sign::CertifiedKey::from_der(der_chain, der_key, provider).map_err(|error| unusable(&error))?;
    Ok(ClientCert::new_with_certs(&certificates(chain), PrivateKey::from_pem(key)?))
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(ureq::Timeout::Resolve) | ureq::Error::HostNotFound => Unreachable::NotResolved.into(),
            ureq::Error::Timeout(_) => Unreachable::TimedOut.into(),
            ureq::Error::ConnectionFailed => Unreachable::Refused.into(),
            ureq::Error::Rustls(tls) => Self::from(&tls),
            ureq::Error::Io(io) => match io.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
                Some(tls) => Self::from(tls),
                None => Unreachable::from(io).into(),
            },
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<&rustls::Error> for Failure {
    fn from(error: &rustls::Error) -> Self {
        use CertificateError::*;
        match error {
            rustls::Error::InvalidCertificate(why) => match why {
                NotValidForName | NotValidForNameContext { .. } => Self::WrongName(why.to_string()),
                Expired | ExpiredContext { .. } => Self::Expired,
                NotValidYet | NotValidYetContext { .. } => Self::NotYetValid,
                UnknownIssuer | BadSignature => Self::Untrusted,
                _ => Self::Other(error.to_string()),
            },
            _ => Self::Other(format!("TLS failed: {error}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn gives_up_on_a_server_that_accepts_and_never_answers() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = Client::new(Options::default()).unwrap();
        for scheme in ["http", "https"] {
            let url = format!("{scheme}://{}/ping", listener.local_addr().unwrap());
            assert_eq!(client.get(&url, Duration::from_millis(100)).err(), Some(Unreachable::TimedOut.into()));
        }
    }

    #[test]
    fn refuses_a_key_that_is_not_the_certificates() {
        let [one, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["node".into()]).unwrap());
        let client = |key: &rcgen::KeyPair| {
            let identity = Some((one.cert.pem().into(), key.serialize_pem().into()));
            Client::new(Options { identity, ..Options::default() })
        };
        assert!(client(&one.signing_key).is_ok());
        assert!(client(&other.signing_key).err().unwrap().to_string().contains("unusable"));
    }

    #[test]
    fn a_complaint_is_the_servers_own_reason() {
        let complaint = |body: &str| Response { status: 500, date: None, body: body.into() }.complaint();
        assert_eq!(complaint(r#"{"kind":"Status","message":"not authorized"}"#), "HTTP 500 not authorized");
        assert_eq!(complaint("[+]ping ok\n[-]etcd failed\n"), "HTTP 500 [-]etcd failed");
    }
}
