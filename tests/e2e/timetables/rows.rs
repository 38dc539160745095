//! One bad row never costs the feed, and is never dropped silently.

use super::*;

const FREQUENCIES: &str = "trip_id,start_time,end_time,headway_secs";

fn with_second_trip(times: [&str; 3]) -> Gtfs {
    sample().row("trips.txt", "r,s,u").calls("u", times)
}

fn every(rows: &str) -> Gtfs {
    sample()
        .file("frequencies.txt", FREQUENCIES)
        .row("frequencies.txt", rows)
}

#[test]
fn rows_are_sorted_by_number_wherever_they_stand() {
    let rows = "t,08:30:00,,c,70000\nu,9:00:00,9:00:00,a,0\nt,,08:00:00,a,9\nu,9:01:00,9:01:00,c,1\n\
        t,08:09:00,08:10:00,b,10";
    let feed = sample()
        .row("trips.txt", "r,s,u")
        .file("stop_times.txt", STOP_TIMES);
    let loaded = feed.row("stop_times.txt", rows).load(&[]).reports(&[]);
    loaded
        .leaves("a", &["08:00:00", "09:00:00"])
        .leaves("b", &["08:10:00"])
        .leaves("c", &[]);
}

#[test]
fn empty_and_bad_times_are_interpolated() {
    let load = |time| sample().times(["08:00:00", time, "08:30:00"]).load(&[]);
    load("").reports(&[]).leaves("b", &["08:15:00"]);
    for time in ["08:61:00", "soon", "-1:00:00"] {
        load(time)
            .reports(&["bad-time stop_times.txt 2 3"])
            .leaves("b", &["08:15:00"]);
    }
    for time in ["08:10", "8:10:00 AM"] {
        load(time).runs_as_usual(&["time-spelling stop_times.txt 2 3"]);
    }
    for (distance, expected) in [("1", "08:03:00"), ("11", "08:15:00"), ("", "08:15:00")] {
        let rows = format!("t,8:00:00,8:00:00,a,1,0\nt,,,b,2,{distance}\nt,8:30:00,8:30:00,c,3,10");
        let table = format!("{STOP_TIMES},shape_dist_traveled\n{rows}");
        sample()
            .file("stop_times.txt", &table)
            .load(&[])
            .leaves("b", &[expected]);
    }
}

#[test]
fn times_never_decrease() {
    let load = |times| sample().times(times).load(&[]);
    let wrapped = load(["23:58:00", "00:03:00", "00:09:00"]);
    assert!(wrapped.exported("stop_times.txt").contains("24:09:00"));
    wrapped
        .reports(&["midnight-wrap stop_times.txt 1 3"])
        .leaves("b", &["00:03:00"]);
    let fallen = load(["08:00:00", "07:59:00", "08:30:00"]);
    fallen
        .reports(&["decreasing-time stop_times.txt 1 3"])
        .leaves("b", &["08:00:00"]);
    load(["08:00:00"; 3]).reports(&[]);
    load(["08:00:00", "100:00:00", "101:00:00"])
        .reports(&[])
        .leaves("b", &["04:00:00"]);
}

#[test]
fn trips_that_cannot_run_are_dropped_with_their_rows() {
    let rows = "dropped-trip stop_times.txt 3 5";
    let timed = || with_second_trip(["09:00:00"; 3]);
    let untimed = with_second_trip(["09:00:00", "09:10:00", ""]);
    untimed
        .load(&[])
        .runs_as_usual(&[rows, "untimed-end stop_times.txt 1 7"]);
    let routeless = timed().replace("trips.txt", "r,s,u", "q,s,u");
    routeless
        .load(&[])
        .runs_as_usual(&[rows, "unknown-route trips.txt 1 3"]);
    let dayless = timed().replace("trips.txt", "r,s,u", "r,q,u");
    dayless
        .load(&[])
        .runs_as_usual(&[rows, "unknown-service trips.txt 1 3"]);
    let short = sample().row("trips.txt", "r,s,u").load(&[]);
    let report = short.runs_as_usual(&["too-few-stops trips.txt 1 3"]).report;
    assert_eq!([&report["trips"], &report["kept"]["trips"]], [2, 1]);
}

