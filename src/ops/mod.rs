//! What happens around a build: taking in deliveries, publishing, watching, and the history.

pub mod deliveries;
mod durable;
pub mod history;
pub mod publish;
pub mod watch;
