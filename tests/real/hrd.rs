//! Sets cut from German and Swiss exports. The departures were worked out from their raw lines.

use gtfs_structures::Gtfs;
use libtest_mimic::Trial;

use crate::needs::{Need, data, trial};
use crate::support::Space;
use crate::timetable::{self, assert_nothing_dangles, assert_round_trip};

/// A stop, a day, and its departures with `; ` between them.
type Board = (&'static str, &'static str, &'static str);

const FRANCONIA: &[Board] = &[
    // Bit field 015713: 3040 ends at Neuenmarkt, and 3056 (015712) waits at Mainleus.
    ("8005895", "2015-06-10", "08:22+02 RE Neuenmarkt-Wirsberg 1"),
    ("8003813", "2015-06-10", "08:47+02 RE Lichtenfels 2"),
    // 015711 is Sundays and holidays. The tracks at Hof are known from 4 May on.
    ("8002924", "2014-12-14", "07:44+01 RE Lichtenfels"),
    (
        "8003476",
        "2015-03-29",
        "08:39+02 RE Lichtenfels 3; 08:39+02 RE Lichtenfels 3",
    ),
];

const HAND_CRAFTED: [Board; 2] = [
    // No boarding at Weinheim, and 002687 lacks 16 May.
    ("8000377", "2015-05-15", ""),
    ("8000031", "2015-05-16", ""),
];

#[rustfmt::skip]
const SETS: &[(&str, &str, &[Board])] = &[
    ("direction-services", "5.00.8", &[
        // Three repetitions, with the text of direction R000367.
        ("0114965", "2015-05-04", "09:05+02 GI-82 Krofdorf-Gleiberg Evangelische Ki; 10:05+02 GI-82 Krofdorf-Gleiberg Evangelische Ki; 11:05+02 GI-82 Krofdorf-Gleiberg Evangelische Ki; 12:05+02 GI-82 Krofdorf-Gleiberg Evangelische Ki"),
        ("0114965", "2015-05-14", ""),
        // Line 23 goes on from Bonn as RB. From 24 August it ends at Remagen, and a bus runs.
        ("8000044", "2015-08-21", "22:49+02 RB Kreuzberg(Ahr) 4"),
        ("8000044", "2015-08-24", "22:49+02 RB Remagen 4"),
        ("8000448", "2015-08-21", "23:29+02 RB Kreuzberg(Ahr) 2"),
        ("8000448", "2015-08-24", "20:07+02 SEV Remagen"),
    ]),
    ("hand-crafted", "5.00.8", &[
        HAND_CRAFTED[0], HAND_CRAFTED[1],
        ("8000031", "2015-05-15", "17:09+02 381 Frankfurt(Main)Hbf 1; 17:09+02 381 Frankfurt(Main)Hbf 1"),
        ("8000096", "2015-05-16", "16:05+02 381 Darmstadt Hbf 7; 16:05+02 381 Frankfurt(Main)Hbf 7; 16:05+02 381 Darmstadt Hbf 7"),
    ]),
    ("hand-crafted_new", "5.20.26", &[
        HAND_CRAFTED[0], HAND_CRAFTED[1],
        ("8000096", "2015-05-16", "16:05+02 381 Darmstadt Hbf 7; 16:05+02 381 Frankfurt(Main)Hbf 7; 16:05+02 381AIRB Darmstadt Hbf 7"),
        ("8000068", "2015-05-15", "17:24+02 381 Frankfurt(Main)Hbf 5; 17:24+02 381 Frankfurt(Main)Hbf; 17:24+02 381 Frankfurt(Main)Hbf; 17:24+02 381AIRC Frankfurt(Main)Hbf"),
    ]),
    ("mss-dayshift3", "5.00.8", &[
        // 50:09 of 9 January, and twice 26:09 of the 10th.
        ("0000001", "2018-01-09", "22:00+01 ABC F"),
        ("0000005", "2018-01-10", ""),
        ("0000005", "2018-01-11", "02:09+01 ABC F; 02:09+01 ABC F; 02:09+01 ABC F"),
    ]),
    ("repeated-service", "5.00.8", &[
        // The track is given for 17:39 only.
        ("München Hbf", "2015-10-04", "17:39+02 ICE Leipzig Hbf 15; 19:39+02 ICE Leipzig Hbf; 21:39+02 ICE Leipzig Hbf"),
        ("München Hbf", "2015-10-05", ""),
    ]),
    ("sbb", "5.20.39", &[
        ("Zürich", "2020-03-29", "13:36+02 36 Basel SBB"),
        ("Zürich", "2020-10-25", "13:36+01 36 Basel SBB"),
        ("8595131", "2019-12-16", "16:29+01 5 Viganello, San Siro"),
        ("8595131", "2019-12-21", "16:30+01 5 Viganello, San Siro"),
        // On this Saturday, 263698 leaves out the first section.
        ("8595131", "2020-03-28", ""),
        ("8575333", "2020-03-28", "16:31+01 5 Viganello, San Siro"),
    ]),
    ("season-valid", "5.00.8", &[
        // It runs in the night when the clocks go forward: 01:58 is followed by 03:00.
        ("8001596", "2015-03-29", "01:58+01 1 Solingen Hbf 1"),
        ("8001600", "2015-03-29", "03:00+02 1 Solingen Hbf 1"),
        ("8001600", "2015-03-28", ""),
    ]),
    ("simple_realtime", "5.00.8", &[
        ("8000096", "2015-11-24", "13:05+01 381 Frankfurt(Main)Hbf 7"),
        ("8000105", "2015-11-24", "15:10+01 ICE Dortmund Hbf 7"),
        ("8000105", "2015-10-25", ""),
        ("8000034", "2015-11-24", "15:28+01 RE Aachen Hbf 106"),
    ]),
    ("ts-mss-hrd", "5.00.8", FRANCONIA),
    ("ts-mss-hrd_new", "5.20.26", FRANCONIA),
];

pub fn trials() -> Vec<Trial> {
    let whole = SETS.iter().map(|(set, version, boards)| {
        trial(&format!("hrd::{set}"), &[Need::Data], || {
            check(&copy(set), version, boards)
        })
    });
    let incomplete = [
        trial("hrd::brienz-rothorn", &[Need::Data], brienz_rothorn),
        trial("hrd::swiss-5.40-stops", &[Need::Data], swiss_stops),
    ];
    whole.chain(incomplete).collect()
}

fn copy(set: &str) -> Space {
    let space = Space::new();
    space.copy(&data(&format!("hrd/{set}")), "in");
    space
}

fn check(space: &Space, version: &str, boards: &[Board]) {
    timetable::load(space, "in", "feed", &[]).success();
    let report = space.read_json("feed/report.json");
    assert_eq!(report["version"], version);
    assert!(!report.to_string().contains("dropped"), "{report}");
    for (stop, date, expected) in boards {
        let found = timetable::board(space, stop, date).join("; ");
        assert_eq!(found, *expected, "{stop} on {date}");
    }

    assert!(assert_round_trip(space, "feed") > 0);
    let zip = space.path("feed-export/gtfs.zip");
    assert_nothing_dangles(&zip);
    assert_eq!(
        report["kept"]["trips"],
        Gtfs::from_path(&zip).unwrap().trips.len()
    );
}

fn brienz_rothorn() {
    let space = copy("brienz-rothorn");
    let run = timetable::load(&space, "in", "feed", &[]);
    run.exits(1)
        .says("it has no ECKDATEN (the period), BAHNHOF (the stops)");
    // Its own bit field is the two markers with no day between them.
    space
        .write("in/BITFELD", "003499 EC\n")
        .write("in/ECKDATEN", "01.07.2024\n02.07.2024\n")
        .write(
            "in/BAHNHOF",
            "8508350     Brienz\n8508351     Planalp\n8508352     Rothorn\n",
        );
    let both = "07:56+02 R Rothorn; 09:02+02 R Brienz";
    check(
        &space,
        "5.40.41",
        &[
            ("Planalp", "2024-07-01", both),
            ("Planalp", "2024-07-02", ""),
        ],
    );
    let file = timetable::open(&space, "feed");
    let transfers = file.feed(0).unwrap().transfers.iter();
    let transfers = Vec::from_iter(transfers.map(|it| (it.kind, it.seconds.get())));
    assert_eq!(
        transfers,
        [
            (2, Some(300)),
            (2, Some(3600)),
            (2, Some(360)),
            (2, Some(120)),
            (4, None)
        ]
    );
}

fn swiss_stops() {
    let space = copy("swiss-5.40-stops");
    let run = timetable::load(&space, "in", "feed", &[]);
    run.exits(1).says("it has no FPLAN (the trips)");
    let trip = "*Z 000001 000011\n*G IC\n*A VE\n\
        8503000 Zürich HB                    00234\n8500010 Basel SBB             00330\n";
    space.write("in/FPLAN", trip);
    check(
        &space,
        "5.40.41",
        &[("Zürich HB", "2023-10-29", "02:34+02 IC Basel SBB")],
    );
    let report = space.read_json("feed/report.json");
    assert_eq!(
        report["kept"]["stops"],
        space.read("in/BAHNHOF").lines().count()
    );
    let file = timetable::open(&space, "feed");
    let feed = file.feed(0).unwrap();
    let exeter = feed.stop(feed.find_stop("0000005").unwrap());
    assert_eq!(exeter.position.degrees(), Some((50.729172, -3.543547)));
}
