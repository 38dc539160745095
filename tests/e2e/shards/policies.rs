//! Which shards a dynamic map loads, and when.

use std::sync::Mutex;

use mimport::maps::osm::ObjectType::{Node, Relation, Way};
use mimport::maps::shards::{
    Area, Bounds, DynamicMap, Fetcher, Folder, Loading, Policy, Shard, Slippy, Start,
};

use super::{Drawing, centre, is_road, row, tile};
use crate::support::Space;

/// A drawing's shards, which notes the letter of each that is fetched.
struct Shelf {
    space: Space,
    fetched: Mutex<Vec<Shard>>,
}

fn letters(shards: &[Shard]) -> String {
    let letter = |shard: &Shard| match (shard.x() as i32 - 550, shard.y() as i32 - 335) {
        (east @ 0..4, 0) => (b'A' + east as u8).into(),
        (0, -1) => 'N',
        _ => '?',
    };
    let mut letters: Vec<char> = shards.iter().map(letter).collect();
    letters.sort();
    String::from_iter(letters)
}

impl Shelf {
    fn of(map: Drawing) -> Self {
        let (space, fetched) = (map.cut(), Mutex::default());
        Self { space, fetched }
    }

    fn open<'a>(&'a self, start: impl Into<Start>, policy: Policy<'a>) -> DynamicMap<'a> {
        self.fetched.lock().unwrap().clear();
        let fetch = |shard| {
            self.fetched.lock().unwrap().push(shard);
            Folder::new(self.space.root()).fetch(shard)
        };
        DynamicMap::open(Slippy::new(10).unwrap(), fetch, start, policy).unwrap()
    }

    fn fetched(&self) -> String {
        letters(&self.fetched.lock().unwrap())
    }
}

fn at(map: &mut DynamicMap, shard: Shard) -> String {
    format!("{:?}", map.features_in(&centre(shard).into()).unwrap())
}

fn ways(map: &mut DynamicMap) -> String {
    format!("{:?}", map.features(Way).unwrap())
}

fn a_to_c() -> Area {
    let (low, high) = (centre(tile(0, 0)), centre(tile(2, 0)));
    Bounds { low, high }.into()
}

#[test]
fn each_policy_loads_its_shards_and_gives_its_answers_in_any_order_of_queries() {
    type Query = fn(&mut DynamicMap) -> String;
    let queries: [Query; 5] = [
        ways,
        |map| format!("{:?}", map.feature(Way, 23).unwrap()),
        |map| at(map, tile(2, 0)),
        |map| at(map, tile(3, 0)),
        |map| {
            let end = map
                .feature(Way, 12)
                .unwrap()
                .unwrap()
                .nodes()
                .pop()
                .unwrap();
            format!("{:?}", map.parents(&end).unwrap())
        },
    ];
    let finite = "[w12, w23, w50] Some(w23) [n3, w23] [] [w12, w23]";
    let far = "[w12, w23, w34, w50] Some(w23) [n3, w23, w34] [n4, w34] [w12, w23]";
    type Case<'a> = (fn() -> Policy<'a>, &'a str, &'a str);
    let shelf = Shelf::of(row());
    let cases: [Case; 5] = [
        (Policy::indefinite, "ABCDN", far),
        (Policy::finite, "ABN", finite),
        (|| Policy::finite().following(is_road), "AB", finite),
        (
            || Policy::indefinite().following(is_road).within(a_to_c()),
            "ABC",
            far,
        ),
        (
            || Policy::finite().loading(Loading::Deferred),
            "A",
            "[w12, w50] None [] [] [w12]",
        ),
    ];
    for (policy, shards, expected) in cases {
        for number in 0..120 {
            let mut map = shelf.open(tile(0, 0), policy());
            let (mut left, mut number) = (Vec::from_iter(0..5), number);
            let mut answers = [const { String::new() }; 5];
            for count in (1..=5).rev() {
                let query = left.remove(number % count);
                answers[query] = queries[query](&mut map);
                number /= count;
            }
            assert_eq!(answers.join(" "), expected, "{shards}");
            assert_eq!([letters(&map.loaded()), shelf.fetched()], [shards; 2]);
        }
    }
}

