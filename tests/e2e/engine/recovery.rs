//! Ctrl-C, `kill -9`, crashes and a second build.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{NOTHING, built_chain, chain};
use crate::support::{Run, Space, eventually, is_alive};

const SLOW: &str = r#"
    rules.quick = { out = "f", run = "echo done > {out}" }
    rules.slow = { in = "@quick", out = "f", tools = "!go", run = "echo half > {out}; [ -e go ] || { sleep 60 & echo $! > pid; wait; }" }
"#;

fn signalled(signal: Signal) -> Run {
    let space = Space::with_config(SLOW);
    let child = space.spawn(&["build"]);
    let sleeper = space.await_file("pid");
    kill_process(Pid::from_child(&child), signal).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    eventually("the command's child dies", || !is_alive(&sleeper));
    assert!(!space.exists("data/slow"));
    assert_eq!(space.write("go", "").build(&[]), ["slow"]);
    assert_eq!(space.leftovers(), NOTHING);
    run
}

#[test]
fn ctrl_c_stops_the_commands_and_keeps_what_was_finished() {
    signalled(Signal::INT).exits(130).says("interrupted");
    signalled(Signal::TERM).exits(130);
}

#[test]
fn a_signal_to_the_process_and_then_its_group_counts_once() {
    let space = Space::with_config("rules.r.run = 'trap \"\" TERM; echo $$ > pid; sleep 60'");
    let child = space.spawn(&["build"]);
    space.await_file("pid");
    for _ in 0..2 {
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        std::thread::sleep(Duration::from_millis(2));
    }
    Run::from(child.wait_with_output().unwrap()).says("interrupted");
    let report = space.run(&["report", "--json"]).json();
    assert_eq!(report["timeline"]["was_interrupted"], true);
}

#[test]
fn the_commands_die_with_mimport() {
    assert_eq!(signalled(Signal::KILL).code, None);
}

#[test]
fn a_nodes_group_ends_with_it() {
    let space = Space::with_config("rules.r.run = 'sleep 60 & echo $! > pid'");
    space.build(&[]);
    eventually("the child dies", || !is_alive(&space.read("pid")));
}

#[test]
fn a_second_build_waits_for_the_first() {
    let space = Space::with_config(
        "rules.r = { tools = '!go', run = 'echo x >> runs; until [ -e go ]; do sleep 0.02; done' }",
    );
    let first = space.spawn(&["build"]);
    space.await_file("runs");
    let mut second = space
        .command(&["build"])
        .stderr(std::fs::File::create(space.path("said")).unwrap())
        .spawn()
        .unwrap();
    assert!(
        space
            .await_file("said")
            .contains("waiting for another mimport")
    );
    space.run(&["plan"]).success();
    space.write("go", "");
    Run::from(first.wait_with_output().unwrap()).success();
    assert!(second.wait().unwrap().success());
    assert_eq!(space.read("runs"), "x\n");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release has no crash points")]
fn a_crash_at_any_point_of_a_commit_is_completed_or_undone() {
    let points = [
        ("before-record", false),
        ("after-record", false),
        ("after-staging-stamp", true),
        ("after-swap", true),
        ("after-removing-stamp", true),
        ("after-stamp", true),
    ];
    for (point, is_completed) in points {
        for space in [chain(), built_chain()] {
            space.write("a.txt", "1\n2\n");
            assert_eq!(
                Run::of(space.command(&["build"]).env("MIMPORT_CRASH_AT", point)).code,
                None
            );
            let expected = if is_completed {
                &["count", "last"][..]
            } else {
                &["copy", "count", "last"]
            };
            assert_eq!(space.build(&[]), expected, "{point}");
            assert_eq!(
                (space.read("data/last/n"), space.leftovers()),
                ("2\n".into(), vec![]),
                "{point}"
            );
        }
    }
}

/// What a power cut can leave: renames that reached the disk, and file contents that did not.
#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release has no crash points")]
fn a_commit_whose_files_were_lost_needs_no_manual_step() {
    for point in ["after-staging-stamp", "after-swap", "after-stamp"] {
        let space = chain();
        Run::of(space.command(&["build"]).env("MIMPORT_CRASH_AT", point));
        space
            .tree("data")
            .keys()
            .for_each(|name| _ = space.write(&format!("data/{name}"), ""));
        assert_eq!(space.build(&[]), ["copy", "count", "last"], "{point}");
        assert_eq!(space.read("data/last/n"), "1\n");
    }
}

#[test]
fn kill_9_at_random_moments_loses_no_finished_node() {
    let space = Space::with_config(
        r#"
        rules.a = { each = "rows.csv", in = "seed", out = "f", run = "echo {item} > {out}; cat {in} >> {out}" }
        rules.b = { each = "@a", in = "@a/{item}", run = "cp {in} {dir}/1; cp {in} {dir}/2" }
        rules.all = { in = "@b:*", out = "f", run = "cat {in} > {out}" }
        "#,
    );
    space.write(
        "rows.csv",
        format!(
            "name\n{}",
            (0..20).map(|item| format!("{item}\n")).collect::<String>()
        ),
    );
    let mut finished: Vec<String> = Vec::new();
    for round in 0..24u64 {
        if round % 8 == 0 {
            space.write("seed", format!("seed {round}\n"));
            finished.clear();
        }
        let mut child = space.spawn(&["build", "-j3"]);
        std::thread::sleep(Duration::from_micros(round * 37_337 % 60_000));
        child.kill().unwrap();
        let said = Run::from(child.wait_with_output().unwrap()).stderr;
        assert!(
            !said.contains("failed")
                && finished
                    .iter()
                    .all(|node| !said.contains(&format!("running {node}\n"))),
            "{said}"
        );
        finished.extend(said.lines().filter_map(|line| {
            Some(
                line.strip_prefix("finished ")?
                    .split_once(' ')?
                    .0
                    .to_owned(),
            )
        }));
    }
    assert!(space.build(&[]).iter().all(|node| !finished.contains(node)));
    assert_eq!(
        space.read("data/all/f"),
        (0..20)
            .map(|item| format!("{item}\nseed 16\n").repeat(2))
            .collect::<String>()
    );
    assert_eq!(space.leftovers(), NOTHING);
}
