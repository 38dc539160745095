//! Zips and files as they really arrive.

use zip::CompressionMethod;

use super::*;

fn below(folder: &str) -> Gtfs {
    sample().map(|name, text| (format!("{folder}{name}"), text.into()))
}

fn saved(change: impl Fn(&str) -> String) -> Gtfs {
    sample().map(|name, text| (name.into(), change(text)))
}

/// Sets a field in each file's local header, and the same field in the zip's directory.
fn patched(mut zip: Vec<u8>, offset: usize, value: u8) -> Vec<u8> {
    for (signature, offset) in [(b"PK\x03\x04", offset), (b"PK\x01\x02", offset + 2)] {
        for at in memchr::memmem::find_iter(&zip.clone(), signature) {
            zip[at + offset] = value;
        }
    }
    zip
}

#[test]
fn the_report_has_rows_and_days() {
    let report = sample().load(&[]).runs_as_usual(&[]).report;
    let counts = ["stops", "routes", "trips", "stop_times"].map(|key| report[key].as_u64());
    assert_eq!(counts, [3, 1, 1, 3].map(Some));
    assert_eq!(
        [&report["first_day"], &report["last_day"]],
        ["2026-01-01", "2026-12-31"]
    );
}

#[test]
fn a_subfolder_and_litter_are_silent() {
    let feed = below("2026/gtfs/")
        .file("__MACOSX/2026/gtfs/._stops.txt", "\0\u{5}")
        .file("__MACOSX/2026/gtfs/._stop_times.txt", "\0\u{5}")
        .file("2026/gtfs/.DS_Store", "")
        .file("2026/gtfs/old_stop_times.txt", "\"")
        .file("LICENCE", "Free");
    feed.load(&[]).runs_as_usual(&[]);
}

#[test]
fn a_folder_gives_the_same_model_as_a_zip() {
    let space = sample().load(&[]).space;
    for (name, bytes) in &below("folder/inside/").0 {
        space.write(name, bytes);
    }
    timetable::load(&space, "folder", "other", &[]).success();
    space.remove("folder");
    timetable::export(&space, "other");
    let bytes = |path: String| std::fs::read(space.path(&path)).unwrap();
    for file in ["/feed.raw", "-export/gtfs.zip"] {
        assert!(bytes(format!("feed{file}")) == bytes(format!("other{file}")));
    }
}

#[test]
fn a_folder_that_is_not_empty_loses_nothing_but_an_older_feed() {
    let space = sample().load(&[]).space;
    for (name, bytes) in &sample().replace("stops.txt", "Alder", "Ash").0 {
        space.write(&format!("new/{name}"), bytes);
    }
    for _ in 0..2 {
        timetable::load(&space, "new", "new/out", &[]).success();
    }
    timetable::load(&space, "new", "feed", &[]).success();
    let files = timetable::unzip(&space.path(&timetable::export(&space, "feed")));
    assert!(timetable::column(&files, "stops.txt", "stop_name").contains("Ash"));

    space.write("source.zip", sample().zip());
    for (source, out) in [
        ("source.zip", "."),
        ("in.zip", "."),
        ("feed/source", "feed"),
    ] {
        timetable::load(&space, source, out, &[])
            .exits(1)
            .says("is in the way");
    }
    assert!(std::fs::read(space.path("source.zip")).unwrap() == sample().zip());
    assert!(space.exists("feed/source/stops.txt"));
}

#[test]
fn an_inner_zip_is_opened_and_several_feeds_need_a_choice() {
    let outer = Gtfs(BTreeMap::new()).bytes("1/feed.zip", sample().zip());
    outer.load(&[]).runs_as_usual(&["inner-zip 1/feed.zip 1 0"]);
    let later = sample().replace("stop_times.txt", "08:", "09:");
    let outer = outer.bytes("2/feed.zip", later.zip());
    outer.is_refused(&[], "holds 2 feeds: 1/feed.zip, 2/feed.zip; choose one");
    outer.load(&["choose=2"]).leaves("a", &["09:00:00"]);

    let mut both = later.map(|name, text| (format!("2/{name}"), text.into()));
    both.0.extend(below("1/").0);
    both.is_refused(&[], "holds 2 feeds: 1/, 2/; choose one");
    both.is_refused(&["choose=3"], "must name one of 1/, 2/");
    both.load(&["choose=1/"]).runs_as_usual(&[]);
}

#[test]
fn zip64_and_deflate64_load() {
    let zip64 = sample().zip_with(SimpleFileOptions::default().large_file(true));
    // Without long matches, a Deflate stream is a Deflate64 stream too.
    for zip in [zip64, patched(sample().zip(), 8, 9)] {
        Loaded::of(&zip, &[]).runs_as_usual(&[]);
    }
}

