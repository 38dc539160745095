//! The same queries on a map that starts from one shard, and on one that starts from all.

use std::path::Path;
use std::time::Instant;

use mimport::maps::osm::ObjectType;
use mimport::maps::shards::{DynamicMap, Folder, Policy, Shard};

pub fn compare(path: &Path) {
    let folder = Folder::new(path);
    let open = |start: &[Shard]| {
        let (sharding, start) = (folder.sharding().unwrap(), start.to_vec());
        DynamicMap::open(sharding, folder.clone(), start, Policy::indefinite()).unwrap()
    };
    let first = super::shards(path)
        .into_iter()
        .max_by_key(|it| it.1)
        .unwrap()
        .0;
    let mut map = open(&[first]);
    map.preload().unwrap();
    let all = map.loaded();
    drop(map);

    let listing = |map: &mut DynamicMap| map.features(ObjectType::Way).unwrap().len();
    let places = |map: &mut DynamicMap| {
        let mut found = |shard: &Shard| map.features_in(&shard.bounds().into()).unwrap().len();
        all.iter().map(&mut found).sum()
    };
    type Query<'a> = &'a dyn Fn(&mut DynamicMap) -> usize;
    let queries: [(&str, Query); 2] = [
        ("all ways", &listing),
        ("each shard's area in turn", &places),
    ];
    for (name, query) in queries {
        let time = |start: &[Shard]| {
            let began = Instant::now();
            let mut map = open(start);
            let found = query(&mut map);
            assert_eq!(map.loaded(), all);
            (began.elapsed().as_secs_f64(), found)
        };
        let mut runs = [(); 5].map(|()| (time(&[first]), time(&all)));
        runs.sort_by(|a, b| (a.0.0 / a.1.0).total_cmp(&(b.0.0 / b.1.0)));
        let ((on_demand, found), (up_front, expected)) = runs[2];
        assert_eq!(found, expected);
        println!(
            "dynamic, {} shards, {name}: {on_demand:.3} s on demand, {up_front:.3} s up front; {:.2}x the time",
            all.len(),
            on_demand / up_front,
        );
    }
}
