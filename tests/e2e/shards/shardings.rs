//! Tiles, their names, and the file of a quad tree.

use mimport::maps::geo::Point;
use mimport::maps::shards::{Area, QuadTree, Shard, Sharding, Slippy};
use proptest::prelude::*;

use super::{centre, point, tile};
use crate::support::seeded;

const TREE: &str = "0-0-0+\n1-0-0+\n2-0-0\n2-0-1\n2-1-0\n2-1-1\n1-0-1\n1-1-0\n1-1-1\n";

fn names(shards: impl IntoIterator<Item = Shard>) -> String {
    Vec::from_iter(shards.into_iter().map(|it| it.to_string())).join(" ")
}

#[test]
fn points_lie_in_the_usual_tiles() {
    for (at, name) in [
        ("52.52,13.405", "10-550-335"),
        ("15.301,-61.388", "9-168-233"),
        ("-33.8688,151.2093", "8-235-153"),
        ("0,0", "1-1-1"),
        ("90,-180", "3-0-0"),
        ("-90,180", "3-7-7"),
    ] {
        let shard: Shard = name.parse().unwrap();
        let slippy = Slippy::new(shard.zoom()).unwrap();
        assert_eq!(slippy.shard_at(point(at)), shard);
    }
    let [_, south, _, north] = tile(0, 0).degrees();
    assert_eq!(format!("{south:.7} {north:.7}"), "52.4827802 52.6963611");
}

#[test]
fn a_name_must_be_one_of_the_shards() {
    let tree: QuadTree = TREE.parse().unwrap();
    assert_eq!(tree.shard("2-1-0").unwrap().to_string(), "2-1-0");
    for name in [
        "1-0-0",
        "2-3-3",
        "8-2345-4567",
        "31-0-0",
        "1-1",
        "1--1-1",
        "",
    ] {
        assert!(tree.shard(name).is_err(), "{name}");
    }
}

#[test]
fn neighbours_include_corners_and_the_far_side_of_the_antimeridian() {
    let tree: QuadTree = TREE.parse().unwrap();
    let around = |name| names(tree.neighbours(tree.shard(name).unwrap()));
    assert_eq!(around("2-0-0"), "1-1-0 2-0-1 2-1-0 2-1-1");
    assert_eq!(around("1-1-1"), "1-0-1 1-1-0 2-0-1 2-1-1");
    assert_eq!(Slippy::new(10).unwrap().neighbours(tile(0, 0)).len(), 8);
}

#[test]
fn lines_and_polygons_count_by_their_shape_and_not_their_box() {
    let slippy = Slippy::new(10).unwrap();
    let [a, b, c] = [tile(0, 0), tile(3, 0), tile(3, 2)].map(centre);
    assert_eq!(slippy.shards_along(&[a, b, c]).len(), 6);
    assert_eq!(slippy.shards_along(&[a, Point::MISSING, b]).len(), 2);
    let inside = Vec::from_iter(slippy.shards_in(&Area::from_rings(&[[a, b, c]]).unwrap()));
    assert!(inside.contains(&tile(2, 1)) && !inside.contains(&tile(0, 2)));

    let ring = |size: i32| {
        [(-1, -1), (-1, 1), (1, 1), (1, -1)].map(|(x, y)| centre(tile(x * size, y * size)))
    };
    let frame = Area::from_rings(&[ring(3), ring(1)]).unwrap();
    assert_eq!(slippy.shards_in(&frame).count(), 7 * 7 - 1);

    let slippy = Slippy::new(3).unwrap();
    assert_eq!(
        names(slippy.shards_along(&[point("1,179"), point("1,-179")])),
        "3-0-3 3-7-3"
    );
    let across = Area::from_degrees([179.0, 1.0, -179.0, 2.0]).unwrap();
    assert_eq!(names(slippy.shards_in(&across)), "3-0-3 3-7-3");
}

#[test]
fn a_tree_is_read_however_it_was_saved_and_in_any_order_of_children() {
    let shuffled =
        " 0-0-0 +\r\n\r\n1-1-1\r\n1-0-0+\r\n  2-1-1\r\n2-0-1\r2-1-0\n2-0-0\n1-1-0\n1-0-1";
    assert_eq!(shuffled.parse::<QuadTree>().unwrap().to_string(), TREE);
}

#[test]
fn a_wrong_tree_is_refused_with_its_line() {
    for (text, message) in [
        (
            TREE.replace("2-1-0", "2-2-0"),
            "line 5: expected 2-1-0 or 2-1-1, not 2-2-0",
        ),
        (
            TREE.replace("2-1-0", "2-0-1"),
            "line 5: expected 2-1-0 or 2-1-1, not 2-0-1",
        ),
        (
            TREE.replace("2-0-1", "2-0-4"),
            "line 4: there is no tile 2-0-4",
        ),
        (TREE.replace("1-1-1\n", ""), "it ends before 1-1-1"),
        (
            format!("{TREE}1-1-1"),
            "line 10: 1-1-1 comes after the last tile",
        ),
        ("tiles".into(), "line 1: `tiles` is not a tile's name"),
        (String::new(), "it ends before 0-0-0"),
    ] {
        let error = format!("{:#}", text.parse::<QuadTree>().unwrap_err());
        assert!(error.starts_with(message), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_tiles_corners_are_its_own_and_the_next_points_are_not(
        lat in -900_000_000..=900_000_000,
        lon in -1_800_000_000..=1_800_000_000,
        zoom in 0..=18u32,
    ) {
        let slippy = Slippy::new(zoom).unwrap();
        let at = Point { lat, lon };
        let shard = slippy.shard_at(at);
        let bounds = shard.bounds();
        prop_assert!(bounds.contains(at));
        prop_assert_eq!(shard.file_name().parse::<Shard>().unwrap(), shard);
        for (corner, step) in [(bounds.low, -1), (bounds.high, 1)] {
            prop_assert_eq!(slippy.shard_at(corner), shard);
            let (lat, lon) = (i64::from(corner.lat), i64::from(corner.lon));
            let beyond = [Point::from_units(lat + step, lon), Point::from_units(lat, lon + step)];
            prop_assert!(beyond.into_iter().flatten().all(|it| slippy.shard_at(it) != shard));
        }
        let tree = QuadTree::with_tiles([shard]);
        prop_assert!(tree.has(shard));
        prop_assert_eq!(tree.to_string().parse::<QuadTree>().unwrap(), tree);
    }
}
