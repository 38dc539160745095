//! Checks routes against the map's own tags, without the profile's reading of them.

use std::collections::HashMap;
use std::path::Path;

use mimport::maps::osm::{Block, ObjectType, Source};
use mimport::maps::routing::Router;

use super::shared::random_pairs;

/// No route by car runs against a one-way or breaks a plain restriction. Beside random routes,
/// one is asked for across each restriction.
pub fn check_cars(map: &Path, router: &Router) {
    let blocks = Source::open(&[map])
        .unwrap()
        .map_blocks(Block::clone)
        .unwrap();
    let ways: HashMap<_, _> = blocks
        .iter()
        .flat_map(Block::ways)
        .map(|way| (way.id, way))
        .collect();
    let graph = router.graph();
    let edges = (0..graph.edges().len() as u32).map(|edge| (graph.way(edge).id(), edge));
    let edges: HashMap<i64, u32> = edges.collect();
    let middle = |way: &i64| {
        let points = graph.lines().points(edges[way]);
        points[0].toward(points[1], 0.5)
    };

    // By the first way: the via node if any, all ways in order, and whether it prescribes them.
    let mut restrictions = HashMap::<i64, Vec<(Option<i64>, Vec<i64>, bool)>>::new();
    let mut pairs = random_pairs(graph, 1000);
    for relation in blocks.iter().flat_map(Block::relations) {
        let value = relation.tags.get("restriction").unwrap_or_default();
        let ids = |kind, role: &'static str| {
            let members = relation
                .members()
                .filter(move |it| (it.object_type, it.role) == (kind, role));
            members.map(|member| member.id)
        };
        let roles =
            ["from", "via", "to"].map(|role| ids(ObjectType::Way, role).collect::<Vec<_>>());
        let (via, sequence) = (ids(ObjectType::Node, "via").next(), roles.concat());
        let is_end =
            |way: &i64| [ways[way].nodes.first(), ways[way].nodes.last()].contains(&via.as_ref());
        let is_plain = relation.tags.iter().all(|(key, _)| key != "except")
            && (value.starts_with("no_") || value.starts_with("only_"))
            && (roles[0].len(), roles[2].len()) == (1, 1)
            && via.is_some() == roles[1].is_empty()
            && roles[0] != roles[2]
            && sequence
                .iter()
                .all(|way| edges.contains_key(way) && (via.is_none() || is_end(way)));
        // One that prescribes the wrong way of a one-way is an error in the map.
        let is_possible =
            |to: &i64| !ways[to].tags.is("oneway", "yes") || ways[to].nodes.last() != via.as_ref();
        if is_plain && roles[2].iter().all(is_possible) {
            pairs.push([middle(&roles[0][0]), middle(&roles[2][0])]);
            let restriction = (via, sequence, value.starts_with("only_"));
            restrictions
                .entry(roles[0][0])
                .or_default()
                .push(restriction);
        }
    }

    let mut searcher = router.searcher();
    for pair in pairs {
        let [Some(from), Some(to)] = pair.map(|point| router.locate(point, 1.0)) else {
            continue;
        };
        let links = searcher
            .route(&from, &to)
            .map_or(Vec::new(), |route| route.links);
        let taken: Vec<i64> = links.iter().map(|link| graph.way(link / 2).id()).collect();
        for (index, (link, way)) in links.iter().zip(&taken).enumerate() {
            let (tags, nodes) = (ways[way].tags, graph.node_ids(link / 2));
            let banned = ["-1", "yes"][*link as usize % 2];
            let has_exception = tags.iter().any(|(key, _)| key.starts_with("oneway:"));
            assert!(
                !tags.is("oneway", banned) || has_exception,
                "{pair:?} runs against way {way}"
            );
            let end = if link % 2 == 0 {
                nodes.last()
            } else {
                nodes.first()
            };
            for (via, sequence, is_only) in restrictions.get(way).into_iter().flatten() {
                let is_broken = match (via, taken.get(index + 1)) {
                    (Some(via), Some(next)) => {
                        end == Some(via) && (*next == sequence[1]) != *is_only
                    }
                    _ => {
                        // Turning round on a way makes it another sequence.
                        let runs = links[index..].chunk_by(|a, b| {
                            a % 2 == b % 2 && graph.way(a / 2).id() == graph.way(b / 2).id()
                        });
                        !is_only
                            && runs
                                .map(|run| graph.way(run[0] / 2).id())
                                .take(sequence.len())
                                .eq(sequence.iter().copied())
                    }
                };
                assert!(!is_broken, "{pair:?} breaks the restriction {sequence:?}");
            }
        }
    }
}
