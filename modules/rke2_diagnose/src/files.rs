//! Log files that a person hands over.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use host::Context as _;
use host::deadline::Deadline;
use host::logs::read_chunks;
use protocol::Failure;
use rke2::Role;
use rke2::log::{Analysis, Context, Origin};

use crate::apply::{Bundle, Tail};
use crate::plan::Observed;

/// For all files together. A small gzip file can unpack to terabytes.
const TIME_LIMIT: Duration = Duration::from_secs(600);

const GZIP: &[u8] = b"\x1f\x8b";

/// Files that hold logs, but not as text.
const UNREADABLE: [(&[u8], &str); 5] = [
    (b"LPKSHHRH", "it is a binary journal; save the output of `journalctl --file` instead"),
    (b"\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first"),
    (b"\xfd7zXZ", "it is compressed with xz; unpack it first"),
    (b"BZh9", "it is compressed with bzip2; unpack it first"),
    (b"PK\x03\x04", "it is a zip archive; unpack it first"),
];

/// Fails only if none of the files can be opened: then there is nothing to judge.
pub fn observe(paths: &[PathBuf], role: Option<Role>, mut bundle: Option<&mut Bundle>) -> Result<Observed, Failure> {
    let mut analysis = Analysis::new(Context { role, ..Context::default() });
    let (deadline, mut problems, mut opened) = (Deadline::after(TIME_LIMIT), Vec::new(), false);
    for (index, path) in paths.iter().enumerate() {
        let (mut reader, mut tail) = (analysis.reader(Origin::of_file(path)), bundle.is_some().then(Tail::default));
        let read = open(path).and_then(|stream| {
            opened = true;
            read_chunks(Timed { stream, deadline }, |chunk| {
                analysis.feed(&mut reader, chunk);
                tail.iter_mut().for_each(|tail| tail.feed(chunk));
            })
        });
        analysis.finish(reader);
        problems.extend(read.context("read", path).err());
        if let (Some(bundle), Some(tail)) = (&mut bundle, tail) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            bundle.add(format!("logs/{}-{}", index + 1, name.trim_end_matches(".gz")), &tail.finish());
        }
    }
    if !opened {
        let remedy = "Give `logs` the paths of text or gzip files that this user can read.";
        return Err(Failure::from_findings(problems.iter().map(|error| error.finding().remedy(remedy)).collect()));
    }
    let remedy = "Copy the file again, or leave it out.";
    let probed = problems.iter().map(|error| error.unknown().remedy(remedy)).collect();
    Ok(Observed { probed, ..Observed::in_logs(&analysis) })
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(host::root::open_regular(path)?);
    let start = file.fill_buf()?;
    if let Some((_, why)) = UNREADABLE.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(io::Error::other(*why));
    }
    Ok(if start.starts_with(GZIP) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

struct Timed {
    stream: Box<dyn Read>,
    deadline: Deadline,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.deadline.has_passed() {
            let why = format!("its end was not reached within {} s", TIME_LIMIT.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, why));
        }
        self.stream.read(buffer)
    }
}
