//! A file's fingerprint: its size, the hash of its head, and the hash of the rest.
//!
//! `head` is the XXH3-128 of the first 100 MiB. `rest` is the XXH3-128 of the little-endian hashes
//! of each further 32 MiB, so that all cores can work on one file.

use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use borsh::{BorshDeserialize, BorshSerialize};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::disk::{Disk, Stat};
use super::seen::{self, Seen};
use crate::engine::config::setting::Coverage;
use crate::engine::error::{Attempted, Result};

const HEAD_BYTES: u64 = 100 << 20;
const CHUNK_BYTES: u64 = 32 << 20;

/// A file up to this size is read in one piece, and is cheap to read twice.
const SMALL_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Hash([u8; 16]);

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
pub struct Fingerprint {
    pub size: u64,
    pub head: Hash,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<Hash>,
}

/// A fingerprint, with the metadata that vouches for it.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
pub struct Reading {
    pub fingerprint: Fingerprint,
    /// It means nothing on another machine.
    #[serde(skip)]
    pub seen: Seen,
}

/// Hashes a sequence of values so that no two sequences run together.
#[derive(Default)]
pub struct Hasher(smallvec::SmallVec<[u8; 256]>);

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; SMALL_BYTES]);
}

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes).to_le_bytes())
    }
}

impl Hasher {
    pub fn text(&mut self, text: &str) {
        self.0.extend_from_slice(&(text.len() as u32).to_le_bytes());
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn hash(&mut self, hash: Hash) {
        self.0.extend_from_slice(&hash.0);
    }

    pub fn file(&mut self, name: &str, fingerprint: &Fingerprint) {
        self.text(name);
        self.0.extend_from_slice(&fingerprint.size.to_le_bytes());
        self.hash(fingerprint.head);
        self.hash(fingerprint.rest.unwrap_or_default());
    }

    pub fn finish(&self) -> Hash {
        Hash::of(&self.0)
    }
}

impl Fingerprint {
    /// Whether this earlier fingerprint vouches for all that `now` covers.
    pub fn vouches_for(&self, now: &Self) -> bool {
        self.size == now.size
            && self.head == now.head
            && (now.rest.is_none() || self.rest == now.rest)
    }

    pub fn in_full(&self) -> String {
        let rest = self.rest.map(|rest| format!("-{rest}")).unwrap_or_default();
        format!("{}-{}{rest}", self.size, self.head)
    }

    /// This fingerprint as `coverage` asks for it, unless it covers too little.
    pub fn covering(self, coverage: Coverage) -> Option<Self> {
        match coverage {
            Coverage::Head => Some(Self { rest: None, ..self }),
            Coverage::Full => (self.size <= HEAD_BYTES || self.rest.is_some()).then_some(self),
        }
    }
}

impl Reading {
    /// Reads the file, unless `known` still holds. `inspect` sees the bytes of a small one.
    pub fn take(
        disk: &Disk,
        path: &str,
        stat: &Stat,
        coverage: Coverage,
        known: Option<Self>,
        inspect: impl FnOnce(&[u8]),
    ) -> Result<Self> {
        if let Some(known) = known.filter(|known| known.seen.matches(stat))
            && let Some(fingerprint) = known.fingerprint.covering(coverage)
        {
            return Ok(Self {
                fingerprint,
                ..known
            });
        }
        let is_small = stat.size < SMALL_BYTES as u64;
        if !is_small {
            seen::wait_past(stat.changed);
        }
        let seen = Seen::before_reading(stat);
        let file = disk.open_file(path).cannot("read", path)?;
        let fingerprint = if is_small {
            small(&file, stat.size, inspect)
        } else {
            large(&file, stat.size, coverage)
        };
        Ok(Self {
            fingerprint: fingerprint.cannot("read", path)?,
            seen,
        })
    }
}

/// Fills `buffer` as far as the file goes. One that shrank meanwhile shows that in its metadata.
fn read_at<'b>(file: &File, buffer: &'b mut [u8], offset: u64) -> io::Result<&'b [u8]> {
    match file.read_exact_at(buffer, offset) {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Ok(&[]),
        other => other.map(|()| &*buffer),
    }
}

fn small(file: &File, size: u64, inspect: impl FnOnce(&[u8])) -> io::Result<Fingerprint> {
    BUFFER.with_borrow_mut(|buffer| {
        let bytes = read_at(file, &mut buffer[..size as usize], 0)?;
        inspect(bytes);
        Ok(Fingerprint {
            size,
            head: Hash::of(bytes),
            rest: None,
        })
    })
}

fn large(file: &File, size: u64, coverage: Coverage) -> io::Result<Fingerprint> {
    let head = || hash_range(file, 0, size.min(HEAD_BYTES));
    if size <= HEAD_BYTES || coverage == Coverage::Head {
        return Ok(Fingerprint {
            size,
            head: head()?,
            rest: None,
        });
    }
    let rest = || {
        let starts: Vec<u64> = (HEAD_BYTES..size).step_by(CHUNK_BYTES as usize).collect();
        let chunks = starts
            .into_par_iter()
            .map(|start| Ok(hash_range(file, start, size.min(start + CHUNK_BYTES))?.0));
        chunks.collect::<io::Result<Vec<_>>>()
    };
    let (head, rest) = rayon::join(head, rest);
    Ok(Fingerprint {
        size,
        head: head?,
        rest: Some(Hash::of(rest?.as_flattened())),
    })
}

fn hash_range(file: &File, start: u64, end: u64) -> io::Result<Hash> {
    BUFFER.with_borrow_mut(|buffer| {
        let mut hasher = Xxh3Default::new();
        for offset in (start..end).step_by(SMALL_BYTES) {
            let length = (end - offset).min(SMALL_BYTES as u64) as usize;
            hasher.update(read_at(file, &mut buffer[..length], offset)?);
        }
        Ok(Hash(hasher.digest128().to_le_bytes()))
    })
}

impl fmt::Display for Hash {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:032x}", u128::from_le_bytes(self.0))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} bytes, {:.8}", self.size, self.head.to_string())?;
        self.rest
            .iter()
            .try_for_each(|rest| write!(out, "+{:.8}", rest.to_string()))
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let digits = <&str>::deserialize(deserializer)?;
        let number = u128::from_str_radix(digits, 16).map_err(serde::de::Error::custom)?;
        Ok(Self(number.to_le_bytes()))
    }
}
