//! A declarative build system for map and timetable data.
//!
//! Most users want the `mimport` program. This library is for reading what it built from Rust, and
//! for running one of its imports without it. Each of these has an example that runs on the town
//! in the repository:
//!
//! | To | See |
//! |---|---|
//! | Find routes and tables | [`maps::routing`] |
//! | Find walks | [`maps::walking`] |
//! | Load a timetable, and list departures | [`transit`] |
//! | Read a map that is cut into shards | [`maps::shards`] |
//! | Ask what is stale | [`engine`] |
//!
//! [`transit::path::Paths`], [`maps::parking::Lots`] and [`traffic::segments`] read the other
//! outputs. Binary files are mapped into memory, so opening one takes no time whatever its size.
//!
//! What this documentation hides is public only for the program and its tests, and may change.

#[doc(hidden)]
pub mod cli;
pub mod engine;
pub mod formats;
pub mod maps;
#[doc(hidden)]
pub mod ops;
pub mod remote;
#[doc(hidden)]
pub mod steps;
pub mod traffic;
pub mod transit;
