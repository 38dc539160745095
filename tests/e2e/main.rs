//! Tests that drive the binary and need nothing outside this repository.

mod downloads;
mod engine;
mod help;
mod hrd;
#[path = "../support/http.rs"]
mod http;
mod layers;
mod paths;
mod report;
mod streets;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/timetable.rs"]
mod timetable;
mod timetables;
mod unattended;
mod walking;
