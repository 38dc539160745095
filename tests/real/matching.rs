//! Map matching on real maps: the judges' drives, aimless ones, and real taxi trips.

#[path = "../../benches/matching/judge.rs"]
mod judge;
#[path = "../support/trip.rs"]
mod trip;

use std::collections::HashMap;
use std::fs;

use libtest_mimic::Trial;
use mimport::maps::geo::{Plane, Point, line_length};
use mimport::maps::streets::StreetGraph;
use mimport::traffic::Fix;
use mimport::traffic::matching::{Options, Reporter, Resume, Roads, Tracker};

use crate::needs::{Need, data, trial};
use crate::streets::shared::{Osrm, output};
use crate::support::Space;
use trip::{Dice, Trip, in_windows};

pub fn trials() -> Vec<Trial> {
    let judges = Need::Succeeds(
        "test -f \"$MIMPORT_TEST_DATA/../peers/synth_traces.py\" && python -c 'import osrm'",
    );
    vec![
        trial(
            "matching::fastest_routes",
            &[Need::Data, judges, Need::Program("osrm-contract")],
            fastest_routes,
        ),
        trial("matching::aimless_drives", &[Need::Data], aimless_drives),
        trial("matching::taxi_trips", &[Need::Data], taxi_trips),
    ]
}

/// From probes to a speed file that OSRM takes.
fn fastest_routes() {
    let map = data("osm/liechtenstein.osm.pbf");
    let space = Space::with_config(&judge::config(&map));
    let judge = |script: &str, args| {
        judge::run(
            &data("../peers").join(script),
            space.root(),
            Some(&map),
            args,
        )
    };
    judge(
        "synth_traces.py",
        "MAP --traces 60 --noise 10 --interval 10 --seed 3 --out .",
    );
    space.build(&[]);
    space.write(
        "matched.geojson",
        space
            .run(&["query", "match", "probes.csv"])
            .success()
            .stdout,
    );
    let mismatch = judge::figure(&judge("score_matching.py", ". matched.geojson"), "mean ");
    let (error, share) = judge::time_error(space.root());
    println!("mismatch {mismatch}; {share:.2} of the times are off by {error:.3} in the median");
    assert!(mismatch < 0.005 && error < 0.1 && share > 0.8);

    let rows = space.read("data/speeds/speeds.csv").lines().count();
    let osrm = Osrm::new(&map, "car", space.root());
    output(&mut osrm.program("extract"));
    let log = output(
        osrm.program("contract")
            .arg("--segment-speed-file")
            .arg(space.path("data/speeds/speeds.csv")),
    );
    assert!(
        rows > 2000 && judge::figure(&log, "with a total of ") as usize == rows,
        "{log}"
    );
}

fn built(map: &str) -> (StreetGraph, Reporter) {
    let space =
        Space::with_config(&judge::config(&data(map)).replace(", probes = 'probes.csv'", ""));
    space.build(&["segments", "streets/car"]);
    let streets = space.path("data/streets/car");
    let roads = Roads::open(&streets, &space.path("data/segments")).unwrap();
    (StreetGraph::open(&streets).unwrap(), Reporter::new(&roads))
}

/// A drive that takes a random turn at every junction, and so is all detours and loops.
fn wander(graph: &StreetGraph, dice: &mut Dice) -> Trip {
    let is_street = |link: u32| {
        graph.cost(link).is_open()
            && graph
                .way(link / 2)
                .class()
                .is_some_and(|it| it != "service")
    };
    let mut state = dice.below(2 * graph.edges().len()) as u32;
    let mut trip = Trip::default();
    while is_street(graph.link(state)) && trip.0.last().is_none_or(|it| it.0 < 600.0) {
        let link = graph.link(state);
        let mut points = graph.lines().points(link / 2).to_vec();
        if link % 2 == 1 {
            points.reverse();
        }
        trip = trip.drive(points, 20.0 + 20.0 * dice.share());
        if dice.below(20) == 0 {
            trip = trip.wait(60.0 * dice.share());
        }
        let next = graph.turns(state).iter().map(|turn| turn.to);
        let next = Vec::from_iter(
            next.filter(|&it| is_street(graph.link(it)) && graph.link(it) != link ^ 1),
        );
        let Some(&next) = next.get(dice.below(next.len())) else {
            break;
        };
        state = next;
    }
    trip
}

