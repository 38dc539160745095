//! Only what enough distinct vehicles have driven leaves the house.

use std::collections::{BTreeMap, BTreeSet};

use mimport::traffic::observations::Writer;
use mimport::traffic::probes::Vehicle;
use mimport::traffic::segments::SegmentId;
use mimport::traffic::{Observation, tiles};
use proptest::prelude::*;

use super::stream;
use crate::fleet::{DAY, MORNING, built, circling, csv, fleet, project, rows};
use crate::support::{Space, seeded};

proptest! {
    #![proptest_config(seeded(128))]
    #[test]
    fn a_pair_is_in_a_tile_exactly_if_enough_vehicles_drove_it_there(
        privacy in 1..5u32,
        drives in prop::collection::vec((0..5u64, 0..4u64, 0..2u64, 1..9i64, 0..2usize), 0..90),
    ) {
        let space = Space::new();
        let folders = ["a", "b"].map(|day| space.write(&format!("{day}/.keep"), "").path(day));
        let mut writers = folders.each_ref().map(|folder| Writer::create(folder, "auto").unwrap());
        let mut groups: BTreeMap<String, (BTreeSet<u64>, usize)> = BTreeMap::new();
        for (second, (vehicle, segment, next, duration, file)) in (MORNING..).step_by(9).zip(drives) {
            // Two segments in each of two tiles.
            let (tile, id) = (segment % 2, 1 | (segment % 2) << 3 | (segment / 2) << 25);
            let (t0, t1) = (second * 1000, (second + duration) * 1000);
            let observation = Observation { segment: SegmentId(id), next: SegmentId(next), t0, t1, length: 9, queue_length: 0 };
            writers[file].push(Vehicle(vehicle), &[observation]).unwrap();
            for start in BTreeSet::from([second, second + duration].map(|it| it / 300 * 300)) {
                let group = groups.entry(format!("{start}_{}/1/{tile},{id},{next}", start + 299)).or_default();
                group.0.insert(vehicle);
                group.1 += 1;
            }
        }
        writers.into_iter().for_each(|writer| writer.finish().unwrap());
        let options = serde_json::json!({"privacy": privacy, "quantisation": 300});
        tiles::build(&folders, &serde_json::from_value(options).unwrap(), &space.path("tiles")).unwrap();

        let mut found = BTreeMap::new();
        for row in rows(&space.tree("tiles")) {
            *found.entry(Vec::from_iter(row.split(',').take(3)).join(",")).or_insert(0) += 1;
        }
        let allowed = groups.into_iter().filter(|(_, (vehicles, _))| vehicles.len() >= privacy as usize);
        prop_assert_eq!(found, allowed.map(|(pair, (_, rows))| (pair, rows)).collect());
    }
}

#[test]
fn one_vehicle_that_circles_a_block_all_day_reports_nothing() {
    // It goes on past midnight, and its probes are delivered twice.
    let alone = circling("van", MORNING, DAY as usize / 120);
    let space = project("inputs.probes = '*.csv'");
    space
        .write("a.csv", csv(&alone))
        .write("b.csv", csv(&alone).replace("van,", " van ,"));
    space
        .run(&["build"])
        .success()
        .says("no pair of segments was driven by 2 vehicles");
    assert!(space.tree("data/tiles").is_empty());
    assert!(
        !space
            .read("data/speeds/speeds.csv")
            .contains(|it: char| it.is_ascii_digit())
    );
    let summary = stream(&space, csv(&alone).repeat(2), &["-o", "live"])
        .success()
        .json();
    assert!(
        space.tree("live").is_empty() && summary["culled"].as_u64() > Some(2500),
        "{summary}"
    );

    // Company shows it, for that hour alone.
    space
        .write("c.csv", csv(&circling("taxi", MORNING + 600, 3)))
        .build(&[]);
    let rows = rows(&space.tree("data/tiles"));
    assert!(rows.len() > 100 && rows.iter().all(|row| row.starts_with("1709539200_")));
}

#[test]
fn after_cleaning_no_file_holds_an_id_or_a_position() {
    let probes = fleet(12, MORNING, 600, 12);
    let space = built(&probes, "");
    space
        .write("probes.csv", csv(&probes) + "van-3,never,46.99251,8\n")
        .build(&[]);
    let point = mimport::maps::geo::Point::from_degrees(probes[0].lat, probes[0].lon).unwrap();
    let secrets = [
        b"van-".to_vec(),
        b"46.99251".to_vec(),
        Vehicle::named("van-3").0.to_le_bytes().to_vec(),
        bytemuck::bytes_of(&point).to_vec(),
    ];
    let holders = || {
        let holds = |bytes: &[u8]| {
            secrets
                .iter()
                .any(|it| memchr::memmem::find(bytes, it).is_some())
        };
        Vec::from_iter(
            space
                .tree("data")
                .into_iter()
                .filter(|it| holds(&it.1))
                .map(|it| it.0),
        )
    };
    assert_eq!(
        holders(),
        [
            "matches/2024-03-04/observations.bin",
            "traces/probes.csv/2024-03-04.traces"
        ]
    );
    space.run(&["clean", "traces", "matches"]).success();
    assert_eq!(holders(), [""; 0]);
    assert!(!space.tree("data/tiles").is_empty());
}

#[test]
fn one_vehicle_cannot_pass_for_two() {
    let space = project("inputs.probes = '*.csv'");
    for (number, id) in (0..).zip(["007", "7", "7.0", "'7", "None", "NA"]) {
        let probes = [
            circling(id, MORNING + 400 * number, 3),
            circling("7", MORNING, 2),
        ];
        space.write(&format!("{number}.csv"), csv(&probes.concat()));
    }
    let van = |id: &str, hour: i64| csv(&circling(id, MORNING + DAY + 600 * hour, 3));
    space.write("a.csv", van("van-2,x", 0).replace("vehicle", "vin,plate"));
    space.write("b.csv", van("x,VAN-2", 1).replace("vehicle", "plate,vin"));
    space
        .run(&["build", "tiles"])
        .success()
        .says("no pair of segments was driven by 2");
    assert_eq!(
        space.read_json("data/traces/b.csv/report.json")["vehicles_from"],
        "vin"
    );
}
