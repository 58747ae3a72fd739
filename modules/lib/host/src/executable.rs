//! Examining an `rke2` binary: by its bytes if they tell, and only otherwise by running it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use rke2::executable::{Format, Outline, VersionScan};
use rke2::{Arch, Distribution, Version};

use crate::root::open_regular;
use crate::{Context, Result, command};

/// How long `--version` may take.
const VERSION_PATIENCE: Duration = Duration::from_secs(10);

/// The most of a binary that is searched for its version.
const SCAN_LIMIT: u64 = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Executable {
    /// May be known even if the file is damaged.
    pub version: Option<Version>,
    pub arch: Option<Arch>,
    /// Why the node cannot use it.
    pub damage: Option<String>,
}

/// The version of the program at a path of this process, such as `/proc/PID/exe`.
pub fn version(distribution: &'static Distribution, path: &Path) -> Option<Version> {
    examine(distribution, path).ok()?.version
}

pub fn examine(distribution: &'static Distribution, path: &Path) -> Result<Executable> {
    let metadata = path.metadata().context("inspect", path)?;
    if !metadata.is_file() {
        return Ok(Executable { damage: Some("it is not a regular file".to_owned()), ..Executable::default() });
    }
    let file = open_regular(path).context("read", path)?;
    let outline = Outline::read(|range| read_range(&file, range).unwrap_or_default());
    let mut version = recorded_version(distribution, &file, &outline).context("read", path)?;
    let mut damage = outline
        .flaw(metadata.len())
        .or_else(|| outline.cpu_mismatch(Arch::NATIVE))
        .or_else(|| (metadata.permissions().mode() & 0o111 == 0).then(|| "it has no execute permission".to_owned()));
    if version.is_none() && damage.is_none() {
        match ask_version(distribution, path) {
            Ok(answer) => version = Some(answer),
            Err(why) => damage = Some(why),
        }
    }
    Ok(Executable { version, arch: outline.arch(), damage })
}

/// Runs `--version`. The error says why there was no answer.
pub fn ask_version(distribution: &Distribution, path: &Path) -> std::result::Result<Version, String> {
    let run = || command::run(Command::new(path).arg0(distribution.name).arg("--version"), VERSION_PATIENCE);
    let mut output = run();
    // A file that was written a moment ago may still be open in a process that has forked.
    for _ in 0..20 {
        if output.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ExecutableFileBusy) {
            thread::sleep(Duration::from_millis(25));
            output = run();
        }
    }
    let output = output.map_err(|error| format!("--version gave no answer: {error}"))?;
    if !output.status.success() {
        return Err(format!("--version failed with {}", output.complaint()));
    }
    Version::from_version_output(distribution.id, &output.stdout)
        .ok_or_else(|| format!("--version names no {} version", distribution.title))
}

fn recorded_version(
    distribution: &'static Distribution,
    file: &File,
    outline: &Outline,
) -> io::Result<Option<Version>> {
    if outline.format == Format::Script {
        return Ok(None);
    }
    for range in outline.build_info.iter().cloned().chain(Some(0..SCAN_LIMIT)) {
        // A section table may point anywhere, also where no file can be sought.
        let Ok(section) = section(file, range) else { continue };
        if let Some(version) = scan(distribution, section.take(SCAN_LIMIT))? {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

fn scan(distribution: &'static Distribution, mut bytes: impl Read) -> io::Result<Option<Version>> {
    let (mut scan, mut piece) = (VersionScan::new(distribution), vec![0; 64 << 10]);
    while !scan.is_done() {
        match bytes.read(&mut piece)? {
            0 => break,
            length => scan.feed(&piece[..length]),
        }
    }
    Ok(scan.finish())
}

fn section(mut file: &File, range: Range<u64>) -> io::Result<impl Read> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end - range.start))
}

fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    section(file, range)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::fd::AsRawFd;

    use rke2::RKE2;

    use super::*;

    fn flag(version: &str) -> Vec<u8> {
        format!("-X github.com/k3s-io/k3s/pkg/version.Version={version} ").into_bytes()
    }

    /// A header, `body`, the build info, the section names and the section table.
    fn elf(arch: Arch, body: &[u8], build_info: &[u8]) -> Vec<u8> {
        let names = b"\0.go.buildinfo\0";
        let mut file = [b"\x7fELF\x02\x01\x01".as_slice(), &[0; 57], body, build_info, names].concat();
        let table = file.len();
        file[18] = if arch == Arch::Amd64 { 62 } else { 183 };
        file[40..48].copy_from_slice(&table.to_le_bytes());
        (file[58], file[60], file[62]) = (64, 2, 1);
        for (name, offset, size) in [(1, 64 + body.len(), build_info.len()), (0, table - names.len(), names.len())] {
            file.extend([name, 0, 0, offset, size, 0, 0, 0].iter().flat_map(|field| field.to_le_bytes()));
        }
        file
    }

    fn examined(content: &[u8], mode: u32) -> (Option<String>, String) {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("rke2");
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let found = examine(&RKE2, &path).unwrap();
        (found.version.map(|version| version.to_string()), found.damage.unwrap_or_default())
    }

    #[test]
    fn the_section_comes_first_then_the_scan_then_a_run() {
        let wanted = (Some("v1.33.4+rke2r1".to_owned()), String::new());
        assert_eq!(examined(&elf(Arch::NATIVE, &flag("v1.1.1+rke2r1"), &flag("v1.33.4+rke2r1")), 0o755), wanted);
        assert_eq!(examined(&elf(Arch::NATIVE, &flag("v1.33.4+rke2r1"), b"nothing"), 0o755), wanted);
        assert_eq!(examined(b"#!/bin/sh\necho 'rke2 version v1.33.4+rke2r1 (abc)'\n", 0o755), wanted);
    }

    #[test]
    fn damage_is_named_even_if_the_version_is_readable() {
        let whole = elf(Arch::NATIVE, b"", &flag("v1.33.4+rke2r1"));
        let other = Arch::ALL.into_iter().find(|arch| *arch != Arch::NATIVE).unwrap();
        for (content, mode, has_version, why) in [
            (&whole[..whole.len() - 1], 0o755, true, "cut short"),
            (&whole, 0o644, true, "no execute permission"),
            (&elf(other, b"", &flag("v1.33.4+rke2r1")), 0o755, true, "is built for"),
            (b"404 Not Found", 0o755, false, "not an executable"),
            (b"#!/bin/sh\necho broken >&2; exit 2\n", 0o755, false, "broken"),
            (b"#!/bin/sh\necho hello\n", 0o755, false, "names no RKE2 version"),
        ] {
            let (version, damage) = examined(content, mode);
            assert!(damage.contains(why), "{damage}");
            assert_eq!(version.is_some(), has_version, "{why}");
        }
    }

    #[test]
    fn a_deleted_file_is_read_through_proc() {
        let mut file = tempfile::tempfile().unwrap();
        io::Write::write_all(&mut file, &elf(Arch::NATIVE, b"", &flag("v1.33.4+rke2r1"))).unwrap();
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        assert_eq!(version(&RKE2, Path::new(&path)), "v1.33.4+rke2r1".parse().ok());
    }
}
