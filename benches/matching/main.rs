//! Map matching beside OSRM and Valhalla, and `/report` beside the batch.
//!
//! Needs `MIMPORT_TEST_DATA` with the judges in `../peers`, and their Python on `PATH`.

mod judge;
#[path = "../../tests/support/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;
#[path = "../../tests/support/trip.rs"]
mod trip;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use mimport::traffic::{probes, traces};
use server::{Answer, Server};
use support::{BINARY, data, mimport, wanted};

/// Metres of noise, and seconds between probes.
const SETTINGS: [(u32, u32); 4] = [(5, 1), (10, 10), (20, 30), (50, 60)];
/// Maps with their seeds. The defaults were chosen without the second.
const MAPS: [(&str, u32); 2] = [("malta", 1), ("liechtenstein", 2)];
const RUNS: usize = 5;

fn main() {
    for ((map, seed), (noise, interval)) in MAPS
        .into_iter()
        .flat_map(|map| SETTINGS.map(|it| (map, it)))
    {
        let case = format!("{map}-{noise}m-{interval}s");
        if wanted(&case) {
            let traces = format!("MAP --noise {noise} --interval {interval} --seed {seed} --out .");
            println!("{case}");
            compare(&data(&format!("osm/{map}.osm.pbf")), &traces);
        }
    }
}

fn compare(map: &Path, traces: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let judge = |script: &str, args: &str| {
        judge::run(&data("../peers").join(script), folder, Some(map), args)
    };
    let mismatch = || judge::figure(&judge("score_matching.py", ". matched.geojson"), "mean ");
    judge("synth_traces.py", traces);
    fs::write(folder.join("import.toml"), judge::config(map)).unwrap();
    support::measure(&mimport(folder, &["build", "matches"]));
    let matched = mimport(folder, &["query", "match", "probes.csv"])
        .output()
        .unwrap();
    fs::write(folder.join("matched.geojson"), matched.stdout).unwrap();
    let (traces, tally) =
        traces::read_named(&folder.join("probes.csv"), &probes::Options::default()).unwrap();
    let probes = tally.probes as f64;
    let (batch, (error, _)) = (probes / batch_seconds(folder), judge::time_error(folder));
    println!(
        "  mimport: mismatch {:.4}, {batch:.0} probes per CPU s; travel times off by {:.1}% in the median",
        mismatch(),
        100.0 * error
    );
    let served = probes / serving_seconds(folder, &traces);
    println!(
        "  /report: {served:.0} probes per CPU s; {:.2}x the batch",
        served / batch
    );
    for peer in ["osrm", "valhalla"] {
        let rate = judge::figure(
            &judge("peer_match.py", &format!("{peer} MAP . matched.geojson")),
            "(",
        );
        println!(
            "  {peer}: mismatch {:.4}, {rate:.0} probes per CPU s; mimport is {:.1}x as fast",
            mismatch(),
            batch / rate
        );
    }
}

/// The CPU time of all child processes that have ended.
fn children_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat.rsplit(')').next().unwrap().split(' ').skip(14).take(2);
    let ticks: f64 = ticks.map(|it| it.parse::<f64>().unwrap()).sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}

/// The whole `matches` process, from its start to its written file.
fn batch_seconds(folder: &Path) -> f64 {
    let traces = glob::glob(folder.join("data/traces/*/*.traces").to_str().unwrap());
    let traces = format!(
        "traces={}",
        traces.unwrap().next().unwrap().unwrap().display()
    );
    let before = children_seconds();
    for run in 0..RUNS {
        let mut command = mimport(folder, &["step", "matches", "--out", &format!("run{run}")]);
        for input in [
            &traces,
            "streets=data/streets/car",
            "segments=data/segments",
        ] {
            command.args(["--in", input]);
        }
        support::measure(&command);
    }
    (children_seconds() - before) / RUNS as f64
}

/// The whole server process, asked about one trace after the other.
fn serving_seconds(folder: &Path, traces: &[traces::Named]) -> f64 {
    let requests = Vec::from_iter(traces.iter().map(|it| server::post(trip::request(&it.1))));
    let before = children_seconds();
    let server = Server::start(Command::new(BINARY).current_dir(folder));
    let mut stream = server.open("");
    for request in requests.iter().cycle().take(RUNS * requests.len()) {
        stream.write_all(request.as_bytes()).unwrap();
        assert_eq!(Answer::read(&stream).status, 200);
    }
    drop(server);
    (children_seconds() - before) / RUNS as f64
}
