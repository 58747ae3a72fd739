//! A K3s node, laid out as its install script does it.

use crate::Node;

pub const CONFIG: &str = "/etc/rancher/k3s/config.yaml";
pub const VERSION: &str = "v1.33.4+k3s1";

/// `arguments` are the subcommand and its flags; each gets a quoted line of its own.
pub fn node(unit: &str, arguments: &[&str]) -> Node {
    let path = format!("/etc/systemd/system/{unit}.service");
    let lines: String = arguments.iter().map(|argument| format!("\t'{argument}' \\\n")).collect();
    let node = Node::default();
    node.write_program("/usr/local/bin/k3s", format!("#!/bin/sh\necho 'k3s version {VERSION} (0a1b2c3d)'\n"))
        .write_program("/usr/local/bin/k3s-uninstall.sh", "#!/bin/sh\n")
        .write(&path, format!("[Service]\nEnvironmentFile=-{path}.env\nExecStart=/usr/local/bin/k3s \\\n{lines}\n"));
    node
}

pub fn server() -> Node {
    node("k3s", &["server"])
}
