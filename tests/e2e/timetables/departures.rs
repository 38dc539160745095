//! `mimport query departures`.

use super::*;

fn built(feeds: &[(&str, &Gtfs)]) -> Space {
    let space = project(feeds);
    space.build(&["schedule"]);
    space
}

#[test]
fn times_count_from_noon_minus_twelve_hours() {
    for (service_day, time, expected) in [
        ("20260328", "08:00:00", "2026-03-28T08:00:00+01:00"),
        ("20260328", "26:30:00", "2026-03-29T03:30:00+02:00"),
        ("20260329", "00:30:00", "2026-03-28T23:30:00+01:00"),
        ("20260329", "08:00:00", "2026-03-29T08:00:00+02:00"),
        ("20261024", "26:30:00", "2026-10-25T02:30:00+02:00"),
        ("20261024", "27:30:00", "2026-10-25T02:30:00+01:00"),
        ("20261025", "00:30:00", "2026-10-25T01:30:00+02:00"),
        ("20261025", "08:00:00", "2026-10-25T08:00:00+01:00"),
    ] {
        let days = format!("{service_day},{service_day}");
        let feed = sample().replace("calendar.txt", "20260101,20261231", &days);
        let loaded = feed.times([time; 3]).load(&[]);
        let date: jiff::civil::Date = expected[..10].parse().unwrap();
        assert_eq!(loaded.departures("a", &date.to_string()), [expected]);
        for other in [date.yesterday(), date.tomorrow()] {
            assert!(
                loaded
                    .departures("a", &other.unwrap().to_string())
                    .is_empty()
            );
        }
    }
}

#[test]
fn a_stop_shows_its_stations_clocks() {
    let stops = "stop_id,stop_lat,stop_lon,location_type,parent_station,stop_timezone\n\
        a,1,1,,p,Asia/Tokyo\nb,1,1,,,Asia/Tokyo\nc,1,1,,,\np,1,1,1,,America/Los_Angeles";
    let loaded = sample().file("stops.txt", stops).load(&[]);
    assert_eq!(
        loaded.departures("p", "2025-12-31"),
        ["2025-12-31T23:00:00-08:00"]
    );
    assert_eq!(loaded.departures("b", DAY), ["2026-05-04T15:10:00+09:00"]);
}

#[test]
fn only_calls_with_boarding_depart() {
    let rows = "t,8:00:00,8:00:00,a,1,2,\nt,8:05:00,8:05:00,b,2,1,\nt,8:10:00,8:11:00,a,3,,Back\n\
        t,8:30:00,8:30:00,c,4,,";
    let table = format!("{STOP_TIMES},pickup_type,stop_headsign\n{rows}");
    let space = built(&[("f", &sample().file("stop_times.txt", &table))]);
    let found = query(&space, "a", DAY).success().json();
    assert_eq!(texts(&found, "headsign"), ["Cedar", "Back"]);
    assert_eq!(
        [&found[1]["time"], &found[1]["trip"], &found[1]["route"]],
        ["2026-05-04T08:11:00+02:00", "f:t", "R"]
    );
    for stop in ["b", "c"] {
        query(&space, stop, DAY)
            .success()
            .prints("[]")
            .says("covers 2026-01-01 to 2026-12-31");
    }
    let table = space
        .run(&["query", "departures", "a", "--date", DAY])
        .success()
        .stdout;
    let expected = "\
        Time      Route  Headsign  Stop  Trip\n\
        08:00:00  R      Cedar     f:a   f:t\n\
        08:11:00  R      Back      f:a   f:t\n";
    assert_eq!(table, expected);
}

#[test]
fn stops_are_found_by_id_or_name_across_feeds() {
    let station = "de:1,\"Zürich, HB\",47,8,1,";
    let berlin = sample()
        .replace("stops.txt", ",,\n", ",,de:1\n")
        .row("stops.txt", station);
    let lisbon = sample()
        .replace("agency.txt", "Berlin", "Lisbon")
        .times(["07:30:00"; 3]);
    let space = built(&[("one", &berlin), ("t:wo", &lisbon)]);
    let stops = |text| texts(&query(&space, text, DAY).success().json(), "stop");
    assert_eq!(stops("t:wo:a"), ["t:wo:a"]);
    for text in ["one:de:1", "de:1", "Zürich, HB", " ZÜRICH hb"] {
        assert_eq!(stops(text), ["one:a", "one:b"]);
    }
    let both = texts(&query(&space, "alder", DAY).success().json(), "time");
    assert_eq!(
        both,
        ["2026-05-04T08:00:00+02:00", "2026-05-04T07:30:00+01:00"]
    );
    query(&space, "a", DAY)
        .exits(2)
        .says("name one: one:a (Alder), t:wo:a (Alder)");
    query(&space, "zurich hb", DAY)
        .exits(2)
        .says("similar are one:de:1 (Zürich, HB)");
    query(&space, "one:a", "04/05/2026")
        .exits(2)
        .says("YYYY-MM-DD");
}
