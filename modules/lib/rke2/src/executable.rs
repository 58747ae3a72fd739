//! What the bytes of an `rke2` binary say about it: its CPU, whether it is whole, and its version.

use std::ops::Range;

use elf::endian::AnyEndian;
use elf::file::{FileHeader, parse_ident};
use elf::section::SectionHeaderTable;
use elf::segment::SegmentTable;
use elf::string_table::StringTable;
use memchr::memmem;

use crate::{Arch, Distribution, Version};

const IDENT_LENGTH: usize = 16;
const HEADER_LENGTH: u64 = 64;

/// The most that is read of a header table, or of the section names.
const TABLE_LIMIT: u64 = 1 << 20;

/// The end of the linker flag that sets the version. Go's build info records the flag as text.
const VERSION_FLAG: &[u8] = b"k3s/pkg/version.Version=";
const LONGEST_VERSION: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf { machine: u16 },
    Script,
    Other,
}

/// What a file's headers say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    pub format: Format,
    /// Where the Go build info lies, if the section table could be read.
    pub build_info: Option<Range<u64>>,
    promised_length: u64,
}

impl Outline {
    /// `read` returns as much of a range of the file as it can. The first few kilobytes give all but `build_info`.
    pub fn read(read: impl Fn(Range<u64>) -> Vec<u8>) -> Self {
        let head = read(0..HEADER_LENGTH);
        let Some(header) = elf_header(&head) else {
            let format = if head.starts_with(b"#!") { Format::Script } else { Format::Other };
            return Self { format, build_info: None, promised_length: 0 };
        };
        let segment_table = span(header.e_phoff, u64::from(header.e_phnum) * u64::from(header.e_phentsize));
        let section_table = span(header.e_shoff, u64::from(header.e_shnum) * u64::from(header.e_shentsize));
        let limited = |range: &Range<u64>| read(span(range.start, TABLE_LIMIT.min(range.end - range.start)));

        let segments = limited(&segment_table);
        let segments = SegmentTable::new(header.endianness, header.class, &segments);
        let contents = segments.iter().map(|segment| span(segment.p_offset, segment.p_filesz));
        let parts = contents.chain([segment_table, section_table.clone()]).filter(|part| !part.is_empty());

        let sections = limited(&section_table);
        let sections = SectionHeaderTable::new(header.endianness, header.class, &sections);
        let names = sections.get(header.e_shstrndx.into()).map(|names| limited(&span(names.sh_offset, names.sh_size)));
        let names = names.unwrap_or_default();
        let build_info = sections
            .iter()
            .find(|section| StringTable::new(&names).get(section.sh_name as usize).ok() == Some(".go.buildinfo"));

        Self {
            format: Format::Elf { machine: header.e_machine },
            build_info: build_info.map(|section| span(section.sh_offset, section.sh_size)),
            promised_length: parts.map(|part| part.end).max().unwrap_or(0),
        }
    }

    /// Reads the outline from the start of a file that cannot be sought in.
    pub fn from_head(head: &[u8]) -> Self {
        let within = |offset: u64| usize::try_from(offset).map_or(head.len(), |offset| offset.min(head.len()));
        Self::read(|range| head.get(within(range.start)..within(range.end)).unwrap_or_default().to_vec())
    }

    pub fn arch(&self) -> Option<Arch> {
        match self.format {
            Format::Elf { machine } => Arch::from_elf_machine(machine),
            Format::Script | Format::Other => None,
        }
    }

    /// Why a file of this outline and length is no whole program.
    pub fn flaw(&self, length: u64) -> Option<String> {
        match self.format {
            Format::Other if length == 0 => Some("it is empty".to_owned()),
            Format::Other => Some("it is not an executable".to_owned()),
            _ if length < self.promised_length => {
                Some(format!("it is cut short: {length} of {} bytes", self.promised_length))
            }
            _ => None,
        }
    }

