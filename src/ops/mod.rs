//! What happens around a build: taking in deliveries, publishing, watching, the history and the report.

pub mod deliveries;
mod durable;
pub mod history;
pub mod last_run;
pub mod publish;
pub mod report;
pub mod watch;
