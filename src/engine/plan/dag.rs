//! The plan as a petgraph DAG.

use foldhash::HashMap;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Plan;
use super::link::Link;
use super::node::{NodeId, NodeRef};
use crate::engine::config::each::Each;
use crate::engine::config::template::Values;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vertex {
    Node(NodeId),
    /// All items of a rule, so that N nodes which each need M others take N + M edges.
    Rule(u32),
}

/// Edges lead from what is needed to what needs it, and always to a higher index.
pub type Dag = DiGraph<Vertex, ()>;

impl Plan<'_> {
    /// The graph of the nodes for which `is_included` holds. A rule whose items are not known is
    /// one vertex.
    pub(crate) fn dag(&self, is_included: impl Fn(NodeRef) -> bool) -> Dag {
        let mut dag = Dag::new();
        let mut indices: HashMap<Vertex, NodeIndex> = HashMap::default();
        let vertex_of = |link: &Link| link.node().map_or(Vertex::Rule(link.rule), Vertex::Node);
        for &number in &self.project.order {
            let rule = &self.project.rules[number];
            let mut members = Vec::new();
            let listers = self.listers(number);
            for node in self.nodes_of(number).filter(|node| is_included(*node)) {
                let index = dag.add_node(Vertex::Node(node.id));
                let links = self.links(node);
                for link in links.iter().flat_map(|links| links.iter()).chain(&listers) {
                    indices
                        .get(&vertex_of(link))
                        .map(|&needed| dag.add_edge(needed, index, ()));
                }
                indices.insert(Vertex::Node(node.id), index);
                members.push(index);
            }
            if self.group(number).is_none() {
                for reference in rule.references() {
                    let mut links = Vec::new();
                    let is_exact = reference
                        .templates()
                        .all(|template| !template.is_per_item());
                    if !is_exact
                        || self
                            .link_reference(reference, 0, Values::NONE, &mut links)
                            .is_err()
                    {
                        links.extend(reference.rule().map(|rule| Link {
                            dependency: 0,
                            rule: rule as u32,
                            item: None,
                        }));
                    }
                    members.extend(
                        links
                            .iter()
                            .filter_map(|link| indices.get(&vertex_of(link))),
                    );
                }
            }
            if rule.each.is_some() || self.group(number).is_none() {
                let index = dag.add_node(Vertex::Rule(number as u32));
                members
                    .into_iter()
                    .for_each(|member| _ = dag.add_edge(member, index, ()));
                indices.insert(Vertex::Rule(number as u32), index);
            }
        }
        dag
    }

    /// The nodes whose outputs list a rule's items.
    pub(crate) fn listers(&self, rule: usize) -> Vec<Link> {
        let mut links = Vec::new();
        if let Some(Each::Rows(reference) | Each::Files(reference, _)) =
            &self.project.rules[rule].each
        {
            let _ = self.link_reference(reference, 0, Values::NONE, &mut links);
        }
        links
    }
}
