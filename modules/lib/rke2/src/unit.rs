//! The few directives of a systemd unit that say how RKE2 is launched.

use std::path::{Path, PathBuf};

use crate::env::Environment;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// `ExecStart`: the program, then its arguments.
    pub command: Vec<String>,
    /// `Environment`, which the environment files override.
    pub environment: Environment,
    /// `EnvironmentFile`, in order; the last one wins.
    pub env_files: Vec<PathBuf>,
    /// `ExecCondition` and `ExecStartPre`, as written.
    pub guards: Vec<String>,
}

impl Launch {
    /// Applies a unit file or, after it, one of its drop-ins. `stem` is the unit's name without `.service`.
    pub fn apply(&mut self, text: &str, stem: &str) {
        for (key, value) in service_directives(text) {
            let value = expand_specifiers(&value, stem);
            // An empty assignment resets a directive.
            match (key.as_str(), value.is_empty()) {
                ("ExecStart", _) => self.command = words(value.trim_start_matches(['-', '+', '!', ':', '@'])),
                ("Environment", true) => self.environment.clear(),
                ("Environment", false) => {
                    self.environment.extend(words(&value).iter().filter_map(|word| {
                        word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
                    }))
                }
                ("EnvironmentFile", true) => self.env_files.clear(),
                ("EnvironmentFile", false) => self.env_files.push(value.trim_start_matches('-').into()),
                ("ExecCondition" | "ExecStartPre", true) => self.guards.clear(),
                ("ExecCondition" | "ExecStartPre", false) => self.guards.push(value),
                _ => {}
            }
        }
    }

    pub fn program(&self) -> Option<&Path> {
        self.command.first().map(Path::new)
    }

    /// What follows the program and its subcommand.
    pub fn flags(&self) -> &[String] {
        self.command.get(2..).unwrap_or_default()
    }
}

fn service_directives(text: &str) -> Vec<(String, String)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let mut in_service = false;
    let mut directives = Vec::new();
    for line in joined.lines() {
        if line.starts_with('[') {
            in_service = line == "[Service]";
        } else if let Some((key, value)) = line.split_once('=').filter(|_| in_service) {
            directives.push((key.trim().to_owned(), value.trim().to_owned()));
        }
    }
    directives
}

fn expand_specifiers(value: &str, stem: &str) -> String {
    let expand = |part: &str| part.replace("%N", stem).replace("%p", stem).replace("%n", &format!("{stem}.service"));
    value.split("%%").map(expand).collect::<Vec<_>>().join("%")
}

/// Splits at spaces, honouring quotes and backslashes.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => word.get_or_insert_default().extend(chars.next()),
            ('"' | '\'', None) => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (_, Some(open)) if c == open => quote = None,
            (' ' | '\t', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_in_resets_and_adds() {
        let mut launch = Launch::default();
        launch.apply(
            "[Unit]\nExecStart=/elsewhere\n[Service]\r\nEnvironmentFile=-/etc/default/%N\r\nExecStart=/usr/bin/rke2 agent\r\n",
            "rke2-agent",
        );
        assert_eq!(launch.program(), Some(Path::new("/usr/bin/rke2")));

        launch.apply(
            "[Service]\nExecStart=\nExecStart=\"/srv/my rke2/bin/rke2\" agent \\\n  # why\n  '--node-name' a\n\
             Environment=A=1 \"B=two words\" C=100%%N\n",
            "rke2-agent",
        );
        assert_eq!(launch.program(), Some(Path::new("/srv/my rke2/bin/rke2")));
        assert_eq!(launch.flags(), ["--node-name", "a"]);
        assert_eq!(launch.env_files, [Path::new("/etc/default/rke2-agent")]);
        assert_eq!(launch.environment.values().collect::<Vec<_>>(), ["1", "two words", "100%N"]);
    }
}
