//! One config file: config.yaml or a drop-in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json};

use super::effective::{Item, Origin, meaning, merge};
use super::flags;
use crate::yaml::{self, Node, SyntaxError, Value};

/// These lie far above any real file, and bound the work done on one.
const MAX_BYTES: usize = 256 << 10;
const MAX_KEYS: usize = 1000;
const MAX_VALUES: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    /// Why RKE2 refuses the file. `entries` then has only the keys that can be read on their own.
    pub error: Option<SyntaxError>,
    /// Where a second document starts, which RKE2 never reads.
    pub ignored_from: Option<usize>,
    /// The known keys whose names stand in a broken file, read or not.
    mentioned: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// As written, without a final `+`.
    pub name: String,
    pub appends: bool,
    pub line: usize,
    pub value: Node,
}

pub fn is_drop_in(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.ends_with(".yaml") || name.ends_with(".yml")
}

impl ConfigFile {
    pub fn parse(path: &Path, bytes: &[u8]) -> Self {
        let file = Self { path: path.to_owned(), ..Self::default() };
        if let Some(start) = bytes.get(..=MAX_BYTES) {
            let error = SyntaxError::new(1, format!("the file is larger than {} KiB", MAX_BYTES >> 10));
            return file.broken(&String::from_utf8_lossy(start), error);
        }
        let text = match yaml::decode(bytes) {
            Ok(text) => text,
            Err(error) => return file.broken(&String::from_utf8_lossy(bytes), error),
        };
        let mut documents = yaml::documents(&text);
        match documents.next().map_or(Ok(Vec::new()), |first| entries(first?)) {
            Ok(entries) => {
                let ignored = documents.find(|later| !later.as_ref().is_ok_and(Node::is_null));
                let ignored_from = ignored.map(|later| later.map_or_else(|error| error.line, |node| node.line));
                Self { entries, ignored_from, ..file }
            }
            Err(error) => file.broken(&text, error.with_hint(&text)),
        }
    }

    fn broken(self, text: &str, error: SyntaxError) -> Self {
        let first_words = text
            .lines()
            .filter_map(|line| line.split(':').next())
            .map(|word| word.trim_matches([' ', '\t', '"', '\'']));
        let mentioned = first_words.take(MAX_KEYS).filter_map(|word| Some(flags::find(word)?.key)).collect();
        Self { entries: salvage(text), error: Some(error), mentioned, ..self }
    }

    /// Whether a broken file seems to set a key that could not be read from it.
    pub fn may_hide(&self, key: &str) -> bool {
        self.mentioned.contains(&key) && !self.entries.iter().any(|entry| flags::key_of(&entry.name) == key)
    }

    /// What the file says when read first, unknown keys included. Two files with one meaning give equal maps.
    pub fn meaning(&self) -> BTreeMap<String, Vec<String>> {
        self.values().into_iter().map(|(key, values)| (key.clone(), meaning(&key, &values))).collect()
    }

    /// The flag values of each key.
    pub fn values(&self) -> BTreeMap<String, Vec<String>> {
        let mut values = BTreeMap::<String, Vec<String>>::new();
        for (name, items) in merge(std::slice::from_ref(self)).into_iter().filter(|(_, items)| !items.is_empty()) {
            let key = flags::find(name).map_or(name, |flag| flag.key);
            values.entry(key.to_owned()).or_default().extend(items.into_iter().map(|item| item.text));
        }
        values
    }
}

impl Entry {
    /// One item for each `--key=value` that RKE2 makes of the entry.
    pub(super) fn items(&self, path: &Path) -> Vec<Item> {
        let item = |node: &Node, line| Item {
            text: flag_text(node),
            origin: Origin::File(path.to_owned(), line),
            node: Some(node.clone()),
        };
        match &self.value.value {
            Value::List(nodes) => nodes.iter().map(|node| item(node, node.line)).collect(),
            _ => vec![item(&self.value, self.line)],
        }
    }
}

fn flag_text(node: &Node) -> String {
    let single = match &node.value {
        Value::List(items) => items.first(),
        _ => Some(node),
    };
    single.filter(|node| !node.is_null()).map(|node| node.go_text().trim().to_owned()).unwrap_or_default()
}

fn entries(document: Node) -> Result<Vec<Entry>, SyntaxError> {
    let entry = |(key, value): (Node, Node)| {
        let name = flag_text(&key);
        let bare = name.strip_suffix('+');
        Entry { appends: bare.is_some(), name: bare.unwrap_or(&name).to_owned(), line: key.line, value }
    };
    if document.count() > MAX_VALUES {
        return Err(SyntaxError::new(document.line, format!("it has more than {MAX_VALUES} values")));
    }
    match document.value {
        Value::Map(pairs) if pairs.len() <= MAX_KEYS => Ok(pairs.into_iter().map(entry).collect()),
        Value::Map(_) => Err(SyntaxError::new(document.line, format!("it has more than {MAX_KEYS} keys"))),
        _ if document.is_null() => Ok(Vec::new()),
        _ => Err(SyntaxError::new(document.line, "expected `key: value` lines, with a space after each colon")),
    }
}

