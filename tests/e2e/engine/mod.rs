//! The build system, driven with plain commands.

mod commands;
mod config;
mod discovery;
mod items;
mod placeholders;
mod random_graphs;
mod recovery;
mod references;
mod runners;
mod running;
mod scheduling;
mod staleness;
mod tools;

use crate::support::Space;

const NOTHING: [&str; 0] = [];

/// `a.txt` is copied by `copy`, whose lines `count` counts, which `last` repeats.
fn chain() -> Space {
    let space = Space::with_config(
        r#"
        [rules.copy]
        in = "a.txt"
        out = "a.txt"
        run = "cp {in} {out}"
        [rules.count]
        in = "@copy"
        out = "n"
        run = "wc -l < {in} > {out}"
        [rules.last]
        in = "@count"
        run = "cp {in} {out}/n"
        "#,
    );
    space.write("a.txt", "one\n");
    space
}

fn built_chain() -> Space {
    let space = chain();
    assert_eq!(space.build(&[]), ["copy", "count", "last"]);
    space
}

/// A node's reasons in `plan --json`, each as `kind subject`.
#[track_caller]
fn reasons(space: &Space, node: &str) -> Vec<String> {
    let entry = space.run(&["plan", "--json", node]).success().node(node);
    let reasons = entry["reasons"].as_array().unwrap().iter();
    reasons
        .map(|reason| {
            format!(
                "{} {}",
                reason["kind"].as_str().unwrap(),
                reason["subject"].as_str().unwrap()
            )
        })
        .collect()
}
