//! The window, the area, agencies and route types.

use super::*;

/// Besides the bus of `x` from `a` to `c`, a tram of `y` between two platforms far away.
pub fn network() -> Gtfs {
    sample()
        .row(
            "agency.txt",
            "y,\"Yonder, Ltd\",https://example.org/,Europe/Berlin",
        )
        .row("routes.txt", "q,y,Q,900")
        .row(
            "stops.txt",
            "d,Date,48,11,,p\ne,Elm,48.1,11,,\np,Park,48,11,1,\ng,Gate,48,11,2,p",
        )
        .row("calendar.txt", "may,1,1,1,1,1,1,1,20260501,20260531")
        .row("trips.txt", "q,may,u")
        .row(
            "stop_times.txt",
            "u,23:50:00,23:50:00,e,1\nu,24:10:00,24:10:00,d,2\nu,24:20:00,24:20:00,e,3",
        )
}

fn kept(loaded: &Loaded, file: &str, column: &str) -> String {
    let files = timetable::unzip(&loaded.space.path("feed-export/gtfs.zip"));
    Vec::from_iter(timetable::column(&files, file, column)).join(" ")
}

#[test]
fn filters_keep_whole_trips_and_what_they_need() {
    for (option, trips, stops) in [
        ("agencies=x", "t", "a b c"),
        ("agencies=yonder, ltd", "u", "d e g p"),
        ("agencies=x; y", "t u", "a b c d e g p"),
        ("route_types=0", "u", "d e g p"),
        ("route_types=['Bus', 'ferry']", "t", "a b c"),
        ("route_types=900", "u", "d e g p"),
        ("area=[13.15, 52.15, 13.25, 52.25]", "t", "a b c"),
        ("area=10,47,12,49", "u", "d e g p"),
        ("area=", "t u", "a b c d e g p"),
    ] {
        let loaded = network().load(&[option]).reports(&[]);
        assert_eq!(kept(&loaded, "trips.txt", "trip_id"), trips, "{option}");
        assert_eq!(kept(&loaded, "stops.txt", "stop_id"), stops, "{option}");
        assert_eq!(loaded.report["trips"], 2);
    }
    network().is_refused(&["agencies=z"], "no agency \"z\"; it has \"x\" (Express)");
    network()
        .load(&["route_types=4"])
        .reports(&["no-service  1 0"]);
}

