//! `mimport publish` and `mimport rollback`.

use anyhow::Result;

use super::output::{self, Plain};
use super::{Global, global};
use crate::engine::Lock;
use crate::ops::publish::{self as ops, Action, Published};

pub fn publish(lock: &Lock, global: &Global) -> Result<Published> {
    ops::publish(lock).inspect(|published| tell(published, global))
}

pub fn rollback(lock: &Lock, global: &Global) -> Result<Published> {
    ops::rollback(lock).inspect(|published| tell(published, global))
}

/// One of the two above as a command of its own.
pub fn run(switch: fn(&Lock, &Global) -> Result<Published>, global: &Global) -> Result<()> {
    let project = global.project()?;
    project.publishing()?;
    let published = switch(&global::lock(&project)?, global)?;
    if global.json {
        output::print_json(&published)?;
    }
    Ok(())
}

fn tell(
    Published {
        action,
        generation,
        to,
        output,
    }: &Published,
    global: &Global,
) {
    output.lines().for_each(|line| global.inform(Plain(line)));
    let (number, to) = (generation.unwrap_or(0), to.display());
    global.inform(match action {
        Action::Published => format!("published generation {number} at {to}"),
        Action::Unchanged => {
            format!("nothing to publish: generation {number} at {to} has this content")
        }
        Action::Held => format!(
            "nothing to publish: this content was rolled back, so {to} stays at generation {number}"
        ),
        Action::RolledBack => format!("rolled {to} back to generation {number}"),
    });
}
