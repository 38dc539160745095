//! Tests that need real data or an outside tool.

#[path = "../support/cluster.rs"]
mod cluster;
mod disks;
mod examples;
#[path = "../support/fleet.rs"]
mod fleet;
mod gtfs;
mod help;
mod hrd;
#[path = "../support/http.rs"]
mod http;
#[cfg(feature = "kafka")]
mod kafka;
mod matching;
mod needs;
mod osrm;
mod paths;
mod remote;
mod report;
mod shards;
mod slurm;
mod streets;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/timetable.rs"]
mod timetable;
mod walking;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let groups: Vec<Vec<Trial>> = vec![
        disks::trials(),
        examples::trials(),
        osrm::trials(),
        gtfs::trials(),
        help::trials(),
        hrd::trials(),
        matching::trials(),
        report::trials(),
        slurm::trials(),
        streets::trials(),
        paths::trials(),
        remote::trials(),
        shards::trials(),
        walking::trials(),
        #[cfg(feature = "kafka")]
        kafka::trials(),
    ];
    let trials = groups.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
