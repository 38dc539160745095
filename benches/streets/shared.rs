//! What the benchmarks and the comparison with OSRM share: random points, and OSRM's programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mimport::maps::geo::Point;
use mimport::maps::streets::StreetGraph;
use xxhash_rust::xxh3::xxh3_64;

/// Pairs of points on public streets of the largest component, uniform by length.
pub fn random_pairs(graph: &StreetGraph, count: usize) -> Vec<[Point; 2]> {
    let edges = 0..graph.edges().len() as u32;
    let mut sizes = vec![0; graph.edges().len()];
    edges
        .clone()
        .for_each(|edge| sizes[graph.component(edge) as usize] += 1);
    let largest = (0..sizes.len())
        .max_by_key(|&component| sizes[component])
        .unwrap() as u32;
    let edges =
        edges.filter(|&edge| graph.component(edge) == largest && graph.way(edge).is_public());
    let segments = edges.flat_map(|edge| graph.lines().points(edge).windows(2));
    let mut total = 0.0;
    let segments = segments.map(|ends| {
        total += ends[0].distance(ends[1]);
        (total, ends)
    });
    let segments: Vec<_> = segments.collect();
    let random = |seed: usize| xxh3_64(&seed.to_le_bytes()) as f64 / u64::MAX as f64;
    let point = |seed: usize| {
        let (_, ends) = segments[segments.partition_point(|it| it.0 < random(2 * seed) * total)];
        ends[0].toward(ends[1], 0.1 + 0.8 * random(2 * seed + 1))
    };
    (0..count)
        .map(|pair| [point(2 * pair), point(2 * pair + 1)])
        .collect()
}

pub fn write_pairs(path: &Path, pairs: &[[Point; 2]]) {
    let rows: String = pairs
        .iter()
        .map(|[from, to]| format!("{from},{to}\n"))
        .collect();
    fs::write(path, format!("from_lat,from_lon,to_lat,to_lon\n{rows}")).unwrap();
}

/// The standard output of a command, which must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// OSRM's data for one map and profile, in a folder.
pub struct Osrm {
    base: PathBuf,
    profile: PathBuf,
    map: PathBuf,
}

impl Osrm {
    /// Takes the stock profile less its excludable classes, each of which is contracted apart.
    pub fn new(map: &Path, profile: &str, folder: &Path) -> Self {
        let script = "import osrm, os; print(os.path.dirname(osrm.__file__), end='')";
        let stock = output(Command::new("python").args(["-c", script])) + "/share/profiles";
        let name = profile.replace("bike", "bicycle");
        let text = fs::read_to_string(format!("{stock}/{name}.lua")).unwrap();
        let text = text.replace("excludable =", "not_excludable =");
        let profile = folder.join("profile.lua");
        fs::write(
            &profile,
            format!("package.path = [[{stock}/?.lua]]\n{text}"),
        )
        .unwrap();
        let (base, map) = (folder.join("map.osrm"), map.to_owned());
        Self { base, profile, map }
    }

    /// One of OSRM's programs, such as `extract`.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(format!("osrm-{name}"));
        if name == "extract" {
            command
                .arg(&self.map)
                .arg("-p")
                .arg(&self.profile)
                .arg("-o");
        }
        command.arg(&self.base);
        command
    }

    /// Runs `osrm_peer.py`.
    pub fn ask(&self, mode: &str, pairs: &Path) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/streets/osrm_peer.py");
        output(
            Command::new("python")
                .args([script, mode])
                .arg(&self.base)
                .arg(pairs),
        )
    }
}
