//! A map that loads shards as its features need them.

mod fetch;
mod piece;
mod policy;
mod reach;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;

pub use self::fetch::{Fetcher, Folder, Remote};
pub use self::piece::Feature;
use self::piece::{Piece, Place};
pub use self::policy::{Loading, Policy, Start};
use self::reach::Reach;
use super::{Area, Bounds, MAX_SHARDS, Shard, Sharding};
use crate::maps::geo::Point;
use crate::maps::osm::write::{self, BlockWriter};
use crate::maps::osm::{Object, ObjectType, id_order};

/// The shards that a [`Policy`] reaches from a [`Start`], as one map.
///
/// Every query is answered as if all those shards were loaded, so no answer depends on earlier
/// ones. Lists are sorted by type and id. A shard that does not exist is the edge of the data; one
/// that fails to load is an error, and is tried again by the next query that needs it.
///
/// See the [module](super) for an example.
pub struct DynamicMap<'a> {
    reach: Reach<'a>,
    /// For each type that was asked for by id.
    indexes: [Index; 3],
}

#[derive(Default)]
struct Index {
    /// How many pieces it covers.
    pieces: usize,
    /// For each id, the number of its piece, and its number in there.
    places: HashMap<i64, [u32; 2]>,
}

impl<'a> DynamicMap<'a> {
    /// Loads the start. It is an error if none of its shards has data.
    pub fn open(
        sharding: impl Sharding + 'a,
        fetcher: impl Fetcher + 'a,
        start: impl Into<Start>,
        policy: Policy<'a>,
    ) -> Result<Self> {
        Ok(Self {
            reach: Reach::open(Box::new(sharding), Box::new(fetcher), start.into(), policy)?,
            indexes: Default::default(),
        })
    }

    /// Loads every shard that the policy reaches.
    pub fn preload(&mut self) -> Result<()> {
        self.reach.preload()
    }

    /// The shards that are in memory now, sorted.
    pub fn loaded(&self) -> Vec<Shard> {
        self.pieces().map(|piece| piece.shard).collect()
    }

    /// The shards that were reached so far and do not exist, sorted.
    pub fn missing(&self) -> Vec<Shard> {
        let missing = self.reach.explored.iter().filter(|it| it.1.is_none());
        missing.map(|(&shard, _)| shard).collect()
    }

    fn pieces(&self) -> impl Iterator<Item = &Arc<Piece>> {
        self.reach.explored.values().flatten()
    }

    /// All features of a type. This loads the whole map.
    pub fn features(&mut self, object_type: ObjectType) -> Result<Vec<Feature>> {
        self.reach.load_all()?;
        let pieces: Vec<_> = self.pieces().collect();
        Ok(features(&pieces, |piece| piece.places(object_type)))
    }

    /// The nodes in an area, the ways whose lines touch it, and the relations that have any of
    /// these among their members. This loads the area's shards, and those that lead there.
    /// Where no shard exists, there is nothing.
    pub fn features_in(&mut self, area: &Area) -> Result<Vec<Feature>> {
        let shards = self.reach.sharding.shards_in(area).take(MAX_SHARDS + 1);
        let mut shards: Vec<Shard> = shards.collect();
        shards.sort_unstable();
        // A way can reach into a shard outside the map from any shard inside.
        let pieces: Vec<_> = if shards.len() <= MAX_SHARDS && self.reach.settle(&shards)? {
            shards
                .iter()
                .filter_map(|&it| self.reach.piece(it))
                .collect()
        } else {
            self.reach.load_all()?;
            self.pieces().collect()
        };
        Ok(features(&pieces, |piece| {
            Vec::from_iter(piece.marked(&piece.touching(area))).into_iter()
        }))
    }

