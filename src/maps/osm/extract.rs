//! The part of a map that a step needs, with ways joined to their nodes.
//!
//! Only nodes on picked ways are kept, so the ways must be known first. Files normally end with
//! them, so each is read backward until the nodes begin, and every block is decoded once. If the
//! pass over the nodes finds more ways after all, it is repeated.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::mem::take;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Block, Node, Relation, Source, Way};
use crate::maps::Progress;
use crate::maps::geo::Point;
use crate::maps::groups::Groups;

/// Says which objects to keep, and what of them.
pub trait Selection: Sync {
    type Node: Send;
    type Way: Send + Sync;
    type Relation: Send + Sync;

    /// Judges a node that has tags, and may lie on a picked way.
    fn node(&self, node: Node, is_on_way: bool) -> Option<Self::Node>;

    /// Gives the judge for the ways of one block, which may hold a [`super::TagMemo`].
    fn ways(&self, block: &Block) -> impl FnMut(Way) -> Option<Self::Way>;

    fn relation(&self, relation: Relation) -> Option<Self::Relation>;
}

/// A node that the selection picked for its tags.
pub struct PickedNode<T> {
    pub id: i64,
    pub point: Point,
    /// Its position in [`Extract::node_ids`], if it lies on a picked way.
    pub index: Option<u32>,
    pub data: T,
}

/// The picked objects, each once and sorted by id, whatever the order in the files.
///
/// Of a way or relation that is given twice, the higher version counts, and then the one with
/// more members, as an extract may have clipped the other. Of a node, the later one counts.
pub struct Extract<S: Selection> {
    pub ways: Vec<(i64, S::Way)>,
    /// The nodes of each way, as positions in `node_ids` and `points`, never one twice in a row.
    pub way_nodes: Groups<u32>,
    /// The nodes on the picked ways.
    pub node_ids: Vec<i64>,
    /// [`Point::MISSING`] where the map lacks the node, as beyond an extract's border.
    pub points: Vec<Point>,
    pub nodes: Vec<PickedNode<S::Node>>,
    pub relations: Vec<(i64, S::Relation)>,
}

/// The ways and relations picked from one block.
struct Part<S: Selection> {
    block: usize,
    /// Id, version and data.
    ways: Vec<(i64, u32, S::Way)>,
    way_nodes: Groups<i64>,
    /// Positions that the ways carry themselves.
    located: Vec<(i64, Point)>,
    /// Id, version with number of members, and data.
    relations: Vec<(i64, (u32, usize), S::Relation)>,
    has_ways: bool,
    /// Id and version of the edited ways that were not picked, if the map has several files.
    /// Another may hold an older version that was.
    passed_ways: Vec<(i64, u32)>,
    passed_relations: Vec<(i64, u32)>,
}

impl<S: Selection> Part<S> {
    fn pick(source: &Source, selection: &S, index: usize, block: &Block) -> Self {
        let (mut passed_ways, mut passed_relations) = (Vec::new(), Vec::new());
        let may_replace = |version| version > 1 && source.files.len() > 1;
        let (mut ways, mut way_nodes, mut located) = (Vec::new(), Groups::default(), Vec::new());
        let mut judge = selection.ways(block);
        for way in block.ways() {
            if let Some(data) = judge(way) {
                ways.push((way.id, way.version, data));
                way_nodes.push(way.nodes.chunk_by(i64::eq).map(|repeats| repeats[0]));
                located.extend(way.nodes.iter().copied().zip(way.points.iter().copied()));
            } else if may_replace(way.version) {
                passed_ways.push((way.id, way.version));
            }
        }
        ways.shrink_to_fit();
        way_nodes.items.shrink_to_fit();
        let relations = block.relations().filter_map(|relation| {
            let rank = (relation.version, relation.members().len());
            let data = selection.relation(relation);
            if data.is_none() && may_replace(relation.version) {
                passed_relations.push((relation.id, relation.version));
            }
            Some((relation.id, rank, data?))
        });
        Self {
            block: index,
            ways,
            way_nodes,
            located,
            relations: relations.collect(),
            has_ways: !block.ways.is_empty(),
            passed_ways,
            passed_relations,
        }
    }
}

/// Sorted node ids, with every 64th apart so that most of a search stays in the cache.
struct NodeIds {
    all: Vec<i64>,
    samples: Vec<i64>,
}

impl NodeIds {
    const STRIDE: usize = 64;

    fn of<S: Selection>(parts: &[Part<S>]) -> Result<Self> {
        let lists: Vec<&[i64]> = parts.iter().map(|part| &*part.way_nodes.items).collect();
        let mut all = lists.concat();
        ensure!(
            all.len() < u32::MAX as usize,
            "the map is too large: its ways have over 2³² nodes"
        );
        all.par_sort_unstable();
        all.dedup();
        all.shrink_to_fit();
        let samples = all.iter().step_by(Self::STRIDE).copied().collect();
        Ok(Self { all, samples })
    }

