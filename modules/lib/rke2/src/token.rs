//! Join tokens, in their short, full (`K10...`) and bootstrap forms.

use std::fmt;

use base64::Engine;
use sha2::{Digest, Sha256};

#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    ca_hash: Option<String>,
    /// `None` for a bootstrap token, and empty for a short one.
    user: Option<String>,
    secret: String,
}

/// It never quotes the token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    #[error("it is empty")]
    Empty,
    #[error("it starts with K10, but what follows is no CA hash of 64 hex digits")]
    Hash,
    #[error("it starts with K10, but does not end in ::USER:PASSWORD")]
    Credentials,
}

impl Token {
    pub fn parse(text: &str) -> Result<Self, TokenError> {
        let text = text.trim();
        if text.is_empty() {
            return Err(TokenError::Empty);
        }
        let Some(full) = text.strip_prefix("K10") else {
            return Ok(Self { ca_hash: None, user: (!is_bootstrap(text)).then(String::new), secret: text.to_owned() });
        };
        let (hash, credentials) = full.split_once("::").unwrap_or(("", full));
        if !matches!(hash.len(), 0 | 64) || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(TokenError::Hash);
        }
        let (user, secret) = match credentials.split_once(':') {
            Some((user, secret)) if !secret.is_empty() => (Some(user.to_owned()), secret),
            None if is_bootstrap(credentials) => (None, credentials),
            _ => return Err(TokenError::Credentials),
        };
        Ok(Self { ca_hash: (!hash.is_empty()).then(|| hash.to_owned()), user, secret: secret.to_owned() })
    }

    pub fn ca_hash(&self) -> Option<&str> {
        self.ca_hash.as_deref()
    }

    /// The password, or the whole `id.secret` of a bootstrap token.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// Such a token is sent as a bearer token, and joins only agents.
    pub fn is_bootstrap(&self) -> bool {
        self.user.is_none()
    }

    /// Whether it was copied from a server's `agent-token` file.
    pub fn is_for_agents(&self) -> bool {
        self.user.as_deref() == Some("node")
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("ca_hash", &self.ca_hash).finish_non_exhaustive()
    }
}

fn is_bootstrap(text: &str) -> bool {
    let is_part =
        |part: &str, size| part.len() == size && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    text.split_once('.').is_some_and(|(id, secret)| is_part(id, 6) && is_part(secret, 16))
}

/// Whether two tokens hold one secret, whatever their forms.
pub fn same_secret(a: &str, b: &str) -> bool {
    match (Token::parse(a), Token::parse(b)) {
        (Ok(a), Ok(b)) => a.secret == b.secret,
        _ => a == b,
    }
}

/// The hash that a full token carries for this `/cacerts` body: of its bytes if it is one certificate, and of the
/// root's DER if it is a chain.
pub fn ca_hash(pem: &[u8]) -> String {
    let certificates = certificates(pem);
    let root = chain_root(&certificates).filter(|_| certificates.len() > 1);
    hex::encode(Sha256::digest(root.unwrap_or(pem)))
}

fn certificates(pem: &[u8]) -> Vec<Vec<u8>> {
    let decode = |block: &str| {
        let body: String = block.split_once("-----END")?.0.split_whitespace().collect();
        base64::prelude::BASE64_STANDARD.decode(body).ok()
    };
    String::from_utf8_lossy(pem).split("-----BEGIN CERTIFICATE-----").skip(1).filter_map(decode).collect()
}

/// Follows issuer names from the first certificate to one that issued itself. Signatures are left to TLS.
fn chain_root(certificates: &[Vec<u8>]) -> Option<&[u8]> {
    let mut current = certificates.first()?;
    for _ in certificates {
        let (issuer, subject) = issuer_and_subject(current)?;
        if issuer == subject {
            return Some(current);
        }
        current = certificates.iter().find(|der| issuer_and_subject(der).is_some_and(|(_, name)| name == issuer))?;
    }
    None
}

