//! What is said at the end of a build: failures, warnings, notes and counts.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Write;
use std::time::Duration;

use console::style;

use super::Global;
use super::output::{self, Plain};
use crate::engine::{Failure, Outcome, Plan, Project, Status};
use crate::formats::kinds::Verdict;
use crate::ops::deliveries::{Change, Receipt};

/// Further failures get one line each.
const FULL_FAILURES: usize = 20;
const LISTED_NODES: usize = 8;
const COMMAND_CHARACTERS: usize = 2000;

pub fn print(plan: &Plan, global: &Global, elapsed: Duration, was_interrupted: bool) {
    let mut held: BTreeMap<String, Vec<Status>> = BTreeMap::new();
    let (mut failures, mut has_run, mut stopped) = (Vec::new(), false, 0);
    let mut first_refused = BTreeMap::new();
    for status in plan.eventful_statuses() {
        for note in status.notes() {
            global.inform(format_args!(
                "{}: {}",
                style("note").for_stderr().cyan().bold(),
                Plain(format_args!("{status}: {note}"))
            ));
        }
        match status.outcome {
            Some(Outcome::Failed(failure)) if failure.is_refusal => {
                match first_refused.entry(failure.error.to_string()) {
                    Entry::Vacant(entry) => {
                        entry.insert(status);
                        failures.push((status, &**failure));
                    }
                    Entry::Occupied(first) => held
                        .entry(format!("failed like {}", first.get()))
                        .or_default()
                        .push(status),
                }
            }
            Some(Outcome::Failed(failure)) => failures.push((status, &**failure)),
            Some(Outcome::Blocked(Some(by))) => held
                .entry(format!("blocked by {by}"))
                .or_default()
                .push(status),
            Some(Outcome::Blocked(None)) => stopped += 1,
            Some(Outcome::LeftOut(by)) => held
                .entry(format!("left out with {by}"))
                .or_default()
                .push(status),
            Some(Outcome::Tolerated(it)) => {
                let standing = it.built().map_or_else(
                    || "is left out".to_owned(),
                    |built| format!("stays as built on {}", output::time(built)),
                );
                let last_line = it
                    .failure
                    .output
                    .lines()
                    .last()
                    .map(|line| format!(" ({})", console::strip_ansi_codes(line)))
                    .unwrap_or_default();
                output::warn(Plain(format_args!(
                    "{status} {standing}, and has been failing since {}: {}{last_line}",
                    output::time(it.since),
                    it.failure.error
                )));
            }
            Some(Outcome::Waiting(inputs)) => held
                .entry(output::waiting_for(inputs))
                .or_default()
                .push(status),
            Some(Outcome::Ran(ran)) => ran
                .warnings
                .iter()
                .for_each(|warning| output::warn(Plain(format_args!("{status}: {warning}")))),
            _ => {}
        }
        has_run |= !matches!(
            status.outcome,
            Some(Outcome::Fresh(_) | Outcome::Waiting(_))
        );
    }
    for (number, (status, failure)) in failures.iter().enumerate() {
        output::tell(describe(*status, failure, number < FULL_FAILURES));
    }
    let mut excesses = BTreeMap::new();
    for (rule, excess) in failures
        .iter()
        .filter_map(|(status, failure)| Some((status.rule, failure.excess?)))
    {
        let worst = excesses.entry(rule).or_insert(excess);
        *worst = excess.max(*worst);
    }
    for (rule, (count, budget)) in excesses {
        output::complain(format_args!(
            "{count} of `{rule}` failed, and `tolerate` allows {budget}"
        ));
    }
    for (why, nodes) in held {
        let names: Vec<String> = nodes
            .iter()
            .take(LISTED_NODES)
            .map(ToString::to_string)
            .collect();
        let more = nodes.len() - names.len();
        let more = if more > 0 {
            format!(" and {more} more")
        } else {
            String::new()
        };
        global.inform(Plain(format_args!("{why}: {}{more}", names.join(", "))));
    }
    let blocked = |(state, count)| match state {
        "blocked" if was_interrupted => [(state, count - stopped), ("stopped", stopped)],
        _ => [(state, count), ("", 0)],
    };
    let counts = output::counts(plan.count_states().flat_map(blocked));
    global.inform(match (was_interrupted, has_run) {
        (true, _) => format!("interrupted: {counts}; the next build goes on from here"),
        (false, true) => format!("{counts} in {}", output::duration(elapsed)),
        (false, false) if counts.is_empty() => {
            format!("nothing to do: {}", no_nodes(plan))
        }
        (false, false) => format!("nothing to do: {counts}"),
    });
}

pub fn no_nodes(plan: &Plan) -> &'static str {
    match plan.project.rule_names().is_empty() {
        true => {
            "there are no nodes to build; add a rule, or add a pack such as \"mimport:streets\" or \"mimport:transit\" to `include`, at the top of import.toml"
        }
        false => "there are no nodes to build",
    }
}

fn describe(status: Status, failure: &Failure, in_full: bool) -> String {
    let name = status.to_string();
    let cause = failure.error.to_string();
    let cause = cause.strip_prefix(&format!("{name}: ")).unwrap_or(&cause);
    let mut text = format!(
        "{}: {}",
        style("error").for_stderr().red().bold(),
        Plain(format_args!("{name} failed: {cause}"))
    );
    let mut section = |title: &str, body: &str| {
        for (number, line) in body.lines().enumerate() {
            let _ = write!(
                text,
                "\n  {:<9}{}",
                if number == 0 { title } else { "" },
                Plain(console::strip_ansi_codes(line))
            );
        }
    };
    if in_full {
        section(
            "command:",
            &console::truncate_str(
                failure.command.as_deref().unwrap_or_default(),
                COMMAND_CHARACTERS,
                " ...",
            ),
        );
        section("output:", &failure.output);
    }
    section("log:", failure.log.as_deref().unwrap_or_default());
    text
}

pub fn print_receipt(receipt: &Receipt, global: &Global) {
    match &receipt.refusal {
        Some(_) => output::complain(Plain(describe_receipt(receipt))),
        None => global.inform(Plain(describe_receipt(receipt))),
    }
}

pub fn describe_receipt(receipt: &Receipt) -> String {
    let name = format!("delivery {} for {}", receipt.name(), receipt.input);
    if let (Some(cause), Some(place)) = (&receipt.refusal, &receipt.set_aside) {
        return format!(
            "refused {name}: {cause}; it is set aside in {}",
            place.display()
        );
    }
    let count = |change| {
        receipt
            .files
            .iter()
            .filter(|file| file.change == change)
            .count()
    };
    let counts = output::counts([
        ("new", count(Change::New)),
        ("replaced", count(Change::Replaced)),
        ("unchanged", count(Change::Unchanged)),
    ]);
    format!(
        "received {name}: {}",
        if counts.is_empty() {
            "no files"
        } else {
            &counts
        }
    )
}

/// A file that was recognised and is then not imported would else be lost without a word.
pub fn warn_of_unused_finds(project: &Project, plan: &Plan) {
    let mut warned = Vec::new();
    for (path, verdict) in plan.discovered() {
        if let Verdict::Is(kind) = verdict
            && !warned.contains(&kind.input())
            && !project.uses_input(kind.input())
        {
            warned.push(kind.input());
            output::warn(Plain(format_args!(
                "no rule uses {path} ({}); add \"{}\" to `include`",
                kind.label(),
                kind.pack()
            )));
        }
    }
}

pub fn warn_of_doubts(plan: &Plan) {
    plan.doubts().into_iter().map(Plain).for_each(output::warn);
}
