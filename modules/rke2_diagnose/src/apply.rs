//! The support archive.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use host::write::{Lock, write_file};
use host::{Context, Root};
use rke2::log::{Lines, Redactor};
use serde_json::{Value, json};

use crate::options::Results;

const FORMAT: u32 = 1;

/// The most that is kept of each file: its end.
pub const TAIL_LIMIT: usize = 1 << 20;

/// The folder that the archive unpacks to.
const FOLDER: &str = "rke2-support";

pub struct Bundle {
    path: PathBuf,
    redactor: Redactor,
    /// Secrets are removed from all of these in one place, as they are packed.
    members: BTreeMap<PathBuf, String>,
    missing: Vec<String>,
}

impl Bundle {
    /// Refuses a path at which a folder or a device would be replaced.
    pub fn new(path: &Path) -> host::Result<Self> {
        let path = std::path::absolute(path).context("write", path)?;
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") || fs::metadata(&path).is_ok_and(|it| !it.is_file()) {
            return Err(io::Error::other("`bundle` must name a file, such as support.tar.gz")).context("write", path);
        }
        Ok(Self { path, redactor: Redactor::new(&[]), members: BTreeMap::new(), missing: Vec::new() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hide(&mut self, secrets: &[String]) {
        self.redactor = Redactor::new(secrets);
    }

    pub fn add(&mut self, name: String, text: &str) {
        let steps = Path::new(&name).components().filter(|step| matches!(step, Component::Normal(_)));
        self.members.insert(steps.collect(), text.to_owned());
    }

    pub fn note_missing(&mut self, reasons: impl Iterator<Item = String>) {
        self.missing.extend(reasons);
    }

    pub fn listing(&self) -> String {
        self.members.keys().fold("diagnosis.json\n".to_owned(), |list, name| format!("{list}{}\n", name.display()))
    }

    pub fn write(self, results: &Results) -> host::Result<()> {
        let archive = self.pack(results).context("pack", &self.path)?;
        let (folder, name) = (self.path.parent().unwrap_or(&self.path), self.path.file_name().unwrap_or_default());
        fs::create_dir_all(folder).context("create", folder)?;
        // Only the folder is locked, so that a stuck run that holds the node's lock can still be diagnosed.
        let folder = Root::new(folder)?;
        let written = write_file(&folder, &Path::new("/").join(name), 0o600, &archive, &Lock::acquire(&folder)?);
        written.map_err(|error| io::Error::new(error.kind(), error)).context("save", &self.path)
    }

    fn pack(&self, results: &Results) -> io::Result<Vec<u8>> {
        let now = host::deadline::now().as_secs();
        let mut diagnosis = json!({
            "format": FORMAT,
            "drover": env!("CARGO_PKG_VERSION"),
            "created": now,
            "findings": results.findings,
            "last_errors": results.last_errors,
            "service": results.service,
            "missing": self.missing,
        });
        self.redact(&mut diagnosis);

        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        let members = self.members.iter().map(|(name, text)| (name.as_path(), self.redactor.document(text)));
        for (name, text) in [(Path::new("diagnosis.json"), format!("{diagnosis:#}\n"))].into_iter().chain(members) {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o600);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(now);
            archive.append_data(&mut header, Path::new(FOLDER).join(name), text.as_bytes())?;
        }
        archive.into_inner()?.finish()
    }

    /// String by string, so that the JSON stays valid.
    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redactor.document(text).trim_end().to_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact(field)),
            _ => {}
        }
    }
}

/// The last whole lines of a stream.
#[derive(Default)]
pub struct Tail {
    lines: Lines,
    kept: Vec<u8>,
}

impl Tail {
    pub fn of(bytes: &[u8]) -> String {
        let mut tail = Self::default();
        tail.feed(bytes);
        tail.finish()
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.lines.feed(bytes, &mut |block| self.kept.extend_from_slice(block));
        if self.kept.len() > 2 * TAIL_LIMIT {
            self.shorten();
        }
    }

    pub fn finish(mut self) -> String {
        self.lines.finish(&mut |block| self.kept.extend_from_slice(block));
        self.shorten();
        String::from_utf8_lossy(&self.kept).into_owned()
    }

    fn shorten(&mut self) {
        let Some(excess) = self.kept.len().checked_sub(TAIL_LIMIT + 1) else { return };
        let line_end = self.kept[excess..].iter().position(|&byte| byte == b'\n').unwrap_or(TAIL_LIMIT);
        self.kept.drain(..=excess + line_end);
    }
}
