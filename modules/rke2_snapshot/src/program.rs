//! The node's own rke2, set up as its unit would run it.

use std::process::Command;

use finding::Finding;
use host::command::Output;
use host::node::Node;
use rke2::config::Origin;
use rke2::{faults, secrets};

/// What systemd gives a unit.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// `rke2 etcd-snapshot ACTION`, which takes few of a server's flags.
pub fn snapshot_command(node: &Node, action: &str, s3: bool) -> Result<Command, Finding> {
    let is_taken = |key: &str| {
        key.starts_with("etcd-s3-") || matches!(key, "data-dir" | "etcd-snapshot-dir" | "etcd-snapshot-compress")
    };
    let mut command = command(node, &["etcd-snapshot", action], is_taken)?;
    command.arg(format!("--etcd-s3={s3}"));
    Ok(command)
}

/// RKE2 refuses a reset while `server` is set; an empty flag overrides both the config and the environment.
pub fn reset_command(node: &Node, snapshot: &str, s3: bool) -> Result<Command, Finding> {
    let mut command = command(node, &["server"], |key| !matches!(key, "server" | "etcd-s3"))?;
    command.args(["--cluster-reset", "--server="]);
    command.args([format!("--cluster-reset-restore-path={snapshot}"), format!("--etcd-s3={s3}")]);
    Ok(command)
}

/// Flags on the unit's command line are passed on, but secrets among them only as variables.
fn command(node: &Node, words: &[&str], is_taken: impl Fn(&str) -> bool) -> Result<Command, Finding> {
    let absent = || faults::SERVICE_NOT_INSTALLED.error(format!("the node has no {} binary", node.distribution.name));
    let mut command = Command::new(node.installation()?.binary.ok_or_else(absent)?);
    command.args(words).current_dir("/").env_clear().envs([("PATH", PATH), ("HOME", "/root")]);
    command.envs(&node.settings.environment);
    if let Some(main) = node.settings.config_sources.first() {
        command.env(format!("{}CONFIG_FILE", node.distribution.env_prefix), main);
    }
    for (flag, items) in node.settings.config.flags().filter(|(flag, _)| is_taken(flag.key)) {
        for item in items.iter().filter(|item| matches!(item.origin, Origin::CommandLine)) {
            match secrets::secret_part(flag.key, &item.text) {
                None => command.arg(format!("--{}={}", flag.key, item.text)),
                Some(_) => command.envs(flag.variables.first().map(|variable| (variable, &item.text))),
            };
        }
    }
    Ok(command)
}

/// The exit status and the last lines that matter. Warnings about keys that the subcommand does not know are harmless.
pub fn failure(summary: &str, output: &Output) -> Finding {
    let lines = output.stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains("Unknown flag"));
    let last: Vec<String> = lines.rev().take(3).map(|line| line.chars().take(1000).collect()).collect();
    faults::SNAPSHOT_FAILED.error(format!("{summary} ({})", output.status)).evidence_lines(last.into_iter().rev())
}

#[cfg(test)]
mod tests {
    use host::Root;

    use super::*;

    #[test]
    fn passes_on_the_units_settings_with_no_secret_on_the_command_line() {
        let files = testkit::Node::default();
        let unit = "[Service]\nEnvironment=HTTPS_PROXY=proxy\n\
                    ExecStart=/usr/local/bin/rke2 server --token hunter2 --data-dir /data --server https://a:9345\n";
        files.write("/etc/systemd/system/rke2-server.service", unit).write("/usr/local/bin/rke2", "");
        let node = Node::read(Root::new(files.root()).unwrap(), None);
        let words = |it: &Command| it.get_args().map(|word| word.to_str().unwrap()).collect::<Vec<_>>().join(" ");

        let reset = reset_command(&node, "/a b", false).unwrap();
        let expected =
            "server --data-dir=/data --cluster-reset --server= --cluster-reset-restore-path=/a b --etcd-s3=false";
        assert_eq!(words(&reset), expected);
        for (name, value) in [("RKE2_TOKEN", "hunter2"), ("HTTPS_PROXY", "proxy")] {
            assert!(reset.get_envs().any(|it| it == (name.as_ref(), Some(value.as_ref()))), "{name}");
        }
        let list = snapshot_command(&node, "ls", true).unwrap();
        assert_eq!(words(&list), "etcd-snapshot ls --data-dir=/data --etcd-s3=true");
    }
}
