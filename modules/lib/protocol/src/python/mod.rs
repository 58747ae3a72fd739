//! The parts of Python's behaviour that show through Ansible's handling of options.

mod literal;
mod number;
mod path;
mod repr;

pub use literal::literal;
pub use number::{load_json, parse_finite_float, parse_whole_decimal};
pub use path::expand_path;
pub use repr::{repr, str, type_name};

/// `str.strip`, which also counts the four ASCII separators as white space.
pub fn strip(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c))
}
