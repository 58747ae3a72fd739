//! The files to install from, as far as their names and the checksum file tell.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use finding::{Fault, Finding};
use host::Context;
use host::root::{FILE_LIMIT, open_regular, read_limited, unless_absent};
use protocol::Failure;
use rke2::artifact::{self, BundleName, Checksums, Compression};
use rke2::{Arch, RKE2, faults};

use crate::options::Method;

pub struct Source {
    pub tarball: Option<SourceFile>,
    pub archives: Vec<Archive>,
    pub findings: Vec<Finding>,
    /// The device and inode of everything in the folder, and of the extra archives.
    identities: Vec<(u64, u64)>,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub name: String,
    pub file: File,
    pub metadata: Metadata,
    /// What the checksum file lists for it.
    pub digest: Option<String>,
    /// False if the checksum file is itself missing, which is then the one thing to report.
    expects_digest: bool,
}

pub struct Archive {
    pub source: SourceFile,
    pub compression: Compression,
    /// `None` for an extra archive, which belongs to no release.
    pub bundle: Option<BundleName>,
}

impl Source {
    pub fn list(folder: &Path, extras: &[PathBuf], method: Method) -> Result<Self, Failure> {
        let needs_tarball = method == Method::Tar;
        let is_spared = !needs_tarball && matches!(folder.try_exists(), Ok(false));
        let names = if is_spared { Vec::new() } else { file_names(folder)? };
        let paths = names.iter().map(|name| folder.join(name)).chain(extras.iter().cloned());
        let identities = paths.filter_map(|path| path.metadata().ok()).map(|file| (file.dev(), file.ino())).collect();
        let mut source = Self { tarball: None, archives: Vec::new(), findings: Vec::new(), identities };

        let tarball = artifact::tarball_name(&RKE2, Arch::NATIVE);
        let bundles = artifact::select_bundles(&RKE2, Arch::NATIVE, &names);
        for other in Arch::ALL.into_iter().filter(|arch| *arch != Arch::NATIVE) {
            let wrong = |what: &str| {
                let summary = format!("{} has {what} for {other}, and this node is {}", folder.display(), Arch::NATIVE);
                faults::ARTIFACT_ARCH.error(summary)
            };
            if !names.contains(&tarball) && names.contains(&artifact::tarball_name(&RKE2, other)) {
                return Err(wrong("the release only").into());
            }
            if bundles.is_empty() && !artifact::select_bundles(&RKE2, other, &names).is_empty() {
                source.findings.push(wrong("image bundles only"));
            }
        }

        let checksums = (needs_tarball || !bundles.is_empty())
            .then(|| read_checksums(&folder.join(artifact::checksums_name(Arch::NATIVE))))
            .and_then(|checksums| source.keep(checksums));
        if needs_tarball {
            source.tarball = source.keep(SourceFile::open(&folder.join(tarball), checksums.as_ref()));
        }
        for bundle in bundles {
            let file = source.keep(SourceFile::open(&folder.join(&bundle.file), checksums.as_ref()));
            let compression = bundle.compression;
            source.archives.extend(file.map(|source| Archive { source, compression, bundle: Some(bundle) }));
        }
        for extra in extras {
            source.add_extra(extra)?;
        }
        Ok(source)
    }

    pub fn contains(&self, file: &Metadata) -> bool {
        self.identities.contains(&(file.dev(), file.ino()))
    }

    fn add_extra(&mut self, path: &Path) -> Result<(), Failure> {
        let Some(source) = self.keep(SourceFile::open(path, None)) else { return Ok(()) };
        if let Some(twin) = self.archives.iter().map(|archive| &archive.source).find(|twin| twin.name == source.name) {
            let both = format!("{} and {}", twin.path.display(), path.display());
            let clash = Failure::new(format!("images: {both} would be staged under one name; rename one"));
            return if twin.is(&source.metadata) { Ok(()) } else { Err(clash) };
        }
        match Compression::split(&source.name).map(|(_, compression)| compression) {
            Some(compression) => self.archives.push(Archive { source, compression, bundle: None }),
            None => {
                let suffixes = Compression::SUFFIXES.map(|(suffix, _)| suffix).join(", ");
                let finding = source.error(&faults::ARTIFACT_FORMAT, "has a suffix that RKE2 does not import");
                self.findings.push(finding.remedy(format!("Give an image archive that ends in one of {suffixes}.")));
            }
        }
        Ok(())
    }

    fn keep<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        result.map_err(|finding| self.findings.push(finding)).ok()
    }
}

impl SourceFile {
    fn open(path: &Path, checksums: Option<&Checksums>) -> Result<Self, Finding> {
        let file = open(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let digest = checksums.and_then(|checksums| checksums.digest(&name)).map(str::to_owned);
        let metadata = file.metadata().context("inspect", path)?;
        Ok(Self { path: path.to_owned(), name, file, metadata, digest, expects_digest: checksums.is_some() })
    }

    pub fn is(&self, other: &Metadata) -> bool {
        (self.metadata.dev(), self.metadata.ino()) == (other.dev(), other.ino())
    }

    /// A finding whose summary is the file's name, then `predicate`.
    pub fn error(&self, fault: &Fault, predicate: impl AsRef<str>) -> Finding {
        fault.error(format!("{} {}", self.name, predicate.as_ref())).evidence(self.path.display().to_string())
    }

    pub fn malformed(&self, why: &io::Error) -> Finding {
        match why.kind() {
            io::ErrorKind::UnexpectedEof => self.error(&faults::ARTIFACT_FORMAT, "is cut short"),
            _ => self.error(&faults::ARTIFACT_FORMAT, format!("cannot be used: {why}")),
        }
    }

    pub fn check_digest(&self, actual: &str) -> Option<Finding> {
        let finding = match &self.digest {
            Some(listed) if listed != actual => {
                self.error(&faults::ARTIFACT_CHECKSUM, "has the wrong digest").evidence(format!("listed: {listed}"))
            }
            None if self.expects_digest => self.error(&faults::ARTIFACT_CHECKSUM, "is not in the checksum file"),
            _ => return None,
        };
        Some(finding.evidence(format!("actual: {actual}")))
    }
}

fn file_names(folder: &Path) -> Result<Vec<String>, Finding> {
    let missing = || faults::ARTIFACT_MISSING.error(format!("src {} is not a folder on the node", folder.display()));
    let entries = unless_absent(fs::read_dir(folder)).context("list", folder)?.ok_or_else(missing)?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    Ok(names.collect::<io::Result<_>>().context("list", folder)?)
}

fn open(path: &Path) -> Result<File, Finding> {
    let missing = || faults::ARTIFACT_MISSING.error(format!("there is no {}", path.display()));
    unless_absent(open_regular(path)).context("read", path)?.ok_or_else(missing)
}

fn read_checksums(path: &Path) -> Result<Checksums, Finding> {
    let checksums = Checksums::parse(&read_limited(open(path)?, FILE_LIMIT).context("read", path)?);
    if checksums.is_empty() {
        return Err(faults::ARTIFACT_CHECKSUM.error(format!("{} lists no SHA-256 digest", path.display())));
    }
    Ok(checksums)
}
