//! The fingerprints of the files that no node makes.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use borsh::BorshSerialize;
use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::disk::{Disk, Stat};
use super::fingerprint::{Fingerprint, Reading};
use super::index::Index;
use super::seen::{self, Seen};
use crate::engine::config::setting::Coverage;
use crate::engine::error::Result;
use crate::formats::sync::Locked;

const PART: &str = "files";
const SHARDS: usize = 32;

/// Whether what this build saw of a file earlier will do.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Remembered,
    Again,
}

pub enum Found {
    Nothing,
    Folder,
    /// A device, a pipe or a socket.
    Special,
    File(FileState),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileState {
    pub fingerprint: Fingerprint,
    /// See [`seen::identity`].
    pub identity: u64,
}

type Shard = HashMap<CompactString, Entry>;

pub struct FileCache {
    shards: [Mutex<Shard>; SHARDS],
    has_changed: AtomicBool,
}

#[derive(Clone, Copy)]
struct Entry {
    reading: Reading,
    /// Set once this build has looked.
    identity: Option<u64>,
}

impl FileCache {
    pub fn load(index: &Index) -> Self {
        let cache = Self {
            shards: Default::default(),
            has_changed: AtomicBool::new(false),
        };
        if let Some(mut part) = index.load(PART) {
            while let Some((path, mut reading)) = part.read::<(CompactString, Reading)>() {
                if part.is_from_earlier_boot {
                    reading.seen.doubt_unless_synced();
                }
                cache.shard(&path).insert(
                    path,
                    Entry {
                        reading,
                        identity: None,
                    },
                );
            }
        }
        cache
    }

    fn shard(&self, path: &str) -> MutexGuard<'_, Shard> {
        let number = FixedState::default().hash_one(path) as usize % SHARDS;
        self.shards[number].locked()
    }

    pub fn look(&self, disk: &Disk, path: &str, coverage: Coverage, look: Look) -> Result<Found> {
        let known = self.shard(path).get(path).copied();
        if let (
            Look::Remembered,
            Some(Entry {
                reading,
                identity: Some(identity),
            }),
        ) = (look, known)
            && let Some(fingerprint) = reading.fingerprint.covering(coverage)
        {
            return Ok(Found::File(FileState {
                fingerprint,
                identity,
            }));
        }
        let stat = match disk.stat(path)? {
            None => return Ok(Found::Nothing),
            Some(stat) if stat.is_folder() => return Ok(Found::Folder),
            Some(stat) if !stat.is_file() => return Ok(Found::Special),
            Some(stat) => stat,
        };
        let known = known.map(|entry| entry.reading);
        let reading = Reading::take(disk, path, &stat, coverage, known, |_| {})?;
        let identity = seen::identity(&stat);
        // A reading that covers more is kept for those who ask for more.
        let is_narrowed = |known: &Reading| {
            known.seen.matches(&stat) && known.fingerprint.vouches_for(&reading.fingerprint)
        };
        let kept = known.filter(is_narrowed).unwrap_or_else(|| {
            self.has_changed.store(true, Relaxed);
            reading
        });
        self.shard(path).insert(
            path.into(),
            Entry {
                reading: kept,
                identity: Some(identity),
            },
        );
        Ok(Found::File(FileState {
            fingerprint: reading.fingerprint,
            identity,
        }))
    }

    /// Reads the files again that had changed too recently to be trusted, and saves. After a build
    /// of everything, the files that it did not look at are forgotten.
    pub fn save(&self, index: &Index, disk: &Disk, forget_unused: bool) -> Result<()> {
        if !self.has_changed.load(Relaxed) {
            return Ok(());
        }
        self.shards.par_iter().for_each(|shard| {
            let mut shard = shard.locked();
            shard.retain(|_, entry| entry.identity.is_some() || !forget_unused);
            for (path, entry) in shard.iter_mut() {
                if entry.identity.is_some() && !entry.reading.seen.is_trusted() {
                    entry.reading = reread(disk, path).unwrap_or(entry.reading);
                }
            }
        });
        index.save(PART, |bytes| {
            self.shards.iter().try_for_each(|shard| {
                let shard = shard.locked();
                shard
                    .iter()
                    .try_for_each(|(path, entry)| (path, entry.reading).serialize(bytes))
            })
        })
    }
}

fn reread(disk: &Disk, path: &str) -> Option<Reading> {
    let stat = disk.stat(path).ok()?.filter(Stat::is_file)?;
    seen::wait_past(stat.changed);
    let is_worth_it = Seen::before_reading(&stat).is_trusted();
    is_worth_it.then(|| Reading::take(disk, path, &stat, Coverage::Head, None, |_| {}).ok())?
}
