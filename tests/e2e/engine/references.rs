//! What each form of reference stands for, and what it makes stale.

use super::{NOTHING, reasons};
use crate::support::Space;

const MAKERS: &str = r#"
    [inputs]
    styles = "styles"
    areas = "areas/*.poly"
    [rules.tile]
    each = ["a-1", "a-2", "b-1"]
    in = "{item}.txt?"
    run = "echo {item} > {out}/map.x; mkdir {out}/sub; cat {in} /dev/null > {out}/sub/map.y"
    [rules.named]
    out = ["one", "deep/two"]
    run = "touch {out} {dir}/extra"
"#;

fn space_with(rule: &str) -> Space {
    let space = Space::with_config(&format!("{MAKERS}\n[rules.user]\n{rule}"));
    for file in [
        "styles/day.css",
        "styles/.hidden",
        "styles/x/night.css",
        "areas/b.poly",
        "areas/a.poly",
        "areas/._a.poly",
        "m [1].pbf",
    ] {
        space.write(file, file);
    }
    space
}

#[test]
fn each_form_gives_its_paths() {
    let cases = [
        ("./styles/", "styles"),
        ("areas/*.poly", "areas/a.poly areas/b.poly"),
        ("**/*.css", "styles/day.css styles/x/night.css"),
        ("m [1].pbf", "m [1].pbf"),
        ("*/map.x?", ""),
        ("absent?", ""),
        ("@styles", "styles"),
        ("@styles:x/*.css", "styles/x/night.css"),
        ("@areas/b", "areas/b.poly"),
        ("@named", "data/named/one data/named/deep/two"),
        ("@named:extra", "data/named/extra"),
        ("@named:absent?", ""),
        ("@tile", "data/tile/a-1 data/tile/a-2 data/tile/b-1"),
        ("@tile/a-*", "data/tile/a-1 data/tile/a-2"),
        ("@tile/c?", ""),
        ("@tile/b-1:sub", "data/tile/b-1/sub"),
        ("@tile/*-1:map.*", "data/tile/a-1/map.x data/tile/b-1/map.x"),
        (
            "@tile/b-1:**/map.*",
            "data/tile/b-1/map.x data/tile/b-1/sub/map.y",
        ),
    ];
    for (reference, paths) in cases {
        let space = space_with(&format!(
            "in = '{reference}'\nout = 'seen'\nrun = 'echo {{in}} > {{out}}'"
        ));
        space.build(&[]);
        assert_eq!(space.read("data/user/seen").trim(), paths, "{reference}");
        assert_eq!(space.build(&[]), NOTHING, "{reference}");
    }
}

#[test]
fn only_the_items_and_files_referred_to_count() {
    let space = space_with(
        "each = ['a', 'b']\nin = '@tile/{item}-*'\nrun = 'true'\n[rules.part]\nin = '@tile:map.x'\nrun = 'true'",
    );
    space.build(&[]);
    space.write("a-2.txt", "new");
    assert_eq!(space.build(&[]), ["tile/a-2", "user/a"]);
}

#[test]
fn a_folder_counts_with_all_below_it_through_links_but_without_the_output_folder() {
    let space = Space::with_config("rules.all = { in = '.', run = 'true' }");
    let outside = Space::new();
    outside.write("f", "1");
    std::os::unix::fs::symlink(outside.root(), space.path("link")).unwrap();
    std::os::unix::fs::symlink(".", space.path("loop")).unwrap();
    space.build(&[]);
    assert_eq!(space.build(&[]), NOTHING);
    outside.write("f", "2");
    space.write("x/.y", "");
    assert_eq!(
        reasons(&space, "all"),
        ["input-changed link/f", "input-added x/.y"]
    );
}

#[test]
fn an_optional_reference_never_hides_a_failure() {
    let space =
        Space::with_config("rules.bad.run = 'false'\nrules.user = { in = '@bad?', run = 'true' }");
    assert_eq!(
        space.run(&["build", "--json"]).exits(1).nodes("blocked"),
        ["user"]
    );
}

#[test]
fn a_file_that_a_node_did_not_make_fails_the_one_that_needs_it() {
    let space = space_with("in = '@named:onee'\nrun = 'true'");
    for _ in 0..2 {
        space
            .run(&["build"])
            .exits(1)
            .says("named did not make `onee`")
            .says("did you mean `one`?");
    }
}

#[test]
fn after_orders_but_does_not_count() {
    let space = space_with("after = '@tile/a-1'\nrun = 'cp data/tile/a-1/map.x {out}'");
    assert_eq!(space.build(&["user"]), ["tile/a-1", "user"]);
    space.write("a-1.txt", "new");
    assert_eq!(space.build(&["user"]), ["tile/a-1"]);
}

#[test]
fn start_from_assembles_a_tree_of_copies() {
    let space = space_with(
        r#"start_from = { "gtfs/{item}.zip" = "@tile:map.x", css = "styles", "all/" = "@areas/a", "." = "@named", "t/{item}" = "@tile/b-1" }
        [rules.edit]
        start_from = "@tile/a-1"
        run = "echo more >> {dir}/map.x""#,
    );
    space.build(&[]);
    let expected = [
        "all/a.poly",
        "css/.hidden",
        "css/day.css",
        "css/x/night.css",
        "deep/two",
        "gtfs/a-1.zip",
        "gtfs/a-2.zip",
        "gtfs/b-1.zip",
        "one",
        "t/b-1/map.x",
        "t/b-1/sub/map.y",
    ];
    assert_eq!(
        Vec::from_iter(space.tree("data/user").into_keys()),
        expected
    );
    assert_eq!(
        (
            space.read("data/edit/map.x"),
            space.read("data/tile/a-1/map.x")
        ),
        ("a-1\nmore\n".into(), "a-1\n".into())
    );
    space_with("start_from = '@tile'")
        .run(&["build"])
        .exits(1)
        .says("copies both");
}
