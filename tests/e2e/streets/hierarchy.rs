//! On random maps, the hierarchy finds what Dijkstra finds, and routes keep the rules.

use std::fmt::Write;
use std::fs;

use mimport::maps::contract::{Speeds, contract};
use mimport::maps::geo::Point;
use mimport::maps::osm::Source;
use mimport::maps::profile::Profile;
use mimport::maps::routing::Router;
use mimport::maps::streets;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::sketch::tags;

const SIDE: usize = 7;
const WAY_TAGS: &[&str] = &[
    "highway=residential",
    "highway=residential",
    "highway=primary",
    "highway=residential oneway=yes oneway:foot=yes foot=no",
    "highway=tertiary oneway=yes",
    "highway=service access=destination",
    "highway=footway",
];
const NODE_TAGS: &[&str] = &[
    "",
    "",
    "",
    "",
    "",
    "",
    "",
    "highway=traffic_signals",
    "barrier=fence",
];

/// A grid with random streets, each between two nodes.
#[derive(Debug)]
struct Map {
    nodes: Vec<&'static str>,
    ways: Vec<([usize; 2], &'static str)>,
    /// Sequences of ways.
    banned: Vec<Vec<usize>>,
    speeds: Vec<(Index, u8)>,
}

fn map() -> impl Strategy<Value = Map> {
    let way = (
        0..SIDE * SIDE,
        select(&[1, 1, SIDE, SIDE, SIDE + 1, 3][..]),
        any::<bool>(),
        select(WAY_TAGS),
    );
    let walks = vec(vec(any::<Index>(), 2..6), 0..25);
    let speeds = vec((any::<Index>(), 0..60u8), 0..8);
    let parts = (
        vec(select(NODE_TAGS), SIDE * SIDE),
        vec(way, 1..150),
        walks,
        speeds,
    );
    parts.prop_map(|(nodes, steps, walks, speeds)| {
        let mut ways = Vec::<([usize; 2], _)>::new();
        for (a, step, is_reversed, text) in steps {
            let b = (a + step) % (SIDE * SIDE);
            if ways.iter().all(|way| way.0 != [a, b] && way.0 != [b, a]) {
                ways.push((if is_reversed { [b, a] } else { [a, b] }, text));
            }
        }
        let walk = |choices: Vec<Index>| {
            let mut walk = vec![choices[0].index(ways.len())];
            let mut at = ways[walk[0]].0[1];
            for choice in &choices[1..] {
                let onward =
                    (0..ways.len()).filter(|way| ways[*way].0.contains(&at) && !walk.contains(way));
                let onward: Vec<usize> = onward.collect();
                let next = *(!onward.is_empty()).then(|| choice.get(&onward))?;
                at = ways[next].0[0] + ways[next].0[1] - at;
                walk.push(next);
            }
            Some(walk)
        };
        let banned = walks.into_iter().filter_map(walk).collect();
        Map {
            nodes,
            ways,
            banned,
            speeds,
        }
    })
}

impl Map {
    fn xml(&self) -> String {
        let mut xml = String::from("<osm>");
        for (id, text) in self.nodes.iter().enumerate() {
            let (lat, lon) = ((id / SIDE) as f64 / 1000.0, (id % SIDE) as f64 / 1000.0);
            write!(
                xml,
                "<node id='{id}' lat='{lat}' lon='{lon}'>{}</node>",
                tags(text)
            )
            .unwrap();
        }
        for (id, ([a, b], text)) in self.ways.iter().enumerate() {
            write!(
                xml,
                "<way id='{id}'><nd ref='{a}'/><nd ref='{b}'/>{}</way>",
                tags(text)
            )
            .unwrap();
        }
        let member =
            |kind, id: usize, role| format!("<member type='{kind}' ref='{id}' role='{role}'/>");
        for (id, walk) in self.banned.iter().enumerate() {
            let (from, to) = (
                member("way", walk[0], "from"),
                member("way", walk[walk.len() - 1], "to"),
            );
            let via = match walk[1..walk.len() - 1] {
                [] => member("node", self.ways[walk[0]].0[1], "via"),
                ref ways => ways.iter().map(|&way| member("way", way, "via")).collect(),
            };
            let tags = tags("type=restriction restriction=no_straight_on");
            write!(xml, "<relation id='{id}'>{from}{via}{to}{tags}</relation>").unwrap();
        }
        xml + "</osm>"
    }

    fn router(&self, profile: &str) -> Router {
        let folder = tempfile::tempdir().unwrap();
        let (folder, mut speeds) = (folder.path(), Speeds::default());
        fs::write(folder.join("map"), self.xml()).unwrap();
        let rows = self.speeds.iter().map(|(way, speed)| {
            let [a, b] = way.get(&self.ways).0;
            format!("{a},{b},{}\n", speed.saturating_sub(10))
        });
        fs::write(folder.join("speeds"), rows.collect::<String>()).unwrap();
        speeds.read(&folder.join("speeds")).unwrap();
        let source = Source::open(&[folder.join("map")]).unwrap();
        let profile = Profile::load(profile, None, &mut |_| Ok(())).unwrap();
        streets::build(&source, &profile, folder, &|_| {}).unwrap();
        contract(folder, &speeds, folder, &|_| {}).unwrap();
        Router::open(folder).unwrap()
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(200))]
    #[test]
    fn routes_are_best_and_lawful(
        map in map(),
        profile in select(&["car", "bike", "foot"][..]),
        points in vec((0..25, 0..25), 10),
    ) {
        let router = map.router(profile);
        let graph = router.graph();
        let points = points.iter().map(|&(lat, lon)| Point { lat: lat * 2500, lon: lon * 2500 });
        let places: Vec<_> = points.filter_map(|point| router.locate(point, 1000.0)).collect();
        let (table, mut searcher) = (router.table(&places, &places), router.searcher());
        let pairs = places.iter().flat_map(|from| places.iter().map(move |to| (from, to)));
        for ((from, to), cell) in pairs.zip(table) {
            let route = searcher.route(from, to);
            let weight = route.as_ref().map(|route| route.cost.weight);
            prop_assert_eq!(weight, router.plain_weight(from, to));
            prop_assert_eq!(weight, cell.is_open().then_some(cell.weight));
            let Some(route) = route else { continue };

            let metres = mimport::maps::geo::line_length(&route.points(graph));
            prop_assert!((metres - route.cost.metres()).abs() < 0.1 * route.links.len() as f64 + 0.1);
            prop_assert!(route.links.windows(2).all(|links| graph.tail(links[0] ^ 1) == graph.tail(links[1])));
            let ways: Vec<usize> = route.links.iter().map(|link| graph.way(link / 2).id() as usize).collect();
            for (&link, &way) in route.links.iter().zip(&ways) {
                let is_one_way = map.ways[way].1.contains(if profile == "car" { "oneway=yes" } else { "foot=no" });
                prop_assert!(link % 2 == 0 || !is_one_way);
            }
            for banned in map.banned.iter().filter(|_| profile != "foot") {
                let mut starts = ways.windows(banned.len()).zip(&route.links);
                prop_assert!(!starts.any(|(taken, link)| taken == banned && link % 2 == 0), "{banned:?}");
            }
        }
    }
}
