//! A declarative build system for map and timetable data.
//!
//! [`engine`] is the build system and knows nothing of maps or timetables. The other modules read
//! and write the data, and know nothing of the engine.

#[doc(hidden)]
pub mod cli;
pub mod engine;
pub mod formats;
pub mod maps;
pub mod ops;
pub mod remote;
pub mod steps;
pub mod traffic;
pub mod transit;
