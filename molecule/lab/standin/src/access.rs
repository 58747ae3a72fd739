//! Tokens, and the first contact with a supervisor.

use crate::http::{Address, Client};
use crate::{system, tls};
use anyhow::{Context, Result, ensure};

pub struct Token {
    pub ca_hash: String,
    pub password: String,
}

impl Token {
    pub fn parse(text: &str) -> Result<Self> {
        let Some(full) = text.strip_prefix("K10") else {
            return Ok(Self { ca_hash: String::new(), password: text.into() });
        };
        let (ca_hash, credentials) = full.split_once("::").unwrap_or(("", full));
        ensure!(matches!(ca_hash.len(), 0 | 64), "invalid token CA hash length");
        let (_, password) =
            credentials.split_once(':').filter(|(_, password)| !password.is_empty()).context("invalid token format")?;
        Ok(Self { ca_hash: ca_hash.into(), password: password.into() })
    }

    /// Fetches the cluster's CA, checks the server and this token against it, and returns a client that trusts it.
    pub fn connect(&self, address: &Address) -> Result<Client> {
        let fetch = |client: &Client| -> Result<String> {
            let answer = client.get("/cacerts")?;
            ensure!(answer.code == 200, answer.summary);
            Ok(answer.body)
        };
        let ca = fetch(&Client::new(address.clone(), tls::client(None, None)?)).context("failed to get CA certs")?;
        let client = Client::new(address.clone(), tls::client(Some(&ca), None)?);
        fetch(&client).context("CA cert validation failed")?;
        let found = system::sha256(&ca);
        if self.ca_hash.is_empty() {
            crate::log::warning(
                "Cluster CA certificate is not trusted by the host CA bundle, but the token does not include a CA hash. \
                 Use the full token from the server's node-token file to enable Cluster CA validation.",
            );
        } else {
            ensure!(
                self.ca_hash == found,
                "token CA hash does not match the Cluster CA certificate hash: {} != {found}",
                self.ca_hash
            );
        }
        Ok(client)
    }
}
