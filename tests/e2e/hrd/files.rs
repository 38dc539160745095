//! Versions, layouts and encodings.

use std::io::{Cursor, Write};

use xxhash_rust::xxh3::xxh3_64;
use zip::write::SimpleFileOptions;

use super::*;
use crate::support::repository;

/// The sample under the file names of another version.
fn renamed(pattern: &str, trips: &str) -> Set {
    sample().map(|name, text| {
        let stem = name.to_lowercase().replace("bitfeld", "bitfield");
        let name = if name == "FPLAN" {
            trips.to_owned()
        } else {
            pattern.replace('*', &stem)
        };
        (name, latin1(text))
    })
}

#[test]
fn each_version_is_recognised() {
    for (set, version) in [
        (
            renamed("rohdaten/stamm/*.101", "rohdaten/fahrten/a.101"),
            "5.00.8",
        ),
        (renamed("stamm/*.txt", "fahrten/a.txt"), "5.20.26"),
        (renamed("*", "7.LIN"), "5.20.avv"),
        (sample(), "5.20.39"),
    ] {
        let loaded = set.load(&[]).reports(&[]).runs_as_usual();
        assert_eq!(loaded.report["version"], version);
    }
}

#[test]
fn an_option_names_the_version() {
    let loaded = sample().load(&["hrd_version=5.20.26"]).runs_as_usual();
    assert_eq!(loaded.report["version"], "5.20.26");
    let run = timetable::load(&sample().write(), "in", "feed", &["hrd_version=6"]);
    assert_ne!(run.says("use one of 5.00.8, 5.20.26").code, Some(0));
}

#[test]
fn version_5_40_has_wider_numbers_and_links_to_lines_and_tracks() {
    let notes = ["*Z 123456 000011   001 001 030", "*L #0000022"];
    let lines = "0000022 K S1a\n0000022 N T S1\n0000022 L T Seelinie\n0000022 B 255 016 000";
    let tracks = "8500002 123456 000011 #0000001 0811 000001\n8500002 123456 000011 #0000002\n\
        8500002 #0000001 G '11' A 'AB'\n8500002 #0000001 k 8.2001 47.2002 500\n8500002 #0000002 G ''";
    let set = sample()
        .trip(&notes, "1 - 0800, 2 0810 0811, 3 0830 -")
        .line(
            "FPLAN",
            &trip(0, &["*Z 000002 000011"], "4 - 0905, 1 0930 -"),
        )
        .file("LINIE", lines)
        .file("GLEISE_WGS", tracks)
        .file(
            "DURCHBI",
            "123456 000011 8500003 000002 000011 000000 8500004",
        )
        .map(|name, text| (name.into(), text.into()));
    let loaded = set.load(&[]).reports(&[]);
    let loaded = loaded.leaves(
        "Büren",
        MONDAY,
        &["08:11+01 S1 Celle 11", "08:41+01 S1 Celle"],
    );
    assert_eq!(loaded.report["version"], "5.40.41");
    assert_eq!(
        loaded.exported("routes.txt", "route_long_name,route_color")[0],
        "Seelinie,FF1000"
    );
    assert_eq!(
        loaded.exported("stops.txt", "stop_id,stop_lat")[4],
        "8500002_11,47.2002"
    );
    assert!(
        loaded
            .transfers()
            .contains(&"4 123456-000011-1-3 2-000011-2-1 0".to_owned())
    );
}

