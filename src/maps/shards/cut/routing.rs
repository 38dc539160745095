//! Which shards each object goes to.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::spool::{Routes, Spool};
use crate::maps::Progress;
use crate::maps::geo::Point;
use crate::maps::groups::Groups;
use crate::maps::osm::sorted::Sorted;
use crate::maps::osm::{Object, ObjectType, Source, id_order};
use crate::maps::shards::ids::{Cursor, Ids};
use crate::maps::shards::sharding::Locator;
use crate::maps::shards::{Shard, Sharding, trace};

/// The objects that one thread routes at a time.
const CHUNK: usize = 4000;

/// Where each node is.
#[derive(Default)]
pub struct Positions {
    ids: Ids,
    pub points: Vec<Point>,
}

impl Positions {
    pub fn read<'a>(source: &'a Source, progress: Progress) -> Result<(Sorted<'a>, Self)> {
        let (mut this, mut is_sorted, mut done) = (Self::default(), true, 0.0);
        // Growing would hold the points twice, and room that is not used costs nothing.
        _ = this.points.try_reserve_exact(8000 * source.block_count());
        let map = Sorted::survey(source, |block| {
            is_sorted = is_sorted && block.nodes().all(|node| this.ids.push(node.id));
            if is_sorted {
                this.points.extend(block.nodes().map(|node| node.point));
            }
            done += 1.0;
            progress(done / source.block_count() as f64);
        })?;
        if !is_sorted {
            this.ids = Ids::default();
            this.points.clear();
            map.for_each_batch(ObjectType::Node, |objects, _| {
                for node in objects.iter().filter_map(|object| object.node()) {
                    this.ids.push(node.id);
                    this.points.push(node.point);
                }
                Ok(())
            })?;
        }
        Ok((map, this))
    }

    #[inline]
    fn point(&self, id: i64, cursor: &mut Cursor) -> Option<Point> {
        Some(self.points[self.ids.position(id, cursor)?])
    }
}

/// Where each way went.
#[derive(Default)]
pub struct Ways {
    ids: Ids,
    shards: Groups<Shard>,
}

pub struct Router<'a> {
    map: &'a Sorted<'a>,
    sharding: &'a dyn Sharding,
    spool: &'a mut Spool,
    /// For what has no position.
    fallback: Shard,
    /// Nodes, by [`id_order`], and the shards besides their own in which a way needs them.
    guests: Vec<(u64, Shard)>,
}

fn send<'a>(routes: &mut Routes<'a>, object: Object<'a>, shard: Shard) {
    routes.entry(shard).or_default().push(object);
}

impl<'a> Router<'a> {
    pub fn new(
        map: &'a Sorted,
        sharding: &'a dyn Sharding,
        positions: &Positions,
        spool: &'a mut Spool,
    ) -> Self {
        let first = positions.points.iter().find(|&&it| it != Point::MISSING);
        Self {
            map,
            sharding,
            spool,
            fallback: sharding.shard_at(first.copied().unwrap_or_default()),
            guests: Vec::new(),
        }
    }

    pub fn deal_ways(&mut self, positions: &Positions, progress: Progress) -> Result<Ways> {
        let mut dealt = Ways::default();
        self.map.for_each_batch(ObjectType::Way, |ways, share| {
            let routed = ways.par_chunks(CHUNK).map_init(
                || Locator::new(self.sharding),
                |locator, ways| self.route_ways(ways, positions, locator),
            );
            let mut all_routes = Vec::new();
            for (routes, lists, guests) in routed.collect::<Vec<_>>() {
                all_routes.push(routes);
                (0..lists.len() as u32).for_each(|it| dealt.shards.push(lists[it].iter().copied()));
                self.guests.extend(guests);
            }
            ways.iter().for_each(|way| _ = dealt.ids.push(way.id()));
            progress(share);
            self.spool.add(ObjectType::Way, all_routes)
        })?;
        self.spool.close(ObjectType::Way)?;
        Ok(dealt)
    }

    fn route_ways<'b>(
        &self,
        ways: &[Object<'b>],
        positions: &Positions,
        locator: &mut Locator<dyn Sharding + 'a>,
    ) -> (Routes<'b>, Groups<Shard>, Vec<(u64, Shard)>) {
        let (mut routes, mut lists, mut guests) = (Routes::default(), Groups::default(), vec![]);
        let (mut line, mut shards, mut cursor) = (Vec::new(), Vec::new(), Cursor::default());
        for (&object, way) in ways.iter().filter_map(|it| Some((it, it.way()?))) {
            line.clear();
            line.extend(trace(way, |id| positions.point(id, &mut cursor)));
            locator.shards_along(&line, &mut shards);
            if shards.is_empty() {
                shards.push(self.fallback);
            }
            if shards.len() > 1 || !way.points.is_empty() || line.contains(&Point::MISSING) {
                for &id in way.nodes {
                    if let Some(point) = positions.point(id, &mut cursor) {
                        let home = self.home(point, locator);
                        let others = shards.iter().filter(|&&shard| shard != home);
                        guests.extend(others.map(|&shard| (id_order(id), shard)));
                    }
                }
            }
            (shards.iter()).for_each(|&shard| send(&mut routes, object, shard));
            lists.push(shards.iter().copied());
        }
        (routes, lists, guests)
    }

