//! Where a node's log files are, and reading parts of them.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use rke2::DataDir;
use rke2::log::{Origin, Source};

use crate::settings::Settings;
use crate::{Context, Error, Result, Root};

const STATIC_PODS: [&str; 6] =
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "cloud-controller-manager", "kube-proxy"];

/// Of each pod. When it has only just been run again, the reason is in the file before.
const RUNS_READ: usize = 2;

/// How far the start of a line is sought.
const LINE_SEARCH: u64 = 1 << 20;

pub struct LogFile {
    pub path: PathBuf,
    pub origin: Origin,
}

impl LogFile {
    /// Whether it is the log of a program that RKE2 runs.
    pub(super) fn is_beside(&self) -> bool {
        matches!(self.origin, Origin::File(source) if !source.is_unit())
    }
}

pub struct LogFiles {
    root: Root,
    data_dir: DataDir,
    /// What the key `log` names.
    own: Option<PathBuf>,
}

impl LogFiles {
    pub fn new(root: &Root, settings: &Settings) -> Self {
        let own = settings.config.string("log").filter(|_| !settings.config.is_true("alsologtostderr"));
        Self { root: root.clone(), data_dir: settings.data_dir.clone(), own: own.map(|path| Path::new("/").join(path)) }
    }

    /// In the order in which to read them; some may be absent. The system's text log stands in for a missing journal.
    pub fn list(&self, with_syslog: bool, problems: &mut Vec<Error>) -> Vec<LogFile> {
        let of = |source| move |path| LogFile { path, origin: Origin::File(source) };
        let syslogs = ["/var/log/messages", "/var/log/syslog"].iter().filter(|_| with_syslog);
        let mut files: Vec<_> = syslogs.map(|path| LogFile { path: path.into(), origin: Origin::Pasted }).collect();
        files.extend(self.own.clone().map(of(Source::Supervisor)));
        files.push(of(Source::Kubelet)(self.data_dir.join("agent/logs/kubelet.log")));
        files.push(of(Source::Containerd)(self.data_dir.join("agent/containerd/containerd.log")));
        let pods = self.root.list("/var/log/pods").map_err(|error| problems.push(error)).unwrap_or_default();
        for name in STATIC_PODS {
            let runs = self.latest_runs(&pods, name).map_err(|error| problems.push(error)).unwrap_or_default();
            files.extend(runs.into_iter().map(of(if name == "etcd" { Source::Etcd } else { Source::Pod })));
        }
        files
    }

    /// Oldest first. The folders of earlier versions of a pod linger.
    fn latest_runs(&self, pods: &[PathBuf], name: &str) -> Result<Vec<PathBuf>> {
        let prefix = format!("kube-system_{name}-");
        let mut runs = Vec::new();
        for pod in pods.iter().filter(|pod| pod.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&prefix)))
        {
            for path in self.root.list(pod.join(name))? {
                if path.extension().is_some_and(|suffix| suffix == "log") {
                    runs.extend(self.root.metadata(&path)?.map(|metadata| (modified(&metadata), path)));
                }
            }
        }
        runs.sort();
        Ok(runs.drain(runs.len().saturating_sub(RUNS_READ)..).map(|(_, path)| path).collect())
    }
}

pub(super) fn modified(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

/// Where the first whole line after `offset` begins. Half a line could hold half a secret.
pub(super) fn line_start(file: &File, offset: u64) -> io::Result<u64> {
    Ok(offset + BufReader::new(range(file, offset..offset + LINE_SEARCH)?).skip_until(b'\n')? as u64)
}

pub(super) fn range(mut file: &File, bytes: Range<u64>) -> io::Result<impl Read> {
    file.seek(SeekFrom::Start(bytes.start))?;
    Ok(file.take(bytes.end.saturating_sub(bytes.start)))
}

/// Streams all of `reader` through a fixed buffer.
pub fn read_chunks(mut reader: impl Read, mut sink: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => sink(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The whole lines within the last `limit` bytes of the node's file.
pub fn read_tail(root: &Root, path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let tail = |file: File| {
        let length = file.metadata()?.len();
        let start = if length > limit { line_start(&file, length - limit)? } else { 0 };
        let mut bytes = Vec::new();
        range(&file, start..length)?.read_to_end(&mut bytes)?;
        Ok::<_, io::Error>(bytes)
    };
    root.open(path)?.map(tail).transpose().context("read", path)
}