/// Read by hand, so that modules that only hash a CA need no X.509 parser.
fn issuer_and_subject(der: &[u8]) -> Option<(&[u8], &[u8])> {
    const VERSION_TAG: u8 = 0xa0;
    let mut rest = der_element(der_element(der)?.0)?.0;
    let has_version = rest.first() == Some(&VERSION_TAG);
    let fields = std::iter::from_fn(|| {
        let (content, after) = der_element(rest)?;
        rest = after;
        Some(content)
    });
    // The serial number and the algorithm come before the issuer, and the validity before the subject.
    let mut fields = fields.skip(usize::from(has_version) + 2);
    fields.next().zip(fields.nth(1))
}

/// The content of the first DER element, and what follows it.
fn der_element(der: &[u8]) -> Option<(&[u8], &[u8])> {
    match der {
        [_, size @ 0..=0x7f, rest @ ..] => rest.split_at_checked(usize::from(*size)),
        [_, 0x81, size, rest @ ..] => rest.split_at_checked(usize::from(*size)),
        [_, 0x82, high, low, rest @ ..] => rest.split_at_checked(usize::from(u16::from_be_bytes([*high, *low]))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rcgen::{CertificateParams, CertifiedIssuer, DnType, KeyPair};

    use super::*;

    #[test]
    fn tells_the_forms_apart() {
        let hash = "ab".repeat(32);
        let full = Token::parse(&format!("K10{hash}::node:a:b::c\r\n")).unwrap();
        assert_eq!((full.ca_hash(), full.secret(), full.is_for_agents()), (Some(&*hash), "a:b::c", true));
        assert_eq!(Token::parse("K10::server:a").unwrap().ca_hash(), None);
        assert!(Token::parse("abcdef.0123456789abcdef").unwrap().is_bootstrap());
        assert!(Token::parse(&format!("K10{hash}::abcdef.0123456789abcdef")).unwrap().is_bootstrap());
        assert!(!Token::parse("abcdef.0123456789abcdefg").unwrap().is_bootstrap());
        assert!(!format!("{full:?}").contains("a:b"));
    }

    #[test]
    fn refuses_what_rke2_refuses() {
        assert_eq!(Token::parse(" "), Err(TokenError::Empty));
        assert_eq!(Token::parse("K10abc::server:a"), Err(TokenError::Hash));
        assert_eq!(Token::parse("K10secret"), Err(TokenError::Credentials));
        assert_eq!(Token::parse("K10::server:"), Err(TokenError::Credentials));
    }

    #[test]
    fn hashes_one_certificate_as_text_and_a_chain_by_its_root() {
        let named = |name: &str| {
            let mut params = CertificateParams::default();
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let key = || KeyPair::generate().unwrap();
        let root = CertifiedIssuer::self_signed(named("root"), key()).unwrap();
        let middle = CertifiedIssuer::signed_by(named("middle"), key(), &root).unwrap();
        let server = CertifiedIssuer::signed_by(named("server"), key(), &middle).unwrap();
        let digest = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));

        assert_eq!(ca_hash(root.pem().as_bytes()), digest(root.pem().as_bytes()));
        assert_eq!(ca_hash([server.pem(), root.pem(), middle.pem()].concat().as_bytes()), digest(root.der()));
        let broken = server.pem() + &root.pem();
        assert_eq!(ca_hash(broken.as_bytes()), digest(broken.as_bytes()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_secret_is_the_same_in_both_forms(secret in "[!-J:a-zé]{1,30}", hash in "([0-9a-f]{64})?") {
            let full = format!("K10{hash}::server:{secret}");
            prop_assert!(same_secret(&secret, &full));
            prop_assert!(!same_secret(&secret, &(full + "x")));
        }

        #[test]
        fn a_parsed_secret_ends_its_token(text in "(K10)?[:a.é]{0,12}") {
            if let Ok(token) = Token::parse(&text) {
                prop_assert!(!token.secret().is_empty() && text.ends_with(token.secret()));
            }
        }
    }
}