    #[inline]
    fn home(&self, point: Point, locator: &mut Locator<dyn Sharding + 'a>) -> Shard {
        match point {
            Point::MISSING => self.fallback,
            _ => locator.shard_at(point),
        }
    }

    pub fn deal_relations(&mut self, positions: &Positions, ways: &Ways) -> Result<()> {
        let mut places = self.place_relations(positions, ways)?.into_iter();
        self.map
            .for_each_batch(ObjectType::Relation, |objects, _| {
                let mut routes = Routes::default();
                for (&relation, shards) in objects.iter().zip(&mut places) {
                    (shards.into_iter()).for_each(|shard| send(&mut routes, relation, shard));
                }
                self.spool.add(ObjectType::Relation, vec![routes])
            })?;
        self.spool.close(ObjectType::Relation)
    }

    /// The shards of each relation.
    fn place_relations(&self, positions: &Positions, ways: &Ways) -> Result<Vec<BTreeSet<Shard>>> {
        let (mut ids, mut places) = (Vec::new(), Vec::<BTreeSet<Shard>>::new());
        let mut parents = HashMap::<i64, Vec<usize>>::default();
        let own_places = |locator: &mut Locator<_>, object: &Object| {
            let (mut shards, mut cursor) = (BTreeSet::new(), Cursor::default());
            for member in object.relation().into_iter().flat_map(|it| it.members()) {
                if member.object_type == ObjectType::Node {
                    let point = positions.point(member.id, &mut cursor);
                    shards.extend(point.map(|point| self.home(point, locator)));
                } else if member.object_type == ObjectType::Way
                    && let Some(way) = ways.ids.position(member.id, &mut cursor)
                {
                    shards.extend(&ways.shards[way as u32]);
                }
            }
            shards
        };
        self.map
            .for_each_batch(ObjectType::Relation, |objects, _| {
                let locator = || Locator::new(self.sharding);
                places.par_extend(objects.par_iter().map_init(locator, own_places));
                for relation in objects.iter().filter_map(|object| object.relation()) {
                    let members = relation.members();
                    for child in members.filter(|it| it.object_type == ObjectType::Relation) {
                        parents.entry(child.id).or_default().push(ids.len());
                    }
                    ids.push(relation.id);
                }
                Ok(())
            })?;
        let pass_up = |places: &mut [BTreeSet<Shard>], child: usize| {
            let mut news: Vec<_> = places[child].iter().map(|&shard| (child, shard)).collect();
            while let Some((child, shard)) = news.pop() {
                let above = parents.get(&ids[child]).into_iter().flatten();
                news.extend(
                    above
                        .filter(|&&it| places[it].insert(shard))
                        .map(|&it| (it, shard)),
                );
            }
        };
        (0..ids.len()).for_each(|relation| pass_up(&mut places, relation));
        for relation in 0..ids.len() {
            if places[relation].is_empty() {
                places[relation].insert(self.fallback);
                pass_up(&mut places, relation);
            }
        }
        Ok(places)
    }

    pub fn deal_nodes(mut self, progress: Progress) -> Result<()> {
        self.guests.par_sort_unstable();
        self.guests.dedup();
        self.map.for_each_batch(ObjectType::Node, |nodes, share| {
            let routed = nodes.par_chunks(CHUNK).map_init(
                || Locator::new(self.sharding),
                |locator, nodes| self.route_nodes(nodes, locator),
            );
            let routes = routed.collect();
            progress(share);
            self.spool.add(ObjectType::Node, routes)
        })?;
        self.spool.close(ObjectType::Node)
    }

    fn route_nodes<'b>(
        &self,
        nodes: &[Object<'b>],
        locator: &mut Locator<dyn Sharding + 'a>,
    ) -> Routes<'b> {
        let first = self
            .guests
            .partition_point(|it| it.0 < id_order(nodes[0].id()));
        let (mut routes, mut guests) = (Routes::default(), self.guests[first..].iter().peekable());
        for (&object, node) in nodes.iter().filter_map(|it| Some((it, it.node()?))) {
            send(&mut routes, object, self.home(node.point, locator));
            while let Some(&(_, shard)) = guests.next_if(|it| it.0 == id_order(node.id)) {
                send(&mut routes, object, shard);
            }
        }
        routes
    }
}
