//! What holds on any map, and for damaged files.

use std::fs;
use std::path::Path;

use mimport::maps::geo::{Point, line_length};
use mimport::maps::osm::Source;
use mimport::maps::walking::places::Place;
use mimport::maps::walking::{self, Reach, WalkFinder, Walker, WalkingGraph, WalkingProfile};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::support::{Space, repository};

const ROWS: [&str; 7] = [
    "a  b   c  d",
    "",
    " e  f g   h",
    "",
    "i  j   k l",
    "",
    "m   n  o  p",
];
const WAYS: &[&str] = &[
    FOOTWAY,
    "highway=residential",
    "highway=primary oneway=yes",
    "highway=secondary sidewalk=left",
    "highway=tertiary sidewalk=no",
    "highway=steps incline=up",
    "highway=steps conveying=forward",
    "highway=footway tunnel=yes",
    "highway=pedestrian area=yes",
    "railway=platform",
    "railway=tram",
];
const NODES: &[&str] = &[
    "",
    "",
    "crossing=zebra",
    "highway=elevator",
    "barrier=wall",
    "crossing=no",
];

fn sketches() -> impl Strategy<Value = Sketch> {
    // The map lacks the node `q`.
    let ways = vec(("[a-q]{2,5}", any::<bool>(), select(WAYS)), 1..14);
    (ways, vec(select(NODES), 16)).prop_map(|(ways, nodes)| {
        let nodes = ('a'..).zip(nodes);
        let sketch = nodes.fold(drawn(&ROWS), |sketch, (name, tags)| sketch.node(name, tags));
        ways.iter()
            .fold(sketch, |sketch, (nodes, is_closed, tags)| {
                sketch.way(
                    &format!("{nodes}{}", &nodes[..usize::from(*is_closed)]),
                    tags,
                )
            })
    })
}

fn build(map: &Path, folder: &Path) -> WalkingGraph {
    walking::build(&Source::open(&[map]).unwrap(), None, folder, &|_| ()).unwrap();
    WalkingGraph::open(folder).unwrap()
}

fn reach(duration: f64) -> Reach {
    let load = |name: &str| {
        (
            name.into(),
            WalkingProfile::load(name, None, &mut |_| Ok(())).unwrap(),
        )
    };
    Reach {
        profiles: ["default", "wheelchair"].map(load).into(),
        duration,
        radius: 200.0,
    }
}

/// The text of `transfers.csv`, where each point has its position as its id.
fn transfers(graph: &WalkingGraph, points: &[Point], reach: &Reach, space: &Space) -> String {
    let place = |(index, &point): (usize, &Point)| Place {
        id: index.to_string().into(),
        point,
        is_parent: false,
    };
    let places: Vec<Place> = points.iter().enumerate().map(place).collect();
    walking::transfers::write(graph, &places, reach, &space.path("transfers.csv"), &|_| ())
        .unwrap();
    space.read("transfers.csv")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]
    #[test]
    fn transfers_are_the_best_walks_and_none_beats_the_straight_line(
        xml in sketches().prop_map(|sketch| sketch.xml()),
        points in vec((-6500..500, -500..10500).prop_map(|(lat, lon)| Point { lat, lon }), 2..7),
    ) {
        let (space, reach) = (Space::new(), reach(90.0));
        let graph = &build(&space.write("map.osm", xml).path("map.osm"), space.root());
        let rows = transfers(graph, &points, &reach, &space);
        for (name, profile) in &reach.profiles {
            let walker = Walker { graph, profile };
            let mut finder = WalkFinder::new(walker);
            let pairs = (0..points.len()).flat_map(|a| (0..points.len()).map(move |b| [a, b]));
            for [a, b] in pairs.filter(|[a, b]| a != b) {
                let links = walker.link(points[a], 200.0).zip(walker.link(points[b], 200.0));
                let walk = links.and_then(|(from, to)| finder.walk(&from, &to));
                let row = rows.lines().find_map(|row| row.strip_prefix(&format!("{a},{b},{name},")));
                let seconds = row.map(|row| row.split(',').next().unwrap().parse::<f64>().unwrap());
                let expected = walk.as_ref().map(|walk| walk.duration.ceil()).filter(|&it| it <= 90.0);
                prop_assert_eq!(seconds, expected, "{} to {} for {}", a, b, name);
                let Some(walk) = walk else { continue };
                prop_assert!(walk.distance >= points[a].distance(points[b]));
                prop_assert!((line_length(&walk.points) - walk.distance).abs() < 0.5);
                prop_assert_eq!([walk.points[0], walk.points[walk.points.len() - 1]], [points[a], points[b]]);
                prop_assert!(name == "default" || walk.steps == 0);
            }
        }
    }
}

#[test]
fn a_damaged_graph_causes_no_panic() {
    let (space, reach) = (Space::new(), reach(900.0));
    build(&repository("examples/town/town.osm"), space.root());
    let good = fs::read(space.path("ppr.raw")).unwrap();
    let points =
        ["47.0022,8.0081", "47.0072,8.0062", "47.0089,8.011"].map(|it| it.parse().unwrap());
    let (mut answered, mut refused) = (0, 0);
    for (round, start) in (0..good.len() - 64).step_by(61).enumerate() {
        let mut bytes = good.clone();
        bytes[start..start + 64].fill([0xff, 0x7f, 0x01][round % 3]);
        let Ok(graph) = &WalkingGraph::open(&space.write("bad.raw", bytes).path("bad.raw")) else {
            refused += 1;
            continue;
        };
        let walker = Walker {
            graph,
            profile: &reach.profiles[0].1,
        };
        let links = walker
            .link(points[0], 200.0)
            .zip(walker.link(points[1], 200.0));
        answered += links
            .and_then(|(from, to)| WalkFinder::new(walker).walk(&from, &to))
            .iter()
            .count();
        transfers(graph, &points, &reach, &space);
    }
    assert!(answered > 0 && refused > 0);
}
