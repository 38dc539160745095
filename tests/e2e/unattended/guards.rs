//! `check` and `tolerate`.

use super::NOTHING;
use crate::support::Space;

#[test]
fn outputs_that_miss_a_check_never_replace_the_old() {
    let space = Space::with_config(
        r#"rules.r = { in = "in", out = "f", run = "cp {in} {out}", check = { min_size = 4, max_shrink = "30%", run = "! grep bad {out}" } }"#,
    );
    space.write("in", "0123456789").build(&[]);
    for (content, message) in [
        ("012", "`min_size` is 4 B"),
        ("012345", "shrank from 10 B to 6 B"),
        ("0123456bad", "check: the command exited"),
    ] {
        space
            .write("in", content)
            .run(&["build"])
            .exits(1)
            .says(message);
        assert_eq!(space.read("data/r/f"), "0123456789");
    }
    assert_eq!(space.write("in", "0123456").build(&[]), ["r"]);
    assert_eq!(space.write("in", "0123").build(&["--force", "r"]), ["r"]);
    space
        .write("in", "0")
        .run(&["build", "--force", "r"])
        .exits(1);
    assert_eq!(
        space
            .write("in", "0123")
            .build(&["--set", "rules.r.check.run='false'"]),
        NOTHING
    );
}

fn tolerant() -> Space {
    let space = Space::with_config(
        r#"
        rules.get = { each = "in/*", out = "f", run = "grep -v broken {item.path} > {out}", tolerate = { failures = "30%", age = "1d" } }
        rules.use = { each = "@get", in = "@get/{item}", out = "f", run = "cp {in} {out}" }
        rules.all = { in = "@use", out = "f", run = "cat {in} > {out}" }
        "#,
    );
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|item| _ = space.write(&format!("in/{item}"), format!("{item}\n")));
    space
}

#[test]
fn a_tolerated_item_keeps_its_last_good_output_until_it_is_too_old() {
    let space = tolerant();
    space.build(&[]);
    let run = space
        .write("in/a", "broken")
        .write("in/b", "B\n")
        .run(&["build", "--json"])
        .success();
    assert_eq!(
        (run.nodes("tolerated"), space.read("data/all/f")),
        (vec!["get/a".into()], "a\nB\nc\nd\n".into())
    );
    let first = run
        .says("get/a stays as built on")
        .says("failing since")
        .node("get/a");
    assert!(first["last_good"].is_string() && first["error"].as_str().unwrap().contains("code 1"));
    let again = space
        .run(&["build", "--json"])
        .success()
        .says("running get/a");
    assert_eq!(
        (&again.node("get/a")["failing_since"], again.nodes("ran")),
        (&first["failing_since"], vec![])
    );

    let old = space
        .run(&["build", "--json", "--set", "rules.get.tolerate.age=1ms"])
        .success()
        .says("get/a is left out");
    assert_eq!(
        (old.nodes("tolerated"), &old.node("use/a")["left_out"]),
        (vec!["get/a".into(), "use/a".into()], &true.into())
    );
    assert_eq!(space.read("data/all/f"), "B\nc\nd\n");

    assert_eq!(
        space.write("in/a", "A\n").build(&[]),
        ["all", "get/a", "use/a"]
    );
    let later = space
        .write("in/a", "broken")
        .run(&["build", "--json"])
        .node("get/a");
    assert_ne!(later["failing_since"], first["failing_since"]);
}

#[test]
fn the_share_is_rounded_up_and_past_it_every_failure_counts() {
    let space = tolerant();
    space
        .write("in/a", "broken")
        .write("in/b", "broken")
        .build(&[]);
    assert_eq!(space.read("data/all/f"), "c\nd\n");
    let run = space
        .write("in/c", "broken")
        .run(&["build", "--json"])
        .exits(1)
        .says("3 of `get` failed, and `tolerate` allows 2");
    assert_eq!(
        (run.nodes("failed").len(), run.node("all")["state"].clone()),
        (3, "blocked".into())
    );
}

#[test]
fn a_node_that_is_no_item_cannot_be_left_out() {
    let space = tolerant();
    let needs_a = ["build", "--json", "--set", "rules.all.in=@use/a"];
    assert_eq!(
        space
            .write("in/a", "broken")
            .run(&needs_a)
            .exits(1)
            .nodes("blocked"),
        ["all"]
    );

    space.write(
        "import.toml",
        "rules.r = { in = 'in/a', run = 'grep -v broken {in} > {dir}/f', tolerate = 1 }",
    );
    space.run(&["build"]).exits(1);
    space.write("in/a", "fine\n").build(&[]);
    assert_eq!(
        space
            .write("in/a", "broken")
            .run(&["build", "--json"])
            .success()
            .nodes("tolerated"),
        ["r"]
    );
}

#[test]
fn neither_building_items_one_by_one_nor_fail_fast_bypasses_the_budget() {
    let space = tolerant();
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|item| _ = space.write(&format!("in/{item}"), "broken"));
    assert_eq!(
        space
            .run(&["build", "--json", "-j1", "--fail-fast"])
            .exits(1)
            .nodes("failed")
            .len(),
        3
    );
    space
        .run(&["build", "get/d"])
        .exits(1)
        .says("4 of `get` failed");
}

#[test]
fn publish_takes_neither_an_untried_repair_nor_a_rule_of_which_nothing_is_left() {
    let space = tolerant();
    space
        .write(
            "import.toml",
            space.read("import.toml") + "publish = { to = 'p', nodes = 'get/a' }",
        )
        .build(&[]);
    space.write("in/a", "broken").build(&["--publish"]);
    space
        .run(&["publish", "--set", "rules.get.tolerate.age=1ms"])
        .exits(1)
        .says("all of `get` is left out");
    space
        .write("in/a", "repaired")
        .run(&["publish"])
        .exits(1)
        .says("get/a is stale");
}
