//! The programs and scripts that a command depends on.

use serde_json::json;

use super::{NOTHING, reasons};
use crate::support::{Run, Space};

#[test]
fn a_changed_script_or_program_reruns_the_node() {
    let space = Space::with_config(
        "rules.script.run = 'sh job.sh --config=job.cfg'\nrules.program.run = 'env X=1 helper'",
    );
    space
        .write("job.sh", "true")
        .write("job.cfg", "")
        .script("bin/helper", "true");
    let path = format!(
        "{}:{}",
        space.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let build = || {
        Run::of(space.command(&["build", "--json"]).env("PATH", &path))
            .success()
            .nodes("ran")
    };
    build();
    space.write("job.sh", "true # new");
    assert_eq!(reasons(&space, "script"), ["tool-changed job.sh"]);
    assert_eq!(build(), ["script"]);
    space
        .write("job.cfg", "1")
        .script("bin/helper", "true # new");
    assert_eq!(build(), ["program", "script"]);
    assert_eq!(build(), NOTHING);
}

#[test]
fn show_lists_the_tools_without_inputs_redirects_and_base_utilities() {
    let space = Space::with_config(
        r#"
        [rules.r]
        each = ["a"]
        in = "input"
        tools = ["lib/*.py", "!dropped", "absent?"]
        run = "sort input dropped < read >> written; {root}/{item}.sh --style={root}/style; bash -c 'sh inner.sh'"
        "#,
    );
    for file in [
        "input", "dropped", "read", "written", "a.sh", "inner.sh", "lib/m.py", "style",
    ] {
        space.script(file, "true");
    }
    assert_eq!(
        space.run(&["show", "r/a", "--json"]).success().json()["tools"],
        json!(["a.sh", "inner.sh", "lib/m.py", "read", "style"])
    );
}

#[test]
fn a_tool_that_changes_during_the_run_gets_a_warning() {
    let space = Space::with_config("rules.r.run = 'echo x | tee -a runs.log'");
    space
        .run(&["build"])
        .success()
        .says("tools = [\"!runs.log\"]");
    assert_eq!(space.build(&[]), ["r"]);
    let dropped = ["--set", "rules.r.tools=['!runs.log']"];
    space.build(&dropped);
    assert_eq!(space.build(&dropped), NOTHING);
}

#[test]
fn a_program_that_is_not_installed_fails_its_node_plainly() {
    let space = Space::with_config(
        "rules.a.run = 'no-such-tool'\nrules.b.run = ['no-such-tool']\nrules.c = { run = 'true', tools = 'no-such-tool' }\nrules.d.run = 'true'",
    );
    let run = space
        .run(&["build", "--json"])
        .exits(1)
        .says("no-such-tool: command not found");
    assert_eq!(
        run.says("b failed: `no-such-tool` is not installed")
            .says("c failed: `no-such-tool` is not installed")
            .nodes("ran"),
        ["d"]
    );
}

#[test]
fn a_script_without_a_first_line_runs_as_in_a_shell() {
    let space = Space::with_config("rules.r = { out = 'f', run = './bare {out}' }");
    space
        .script("bare", "")
        .write("bare", "echo ran > $1")
        .build(&[]);
    assert_eq!(space.read("data/r/f"), "ran\n");
}
