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
fn a_missing_slurm_is_said_once_and_neither_retried_nor_tolerated() {
    let space = Space::with_config(
        "rules.a = { each = ['x', 'y'], run = '/bin/echo', retries = 2, tolerate = '100%' }",
    );
    let run = build(&space, &["--runner", "slurm"])
        .exits(1)
        .says("failed like a/x: a/y");
    assert_eq!(run.nodes("failed"), ["a/x", "a/y"]);
    assert_eq!(run.stderr.matches("is not installed").count(), 1);
}

#[test]
fn states_come_back_from_a_build_that_was_cut_off_while_it_recalled_its_jobs() {
    let space = Space::with_config("rules.a.run = '/bin/echo'");
    build(&space, &[]).success();
    space.write("data/.mimport/state/other/file", "");
    for (file, content) in [
        ("0.home", "\"state/ended\""),
        ("0.state/file", "kept"),
        ("mail/0.started", "7"),
        ("mail/0.failed", "{}"),
        ("1.home", "\"state/queued\""),
        ("1.state/file", "kept"),
        ("mail/1.started", "withdrawn"),
    ] {
        space.write(&format!("data/.mimport/jobs/old/{file}"), content);
    }
    space.write("data/.mimport/running/groups", "");
    build(&space, &["--force", "a"]).success();
    for node in ["ended", "queued"] {
        assert_eq!(
            space.read(&format!("data/.mimport/state/{node}/file")),
            "kept"
        );
    }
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
        ("rules.a.slurm.args = ['--quiet']", "long options of sbatch"),
        (
            "rules.a.slurm.args = ['--ntasks=2']",
            "long options of sbatch",
        ),
        (
            "rules.a.slurm.args = ['--nodes=2']",
            "long options of sbatch",
        ),
        ("rules.a.slurm.jobs = 3", "unknown key `jobs`"),
    ] {
        let space = Space::with_config(&format!("rules.a.run = 'true'\n{line}"));
        build(&space, &[])
            .exits(2)
            .says(complaint)
            .says("import.toml:2");
    }
}
