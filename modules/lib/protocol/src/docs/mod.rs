//! A module's documentation, made from its declaration.

mod help;
mod sidecar;
mod yaml;

pub use help::help;
pub use sidecar::sidecar;

use crate::module::About;
use crate::spec::Field;

/// An option's own description, and which others it excludes.
fn describe(field: &Field, exclusive_sets: &[&[&str]]) -> Vec<String> {
    let sets = exclusive_sets.iter().filter(|set| set.contains(&field.name.as_str()));
    let rivals = sets.flat_map(|set| set.iter()).filter(|name| **name != field.name);
    let rivals: Vec<_> = rivals.map(|name| format!("O({name})")).collect();
    let note = (!rivals.is_empty()).then(|| format!("Mutually exclusive with {}.", rivals.join(", ")));
    field.description.iter().cloned().chain(note).collect()
}

fn paragraphs(about: &About) -> Vec<String> {
    about.description.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// Breaks text at spaces into indented lines of at most `width` characters, where its words allow that.
fn wrap(text: &str, indent: usize, width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => line.extend([" ", word]),
            _ => lines.push(" ".repeat(indent) + word),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
