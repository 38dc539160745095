//! What FPLAN can say about a trip.

use super::*;

const FOUR_STOPS: &str = "1 - 0800, 2 0810 0811, 3 0820 0821, 4 0830 -";

#[test]
fn a_trip_runs_from_the_first_day_to_the_last() {
    let loaded = sample().load(&[]).reports(&[]).runs_as_usual();
    let counts = ["stops", "routes", "trips", "stop_times"].map(|key| &loaded.report[key]);
    assert_eq!(counts, [4, 1, 1, 3]);
    assert_eq!(loaded.report["format"], "HRD");
    loaded
        .leaves(A, "2026-03-22", &[])
        .leaves(A, "2026-11-01", &["08:00+01 IR Celle"])
        .leaves(A, "2026-11-02", &[])
        .leaves(C, MONDAY, &[]);
}

#[test]
fn sections_have_their_own_days_counted_from_the_start_of_the_trip() {
    let notes = [
        "*A VE 8500001 8500002 000001",
        "*A VE 8500002 8500003 000002",
    ];
    let set = sample().trip(&notes, "1 - 2350, 2 2405 2406, 3 2420 -");
    (set.load(&[]).reports(&[]))
        .leaves(A, "2026-03-23", &["23:50+01 IR Büren"])
        .leaves(A, "2026-03-24", &["23:50+01 IR Celle"])
        .leaves(A, "2026-03-25", &[])
        .leaves(B, "2026-03-24", &[])
        .leaves(B, "2026-03-25", &["00:06+01 IR Celle"])
        .leaves(B, "2026-03-26", &["00:06+01 IR Celle"]);
}

#[test]
fn a_gap_in_the_middle_leaves_two_trips() {
    let notes = [
        "*A VE 8500001 8500002",
        "*A VE 8500002 8500003 000002",
        "*A VE 8500003 8500004",
    ];
    (sample().trip(&notes, FOUR_STOPS).load(&[]))
        .leaves(A, MONDAY, &["08:00+01 IR Büren"])
        .leaves(B, MONDAY, &[])
        .leaves(C, MONDAY, &["08:21+01 IR Dorf"])
        .leaves(A, "2026-03-24", &["08:00+01 IR Dorf"]);
}

#[test]
fn repetitions_add_runs() {
    let set = sample().trip(&["*Z 00001 000011       002 045"], "1 - 2300, 2 2310 -");
    let runs = [
        "00:30+01 IR Büren",
        "23:00+01 IR Büren",
        "23:45+01 IR Büren",
    ];
    (set.load(&[]).leaves(A, MONDAY, &runs[1..])).leaves(A, "2026-03-24", &runs);
}

#[test]
fn signs_forbid_getting_on_and_off_and_x_marks_a_request_stop() {
    let stops = "1 - 0000, 2 -0000 0011, 3 0020 -0021, 4 0030 0030, 1 0040 -";
    let loaded = sample().trip(&["*A X  8500004 8500004"], stops).load(&[]);
    let loaded = loaded
        .leaves(B, MONDAY, &["00:11+01 IR Aach"])
        .leaves(C, MONDAY, &[]);
    let rules = loaded.with_feed(|feed| {
        Vec::from_iter(
            feed.calls(&feed.trips[0])
                .iter()
                .map(|it| (it.drop_off, it.pickup)),
        )
    });
    assert_eq!(rules, [(0, 0), (1, 0), (0, 1), (3, 3), (0, 0)]);
}

#[test]
fn a_part_of_a_ring_is_found_by_time_occurrence_or_position() {
    let ring = "1 - 0800, 2 0810 0811, 1 0820 0821, 2 0830 0831, 1 0840 -";
    for second_lap in [
        "*L 7        8500001 8500001  00821  00840",
        "*L 7        8500001 8500001 -00821",
        "*L 7        8500001 8500001 #1     #2",
        "*L 7        #2      #4",
        "*L 7        #2",
    ] {
        let loaded = sample()
            .trip(&["*A VE 8500001 8500001", second_lap], ring)
            .load(&[]);
        (loaded.reports(&[])).leaves(B, MONDAY, &["08:11+01 IR Aach", "08:31+01 7 Aach"]);
    }
}

