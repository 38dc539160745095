//! Turn restrictions: from relations to banned sequences of links, and the states that track them.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::network::Network;
use crate::maps::osm::{ObjectType, Relation};

/// The most edges that a restriction's via ways may have.
const MAX_VIA_EDGES: usize = 128;

/// A restriction relation that binds the profile.
pub struct Restriction {
    /// Whether it prescribes the turn instead of banning it.
    is_only: bool,
    is_u_turn: bool,
    /// The degrees to the right that fit the turn it names.
    angles: Range<f32>,
    from: Vec<i64>,
    via_node: Option<i64>,
    via_ways: Vec<i64>,
    to: Vec<i64>,
}

impl Restriction {
    pub fn read(relation: Relation, modes: &[String]) -> Option<Self> {
        let tags = relation.tags;
        let specific = |mode: &String| tags.get_suffixed("restriction", mode);
        let value = modes.iter().find_map(specific).or_else(|| {
            // An older spelling names the mode in the type.
            let only_for = tags
                .get("type")
                .and_then(|it| it.strip_prefix("restriction:"));
            let binds = only_for.is_none_or(|mode| modes.iter().any(|own| own == mode));
            tags.get("restriction").filter(|_| binds)
        })?;
        let mut exceptions = tags.get("except").unwrap_or_default().split([';', ',']);
        let is_exempt = exceptions.any(|exempt| modes.iter().any(|mode| mode == exempt.trim()));
        let is_only = value.starts_with("only_");
        if is_exempt || !(is_only || value.starts_with("no_")) || value.ends_with("_on_red") {
            return None;
        }
        let ids = |object_type, role: &'static str| {
            let members = relation.members();
            let members =
                members.filter(move |it| (it.object_type, it.role) == (object_type, role));
            members.map(|member| member.id)
        };
        Some(Self {
            is_only,
            is_u_turn: value.ends_with("_u_turn"),
            angles: match value.split_once('_')?.1 {
                "left_turn" => -180.0..-20.0,
                "right_turn" => 20.0..180.0,
                "straight_on" => -60.0..60.0,
                _ => -180.0..180.0,
            },
            from: ids(ObjectType::Way, "from").collect(),
            via_node: ids(ObjectType::Node, "via").next(),
            via_ways: ids(ObjectType::Way, "via").collect(),
            to: ids(ObjectType::Way, "to").collect(),
        })
    }

    /// The sequences of links that it speaks of: none if its members are missing or do not meet.
    fn paths(&self, network: &Network) -> Vec<Vec<u32>> {
        let way = |id: &i64| network.map.way_index(*id);
        let via_ways: Option<Vec<u32>> = self.via_ways.iter().map(way).collect();
        let Some(via_ways) = via_ways else {
            return Vec::new();
        };
        let via_node = self.via_node.and_then(|id| network.map.node_index(id));
        let mut paths = Vec::new();
        for from in self.from.iter().filter_map(way) {
            let edges = network.edges_of(from);
            let links = (2 * edges.start..2 * edges.end).filter(|&link| network.is_open(link));
            let starts: Vec<Vec<u32>> = if via_ways.is_empty() {
                let arrives = |link: &u32| Some(network.first_node(link ^ 1)) == via_node;
                links.filter(arrives).map(|link| vec![link]).collect()
            } else {
                links
                    .flat_map(|link| follow(network, link, &via_ways))
                    .collect()
            };
            for to in self.to.iter().filter_map(way) {
                let mut found = Vec::new();
                for start in &starts {
                    let last = start[start.len() - 1];
                    let exits = network
                        .successors(last)
                        .filter(|&exit| network.way(exit) == to);
                    // From a way onto itself, only the name tells turning round from going on.
                    let is_meant = |&exit: &u32| {
                        network.way(last) != to || (exit == last ^ 1) == self.is_u_turn
                    };
                    found.extend(
                        exits
                            .filter(is_meant)
                            .map(|exit| [start, &[exit][..]].concat()),
                    );
                }
                // Of a way that runs through the junction, or returns to it, only the name
                // tells which side is meant.
                if found.len() > 1 && via_ways.is_empty() {
                    found.retain(|path: &Vec<u32>| {
                        let change = network.heading(path[1]) - network.heading(path[0] ^ 1);
                        self.angles.contains(&((change + 720.0) % 360.0 - 180.0))
                    });
                }
                if found.len() == 1 || (from == to && self.is_u_turn) {
                    paths.extend(found);
                }
            }
        }
        paths
    }
}

