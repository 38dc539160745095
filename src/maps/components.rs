//! Strongly connected components, by Tarjan's algorithm without recursion.

use super::NONE;
use super::groups::Groups;

/// The parts of a graph within which every node reaches every other.
pub struct Components {
    /// The component of each node.
    pub of_node: Vec<u32>,
    /// The number of nodes in each component.
    pub sizes: Vec<u32>,
}

impl Components {
    /// Finds them in the graph whose nodes have these arcs.
    pub fn find<T>(arcs: &Groups<T>, head: impl Fn(&T) -> u32) -> Self {
        let mut of_node = vec![NONE; arcs.len()];
        let mut sizes = Vec::new();
        // The lowest position in `open` that a node is known to reach.
        let mut lowest = vec![NONE; arcs.len()];
        let mut open = Vec::new();
        // Node, its position in `open`, and its next arc.
        let mut path: Vec<[u32; 3]> = Vec::new();
        for root in 0..arcs.len() as u32 {
            let mut entered = (lowest[root as usize] == NONE).then_some(root);
            loop {
                if let Some(node) = entered.take() {
                    lowest[node as usize] = open.len() as u32;
                    path.push([node, open.len() as u32, 0]);
                    open.push(node);
                }
                let Some([node, position, next]) = path.last_mut() else {
                    break;
                };
                let own = *node as usize;
                if let Some(other) = arcs[*node].get(*next as usize).map(&head) {
                    if lowest[other as usize] == NONE {
                        entered = Some(other);
                        continue;
                    }
                    if of_node[other as usize] == NONE {
                        lowest[own] = lowest[own].min(lowest[other as usize]);
                    }
                    *next += 1;
                    continue;
                }
                if lowest[own] == *position {
                    let size = open.len() as u32 - *position;
                    for member in open.drain(*position as usize..) {
                        of_node[member as usize] = sizes.len() as u32;
                    }
                    sizes.push(size);
                }
                path.pop();
            }
        }
        Self { of_node, sizes }
    }
}

#[cfg(test)]
mod tests {
    use petgraph::graph::DiGraph;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_petgraph(arcs in prop::collection::vec((0..30u32, 0..30u32), 1..70)) {
            let found = Components::find(&Groups::by_key(30, arcs.iter().copied()), |&head| head);
            for members in petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(&arcs)) {
                let component = found.of_node[members[0].index()];
                prop_assert_eq!(found.sizes[component as usize] as usize, members.len());
                prop_assert!(members.iter().all(|node| found.of_node[node.index()] == component));
            }
        }
    }
}
