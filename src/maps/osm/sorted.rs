//! All objects of a map in the order of a sorted file, each once, whatever order the files have.
//!
//! Blocks are decoded in the order of their lowest ids, and dropped when all their objects are
//! passed on. So sorted files are merged with a few blocks in memory; only a shuffled one needs all.

use std::borrow::Cow;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::extract::keep_best;
use super::{Block, Object, ObjectType, Source, id_order};
use crate::formats::pipeline;

/// A map that takes no more memory than this is decoded only once.
const KEPT_BYTES: usize = 32 << 20;

pub struct Sorted<'a> {
    source: &'a Source,
    /// For each type, the blocks that hold it, each after the [`id_order`] of its lowest id.
    blocks: [Vec<(u64, usize)>; 3],
    kept: HashMap<usize, Cow<'a, Block>>,
}

/// Sorts objects of one type by id, and keeps one of each: the highest version, then the one with
/// more nodes or members, as an extract may have clipped the other, then the last.
pub fn sort_objects<'a, T>(items: &mut Vec<T>, object: impl Fn(&T) -> Object<'a>) {
    if !items.is_sorted_by(|a, b| id_order(object(a).id()) < id_order(object(b).id())) {
        keep_best(items, |item| {
            let object = object(item);
            let rank = (object.metadata().version, object.part_count());
            (id_order(object.id()), rank)
        });
    }
}

impl<'a> Sorted<'a> {
    /// Reads the whole map once, and shows `visit` each block in the order of the files.
    pub fn survey(source: &'a Source, mut visit: impl FnMut(&Block) + Send) -> Result<Self> {
        let mut this = Self {
            source,
            blocks: Default::default(),
            kept: HashMap::default(),
        };
        let (mut indices, mut kept_bytes) = (0..source.block_count(), 0);
        let decode = |index| {
            let block = source.block(index)?;
            let lowest = |object_type| block.objects(object_type).map(|it| id_order(it.id())).min();
            anyhow::Ok((index, ObjectType::ALL.map(lowest), block))
        };
        let note = |decoded: Result<(usize, [Option<u64>; 3], Cow<'a, Block>)>| {
            let (index, lowest, block) = decoded?;
            for (blocks, lowest) in this.blocks.iter_mut().zip(lowest) {
                blocks.extend(lowest.map(|lowest| (lowest, index)));
            }
            visit(&block);
            kept_bytes += block.weight();
            if kept_bytes <= KEPT_BYTES {
                this.kept.insert(index, block);
            }
            Ok(())
        };
        pipeline::in_order(|| Ok(indices.next()), decode, note)?;
        for file in &source.files {
            let mut with_ways = this.blocks[ObjectType::Way as usize].iter();
            if !with_ways.any(|(_, index)| file.blocks.contains(index)) {
                file.check_without_ways()?;
            }
        }
        this.blocks.iter_mut().for_each(|it| it.sort_unstable());
        Ok(this)
    }

    /// Shows `visit` all objects of a type in batches, each with the share that is then done.
    pub fn for_each_batch(
        &self,
        object_type: ObjectType,
        mut visit: impl FnMut(&[Object], f64) -> Result<()>,
    ) -> Result<()> {
        let blocks = &self.blocks[object_type as usize];
        let size = (8 * rayon::current_num_threads()).min(128);
        let (mut open, mut from) = (Vec::new(), 0);
        for (number, batch) in blocks.chunks(size).enumerate() {
            let decoded = batch.par_iter().with_max_len(1).map(|&(_, index)| {
                let block = match self.kept.get(&index) {
                    Some(block) => Cow::Borrowed(&**block),
                    None => self.source.block(index)?,
                };
                let highest = block.objects(object_type).map(|it| id_order(it.id())).max();
                Ok((index, highest, block))
            });
            open.extend(decoded.collect::<Result<Vec<_>>>()?);
            open.sort_unstable_by_key(|&(index, ..)| index);
            // No object below the next block's lowest is still to come.
            let done = number * size + batch.len();
            let until = blocks.get(done).map_or(u64::MAX, |next| next.0);
            let is_last = done == blocks.len();
            let mut objects = Vec::new();
            for (_, _, block) in &open {
                let is_due = |order| order >= from && (order < until || is_last);
                let is_due = |it: &Object| is_due(id_order(it.id()));
                objects.extend(block.objects(object_type).filter(is_due));
            }
            sort_objects(&mut objects, |object| *object);
            visit(&objects, done as f64 / blocks.len() as f64)?;
            open.retain(|&(_, highest, _)| highest >= Some(until));
            from = until;
        }
        Ok(())
    }
}
