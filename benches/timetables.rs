//! `feed` beside gtfs-structures, `export` beside gtfs-kit, and a schedule of 1,000 feeds.
//!
//! Needs `MIMPORT_TEST_DATA`, and gtfs-kit in `MIMPORT_PYTHON` (default `python3`).

mod support;

use std::env;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use mimport::formats::table::Table;
use support::{Cost, data, measure, median, mimport, print_ratio, wanted};
use zip::write::SimpleFileOptions;

const LARGEST: &str = "gtfs/nyc-subway.zip";
/// Makes this program the peer, so that its memory is measured as a process too.
const AS_PEER: &str = "GTFS_STRUCTURES_READS";
/// Prints the seconds for reading and writing, without those for Python's start.
const GTFS_KIT: &str = "import sys, time, gtfs_kit
start = time.perf_counter()
gtfs_kit.read_feed(sys.argv[1], dist_units='km').to_file(sys.argv[2])
open(sys.argv[3], 'w').write(str(time.perf_counter() - start))";

fn main() {
    if let Some(path) = env::var_os(AS_PEER) {
        std::mem::forget(gtfs_structures::Gtfs::from_path(path).unwrap());
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let (folder, largest) = (scratch.path(), data(LARGEST));
    if wanted("table") {
        table(folder);
    }
    if wanted("feed-real") {
        feed("feed, the largest real one", folder, &largest, 5);
    }
    for (case, is_irregular) in [("feed-20x", false), ("feed-irregular", true)] {
        if wanted(case) {
            let path = folder.join("large.zip");
            enlarge(
                &largest,
                &path,
                if is_irregular { 4 } else { 20 },
                is_irregular,
            );
            feed(case, folder, &path, 1);
        }
    }
    if wanted("export") {
        export(folder, &largest);
    }
    if wanted("thousand") {
        thousand_feeds(folder);
    }
}

/// Opening a small table, and reading 100,000 short rows beside the csv crate.
fn table(folder: &Path) {
    let rows = (0..100_000).map(|row| format!("item-{row},{},{}\n", row * 7, row % 9));
    let (small, large) = (folder.join("small.csv"), folder.join("large.csv"));
    fs::write(&small, "name,a,b\nx,1,2\n").unwrap();
    fs::write(&large, format!("name,a,b\n{}", rows.collect::<String>())).unwrap();
    let opening = seconds_of(|| drop(Table::open(&small, &["name"]).unwrap()));
    let ours = seconds_of(|| {
        let mut table = Table::open(&large, &["name"]).unwrap();
        while let Some(row) = table.next_row().unwrap() {
            black_box(row.get(0));
        }
    });
    let peer = seconds_of(|| {
        let (mut reader, mut row) = (csv::Reader::from_path(&large).unwrap(), Default::default());
        while reader.read_record(&mut row).unwrap() {
            black_box(&row[0]);
        }
    });
    let [opening, ours, peer] = [opening, ours, peer].map(|seconds| seconds * 1e3);
    println!("table: opening {opening:.3} ms; 100,000 rows {ours:.2} ms; csv: {peer:.2} ms");
}

fn load(folder: &Path, source: &Path) -> Cost {
    let mut command = mimport(folder, &["step", "feed", "--out", "feed", "--in"]);
    _ = fs::remove_dir_all(folder.join("feed"));
    measure(command.arg(source))
}

fn feed(case: &str, folder: &Path, source: &Path, peer_runs: usize) {
    let ours = median(5, || load(folder, source));
    let mut peer = Command::new(env::current_exe().unwrap());
    let peer = median(peer_runs, || measure(peer.env(AS_PEER, source)));
    print_ratio(case, ours, "gtfs-structures", peer);
}

/// Repeats a feed with other ids. An irregular one has every cell quoted and no two trips timed
/// alike, which is the loader's worst case.
fn enlarge(from: &Path, to: &Path, copies: u32, is_irregular: bool) {
    let mut source = zip::ZipArchive::new(File::open(from).unwrap()).unwrap();
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(to).unwrap()));
    let mut random = 1u32;
    for index in 0..source.len() {
        let file = source.by_index(index).unwrap();
        let options = SimpleFileOptions::default().compression_level(Some(3));
        zip.start_file(file.name(), options).unwrap();
        let mut reader = csv::Reader::from_reader(file);
        let header = reader.headers().unwrap().clone();
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        let mut writer = csv::WriterBuilder::new();
        if is_irregular {
            writer.quote_style(csv::QuoteStyle::Always);
        }
        let mut writer = writer.buffer_capacity(1 << 18).from_writer(&mut zip);
        writer.write_record(&header).unwrap();
        for (copy, row) in (0..copies).flat_map(|copy| rows.iter().map(move |row| (copy, row))) {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            for (name, cell) in header.iter().zip(row) {
                let is_id = name.ends_with("_id") && name != "direction_id";
                if (is_id || name == "parent_station") && !cell.is_empty() {
                    writer.write_field(format!("{copy}{cell}")).unwrap();
                } else if is_irregular && name.ends_with("_time") && cell.len() == 8 {
                    let time = format!("{}{}", &cell[..7], (random >> 16) % 10);
                    writer.write_field(time).unwrap();
                } else {
                    writer.write_field(cell).unwrap();
                }
            }
            writer.write_record([""; 0]).unwrap();
        }
    }
    zip.finish().unwrap();
}