/// The paths that start with `first` and then run along all via ways, to each vertex on the last.
/// The ways may be listed in any order.
fn follow(network: &Network, first: u32, via_ways: &[u32]) -> Vec<Vec<u32>> {
    let (mut complete, mut open) = (Vec::new(), vec![vec![first]]);
    // Via ways form a line, so there is next to no branching; the count only ends odd cases.
    for _ in 0..4 * MAX_VIA_EDGES {
        let Some(path) = open.pop() else { break };
        let is_used = |way: &u32| path[1..].iter().any(|&link| network.way(link) == *way);
        for next in network.successors(path[path.len() - 1]) {
            let is_new = path[1..].iter().all(|link| link / 2 != next / 2);
            if is_new && via_ways.contains(&network.way(next)) && path.len() <= MAX_VIA_EDGES {
                open.push([&path, &[next][..]].concat());
            }
        }
        if via_ways.iter().all(is_used) {
            complete.push(path);
        }
    }
    complete
}

/// The banned sequences of links. A state stands for the longest start of one that a traveller
/// has just followed, so restrictions may overlap in any way.
pub struct Bans {
    banned: HashSet<Vec<u32>>,
    /// Whether a banned sequence starts with each link.
    starts_one: Vec<bool>,
    /// The links that each further state stands for, sorted by the last.
    pub copies: Vec<Vec<u32>>,
    states: HashMap<Vec<u32>, u32>,
    /// The number of restrictions that apply to the graph.
    pub applied: usize,
}

impl Bans {
    pub fn new(network: &Network) -> Self {
        let links = 2 * network.edges.len();
        let (mut banned, mut applied) = (HashSet::default(), 0);
        for (_, restriction) in &network.map.relations {
            let paths = restriction.paths(network);
            applied += usize::from(!paths.is_empty());
            if !restriction.is_only {
                banned.extend(paths);
                continue;
            }
            for start in paths
                .iter()
                .flat_map(|path| (1..path.len()).map(|end| &path[..end]))
            {
                let exits = network.successors(start[start.len() - 1]);
                let taken = exits.map(|exit| [start, &[exit]].concat());
                banned.extend(taken.filter(|taken| !paths.iter().any(|it| it.starts_with(taken))));
            }
        }
        let mut starts_one = vec![false; links];
        let mut copies = BTreeSet::new();
        for path in &banned {
            starts_one[path[0] as usize] = true;
            copies.extend((2..path.len()).map(|end| (path[end - 1], path[..end].to_vec())));
        }
        let copies: Vec<Vec<u32>> = copies.into_iter().map(|(_, path)| path).collect();
        Self {
            banned,
            starts_one,
            states: copies.iter().cloned().zip(links as u32..).collect(),
            copies,
            applied,
        }
    }

    /// The link that a state is on.
    pub fn link(&self, state: u32) -> u32 {
        self.history(state)
            .map_or(state, |path| path[path.len() - 1])
    }

    fn history(&self, state: u32) -> Option<&[u32]> {
        let copy = (state as usize).checked_sub(self.starts_one.len())?;
        Some(&self.copies[copy])
    }

    /// The state after turning into `exit`, unless that is banned.
    pub fn after(&self, state: u32, exit: u32) -> Option<u32> {
        let path = match self.history(state) {
            Some(history) => [history, &[exit]].concat(),
            None if self.starts_one[state as usize] => vec![state, exit],
            None => return Some(exit),
        };
        let mut endings = (0..path.len() - 1).map(|start| &path[start..]);
        let is_banned = endings.clone().any(|ending| self.banned.contains(ending));
        let copy = endings.find_map(|ending| self.states.get(ending).copied());
        (!is_banned).then_some(copy.unwrap_or(exit))
    }
}
