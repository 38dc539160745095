//! Probes in every form that people save them in, and what is said about those that are wrong.

use std::io::Write;

use flate2::write::GzEncoder;
use jiff::Timestamp;
use mimport::traffic::probes::Options;
use mimport::traffic::traces::{self, Day};
use proptest::prelude::*;
use serde_json::json;

use crate::fleet::{DAY, MORNING, Probe, circling, csv, fleet, lines, project};
use crate::support::{Run, Space, seeded};

const FILE: &str = "out/2024-03-04.traces";

fn probes() -> Vec<Probe> {
    fleet(3, MORNING, 60, 3)
}

fn traces(content: impl AsRef<[u8]>, options: &[&str]) -> (Space, Run) {
    let space = Space::new();
    let mut command = space
        .write("in.txt", content)
        .command(&["step", "traces", "--in", "in.txt", "--out", "out"]);
    let run = Run::of(command.args(options.iter().flat_map(|it| ["--with", it])));
    (space, run)
}

#[track_caller]
fn assert_reads_as_clean(content: impl AsRef<[u8]>, options: &[&str]) {
    let [(clean, _), (space, run)] = [traces(csv(&probes()), &[]), traces(content, options)];
    run.success();
    assert_eq!(space.read_json("out/report.json")["bad_rows"], 0);
    assert!(std::fs::read(space.path(FILE)).unwrap() == std::fs::read(clean.path(FILE)).unwrap());
}

fn spelt(probe: &Probe, format: &str) -> String {
    Timestamp::from_second(probe.time)
        .unwrap()
        .strftime(format)
        .to_string()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_table_is_read_however_it_is_saved() {
    let (probes, clean) = (probes(), csv(&probes()));
    assert_reads_as_clean(clean.replace(',', "\t").replace('\n', "\r"), &[]);
    assert_reads_as_clean(format!("\u{feff}Fleet export\n\n{clean},,,,\n{clean}"), &[]);
    assert_reads_as_clean([gzip(&clean), gzip(&clean)].concat(), &[]);
    let wide = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    assert_reads_as_clean(wide, &[]);
    let german = lines(&probes, |it| {
        let numbers = format!("{:.6};{:.6};4.2", it.lon, it.lat).replace('.', ",");
        format!(
            "7;{};{numbers};\"{}\"\r",
            spelt(it, "%d.%m.%Y;%H:%M:%S"),
            it.vehicle
        )
    });
    assert_reads_as_clean(
        format!("sep=;\r\nID;Date;Time;Longitude;Latitude;Accuracy (m);Vehicle ID\r\n{german}"),
        &[],
    );
    let reversed = Vec::from_iter(probes.iter().rev().cloned());
    let rows = lines(&reversed, |it| {
        format!(
            "{} | {}000 | {:.6} | {:.6} | 5",
            it.vehicle, it.time, it.lat, it.lon
        )
    });
    assert_reads_as_clean(
        format!("uuid | timestamp | lat | lng | accuracy\n{rows}"),
        &[],
    );
}

#[test]
fn json_lines_and_formatter_strings_give_the_same() {
    let probes = probes();
    assert_reads_as_clean(lines(&probes, Probe::json), &[]);
    let odd = lines(&probes, |it| {
        let (time, lat, lon) = (
            spelt(it, "%F %T"),
            format!("{:.6}", it.lat),
            format!("{:.6}", it.lon),
        );
        json!({"t": time, "id": it.vehicle, "la": lat, "lo": lon, "a": 4.5, "more": {"id": [1]}})
            .to_string()
    });
    assert_reads_as_clean(odd, &["formatter=@json@id@la@lo@t@a@yyyy-MM-dd HH:mm:ss"]);
    let piped = lines(&probes, |it| {
        format!(
            "{}|{}||||5||||{:.6}|{:.6}",
            spelt(it, "%F %T"),
            it.vehicle,
            it.lat,
            it.lon
        )
    });
    assert_reads_as_clean(
        &piped,
        &[r"formatter=,sv,\|,1,9,10,0,5,yyyy-MM-dd HH:mm:ss"],
    );
    assert_reads_as_clean(
        piped.replace('|', "::"),
        &["formatter=,sv,:{2},1,9,10,0,5,%Y-%m-%d %H:%M:%S"],
    );
    for formatter in [
        "%sv%,%a",
        "%json%a%b%c%d",
        "bogus_formatter",
        "sv,;,0,1,2,3,4",
        ",sv,x*,0,1,2,3,4",
    ] {
        traces("", &[&format!("formatter={formatter}")])
            .1
            .exits(2)
            .says("formatter");
    }
}

#[test]
fn a_gpx_track_is_a_vehicle_and_the_file_names_one_without_a_name() {
    let track = |name: &str| {
        let points = lines(&circling("a", MORNING, 1), |it| {
            let time = spelt(it, "%FT%TZ");
            format!(
                "<trkpt lat='{:.6}' lon='{:.6}'><time>{time}</time><name>x</name></trkpt>",
                it.lat, it.lon
            )
        });
        format!("<trk>{name}<trkseg>\n<trkpt lat='1' lon='1'/>{points}</trkseg></trk>")
    };
    let tracks = track("<name>Tom &amp; Co</name>") + &track("");
    let text =
        format!("<?xml version='1.0'?>\n<gpx><metadata><name>m</name></metadata>{tracks}</gpx>");
    let space = Space::new();
    space.write("bus 7.gpx.gz", gzip(&text));
    let (found, tally) =
        traces::read_named(&space.path("bus 7.gpx.gz"), &Options::default()).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (&*it.0, it.1.len()))),
        [("Tom & Co", 17), ("bus 7", 17)]
    );
    assert_eq!(found[0].1[0].time, (MORNING + 7) * 1000);
    assert!(
        tally
            .warning()
            .unwrap()
            .contains("line 3 and 1 more (the time is missing")
    );
    traces(&text[..text.len() - 30], &[])
        .1
        .exits(1)
        .says("cut off");
}

