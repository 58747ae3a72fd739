//! Runs the executable against a mirror on loopback.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod folder;
mod mirror;
mod network;

use std::fs;
use std::process::Command;

use testkit::{Node, Value, json};

use crate::mirror::{Mirror, OLD, content};

struct Site {
    mirror: Mirror,
    node: Node,
}

impl Site {
    fn new() -> Self {
        Self { mirror: Mirror::plain(), node: Node::default() }
    }

    /// With no proxy variables, and never with a default address.
    fn run(&self, options: Value) -> Value {
        let url = &self.mirror.url;
        let mut arguments = json!({
            "dest": self.node.path("dest"), "url": format!("{url}/"), "channel_url": format!("{url}/channels"),
            "version": OLD, "arch": "x86_64", "bundles": [],
        });
        let all = arguments.as_object_mut().unwrap();
        all.extend(options.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        let inputs = Node::default();
        inputs.write("args", arguments.to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_rke2_artifacts"));
        serde_json::from_slice(&command.env_clear().arg(inputs.path("args")).output().unwrap().stdout).unwrap()
    }

    /// Returns whether it changed anything.
    fn succeed(&self, options: Value) -> bool {
        let reply = self.run(options);
        assert!(!testkit::failed(&reply), "{reply}");
        reply["changed"] == true
    }

    fn fail(&self, options: Value, id: &str, cause: &str) -> Value {
        let reply = self.run(options);
        assert_eq!(testkit::finding_ids(&reply), [id], "{reply}");
        assert!(testkit::failed(&reply) && reply["msg"].as_str().unwrap().contains(cause), "{reply}");
        reply
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.node.path("dest")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    fn partials(&self) -> Vec<String> {
        self.names().into_iter().filter(|name| name.ends_with(".drover-partial")).collect()
    }

    /// These files are there, whole, and no other has a final name.
    fn assert_holds(&self, version: &str, names: &[&str]) {
        assert_eq!(
            self.names().iter().filter(|name| !name.starts_with('.')).count(),
            names.len(),
            "{:?}",
            self.names()
        );
        for name in names {
            assert!(self.node.read(&format!("dest/{name}")) == content(version, name), "{name} is not of {version}");
        }
    }
}
