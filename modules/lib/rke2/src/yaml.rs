//! YAML as RKE2 reads it (go-yaml v2, so YAML 1.1), and YAML that it reads back unchanged.

mod read;
mod scalar;
mod write;

use serde_json::Value as Json;

pub use read::{SyntaxError, decode, documents, parse};
pub use scalar::{Meaning, Scalar, go_int};
pub use write::render;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Counted from 1.
    pub line: usize,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    List(Vec<Node>),
    /// In file order, with duplicate keys.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.meaning == Meaning::Null)
    }

    /// The text of a scalar as it was written; empty for anything else.
    pub fn text(&self) -> &str {
        self.scalar().map_or("", |scalar| &scalar.text)
    }

    pub fn is_merge_key(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.plain && scalar.text == "<<")
    }

    /// A mapping's pairs with `<<` merges spelt out; of two with one key, the later wins.
    pub fn pairs(&self) -> Vec<(&Self, &Self)> {
        let Value::Map(written) = &self.value else { return Vec::new() };
        let mut pairs = Vec::new();
        for (key, value) in written {
            match (key.is_merge_key(), &value.value) {
                (true, Value::List(maps)) => pairs.extend(maps.iter().rev().flat_map(Self::pairs)),
                (true, Value::Map(_)) => pairs.extend(value.pairs()),
                _ => pairs.push((key, value)),
            }
        }
        pairs
    }

    /// How many nodes it is made of.
    pub fn count(&self) -> usize {
        1 + match &self.value {
            Value::Scalar(_) => 0,
            Value::List(items) => items.iter().map(Self::count).sum(),
            Value::Map(pairs) => pairs.iter().map(|(key, value)| key.count() + value.count()).sum(),
        }
    }

    /// What Go's default format prints for the decoded value.
    pub fn go_text(&self) -> String {
        let bracketed = |parts: Vec<String>| format!("[{}]", parts.join(" "));
        match &self.value {
            Value::Scalar(scalar) => scalar.go_text(),
            Value::List(items) => bracketed(items.iter().map(Self::go_text).collect()),
            Value::Map(pairs) => {
                let kept = pairs.iter().filter(|(key, _)| !key.is_merge_key());
                bracketed(kept.map(|(key, value)| format!("{{{} {}}}", key.go_text(), value.go_text())).collect())
            }
        }
    }

    /// The value as Kubernetes reads a manifest.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.to_json(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(_) => {
                Json::Object(self.pairs().into_iter().map(|(key, value)| (key.go_text(), value.to_json())).collect())
            }
        }
    }
}
