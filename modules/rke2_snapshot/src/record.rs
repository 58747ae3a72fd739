//! The last restore that this server took part in, which keeps a repeated play from doing it again.

use std::path::PathBuf;

use finding::Finding;
use host::deadline;
use host::node::Node;
use host::write::{Lock, write_file};
use rke2::faults;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::options::Snapshot;

const FORMAT: u32 = 1;
const IDENTITY_DIGITS: usize = 16;
const NONCE_DIGITS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The snapshot's identity, and a part that differs each time, so that the others rejoin a second restore too.
    pub id: String,
    /// What this server restored; `None` if it only dropped its data.
    pub restored: Option<Snapshot>,
    pub is_finished: bool,
}

pub fn new_id(identity: &str) -> String {
    let nonce = hex::encode(Sha256::digest(format!("{:?} {}", deadline::now(), std::process::id())));
    format!("{identity:.IDENTITY_DIGITS$}-{nonce:.NONCE_DIGITS$}")
}

pub fn is_id(text: &str) -> bool {
    let is_hex = |part: &str, digits| part.len() == digits && part.bytes().all(|digit| digit.is_ascii_hexdigit());
    text.split_once('-').is_some_and(|(start, nonce)| is_hex(start, IDENTITY_DIGITS) && is_hex(nonce, NONCE_DIGITS))
}

impl Record {
    pub fn begin(id: String, restored: Option<Snapshot>) -> Self {
        Self { format: FORMAT, id, restored, is_finished: false }
    }

    /// A rejoin, even an unfinished one, shows that another server has finished the restore.
    pub fn shows_restore_of(&self, identity: &str) -> bool {
        let is_same = self.id.split_once('-').is_some_and(|(start, _)| identity.starts_with(start));
        is_same && (self.is_finished || self.restored.is_none())
    }

    pub fn load(node: &Node) -> Result<Option<Self>, Finding> {
        let Some(bytes) = node.root.read(path(node))? else {
            return Ok(None);
        };
        let record = serde_json::from_slice::<Self>(&bytes).ok().filter(|it| it.format == FORMAT && is_id(&it.id));
        record.map(Some).ok_or_else(|| {
            let summary = format!("{} is damaged, or is from a newer Drover", path(node).display());
            faults::SNAPSHOT_REFUSED.error(summary).remedy("Use that Drover, or remove the file if a restore is due.")
        })
    }

    /// Takes the node's lock, unless another run has acted since the plan was made.
    pub fn lock(node: &Node, planned_on: Option<&Self>) -> Result<Lock, Finding> {
        let lock = Lock::acquire(&node.root)?;
        let overtaken = || faults::SNAPSHOT_REFUSED.error("another run has just restored here").remedy("Run again.");
        if Self::load(node)?.as_ref() == planned_on { Ok(lock) } else { Err(overtaken()) }
    }

    pub fn store(&self, node: &Node, lock: &Lock) -> host::Result<()> {
        write_file(&node.root, &path(node), 0o600, format!("{:#}\n", serde_json::json!(self)).as_bytes(), lock)
    }

    pub fn finish(self, node: &Node, lock: &Lock) -> host::Result<()> {
        Self { is_finished: true, ..self }.store(node, lock)
    }
}

fn path(node: &Node) -> PathBuf {
    node.data_dir().join("server/drover-restore.json")
}