    /// Why the node's CPU cannot run it.
    pub fn cpu_mismatch(&self, node: Arch) -> Option<String> {
        let Format::Elf { machine } = self.format else { return None };
        let cpu = self.arch().map_or_else(|| format!("ELF machine {machine}"), |arch| arch.to_string());
        (self.arch() != Some(node)).then(|| format!("it is built for {cpu}, and this node is {node}"))
    }
}

fn elf_header(head: &[u8]) -> Option<FileHeader<AnyEndian>> {
    let (ident, tail) = head.split_at_checked(IDENT_LENGTH)?;
    FileHeader::parse_tail(parse_ident(ident).ok()?, tail).ok()
}

fn span(start: u64, length: u64) -> Range<u64> {
    start..start.saturating_add(length)
}

/// Finds the version in Go build info, in a file that arrives in pieces of any size.
#[derive(Debug, Default)]
pub struct VersionScan {
    distribution: &'static Distribution,
    /// The end of the last piece, in which a flag may have begun.
    window: Vec<u8>,
    found: Option<Version>,
}

impl VersionScan {
    pub fn new(distribution: &'static Distribution) -> Self {
        Self { distribution, ..Self::default() }
    }

    pub fn feed(&mut self, piece: &[u8]) {
        if self.found.is_some() {
            return;
        }
        self.window.extend_from_slice(piece);
        self.found = memmem::find_iter(&self.window, VERSION_FLAG)
            .find_map(|at| leading_version(self.distribution, self.window.get(at + VERSION_FLAG.len()..)?));
        self.window.drain(..self.window.len().saturating_sub(VERSION_FLAG.len() + LONGEST_VERSION));
    }

    pub fn is_done(&self) -> bool {
        self.found.is_some()
    }

    pub fn finish(mut self) -> Option<Version> {
        self.feed(b"\n");
        self.found
    }
}

/// A version counts only once its end was seen: `rke2r1` may go on as `rke2r12`.
fn leading_version(distribution: &Distribution, text: &[u8]) -> Option<Version> {
    let ends = |byte: &u8| !byte.is_ascii_alphanumeric() && !b".+-".contains(byte);
    let length = text.iter().take(LONGEST_VERSION).position(ends)?;
    Version::of(distribution.id, str::from_utf8(text.get(..length)?).ok()?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const FLAGS: &str = "-X github.com/containerd/containerd/version.Version=v2.0.5 k3s/pkg/version.Version=%s \
                         -X github.com/k3s-io/k3s/pkg/version.Version=v1.33.4-rc2+rke2r12";

    fn scan(text: &str, piece: usize) -> Option<String> {
        let mut scan = VersionScan::default();
        text.as_bytes().chunks(piece).for_each(|piece| scan.feed(piece));
        scan.finish().map(|version| version.to_string())
    }

    #[test]
    fn the_version_is_found_across_any_cut_and_before_any_ending() {
        for ending in [" -X", "\"\n", "\\n", "\0", ""] {
            for piece in 1..200 {
                assert_eq!(scan(&format!("{FLAGS}{ending}"), piece).as_deref(), Some("v1.33.4-rc2+rke2r12"));
            }
        }
        assert_eq!(scan("k3s/pkg/version.Version=v1.33.4+k3s1 ", 7), None);
    }

    #[test]
    fn scripts_are_programs_and_text_is_not() {
        assert_eq!(Outline::from_head(b"#!/bin/sh\n").flaw(10), None);
        assert_eq!(Outline::from_head(b"<html>").flaw(6).as_deref(), Some("it is not an executable"));
        assert_eq!(Outline::from_head(b"").flaw(0).as_deref(), Some("it is empty"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_header_gives_its_machine(rest in prop::collection::vec(prop_oneof![Just(0u8), any::<u8>()], 48..400)) {
            let file = [b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".as_slice(), &rest].concat();
            let machine = u16::from_le_bytes([file[18], file[19]]);
            prop_assert_eq!(Outline::from_head(&file).format, Format::Elf { machine });
        }
    }
}
