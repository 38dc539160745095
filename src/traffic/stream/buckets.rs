//! The observations of the open periods, which still name their vehicles.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Stream;
use super::outlet::Outlet;
use crate::traffic::observations::Sighting;
use crate::traffic::sorter::Sorter;
use crate::traffic::tiles::Entry;

/// Beyond this, the largest period moves to a temporary file.
const MAX_BYTES: usize = 16 << 20;

struct Bucket {
    entries: Sorter<Entry>,
    is_written: bool,
}

pub struct Buckets<'a> {
    stream: &'a Stream<'a>,
    /// By the end of their period.
    open: BTreeMap<i64, Bucket>,
    bytes: usize,
    /// The periods up to this time are written and gone.
    closed: i64,
}

impl<'a> Buckets<'a> {
    pub fn new(stream: &'a Stream<'a>) -> Self {
        Self {
            stream,
            open: BTreeMap::new(),
            bytes: 0,
            closed: 0,
        }
    }

    /// Gives the end of the last period that took it; nothing if it is late or of no use.
    pub fn add(&mut self, sighting: Sighting) -> Result<Option<i64>> {
        let (tiling, mut taken) = (&self.stream.tiling, None);
        for entry in tiling.entries(sighting) {
            let end = (i64::from(entry.period) + 1) * tiling.period();
            if end > self.closed {
                let bucket = self.open.entry(end).or_insert_with(|| Bucket {
                    entries: Sorter::new(&std::env::temp_dir()),
                    is_written: false,
                });
                bucket.entries.push(entry)?;
                (bucket.is_written, taken) = (false, Some(end));
                self.bytes += size_of::<Entry>();
            }
        }
        while self.bytes > MAX_BYTES
            && let Some(largest) = self
                .open
                .values_mut()
                .max_by_key(|it| it.entries.buffered_bytes())
        {
            self.bytes -= largest.entries.buffered_bytes();
            largest.entries.spill()?;
        }
        Ok(taken)
    }

    #[cfg(feature = "kafka")]
    pub fn closed(&self) -> i64 {
        self.closed
    }

    /// The end of the first open period.
    #[cfg(feature = "kafka")]
    pub fn first_end(&self) -> Option<i64> {
        self.open.keys().next().copied()
    }

    #[cfg(feature = "kafka")]
    pub fn is_written(&self) -> bool {
        self.open.values().all(|bucket| bucket.is_written)
    }

    /// Writes and forgets the periods that have ended by `time`. `name` goes into the files' names.
    pub fn close(&mut self, time: i64, name: &[u8], outlet: &Outlet) -> Result<()> {
        while let Some((&end, bucket)) = self.open.iter_mut().next().filter(|it| *it.0 <= time) {
            bucket.write(self.stream, name, outlet)?;
            self.forget(end);
        }
        Ok(())
    }

    /// Drops the periods that have ended by `time`, and takes no more for them.
    pub fn forget(&mut self, time: i64) {
        self.closed = self.closed.max(time);
        while let Some(first) = self.open.first_entry().filter(|it| *it.key() <= time) {
            self.bytes -= first.remove().entries.buffered_bytes();
        }
    }

    /// Writes the open periods as they stand. Their tiles can only grow, and will then be replaced.
    pub fn flush(&mut self, name: &[u8], outlet: &Outlet) -> Result<()> {
        self.open
            .values_mut()
            .try_for_each(|bucket| bucket.write(self.stream, name, outlet))
    }
}

impl Bucket {
    fn write(&mut self, stream: &Stream, name: &[u8], outlet: &Outlet) -> Result<()> {
        if !self.is_written {
            let report = stream
                .tiling
                .cull(&mut self.entries, Some(name), &|tile| outlet.put(&tile))?;
            stream.counts().written.add(report);
            self.is_written = true;
        }
        Ok(())
    }
}
