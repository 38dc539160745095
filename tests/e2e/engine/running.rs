//! Staging, failures, events and the guards around a running command.

use super::{NOTHING, built_chain};
use crate::support::Space;

#[test]
fn a_failure_keeps_the_last_outputs_blocks_dependents_and_lets_the_rest_go_on() {
    let space = built_chain();
    let broken = "rules.copy.run='echo half > {out}; seq 100; false | cat'";
    let run = space
        .run(&[
            "build",
            "--json",
            "--set",
            broken,
            "--set",
            "rules.other.run='true'",
        ])
        .exits(1);
    assert_eq!(
        [run.nodes("failed"), run.nodes("blocked"), run.nodes("ran")],
        [vec!["copy"], vec!["count", "last"], vec!["other"]]
    );
    let run = run
        .says("copy failed: the command exited with code 1")
        .says("seq 100; false")
        .says(" 100\n")
        .says("data/.mimport/logs/copy.log");
    assert!(!run.stderr.contains(" 50\n"));
    space.run(&["log", "copy"]).success().prints("\n50\n");
    assert_eq!(space.read("data/copy/a.txt"), "one\n");
    assert_eq!(space.leftovers(), NOTHING);
    assert_eq!(space.build(&[]), NOTHING);
}

#[test]
fn fail_fast_starts_nothing_more() {
    let space = Space::with_config("rules.r = { each = ['a', 'b', 'c'], run = 'false' }");
    let run = space
        .run(&["build", "--json", "-j1", "--fail-fast"])
        .exits(1);
    assert_eq!(
        (run.nodes("failed").len(), run.nodes("blocked").len()),
        (1, 2)
    );
}

#[test]
fn every_run_starts_in_an_empty_folder_and_must_write_its_out() {
    let space = Space::with_config(
        "vars.name = 'a'\nrules.r.run = '[ -z \"$(ls -A {dir})\" ]; touch {dir}/{vars.name}'",
    );
    space.build(&[]);
    space.build(&["--set", "vars.name=b"]);
    assert_eq!(Vec::from_iter(space.tree("data/r").into_keys()), ["b"]);
    space
        .run(&["build", "--set", "rules.r.out=c"])
        .exits(1)
        .says("did not write `c`");
}

#[test]
fn links_hold_unless_they_would_dangle() {
    let build = |command: &str| {
        let space = Space::with_config(&format!(
            "rules.r = {{ each = ['a'], in = 'f', run = 'echo own > {{dir}}/own; {command} {{dir}}/link' }}"
        ));
        let run = space.write("f", "outside\n").run(&["build"]);
        (space, run)
    };
    for (command, content) in [
        ("ln -sr {in}", "outside\n"),
        ("ln -s own", "own\n"),
        ("ln -s {root}/{dest}/own", "own\n"),
        ("ln {in}", "outside\n"),
    ] {
        let (space, run) = build(command);
        run.success();
        assert_eq!(space.read("data/r/a/link"), content);
        assert_eq!(space.build(&[]), NOTHING, "{command}");
    }
    for command in ["ln -s {in}", "ln -s {root}/{dir}/own"] {
        build(command).1.exits(1).says("would dangle");
    }
}

#[test]
fn an_output_that_holds_its_staging_path_gets_a_warning() {
    let space = Space::with_config("rules.r = { out = 'list', run = 'echo {out} > {out}' }");
    space
        .run(&["build", "-q"])
        .success()
        .says("list holds the path of the staging folder")
        .says("{dest}");
}

#[test]
fn an_edit_during_the_run_repeats_it_once() {
    let space = Space::with_config(
        "rules.r = { in = 'src', out = 'f', run = 'cat {in}/* > {out}; grep -q new {out} || echo new > {in}/b' }",
    );
    space
        .write("src/a", "old\n")
        .run(&["build"])
        .success()
        .says("src/b changed while it ran");
    assert_eq!(space.read("data/r/f"), "old\nnew\n");
    assert_eq!(space.build(&[]), NOTHING);

    space
        .run(&[
            "build",
            "--set",
            "rules.r.run='touch {out}; echo x >> {in}/a'",
        ])
        .exits(1)
        .says("again in a second run");
    assert_eq!(
        (space.read("src/a"), space.read("data/r/f")),
        ("old\nx\nx\n".into(), "old\nnew\n".into())
    );
}

