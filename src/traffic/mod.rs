//! Traffic: from the GPS probes of vehicles to speeds on road segments that show no vehicle.

mod fix;
mod observation;
pub mod segments;

pub use fix::Fix;
pub use observation::Observation;
