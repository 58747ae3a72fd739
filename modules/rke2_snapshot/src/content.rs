//! Reads a snapshot once, before anything is stopped: whether it is whole, which one it is, and whose token it takes.

use std::collections::BTreeSet;
use std::io::{self, Read};

use memchr::memmem;
use sha2::{Digest, Sha256};

const CHUNK: u64 = 1 << 20;
/// What is kept from one chunk to the next: a zip file's end record with its longest comment.
const OVERLAP: usize = 22 + 65_535;

/// Where a bbolt database has its mark, on little-endian CPUs.
const MAGIC: (usize, [u8; 4]) = (16, 0xED0C_DAED_u32.to_le_bytes());
/// etcd ends a snapshot with the SHA-256 of the database, which is a whole number of sectors.
const DIGEST_SIZE: usize = 32;
const SECTOR: u64 = 512;

/// RKE2 files the cluster's CAs under this key, followed by the start of the token's digest.
const BOOTSTRAP_KEY: &[u8] = b"/bootstrap/";
const TOKEN_DIGITS: usize = 12;

#[derive(Debug)]
pub struct Content {
    pub sha256: String,
    pub damage: Option<&'static str>,
    token_digests: BTreeSet<String>,
}

impl Content {
    /// RKE2 tells a compressed snapshot by its name alone.
    pub fn read(mut file: impl Read, is_named_zip: bool) -> io::Result<Self> {
        let (mut digest, mut token_digests) = (Sha256::new(), BTreeSet::new());
        let (mut head, mut window, mut size) = (Vec::new(), Vec::new(), 0);
        while let length @ 1.. = file.by_ref().take(CHUNK).read_to_end(&mut window)? {
            if size == 0 {
                head.extend(window.iter().take(32));
            }
            size += length as u64;
            token_digests.extend(token_digests_in(&window));
            digest.update(window.drain(..window.len().saturating_sub(OVERLAP)));
        }
        let (body, trailer) = window.split_at(window.len().saturating_sub(DIGEST_SIZE));
        digest.update(body);

        let damage = if head.starts_with(b"PK\x03\x04") != is_named_zip {
            Some("its name must end in .zip if, and only if, it is a zip file")
        } else if is_named_zip {
            memmem::rfind(&window, b"PK\x05\x06").is_none().then_some("the zip file is cut short")
        } else if !head.get(MAGIC.0..).is_some_and(|rest| rest.starts_with(&MAGIC.1)) {
            Some("it does not begin like an etcd snapshot")
        } else if size % SECTOR != DIGEST_SIZE as u64 {
            Some("it does not end in a checksum: it is cut short, or is a copy of a live database")
        } else {
            (digest.clone().finalize()[..] != *trailer).then_some("it does not match its own checksum")
        };
        Ok(Self { sha256: hex::encode(digest.chain_update(trailer).finalize()), damage, token_digests })
    }

    /// `None` if the snapshot does not show it, as when it is compressed.
    pub fn takes_token(&self, secret: &str) -> Option<bool> {
        let digest = hex::encode(Sha256::digest(secret));
        (!self.token_digests.is_empty()).then(|| self.token_digests.iter().any(|start| digest.starts_with(start)))
    }
}

fn token_digests_in(bytes: &[u8]) -> impl Iterator<Item = String> {
    let digits = memmem::find_iter(bytes, BOOTSTRAP_KEY)
        .filter_map(|at| bytes.get(at + BOOTSTRAP_KEY.len()..)?.get(..TOKEN_DIGITS));
    digits.filter(|it| it.iter().all(u8::is_ascii_hexdigit)).map(|it| String::from_utf8_lossy(it).into_owned())
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A snapshot of `size` bytes and its checksum, with the key of the token `right` at `key_at`.
    pub fn snapshot(size: usize, key_at: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        bytes[16..20].copy_from_slice(&[0xED, 0xDA, 0x0C, 0xED]);
        let key = format!("/bootstrap/{:.12}", hex::encode(Sha256::digest("right")));
        bytes[key_at..][..key.len()].copy_from_slice(key.as_bytes());
        [&bytes[..], &Sha256::digest(&bytes)].concat()
    }

    fn damage(bytes: &[u8], is_named_zip: bool) -> Option<&'static str> {
        Content::read(bytes, is_named_zip).unwrap().damage
    }

    #[test]
    fn reads_across_chunks() {
        let bytes = snapshot(2 << 20, (1 << 20) - 15);
        let content = Content::read(&bytes[..], false).unwrap();
        assert_eq!((content.damage, &content.sha256), (None, &hex::encode(Sha256::digest(&bytes))));
        assert_eq!((content.takes_token("right"), content.takes_token("wrong")), (Some(true), Some(false)));
    }

    #[test]
    fn a_zip_file_must_be_named_so_and_have_its_end() {
        let zip = b"PK\x03\x04 content PK\x05\x06";
        assert_eq!((damage(zip, true), Content::read(&zip[..], true).unwrap().takes_token("any")), (None, None));
        assert!(damage(zip, false).is_some() && damage(&zip[..9], true).is_some());
        assert!(damage(&snapshot(512, 99), true).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_cut_and_any_flipped_bit_is_damage(at in 0..1056_usize, bit in 0..8_u8) {
            let mut bytes = snapshot(1024, 99);
            prop_assert!(damage(&bytes[..at], false).is_some());
            bytes[at] ^= 1_u8 << bit;
            prop_assert!(damage(&bytes, false).is_some());
        }
    }
}