#[test]
fn a_folder_that_mimport_did_not_make_is_never_replaced_or_deleted() {
    let space = Space::with_config("rules.r = { out = 'f', run = 'echo built > {out}' }");
    space.build(&[]);
    space.run(&["clean", "r"]).success();
    space.write("data/r/f", "mine");
    space
        .run(&["build"])
        .exits(1)
        .says("data/r exists")
        .says("mimport accept r");
    space.run(&["clean", "r"]).exits(1);
    space.run(&["clean", "--all"]).success();
    assert_eq!(space.read("data/r/f"), "mine");
}

#[test]
fn retries_and_timeouts() {
    let space = Space::with_config(
        r#"
        rules.flaky = { run = "echo >> tries; [ $(wc -l < tries) = 3 ]", retries = 2, tools = "!tries" }
        rules.slow = { run = "trap 'exit 0' TERM; sleep 60 & wait", timeout = "200ms" }
        "#,
    );
    let run = space
        .run(&["build", "--json"])
        .exits(1)
        .says("retry 2 of 2")
        .says("slow failed: timed out after 200ms");
    assert_eq!(run.nodes("ran"), ["flaky"]);
}

#[test]
fn events_give_notes_progress_and_unchanged() {
    let space = Space::with_config(
        r#"
        vars.event = '{"note": "hello"}'
        rules.r = { out = "f", refresh = "always", run = "date +%N > {out}; echo {vars.event} >> $MIMPORT_EVENTS" }
        "#,
    );
    let with = |event: &str| space.run(&["build", "--set", &format!("vars.event={event}")]);
    with(r#"{"unchanged": true}"#)
        .exits(1)
        .says("no previous outputs");
    space.run(&["build"]).success().says("note: r: hello");
    let first = space.read("data/r/f");
    with(r#"{"unchanged": true}"#).success();
    assert_eq!(space.read("data/r/f"), first);
    with("read: x").exits(1).says("one JSON object per line");

    space.write(
        "import.toml",
        r#"rules.r = { progress = '(\d+)%', run = '''echo 1% 20%; sleep 0.5; echo '{"progress": 70}' >> $MIMPORT_EVENTS; sleep 0.5''' }"#,
    );
    space
        .run(&["build", "-v"])
        .success()
        .says("progress r 20%")
        .says("progress r 70%");
}

#[test]
fn a_dated_note_shows_in_every_build_of_its_period() {
    let events =
        r#"{"note": "old", "from": "2001-01-01"}\n{"note": "early", "until": "2001-01-01"}"#;
    let space = Space::with_config(&format!(
        "rules.r.run = '''printf '{events}' >> $MIMPORT_EVENTS'''"
    ));
    space.build(&[]);
    assert_eq!(
        space.run(&["build"]).stderr,
        "note: r: old\nnothing to do: 1 fresh\n"
    );
}

#[test]
fn without_a_terminal_there_is_one_plain_line_per_event() {
    let run = super::chain().run(&["build", "count"]).success();
    let events: Vec<&str> = run
        .stderr
        .lines()
        .map(|line| line.split(" in ").next().unwrap())
        .collect();
    assert_eq!(
        events,
        [
            "running copy",
            "finished copy",
            "running count",
            "finished count",
            "2 ran"
        ]
    );
    assert_eq!(
        run.stdout + &super::chain().run(&["build", "-q"]).stderr,
        ""
    );
}

#[test]
fn a_child_that_still_writes_is_waited_for_and_one_that_left_the_group_is_killed() {
    let space = Space::with_config(
        r#"
        rules.late.run = "echo whole | tee >(sleep 0.3; cat > {dir}/f) > /dev/null"
        rules.loose = { run = "timeout 60 sh -c 'echo $$ > pid; exec sleep 60'; true", timeout = "1s" }
        "#,
    );
    space.run(&["build", "-j2"]).exits(1);
    assert_eq!(space.read("data/late/f"), "whole\n");
    crate::support::eventually("the child dies", || {
        !crate::support::is_alive(&space.read("pid"))
    });
}

#[test]
fn writing_to_dest_fails_instead_of_losing_the_result() {
    let space = Space::with_config("rules.r.run = 'mkdir {dest}; echo kept > {dest}/f'");
    space.run(&["build"]).exits(1).says("write to {dir}");
    assert_eq!(space.read("data/r/f"), "kept\n");
}
