//! The build system. It knows nothing of maps or timetables, and is given its steps as a list.
//!
//! ```
//! use mimport::engine::{Goal, Plan, Project, Setup};
//!
//! let project = Project::load("examples/c-program/import.toml".as_ref(), Setup::default())?;
//! let plan = Plan::forecast(&project, &Goal::of(vec!["program".into()]))?;
//! for node in plan.statuses() {
//!     println!("{node} is {}", node.state());
//! }
//! # assert_eq!(plan.statuses().count(), 3);
//! # Ok::<(), mimport::engine::Error>(())
//! ```

mod accept;
mod clean;
mod config;
mod error;
mod inspect;
mod plan;
mod run;
mod store;

pub use accept::accept;
pub use clean::{Cleaning, Selection};
pub use config::action::StepInfo;
pub use config::keys;
pub use config::packs::{names as packs, step_rules as bundled_step_rules};
pub use config::reference::as_reference;
pub use config::runner::Runner;
pub use config::setting::Memory;
pub use config::surroundings::{Inbox, Publishing};
pub use config::{FILE_NAME, Project, Setup};
pub use error::{Error, Result};
pub use inspect::{Inspection, RuleSummary};
pub use plan::discovery::place;
pub use plan::node::{Failure, Outcome, Ran, Tolerated};
pub use plan::staleness::{Reason, ReasonKind};
pub use plan::status::{Cost, Graph, Status};
pub use plan::tolerance::BuiltFile;
pub use plan::{Goal, Plan};
pub use run::guard::{GUARD_COMMAND, stand_guard};
pub use run::slurm::{JOB_COMMAND, run_job};
pub use run::{Build, Limits, Observer};
pub use store::lock::Lock;
pub use store::trail::Trail;