fn export(folder: &Path, source: &Path) {
    let command = mimport(
        folder,
        &["step", "export", "--in", "feed", "--out", "export"],
    );
    let loading = median(5, || load(folder, source));
    let writing = median(5, || measure(&command));
    let mut peer = Command::new(env::var_os("MIMPORT_PYTHON").unwrap_or("python3".into()));
    peer.args(["-c", GTFS_KIT]).arg(source);
    peer.args(["peer.zip", "seconds"]).current_dir(folder);
    let peer = median(3, || {
        let cost = measure(&peer);
        let seconds = fs::read_to_string(folder.join("seconds")).unwrap();
        let seconds = seconds.parse().unwrap();
        Cost { seconds, ..cost }
    });
    let both = Cost {
        seconds: loading.seconds + writing.seconds,
        peak_mib: loading.peak_mib.max(writing.peak_mib),
    };
    print_ratio("export", writing, "gtfs-kit", peer);
    print_ratio("feed and export", both, "gtfs-kit", peer);
    let size = |path| fs::metadata(folder.join(path)).unwrap().len();
    let (ours, peer) = (size("export/gtfs.zip"), size("peer.zip"));
    println!("export: {ours} bytes; gtfs-kit: {peer} bytes");
}

/// The real feeds in turn, under 1,000 names.
fn thousand_feeds(folder: &Path) {
    let zips = fs::read_dir(data("gtfs"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let mut zips: Vec<_> = zips
        .filter(|it| it.extension() == Some("zip".as_ref()))
        .collect();
    zips.sort();
    fs::create_dir(folder.join("feeds")).unwrap();
    for (index, zip) in zips.iter().cycle().take(1000).enumerate() {
        let name = format!(
            "feeds/{}-{}.zip",
            zip.file_stem().unwrap().display(),
            index / zips.len()
        );
        std::os::unix::fs::symlink(zip, folder.join(name)).unwrap();
    }
    let config = "include = ['mimport:transit']\n[inputs]\ntimetables = 'feeds/*.zip'\n";
    fs::write(folder.join("import.toml"), config).unwrap();
    let loading = measure(&mimport(folder, &["build", "feed"]));
    measure(&mimport(folder, &["build", "schedule"]));

    let changed = folder.join("feeds/warsaw-0.zip");
    fs::remove_file(&changed).unwrap();
    fs::copy(data("gtfs/cairns.zip"), changed).unwrap();
    let start = Instant::now();
    let build = mimport(folder, &["build", "schedule", "--json"]).output();
    let seconds = start.elapsed().as_secs_f64();
    let build: serde_json::Value = serde_json::from_slice(&build.unwrap().stdout).unwrap();
    let nodes = build["nodes"].as_array().unwrap().iter();
    let ran: Vec<_> = nodes.filter(|node| node["state"] == "ran").collect();
    assert!(
        ran.iter()
            .map(|node| &node["name"])
            .eq(["feed/warsaw-0", "schedule"])
    );
    let merging = ran[1]["seconds"].as_f64().unwrap();
    let size = fs::metadata(folder.join("data/schedule/schedule.raw"))
        .unwrap()
        .len();
    println!(
        "1,000 feeds: loading {:.2} s; one changed: {seconds:.2} s, of which schedule ({} MiB) {merging:.2} s, {:.3} of loading",
        loading.seconds,
        size >> 20,
        merging / loading.seconds,
    );

    let version = process_seconds(mimport(folder, &["--version"]));
    for (stop, date) in [
        ("cairns-7:750337", "2014-06-02"),
        ("nyc-subway-30:127", "2018-07-02"),
        ("Williams Esplanade N201", "2014-06-02"),
    ] {
        let mut query = mimport(folder, &["query", "departures", stop, "--date", date]);
        let output = query.output().unwrap();
        let count = output.stdout.iter().filter(|byte| **byte == b'\n').count() - 1;
        let seconds = process_seconds(query);
        println!(
            "departures {stop} ({count}): {:.2} ms; --version: {:.2} ms; {:.1}x its time",
            seconds * 1e3,
            version * 1e3,
            seconds / version,
        );
    }
}

/// The median time of a short process, with nothing in between.
fn process_seconds(mut command: Command) -> f64 {
    seconds_of(|| assert!(command.stdout(Stdio::null()).status().unwrap().success()))
}

fn seconds_of(mut work: impl FnMut()) -> f64 {
    let run = || {
        let start = Instant::now();
        work();
        let (seconds, peak_mib) = (start.elapsed().as_secs_f64(), 0.0);
        Cost { seconds, peak_mib }
    };
    median(101, run).seconds
}