#[test]
fn the_first_of_two_rows_wins() {
    let feed = sample()
        .row("agency.txt", "x,Other,,Asia/Tokyo")
        .row("calendar.txt", "s,0,0,0,0,0,0,0,20260101,20261231")
        .row("routes.txt", "r,x,Other,0")
        .row("stops.txt", "a,Other,1,1")
        .row("trips.txt", "r,none,t");
    let loaded = feed.load(&[]).runs_as_usual(&[
        "duplicate agency.txt 1 3",
        "duplicate calendar.txt 1 3",
        "duplicate routes.txt 1 3",
        "duplicate stops.txt 1 5",
        "duplicate trips.txt 1 3",
    ]);
    assert!(!loaded.exported("stops.txt").contains("Other"));
    let repeated = sample().replace("stop_times.txt", "b,2", "b,1");
    repeated
        .load(&[])
        .runs_as_usual(&["duplicate-sequence stop_times.txt 1 3"]);
}

#[test]
fn unknown_references_cost_a_row_or_a_link() {
    let feed = every("v,08:00:00,09:00:00,600")
        .row(
            "stop_times.txt",
            "t,08:40:00,08:40:00,z,4\nv,08:40:00,08:40:00,a,4\nt,,,a,x\nt",
        )
        .file(
            "transfers.txt",
            "from_stop_id,to_stop_id,transfer_type\na,z,0\na,b,\na,b,1",
        )
        .file(
            "trips.txt",
            "route_id,service_id,trip_id,shape_id\nr,s,t,NULL",
        )
        .replace("routes.txt", "r,x", "r,y")
        .replace("stops.txt", "13.1,,", "13.1,,NULL")
        .row("stops.txt", "p,P,1,1,1,q\nq,Q,1,1,1,p");
    feed.load(&[]).runs_as_usual(&[
        "unknown-trip frequencies.txt 1 2",
        "unknown-agency routes.txt 1 2",
        "bad-number stop_times.txt 1 7",
        "missing-value stop_times.txt 1 8",
        "unknown-stop stop_times.txt 1 5",
        "unknown-trip stop_times.txt 1 6",
        "bad-parent stops.txt 3 2",
        "duplicate transfers.txt 1 4",
        "unknown-stop transfers.txt 1 2",
        "unknown-shape trips.txt 1 2",
    ]);
    let feed = sample().row("agency.txt", "y,Yonder,,Europe/Berlin");
    let loaded = feed.replace("routes.txt", "r,x", "r,").load(&[]);
    assert!(loaded.exported("agency.txt").contains("Unknown agency"));
    loaded.runs_as_usual(&["unknown-agency routes.txt 1 2"]);
}

#[test]
fn a_station_serves_as_a_stop() {
    let loaded = sample().replace("stops.txt", "13.1,,", "13.1,1,").load(&[]);
    assert!(loaded.exported("stops.txt").contains("13.1,0,"));
    loaded.runs_as_usual(&["station-as-stop stop_times.txt 1 2"]);
}

#[test]
fn bad_colors_and_codes_get_defaults() {
    let header = "route_id,route_type,route_color,route_text_color";
    let routes = format!("{header}\nr,700,#FF0000,0\nq,bus,aé000,\np,9999,,");
    let feed = sample()
        .file("routes.txt", &routes)
        .replace("stops.txt", "13.1,,", "13.1,9,");
    let loaded = feed.load(&[]).runs_as_usual(&[
        "bad-color routes.txt 3 2",
        "unknown-route-type routes.txt 2 3",
        "bad-value stops.txt 1 2",
    ]);
    let expected = format!("{header}\nr,700,FF0000,\nq,1700,,\np,9999,,\n");
    assert_eq!(loaded.exported("routes.txt"), expected);
}

