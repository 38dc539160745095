//! Timetables: loading, merging, departures and export.
//!
//! [`import`] reads one GTFS or HRD timetable into the [`model`]. [`schedule`] merges such feeds
//! into one file and reads it back:
//!
//! ```
//! use mimport::formats::events::Events;
//! use mimport::transit::schedule::{FEED_FILE, Schedule};
//! use mimport::transit::{Options, import};
//!
//! let folder = tempfile::tempdir()?;
//! let source = "examples/town/gtfs/town".as_ref();
//! import(source, &Options::default(), folder.path(), &Events::default())?;
//!
//! // A feed is a schedule of one. After a build, all are in data/schedule/schedule.raw.
//! let schedule = Schedule::open(&folder.path().join(FEED_FILE))?;
//! let departures = schedule.departures("Central Station", "2030-05-06".parse()?)?;
//! assert_eq!(departures[0].headsign, "Lakeside");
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
