//! `publish` and `rollback`.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::kill_soon;
use crate::support::{Run, Space};

fn project() -> Space {
    let space = Space::with_config(
        r#"
        settings.secrets = ["TOKEN"]
        rules.a = { each = ["x", "y"], in = "version", out = "f", run = "grep -v bad {in} > {out}" }
        rules.b = { in = "@a/x", run = "cp {in} {dir}/1; cp {in} {dir}/2; echo same > {dir}/same", manual = true }
        publish = { to = "srv/current", nodes = ["a", "b"], keep = 2, run = "echo ${TOKEN:-}; [ ! -e stuck ]; cat srv/current/b/1 >> reloads" }
        "#,
    );
    space.write("version", "1\n");
    space
}

fn action(space: &Space, command: &str) -> String {
    space.run(&[command, "--json"]).success().json()["action"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_generation_outlives_rebuilds_and_clean_and_old_ones_go() {
    let space = project();
    space.run(&["publish"]).exits(1).says("a/x is stale");
    Run::of(
        space
            .command(&["build", "--publish"])
            .env("TOKEN", "hunter2"),
    )
    .success()
    .says("***\npublished generation 1");
    assert_eq!(
        Vec::from_iter(space.tree("srv/current/").into_keys()),
        ["a/x/f", "a/y/f", "b/1", "b/2", "b/same"]
    );
    assert_eq!(action(&space, "publish"), "unchanged");
    space.write("version", "2\n").run(&["publish"]).exits(1);
    space.build(&["a", "b"]);
    space
        .write("data/a/y/f", "edited")
        .run(&["clean", "--all"])
        .success();
    assert_eq!(space.read("srv/current/a/y/f"), "1\n");
    for version in ["2\n", "3\n"] {
        space.write("version", version).build(&["--publish"]);
    }
    assert_eq!(space.read("reloads"), "1\n2\n3\n");
    assert_eq!(
        [1, 2, 3].map(|number| space.exists(&format!("srv/current.generations/00000{number}"))),
        [false, true, true]
    );
}

#[test]
fn a_rollback_holds_until_the_content_changes() {
    let space = project();
    space.build(&["--publish"]);
    space
        .run(&["rollback"])
        .exits(1)
        .says("no earlier generation");
    space.write("version", "2\n").build(&["--publish"]);
    assert_eq!(
        [action(&space, "rollback"), action(&space, "publish")],
        ["rolled-back", "held"]
    );
    space.write("version", "3\n").build(&["--publish"]);
    action(&space, "rollback");
    space.run(&["publish", "--force"]).success();
    assert_eq!(space.read("reloads"), "1\n2\n1\n3\n1\n3\n");
}

#[test]
fn expired_nodes_are_published_but_failed_ones_are_not() {
    let space = project();
    let always = ["--set", "rules.a.refresh=always"];
    space.build(&[&["--publish"], &always[..]].concat());
    space
        .write("version", "bad\n")
        .run(&["build", "--publish"])
        .exits(1)
        .says("refused to publish: a/x failed");

    space.write("import.toml", "rules.r = { refresh = 'always', tools = '!down', run = '[ ! -e down ]' }\npublish = { to = 'p', nodes = 'r' }");
    space.build(&[]);
    space.write("down", "").run(&["build"]).exits(1);
    space.run(&["publish"]).exits(1).says("r failed");
}

#[test]
fn a_reload_that_failed_is_tried_again_and_a_real_folder_is_never_replaced() {
    let space = project();
    space
        .write("stuck", "")
        .run(&["build", "--publish"])
        .exits(1)
        .says("`run` failed");
    assert_eq!(action(space.remove("stuck"), "publish"), "unchanged");
    assert_eq!(space.read("reloads"), "1\n");
    for version in 2..6 {
        space
            .write("stuck", "")
            .write("version", version.to_string())
            .run(&["build", "--publish"])
            .exits(1);
    }
    assert_eq!(
        [1, 2, 3, 4, 5]
            .map(|number| space.exists(&format!("srv/current.generations/00000{number}"))),
        [true, false, false, true, true]
    );
    space
        .write("mine/f", "")
        .run(&["publish", "--set", "publish.to=mine"])
        .exits(1)
        .says("not a symlink");
}

#[test]
fn a_reader_sees_one_whole_generation_whenever_a_publish_is_killed() {
    let space = project();
    let keep_all = ["--set", "publish.keep=99"];
    space.build(&["--publish"]);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !is_done.load(SeqCst) {
                let generation = space.path("srv/current").canonicalize().unwrap();
                let versions = ["a/x/f", "a/y/f", "b/1", "b/2"]
                    .map(|file| std::fs::read(generation.join(file)).unwrap());
                assert!(
                    versions
                        .iter()
                        .all(|version| *version == versions[0] && !version.is_empty())
                );
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let writer = scope.spawn(|| {
            for round in 2..22 {
                space
                    .write("version", format!("{round}\n"))
                    .build(&["b", "a"]);
                kill_soon(
                    &space,
                    &[&["publish"], &keep_all[..]].concat(),
                    round,
                    40_000,
                );
            }
        });
        let written = writer.join();
        is_done.store(true, SeqCst);
        assert!(written.is_ok() && reader.join().is_ok());
    });
    space.run(&["publish"]).success();
    assert!(space.read("srv/current/b/2") == "21\n" && space.read("reloads").ends_with("21\n"));
}
