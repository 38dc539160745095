//! The engine beside ninja, Make and Snakemake, and fingerprints beside xxhsum.
//!
//! The graph has 10 rules, each with `each` over a CSV file. Every node sorts 3 random outputs of
//! the layer below into one small file.

mod support;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use support::{Cost, measure, median_of, mimport, print_ratio, wanted};
use tempfile::TempDir;

const LAYERS: usize = 10;

const SNAKEFILE: &str = r#"
import json
NEEDS = json.load(open("needs.json"))
rule all:
    input: list(NEEDS)
rule sort:
    input: lambda wildcards: NEEDS[f"out/{wildcards.node}"]
    output: "out/{node}"
    shell: "sort -u -o {output} {input}"
"#;

/// The same graph for mimport and a peer, each in a folder of its own.
struct Graph {
    ours: TempDir,
    theirs: TempDir,
    peer: &'static str,
    width: usize,
}

fn main() {
    let cases = [
        ("ninja", 1_000),
        ("ninja", 10_000),
        ("ninja", 100_000),
        ("make", 10_000),
        ("snakemake", 1_000),
    ];
    for (peer, nodes) in cases {
        if !wanted(&format!("{peer}-{nodes}-nodes")) {
            continue;
        }
        let graph = Graph::new(peer, nodes);
        let case = |name: &str, (ours, theirs): (Cost, Cost)| {
            print_ratio(&format!("{nodes} nodes, {name}"), ours, peer, theirs);
            ours
        };
        let runs = if nodes > 10_000 || peer != "ninja" {
            1
        } else {
            3
        };
        case("from nothing", graph.race(runs, |_| graph.clean()));
        let idle = case("nothing to do", graph.race(7 * runs, |_| {}));
        case(
            "one source changed",
            graph.race(runs, |run| graph.change_one(run)),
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
    fn new(peer: &'static str, nodes: usize) -> Self {
        let graph = Self {
            ours: TempDir::new().unwrap(),
            theirs: TempDir::new().unwrap(),
            peer,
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
        let mut needs = BTreeMap::new();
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
                needs.insert(format!("out/l{layer}/n{item}.txt"), inputs);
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
        graph.describe_to_peer(&needs);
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

    fn describe_to_peer(&self, needs: &BTreeMap<String, [String; 3]>) {
        let write =
            |name: &str, text: &str| fs::write(self.theirs.path().join(name), text).unwrap();
        let lines = |line: fn(&str, String) -> String| -> String {
            needs
                .iter()
                .map(|(out, inputs)| line(out, inputs.join(" ")))
                .collect()
        };
        match self.peer {
            "ninja" => {
                let builds = lines(|out, inputs| format!("build {out}: sort {inputs}\n"));
                write(
                    "build.ninja",
                    &format!("rule sort\n  command = sort -u -o $out $in\n{builds}"),
                );
            }
            "make" => {
                let rules = lines(|out, inputs| {
                    format!("all: {out}\n{out}: {inputs}\n\tsort -u -o $@ $^\n")
                });
                write("Makefile", &format!("MAKEFLAGS += -r\n{rules}"));
            }
            _ => {
                write("Snakefile", SNAKEFILE);
                write("needs.json", &serde_json::to_string(needs).unwrap());
            }
        }
    }

    fn folders(&self) -> [&Path; 2] {
        [self.ours.path(), self.theirs.path()]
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
            let mut peer = Command::new(self.peer);
            peer.arg(Self::jobs())
                .env("LANG", "C.UTF-8")
                .current_dir(self.theirs.path());
            (self.build(), measure(&peer))
        };
        let (ours, theirs) = (0..runs).map(turn).unzip();
        (median_of(ours), median_of(theirs))
    }

    /// The old outputs are moved aside, as ext4 is slow to reuse inodes that were just freed.
    fn clean(&self) {
        for (folder, names) in self
            .folders()
            .into_iter()
            .zip([&["data"][..], &["out", ".ninja_log", ".snakemake"]])
        {
            let aside = TempDir::new_in(folder).unwrap().keep();
            names
                .iter()
                .for_each(|name| _ = fs::rename(folder.join(name), aside.join(name)));
        }
        for layer in 0..LAYERS {
            fs::create_dir_all(self.theirs.path().join(format!("out/l{layer}"))).unwrap();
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