/// Reads each key of a broken file on its own, so that one bad line hides neither the data dir nor the token.
fn salvage(text: &str) -> Vec<Entry> {
    const SALVAGED_BYTES: usize = 16 << 10;
    let text = text.get(..text.floor_char_boundary(SALVAGED_BYTES)).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let mut found = Vec::new();
    let mut lines_before = 0;
    for block in lines.chunk_by(|_, next| !next.starts_with(|c: char| c.is_ascii_alphabetic() || "\"'".contains(c))) {
        let read = |lines: &[&str]| entries(yaml::parse(&("\n".repeat(lines_before) + &lines.join("\n"))).ok()??).ok();
        let first_line = || read(block.get(..1)?).filter(|entries| entries.iter().all(|entry| !entry.value.is_null()));
        found.extend(read(block).or_else(first_line).into_iter().flatten());
        lines_before += block.len();
        if found.len() >= MAX_KEYS {
            break;
        }
    }
    found
}

/// The YAML that gives RKE2 exactly these values. A null leaves its key or item out.
pub fn render(config: &Map<String, Json>) -> String {
    // Go would print a fraction in its own way.
    let exact = |value: &Json| if value.is_f64() { value.to_string().into() } else { value.clone() };
    let entry = |(key, value): (&String, &Json)| {
        let value = match value {
            Json::Array(items) => items.iter().filter(|item| !item.is_null()).map(exact).collect(),
            other => exact(other),
        };
        yaml::render(&Json::from_iter([(key.clone(), value)]))
    };
    config.iter().filter(|(_, value)| !value.is_null()).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn file(text: &str) -> ConfigFile {
        ConfigFile::parse(Path::new("/config.yaml"), text.as_bytes())
    }

    #[test]
    fn values_become_flags_as_in_rke2() {
        let values = file("a: {b: [1, ~]}\nm: [[d, e], {f: g}, ' h ']\np:\nj: []\nk: 1\nk+: [on]").values();
        assert_eq!(
            json!(values),
            json!({"a": ["[{b [1 <nil>]}]"], "m": ["d", "[{f g}]", "h"], "p": [""], "k": ["1", "true"]})
        );
    }

    #[test]
    fn spelling_is_not_meaning() {
        let plain = file("write-kubeconfig-mode: 644\ntls-san: a\ncni: multus,canal\nselinux: yes\nt: x\ndisable: []");
        let spelt = "# note\ntoken: [x]\nselinux: 'True'\ncni: [multus]\ncni+: canal\ntls-san: [a]\nwrite-kubeconfig-mode: '0644'";
        assert_eq!(plain.meaning(), file(spelt).meaning());
        assert_ne!(file("node-ip: [a, b]").meaning(), file("node-ip: [b, a]").meaning());
        assert_ne!(file("kubelet-arg: a,b").meaning(), file("kubelet-arg: [a, b]").meaning());
    }

    #[test]
    fn a_broken_file_keeps_its_readable_keys() {
        let broken = file("token: abc\n  stray: 1\ntls-san: [a\ndata-dir: /srv\n");
        assert_eq!(broken.error.as_ref().unwrap().line, 2);
        assert_eq!(json!(broken.values()), json!({"data-dir": ["/srv"], "token": ["abc"]}));
        assert_eq!(broken.entries[1].line, 4);
        assert_eq!(["token", "tls-san", "server"].map(|key| broken.may_hide(key)), [false, true, false]);
        assert!(file("token:abc").error.is_some() && file("- a").error.is_some());
    }

    #[test]
    fn refuses_what_no_real_file_comes_near() {
        let huge =
            ["#".repeat(MAX_BYTES + 1), "a: b\n".repeat(MAX_KEYS + 1), format!("a: [{}]", "b,".repeat(MAX_VALUES))];
        for (text, reason) in huge.iter().zip(["KiB", "keys", "values"]) {
            assert!(file(text).error.unwrap().reason.ends_with(reason));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn rke2_gets_what_was_given(
            text in prop_oneof![r"(?s).{0,12}", r"[-0-9.exo_:]{0,8}", "y|No|null|~|0644|[0-9]{30}"],
            int: i64,
            float in -1e9..1e9,
        ) {
            let given = json!({"token": text, "tls-san": [text, null, int, float, true], "server": null});
            let values = file(&render(given.as_object().unwrap())).values();
            let list = [text.trim(), &int.to_string(), &json!(float).to_string(), "true"];
            prop_assert_eq!(json!(values), json!({"tls-san": list, "token": [text.trim()]}));
        }
    }
}
