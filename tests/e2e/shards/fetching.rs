//! Shards that are absent, damaged, or on a server.

use std::fs;

use mimport::maps::osm::ObjectType::Way;
use mimport::maps::shards::{DynamicMap, Folder, Policy, Remote};
use mimport::remote::{Client, Location, Patience};

use super::{row, tile};
use crate::http::{Reply, Server};
use crate::support::Space;

fn ways(map: &mut DynamicMap) -> String {
    let ways = map.features(Way);
    ways.map_or_else(|error| format!("{error:#}"), |ways| format!("{ways:?}"))
}

#[test]
fn an_absent_shard_is_the_edge_and_a_damaged_one_an_error_until_it_is_mended() {
    let (space, name) = (row().cut(), tile(1, 0).file_name());
    let open = || {
        let folder = Folder::new(space.root());
        DynamicMap::open(
            folder.sharding().unwrap(),
            folder,
            tile(0, 0),
            Policy::indefinite(),
        )
        .unwrap()
    };
    let (mut map, whole) = (open(), fs::read(space.path(&name)).unwrap());
    for length in 0..whole.len() {
        space.write(&name, &whole[..length]);
        assert!(
            ways(&mut map).starts_with("cannot load the shard 10-551-335"),
            "{length}"
        );
    }
    for index in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[index] ^= 0x55;
        space.write(&name, damaged);
        let found = ways(&mut open());
        assert!(
            found.starts_with("cannot load") || found == "[w12, w23, w34, w50]",
            "{index}: {found}"
        );
    }
    space.write(&name, whole);
    assert_eq!(ways(&mut map), "[w12, w23, w34, w50]");

    space.remove(&name);
    let mut map = open();
    assert_eq!(
        (ways(&mut map), map.missing()),
        ("[w12, w50]".into(), vec![tile(1, 0)])
    );
}

#[test]
fn a_servers_shards_are_cached_while_they_are_current() {
    let (server, cache) = (Server::start(), Space::new());
    let serve = |space: Space| {
        for (name, bytes) in space.tree(".") {
            server.file(&format!("/shards/{name}"), bytes);
        }
    };
    let read = || {
        let folder = Location::parse(&server.url("/shards")).unwrap();
        let remote = Remote::new(Client::new(Patience::default()), folder, cache.path("new"));
        let map = DynamicMap::open(
            remote.sharding().unwrap(),
            remote,
            tile(0, 0),
            Policy::finite(),
        );
        let (ways, mut statuses) = (ways(&mut map.unwrap()), server.statuses());
        statuses.sort();
        (ways, statuses)
    };
    serve(row().cut());
    assert_eq!(read(), ("[w12, w23, w50]".into(), vec![200; 4]));
    assert_eq!(read(), ("[w12, w23, w50]".into(), vec![304; 4]));

    serve(row().way(2, &[2], "").cut());
    assert_eq!(
        read(),
        ("[w2, w12, w23, w50]".into(), vec![200, 304, 304, 304])
    );
    for (name, bytes) in cache.tree("new") {
        cache.write(&format!("new/{name}"), &bytes[..bytes.len() - 1]);
    }
    assert_eq!(read(), ("[w2, w12, w23, w50]".into(), vec![200; 4]));

    server.handle("/shards/10-551-335.osm.pbf", |_| Reply::status(404));
    assert_eq!(read().0, "[w12, w50]");
    server.handle("/shards/10-551-335.osm.pbf", |_| Reply::status(403));
    assert!(read().0.ends_with("the server answers 403 Forbidden"));
}
