//! The graph of rules: their order, and the cycles and dead ends that forbid one.

use petgraph::algo::{astar, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::each::Each;
use super::reference::{Reference, Target};
use super::rule::Rule;
use crate::engine::error::{Error, Result};

/// The rules that are not skipped, each after those that it refers to.
pub fn sort(rules: &[Rule]) -> Result<Vec<usize>> {
    let mut graph = DiGraph::<(), &Reference>::new();
    rules.iter().for_each(|_| _ = graph.add_node(()));
    for (index, rule) in rules
        .iter()
        .enumerate()
        .filter(|(_, rule)| !rule.is_skipped())
    {
        for reference in rule.references() {
            if let Some(needed) = reference.rule() {
                check(rule, reference, &rules[needed])?;
                graph.add_edge(NodeIndex::new(index), NodeIndex::new(needed), reference);
            }
        }
    }
    match toposort(&graph, None) {
        Ok(order) => Ok(order
            .iter()
            .rev()
            .map(|node| node.index())
            .filter(|&rule| !rules[rule].is_skipped())
            .collect()),
        Err(_) => Err(cycle(&graph, rules)),
    }
}

fn check(rule: &Rule, reference: &Reference, needed: &Rule) -> Result<()> {
    let name = &needed.name;
    if needed.is_skipped() {
        let message = format!("`{}` needs `{name}`, which is skipped", rule.name);
        let hint = format!(
            "skip `{}` too, or make this optional with a `?` at its end",
            rule.name
        );
        return if reference.optional {
            Ok(())
        } else {
            Err(reference.span.error(message).hint(hint))
        };
    }
    let wants_items = matches!(reference.target, Target::Named { item: Some(_), .. })
        || matches!(&rule.each, Some(Each::Inherited(each)) if std::ptr::eq(each, reference));
    if wants_items && needed.each.is_none() {
        let error = reference
            .span
            .error(format!("the rule `{name}` has no items"));
        return Err(error.hint(format!("for files that it makes, write `@{name}:FILE`")));
    }
    Ok(())
}

fn cycle(graph: &DiGraph<(), &Reference>, rules: &[Rule]) -> Error {
    let closed = graph.edge_references().find_map(|edge| {
        let (_, back) = astar(
            graph,
            edge.target(),
            |node| node == edge.source(),
            |_| 1,
            |_| 0,
        )?;
        let names: Vec<&str> = [edge.source()]
            .iter()
            .chain(&back)
            .map(|node| rules[node.index()].name.as_str())
            .collect();
        Some(
            edge.weight()
                .span
                .error(format!("the rules form a cycle: {}", names.join(" -> "))),
        )
    });
    closed
        .unwrap_or_else(|| Error::config("the rules form a cycle"))
        .hint("remove one of these references; a node reads its own last output as `{previous}`")
}
