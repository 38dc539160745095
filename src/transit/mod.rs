//! Timetables: loading, merging, departures and export.
//!
//! [`import`] reads one GTFS or HRD timetable into the [`model`]. [`schedule`] merges such feeds
//! into one file and reads it back:
//!
//! ```no_run
//! use mimport::transit::schedule::Schedule;
//!
//! let schedule = Schedule::open("data/schedule/schedule.raw".as_ref())?;
//! for departure in schedule.departures("Central Station", "2030-05-06".parse()?)? {
//!     println!("{} {} {}", departure.time, departure.route, departure.headsign);
//! }
//! # anyhow::Ok(())
//! ```

mod area;
pub mod export;
mod filter;
mod gtfs;
mod hrd;
mod import;
pub mod model;
mod options;
pub mod path;
pub mod report;
pub mod schedule;

pub use import::import;
pub use options::Options;
