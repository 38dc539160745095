//! Tests that drive the binary and need nothing outside this repository.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/timetable.rs"]
mod timetable;
mod timetables;
