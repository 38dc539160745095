//! `transfers.csv`, and what `export` takes from it.

use super::*;
use crate::support::Space;
use crate::timetable::{assert_nothing_dangles, unzip};

/// A path to the east with a flight of steps after 1,558 m, and a feed `one` with these stops.
fn with_stops(stops: &str) -> Space {
    let sketch = Sketch::new(&["a             bc    d"]).way("ab", FOOTWAY);
    let Project { space, .. } = sketch
        .way("bc", "highway=steps step_count=10")
        .way("cd", FOOTWAY)
        .project();
    let config = "include = ['mimport:transit']\nvars.profiles = []\n[inputs]\nosm = 'map.osm'\ntimetables = 'feeds/*'\n";
    space.write("import.toml", config);
    write_feed(&space, "one", stops);
    space
}

/// Stops as `id,lon` or `id,lon,location_type,parent_station`. One trip calls at the first two.
fn write_feed(space: &Space, name: &str, stops: &str) {
    let rows: String = stops
        .split(' ')
        .map(|stop| format!("Stop,0.0000001,{stop}\n"))
        .collect();
    let mut ids = stops.split(' ').map(|stop| stop.split(',').next().unwrap());
    let (first, second) = (ids.next().unwrap(), ids.next().unwrap());
    for (file, text) in [
        (
            "agency",
            "agency_name,agency_url,agency_timezone\nA,https://example.org,UTC\n".into(),
        ),
        (
            "routes",
            "route_id,route_short_name,route_type\nr,1,3\n".into(),
        ),
        ("trips", "route_id,service_id,trip_id\nr,s,t\n".into()),
        (
            "calendar_dates",
            "service_id,date,exception_type\ns,20300101,1\n".into(),
        ),
        (
            "stops",
            format!("stop_name,stop_lat,stop_id,stop_lon,location_type,parent_station\n{rows}"),
        ),
        (
            "stop_times",
            format!(
                "trip_id,arrival_time,departure_time,stop_id,stop_sequence\nt,8:00:00,8:00:00,{first},1\nt,8:05:00,8:05:00,{second},2\n"
            ),
        ),
    ] {
        space.write(&format!("feeds/{name}/{file}.txt"), text);
    }
}

fn exported(space: &Space, feed: &str) -> String {
    space.build(&["export"]);
    let zip = space.path(&format!("data/export/{feed}/gtfs.zip"));
    assert_nothing_dangles(&zip);
    String::from_utf8(unzip(&zip).remove("transfers.txt").unwrap_or_default()).unwrap()
}

#[test]
fn lists_the_stops_within_walking_time_across_feeds() {
    let space = with_stops("a,0 b,0.0112");
    write_feed(&space, "two", "c,0.016 far,0.5 \"x,y\",0.0159");
    let run = space.run(&["build", "transfers"]).success();
    run.says("1 of 5 stops, such as two:far, are over 200 m from any way");
    assert_eq!(
        space.read_json("data/transfers/report.json")["unlinked"],
        json!(["two:far"])
    );
    assert_eq!(
        space.read("data/transfers/transfers.csv"),
        "from,to,profile,duration,distance\n\
         one:a,one:b,default,898,1247\n\
         one:b,one:a,default,898,1247\n\
         one:b,two:c,default,389,535\n\
         one:b,\"two:x,y\",default,381,524\n\
         two:c,one:b,default,389,535\n\
         two:c,\"two:x,y\",default,9,12\n\
         two:c,\"two:x,y\",wheelchair,11,12\n\
         \"two:x,y\",one:b,default,381,524\n\
         \"two:x,y\",two:c,default,9,12\n\
         \"two:x,y\",two:c,wheelchair,11,12\n"
    );
    assert!(exported(&space, "two").ends_with("c,\"x,y\",2,9\n\"x,y\",c,2,9\n"));
    assert_eq!(exported(&space, "one"), "");
}

