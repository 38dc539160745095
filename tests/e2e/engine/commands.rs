//! `clean`, `accept`, `--keep`, `show`, `log`, `graph` and `step`.

use serde_json::json;

use super::{NOTHING, built_chain, chain};
use crate::support::{Space, repository};

fn cleaned(space: &Space, arguments: &[&str]) -> serde_json::Value {
    space
        .run(&[&["clean", "--json"], arguments].concat())
        .success()
        .json()["deleted"]
        .clone()
}

#[test]
fn clean_deletes_what_is_named_and_optionally_its_dependents() {
    let space = built_chain();
    assert_eq!(
        cleaned(&space, &["count", "--dependents", "--dry-run"]),
        json!(["count", "last"])
    );
    assert_eq!(space.build(&[]), NOTHING);
    assert_eq!(cleaned(&space, &["count"]), json!(["count"]));
    assert!(!space.exists("data/count") && !space.exists("data/count.finished"));
    assert_eq!(space.build(&[]), ["count"]);
    space.run(&["clean"]).exits(2);
    space
        .run(&["clean", "cuont"])
        .exits(2)
        .says("did you mean `count`?");
    space.run(&["clean", ".."]).exits(2);
}

#[test]
fn clean_follows_items_and_finds_orphans() {
    let space = Space::with_config(
        r#"
        rules.a = { each = ["1", "2", "3"], run = "touch {dir}/{item}.x" }
        rules.b = { each = "@a", in = "@a/{item}", run = "true" }
        rules.c = { each = "@a/1:*.x", run = "true" }
        rules.history.run = "true {previous}"
        "#,
    );
    space.build(&["--set", "rules.old.run='true'"]);
    space.write("data/mine/f", "");
    assert_eq!(
        cleaned(&space, &["-n", "a/2", "--dependents"]),
        json!(["a/2", "b/2"])
    );
    assert_eq!(
        cleaned(&space, &["-n", "a/1", "--dependents"]),
        json!(["a/1", "b/1", "c/1"])
    );
    assert_eq!(
        cleaned(&space, &["--orphans", "--set", "rules.a.each=['1', '2']"]),
        json!(["a/3", "b/3", "old"])
    );
    assert_eq!(
        cleaned(&space, &["--all"]),
        json!(["a/1", "a/2", "b/1", "b/2", "c/1"])
    );
    assert_eq!(cleaned(&space, &["history"]), json!(["history"]));
    assert!(space.exists("data/mine/f") && !space.exists("data/a"));
}

#[test]
fn accept_stamps_outputs_without_running() {
    let space = chain();
    space
        .run(&["accept", "copy"])
        .exits(2)
        .says("data/copy does not exist");
    space
        .write("data/copy/a.txt", "by\nhand\n")
        .write("data/last/n", "");
    space
        .run(&["accept", "last"])
        .exits(2)
        .says("last needs count");
    space
        .run(&["accept", "copy"])
        .success()
        .prints("accepted copy");
    assert_eq!(space.remove("data/last").build(&[]), ["count", "last"]);
    assert_eq!(space.read("data/last/n"), "2\n");

    space
        .write("a.txt", "new\n")
        .run(&["accept", "count", "copy"])
        .success();
    assert_eq!(space.build(&[]), NOTHING);
}

#[test]
fn accept_refuses_a_node_whose_further_inputs_are_unknown() {
    let space =
        Space::with_config("rules.r = { depfile = '{dir}/d', run = 'echo a: b > {dir}/d' }");
    space
        .write("data/r/f", "")
        .run(&["accept", "r"])
        .exits(2)
        .says("`depfile`");
}

#[test]
fn keep_uses_a_node_as_it_is_for_one_build() {
    let space = built_chain();
    space
        .write("a.txt", "1\n2\n3\n")
        .write("data/copy/a.txt", "1\n2\n");
    assert_eq!(space.build(&["--keep", "copy"]), ["count", "last"]);
    assert_eq!(space.read("data/last/n"), "2\n");
    assert_eq!(space.build(&[]), ["copy", "count", "last"]);
    chain()
        .run(&["build", "--keep", "copy"])
        .exits(2)
        .says("does not exist");
}

#[test]
fn show_and_log_tell_of_a_node() {
    let space = Space::with_config(
        r#"
        [rules.r]
        description = "Says {item}"
        each = [{ name = "a", zoom = 9 }, "b"]
        run = '''echo said {item} >&2; echo '{"rows": 3}' > {dir}/report.json'''
        items.a.memory = "1GiB"
        "#,
    );
    space.build(&[]);
    let node = space.run(&["show", "r/a", "--json"]).success().json();
    assert_eq!(
        [
            &node["rule"]["memory"],
            &node["stamp"]["format"],
            &node["report"]["rows"]
        ],
        [&json!("1GiB"), &json!(1), &json!(3)]
    );
    space
        .run(&["show", "r/a"])
        .prints("r/a: Says a")
        .prints("zoom = 9")
        .prints("rows: 3");
    space.run(&["show", "r"]).prints("fresh       b");
    space.run(&["show"]).prints("2 fresh");
    assert_eq!(space.run(&["log", "r/b"]).stdout, "said b\n");
    assert_eq!(
        space.run(&["log", "r", "--json"]).json()["logs"][0]["text"],
        "said a\n"
    );
    space.run(&["log", "r/c"]).exits(2);
}

#[test]
fn graph_prints_dot_mermaid_and_json() {
    let space = Space::with_config(
        "rules.a = { each = ['x\"y'], run = 'true' }\nrules.b = { in = '@a', run = 'true', description = 'Joins' }",
    );
    space
        .run(&["graph"])
        .prints(r#""a/x\"y" -> "b";"#)
        .prints(r#"label="b\nJoins""#);
    space
        .run(&["graph", "--format", "mermaid"])
        .prints("n0[\"a/x#34;y\"]")
        .prints("n0 --> n1");
    assert_eq!(
        space.run(&["graph", "--rules", "--json"]).json()["edges"],
        json!([{"from": "a", "to": "b"}])
    );
}

#[test]
fn a_step_gives_the_same_bytes_on_its_own() {
    let space = Space::with_config("rules.f = { step = 'feed', in = 'gtfs', with.name = 'town' }");
    space
        .copy(&repository("examples/town/gtfs/town"), "gtfs")
        .build(&[]);
    space
        .run(&[
            "step",
            "feed",
            "--in",
            "gtfs",
            "--with",
            "name=town",
            "--out",
            "alone",
        ])
        .success();
    assert!(space.tree("alone") == space.tree("data/f") && space.exists("alone/report.json"));
    space.run(&["step"]).prints("schedule");
    space
        .run(&["step", "feed", "--with", "nmae=x", "--out", "x"])
        .exits(2);
}

#[test]
fn the_demo_town_builds() {
    let space = Space::new();
    space
        .copy(&repository("import.toml"), "import.toml")
        .copy(&repository("examples/town"), "examples/town");
    let run = space.run(&["build", "--json"]).success();
    assert!(run.nodes("ran").contains(&"schedule".to_owned()));
    assert_eq!((run.nodes("waiting"), space.build(&[])), (vec![], vec![]));
}
