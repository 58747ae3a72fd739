//! An agent's local TCP balancer: it prefers the servers that it has learnt of, and falls back on the configured one.

use crate::http::Address;
use crate::{files, kube, log, system};
use anyhow::Result;
use serde_json::{Value, json};
use std::io::Read;
use std::net::{Shutdown, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

pub struct Balancer {
    fallback: Address,
    /// The one that last answered comes first.
    servers: Mutex<Vec<Address>>,
    cache: PathBuf,
}

impl Balancer {
    pub fn start(port: u16, fallback: Address, cache: PathBuf) -> Result<Arc<Self>> {
        let listener = system::listen(&format!("127.0.0.1:{port}"))?;
        let cached: Value = serde_json::from_str(&files::read(&cache).unwrap_or_default()).unwrap_or_default();
        let mut servers = Vec::new();
        if cached["ServerURL"] == format!("https://{fallback}") {
            servers = addresses(&cached["ServerAddresses"]);
        }
        let name = cache.file_stem().unwrap_or_default().display();
        let known: Vec<_> = servers.iter().map(ToString::to_string).collect();
        log::info(format!(
            "Running load balancer {name} 127.0.0.1:{port} -> [{}] [default: {fallback}]",
            known.join(" ")
        ));
        let balancer = Arc::new(Self { fallback, servers: Mutex::new(servers), cache });
        let shared = balancer.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let balancer = shared.clone();
                thread::spawn(move || balancer.serve(&client));
            }
        });
        Ok(balancer)
    }

    /// Takes the hosts from the supervisor's list of apiservers.
    pub fn learn(&self, apiservers: &Value) -> Result<()> {
        let found: Vec<_> =
            addresses(apiservers).into_iter().map(|server| Address { port: self.server_port(), ..server }).collect();
        let mut servers = self.servers();
        if found.is_empty() || (found.len() == servers.len() && found.iter().all(|server| servers.contains(server))) {
            return Ok(());
        }
        let known: Vec<_> = found.iter().map(ToString::to_string).collect();
        *servers = found;
        let cache = json!({"ServerURL": format!("https://{}", self.fallback), "ServerAddresses": known});
        files::write(&self.cache, files::PUBLIC, format!("{cache:#}"))
    }

    fn server_port(&self) -> u16 {
        if self.fallback.port == 6443 { 6443 } else { 9345 }
    }

    fn servers(&self) -> MutexGuard<'_, Vec<Address>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn dial(&self) -> Result<TcpStream> {
        let candidates = self.servers().clone();
        for candidate in candidates {
            if let Ok(stream) = candidate.dial(Duration::from_secs(1)) {
                self.servers().sort_by_key(|server| *server != candidate);
                return Ok(stream);
            }
        }
        self.fallback.dial(Duration::from_secs(10))
    }

    fn serve(&self, mut client: &TcpStream) {
        let Ok(server) = self.dial() else {
            // Closing with most of the request unread resets the connection, which is what RKE2's clients report.
            let _ = client.set_read_timeout(Some(log::POLL)).and_then(|()| client.read(&mut [0]));
            return;
        };
        let _ = client.set_nodelay(true);
        let pump = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = std::io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(client, &server));
            pump(&server, client);
        });
    }
}

fn addresses(list: &Value) -> Vec<Address> {
    kube::items(list)
        .iter()
        .filter_map(|item| Address::from_url(&format!("https://{}", kube::text(item))).ok())
        .collect()
}
