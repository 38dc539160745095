//! Traffic: from the GPS probes of vehicles to speeds on road segments that show no vehicle.

mod fix;
pub mod matching;
mod observation;
pub mod observations;
pub mod probes;
pub mod segments;
pub mod service;
mod sorter;
pub mod speeds;
pub mod stream;
pub mod tiles;
pub mod traces;

pub use fix::Fix;
pub use observation::Observation;
