//! One timetable, whatever its source: flat arrays of plain records that refer to each other by
//! index. A loader fills a [`Builder`]; readers get a [`Feed`] that borrows from a memory map.
//!
//! Trips share what repeats. A *pattern* is a list of calls, and a *timing* a list of times counted
//! from the first departure, so a trip is a few numbers however long it is.

pub(crate) mod block;
mod builder;
mod days;
mod feed;
pub(crate) mod lists;
mod mode;
mod records;

pub use builder::Builder;
pub use days::{Day, Days, Period, SECONDS_PER_DAY, time_zone};
pub use feed::Feed;
pub use lists::Lists;
pub use mode::Mode;
pub use records::*;
