//! Sorts more records than fit in memory: sorted runs go to disk and are merged from there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytemuck::Pod;
use rayon::prelude::*;

use crate::formats::container::{Format, Reader, Section, Writer};

const RUN: Format = Format {
    kind: "run",
    version: 1,
};
/// The most that is held in memory.
const BUFFER_BYTES: usize = 48 << 20;
/// How much of a file is read before its pages are given back.
const WINDOW_BYTES: usize = 256 << 10;

pub struct Sorter<T> {
    folder: PathBuf,
    buffer: Vec<T>,
    /// Their files have no name, so they vanish however the process ends.
    runs: Vec<Section<T>>,
}

impl<T: Pod + Ord + Send + Sync> Sorter<T> {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            buffer: Vec::new(),
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        self.buffer.push(record);
        match self.buffered_bytes() < BUFFER_BYTES {
            true => Ok(()),
            false => self.write_run(),
        }
    }

    pub fn buffered_bytes(&self) -> usize {
        size_of_val(&*self.buffer)
    }

    /// Moves all records to disk, and gives back their memory.
    pub fn spill(&mut self) -> Result<()> {
        self.write_run()?;
        self.buffer = Vec::new();
        Ok(())
    }

    fn write_run(&mut self) -> Result<()> {
        self.buffer.par_sort_unstable();
        let file = tempfile::NamedTempFile::new_in(&self.folder);
        let file = file.with_context(|| format!("cannot write in {}", self.folder.display()))?;
        let mut writer = Writer::create(file.path(), RUN)?;
        writer.section("records", &self.buffer)?;
        writer.finish()?;
        self.runs
            .push(Reader::open(file.path(), RUN)?.section("records")?);
        self.buffer.clear();
        Ok(())
    }

    /// All records so far. More can be pushed afterwards.
    pub fn sorted(&mut self) -> Sorted<'_, T> {
        self.buffer.par_sort_unstable();
        let runs = self.runs.iter().map(Run::of);
        let buffer = Run {
            records: &self.buffer,
            file: None,
            unread: 0..self.buffer.len(),
            released: 0,
        };
        Sorted(runs.chain([buffer]).collect())
    }
}

/// Records in a file or in memory. As an iterator, it gives back the pages that it has passed.
#[derive(Clone)]
pub struct Run<'a, T> {
    records: &'a [T],
    file: Option<&'a Section<T>>,
    unread: Range<usize>,
    released: usize,
}

impl<'a, T> Run<'a, T> {
    pub fn of(file: &'a Section<T>) -> Self {
        Self {
            records: file,
            file: Some(file),
            unread: 0..file.len(),
            released: 0,
        }
    }

    fn release(&mut self) {
        if let Some(file) = self.file {
            file.release(self.released..self.unread.start);
        }
        self.released = self.unread.start;
    }
}

impl<T: Copy> Iterator for Run<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let record = self.records[self.unread.next()?];
        let passed = (self.unread.start - self.released) * size_of::<T>();
        if passed >= WINDOW_BYTES || self.unread.is_empty() {
            self.release();
        }
        Some(record)
    }
}

/// Runs that are each in order.
pub struct Sorted<'a, T>(pub Vec<Run<'a, T>>);

impl<'a, T: Copy + Ord> Sorted<'a, T> {
    /// Cuts the records wherever `key`, which must rise with them, changes.
    pub fn split_by<K: Ord + Copy>(mut self, key: impl Fn(&T) -> K) -> Vec<(K, Self)> {
        let mut parts = Vec::new();
        let first = |run: &Run<T>| run.records[run.unread.clone()].first().map(&key);
        while let Some(least) = self.0.iter().filter_map(first).min() {
            let part = self.0.iter_mut().filter_map(|run| {
                let start = run.unread.start;
                let length = run.records[run.unread.clone()].partition_point(|it| key(it) <= least);
                run.unread.start += length;
                // The search has touched pages all over the file.
                run.file.inspect(|file| file.release(0..file.len()));
                (length > 0).then(|| Run {
                    unread: start..start + length,
                    released: start,
                    ..*run
                })
            });
            parts.push((least, Self(part.collect())));
        }
        parts
    }

    /// The records in order, each once.
    pub fn merged(mut self) -> impl Iterator<Item = T> + use<'a, T> {
        let firsts = self.0.iter_mut().enumerate();
        let firsts = firsts.filter_map(|(index, run)| Some(Reverse((run.next()?, index))));
        let (mut heap, mut last): (BinaryHeap<_>, _) = (firsts.collect(), None);
        let all = std::iter::from_fn(move || {
            let mut top = heap.peek_mut()?;
            let Reverse((record, index)) = *top;
            match self.0[index].next() {
                Some(next) => top.0.0 = next,
                None => drop(PeekMut::pop(top)),
            }
            Some(record)
        });
        all.filter(move |record| last.replace(*record) != Some(*record))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn where_runs_end_makes_no_difference(records in prop::collection::vec((0..99u32, 0..9u8), 0..200)) {
            let folder = tempfile::tempdir().unwrap();
            let mut sorter = Sorter::new(folder.path());
            for &(record, chance) in &records {
                sorter.push(record).unwrap();
                if chance == 0 {
                    sorter.write_run().unwrap();
                }
            }
            let mut found = Vec::new();
            for (ten, part) in sorter.sorted().split_by(|it| it / 10) {
                found.extend(part.merged().map(|record| (ten, record)));
            }
            let expected = BTreeSet::from_iter(records.iter().map(|&(it, _)| (it / 10, it)));
            prop_assert_eq!(found, Vec::from_iter(expected));
            prop_assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        }
    }
}
