//! A file that another program can open by name, yet that touches no disk and cannot be left behind.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use host::{Context, Result};
use rustix::fs::{MemfdFlags, memfd_create};

pub struct MemoryFile {
    pub file: File,
    pub path: PathBuf,
}

impl MemoryFile {
    pub fn new(name: &str) -> Result<Self> {
        let file = File::from(memfd_create(name, MemfdFlags::CLOEXEC).context("hold in memory", name)?);
        Ok(Self { path: format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into(), file })
    }
}