#[test]
fn a_new_category_or_number_starts_a_trip_in_which_one_stays_seated() {
    let notes = ["*G IR  8500001 8500002", "*G B   8500002 8500004"];
    let stops = "1 - 0800, 2 0810 0811, 3 0820 0821 00002 other_, 4 0830 -";
    let operators = "00007 K 'R' L 'Rail' V '100 % Rail'\n00007 : 000012 000011";
    let loaded = sample()
        .trip(&notes, stops)
        .file("BETRIEB_DE", operators)
        .load(&[]);
    let loaded = loaded
        .reports(&[])
        .leaves(B, MONDAY, &["08:11+01 Bus Dorf"]);
    assert_eq!(
        loaded.transfers(),
        [
            "4 1-000011-1-1 1-000011-1-2 0",
            "4 1-000011-1-2 2-other_-1-3 0"
        ]
    );
    assert_eq!(
        loaded.exported("routes.txt", "route_id,agency_id,route_type"),
        ["000011-IR,00007,2", "000011-B,00007,3", "other_-B,other_,3"]
    );
    assert_eq!(
        loaded.exported("agency.txt", "agency_name"),
        ["100 % Rail", "other_"]
    );
    assert_eq!(
        loaded.exported("trips.txt", "trip_short_name"),
        ["1", "1", "2"]
    );
}

#[test]
fn a_direction_is_a_text_a_stop_or_the_end_of_its_part() {
    let notes = [
        "*R R R000001 8500001 8500002",
        "*R   8500001 8500002 8500003",
        "*R           8500003 8500004",
    ];
    let set = sample()
        .trip(&notes, FOUR_STOPS)
        .file("RICHTUNG", "R000001 Süden");
    let loaded = (set.load(&[]).reports(&[]))
        .leaves(A, MONDAY, &["08:00+01 IR Süden"])
        .leaves(B, MONDAY, &["08:11+01 IR Aach"])
        .leaves(C, MONDAY, &["08:21+01 IR Dorf"]);
    assert_eq!(loaded.exported("trips.txt", "direction_id"), ["1"]);
}

#[test]
fn the_type_of_a_category_comes_from_the_option_the_name_or_the_class() {
    let categories = "Bsv  3 C 0  Bus       0 N Ersatzbus\nxy   4 C 0  XY        0";
    let mut set = sample().file("ZUGART", categories).without("FPLAN");
    for code in ["Bsv", "xy", "FUN", "zz"] {
        set = set.line(
            "FPLAN",
            &trip(1, &[&format!("*G {code}")], "1 - 0800, 2 0810 -"),
        );
    }
    let columns = "route_short_name,route_long_name,route_type";
    let loaded = set.load(&[]).reports(&["unknown-route-type FPLAN 1 16"]);
    assert_eq!(
        loaded.exported("routes.txt", columns),
        ["Bus,Ersatzbus,3", "XY,,4", "FUN,,7", "zz,,3"]
    );

    let config = "include = ['mimport:transit']\ninputs.timetables = ['in']\n\
        rules.feed.with.categories = { zz = 'tram', Bus = 714 }";
    let space = set.write();
    space.write("import.toml", config).build(&["feed"]);
    let file = timetable::open(&space, "data/feed/in");
    let types = file.feed(0).unwrap().routes.iter().map(|it| it.route_type);
    assert_eq!(Vec::from_iter(types), [714, 4, 7, 0]);
}

