//! Whole lines of UTF-8 from chunks of bytes, in bounded memory.

use memchr::{memchr, memrchr};

/// The most that is kept of one line.
pub const LINE_LIMIT: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    /// Holds the function that makes a code unit of two bytes.
    Utf16(fn([u8; 2]) -> u16),
}

#[derive(Default)]
pub struct Lines {
    encoding: Option<Encoding>,
    /// Bytes that cannot be decoded until more have come.
    undecoded: Vec<u8>,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
}

impl Lines {
    /// Hands `sink` blocks of one or more whole lines. A line over the limit loses its end.
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(&[u8])) {
        if matches!(self.encoding, Some(Encoding::Utf8)) {
            return self.split(bytes, sink);
        }
        self.undecoded.extend_from_slice(bytes);
        if self.encoding.is_some() || self.undecoded.len() >= 4 {
            self.decode(sink);
        }
    }

    /// Hands over a last line that has no line break.
    pub fn finish(&mut self, sink: &mut dyn FnMut(&[u8])) {
        self.decode(sink);
        self.flush(sink);
    }

    fn decode(&mut self, sink: &mut dyn FnMut(&[u8])) {
        let mut bytes = std::mem::take(&mut self.undecoded);
        let encoding = *self.encoding.get_or_insert_with(|| {
            let (encoding, mark) = sniff(&bytes);
            bytes.drain(..mark);
            encoding
        });
        let Encoding::Utf16(unit) = encoding else { return self.split(&bytes, sink) };
        let mut units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        units.pop_if(|last| (0xD800..0xDC00).contains(last));
        self.undecoded = bytes.split_off(units.len() * 2);
        self.split(String::from_utf16_lossy(&units).as_bytes(), sink);
    }

    fn split(&mut self, bytes: &[u8], sink: &mut dyn FnMut(&[u8])) {
        // Within a piece of this size no line can be over the limit.
        for piece in bytes.chunks(LINE_LIMIT) {
            let (Some(first), Some(last)) = (memchr(b'\n', piece), memrchr(b'\n', piece)) else {
                self.keep(piece);
                continue;
            };
            self.keep(&piece[..first]);
            self.partial.push(b'\n');
            self.flush(sink);
            if first < last {
                sink(&piece[first + 1..=last]);
            }
            self.keep(&piece[last + 1..]);
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = LINE_LIMIT.saturating_sub(self.partial.len());
        self.partial.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn flush(&mut self, sink: &mut dyn FnMut(&[u8])) {
        if self.partial.len() > LINE_LIMIT || (self.partial.len() == LINE_LIMIT && !self.partial.ends_with(b"\n")) {
            // Half a secret would no longer be recognised, so the cut is made between words.
            self.partial.truncate(memrchr(b' ', &self.partial).unwrap_or(0));
            self.partial.push(b'\n');
        }
        if !self.partial.is_empty() {
            sink(&self.partial);
        }
        self.partial.clear();
    }
}

/// A whole file as text, in whatever encoding it was saved.
pub fn decode(bytes: &[u8]) -> String {
    let (mut lines, mut text) = (Lines::default(), String::new());
    let mut append = |block: &[u8]| text.push_str(&String::from_utf8_lossy(block));
    lines.feed(bytes, &mut append);
    lines.finish(&mut append);
    text
}

/// The encoding, and the length of its byte order mark.
fn sniff(start: &[u8]) -> (Encoding, usize) {
    match start {
        [0xEF, 0xBB, 0xBF, ..] => (Encoding::Utf8, 3),
        [0xFF, 0xFE, ..] => (Encoding::Utf16(u16::from_le_bytes), 2),
        [0xFE, 0xFF, ..] => (Encoding::Utf16(u16::from_be_bytes), 2),
        [1..=127, 0, 1..=127, 0, ..] => (Encoding::Utf16(u16::from_le_bytes), 0),
        [0, 1..=127, 0, 1..=127, ..] => (Encoding::Utf16(u16::from_be_bytes), 0),
        _ => (Encoding::Utf8, 0),
    }
}
