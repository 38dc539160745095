//! A file's metadata at the time it was read, and when that may stand for its content.

use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::disk::Stat;

const SECOND: i64 = 1_000_000_000;

/// By then the kernel has written a file out, whether or not anyone asked it to.
const WRITTEN_OUT_AFTER: i64 = 300 * SECOND;

/// The clock that stamps files, and how far they can be behind it.
#[cfg(target_os = "linux")]
const FILE_CLOCK: (ClockId, i64) = (ClockId::RealtimeCoarse, 0);
#[cfg(not(target_os = "linux"))]
const FILE_CLOCK: (ClockId, i64) = (ClockId::Realtime, SECOND / 100);

/// A hash of inode, size, mtime and ctime. Its lowest bit says that the content was on disk, so
/// that it outlasts a power cut. Zero matches nothing.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
pub struct Seen(u64);

/// Nanoseconds since 1970. A file that changes from now on gets this time or a later one.
pub fn now() -> i64 {
    let time = clock_gettime(FILE_CLOCK.0);
    time.tv_sec * SECOND + time.tv_nsec - FILE_CLOCK.1
}

/// Nanoseconds since 1970. No file that exists now has a later time.
pub fn exact_now() -> i64 {
    let time = clock_gettime(ClockId::Realtime);
    time.tv_sec * SECOND + time.tv_nsec
}

/// Waits until files that were changed up to `changed` can be told from later changes, if that is
/// a matter of milliseconds.
pub fn wait_past(changed: i64) {
    while (0..SECOND / 20).contains(&changed.saturating_sub(now())) {
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// A hash of inode, size and mtime. Unlike ctime, these stay when a command links to a file.
pub fn identity(stat: &Stat) -> u64 {
    xxh3_64(bytemuck::bytes_of(&[
        stat.inode,
        stat.size,
        stat.modified as u64,
    ]))
}

impl Seen {
    /// For a file that is about to be read. It matches nothing if a further change could still
    /// fall into the same tick of the clock.
    pub fn before_reading(stat: &Stat) -> Self {
        let has_coarse_times = stat.changed % (SECOND / 100) == 0;
        let tick = if has_coarse_times { 2 * SECOND } else { 0 };
        match stat.changed.saturating_add(tick) < now() {
            true => Self::trusting(stat),
            false => Self::default(),
        }
    }

    /// For a file that only mimport writes, and never in place.
    pub fn trusting(stat: &Stat) -> Self {
        Self(Self::hash(stat) | u64::from(stat.changed < now() - WRITTEN_OUT_AFTER))
    }

    fn hash(stat: &Stat) -> u64 {
        let facts = [
            stat.inode,
            stat.size,
            stat.modified as u64,
            stat.changed as u64,
        ];
        (xxh3_64(bytemuck::bytes_of(&facts)) | 2) & !1
    }

    pub fn matches(self, stat: &Stat) -> bool {
        self.0 & !1 == Self::hash(stat)
    }

    pub fn is_trusted(self) -> bool {
        self.0 != 0
    }

    pub fn mark_synced(&mut self) {
        self.0 |= u64::from(self.is_trusted());
    }

    /// After a restart of the machine, metadata may have outlasted content that was never synced.
    pub fn doubt_unless_synced(&mut self) {
        if self.0 & 1 == 0 {
            self.0 = 0;
        }
    }
}
