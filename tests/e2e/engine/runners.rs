//! The choice of a runner, on a machine without Slurm. `tests/real/slurm` has a cluster.

use crate::support::{Run, Space};

/// A build that finds none of Slurm's programs.
fn build(space: &Space, args: &[&str]) -> Run {
    Run::of(
        space
            .command(&[&["build", "--json"], args].concat())
            .env("PATH", "/nowhere"),
    )
}

#[test]
fn the_runner_never_counts_and_only_a_stale_node_needs_it() {
    let space = Space::with_config(
        r#"
        settings.runner = "slurm"
        rules.plain.run = "/bin/echo"
        rules.bound = { runner = "slurm", run = "/bin/echo" }
        rules.rows = { each = [{ name = "here", on = "Local" }, { name = "there" }], runner = "{item.on}", run = "/bin/echo" }
        rules.light = { threads = 0, run = "/bin/echo" }
        rules.copy.start_from = "import.toml"
        "#,
    );
    let run = build(&space, &[])
        .exits(1)
        .says("`sinfo` is not installed")
        .says("--runner local");
    assert_eq!(run.nodes("ran"), ["copy", "light", "rows/here"]);
    assert_eq!(
        build(&space, &["--runner", "local"]).success().nodes("ran"),
        ["bound", "plain", "rows/there"]
    );
    let elsewhere = [
        "--set",
        "rules.plain.slurm.partition=other",
        "--set",
        "rules.light.runner=slurm",
    ];
    assert_eq!(build(&space, &elsewhere).success().nodes("ran"), [""; 0]);
    assert!(!space.exists("data/.mimport/jobs"));
}

#[test]
fn downloads_stay_local() {
    let space = Space::with_config(
        r#"rules.feeds = { each = ["a"], url = "https://feeds.invalid/{item}.txt", threads = 1, items.a.run = "/bin/cp import.toml {out}" }"#,
    );
    assert_eq!(
        build(&space, &["--runner", "slurm"]).success().nodes("ran"),
        ["feeds/a"]
    );
}

#[test]
fn bad_options_are_refused_before_anything_runs() {
    for (line, complaint) in [
        ("settings.runner = 'pbs'", "expected \"local\" or \"slurm\""),
        ("settings.slurm.partion = 'a'", "did you mean `partition`?"),
        ("settings.slurm.jobs = 0", "at least 1"),
        (
            "settings.slurm.args = ['-p', 'a']",
            "long options of sbatch",
        ),
        (
            "settings.slurm.args = '--qos high'",
            "long options of sbatch",
        ),
        (
            "settings.slurm.args = '--qos=high --nice=3'",
            "long options of sbatch",
        ),
        ("rules.a.slurm.args = ['--wait']", "long options of sbatch"),
        ("rules.a.slurm.jobs = 3", "unknown key `jobs`"),
    ] {
        let space = Space::with_config(&format!("rules.a.run = 'true'\n{line}"));
        build(&space, &[])
            .exits(2)
            .says(complaint)
            .says("import.toml:2");
    }
}
