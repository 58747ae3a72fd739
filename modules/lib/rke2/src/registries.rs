//! registries.yaml: what it means to RKE2, and where it leaves its schema.

use std::path::{Path, PathBuf};

use finding::Finding;
use serde_json::Value as Json;

use crate::config::spelling::{nearest, shown_key};
use crate::faults::CONFIG_REGISTRIES;
use crate::yaml::{self, Meaning, Node, SyntaxError, Value};

enum Shape {
    Text,
    Bool,
    Urls,
    /// Any keys, such as registry names.
    MapOf(&'static Shape),
    Fields(&'static [(&'static str, Shape)]),
}

const AUTH: Shape = Shape::Fields(&[
    ("username", Shape::Text),
    ("password", Shape::Text),
    ("auth", Shape::Text),
    ("identity_token", Shape::Text),
]);

const TLS: Shape = Shape::Fields(&[
    ("ca_file", Shape::Text),
    ("cert_file", Shape::Text),
    ("key_file", Shape::Text),
    ("insecure_skip_verify", Shape::Bool),
]);

const SCHEMA: Shape = Shape::Fields(&[
    ("mirrors", Shape::MapOf(&Shape::Fields(&[("endpoint", Shape::Urls), ("rewrite", Shape::MapOf(&Shape::Text))]))),
    ("configs", Shape::MapOf(&Shape::Fields(&[("auth", AUTH), ("tls", TLS)]))),
    ("auths", Shape::MapOf(&AUTH)),
]);

#[derive(Clone, Debug)]
pub struct Registries {
    path: PathBuf,
    document: Option<Node>,
}

impl Registries {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, SyntaxError> {
        Ok(Self { path: path.to_owned(), document: yaml::parse(&yaml::decode(bytes)?)? })
    }

    /// Two files with one meaning give equal values, with sorted keys; `None` for one that sets nothing.
    pub fn meaning(&self) -> Option<Json> {
        let mut meaning = meaning(self.document.as_ref()?, Some(&SCHEMA));
        meaning.sort_all_objects();
        Some(meaning).filter(|meaning| !meaning.is_null())
    }

    pub fn check(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(document) = &self.document {
            self.check_node(document, &SCHEMA, "the top level", &mut findings);
        }
        crate::config::rules::worst(findings)
    }

    fn check_node(&self, node: &Node, shape: &Shape, name: &str, findings: &mut Vec<Finding>) {
        let wanted = match (shape, &node.value) {
            _ if node.is_null() => return,
            (Shape::Text, Value::Scalar(_)) => return,
            (Shape::Bool, Value::Scalar(scalar)) if matches!(scalar.meaning, Meaning::Bool(_)) => return,
            (Shape::Urls, Value::List(urls)) => return findings.extend(urls.iter().filter_map(|url| self.url(url))),
            (Shape::MapOf(_) | Shape::Fields(_), Value::Map(_)) => return self.check_map(node, shape, name, findings),
            (Shape::Text, _) => "text",
            (Shape::Bool, _) => "true or false, without quotes",
            (Shape::Urls, _) => "a list of URLs",
            (Shape::MapOf(_) | Shape::Fields(_), _) => "a mapping",
        };
        findings.push(CONFIG_REGISTRIES.error(format!("{name} must be {wanted}")).evidence(self.place(node)));
    }

    fn check_map(&self, map: &Node, shape: &Shape, name: &str, findings: &mut Vec<Finding>) {
        for (key, value) in map.pairs() {
            let shown = shown_key(key.text());
            match shape.field(key.text()) {
                Some(field) => self.check_node(value, field, &shown, findings),
                None => findings.push(unknown_field(key.text(), shape, name).evidence(self.place(key))),
            }
        }
    }

    fn url(&self, url: &Node) -> Option<Finding> {
        let finding = match url.text().split_once("://") {
            _ if url.scalar().is_none() => CONFIG_REGISTRIES.error("an endpoint must be a URL"),
            Some((scheme, _)) if !matches!(&*scheme.to_lowercase(), "http" | "https") => {
                CONFIG_REGISTRIES.error("an endpoint has a scheme other than https and http")
            }
            _ if url.text().trim().contains(' ') => CONFIG_REGISTRIES.error("an endpoint has a space in its URL"),
            _ => return None,
        };
        Some(finding.evidence(self.place(url)))
    }

    fn place(&self, node: &Node) -> String {
        format!("{}:{}", self.path.display(), node.line)
    }
}

