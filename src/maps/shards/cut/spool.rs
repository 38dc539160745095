//! Collects the blocks of all shards in one temporary file, so that their number is not limited
//! by file handles, and the types can be made in any order.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::Written;
use crate::maps::osm::write::{self, BlockWriter};
use crate::maps::osm::{Object, ObjectType};
use crate::maps::shards::{MAX_SHARDS, Shard};

/// Which of some objects go to which shard, in their order.
pub type Routes<'a> = HashMap<Shard, Vec<Object<'a>>>;

pub struct Spool {
    file: Blocks,
    sinks: HashMap<Shard, Sink>,
}

struct Blocks {
    file: File,
    size: AtomicU64,
}

#[derive(Default)]
struct Sink {
    writer: Option<Box<BlockWriter>>,
    /// For each type.
    blocks: [Vec<Range<u64>>; 3],
    counts: [u64; 3],
    has_located_ways: bool,
}

impl Blocks {
    fn add(&self, block: &[u8]) -> Result<Range<u64>> {
        let packed = write::pack(block)?;
        let start = self.size.fetch_add(packed.len() as u64, Relaxed);
        let written = self.file.write_all_at(&packed, start);
        written.context("cannot write the shards")?;
        Ok(start..start + packed.len() as u64)
    }
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder);
        let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;
        let (size, sinks) = (AtomicU64::new(0), HashMap::default());
        let file = Blocks { file, size };
        Ok(Self { file, sinks })
    }

    /// Adds the next objects of a type.
    pub fn add(&mut self, object_type: ObjectType, routes: Vec<Routes>) -> Result<()> {
        let mut runs = HashMap::<Shard, Vec<Vec<Object>>>::default();
        for (shard, objects) in routes.into_iter().flatten() {
            runs.entry(shard).or_default().push(objects);
        }
        let take = |(shard, runs)| (shard, self.sinks.remove(&shard).unwrap_or_default(), runs);
        let work: Vec<_> = runs.into_iter().map(take).collect();
        let done = work.into_par_iter().map(|(shard, mut sink, runs)| {
            let (writer, mut full) = (sink.writer.get_or_insert_default(), Vec::new());
            for objects in runs {
                full.extend(writer.add(&objects)?);
                sink.counts[object_type as usize] += objects.len() as u64;
                let mut ways = objects.iter().map_while(|object| object.way());
                sink.has_located_ways |= ways.any(|way| way.is_located());
            }
            let stored = full.par_iter().map(|block| self.file.add(block));
            sink.blocks[object_type as usize].extend(stored.collect::<Result<Vec<_>>>()?);
            Ok((shard, sink))
        });
        self.sinks.extend(done.collect::<Result<Vec<_>>>()?);
        ensure!(
            self.sinks.len() <= MAX_SHARDS,
            "that makes over {MAX_SHARDS} shards; choose larger ones"
        );
        Ok(())
    }

    /// Ends the objects of a type.
    pub fn close(&mut self, object_type: ObjectType) -> Result<()> {
        let sinks: Vec<&mut Sink> = self.sinks.values_mut().collect();
        sinks.into_par_iter().try_for_each(|sink| {
            if let Some(writer) = sink.writer.take().filter(|writer| !writer.is_empty()) {
                sink.blocks[object_type as usize].push(self.file.add(&writer.finish()?)?);
            }
            Ok(())
        })
    }

    /// Writes each shard's file, and lists them in order.
    pub fn write(self, folder: &Path) -> Result<Vec<Written>> {
        let mut sinks: Vec<(Shard, Sink)> = self.sinks.into_iter().collect();
        sinks.sort_unstable_by_key(|(shard, _)| *shard);
        let write = |(shard, sink): &(Shard, Sink)| {
            let path = folder.join(shard.file_name());
            let copied = sink.copy(*shard, &self.file.file, &path);
            copied.with_context(|| format!("cannot write {}", path.display()))?;
            let [nodes, ways, relations] = sink.counts;
            Ok(Written {
                shard: *shard,
                nodes,
                ways,
                relations,
            })
        };
        sinks.par_iter().map(write).collect()
    }
}

impl Sink {
    fn copy(&self, shard: Shard, from: &File, to: &Path) -> Result<()> {
        let (bounds, blocks) = (shard.bounds(), self.blocks.concat());
        let corners = [bounds.low, bounds.high];
        let mut bytes = write::header(corners, blocks.len(), self.has_located_ways)?;
        let mut file = File::create(to)?;
        for block in blocks {
            if bytes.len() > 1 << 20 {
                file.write_all(&bytes)?;
                bytes.clear();
            }
            let start = bytes.len();
            bytes.resize(start + (block.end - block.start) as usize, 0);
            from.read_exact_at(&mut bytes[start..], block.start)?;
        }
        Ok(file.write_all(&bytes)?)
    }
}
