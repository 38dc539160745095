//! Street graphs and routes, on small maps that each show one rule.

mod hierarchy;
mod pack;
mod profiles;
mod queries;
mod reading;
mod restrictions;
pub mod sketch;
mod speeds;
