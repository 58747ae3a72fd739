//! One reading of a file, shared by consumers that each run on a thread of their own.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{Scope, ScopedJoinHandle};

use host::{Context, Result};
use sha2::{Digest, Sha256};

use super::source::SourceFile;

const CHUNK: u64 = 512 << 10;

/// How many chunks the slowest consumer may lag behind. This bounds the memory.
const BACKLOG: usize = 8;

type Chunk = Arc<Vec<u8>>;

pub struct Tee<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    branches: Vec<SyncSender<Chunk>>,
}

impl<'scope, 'env> Tee<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>) -> Self {
        Self { scope, branches: Vec::new() }
    }

    /// Starts a consumer. It may stop reading whenever it has seen enough.
    pub fn branch<T: Send + 'scope>(
        &mut self,
        consume: impl FnOnce(Feed) -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        let (sender, chunks) = mpsc::sync_channel(BACKLOG);
        self.branches.push(sender);
        self.scope.spawn(move || consume(Feed { chunks, current: Chunk::default(), position: 0 }))
    }

    /// Feeds the file to all consumers, up to the length that it had when it was opened.
    pub fn pump(mut self, source: &SourceFile) -> Result<()> {
        // By the time a buffer comes round again, every consumer has let go of it.
        let mut buffers: VecDeque<_> = (0..BACKLOG + 3).map(|_| Chunk::default()).collect();
        for offset in (0..source.metadata.len()).step_by(CHUNK as usize) {
            let mut chunk = buffers.pop_front().unwrap_or_default();
            let bytes = Arc::make_mut(&mut chunk);
            bytes.resize(CHUNK.min(source.metadata.len() - offset) as usize, 0);
            source.file.read_exact_at(bytes, offset).context("read", &source.path)?;
            self.branches.retain(|branch| branch.send(Arc::clone(&chunk)).is_ok());
            buffers.push_back(chunk);
        }
        Ok(())
    }
}

/// A consumer's panic becomes the caller's, and so ends in a reply.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The file, as one consumer sees it.
pub struct Feed {
    chunks: Receiver<Chunk>,
    current: Chunk,
    position: usize,
}

impl Feed {
    /// Hands over the whole file without copying it.
    pub fn for_each(self, mut consume: impl FnMut(&[u8])) {
        self.chunks.iter().for_each(|chunk| consume(&chunk));
    }

    pub fn sha256(self) -> String {
        let mut hasher = Sha256::new();
        self.for_each(|chunk| hasher.update(chunk));
        hex::encode(hasher.finalize())
    }
}

impl BufRead for Feed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.current.len() {
            (self.current, self.position) = (self.chunks.recv().unwrap_or_default(), 0);
        }
        Ok(&self.current[self.position..])
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
