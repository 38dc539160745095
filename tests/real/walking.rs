//! Walks, transfers and car parks in real cities. OSRM is slow to prepare, so only some cities
//! are compared with it unless `MIMPORT_ALL_MAPS` is set. `--nocapture` shows the figures.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;
use mimport::maps::geo::Point;
use mimport::maps::streets::StreetGraph;
use mimport::maps::walking::places;

use crate::needs::{Need, data, trial};
use crate::streets::shared::{Osrm, output, random_pairs, write_pairs};
use crate::support::Space;

/// The first two are the quick ones.
const CITIES: [&str; 7] = [
    "helsinki",
    "sao-paulo",
    "addison-county",
    "cobb-county",
    "heidelberg",
    "milan",
    "porto-alegre",
];

pub fn trials() -> Vec<Trial> {
    let osrm = [
        Need::Data,
        Need::Program("osrm-extract"),
        Need::Succeeds("python -c 'import osrm'"),
    ];
    let osmium = [Need::Data, Need::Program("osmium")];
    let compared = std::env::var_os("MIMPORT_ALL_MAPS").map_or(2, |_| CITIES.len());
    let mut trials = vec![trial(
        "walking::climbs_a_real_pass",
        &[Need::Data],
        climbs_a_real_pass,
    )];
    for (index, city) in CITIES.into_iter().enumerate() {
        let mut add = |name: &str, needs: &[Need], test: fn(&str)| {
            trials.push(trial(
                &format!("walking::{name}::{city}"),
                needs,
                move || test(city),
            ));
        };
        add(
            "transfers_are_real_walks",
            &[Need::Data],
            transfers_are_real_walks,
        );
        add("lots_match_osmium", &osmium, lots_match_osmium);
        if index < compared {
            add("agrees_with_osrm", &osrm, agrees_with_osrm);
        }
    }
    trials
}

fn map(city: &str) -> PathBuf {
    data(&format!("cities/{city}/{city}.osm.pbf"))
}

fn project(inputs: &str) -> Space {
    Space::with_config(&format!(
        "include = ['mimport:transit']\n[inputs]\n{inputs}"
    ))
}

/// The duration and the distance for each pair. No walk may beat the straight line.
fn walks(space: &Space, profile: &str, pairs: &[[Point; 2]]) -> Vec<Option<[f64; 2]>> {
    write_pairs(&space.path("pairs.csv"), pairs);
    let run = space
        .run(&[
            "query",
            "walk",
            "--profile",
            profile,
            "--pairs",
            "pairs.csv",
        ])
        .success();
    let answer = |(row, [from, to]): (&str, &[Point; 2])| {
        let cells: Vec<f64> = row
            .split(',')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .ok()?;
        assert!(cells[5] >= from.distance(*to), "{row}");
        assert!(profile == "default" || cells[8] == 0.0, "{row}");
        Some([cells[4], cells[5]])
    };
    run.stdout.lines().skip(1).zip(pairs).map(answer).collect()
}

fn agrees_with_osrm(city: &str) {
    let space = project(&format!("osm = {:?}", map(city)));
    space.build(&["ppr", "streets/foot"]);
    let pairs = random_pairs(
        &StreetGraph::open(&space.path("data/streets/foot")).unwrap(),
        500,
    );
    let ours = walks(&space, "default", &pairs);
    let osrm = Osrm::new(&map(city), "foot", space.root());
    for program in ["extract", "partition", "customize"] {
        output(&mut osrm.program(program));
    }
    let theirs = osrm.ask("distances", &space.path("pairs.csv"));
    let routed = theirs
        .lines()
        .zip(ours)
        .filter_map(|(theirs, ours)| Some((theirs.parse::<f64>().ok()?, ours)));
    let errors = routed
        .clone()
        .filter_map(|(theirs, ours)| Some((ours?[1] - theirs).abs() / theirs.max(1.0)));
    let mut errors: Vec<f64> = errors.collect();
    errors.sort_by(f64::total_cmp);
    let (median, share) = (
        errors[errors.len() / 2],
        errors.len() as f64 / routed.count() as f64,
    );
    let figures = format!(
        "{city}: median error {:.1}%, {:.1}% routed",
        100.0 * median,
        100.0 * share
    );
    println!("{figures}");
    assert!(median <= 0.1 && share >= 0.98, "{figures}");
}

