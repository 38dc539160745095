//! Traffic: from the GPS probes of vehicles to speeds on road segments that show no vehicle.

mod fix;
mod observation;
pub mod observations;
pub mod probes;
pub mod segments;
mod sorter;
pub mod tiles;
pub mod traces;

pub use fix::Fix;
pub use observation::Observation;