#[test]
fn an_area_file_is_an_input_of_the_feed() {
    let space = project(&[("f", &network())]);
    let config = space.read("import.toml") + "[rules.feed.with]\narea = 'area'\n";
    space.write("import.toml", config);
    let ring = "[[10,47],[14,47],[14,53],[10,53],[10,47]]";
    let hole = "[[13,52],[13.5,52],[13.5,52.5],[13,52.5],[13,52]]";
    let polygon = |rings: &str| {
        format!(r#"{{"type":"Feature","geometry":{{"type":"Polygon","coordinates":[{rings}]}}}}"#)
    };
    let poly = "title\n1\n 10 47\n 14 47\n 14 53\n 10 53\nEND\n!2\n 10.5 47.5\n 12 47.5\n 10.5 50\nEND\nEND\n";
    for (area, stop_times) in [
        (polygon(ring), 6),
        (polygon(&format!("{ring},{hole}")), 3),
        (poly.into(), 3),
        (poly.replace('\n', "\r"), 3),
    ] {
        assert_eq!(space.write("area", area).build(&["feed"]), ["feed/f"]);
        assert_eq!(
            space.read_json("data/feed/f/report.json")["kept"]["stop_times"],
            stop_times
        );
    }
    space
        .write("area", "{}")
        .run(&["build"])
        .exits(1)
        .says("holds no polygon");
    let untitled = space
        .write("area", poly.replace("title\n", ""))
        .run(&["build"]);
    untitled
        .exits(1)
        .says("line 2: expected the name of a ring");
}

#[test]
fn an_area_with_the_latitude_first_gets_a_hint() {
    let space = project(&[("f", &network())]);
    space.write("a.poly", "a\n1\n47 10\n49 10\n49 12\n47 12\nEND\nEND");
    let build = |area| space.run(&["build", "--set", &format!("rules.feed.with.area={area}")]);
    for area in ["[47, 10, 49, 12]", "a.poly"] {
        build(area).exits(1).says("latitude and longitude swapped");
    }
    assert!(!build("[1, 2, 3, 4]").exits(1).stderr.contains("swapped"));
    build("[35, 139, 36, 140]").exits(2).says("longitude first");
}

#[test]
fn a_window_includes_trips_that_reach_into_it() {
    let loaded = network().load(&["from=2026-06-01", "days=7"]).reports(&[]);
    assert_eq!(
        loaded.departures("d", "2026-06-01"),
        ["2026-06-01T00:10:00+02:00"]
    );
    let report = &loaded.report;
    assert_eq!(
        [&report["first_day"], &report["last_day"]],
        ["2026-06-01", "2026-06-07"]
    );
    assert_eq!(
        kept(&loaded, "calendar.txt", "start_date"),
        "20260531 20260601"
    );
    for (date, count) in [("2026-05-31", 0), ("2026-06-07", 1), ("2026-06-08", 0)] {
        assert_eq!(loaded.departures("a", date).len(), count);
    }
    let loaded = network().load(&["from=20260602"]);
    assert_eq!(kept(&loaded, "trips.txt", "trip_id"), "t");
    assert_eq!(loaded.report["trips_without_days"], 1);
    sample().is_refused(&["from=2026-06-02", "until=2026-06-01"], "is before `from`");
}

#[test]
fn a_window_beside_the_feed_is_reported() {
    let info = "feed_publisher_name,feed_start_date,feed_end_date\nP,20260101,20260430";
    let feed = sample().file("feed_info.txt", info);
    feed.load(&[]).runs_as_usual(&[]);
    feed.load(&["until=2026-05-31"])
        .runs_as_usual(&["window-outside-feed  1 0"]);

    let space = project(&[("f", &sample())]);
    let config = space.read("import.toml") + "[rules.feed.with]\nfrom = 2027-01-01\ndays = 2\n";
    let run = space.write("import.toml", config).run(&["build"]).exits(1);
    run.says("no service in the window, 2027-01-01 to 2027-01-02; the feed covers 2026-01-01 to 2026-12-31")
        .says("the schedule would be empty");
}

#[test]
fn the_window_can_begin_today() {
    let feed = sample().replace("calendar.txt", "20260101,20261231", "20000101,99991231");
    let space = project(&[("f", &feed)]);
    let config = space.read("import.toml") + "[rules.feed.with]\nfrom = '{today}'\ndays = 3\n";
    space.write("import.toml", config).build(&[]);
    let report = space.read_json("data/feed/f/report.json");
    let day = |key: &str| {
        report[key]
            .as_str()
            .unwrap()
            .parse::<jiff::civil::Date>()
            .unwrap()
    };
    let today = jiff::ZonedDateTime::now().date();
    assert!(day("first_day").duration_since(today).as_hours().abs() <= 24);
    assert_eq!(
        day("last_day").duration_since(day("first_day")).as_hours(),
        48
    );
}

#[test]
fn a_wrong_option_stops_the_build_before_it_starts() {
    for (option, message) in [
        ("timezone = 'Berlin'", "unknown time zone"),
        ("encoding = 'ansi'", "unknown encoding"),
        ("from = '01/02/2026'", "write YYYY-MM-DD"),
        ("area = [1, 2, 3]", "west, south, east, north"),
        ("route_types = ['boat']", "unknown route type"),
    ] {
        let space = project(&[("f", &sample())]);
        let config = format!("{}[rules.feed.with]\n{option}\n", space.read("import.toml"));
        space
            .write("import.toml", config)
            .run(&["build"])
            .exits(2)
            .says(message);
    }
}

#[test]
fn every_build_says_which_feeds_are_out_of_date() {
    let valid = |days| sample().replace("calendar.txt", "20260101,20261231", days);
    let space = project(&[
        ("old", &valid("20010101,20011231")),
        ("new", &valid("29990101,29991231")),
        ("current", &valid("20010101,29991231")),
    ]);
    for _ in 0..2 {
        let run = space.run(&["build"]).success();
        let text = run.stdout + &run.stderr;
        assert!(
            text.contains("has expired: its last day was 2001-12-31"),
            "{text}"
        );
        assert!(
            text.contains("has not begun: its first day is 2999-01-01"),
            "{text}"
        );
        assert_eq!(text.matches(" day ").count(), 2, "{text}");
    }
    space
        .run(&["show", "feed/old"])
        .success()
        .prints("2001-12-31");
}

#[test]
fn the_edges_of_a_window_lose_no_departure() {
    let at = |zone: &str| {
        let stops = "stop_id,stop_name,stop_lat,stop_lon,stop_timezone";
        let stops = format!("{stops}\na,A,52,13,{zone}\nb,B,52,14,\nc,C,52,15,");
        sample().file("stops.txt", &stops)
    };
    let early = ["00:30:00", "00:35:00", "00:40:00"];
    let late = ["23:30:00", "23:35:00", "23:40:00"];
    for (feed, day, count) in [
        // The service day of the 29th begins at 23:00 on the 28th.
        (sample().times(early), "2026-03-28", 2),
        (at("Europe/Kyiv").times(late), DAY, 1),
        (at("Europe/Lisbon").times(early), DAY, 1),
    ] {
        let expected = feed.load(&[]).departures("a", day);
        assert_eq!(expected.len(), count);
        let cut = feed.load(&[&format!("from={day}"), "days=1"]);
        assert_eq!(cut.departures("a", day), expected);
    }
}

#[test]
fn an_on_demand_trip_keeps_the_stops_of_its_group() {
    let columns = "location_group_id,start_pickup_drop_off_window,end_pickup_drop_off_window";
    let rows = "t,,,,1,zone,8:00:00,9:00:00\nt,,,,2,zone,8:00:00,9:00:00";
    let members = "location_group_id,stop_id\nzone,a\nzone,c";
    let loaded = sample()
        .file("stop_times.txt", &format!("{STOP_TIMES},{columns}\n{rows}"))
        .file("location_groups.txt", "location_group_id\nzone")
        .file("location_group_stops.txt", members)
        .load(&["agencies=x"]);
    assert_eq!(kept(&loaded, "location_group_stops.txt", "stop_id"), "a c");
}
