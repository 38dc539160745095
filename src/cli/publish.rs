//! `mimport publish` and `mimport rollback`.

use anyhow::Result;

use super::output::{self, Plain};
use super::{Global, global};
use crate::engine::Lock;
use crate::ops::publish::{self as ops, Action, Published};

#[derive(clap::Args)]
pub struct Args {
    /// Publish even the content that a rollback rejected
    #[arg(long)]
    force: bool,
}

pub fn publish(lock: &Lock, force: bool, global: &Global) -> Result<Published> {
    ops::publish(lock, force).inspect(|published| tell(published, global))
}

pub fn run(args: Args, global: &Global) -> Result<()> {
    let project = global.project()?;
    project.publishing()?;
    print(
        &publish(&global::lock(&project)?, args.force, global)?,
        global,
    )
}

pub fn rollback(global: &Global) -> Result<()> {
    let published = ops::rollback(&global.project()?)?;
    tell(&published, global);
    print(&published, global)
}

fn print(published: &Published, global: &Global) -> Result<()> {
    if global.json {
        output::print_json(published)?;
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
            "nothing to publish: this content was rolled back, so {to} stays at generation {number}; `mimport publish --force` overrules that"
        ),
        Action::RolledBack => format!("rolled {to} back to generation {number}"),
    });
}
