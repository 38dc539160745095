//! The engine beside ninja, and fingerprints beside xxhsum.
//!
//! The graph has 10 rules, each with `each` over a CSV file. Every node sorts 3 random outputs of
//! the layer below into one small file.

mod support;

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use support::{Cost, measure, median_of, mimport, print_ratio, wanted};
use tempfile::TempDir;

const LAYERS: usize = 10;

/// The same graph for both tools, each in a folder of its own.
struct Graph {
    ours: TempDir,
    ninja: TempDir,
    width: usize,
}

fn main() {
    for nodes in [1_000, 10_000, 100_000]
        .into_iter()
        .filter(|nodes| wanted(&format!("{nodes}-nodes")))
    {
        let graph = Graph::new(nodes);
        let case = |name: &str, (ours, ninja): (Cost, Cost)| {
            print_ratio(&format!("{nodes} nodes, {name}"), ours, "ninja", ninja);
            ours
        };
        let cold_runs = if nodes > 10_000 { 1 } else { 3 };
        case("from nothing", graph.race(cold_runs, |_| graph.clean()));
        let idle = case("nothing to do", graph.race(21, |_| {}));
        case(
            "one source changed",
            graph.race(3, |run| graph.change_one(run)),
        );
        let touched = median_of(Vec::from_iter((0..5).map(|_| {
            graph.touch_all();
            graph.build()
        })));
        let ratio = touched.seconds / idle.seconds;
        println!(
            "{nodes} nodes, every source touched: {:.4} s; {ratio:.2}x the time with nothing to do",
            touched.seconds
        );
    }
    if wanted("fingerprint") {
        fingerprint();
    }
}

impl Graph {
    fn new(nodes: usize) -> Self {
        let graph = Self {
            ours: TempDir::new().unwrap(),
            ninja: TempDir::new().unwrap(),
            width: nodes / LAYERS,
        };
        let mut state = 1u64;
        let mut pick = || {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) as usize % graph.width
        };
        let mut config = String::new();
        let mut manifest = "rule sort\n  command = sort -u -o $out $in\n".to_owned();
        for layer in 0..LAYERS {
            let mut rows = "name,a,b,c\n".to_owned();
            for item in 0..graph.width {
                let [a, b, c] = [pick(), pick(), pick()];
                writeln!(rows, "n{item},n{a},n{b},n{c}").unwrap();
                let inputs = [a, b, c].map(|n| {
                    if layer == 0 {
                        format!("src/n{n}.txt")
                    } else {
                        format!("out/l{}/n{n}.txt", layer - 1)
                    }
                });
                writeln!(
                    manifest,
                    "build out/l{layer}/n{item}.txt: sort {}",
                    inputs.join(" ")
                )
                .unwrap();
            }
            fs::write(graph.ours.path().join(format!("l{layer}.csv")), rows).unwrap();
            let inputs = ["a", "b", "c"].map(|field| {
                if layer == 0 {
                    format!("src/{{item.{field}}}.txt")
                } else {
                    format!("@l{}/{{item.{field}}}", layer - 1)
                }
            });
            let run = "sort -u -o {out} {in}";
            writeln!(config, "[rules.l{layer}]\neach = 'l{layer}.csv'\nin = {inputs:?}\nout = 'out.txt'\nrun = '{run}'").unwrap();
        }
        fs::write(graph.ours.path().join("import.toml"), config).unwrap();
        fs::write(graph.ninja.path().join("build.ninja"), manifest).unwrap();
        for folder in graph.folders() {
            fs::create_dir(folder.join("src")).unwrap();
            for item in 0..graph.width {
                // Few distinct lines keep the files of the upper layers small.
                fs::write(
                    folder.join(format!("src/n{item}.txt")),
                    format!("line {}\n", item % 50),
                )
                .unwrap();
            }
        }
        graph
    }

    fn folders(&self) -> [&Path; 2] {
        [self.ours.path(), self.ninja.path()]
    }

    fn jobs() -> String {
        format!("-j{}", std::thread::available_parallelism().unwrap())
    }

    fn build(&self) -> Cost {
        measure(&mimport(self.ours.path(), &["build", &Self::jobs()]))
    }

    /// The median costs of both tools, taking turns. `sort` gets the same locale from both.
    fn race(&self, runs: usize, prepare: impl Fn(usize)) -> (Cost, Cost) {
        let turn = |run| {
            prepare(run);
            let mut ninja = Command::new("ninja");
            ninja
                .arg(Self::jobs())
                .env("LANG", "C.UTF-8")
                .current_dir(self.ninja.path());
            (self.build(), measure(&ninja))
        };
        let (ours, ninja) = (0..runs).map(turn).unzip();
        (median_of(ours), median_of(ninja))
    }

    /// The old outputs are moved aside, as ext4 is slow to reuse inodes that were just freed.
    fn clean(&self) {
        for (folder, names) in self
            .folders()
            .into_iter()
            .zip([&["data"][..], &["out", ".ninja_log"]])
        {
            let aside = TempDir::new_in(folder).unwrap().keep();
            names
                .iter()
                .for_each(|name| _ = fs::rename(folder.join(name), aside.join(name)));
        }
        rustix::fs::sync();
    }

    fn change_one(&self, run: usize) {
        for folder in self.folders() {
            fs::write(
                folder.join(format!("src/n{}.txt", run + 1)),
                format!("changed {run}\n"),
            )
            .unwrap();
        }
        rustix::fs::sync();
    }

    fn touch_all(&self) {
        for entry in fs::read_dir(self.ours.path().join("src")).unwrap() {
            File::open(entry.unwrap().path())
                .unwrap()
                .set_modified(SystemTime::now())
                .unwrap();
        }
    }
}

fn fingerprint() {
    let folder = TempDir::new().unwrap();
    let mut file = File::create(folder.path().join("large")).unwrap();
    let block: Vec<u8> = (0..1u32 << 20)
        .flat_map(|n| n.wrapping_mul(2654435761).to_le_bytes())
        .collect();
    (0..1024).for_each(|_| file.write_all(&block).unwrap());
    file.sync_all().unwrap();
    fs::write(
        folder.path().join("import.toml"),
        "[rules.read]\nin = 'large'\nrun = 'true'\n",
    )
    .unwrap();
    let mut xxhsum = Command::new("xxhsum");
    xxhsum.args(["-H2", "large"]).current_dir(folder.path());
    // `plan` saves no index, so it reads the file each time.
    let (ours, peer) = (0..5)
        .map(|_| {
            (
                measure(&mimport(folder.path(), &["plan"])),
                measure(&xxhsum),
            )
        })
        .unzip();
    print_ratio(
        "fingerprint of a cached 4 GiB file",
        median_of(ours),
        "xxhsum -H2",
        median_of(peer),
    );
}
