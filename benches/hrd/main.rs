//! The HRD loader on a generated national timetable, beside the GTFS loader on the same timetable.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use support::{Cost, measure, median, mimport, wanted};
use zip::write::SimpleFileOptions;

const MB: u64 = 1_000_000;

fn main() {
    for (case, bytes) in [
        ("small", 5 * MB),
        ("regional", 50 * MB),
        ("national", 500 * MB),
    ] {
        if wanted(case) {
            compare(case, bytes);
        }
    }
}

fn compare(case: &str, trip_bytes: u64) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let root = folder.path();
    generate::write(&root.join("hrd"), trip_bytes).unwrap();
    let ours = load(root, "hrd");
    let report = fs::read(root.join("feed/report.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    println!(
        "{case}: FPLAN of {} MB, {}",
        trip_bytes / MB,
        report["kept"]
    );

    measure(&mimport(
        root,
        &["step", "export", "--in", "feed", "--out", "."],
    ));
    let mut export = zip::ZipArchive::new(File::open(root.join("gtfs.zip")).unwrap()).unwrap();
    export.extract(root.join("gtfs")).unwrap();
    pack(&root.join("hrd"), &root.join("hrd.zip"));
    let sizes = ["hrd", "gtfs"].map(|name| megabytes(&root.join(name)));
    print("folder", sizes, [ours, load(root, "gtfs")]);
    print(
        "zip",
        sizes,
        [load(root, "hrd.zip"), load(root, "gtfs.zip")],
    );
}

fn load(root: &Path, source: &str) -> Cost {
    median(3, || {
        _ = fs::remove_dir_all(root.join("feed"));
        measure(&mimport(
            root,
            &["step", "feed", "--in", source, "--out", "feed"],
        ))
    })
}

fn print(form: &str, sizes: [f64; 2], costs: [Cost; 2]) {
    let speeds = [0, 1].map(|side| sizes[side] / costs[side].seconds);
    let [ours, peer] = [0, 1].map(|side| {
        let Cost { seconds, peak_mib } = costs[side];
        let (size, speed) = (sizes[side], speeds[side]);
        format!("{size:.0} MB in {seconds:.3} s, {speed:.0} MB/s, {peak_mib:.0} MiB")
    });
    let ratio = speeds[0] / speeds[1];
    println!("  {form}: HRD {ours}; GTFS {peer}; {ratio:.2}x its bytes per second");
}

fn megabytes(folder: &Path) -> f64 {
    let files = fs::read_dir(folder).unwrap();
    let sizes = files.map(|file| file.unwrap().metadata().unwrap().len());
    sizes.sum::<u64>() as f64 / MB as f64
}

fn pack(folder: &Path, to: &Path) {
    let mut zip = zip::ZipWriter::new(File::create(to).unwrap());
    let options = SimpleFileOptions::default().compression_level(Some(3));
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        zip.start_file(file.file_name().display(), options).unwrap();
        io::copy(&mut File::open(file.path()).unwrap(), &mut zip).unwrap();
    }
    zip.finish().unwrap();
}