    /// The ways through a node, and the relations that have a feature as a member.
    /// For a node this loads its shard, as [`Self::features_in`] does.
    pub fn parents(&mut self, feature: &Feature) -> Result<Vec<Feature>> {
        let (object_type, id) = (feature.object_type(), feature.id());
        let mut whole = Some(Arc::clone(&feature.piece));
        if let Some(node) = feature.object().node() {
            let home =
                (node.point != Point::MISSING).then(|| self.reach.sharding.shard_at(node.point));
            self.reach.settle(home.as_slice())?;
            whole = home.and_then(|home| self.reach.piece(home)).cloned();
        }
        let pieces: Vec<_> = match &whole {
            Some(piece) => vec![piece],
            None => {
                self.reach.load_all()?;
                self.pieces().collect()
            }
        };
        Ok(features(&pieces, |piece| {
            Vec::from_iter(piece.users((object_type, id))).into_iter()
        }))
    }

    /// The feature with this id. Shards are loaded outward from the start until it is found.
    pub fn feature(&mut self, object_type: ObjectType, id: i64) -> Result<Option<Feature>> {
        for steps in 0.. {
            let (index, pieces) = (&mut self.indexes[object_type as usize], &self.reach.pieces);
            for (number, piece) in (0..).zip(pieces).skip(index.pieces) {
                for (row, object) in (0..).zip(piece.objects(object_type)) {
                    let first = index.places.entry(object.id()).or_insert([number, row]);
                    if piece.shard < pieces[first[0] as usize].shard {
                        *first = [number, row];
                    }
                }
            }
            index.pieces = pieces.len();
            if let Some(&[number, row]) = index.places.get(&id) {
                return Ok(Some(Feature::new(
                    &pieces[number as usize],
                    (object_type, row),
                )));
            }
            if !self.reach.step_toward(self.reach.start[0], steps)? {
                break;
            }
        }
        Ok(None)
    }

    /// Writes the whole map as a sorted PBF file, whose header has the start as its box.
    pub fn write(&mut self, path: &Path) -> Result<()> {
        self.reach.load_all()?;
        let pieces: Vec<_> = self.pieces().collect();
        let (mut blocks, mut has_located_ways) = (Vec::new(), false);
        for object_type in ObjectType::ALL {
            let places = merge(&pieces, |piece| piece.places(object_type));
            let objects = places
                .iter()
                .map(|&(piece, place)| pieces[piece].object(place));
            let objects: Vec<Object> = objects.collect();
            has_located_ways |= (objects.iter().map_while(|it| it.way())).any(|it| it.is_located());
            blocks.extend(write::blocks(&objects)?);
        }
        if blocks.is_empty() {
            blocks.push(write::pack(&BlockWriter::default().finish()?)?);
        }
        let boxes = self.reach.start.iter().map(|shard| shard.bounds());
        let Bounds { low, high } = boxes.reduce(Bounds::union).context("there is no start")?;
        let header = write::header([low, high], blocks.len(), has_located_ways)?;
        let written = File::create(path).and_then(|mut file| {
            std::iter::once(&header)
                .chain(&blocks)
                .try_for_each(|it| file.write_all(it))
        });
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What `pick` takes from the pieces, sorted, and each object once: from the first that has it.
fn merge<I: Iterator<Item = Place>>(
    pieces: &[&Arc<Piece>],
    pick: impl Fn(&Piece) -> I + Sync,
) -> Vec<(usize, Place)> {
    let picked = pieces.par_iter().enumerate().flat_map_iter(|(at, piece)| {
        let entry =
            move |place: Place| ((place.0, id_order(piece.object(place).id())), at, place.1);
        pick(piece).map(entry)
    });
    let mut picked: Vec<_> = picked.collect();
    // The stable sort makes use of the sorted runs.
    picked.par_sort_by_key(|entry| entry.0);
    picked.dedup_by_key(|entry| entry.0);
    let places = picked.into_iter();
    places
        .map(|((object_type, _), at, index)| (at, (object_type, index)))
        .collect()
}

fn features<I: Iterator<Item = Place>>(
    pieces: &[&Arc<Piece>],
    pick: impl Fn(&Piece) -> I + Sync,
) -> Vec<Feature> {
    let places = merge(pieces, pick).into_iter();
    places
        .map(|(piece, place)| Feature::new(pieces[piece], place))
        .collect()
}
