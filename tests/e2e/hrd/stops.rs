//! Stops, their tracks, and the ways from one trip to another.

use super::*;

#[test]
fn a_stop_has_its_official_name_and_its_position() {
    let set = sample().line("BAHNHOF", "8500005     Nowhere");
    let loaded = set.load(&[]).reports(&["bad-position BAHNHOF 1 5"]);
    assert_eq!(
        loaded.exported("stops.txt", "stop_id,stop_name,stop_lat,stop_lon")[..4],
        [
            "8500001,Aach,47.1,8.1",
            "8500002,Büren,47.2,8.2",
            "8500003,Celle,47.3,8.3",
            "8500004,Dorf,47.4,8.4"
        ]
    );
}

#[test]
fn coordinates_in_metres_are_refused_unless_there_are_degrees_too() {
    let set = sample().file("BFKOORD", "8500001    2611363    1266310");
    set.load(&[]).reports(&[]);
    set.without("BFKOORD_GEO")
        .is_refused(&[], "BFKOORD line 1: the coordinates are not in degrees");
}

#[test]
fn tracks_go_by_time_and_by_the_calendar_day_of_the_call() {
    let tracks = "8500002 00001 000011 1             000001\n\
        8500002 00001 000011 2a            000002\n\
        8500002 00001 000011 9        0111\n\
        8500002 00002 000011 5";
    let set = sample().trip(
        &["*Z 00001 000011       001 060"],
        "1 - 2350, 2 2410 2411, 3 2420 -",
    );
    let loaded = (set.file("GLEIS", tracks).load(&[]).reports(&[]))
        .leaves(
            B,
            "2026-03-24",
            &["00:11+01 IR Celle 1", "01:11+01 IR Celle 9"],
        )
        .leaves(
            B,
            "2026-03-25",
            &["00:11+01 IR Celle 2a", "01:11+01 IR Celle 9"],
        )
        .leaves(
            B,
            "2026-03-26",
            &["00:11+01 IR Celle", "01:11+01 IR Celle 9"],
        )
        .leaves("8500002_1", "2026-03-24", &["00:11+01 IR Celle 1"]);
    let stops = loaded.exported("stops.txt", "stop_id,location_type,parent_station");
    assert!(stops.contains(&"8500002,1,".to_owned()), "{stops:?}");
}

#[test]
fn a_track_without_a_bit_field_holds_after_the_last_midnight_too() {
    let set = sample().trip(&[], "1 - 2350, 2 2410 2411, 3 2420 -");
    (set.file("GLEIS", "8500002 00001 000011 4").load(&[]))
        .leaves(B, "2026-11-02", &["00:11+01 IR Celle 4"])
        .leaves(A, "2026-11-02", &[]);
}

#[test]
fn footpaths_are_one_way_and_stops_have_transfer_times() {
    let paths = "8500001 8500002 007\n*A Y\n8500002 8500003 002S30\n8500001: 8500001 8500002\n8500001 8509999 003";
    let set = sample()
        .file("METABHF", paths)
        .file("UMSTEIGV", "8500001 000011 000011 04");
    let loaded = set
        .file("UMSTEIGB", "9999999 02 02 STANDARD\n8500002 09 05 Büren")
        .load(&[]);
    let loaded = loaded.reports(&["unknown-stop METABHF 1 5", "not-read UMSTEIGV 1 0"]);
    assert_eq!(
        loaded.transfers(),
        [
            "2 8500001 8500001 120",
            "2 8500001 8500002 420",
            "2 8500002 8500002 300",
            "2 8500002 8500003 150",
            "2 8500003 8500003 120",
            "2 8500004 8500004 120"
        ]
    );
}

#[test]
fn transfer_times_can_name_stops_by_railway_code() {
    let set = sample().file(
        "INFOTEXT",
        "0000001 2026-01-01:N:100% Aach:8500001:XA::1:CH",
    );
    let loaded = set
        .file("minct.csv", "von;nach;zeit;gleich\nXA;;4;-\nXB;;4;-")
        .load(&[]);
    let loaded = loaded.reports(&["unknown-stop minct.csv 1 3"]);
    assert_eq!(loaded.transfers(), ["2 8500001 8500001 240"]);
}

#[test]
fn a_through_service_holds_on_its_own_days_with_the_shortest_wait() {
    let set = sample()
        .line("FPLAN", &trip(2, &[], "3 - 0935, 4 0950 -"))
        .line("FPLAN", &trip(2, &[], "2 - 0820, 3 0833 0835, 4 0850 -"))
        .file("DURCHBI", "00001 000011 8500003 00002 000011 000002")
        .line("DURCHBI", "00001 000011 8500002 00002 000011 000000");
    let loaded = set.load(&[]).reports(&["unknown-trip DURCHBI 1 2"]);
    assert_eq!(loaded.transfers(), ["4 1-000011-1-2 2-000011-3-1 0"]);
    let days = loaded.with_feed(|feed| feed.days(feed.trips[1].service).period.to_string());
    assert_eq!(days, "2026-03-24 to 2026-03-25");
}

#[test]
fn a_through_service_goes_on_past_midnight() {
    let set = sample()
        .trip(&["*A VE                 000003"], "1 - 2340, 2 2355 -")
        .line("BITFELD", &bit_field(3, &[0]))
        .line(
            "FPLAN",
            &trip(2, &["*A VE                 000003"], "2 - 0002, 3 0020 -"),
        )
        .line(
            "FPLAN",
            &trip(2, &["*A VE                 000002"], "2 - 0005, 3 0020 -"),
        )
        .file("DURCHBI", "00001 000011 8500002 00002 000011 000003");
    assert_eq!(set.load(&[]).transfers(), ["4 1-000011-1-1 2-000011-3-1 0"]);
}

#[test]
fn two_trips_can_have_a_transfer_time_of_their_own() {
    let set = sample()
        .line("FPLAN", &trip(2, &[], "2 - 0812, 3 0833 0835, 4 0850 -"))
        .file(
            "UMSTEIGZ",
            "8500002 00001 000011 00002 000011 001!       Büren",
        )
        .line(
            "UMSTEIGZ",
            "8500003 00001 000011 00002 000011 004 000001 Celle",
        );
    assert_eq!(
        set.load(&[]).reports(&[]).transfers(),
        [
            "1 1-000011-1-1 2-000011-2-1 60",
            "2 1-000011-1-1 2-000011-2-1 240",
            "1 1-000011-1-2 2-000011-2-1 60"
        ]
    );
}