#[test]
fn bad_rows_are_counted_and_spoil_no_others() {
    let bad = format!(
        "\"open,1,2,3\nv,soon,47,8,5\nv,1,97,8,5\n,1,47,8,5\nv,1,47,1,8,2,5\nv,1,NaN,8\n{}\n",
        "x".repeat(3 << 20)
    );
    let (clean, text) = (
        traces(csv(&probes()), &[]).0,
        csv(&probes()).replacen('\n', &format!("\n{bad}"), 1),
    );
    let space = project("inputs.probes = 'p.csv'");
    let run = space
        .write("p.csv", text)
        .run(&["build", "traces"])
        .success();
    run.says("skipped 7 of 58 rows")
        .says("line 4 (the position is not on the earth");
    assert_eq!(
        space.read_json("data/traces/p.csv/report.json")["bad_rows"],
        7
    );
    assert!(
        space.tree("data/traces/p.csv")["2024-03-04.traces"]
            == clean.tree("out")["2024-03-04.traces"]
    );
}

#[test]
fn a_file_that_cannot_be_used_says_why_and_quotes_nothing() {
    let header = "vehicle,time,lat,lon\n";
    for (text, cause) in [
        (String::new(), "it has no probes"),
        (header.into(), "it has no probes"),
        (
            format!("{header}3.56938E+14,1,47.123,8\n"),
            "rounded the id",
        ),
        ("secret,1709539200,47.123,8.123\n".into(), "has no header"),
        (
            "time,lat,lon\n1,47.123,8.123\n".into(),
            "line 1: the header names no vehicle",
        ),
        (
            "vehicle,lat,lon\nsecret,47.123,8.123\n".into(),
            "the header names no time",
        ),
        (
            format!("{header}1,secret,47.123,8.123\n"),
            "no good row: line 2 (the time is missing or unreadable",
        ),
        (
            format!("{header}secret,1,47,123,8,123\n"),
            "a decimal comma needs quotes",
        ),
        (
            format!(
                "{header}secret,13/03/2024 08:00:00,47.123,8\nsecret,12/03/2024 08:00:00,47.123,8\n"
            ),
            "line 3: the date does not show",
        ),
        (
            format!("{header}secret,1,47.123,8\nvehicle,time,lon,lat\n"),
            "line 3: a second header",
        ),
    ] {
        let run = traces(text, &[]).1.exits(1).says("in.txt").says(cause);
        assert!(
            !run.stderr.contains("secret") && !run.stderr.contains("47.1"),
            "{}",
            run.stderr
        );
    }
    let packed = gzip(&csv(&probes()));
    traces(&packed[..packed.len() / 2], &[])
        .1
        .exits(1)
        .says("cut off");
    let text = format!("{header}v,04/03/2024 08:00:00,47,8\n");
    assert!(
        traces(text, &["time_format=dd/MM/yyyy HH:mm:ss"])
            .0
            .exists(FILE)
    );
}