#[test]
fn a_set_gives_the_same_feed_however_it_was_saved() {
    let bytes = |loaded: Loaded| std::fs::read(loaded.space.path("feed/feed.raw")).unwrap();
    let expected = bytes(sample().load(&[]));
    let changes: [fn(&str) -> Vec<u8>; 8] = [
        |text| latin1(&text.replace('\n', "\r\n")),
        |text| latin1(&text.replace('\n', "\r")),
        |text| latin1(text.trim_end()),
        |text| {
            latin1(&format!(
                "*F 03 1\n% Remark\n\n{}\x1a",
                text.replace('\n', "  \n \n")
            ))
        },
        |text| {
            latin1(
                &text
                    .lines()
                    .map(|it| it.trim_end_matches(['%', ' ']))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        },
        |text| {
            latin1(
                &text
                    .replace("23.03.2026", "2026-03-23")
                    .replace("8.100000", "8,100000"),
            )
        },
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let set = sample().map(|name, text| (format!("{}.txt", name.to_lowercase()), change(text)));
        assert!(
            bytes(set.load(&[]).reports(&[])) == expected,
            "change {index}"
        );
    }

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in sample().0 {
        zip.start_file(format!("2026/{name}"), SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&bytes).unwrap();
    }
    let space = Space::new();
    space.write("in.zip", zip.finish().unwrap().into_inner());
    assert!(bytes(Loaded::of(space, "in.zip", &[])) == expected);
}

#[test]
fn another_encoding_is_named_or_reported() {
    let set = sample().map(|name, text| (name.into(), text.into()));
    set.load(&["encoding=utf-8"]).reports(&[]).runs_as_usual();
    set.is_refused(
        &[],
        "FPLAN line 4: the times have slipped out of their columns",
    );
    sample()
        .load(&["encoding=utf-8"])
        .reports(&["bad-encoding BAHNHOF 1 2"]);
}

#[test]
fn what_would_make_everything_wrong_is_refused() {
    let period = |text| sample().file("ECKDATEN", text);
    period("23.03.2026").is_refused(&[], "ECKDATEN line 2: expected the last day");
    period("31.02.2026\n01.11.2026").is_refused(&[], "ECKDATEN line 1");
    period("23.03.2026\n01.11.2025").is_refused(&[], "is before the first");
    period("23.03.2026\n01.11.9026").is_refused(&[], "longer than 30 years");
    sample()
        .without("BAHNHOF")
        .is_refused(&[], "it has no BAHNHOF");
    let nine_digits = sample().file("BAHNHOF", "*F 01 2\n008500001     Aach");
    nine_digits.is_refused(&[], "BAHNHOF line 1: format 2");
    let endless = sample().line("FPLAN", &"x".repeat(2 << 20));
    endless.is_refused(&[], "FPLAN line 1: a line or trip of over 1 MiB");
}

#[test]
fn a_long_file_gives_the_same_bytes_on_any_number_of_cores() {
    let trips = (0..5000).map(|number| {
        let days = if number == 4000 { 9 } else { number % 3 };
        let notes = [
            &format!("*A VE                 {days:06}")[..],
            &format!("*L {}", number / 7),
        ];
        trip(number, &notes, "1 - 0800, 2 0810 0811, 3 0830 -")
    });
    let space = sample()
        .file("FPLAN", &Vec::from_iter(trips).join("\r\n"))
        .write();
    let [one, many] = ["1", "5"].map(|threads| {
        let args = [
            "step", "feed", "--in", "in", "--out", threads, "-j", threads,
        ];
        space.run(&args).success();
        std::fs::read(space.path(threads).join("feed.raw")).unwrap()
    });
    assert!(one == many);
    let report = space.read_json("1/report.json");
    assert_eq!(
        timetable::problems(&report),
        ["unknown-service FPLAN 1 28003"]
    );
    assert_eq!(report["kept"]["trips"], 4999);
}

#[test]
fn the_railway_of_the_demo() {
    let source = repository("examples/town/hrd/rail");
    let loaded = Loaded::of(Space::new(), source.to_str().unwrap(), &[]).reports(&[]);
    let saturday = timetable::board(&loaded.space, "Central Station", "2030-05-04");
    assert_eq!(saturday.len(), 35);
    assert_eq!(
        saturday[..3],
        [
            "00:02+02 R7 Eastfield 11",
            "06:12+02 R7 Eastfield 11",
            "06:48+02 R7 Westbrück 12"
        ]
    );
    assert_eq!(
        timetable::board(&loaded.space, "Central Station", "2030-05-05").len(),
        34
    );

    let digest = xxh3_64(&std::fs::read(loaded.space.path("feed/feed.raw")).unwrap());
    assert_eq!(
        digest, 10525553363984912402,
        "the output changed: raise the version of the step `feed`"
    );
}
