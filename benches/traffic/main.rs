//! Probes to tiles on Malta: one core beside two, few days beside many, and the stream beside the batch.
//!
//! Needs `MIMPORT_TEST_DATA`, and OSRM's Python package on `PATH` to drive the traces.

#[path = "../support/mod.rs"]
mod support;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use mimport::traffic::tiles::{self, Row};
use support::{BINARY, Cost, data, measure, mimport, print_ratio, wanted};

const MAP: &str = "osm/malta.osm.pbf";
const PROBES_PER_DAY: usize = 1_000_000;

/// A vehicle, a time, and the rest of its row.
type Probe = (String, i64, String);

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let config = format!(
        "include = ['mimport:traffic']\nvars.profiles = ['car']\ninputs = {{ osm = {:?}, probes = 'probes.csv' }}",
        data(MAP)
    );
    fs::write(folder.join("import.toml"), config).unwrap();
    let dense = drives(folder, "5", "1");
    write_days(folder, &dense, 1, 1000);
    measure(&mimport(folder, &["build", "streets", "segments"]));

    if wanted("cores") {
        write_days(folder, &dense, 20, PROBES_PER_DAY);
        // Otherwise only the first of the two would have to fingerprint the file.
        measure(&mimport(folder, &["build", "traces"]));
        let (two, one) = (batch(folder, "2"), batch(folder, "1"));
        print_ratio(
            "20 million probes to tiles, two cores",
            two,
            "one core",
            one,
        );
    }
    if wanted("days") {
        for days in [4, 40] {
            write_days(folder, &dense, days, PROBES_PER_DAY);
            let Cost { seconds, peak_mib } = batch(folder, "2");
            println!(
                "{days} days of a million probes in one file: {seconds:.1} s, {peak_mib:.0} MiB"
            );
        }
    }
    if wanted("stream") {
        write_days(folder, &dense, 4, PROBES_PER_DAY);
        compare(folder, "4 million probes, 1 s apart");
        write_days(folder, &drives(folder, "10", "10"), 2, PROBES_PER_DAY / 4);
        compare(folder, "500,000 probes, 10 s apart");
    }
    if wanted("ids") {
        for millions in [2, 20] {
            let rows = format!(
                "(echo id,time,lat,lon; seq -f %.0f,1700000000,35.9,14.5 {millions}000000)"
            );
            let Cost { peak_mib, .. } = stream(folder, &format!("<({rows})"));
            println!("a stream of {millions} million new ids: {peak_mib:.0} MiB");
        }
    }
}

/// The probes of 200 drives that start within an hour.
fn drives(folder: &Path, noise: &str, interval: &str) -> Vec<Probe> {
    let mut command = Command::new("python");
    command.arg(data("../peers/synth_traces.py")).arg(data(MAP));
    command.args([
        "--traces",
        "200",
        "--seed",
        "1",
        "--noise",
        noise,
        "--interval",
        interval,
    ]);
    measure(command.arg("--out").arg(folder.join("drives")));
    let text = fs::read_to_string(folder.join("drives/probes.csv")).unwrap();
    let probes = text.lines().skip(1).map(|line| {
        let cells = Vec::from_iter(line.splitn(3, ','));
        (cells[0].into(), cells[1].parse().unwrap(), cells[2].into())
    });
    probes.collect()
}

/// Repeats the drives over each day under other ids, and writes them in the order of their times.
fn write_days(folder: &Path, drives: &[Probe], days: i64, per_day: usize) {
    let copies = per_day.div_ceil(drives.len()) as i64;
    let copy = |copy: i64| {
        drives
            .iter()
            .map(move |it| (it.1 + copy * 36_000 / copies, copy, it))
    };
    let mut day = Vec::from_iter((0..copies).flat_map(copy).take(per_day));
    day.sort_by_key(|(time, ..)| *time);
    let mut file = BufWriter::new(File::create(folder.join("probes.csv")).unwrap());
    writeln!(file, "vehicle,time,lat,lon,accuracy").unwrap();
    for number in 0..days {
        for (time, copy, (vehicle, _, rest)) in &day {
            writeln!(file, "{vehicle}-{copy},{},{rest}", time + number * 86_400).unwrap();
        }
    }
    file.into_inner().unwrap().sync_all().unwrap();
}

/// Its peak is that of the largest process.
fn batch(folder: &Path, cores: &str) -> Cost {
    measure(&mimport(folder, &["clean", "traces", "matches", "tiles"]));
    let mut command = Command::new("taskset");
    command.args([
        "-c",
        if cores == "1" { "0" } else { "0,1" },
        BINARY,
        "build",
        "tiles",
    ]);
    measure(command.current_dir(folder))
}

/// On one core.
fn stream(folder: &Path, input: &str) -> Cost {
    _ = fs::remove_dir_all(folder.join("live"));
    let script = format!("taskset -c 0 \"$0\" traffic stream -o live < {input}");
    measure(
        Command::new("bash")
            .args(["-c", &script, BINARY])
            .current_dir(folder),
    )
}

fn compare(folder: &Path, case: &str) {
    let (live, built) = (stream(folder, "probes.csv"), batch(folder, "1"));
    print_ratio(&format!("{case}, stream on one core"), live, "batch", built);
    let [live, built] = ["live", "data/tiles"].map(|tiles| {
        let mut rows = HashSet::<Row>::new();
        tiles::read(&folder.join(tiles), |row| _ = rows.insert(row)).unwrap();
        rows
    });
    let (same, all) = (
        live.intersection(&built).count(),
        live.len().max(built.len()),
    );
    println!(
        "  {same} of {all} rows are the same: {:.3}%",
        100.0 * same as f64 / all as f64
    );
}
