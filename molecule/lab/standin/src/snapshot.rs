//! `rke2 etcd-snapshot`, a client of the local supervisor, and the supervisor's side of it.

use crate::access::Token;
use crate::config::Config;
use crate::http::Address;
use crate::kube::{items, text};
use crate::node::Node;
use crate::{etcd, files, log, system};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Ignoring these would make a test pass that should not.
fn refuse_unsupported(config: &Config) -> Result<()> {
    for key in ["etcd-s3", "etcd-snapshot-compress"] {
        ensure!(!config.enabled(key), "the stand-in does not support {key}");
    }
    Ok(())
}

pub fn command(action: &str, config: &Config) -> Result<()> {
    refuse_unsupported(config)?;
    let ask = |operation: &str| {
        let token = Token::parse(files::read(config.path("server/token"))?.trim())?;
        let supervisor = token.connect(&Address::loopback(9345))?.login("server", &token.password).timeout(120);
        let name = config.text("etcd-snapshot-name").unwrap_or("on-demand");
        let request = json!({"operation": operation, "name": name, "dir": config.text("etcd-snapshot-dir")});
        supervisor.send("Post", "/db/snapshot", &request)?.json().context("see server log for details")
    };
    match (action, config.text("output")) {
        ("save", _) => log::info(format!("Snapshot {} saved.", text(&ask("save")?["created"][0]))),
        ("ls" | "list" | "l", Some("json")) => println!("{:#}", ask("list")?),
        ("ls" | "list" | "l", None | Some("table")) => print_table(&ask("list")?),
        _ => bail!("the stand-in has only `etcd-snapshot save` and `etcd-snapshot ls [-o json]`"),
    }
    Ok(())
}

fn print_table(list: &Value) {
    let mut rows = vec![["Name", "Location", "Size", "Created"]];
    rows.extend(items(&list["items"]).iter().map(|item| {
        [
            &item["spec"]["snapshotName"],
            &item["spec"]["location"],
            &item["status"]["size"],
            &item["status"]["creationTime"],
        ]
        .map(text)
    }));
    let [names, locations, sizes] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for [name, location, size, created] in rows {
        println!("{name:names$} {location:locations$} {size:sizes$} {created}");
    }
}

pub fn serve(node: &Node, request: &Value) -> Result<Value> {
    let folder = request["dir"].as_str().or(node.config.text("etcd-snapshot-dir"));
    let folder = folder.map_or(node.path("server/db/snapshots"), PathBuf::from);
    if request["operation"] == "save" {
        let name = format!("{}-{}-{}", text(&request["name"]), node.name, system::unix_time());
        std::fs::create_dir_all(&folder)?;
        let mut save = etcd::etcdctl(node, "https://127.0.0.1:2379");
        system::output(save.args(["--command-timeout=30s", "snapshot", "save"]).arg(folder.join(&name)))?;
        return Ok(json!({"created": [name]}));
    }
    let mut found = files::list(folder).iter().map(|path| describe(node, path)).collect::<Result<Vec<_>>>()?;
    found.sort_by_key(|item| item["status"]["creationTime"].to_string());
    Ok(json!({"kind": "List", "apiVersion": "v1", "items": found}))
}

fn describe(node: &Node, path: &Path) -> Result<Value> {
    let (name, metadata) = (files::name(path), path.metadata()?);
    Ok(json!({
        "kind": "ETCDSnapshotFile", "apiVersion": "k3s.cattle.io/v1", "metadata": {"name": format!("local-{name}")},
        "spec": {"snapshotName": name, "nodeName": node.name, "location": format!("file://{}", path.display())},
        "status": {"size": metadata.len().to_string(), "creationTime": log::rfc3339(metadata.modified()?.into()), "readyToUse": true},
    }))
}
