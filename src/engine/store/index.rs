//! The index: a cache of stamps, file metadata and discovered kinds.
//!
//! It is one file per part, so that a build rewrites only what it changed. Each holds a checksum
//! of the rest, a [`Header`], and the part's entries, all in Borsh. A file that fails any test is
//! treated as absent, which costs only time.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use xxhash_rust::xxh3::xxh3_64;

use super::disk::Disk;
use super::fingerprint::Hash;
use super::layout::Layout;
use super::outputs::Outputs;
use super::seen::Seen;
use super::stamp::{DatedNote, Reads, Stamp};
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Result};

const FORMAT: u32 = 1;

pub struct Index<'p> {
    disk: &'p Disk,
    layout: &'p Layout,
    header: Header,
}

#[derive(PartialEq, BorshSerialize, BorshDeserialize)]
struct Header {
    /// The format and the settings that the entries depend on.
    basis: String,
    /// Which start of the machine wrote it.
    boot: String,
}

/// The entries of one part, still encoded.
pub struct Part {
    bytes: Vec<u8>,
    start: usize,
    /// Whether the machine was restarted since, perhaps by a power cut.
    pub is_from_earlier_boot: bool,
}

/// What the index knows of one node.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Record {
    /// The hash of a description that the stamp was found to satisfy.
    pub key: Hash,
    /// The hash of what `@node` stands for.
    pub digest: Hash,
    pub stamp: Seen,
    /// Milliseconds since 1970.
    pub started: i64,
    pub seconds: f32,
    pub peak_mib: u32,
    pub outputs: Outputs,
    pub extras: Option<Box<Extras>>,
}

/// What few nodes have.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Extras {
    pub reads: Reads,
    /// As JSON.
    notes: Vec<u8>,
}

impl<'p> Index<'p> {
    pub fn of(project: &'p Project) -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id");
        // Where the system does not tell, every build doubts what was not yet synced.
        let boot = boot.unwrap_or_else(|_| super::seen::now().to_string());
        let Project {
            disk,
            layout,
            settings,
            ..
        } = project;
        let basis = format!("{FORMAT} {} {:?}", layout.output, settings.coverage);
        Self {
            disk,
            layout,
            header: Header { basis, boot },
        }
    }

    fn path(&self, part: &str) -> String {
        self.layout.own(&format!("index/{part}"))
    }

    pub fn load(&self, part: &str) -> Option<Part> {
        let mut bytes = Vec::new();
        self.disk
            .open_file(&self.path(part))
            .ok()?
            .read_to_end(&mut bytes)
            .ok()?;
        let (checksum, mut rest) = bytes.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == xxh3_64(rest)).then_some(())?;
        let header = Header::deserialize(&mut rest)
            .ok()
            .filter(|header| header.basis == self.header.basis)?;
        Some(Part {
            start: bytes.len() - rest.len(),
            bytes,
            is_from_earlier_boot: header.boot != self.header.boot,
        })
    }

    pub fn save(
        &self,
        part: &str,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.path(part);
        let mut bytes = vec![0; 8];
        self.header
            .serialize(&mut bytes)
            .and_then(|()| write(&mut bytes))
            .cannot("encode", &path)?;
        let checksum = xxh3_64(&bytes[8..]);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        // Overwriting a file makes ext4 flush it, which a cache does not need.
        self.disk.remove(&path)?;
        self.disk
            .create_file(&path)
            .and_then(|mut file| file.write_all(&bytes))
            .cannot("write", &path)
    }
}

impl Part {
    /// The next value; none at the end.
    pub fn read<T: BorshDeserialize>(&mut self) -> Option<T> {
        let mut rest = self
            .bytes
            .get(self.start..)
            .filter(|rest| !rest.is_empty())?;
        let value = T::deserialize(&mut rest).ok()?;
        self.start = self.bytes.len() - rest.len();
        Some(value)
    }
}

impl Record {
    /// A record of outputs that no stamp vouches for.
    pub fn unstamped(outputs: Outputs, digest: Hash) -> Self {
        Self {
            key: Hash::default(),
            digest,
            stamp: Seen::default(),
            started: 0,
            seconds: 0.0,
            peak_mib: 0,
            outputs,
            extras: None,
        }
    }

    pub fn stamped(self, key: Hash, stamp: &Stamp, seen: Seen) -> Self {
        let extras = (!stamp.reads.is_empty() || !stamp.notes.is_empty()).then(|| {
            let notes = serde_json::to_vec(&stamp.notes).unwrap_or_default();
            Box::new(Extras {
                reads: stamp.reads.clone(),
                notes,
            })
        });
        let (seconds, peak_mib) = cost_of(stamp);
        Self {
            key,
            stamp: seen,
            started: stamp.started.as_millisecond(),
            seconds,
            peak_mib,
            extras,
            ..self
        }
    }

    pub fn seen_mut(&mut self) -> impl Iterator<Item = &mut Seen> {
        self.outputs.seen_mut().chain([&mut self.stamp])
    }

    pub fn notes(&self) -> Vec<DatedNote> {
        self.extras
            .as_ref()
            .and_then(|extras| serde_json::from_slice(&extras.notes).ok())
            .unwrap_or_default()
    }
}

/// The seconds and the mebibytes that a run took.
pub fn cost_of(stamp: &Stamp) -> (f32, u32) {
    (
        stamp.seconds as f32,
        u32::try_from(stamp.peak_memory.div_ceil(1 << 20)).unwrap_or(u32::MAX),
    )
}