#[test]
fn the_time_and_the_profiles_are_options() {
    let space = with_stops("a,0 b,0.001 c,0.003");
    let config = space.read("import.toml");
    let configure = |with| {
        space.write(
            "import.toml",
            format!("{config}[rules.transfers.with]\n{with}"),
        )
    };
    space.write("walking/run.toml", "extends = 'default'\nspeed = 10");
    configure("max_walk = '1 min'\nprofiles = ['run']").build(&["transfers"]);
    let rows = space.read("data/transfers/transfers.csv");
    assert!(
        rows.ends_with("distance\none:a,one:b,run,41,112\none:b,one:a,run,41,112\n"),
        "{rows}"
    );
    space.write("walking/run.toml", "extends = 'default'\nspeed = 15");
    assert_eq!(space.build(&["transfers"]), ["transfers"]);
    for wrong in ["max_walk = 15", "max_walk = '5h'"] {
        configure(wrong)
            .run(&["build"])
            .exits(2)
            .says("such as \"15m\"");
    }
}

#[test]
fn export_adds_short_walks_and_keeps_what_the_operator_stated() {
    let space = with_stops("a,0 b,0.001 c,0.009");
    let header = "from_stop_id,to_stop_id,transfer_type,min_transfer_time\n";
    assert_eq!(
        exported(&space, "one"),
        format!("{header}a,b,2,81\nb,a,2,81\n")
    );
    space.write(
        "feeds/one/transfers.txt",
        "from_stop_id,to_stop_id,transfer_type,note\na,b,3,no\n",
    );
    assert_eq!(
        exported(&space, "one"),
        "from_stop_id,to_stop_id,transfer_type,note,min_transfer_time\na,b,3,no,\nb,a,2,,81\n"
    );
}

#[test]
fn what_the_operator_says_of_a_station_holds_for_its_platforms() {
    let space = with_stops("a,0,0,s b,0.001,0,s c,0.0045 s,0.0005,1");
    let header = "from_stop_id,to_stop_id,transfer_type,min_transfer_time\n";
    space.write(
        "feeds/one/transfers.txt",
        format!("{header}s,s,2,240\nc,s,3,\n"),
    );
    assert_eq!(
        exported(&space, "one"),
        format!("{header}s,s,2,240\nc,s,3,\nb,c,2,281\n")
    );
    assert!(!space.read("data/transfers/transfers.csv").contains("one:s"));

    let pathways = "pathway_id,from_stop_id,to_stop_id,pathway_mode,is_bidirectional\np,a,b,1,1\n";
    space
        .remove("feeds/one/transfers.txt")
        .write("feeds/one/pathways.txt", pathways);
    assert_eq!(
        exported(&space, "one"),
        format!("{header}b,c,2,281\nc,b,2,281\n")
    );
}

#[test]
fn a_bad_file_of_places_is_an_error_that_names_it() {
    let project = built(drawn(&["a b"]).way("ab", FOOTWAY));
    let args = [
        "step",
        "transfers",
        "--in",
        "ppr=data/ppr",
        "--in",
        "stations=places.geojson",
        "--out",
        "out",
    ];
    project.write_places("aba");
    project
        .space
        .run(&args)
        .exits(1)
        .says("places.geojson: two places have the id `a`");
    project.space.write("places.geojson", "id,lat,lon\n");
    project
        .space
        .run(&args)
        .exits(1)
        .says("expected GeoJSON points");
}

/// Without its source beside it, a feed is written from the model, as one from HRD is.
#[test]
fn a_converted_feed_gets_its_walks_too() {
    let space = with_stops("a,0 b,0.001");
    let stated = "from_stop_id,to_stop_id,transfer_type\na,b,3\n";
    space.write("feeds/one/transfers.txt", stated);
    space.build(&["transfers"]);
    space.copy(&space.path("data/feed/one/feed.raw"), "bare/feed.raw");
    for (option, ending) in [
        ("max_transfer=81", "a,b,,,,,3,\nb,a,,,,,2,81\n"),
        ("max_transfer=80", "a,b,,,,,3,\n"),
        ("walking_profile=wheelchair", "b,a,,,,,2,101\n"),
    ] {
        let walks = "transfers=data/transfers/transfers.csv";
        let inputs = ["step", "export", "--in", "bare", "--in", walks];
        let args = [&inputs[..], &["--with", option, "--out", "out"]].concat();
        space.run(&args).success();
        let rows = &unzip(&space.path("out/gtfs.zip"))["transfers.txt"];
        assert!(rows.ends_with(ending.as_bytes()), "{option}");
        space.remove("out");
    }
}
