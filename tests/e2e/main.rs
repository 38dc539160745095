//! Tests that drive the binary and need nothing outside this repository.

mod downloads;
mod engine;
#[path = "../support/fleet.rs"]
mod fleet;
mod fuzz;
mod help;
mod hrd;
#[path = "../support/http.rs"]
mod http;
mod layers;
mod limits;
mod manual;
mod matching;
mod mistakes;
mod paths;
mod pbf;
mod report;
mod shards;
mod streets;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/timetable.rs"]
mod timetable;
mod timetables;
mod town;
mod traffic;
mod unattended;
mod walking;
