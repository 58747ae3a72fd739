//! rustls settings, and its errors in Go's words.

use crate::pki::Identity;
use anyhow::{Context, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, ServerConfig, SignatureScheme,
};
use std::sync::Arc;
use std::time::Duration;

#[expect(deprecated, reason = "the lab needs no post-quantum key exchange, and ring compiles far faster than aws-lc")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    Ok(CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?)
}

fn roots(ca: &str) -> Result<Arc<RootCertStore>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(ca)?);
    Ok(Arc::new(roots))
}

fn private_key(identity: &Identity) -> Result<PrivateKeyDer<'static>> {
    Ok(PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?)
}

/// With no CA it trusts any server, as the first request for `/cacerts` must.
pub fn client(ca: Option<&str>, identity: Option<&Identity>) -> Result<Arc<ClientConfig>> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match ca {
        Some(ca) => builder.with_root_certificates(roots(ca)?),
        None => builder.dangerous().with_custom_certificate_verifier(Arc::new(TrustAny)),
    };
    Ok(Arc::new(match identity {
        Some(identity) => builder.with_client_auth_cert(certificates(&identity.chain)?, private_key(identity)?)?,
        None => builder.with_no_client_auth(),
    }))
}

pub fn server(identity: &Identity, client_ca: &str) -> Result<Arc<ServerConfig>> {
    let clients =
        WebPkiClientVerifier::builder_with_provider(roots(client_ca)?, provider()).allow_unauthenticated().build()?;
    let builder = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients);
    Ok(Arc::new(builder.with_single_cert(certificates(&identity.chain)?, private_key(identity)?)?))
}

/// Passes if the leaf is the CA's, has all the names, and is still valid after `horizon`.
pub fn check_leaf(chain: &str, ca: &str, names: &[String], horizon: Duration) -> Result<()> {
    let leaf = certificates(chain)?.into_iter().next().context("no certificate")?;
    let then = UnixTime::since_unix_epoch(Duration::from_secs(UnixTime::now().as_secs()) + horizon);
    WebPkiClientVerifier::builder_with_provider(roots(ca)?, provider()).build()?.verify_client_cert(
        &leaf,
        &[],
        then,
    )?;
    let verifier = WebPkiServerVerifier::builder_with_provider(roots(ca)?, provider()).build()?;
    // A name that no client could ask for cannot be missing.
    for name in names.iter().filter_map(|name| ServerName::try_from(name.as_str()).ok()) {
        verifier.verify_server_cert(&leaf, &[], &name, &[], then)?;
    }
    Ok(())
}

pub fn describe(error: &Error) -> String {
    let reason = match error {
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { expected, presented }) => {
            let kind = if matches!(expected, ServerName::DnsName(_)) { "DnsName(" } else { "IpAddress(" };
            let names: Vec<_> =
                presented.iter().filter_map(|name| Some(name.strip_prefix(kind)?.trim_matches(['"', ')']))).collect();
            format!("certificate is valid for {}, not {}", names.join(", "), expected.to_str())
        }
        Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "certificate signed by unknown authority".into()
        }
        Error::InvalidMessage(_) => return "http: server gave HTTP response to HTTPS client".into(),
        other => return format!("tls: {other}"),
    };
    format!("tls: failed to verify certificate: x509: {reason}")
}

#[derive(Debug)]
struct TrustAny;

type Signed = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for TrustAny {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