    /// The position of `id`. `cursor` carries over between calls: ids mostly come in order.
    #[inline]
    fn find(&self, id: i64, cursor: &mut usize) -> Option<u32> {
        let is_next = self.all.get(*cursor).is_none_or(|&next| id <= next)
            && (*cursor == 0 || self.all[*cursor - 1] < id);
        if !is_next {
            let after = self.samples.partition_point(|&sample| sample <= id);
            let start = after.saturating_sub(1) * Self::STRIDE;
            let stretch = &self.all[start..self.all.len().min(start + Self::STRIDE)];
            *cursor = start + stretch.partition_point(|&other| other < id);
        }
        (self.all.get(*cursor) == Some(&id)).then(|| {
            *cursor += 1;
            *cursor as u32 - 1
        })
    }
}

/// What is known of a block.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Not,
    WithNodes,
    WithoutNodes,
}

struct Loader<'a, S: Selection> {
    source: &'a Source,
    selection: &'a S,
    progress: Progress<'a>,
    decoded: AtomicUsize,
    seen: Vec<Seen>,
    /// The few blocks of nodes at which the search for ways ended, so as not to decode them again.
    kept: HashMap<usize, Cow<'a, Block>>,
    parts: Vec<Part<S>>,
}

impl<S: Selection> Loader<'_, S> {
    fn count_block(&self) {
        let decoded = self.decoded.fetch_add(1, Relaxed) + 1;
        (self.progress)((decoded as f64 / self.seen.len() as f64).min(1.0));
    }

    /// Picks ways and relations from the end of each file, until a block has none.
    fn read_ways(&mut self) -> Result<()> {
        let files = self.source.files.iter();
        let at_nodes: Vec<AtomicBool> = files.map(|_| AtomicBool::new(false)).collect();
        let at_nodes = |block| &at_nodes[self.source.file_of(block)];
        let blocks = (0..self.seen.len()).rev();
        let blocks = blocks.filter(|&index| !at_nodes(index).load(Relaxed));
        let read = blocks.par_bridge().map(|index| {
            let block = self.source.block(index)?;
            at_nodes(index).fetch_or(block.has_only_nodes(), Relaxed);
            let seen = if block.nodes.is_empty() {
                self.count_block();
                Seen::WithoutNodes
            } else {
                Seen::WithNodes
            };
            let part = Part::pick(self.source, self.selection, index, &block);
            Ok((seen, part, block.has_only_nodes().then_some(block)))
        });
        for (seen, part, kept) in read.collect::<Result<Vec<_>>>()? {
            self.seen[part.block] = seen;
            self.kept.extend(kept.map(|block| (part.block, block)));
            self.parts.push(part);
        }
        Ok(())
    }

    /// The positions of `ids` and the picked nodes. Ways that turn up are added to the parts.
    fn read_nodes(&mut self, ids: &NodeIds) -> Result<(Vec<Point>, PickedNodes<S>)> {
        let (mut points, mut nodes) = (vec![Point::MISSING; ids.all.len()], Vec::new());
        let mut cursor = 0;
        self.parts.sort_by_key(|part| part.block);
        for &(id, point) in self.parts.iter().flat_map(|part| &part.located) {
            if let Some(index) = ids
                .find(id, &mut cursor)
                .filter(|_| point != Point::MISSING)
            {
                points[index as usize] = point;
            }
        }
        let blocks = (0..self.seen.len()).filter(|&index| self.seen[index] != Seen::WithoutNodes);
        let blocks: Vec<usize> = blocks.collect();
        // Results are stored in file order, so that a repeated node always ends up the same.
        for batch in blocks.chunks(64 * rayon::current_num_threads()) {
            let read = batch.par_iter().with_max_len(1).map(|&index| {
                let block = match self.kept.get(&index) {
                    Some(block) => Cow::Borrowed(&**block),
                    None => self.source.block(index)?,
                };
                let is_late = self.seen[index] == Seen::Not && !block.has_only_nodes();
                let part = is_late.then(|| Part::pick(self.source, self.selection, index, &block));
                self.count_block();
                Ok((pick_nodes(self.selection, &block, ids), part))
            });
            for ((located, picked), part) in read.collect::<Result<Vec<_>>>()? {
                for (index, point) in located {
                    points[index as usize] = point;
                }
                nodes.extend(picked);
                if let Some(part) = part {
                    self.seen[part.block] = Seen::WithNodes;
                    self.parts.push(part);
                }
            }
        }
        Ok((points, nodes))
    }
}

type PickedNodes<S> = Vec<PickedNode<<S as Selection>::Node>>;

fn pick_nodes<S: Selection>(
    selection: &S,
    block: &Block,
    ids: &NodeIds,
) -> (Vec<(u32, Point)>, PickedNodes<S>) {
    let (mut located, mut picked, mut cursor) = (Vec::new(), Vec::new(), 0);
    for node in block.nodes().filter(|node| node.point != Point::MISSING) {
        let index = ids.find(node.id, &mut cursor);
        located.extend(index.map(|index| (index, node.point)));
        if !node.tags.is_empty()
            && let Some(data) = selection.node(node, index.is_some())
        {
            picked.push(PickedNode {
                id: node.id,
                point: node.point,
                index,
                data,
            });
        }
    }
    (located, picked)
}

