//! For tests only: runs a module's executable as Ansible does, against a throw-away root.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

pub mod k3s;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use serde_json::{Value, json};

/// Runs `NAME -` and returns its reply, which must be one ASCII JSON object.
pub fn run(executable: &str, arguments: &Value) -> Value {
    let mut child = Command::new(executable).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(arguments.to_string().as_bytes()).unwrap();
    let stdout = child.wait_with_output().unwrap().stdout;
    assert!(stdout.is_ascii(), "the reply is not ASCII");
    serde_json::from_slice(&stdout).unwrap()
}

pub fn failed(reply: &Value) -> bool {
    reply["failed"] == true
}

/// The ids of a reply's error and warning findings, in order.
pub fn finding_ids(reply: &Value) -> Vec<&str> {
    let findings = reply["findings"].as_array().into_iter().flatten();
    findings.filter(|finding| finding["severity"] != "info").map(|finding| finding["id"].as_str().unwrap()).collect()
}

/// An empty node in a temporary folder. Methods take the node's own absolute paths.
pub struct Node(tempfile::TempDir);

impl Default for Node {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Node {
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path.trim_start_matches('/'))
    }

    /// Runs a module with `root` set to this node.
    pub fn run(&self, executable: &str, mut arguments: Value) -> Value {
        arguments["root"] = json!(self.root());
        run(executable, &arguments)
    }

    pub fn mkdir(&self, path: &str) -> &Self {
        fs::create_dir_all(self.path(path)).unwrap();
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepare(path), content).unwrap();
        self
    }

    pub fn write_program(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.write(path, content);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.prepare(path)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o7777
    }

    /// Every entry with its content, to show that a run changed nothing.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut contents, mut folders) = (BTreeMap::new(), vec![self.root().to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let kind = entry.file_type().unwrap();
                let content = if kind.is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() };
                contents.insert(entry.path().strip_prefix(self.root()).unwrap().to_owned(), content);
                folders.extend(kind.is_dir().then(|| entry.path()));
            }
        }
        contents
    }

    fn prepare(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}
