//! Waits for a controller that is away or full, but not for ever.

use std::time::Instant;

use crate::engine::error::{Error, Result};
use crate::engine::run::Context;

pub struct Outage<'a> {
    context: &'a Context<'a>,
    what: &'static str,
    /// What to say when it is over. Without that, it is told of only once.
    relief: Option<&'static str>,
    since: Option<Instant>,
    is_told: bool,
}

impl<'a> Outage<'a> {
    pub fn of_controller(context: &'a Context<'a>) -> Self {
        Self {
            what: "Slurm does not answer",
            relief: Some("Slurm answers again"),
            ..Self::of_room(context)
        }
    }

    pub fn of_room(context: &'a Context<'a>) -> Self {
        Self {
            context,
            what: "Slurm takes no more jobs",
            relief: None,
            since: None,
            is_told: false,
        }
    }

    /// An error once it has lasted longer than `patience`.
    pub fn bear(&mut self, why: &str) -> Result<()> {
        let Self { context, what, .. } = *self;
        if !std::mem::replace(&mut self.is_told, true) {
            context
                .observer
                .delayed(&format!("{what} ({why}); waiting"));
        }
        let patience = context.lock.project.settings.slurm.patience;
        if self.since.get_or_insert_with(Instant::now).elapsed() < patience {
            return Ok(());
        }
        let error = Error::failure(format!(
            "{what} after {} ({why})",
            humantime::format_duration(patience)
        ));
        Err(error.hint("build again later, or raise `patience` in [settings.slurm]"))
    }

    pub fn end(&mut self) {
        if let Some(relief) = self.since.take().and(self.relief) {
            self.context.observer.delayed(relief);
            self.is_told = false;
        }
    }
}