#[test]
fn a_time_zone_is_never_assumed() {
    let zoned = |zone| sample().replace("agency.txt", "Europe/Berlin", zone);
    zoned("Mars").is_refused(
        &[],
        "agency.txt line 2: unknown time zone \"Mars\"; set a default",
    );
    zoned("").is_refused(&[], "`timezone`");
    let loaded = zoned("")
        .load(&["timezone=Asia/Tokyo"])
        .runs_as_usual(&["bad-timezone agency.txt 1 2"]);
    assert_eq!(loaded.departures("a", DAY), ["2026-05-04T08:00:00+09:00"]);
    let loaded = zoned("US/Eastern").load(&[]).runs_as_usual(&[]);
    assert_eq!(loaded.departures("a", DAY), ["2026-05-04T08:00:00-04:00"]);
    let helped = zoned("").row("agency.txt", "y,Y,,Europe/Berlin");
    helped
        .load(&[])
        .runs_as_usual(&["bad-timezone agency.txt 1 2"]);
    let mixed = sample()
        .row("agency.txt", "y,Y,,Asia/Tokyo")
        .replace("routes.txt", "r,x", "r,y");
    let loaded = mixed
        .load(&[])
        .runs_as_usual(&["mixed-timezones agency.txt 1 3"]);
    assert_eq!(loaded.departures("a", DAY), ["2026-05-04T08:00:00+09:00"]);
    let stop = sample().replace("stops.txt", "parent_station", "stop_timezone");
    let stop = stop.replace("stops.txt", "13.1,,", "13.1,,Mars");
    stop.load(&[])
        .runs_as_usual(&["bad-timezone stops.txt 1 2"]);
}

#[test]
fn a_bad_position_is_the_parents_or_unknown() {
    let feed = sample()
        .replace("stops.txt", "52.1,13.1,,", "0,0,,p")
        .replace("stops.txt", "52.2,13.2", "NaN,13.2")
        .replace("stops.txt", "52.3,13.3", "139.7,35.6")
        .row("stops.txt", "p,Park,52.5,13.5,1,\nn,,,,3,p\nd,Date,,,,");
    let expected = [
        "bad-position stops.txt 3 2",
        "swapped-position stops.txt 1 4",
    ];
    let loaded = feed.load(&[]).runs_as_usual(&expected);
    assert!(
        loaded
            .exported("stops.txt")
            .contains("a,Alder,52.5,13.5,,p\nb,Birch,,")
    );
    let args = ["step", "schedule", "--in", "feed", "--out", "schedule"];
    loaded.space.run(&args).success();
    let stations = loaded.space.read_json("schedule/stations.geojson");
    let features = stations["features"].as_array().unwrap().iter();
    assert!(
        features
            .map(|it| &it["properties"]["id"])
            .eq(["f:a", "f:p"])
    );
}

#[test]
fn frequencies_round_up_and_have_limits() {
    let loaded = every("t,10:00:00,10:25:00,600\nt,10:25:00,10:26:00,60").load(&[]);
    loaded
        .reports(&[])
        .leaves("b", &["10:10:00", "10:20:00", "10:30:00", "10:35:00"]);
    every("t,10:00:00,11:00:00,0\nt,12:00:00,12:00:00,60")
        .load(&[])
        .leaves("a", &[])
        .reports(&[
            "no-service  1 0",
            "bad-frequency frequencies.txt 2 2",
            "dropped-trip stop_times.txt 3 2",
            "no-frequency trips.txt 1 2",
        ]);
    let tiny = every("t,10:00:00,10:00:10,7")
        .load(&[])
        .leaves("a", &["10:00:00", "10:00:07"]);
    tiny.reports(&["tiny-headway frequencies.txt 1 2"]);
    let rows = [0, 1, 2].map(|hour| format!("t,{hour}:00:00,999:00:00,1"));
    let message = "expands to 10778400 trips (limit 10000000); smallest headway 1 s, line 2";
    every(&rows.join("\n")).is_refused(&[], message);
}