#[test]
fn a_damaged_zip_is_refused_with_its_cause() {
    let whole = sample().zip();
    assert_refused(
        &patched(whole.clone(), 8, 14),
        &[],
        "cannot read agency.txt",
    );
    assert_refused(&patched(whole.clone(), 6, 1), &[], "Password required");
    assert_refused(&whole[..whole.len() - 40], &[], "cut off");
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut flipped = sample().zip_with(stored);
    let at = memchr::memmem::find(&flipped, b"Birch").unwrap();
    flipped[at] ^= 1;
    assert_refused(&flipped, &[], "cannot read stops.txt: Invalid checksum");
    let page = "not a zip archive: it looks like an HTML page (starts \"<!DOCTYPE\", 15 bytes)";
    assert_refused(b"<!DOCTYPE html>", &[], page);
    assert_refused(b"{\"error\": 403}", &[], "looks like JSON");
    assert_refused(b"", &[], "0 bytes");
}

#[test]
fn a_missing_file_or_column_is_refused() {
    let feed = sample;
    feed()
        .without("trips.txt")
        .is_refused(&[], "it has no trips.txt");
    feed()
        .bytes("routes.txt", "")
        .is_refused(&[], "routes.txt is empty");
    feed()
        .bytes("calendar.txt", "")
        .is_refused(&[], "neither calendar.txt nor");
    let message = "stops.txt has no column stop_id (found: id, stop_name,";
    feed()
        .replace("stops.txt", "stop_id", "id")
        .is_refused(&[], message);
    let message = "stop_times.txt has no column stop_id";
    feed()
        .replace("stop_times.txt", "stop_id", "stop")
        .is_refused(&[], message);
    let message = "stops.txt line 3: quote is never closed";
    feed()
        .replace("stops.txt", "Birch", "\"Birch")
        .is_refused(&[], message);
}

#[test]
fn capitals_and_other_separators_are_reported() {
    let stops = sample().replace("stops.txt", "stop_id", "Stop_ID");
    stops
        .load(&[])
        .runs_as_usual(&["letter-case stops.txt 1 1"]);
    let capitals = sample().map(|name, text| (name.replace("trips.txt", "TRIPS.TXT"), text.into()));
    capitals
        .load(&[])
        .runs_as_usual(&["letter-case trips.txt 1 1"]);
    sample()
        .file("STOPS.TXT", "other")
        .load(&[])
        .runs_as_usual(&[]);
    for separator in [";", "\t"] {
        let feed = sample().replace("stops.txt", ",", separator);
        let loaded = feed.replace("stops.txt", ".", ",").load(&[]);
        assert!(loaded.exported("stops.txt").contains("a,Alder,52.1,13.1"));
        loaded.runs_as_usual(&["separator stops.txt 1 1"]);
    }
}

#[test]
fn ways_of_saving_are_silent() {
    let quoted = |text: &str| {
        let line = |line: &str| format!("\"{}\"\n", line.replace(',', "\", \""));
        text.lines().map(line).collect::<String>()
    };
    for feed in [
        saved(|text| format!("\u{feff}{}", quoted(text))),
        saved(|text| text.replacen('\n', "\r\n", 2).trim_end().into()),
        saved(|text| text.replace('\n', "\n\n  \n,,\n")),
        saved(|text| text.replace(',', " , ")),
        saved(|text| format!("Export of 1 May\n\n{text}")),
        saved(|text| text.replace('\n', ",,\n")),
        sample().replace("stops.txt", "Alder", "\"Al\nder\""),
        sample().replace("stops.txt", "Alder", "Al \"the\" der"),
        sample().replace("stops.txt", ",,\n", "\n"),
        sample().replace("stop_times.txt", "08:", "8:"),
        sample().replace("agency.txt", "https://example.org/", "none"),
        sample().replace("routes.txt", "r,x", "r,"),
        sample().replace("calendar.txt", "20261231", "99991231"),
        sample()
            .bytes("shapes.txt", "")
            .bytes("transfers.txt", "\u{feff}"),
        sample().file("frequencies.txt", "trip_id"),
        sample().file("fare_attributes.txt", "fare_id\n\"open"),
    ] {
        feed.load(&[]).runs_as_usual(&[]);
    }
}

#[test]
fn blank_lines_count_for_line_numbers() {
    let feed = sample().row(
        "stops.txt",
        "\n ,\n\"d\",\"Da\nte\",1,1\n,Nameless\ne,Elm,1,1,,,x",
    );
    let expected = ["extra-cells stops.txt 1 10", "missing-value stops.txt 1 9"];
    feed.load(&[]).runs_as_usual(&expected);
}

#[test]
fn an_encoding_is_never_guessed() {
    let mut feed = sample();
    feed.0
        .get_mut("stops.txt")
        .unwrap()
        .extend(b"z,Z\xfcrich,47,8\n");
    let loaded = feed
        .load(&[])
        .runs_as_usual(&["bad-encoding stops.txt 1 5"]);
    assert!(
        loaded.report["problems"][0]
            .to_string()
            .contains("`encoding`")
    );
    assert!(loaded.exported("stops.txt").contains("Z\u{fffd}rich"));
    let feed = feed.replace("agency.txt", "agency_id", "\u{feff}agency_id");
    let loaded = feed
        .replace("agency.txt", "Express", "Über")
        .load(&["encoding=latin-1"]);
    assert!(loaded.exported("stops.txt").contains("Zürich"));
    assert!(
        loaded
            .runs_as_usual(&[])
            .exported("agency.txt")
            .contains("Über")
    );
}
