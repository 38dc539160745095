use std::io::{Cursor, Write};

use super::*;

const GTFS: [&str; 6] = [
    "agency.txt",
    "stops.txt",
    "routes.txt",
    "trips.txt",
    "stop_times.txt",
    "calendar.txt",
];

fn zip(names: &[impl AsRef<str>], content: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file(name.as_ref(), options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn file(name: &str, content: impl AsRef<[u8]>) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    identify_file(&folder.path().join(name)).unwrap()
}

fn folder(names: &[&str]) -> Option<Verdict> {
    let folder = tempfile::tempdir().unwrap();
    for path in names.iter().map(|name| folder.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    identify_folder(folder.path()).unwrap()
}

#[track_caller]
fn assert_damaged(verdict: Verdict, cause: &str) {
    let is_right = matches!(&verdict, Verdict::Damaged(text) if text.contains(cause));
    assert!(is_right, "{verdict:?}");
}

#[test]
fn maps_are_known_by_content_and_must_be_whole() {
    let pbf = b"\0\0\0\x0d\x0a\x09OSMHeader\x18\x02..\0\0\0\x0b\x0a\x07OSMData\x18\x03...";
    assert_eq!(file("map.bin", pbf), Verdict::Is(Kind::OsmPbf));
    for length in (15..pbf.len()).filter(|length| *length != 19) {
        assert_damaged(file("map.bin", &pbf[..length]), "cut off");
    }
    let xml = "<?xml version='1.0'?>\n<!-- a > b -->\n<osm version='0.6'><node/></osm>\n";
    assert_eq!(file("export", xml), Verdict::Is(Kind::OsmXml));
    assert_damaged(file("export", &xml[..xml.len() - 7]), "cut off");
    assert_damaged(file("map.osm.pbf", "<html>"), "HTML page");
}

#[test]
fn zips_are_known_by_the_names_inside() {
    let nested = GTFS.map(|name| format!("a\\b\\{}", name.to_uppercase()));
    let whole = zip(&GTFS, b"");
    for feed in [&whole, &zip(&nested, b""), &zip(&["inner.zip"], &whole)] {
        assert_eq!(file("download", feed), Verdict::Is(Kind::Gtfs));
    }
    assert_damaged(file("a.zip", &whole[..whole.len() / 2]), "cut off");
    assert_damaged(file("a.zip", zip(&GTFS[1..], b"")), "no agency.txt");
    assert_damaged(file("a.zip", "<!DOCTYPE html>"), "starts \"<!DOCTYPE\"");
    assert_damaged(file("a.zip", ""), "0 bytes");
    let other = file("a.docx", zip(&["word/document.xml"], b""));
    assert!(matches!(other, Verdict::PassedOver(_)));
}

#[test]
fn folders_are_known_by_their_names() {
    assert_eq!(folder(&GTFS), Some(Verdict::Is(Kind::Gtfs)));
    assert_damaged(folder(&GTFS[..5]).unwrap(), "no calendar.txt");
    assert_eq!(folder(&["routes.txt", "feed/stops.txt"]), None);
    let swiss = ["ECKDATEN", "BAHNHOF", "BFKOORD_WGS", "FPLAN"];
    let german = [
        "stamm/eckdaten.101",
        "stamm/bahnhof.101",
        "stamm/dbkoord_geo.101",
        "fahrten/a.101",
    ];
    for names in [swiss, german] {
        assert_eq!(folder(&names), Some(Verdict::Is(Kind::Hrd)));
        let zipped = zip(&names.map(|name| format!("rohdaten/{name}")), b"");
        assert_eq!(file("a.zip", zipped), Verdict::Is(Kind::Hrd));
        assert_damaged(folder(&names[1..]).unwrap(), "no ECKDATEN");
    }
}

#[test]
fn tiles_and_profiles() {
    let tile = vec![0; SRTM_BYTES[0] as usize];
    assert_eq!(file("N47E008.hgt", &tile), Verdict::Is(Kind::Srtm));
    let zipped = zip(&["s01w078.hgt"], &tile);
    assert_eq!(file("tile.zip", zipped), Verdict::Is(Kind::Srtm));
    assert_damaged(file("N47E008.hgt", &tile[2..]), "this one has");
    assert_damaged(file("alps.hgt", &tile), "named after its corner");
    let profile = file("car.lua", "-- Car\napi_version = 4\n");
    assert_eq!(profile, Verdict::Is(Kind::OsrmProfile));
    let module = file("set.lua", "-- api_version = 4\nreturn Set\n");
    assert!(matches!(module, Verdict::PassedOver(_)));
}
