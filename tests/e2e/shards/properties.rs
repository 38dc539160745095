//! Random maps, checked against the whole map.

use std::collections::BTreeSet;

use mimport::maps::geo::Point;
use mimport::maps::osm::ObjectType::{self, Node, Way};
use mimport::maps::shards::{Area, DynamicMap, Folder, Policy, Sharding, Slippy};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Drawing, centre, is_road, merged, objects, tile};
use crate::support::seeded;

fn place() -> impl Strategy<Value = Point> {
    let (from, to) = (centre(tile(0, 0)), centre(tile(5, 5)));
    let anywhere = (to.lat..from.lat, from.lon..to.lon).prop_map(|(lat, lon)| Point { lat, lon });
    let corner = (0..6, 0..6).prop_map(|(east, south)| tile(east, south).bounds().low);
    prop_oneof![4 => anywhere, 1 => corner]
}

/// Nodes from -2 on, of which the map lacks the last few.
fn map() -> impl Strategy<Value = (Point, Drawing)> {
    let ways = vec((vec(-2..24i64, 0..4), any::<bool>()), 0..10);
    let relations = vec(vec("[nwr][0-9]", 0..3), 0..6);
    (vec(place(), 20..24), ways, relations).prop_map(|(points, ways, relations)| {
        let mut map = Drawing::default();
        for (id, members) in (0..).zip(relations) {
            map = map.relation(id, &members.join(" "), ["highway=a", ""][id as usize % 2]);
        }
        for (id, (nodes, is_road)) in (0..).zip(ways) {
            map = map.way(id, &nodes, if is_road { "highway=a" } else { "" });
        }
        let map = (-2..)
            .zip(&points)
            .fold(map, |map, (id, &at)| map.node(id, at));
        (points[0], map)
    })
}

impl std::fmt::Debug for Drawing {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_shards_hold_exactly_the_map((_, map) in map(), zoom in 0..12u32) {
        let space = map.cut_by(&Slippy::new(zoom).unwrap());
        prop_assert_eq!(merged(&space, "."), BTreeSet::from_iter(objects(&map.source())));
    }

    #[test]
    fn a_lazy_map_answers_as_one_file_of_all_its_shards(
        (start, map) in map(),
        choice in 0..8,
        queries in vec((vec(place(), 1..4), 0..20i64), 1..6),
    ) {
        let (space, slippy) = (map.cut(), Slippy::new(10).unwrap());
        let open = || {
            let policy = if choice & 1 == 0 { Policy::finite() } else { Policy::indefinite() };
            let policy = if choice & 2 == 0 { policy } else { policy.following(is_road) };
            let policy = if choice & 4 == 0 { policy } else { policy.filter(is_road) };
            DynamicMap::open(slippy, Folder::new(space.root()), slippy.shard_at(start), policy).unwrap()
        };
        let (mut eager, mut lazy, path) = (open(), open(), space.path("whole.pbf"));
        eager.write(&path).unwrap();
        let fetch = |_| Ok(Some(std::fs::read(&path)?));
        let one = Slippy::new(0).unwrap();
        let mut whole = DynamicMap::open(one, fetch, one.shard_at(start), Policy::finite()).unwrap();
        for (ring, id) in queries {
            let ask = |map: &mut DynamicMap| {
                let found = map.features_in(&Area::from_rings(&[&ring]).unwrap()).unwrap();
                let found = found.iter().filter(|it| it.object_type() != ObjectType::Relation);
                let by_id = [Node, Way].map(|of| {
                    let feature = map.feature(of, id).unwrap();
                    feature.map(|it| (it.points().to_vec(), map.parents(&it).unwrap()))
                });
                format!("{:?} {by_id:?}", Vec::from_iter(found))
            };
            let expected = ask(&mut whole);
            prop_assert_eq!(ask(&mut lazy), expected.clone());
            prop_assert_eq!(ask(&mut open()), expected);
        }
        lazy.preload().unwrap();
        prop_assert_eq!(lazy.loaded(), eager.loaded());
    }
}
