//! `os.path.expandvars`, then `os.path.expanduser`. What is unknown stays as it was written.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;

const MAX_PASSWD_BYTES: u64 = 16 << 20;

pub fn expand_path(path: &str) -> String {
    let path = expand_variables(path);
    expand_user(&path).unwrap_or(path)
}

fn expand_variables(path: &str) -> String {
    let (mut expanded, mut rest) = (String::new(), path);
    // Knowing where the last brace is keeps a long run of unclosed "${" linear.
    let after_last_brace = path.rsplit('}').next().unwrap_or_default().len();
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').filter(|_| after.len() > after_last_brace);
        let (name, tail) = braced.and_then(|inner| inner.split_once('}')).unwrap_or_else(|| {
            after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()))
        });
        let value = if name.contains('=') { None } else { env::var(name).ok() };
        expanded.extend([before, value.as_deref().unwrap_or(&rest[before.len()..rest.len() - tail.len()])]);
        rest = tail;
    }
    expanded + rest
}

fn expand_user(path: &str) -> Option<String> {
    let path = path.strip_prefix('~')?;
    let (user, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let home = if user.is_empty() { env::var("HOME").ok().or_else(own_home)? } else { home(|name, _| name == user)? };
    let expanded = [home.trim_end_matches('/'), rest].concat();
    Some(if expanded.is_empty() { "/".to_owned() } else { expanded })
}

fn own_home() -> Option<String> {
    let own_uid = fs::metadata("/proc/self").ok()?.uid().to_string();
    home(|_, uid| uid == own_uid)
}

/// Reads the file itself, because `getpwnam` would load NSS libraries into a static executable.
fn home(is_wanted: impl Fn(&str, &str) -> bool) -> Option<String> {
    let mut passwd = Vec::new();
    File::open("/etc/passwd").ok()?.take(MAX_PASSWD_BYTES).read_to_end(&mut passwd).ok()?;
    String::from_utf8_lossy(&passwd).lines().find_map(|line| match line.split(':').collect::<Vec<_>>()[..] {
        [name, _, uid, _, _, home, ..] if is_wanted(name, uid) => Some(home.to_owned()),
        _ => None,
    })
}