/// Sorts by id and keeps, of each id, the last of those with the highest rank.
pub(super) fn keep_best<T, I: Ord, R: Ord>(
    objects: &mut Vec<T>,
    id_and_rank: impl Fn(&T) -> (I, R),
) {
    objects.sort_by_key(&id_and_rank);
    objects.reverse();
    objects.dedup_by_key(|object| id_and_rank(object).0);
    objects.reverse();
}

/// Drops those of the sorted objects that have a higher version among the `passed`.
fn drop_outdated<T: Sync>(
    objects: &mut Vec<T>,
    passed: Vec<Vec<(i64, u32)>>,
    id_and_version: impl Fn(&T) -> (i64, u32) + Sync,
) {
    let outdated = passed
        .into_par_iter()
        .flatten_iter()
        .filter(|&(id, version)| {
            let found = objects.binary_search_by_key(&id, |it| id_and_version(it).0);
            found.is_ok_and(|index| id_and_version(&objects[index]).1 < version)
        });
    let outdated: BTreeSet<i64> = outdated.map(|(id, _)| id).collect();
    objects.retain(|object| !outdated.contains(&id_and_version(object).0));
}

impl<S: Selection> Extract<S> {
    /// Reads what `selection` picks, in parallel.
    pub fn load(source: &Source, selection: &S, progress: Progress) -> Result<Self> {
        let mut loader = Loader {
            source,
            selection,
            progress,
            decoded: AtomicUsize::new(0),
            seen: vec![Seen::Not; source.block_count()],
            kept: HashMap::default(),
            parts: Vec::new(),
        };
        loader.read_ways()?;
        let (ids, (points, mut nodes)) = loop {
            let (ids, known) = (NodeIds::of(&loader.parts)?, loader.parts.len());
            let found = loader.read_nodes(&ids)?;
            if loader.parts.len() == known {
                break (ids, found);
            }
        };
        drop(loader.kept);
        keep_best(&mut nodes, |node| (node.id, ()));
        for file in &source.files {
            let mut parts = loader.parts.iter();
            if !parts.any(|part| part.has_ways && file.blocks.contains(&part.block)) {
                file.check_without_ways()?;
            }
        }
        let passed = loader.parts.iter_mut();
        let (passed_ways, passed_relations): (Vec<_>, Vec<_>) = passed
            .map(|part| {
                (
                    take(&mut part.passed_ways),
                    take(&mut part.passed_relations),
                )
            })
            .unzip();

        let joined = loader.parts.into_par_iter().map(|part| {
            let (Groups { starts, items }, mut cursor) = (part.way_nodes, 0);
            let items = items.iter().filter_map(|&id| ids.find(id, &mut cursor));
            let items = items.collect();
            (part.ways, Groups { starts, items }, part.relations)
        });
        let joined: Vec<_> = joined.collect();
        let mut ways = Vec::with_capacity(joined.iter().map(|part| part.0.len()).sum());
        let (mut lists, mut relations) = (Vec::new(), Vec::new());
        for (picked, way_nodes, picked_relations) in joined {
            let part = lists.len() as u32;
            ways.extend(
                picked
                    .into_iter()
                    .zip(0u32..)
                    .map(|(way, row)| (way, part, row)),
            );
            lists.push(way_nodes);
            relations.extend(picked_relations);
        }
        keep_best(&mut ways, |&((id, version, _), part, row)| {
            (id, (version, lists[part as usize][row].len()))
        });
        keep_best(&mut relations, |&(id, rank, _)| (id, rank));
        drop_outdated(&mut ways, passed_ways, |&((id, version, _), _, _)| {
            (id, version)
        });
        drop_outdated(&mut relations, passed_relations, |&(id, rank, _)| {
            (id, rank.0)
        });
        let mut way_nodes = Groups::default();
        let total = lists.iter().map(|list| list.items.len()).sum();
        way_nodes.items.reserve_exact(total);
        let ways = ways.into_iter().map(|((id, _, data), part, row)| {
            way_nodes.push(lists[part as usize][row].iter().copied());
            (id, data)
        });
        let relations = relations.into_iter().map(|(id, _, data)| (id, data));
        Ok(Self {
            ways: ways.collect(),
            way_nodes,
            node_ids: ids.all,
            points,
            nodes,
            relations: relations.collect(),
        })
    }

    /// The position of a way in `ways`.
    pub fn way_index(&self, id: i64) -> Option<u32> {
        let found = self.ways.binary_search_by_key(&id, |way| way.0);
        found.ok().map(|index| index as u32)
    }

    /// The position of a node in `node_ids`.
    pub fn node_index(&self, id: i64) -> Option<u32> {
        let found = self.node_ids.binary_search(&id);
        found.ok().map(|index| index as u32)
    }
}