#[test]
fn through_coaches_and_trips_on_demand_are_left_out() {
    let set = sample()
        .line(
            "FPLAN",
            "*KW 00001\n*KWZ 00001 000011 8500001\n*A VE                 000002",
        )
        .line(
            "FPLAN",
            "*T 00002 000011 0060 0600\n*G B\n*A VE\n8500001\n8500002",
        )
        .line("FPLAN", "*Z 00003 000011\n*G B\n*A VE\n+850000 Region");
    let problems = ["on-demand FPLAN 2 10", "through-coach FPLAN 1 7"];
    set.load(&[]).reports(&problems).runs_as_usual();
}

#[test]
fn a_faulty_trip_is_dropped_and_the_others_stay() {
    let stops = "1 - 0900, 2 0910 0911, 3 0920 -";
    for (notes, stops, problem) in [
        (
            &["*A VE                 000009"][..],
            stops,
            "unknown-service FPLAN 1 9",
        ),
        (&["*A VE 8500001 8500002"], stops, "missing-days FPLAN 1 7"),
        (&["*A VE 8500003 8500001"], stops, "bad-range FPLAN 1 9"),
        (&["*G IR  8500001 8500004"], stops, "bad-range FPLAN 1 9"),
        (&["*Z 0000x 000011"], stops, "bad-trip FPLAN 1 7"),
        (
            &["*Z 00002 000011       999 999"],
            stops,
            "too-long FPLAN 1 7",
        ),
        (&[], "2 - 0900", "too-few-stops FPLAN 1 7"),
        (&[], "2 - 0900, 3 - -", "untimed-end FPLAN 1 11"),
        (&[], "2 - 0961, 3 1000 -", "bad-trip FPLAN 1 10"),
    ] {
        let set = sample().line("FPLAN", &trip(2, notes, stops));
        set.load(&[]).reports(&[problem]).runs_as_usual();
    }
}

#[test]
fn what_can_be_mended_is() {
    let usual = "1 - 0800, 2 0810 0811, 3 0830 -";
    for (notes, stops, problem) in [
        (
            &[][..],
            "1 - 0800, 9 0805 0805, 2 0810 0811, 3 0830 -",
            "unknown-stop FPLAN 1 5",
        ),
        (
            &[],
            "1 - 0800, 4 - -, 2 0810 0811, 3 0830 -",
            "bad-time FPLAN 1 5",
        ),
        (
            &[],
            "1 - 0811, 2 0805 0806, 3 0830 -",
            "decreasing-time FPLAN 1 5",
        ),
        (
            &[],
            "1 - 0800, 2 0810 0811, 4 2358 2359, 3 0003 -",
            "midnight-wrap FPLAN 1 7",
        ),
        (
            &[
                "*A VE                 000001",
                "*A VE                 000002",
            ],
            usual,
            "overlapping-days FPLAN 1 4",
        ),
        (&["*L 7        8500004"], usual, "bad-range FPLAN 1 4"),
        (&["*R H R000009"], usual, "unknown-direction FPLAN 1 4"),
        (&["*QQ"], usual, "unknown-record FPLAN 1 4"),
        (
            &["*Z 00001 000011       002"],
            usual,
            "bad-frequency FPLAN 1 1",
        ),
    ] {
        sample()
            .trip(notes, stops)
            .load(&[])
            .reports(&[problem])
            .runs_as_usual();
    }
}

#[test]
fn a_set_without_trips_can_still_be_exported() {
    let loaded = sample().file("FPLAN", "").load(&[]);
    assert_eq!(
        loaded.exported("agency.txt", "agency_timezone"),
        ["Europe/Zurich"]
    );
}

#[test]
fn the_filters_apply() {
    let set = sample().line("FPLAN", &trip(2, &["*G B"], "2 - 0900, 4 0910 -"));
    (set.load(&["route_types=bus", "from=2026-03-24", "days=1"]))
        .leaves(B, MONDAY, &[])
        .leaves(B, "2026-03-24", &["09:00+01 Bus Dorf"])
        .leaves(B, "2026-03-25", &[]);
}