#[test]
fn a_query_for_a_place_loads_only_what_leads_there() {
    let shelf = Shelf::of(row());
    let mut map = shelf.open(tile(0, 0), Policy::indefinite());
    assert_eq!(
        [at(&mut map, tile(0, 0)), shelf.fetched()],
        ["[n1, w12]", "A"]
    );
    assert_eq!([at(&mut map, tile(9, 9)), shelf.fetched()], ["[]", "?A"]);
    assert_eq!(
        [at(&mut map, tile(2, 0)), shelf.fetched()],
        ["[n3, w23, w34]", "?ABC"]
    );
    let mut map = shelf.open(tile(0, 0), Policy::finite());
    assert_eq!(
        [at(&mut map, tile(0, -1)), shelf.fetched()],
        ["[n6, w50]", "AN"]
    );
}

#[test]
fn deferred_waits_for_the_call_and_preemptive_does_not() {
    let shelf = Shelf::of(row());
    let mut map = shelf.open(tile(0, 0), Policy::finite().loading(Loading::Deferred));
    let lake = map.feature(Way, 50).unwrap().unwrap();
    map.preload().unwrap();
    assert_eq!(
        [shelf.fetched(), ways(&mut map)],
        ["ABN", "[w12, w23, w50]"]
    );
    assert_eq!(
        (lake.tags().get("natural"), lake.points().len()),
        (Some("water"), 4)
    );
    shelf.open(
        tile(0, 0),
        Policy::indefinite().loading(Loading::Preemptive),
    );
    assert_eq!(shelf.fetched(), "ABCDN");
}

#[test]
fn from_a_polygon_only_what_touches_it_is_followed() {
    let shelf = Shelf::of(row());
    let (west, east) = (centre(tile(0, 0)), centre(tile(1, 0)));
    let [a, b] = [0.1, 0.2].map(|share| west.toward(east, share));
    let corners = [
        a.toward(centre(tile(0, -1)), 0.1),
        a.toward(centre(tile(0, 1)), 0.1),
        b,
    ];
    let mut map = shelf.open(Area::from_rings(&[corners]).unwrap(), Policy::finite());
    assert_eq!([ways(&mut map), shelf.fetched()], ["[w12, w23, w50]", "AB"]);
}

#[test]
fn a_filter_hides_and_keeps_what_its_matches_need() {
    let shelf = Shelf::of(row().relation(1, "r2", "highway=yes").relation(2, "n5", ""));
    let mut map = shelf.open(tile(0, 0), Policy::finite().filter(is_road));
    assert_eq!([ways(&mut map), shelf.fetched()], ["[w12, w23]", "AB"]);
    let rest = [Node, Relation].map(|it| map.features(it).unwrap());
    assert_eq!(format!("{rest:?}"), "[[n1, n2, n3, n5], [r1, r2]]");
}

#[test]
fn a_relation_leads_on_through_its_members() {
    let map = row()
        .relation(1, "w12 r2", "type=route")
        .relation(2, "w23 r1", "");
    let shelf = Shelf::of(map);
    let policy = Policy::finite().following(|it| it.tags().is("type", "route"));
    let mut map = shelf.open(tile(0, 0), policy);
    assert_eq!(
        [at(&mut map, tile(2, 0)), shelf.fetched()],
        ["[n3, w23, w34, r1, r2]", "ABC"]
    );
    assert_eq!(
        [ways(&mut map), shelf.fetched()],
        ["[w12, w23, w34, w50]", "ABC"]
    );
}

#[test]
fn a_start_needs_data_and_must_be_of_the_sharding() {
    let space = row().cut();
    let open = |start: Shard, policy| {
        let opened = DynamicMap::open(
            Slippy::new(10).unwrap(),
            Folder::new(space.root()),
            start,
            policy,
        );
        opened.err().unwrap().to_string()
    };
    assert!(open(tile(9, 9), Policy::finite()).contains("no shard of the start has data"));
    assert!(open(tile(3, 0), Policy::finite().within(a_to_c())).contains("within the bounds"));
    assert_eq!(
        open(Shard::ROOT, Policy::finite()),
        "0-0-0 is not one of the shards"
    );
}
