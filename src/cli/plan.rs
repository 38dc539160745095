//! `mimport plan`.

use std::io::Write;

use anyhow::Result;

use super::build::GoalArgs;
use super::output::{self, Plain};
use super::{FAILURE, Global, init, summary};
use crate::engine::{Outcome, Plan};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    goal: GoalArgs,
    /// Give each reason with its old and new value, and each discovered file's kind
    #[arg(long)]
    explain: bool,
    /// Exit with 1 if anything is stale
    #[arg(long)]
    exit_code: bool,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let project = match global.existing_file()? {
        None if !args.goal.from.is_empty() => init::draft(&args.goal.from, global)?.1,
        _ => global.project_from(&args.goal.from)?,
    };
    let plan = Plan::forecast(&project, &args.goal.goal())?;
    summary::warn_of_unused_finds(&project, &plan);
    summary::warn_of_doubts(&plan);
    let refusal = plan.check_waiting().err();
    refusal
        .iter()
        .for_each(|error| output::warn(format_args!("`build` would refuse: {error}")));
    let is_stale = refusal.is_some()
        || plan.statuses().any(|status| {
            !matches!(
                status.outcome,
                Some(Outcome::Fresh(_) | Outcome::Waiting(_))
            )
        });
    let printed = if global.json {
        output::print_nodes(&plan, Default::default())
    } else {
        output::print(|out| print(out, &plan, args.explain, global))
    };
    if args.exit_code && is_stale {
        return Ok(FAILURE);
    }
    printed?;
    Ok(0)
}

fn print(out: &mut impl Write, plan: &Plan, explain: bool, global: &Global) -> std::io::Result<()> {
    /// Longer lists of fresh nodes would bury the stale ones.
    const LISTED_FRESH: usize = 50;
    for found in output::discovered(plan).iter().filter(|_| explain) {
        let input = found
            .input
            .map(|input| format!(", for \"{input}\""))
            .unwrap_or_default();
        writeln!(
            out,
            "{:<12}{}",
            "found",
            Plain(format_args!("{}: {}{input}", found.path, found.kind))
        )?;
    }
    let lists_fresh = global.verbose
        || plan
            .statuses()
            .filter(|status| status.state() == "fresh")
            .count()
            <= LISTED_FRESH;
    for status in plan
        .statuses()
        .filter(|status| lists_fresh || status.state() != "fresh")
    {
        let detail = match (status.outcome, status.reasons()) {
            (Some(Outcome::Waiting(inputs)), _) => format!("  ({})", output::waiting_for(inputs)),
            (_, []) => String::new(),
            _ if explain => String::new(),
            (_, [reason]) => format!("  ({reason})"),
            (_, [reason, more @ ..]) => format!("  ({reason}, and {} more)", more.len()),
        };
        writeln!(
            out,
            "{:<12}{}",
            status.state(),
            Plain(format_args!("{status}{detail}"))
        )?;
        for reason in status.reasons().iter().filter(|_| explain) {
            writeln!(out, "{:<14}{}", "", output::explain(reason))?;
        }
        if let Some(error) = status.obstacle() {
            writeln!(out, "{:<14}would fail: {}", "", Plain(error))?;
        }
    }
    out.flush()?;
    let counts = output::counts(plan.count_states());
    global.inform(if counts.is_empty() {
        summary::no_nodes(plan)
    } else {
        &counts
    });
    Ok(())
}