/// RKE2 skips unknown fields in silence. As with config keys, only a near miss is surely a mistake.
fn unknown_field(field: &str, shape: &Shape, parent: &str) -> Finding {
    let known: Vec<_> =
        if let Shape::Fields(fields) = shape { fields.iter().map(|(name, _)| *name).collect() } else { Vec::new() };
    let summary = format!("{parent} has no field {}, so RKE2 skips it", shown_key(field));
    match nearest(field, known.iter().copied()) {
        Some((meant, true)) => CONFIG_REGISTRIES.error(summary).remedy(format!("Write {meant}.")),
        _ => CONFIG_REGISTRIES
            .warning(summary)
            .remedy(format!("Check its indentation; the fields here are {}.", known.join(", "))),
    }
}

impl Shape {
    fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::MapOf(shape) => Some(shape),
            Self::Fields(fields) => fields.iter().find(|(name, _)| *name == key).map(|(_, shape)| shape),
            _ => None,
        }
    }
}

/// Text fields take a scalar as it was written, so `0123` stays `0123` here. Whatever is empty becomes null.
fn meaning(node: &Node, shape: Option<&Shape>) -> Json {
    match (&node.value, shape) {
        _ if node.is_null() => Json::Null,
        (Value::Scalar(_), Some(Shape::Bool)) => node.to_json(),
        (Value::Scalar(scalar), _) => scalar.text.clone().into(),
        (Value::List(items), Some(Shape::Urls)) if items.is_empty() => Json::Null,
        (Value::List(items), _) => items.iter().map(|item| meaning(item, None)).collect(),
        (Value::Map(_), _) => {
            let pair = |(key, value): (&Node, &Node)| {
                (key.text().to_owned(), meaning(value, shape.and_then(|shape| shape.field(key.text()))))
            };
            let mut fields: serde_json::Map<_, _> = node.pairs().into_iter().map(pair).collect();
            // An empty field says nothing, but a mirror with no fields turns on the embedded registry for it.
            fields.retain(|_, value| !value.is_null() || matches!(shape, Some(Shape::MapOf(_))));
            if fields.is_empty() { Json::Null } else { fields.into() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registries(text: &str) -> Registries {
        Registries::parse(Path::new("/r.yaml"), text.as_bytes()).unwrap()
    }

    #[test]
    fn spelling_is_not_meaning() {
        let meaning = |text| registries(text).meaning().map(|meaning| meaning.to_string());
        assert_eq!(
            meaning("configs: {a: {auth: {password: 0123}, tls: {insecure_skip_verify: yes}}}\nmirrors: {b: }"),
            meaning("mirrors: {b: {}}\nconfigs: {a: {tls: {insecure_skip_verify: true}, auth: {password: '0123'}}}"),
        );
        assert_eq!(meaning("mirrors: {}\nconfigs:"), None);
        assert_ne!(meaning("mirrors: {b: }"), None);
    }

    #[test]
    fn real_files_pass() {
        let text = "mirrors:\n  docker.io: &m\n    endpoint: ['https://m:5000/v2', m, 'HTTP://[fd00::1]']\n    \
            rewrite: {'^a/(.*)': b/$1}\n  quay.io: {<<: *m}\n  '*':\nconfigs:\n  m:5000:\n    \
            auth: {username: u, password: 1234}\n    tls: {ca_file: /ca, insecure_skip_verify: no}\nauths: {n: {auth: dTpw}}";
        assert_eq!(registries(text).check(), []);
        assert_eq!(registries(r#"{"configs":{"m":{"auth":null,"tls":null}},"mirrors":null}"#).check(), []);
    }

    #[test]
    fn names_each_departure_from_the_schema() {
        let cases = [
            ("mirrors:\n  a:\n    endpoint: https://m", true, 3, "a list of URLs"),
            ("mirrors:\n  a:\n    endpoints: [m]", true, 3, "no field endpoints"),
            ("mirrors:\n  a:\n    endpoint:\n    - htps://m", true, 4, "scheme"),
            ("mirrors: [a]", true, 1, "mirrors must be a mapping"),
            ("- mirrors", true, 1, "the top level must be a mapping"),
            ("configs:\n  a:\n    tls: {insecure_skip_verify: 'true'}", true, 3, "without quotes"),
            ("configs:\n  a:\n    auth: {token: hunter2}", false, 3, "no field token"),
            ("configs:\n  a:\n    auth: {password:hunter2}", false, 3, "no field"),
        ];
        for (text, is_error, line, summary) in cases {
            let [finding] = &registries(text).check()[..] else { panic!("{text}") };
            assert_eq!((finding.is_error(), &finding.evidence[0]), (is_error, &format!("/r.yaml:{line}")), "{text}");
            assert!(finding.summary.contains(summary) && !finding.summary.contains("hunter2"), "{finding}");
        }
    }
}