#[test]
fn traces_end_at_long_gaps_and_at_midnight_and_keep_to_the_box() {
    let midnight = MORNING / DAY * DAY + DAY;
    let rows = [-400, -280, -159, -100, -1, 0, 5]
        .map(|it| format!("{},47,8\n", midnight + it))
        .concat();
    let text = format!("time,lat,lon\n{rows}{},48.1,8\n", midnight - 50);
    let lengths = |options: &[&str]| {
        let (space, run) = traces(&text, &[options, &["vehicle=v"]].concat());
        run.success();
        let days = [FILE, "out/2024-03-05.traces"].map(|it| Day::open(&[space.path(it)]).unwrap());
        Vec::from_iter(
            days.iter()
                .flat_map(Day::traces)
                .map(|trace| trace.fixes.len()),
        )
    };
    assert_eq!(lengths(&[]), [2, 4, 2]);
    assert_eq!(lengths(&["inactivity=121", "bbox=47,7,48,8"]), [5, 2]);
}

#[test]
fn discovery_takes_probes_and_no_other_tables_of_places() {
    let (space, probes) = (project(""), probes());
    space.remove("import.toml");
    space
        .write("a/day.csv.gz", gzip(&csv(&probes)))
        .write("b/day.csv.gz", gzip(&csv(&probes)));
    space.write(
        "phones.log",
        lines(&probes, Probe::json).replace("vehicle", "id"),
    );
    space.write("ride.gpx", "<gpx><trk><trkseg><trkpt lat='47' lon='8'><time>2024-03-04T08:00:00Z</time></trkpt></trkseg></trk></gpx>");
    space.write(
        "route.gpx",
        "<gpx><trk><trkseg><trkpt lat='47' lon='8'/></trkseg></trk></gpx>",
    );
    space.write(
        "fuel.csv",
        "vehicle,date,lat,lon\nv,2024-03-04,47,8\nv,2024-03-05,47,9\nv,2024-03-06,48,9\n",
    );
    space.write(
        "edits.csv",
        "user,timestamp,lat,lon\nu,1709539200,47,8\nu,1709639200,47,9\nu,1709739200,48,9\n",
    );
    space.write("empty.csv", csv(&[]));
    space.write("depots.csv", "vehicle,lat,lon\nv,47,8\n");
    space.write(
        "crashes.csv",
        "id,time,lat,lon\n1,1,47,8\n2,2,47.1,8\n3,3,47.2,8\n",
    );
    space.write(
        "sensors.csv",
        "device_id,time,lat,lon,no2\na,1,47,8,9\na,2,47,8,7\na,3,47,8,8\n",
    );
    let ran = space.build(&["traces", "--from", "."]);
    assert_eq!(
        ran,
        ["a/day.csv.gz", "b/day.csv.gz", "phones.log", "ride.gpx"].map(|it| format!("traces/{it}"))
    );
    assert!(space.read("import.toml").contains("mimport:traffic"));
    space
        .run(&["plan", "--explain"])
        .success()
        .prints("no id in its first rows moves");
}

proptest! {
    #![proptest_config(seeded(200))]
    #[test]
    fn no_damage_causes_a_panic(form in 0..3usize, changes in prop::collection::vec((0..400usize, any::<u8>()), 1..12)) {
        let gpx = "<gpx><trk><name>a&amp;b</name><trkseg><trkpt lat='47' lon='8'><time>2024-03-04T08:00:00Z</time></trkpt></trkseg></trk></gpx>";
        let mut bytes = [csv(&probes()).replace("van-1", "\"v\"\"\""), lines(&probes(), Probe::json), gpx.into()][form].clone().into_bytes();
        for (at, byte) in changes {
            let at = at % bytes.len();
            bytes[at] = if byte < 128 { b"\",\n\r;<>&e-"[byte as usize % 10] } else { byte };
        }
        let space = Space::new();
        if let Ok((_, tally)) = traces::read_named(&space.write("p", bytes).path("p"), &Options::default()) {
            prop_assert!(tally.probes > 0);
        }
    }
}
