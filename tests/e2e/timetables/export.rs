//! What `export` keeps and what it leaves out.

use super::options::network;
use super::*;

fn with_extras() -> Gtfs {
    let stops = "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station,zone_id,level_id,Own\n\
        a,Alder,52.10,13.1,,,north,,\"x,\"\"y\"\"\"\nb,Birch,52.2,13.2,,,,,\nc,Cedar,52.3,13.3,,,,,\n\
        d,Date,48,11,,p,south,up,\ne,Elm,48.1,11,,,,,\np,Park,48,11,1,,,,\ng,Gate,48,11,2,p,,,";
    let fares = "fare_id,price,currency_type,payment_method,transfers,agency_id\n\
        north,1.50,EUR,0,,x\nsouth,2,EUR,0,,x\ntram,2,EUR,0,,y";
    let translations = "table_name,field_name,language,translation,record_id,record_sub_id\n\
        stops,stop_name,de,Erle,a,\nstops,stop_name,de,Dattel,d,\nstop_times,stop_headsign,de,Ulme,u,1";
    network()
        .file("stops.txt", stops)
        .file("levels.txt", "level_id,level_index\nup,1")
        .file(
            "pathways.txt",
            "pathway_id,from_stop_id,to_stop_id,pathway_mode,is_bidirectional\nw,g,d,1,1",
        )
        .file("fare_attributes.txt", fares)
        .file(
            "fare_rules.txt",
            "fare_id,origin_id\nnorth,north\nsouth,south",
        )
        .file(
            "transfers.txt",
            "from_stop_id,to_stop_id,transfer_type\na,b,1\nc,e,1",
        )
        .file(
            "trips.txt",
            "route_id,service_id,trip_id,shape_id,fare_id,date\nr,s,t,,7,May\nq,may,u,line,,",
        )
        .file(
            "shapes.txt",
            "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\nline,48,11,2\nline,48.1,11,1",
        )
        .file("translations.txt", translations)
        .file("vehicles.txt", "trip_id,Model\nt,Solo\nu,Duo")
        .bytes("logo.png", b"\x89PNG\xff")
}

#[test]
fn a_clean_feed_comes_out_as_it_went_in() {
    let loaded = with_extras().load(&[]).reports(&[]);
    let path = loaded.space.path("feed-export/gtfs.zip");
    assert_eq!(timetable::unzip(&path), with_extras().0);
    let read = gtfs_structures::Gtfs::from_path(&path).unwrap();
    assert_eq!(read.trips.len(), 2);
}

#[test]
fn a_filter_takes_along_what_refers_to_what_it_drops() {
    let loaded = with_extras().load(&["agencies=x"]);
    let rows = |file| Vec::from_iter(loaded.exported(file).lines().skip(1)).join("|");
    assert_eq!(rows("fare_rules.txt"), "north,north");
    // Without its rule, the southern fare would hold everywhere.
    assert_eq!(rows("fare_attributes.txt"), "north,1.50,EUR,0,,x");
    assert_eq!(rows("translations.txt"), "stops,stop_name,de,Erle,a,");
    assert_eq!(rows("transfers.txt"), "a,b,1");
    assert_eq!(loaded.exported("vehicles.txt"), "trip_id,Model\nt,Solo\n");
    assert_eq!([rows("pathways.txt"), rows("shapes.txt")], ["", ""]);
}

#[test]
fn the_model_alone_gives_a_feed_too() {
    let feed = with_extras()
        .file(
            "frequencies.txt",
            "trip_id,start_time,end_time,headway_secs\nt,6:00:00,7:00:00,900",
        )
        .file(
            "calendar_dates.txt",
            "service_id,date,exception_type\ns,20260108,2\nmay,20260110,1",
        );
    let space = feed.load(&[]).space;
    space.remove("feed/source.zip");
    assert!(assert_round_trip(&space, "feed") > 50);
    assert!(problems(&space.read_json("feed-again/report.json")).is_empty());
    let path = space.path("feed-export/gtfs.zip");
    assert_nothing_dangles(&path);
    let read = gtfs_structures::Gtfs::from_path(&path).unwrap();
    assert_eq!(read.shapes["line"][0].latitude, 48.1);
    assert_eq!(read.stops["c"].transfers[0].to_stop_id, "e");
}

#[test]
fn a_fare_rule_that_loses_a_zone_goes_whole() {
    let rules = "fare_id,route_id,contains_id\n\
        north,r,north\nnorth,,north\nnorth,,south\nsouth,,north\nsouth,,south";
    let feed = with_extras().file("fare_rules.txt", rules);
    let loaded = feed.load(&["agencies=x"]);
    let rows = |file| Vec::from_iter(loaded.exported(file).lines().skip(1)).join("|");
    assert_eq!(rows("fare_rules.txt"), "north,r,north");
    assert_eq!(rows("fare_attributes.txt"), "north,1.50,EUR,0,,x");
}

#[test]
fn a_window_past_the_stated_dates_leaves_them_as_they_are() {
    let info = "feed_publisher_name,feed_start_date,feed_end_date\nP,20260101,20260430";
    let loaded = sample().file("feed_info.txt", info);
    let loaded = loaded.load(&["from=2026-06-01"]);
    assert_eq!(loaded.exported("feed_info.txt").trim_end(), info);
}