#[test]
fn calendars() {
    let dates = |rows: &str| format!("service_id,date,exception_type\n{rows}");
    let runs = |loaded: &Loaded, date| !loaded.departures("a", date).is_empty();
    let rows = dates("s,20270105,1\ns,20260505,1\ns,20260505,2\ns,2026-05-06,2\ns,05/07/2026,2");
    let loaded = sample()
        .file("calendar_dates.txt", &rows)
        .load(&[])
        .runs_as_usual(&[
            "added-and-removed calendar_dates.txt 1 4",
            "bad-date calendar_dates.txt 1 6",
            "date-spelling calendar_dates.txt 1 5",
        ]);
    for date in ["2026-01-01", "2026-05-07", "2026-12-31", "2027-01-05"] {
        assert!(runs(&loaded, date), "{date}");
    }
    for date in ["2025-12-31", "2026-05-05", "2026-05-06", "2027-01-01"] {
        assert!(!runs(&loaded, date), "{date}");
    }
    let listed = sample().file("calendar_dates.txt", &dates("s,20260504,1"));
    listed
        .clone()
        .without("calendar.txt")
        .load(&[])
        .runs_as_usual(&[]);
    for end in ["20251231", "20260231"] {
        let loaded = listed
            .clone()
            .replace("calendar.txt", "20261231", end)
            .load(&[]);
        assert!(!runs(
            &loaded.runs_as_usual(&["bad-date calendar.txt 1 2"]),
            "2026-05-05"
        ));
    }
    let never = with_second_trip(["09:00:00"; 3]).replace("trips.txt", "r,s,u", "r,n,u");
    let loaded = never
        .row("calendar.txt", "n,0,0,0,0,0,0,0,20260101,99991231")
        .load(&[]);
    assert_eq!(loaded.runs_as_usual(&[]).report["trips_without_days"], 1);
}

#[test]
fn flex_rows_give_no_departure_but_are_exported() {
    let table = format!(
        "{STOP_TIMES},location_id,start_pickup_drop_off_window,end_pickup_drop_off_window\n\
        t,08:00:00,08:00:00,a,1,,,\nt,,,c,2,,08:00:00,08:10:00\nt,08:10:00,08:10:00,b,3,,,\n\
        t,08:30:00,08:30:00,c,4,,,\nu,,,,1,zone,09:00:00,17:00:00\nu,,,,2,zone,09:00:00,17:00:00\n"
    );
    let feed = sample()
        .row("trips.txt", "r,s,u")
        .bytes("stop_times.txt", table.clone());
    let feed = feed.file("locations.geojson", r#"{"features": [{"id": "zone"}]}"#);
    let loaded = feed
        .load(&[])
        .runs_as_usual(&["on-demand stop_times.txt 3 3"])
        .leaves("c", &[]);
    assert_eq!(loaded.exported("stop_times.txt"), table);
}

#[test]
fn frequencies_never_count_from_a_later_stop() {
    let frequencies = "trip_id,start_time,end_time,headway_secs\nt,6:00:00,6:30:00,1800";
    let feed = sample().file("frequencies.txt", frequencies);
    let without = |stop| {
        feed.clone()
            .replace("stop_times.txt", stop, ",gone,")
            .load(&[])
    };
    without(",c,").leaves("a", &["06:00:00"]);
    feed.clone()
        .replace("stop_times.txt", ",a,1", ",a,first")
        .load(&[])
        .leaves("b", &[]);
    let loaded = without(",a,").leaves("b", &[]);
    assert!(problems(&loaded.report).contains(&"lost-start trips.txt 1 2".to_owned()));
}
