//! RKE2's configuration: its keys, its files, and the values that it ends up with.

mod effective;
mod file;
pub mod flags;
pub mod network;
pub mod rules;
pub mod spelling;

pub use effective::{Effective, Item, Origin, main_path};
pub use file::{ConfigFile, Entry, is_drop_in, render};
