//! Stamps existing outputs as current, without running anything.

use super::error::{Error, Result};
use super::plan::link::Readiness;
use super::plan::node::{Flag, NodeRef, Outcome};
use super::plan::{Goal, Plan};
use super::store::commit;
use super::store::files::Look;
use super::store::lock::Lock;
use super::store::stamp::Stamp;

/// Accepts the named nodes against their inputs as these are now, and gives their names.
pub fn accept(lock: &Lock, nodes: &[String]) -> Result<Vec<String>> {
    let plan = Plan::new(
        lock.project,
        &Goal {
            nodes: nodes.to_vec(),
            ..Goal::default()
        },
    )?;
    let mut accepted = Vec::new();
    let result = lock.changing(|| {
        loop {
            plan.expand_and_link();
            plan.check_configuration_of_rules()?;
            for node in plan.nodes().filter(|node| node.node.is_open()) {
                let outcome = match (
                    plan.readiness(node, &plan.links(node)?),
                    node.node.is(Flag::Named),
                ) {
                    (Readiness::Never(waiting @ Outcome::Waiting(_)), _) => waiting,
                    (Readiness::Pending, _) => continue,
                    (_, false) => {
                        node.node.mark(Flag::Kept);
                        plan.keep(node).unwrap_or_else(Outcome::from)
                    }
                    (Readiness::Never(outcome), true) => {
                        return Err(unbuilt(&node.to_string(), &outcome));
                    }
                    (_, true) => {
                        accepted.push(node.to_string());
                        stamp(&plan, lock, node)?
                    }
                };
                node.node.settle(outcome);
            }
            if !plan.can_grow() {
                break;
            }
        }
        plan.check_waiting()?;
        let mut rules = plan.statuses().filter(|status| {
            status.item.is_none()
                && nodes
                    .iter()
                    .any(|name| name.split('/').next() == Some(status.rule))
        });
        rules.try_for_each(|status| match status.outcome {
            Some(outcome @ Outcome::Blocked(_)) => Err(unbuilt(status.rule, outcome)),
            Some(Outcome::Failed(failure)) => Err(failure.error.clone()),
            _ => Ok(()),
        })
    });
    let _ = plan.save();
    result.map(|()| accepted)
}

fn unbuilt(name: &str, outcome: &Outcome) -> Error {
    let needed = match outcome {
        Outcome::Blocked(Some(needed)) => needed,
        _ => "a node",
    };
    Error::config(format!("{name} needs {needed}, which has no outputs"))
        .hint(format!("accept or build {needed} first"))
}

fn stamp(plan: &Plan, lock: &Lock, node: NodeRef) -> Result<Outcome> {
    let (disk, folder) = (&lock.project.disk, node.folder());
    let outputs = plan.as_it_is(node)?;
    let description = plan.describe(node, &plan.links(node)?, Look::Again)?;
    let (mut stamp, _) = plan.draft(&description)?;
    stamp.outputs = outputs.fingerprints();
    let old = Stamp::read(disk, &folder);
    if old.is_err() && node.spec().depfile.is_some() {
        return Err(Error::config(format!(
            "{node} has a `depfile`, and only running it shows which files it reads"
        ))
        .hint("build it instead"));
    }
    if let Ok((old, _)) = old {
        (stamp.seconds, stamp.peak_memory, stamp.notes) = (old.seconds, old.peak_memory, old.notes);
        for path in old.reads.into_keys() {
            stamp
                .reads
                .insert(path.clone(), plan.read_fingerprint(&path, Look::Again)?);
        }
    }
    let seen = commit::restamp(disk, &lock.made, &folder, &stamp, &lock.unique_name())?;
    Ok(Outcome::Fresh(Some(Box::new(
        plan.record(node, outputs)?
            .stamped(description.key(), &stamp, seen),
    ))))
}