fn transfers_are_real_walks(city: &str) {
    let feeds = data(&format!("cities/{city}/*.zip"));
    let space = project(&format!("osm = {:?}\ntimetables = {feeds:?}", map(city)));
    space.build(&["transfers"]);
    let stops = places::read(&space.path("data/schedule/stations.geojson")).unwrap();
    let at: HashMap<&str, Point> = stops.iter().map(|it| (&*it.id, it.point)).collect();
    let mut rows = csv::Reader::from_path(space.path("data/transfers/transfers.csv")).unwrap();
    let rows: Vec<(String, String, String, f64, f64)> =
        rows.deserialize().map(Result::unwrap).collect();
    let report = space.read_json("data/transfers/report.json");
    let unlinked = report["unlinked"].as_array().unwrap().iter();
    let unlinked: BTreeSet<&str> = unlinked.map(|id| id.as_str().unwrap()).collect();
    assert_eq!(report["transfers"], rows.len());
    for (from, to, _, seconds, metres) in &rows {
        assert!(
            *seconds <= 900.0
                && *metres >= at[&**from].distance(at[&**to])
                && !unlinked.contains(&**from)
        );
    }
    for profile in ["default", "wheelchair"] {
        let sample = rows
            .iter()
            .filter(|row| row.2 == profile)
            .step_by(rows.len() / 400);
        let pairs: Vec<_> = sample
            .clone()
            .map(|row| [at[&*row.0], at[&*row.1]])
            .collect();
        assert!(pairs.len() > 100);
        for (row, walk) in sample.zip(walks(&space, profile, &pairs)) {
            assert_eq!(
                walk.map(|[seconds, _]| seconds.ceil()),
                Some(row.3),
                "{row:?}"
            );
        }
    }
}

fn lots_match_osmium(city: &str) {
    let space = project(&format!("osm = {:?}", map(city)));
    space.build(&["parking"]);
    let lots = space.read_json("data/parking/parking.geojson");
    let lots = lots["features"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["properties"]);
    let ours = lots.map(|lot| {
        format!(
            "{}{}",
            &lot["osm_type"].as_str().unwrap()[..1],
            lot["osm_id"]
        )
    });
    let ours: BTreeSet<String> = ours.collect();

    let mut osmium = Command::new("osmium");
    osmium.args(["tags-filter", "-R", "-f", "opl,add_metadata=false"]);
    let listed = output(osmium.arg(map(city)).arg("amenity=parking"));
    let is_shape = |line: &&str| !line.starts_with('r') || line.contains("type=multipolygon");
    let public = listed.lines().filter(is_shape).filter_map(|line| {
        let (id, rest) = line.split_once(" T")?;
        let access = rest
            .split([',', ' '])
            .find_map(|tag| tag.strip_prefix("access="));
        matches!(access, None | Some("yes" | "permissive" | "public")).then(|| id.to_owned())
    });
    let theirs: BTreeSet<String> = public.collect();
    println!(
        "{city}: {} lots, and {} by osmium",
        ours.len(),
        theirs.len()
    );
    assert!(ours.is_subset(&theirs));
    // All that may be missing is a relation whose ways are off the map.
    let missing = &theirs - &ours;
    assert!(
        missing.len() <= theirs.len() / 50 && missing.iter().all(|id| id.starts_with('r')),
        "{missing:?}"
    );
    assert_eq!(
        space.read_json("data/parking/report.json")["broken"],
        missing.len()
    );
}

/// From Andorra la Vella, at about 1,020 m, to Pas de la Casa, at about 2,080 m.
fn climbs_a_real_pass() {
    let (map, tiles) = (data("osm/andorra.osm.pbf"), data("dem"));
    let space = project(&format!("osm = {map:?}\ndem = {tiles:?}"));
    space.build(&["ppr"]);
    let (valley, pass) = ("42.5075,1.5218", "42.5422,1.7335");
    let [up, down] = [[valley, pass], [pass, valley]].map(|[from, to]| {
        let walk = space.run(&["query", "walk", from, to]).success().json();
        ["duration", "ascent", "descent"].map(|it| walk["properties"][it].as_f64().unwrap())
    });
    assert!((up[1] - up[2] - 1060.0).abs() < 80.0, "{up:?}");
    assert!(up[0] > down[0] + 3600.0, "{up:?} {down:?}");
}