fn aimless_drives() {
    let ((graph, mut reporter), mut dice) = (built("osm/malta.osm.pbf"), Dice(1));
    let trips = std::iter::repeat_with(|| wander(&graph, &mut dice));
    let trips = Vec::from_iter(
        trips
            .filter(|trip| trip.0.last().is_some_and(|it| it.0 >= 600.0))
            .take(60),
    );
    let mut tracker = Tracker::new(&graph);
    // Only whole hops between nodes count, so even exact probes give 0.016.
    for (interval, noise, allowed) in [(1, 5.0, 0.03), (10, 10.0, 0.12)] {
        let (mut wrong, mut driven, mut same, mut all) = (0.0, 0.0, 0, 0);
        for trip in &trips {
            let fixes = trip.probes(interval, noise, &mut dice);
            let mut surplus = HashMap::<[Point; 2], f64>::new();
            let truth = Vec::from_iter(trip.0.iter().map(|it| it.1));
            truth
                .array_windows()
                .for_each(|&hop| *surplus.entry(hop).or_default() -= 1.0);
            for drive in tracker.drives(&fixes, &Options::default(), Resume::default()) {
                let mut line = drive.line();
                line.retain(|point| is_node(&graph, *point));
                line.array_windows()
                    .for_each(|&hop| *surplus.entry(hop).or_default() += 1.0);
            }
            wrong += surplus
                .iter()
                .map(|(hop, count)| line_length(hop) * count.abs())
                .sum::<f64>();
            driven += line_length(&truth);
            let [whole, parts] =
                [fixes.len(), 60 / interval].map(|step| in_windows(&mut reporter, &fixes, step));
            same += whole.iter().filter(|it| parts.contains(it)).count();
            all += whole.len().max(parts.len());
        }
        println!(
            "every {interval} s: mismatch {:.4}; windows agree on {same} of {all}",
            wrong / driven
        );
        assert!(wrong / driven < allowed && all > 1000 && same * 100 >= all * 99);
    }
}

fn is_node(graph: &StreetGraph, point: Point) -> bool {
    let mut near = graph.lines().nearest(point, 0.1, |_| true).into_iter();
    near.any(|snap| graph.lines().points(snap.line).contains(&point))
}

/// The trips are years older than the map, and many run over its edge. What cannot be followed
/// must be left out, not replaced by other streets.
fn taxi_trips() {
    let mut tracker = Tracker::new(&built("traces/porto-centre.osm.pbf").0);
    let (mut probed, mut near, mut far) = (0.0, 0.0, 0.0);
    for row in fs::read_to_string(data("traces/porto-taxi.csv"))
        .unwrap()
        .lines()
        .skip(1)
    {
        let line: Vec<[f64; 2]> = serde_json::from_str(row.rsplit('"').nth(1).unwrap()).unwrap();
        let line = Vec::from_iter(
            line.iter()
                .map(|&[lon, lat]| Point::from_degrees(lat, lon).unwrap()),
        );
        let fixes = (0..).step_by(15_000).zip(&line).map(|(time, &point)| Fix {
            time,
            point,
            accuracy: 0.0,
        });
        probed += line_length(&line);
        for drive in tracker.drives(
            &Vec::from_iter(fixes),
            &Options::default(),
            Resume::default(),
        ) {
            for &[from, to] in drive.line().array_windows() {
                let plane = Plane::around(from.toward(to, 0.5));
                let is_near = line
                    .array_windows()
                    .any(|&[a, b]| plane.closest(a, b).1 < 70.0);
                *(if is_near { &mut near } else { &mut far }) += from.distance(to);
            }
        }
    }
    println!(
        "{probed:.0} m probed; {near:.0} m matched near the probes and {far:.0} m away from them"
    );
    assert!(near > 0.75 * probed && far < 0.01 * near);
}
