//! Whether a zstd stream is whole, told from its frame and block headers alone (RFC 8878).

use std::io::{self, BufRead};

const FRAME_MAGIC: u64 = 0xFD2F_B528;
/// The low four bits are free.
const SKIPPABLE_MAGIC: u64 = 0x184D_2A50;
const LARGEST_BLOCK: u64 = 128 << 10;

/// Steps from header to header without unpacking anything. A stream that is cut short gives `UnexpectedEof`.
pub fn check_zstd_frames(mut stream: impl BufRead) -> io::Result<()> {
    while !stream.fill_buf()?.is_empty() {
        match number(&mut stream, 4)? {
            FRAME_MAGIC => skip_frame(&mut stream)?,
            magic if magic & !0xF == SKIPPABLE_MAGIC => {
                let length = number(&mut stream, 4)?;
                skip(&mut stream, length)?;
            }
            _ => return Err(io::Error::other("it holds data that is no zstd frame")),
        }
    }
    Ok(())
}

fn skip_frame(stream: &mut impl BufRead) -> io::Result<()> {
    let descriptor = number(stream, 1)?;
    let (single_segment, has_checksum) = (descriptor & 0x20 != 0, descriptor & 0x04 != 0);
    let window = u64::from(!single_segment);
    let dictionary = (1 << (descriptor & 3)) >> 1;
    let content_size = match descriptor >> 6 {
        0 => u64::from(single_segment),
        flag => 1 << flag,
    };
    skip(stream, window + dictionary + content_size)?;
    loop {
        let header = number(stream, 3)?;
        let (is_last, kind, size) = (header & 1 != 0, (header >> 1) & 3, header >> 3);
        if kind == 3 || size > LARGEST_BLOCK {
            return Err(io::Error::other("it holds a damaged zstd block"));
        }
        // A run-length block stores its byte once.
        skip(stream, if kind == 1 { 1 } else { size })?;
        if is_last {
            return skip(stream, if has_checksum { 4 } else { 0 });
        }
    }
}

fn number(stream: &mut impl BufRead, length: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    stream.read_exact(&mut bytes[..length])?;
    Ok(u64::from_le_bytes(bytes))
}

fn skip(stream: &mut impl BufRead, mut length: u64) -> io::Result<()> {
    while length > 0 {
        let step = length.min(stream.fill_buf()?.len() as u64);
        if step == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        stream.consume(step as usize);
        length -= step;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn frame(content: &[u8], with_size_and_checksum: bool) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.include_checksum(with_size_and_checksum).unwrap();
        encoder.set_pledged_src_size(with_size_and_checksum.then_some(content.len() as u64)).unwrap();
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_cut_of_every_kind_of_frame_is_found() {
        let text: Vec<_> = (0..300u32).flat_map(|n| (n * n).to_string().into_bytes()).collect();
        for content in [&b""[..], b"raw", &text, &vec![7; 600_000]] {
            for whole in [frame(content, false), frame(content, true)] {
                check_zstd_frames(&whole[..]).unwrap();
                for length in 1..whole.len() {
                    assert_eq!(check_zstd_frames(&whole[..length]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
                }
            }
        }
    }

    #[test]
    fn frames_may_follow_each_other_but_junk_may_not() {
        let skippable = b"\x53\x2a\x4d\x18\x02\0\0\0hi".to_vec();
        let stream = [skippable, frame(b"one", true), frame(b"two", false)].concat();
        check_zstd_frames(&stream[..]).unwrap();
        assert!(check_zstd_frames(&[&stream[..], b"junk"].concat()[..]).is_err());
    }
}
