//! When a node is stale, and when it is not.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use super::{NOTHING, built_chain, chain, reasons};
use crate::support::{Run, Space};

#[test]
fn plan_says_what_build_does_and_changes_nothing() {
    let space = chain();
    assert_eq!(
        space
            .run(&["plan", "--json", "--exit-code"])
            .exits(1)
            .nodes("stale"),
        ["copy", "count", "last"]
    );
    assert!(!space.exists("data"));
    space.build(&[]);
    space.run(&["plan", "--exit-code"]).success();
    space.write("a.txt", "two\n");
    let before = space.tree("data");
    let plan = space.run(&["plan", "--json"]).success();
    assert_eq!(
        (plan.nodes("stale"), plan.nodes("maybe-stale")),
        (vec!["copy".into()], vec!["count".into(), "last".into()])
    );
    space
        .run(&["plan", "--explain"])
        .prints("input-changed a.txt: 4 bytes, ")
        .prints(" -> 4 bytes, ");
    assert!(space.tree("data") == before);
}

#[test]
fn the_same_bytes_cut_the_rebuild_off() {
    let space = built_chain();
    space.write("a.txt", "two\n");
    assert_eq!(space.build(&[]), ["copy", "count"]);
    assert_eq!(space.build(&["--force", "copy"]), ["copy"]);
    space.run(&["build", "--force"]).exits(2);
}

#[test]
fn touching_moving_copying_and_other_limits_rerun_nothing() {
    let space = built_chain();
    space.remove("a.txt").write("a.txt", "one\n");
    File::open(space.path("data/copy/a.txt"))
        .unwrap()
        .set_modified(SystemTime::now() + Duration::from_secs(99))
        .unwrap();
    let limits = [
        "-j7",
        "--memory",
        "1GiB",
        "--set",
        "rules.copy.threads=3",
        "--set",
        "rules.copy.timeout=1h",
        "--set",
        "rules.copy.description=x",
    ];
    assert_eq!(space.build(&limits), NOTHING);
    let elsewhere = Space::new();
    elsewhere.copy(space.root(), "copied");
    fs::rename(space.root(), elsewhere.path("moved")).unwrap();
    assert_eq!(elsewhere.build(&["-C", "copied"]), NOTHING);
    assert_eq!(elsewhere.build(&["-C", "moved"]), NOTHING);
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen_however_soon_it_comes() {
    let space = built_chain();
    let file = File::options()
        .write(true)
        .open(space.path("a.txt"))
        .unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    for digit in 0..10 {
        file.write_all_at(&[b'0' + digit], 0).unwrap();
        file.set_modified(modified).unwrap();
        assert_eq!(space.build(&["copy"]), ["copy"]);
    }
}

#[test]
fn a_change_past_the_first_100_mib_is_seen_unless_turned_off() {
    let space = Space::with_config(
        r#"
        inputs.quick = { path = "large", fingerprint = "head" }
        rules.full = { in = "large", run = "true" }
        rules.head = { in = "@quick", run = "true" }
        "#,
    );
    let file = File::create(space.path("large")).unwrap();
    file.set_len(140 << 20).unwrap();
    space.build(&[]);
    let fingerprint =
        |node: &str| space.read_json(&format!("data/{node}.finished"))["inputs"]["large"].clone();
    assert_eq!(
        fingerprint("full")["head"],
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&vec![0; 100 << 20]))
    );
    assert!(fingerprint("full")["rest"].is_string() && fingerprint("head")["rest"].is_null());
    for offset in [100 << 20, (140 << 20) - 1] {
        file.write_all_at(b"x", offset).unwrap();
        assert_eq!(space.build(&[]), ["full"]);
    }
    file.write_all_at(b"y", 120 << 20).unwrap();
    assert_eq!(
        space.build(&["--set", "settings.fingerprint=head"]),
        NOTHING
    );
    file.write_all_at(b"x", (100 << 20) - 1).unwrap();
    assert_eq!(space.build(&[]), ["full", "head"]);
}

#[test]
fn each_change_has_its_reason() {
    let config = "vars = { a = 1, unused = 1 }\n[rules.r]\nin = ['1', '2', 'more/*?']\nenv = ['TZ=UTC']\nrun = 'echo {vars.a} {in} > {out}/f'";
    let changes = [
        ("a = 1", "a = 2", Some("rule-changed vars.a")),
        ("unused = 1", "unused = 2", None),
        ("echo", "echo -n", Some("rule-changed run")),
        ("UTC", "CET", Some("rule-changed env.TZ")),
        ("'1', '2'", "'2', '1'", Some("rule-changed in")),
        ("'1', '2'", "'1'", Some("input-removed 2")),
        ("'1', '2'", "'1', '3', '2'", Some("input-added 3")),
        ("'1', '2'", "'[12]'", None),
    ];
    let space = Space::with_config(config);
    space
        .write("1", "")
        .write("2", "")
        .write("3", "")
        .build(&[]);
    for (old, new, reason) in changes {
        space.write("import.toml", config.replace(old, new));
        assert_eq!(reasons(&space, "r"), Vec::from_iter(reason), "{new}");
    }
}

#[test]
fn a_steps_version_counts() {
    let space = Space::with_config("rules.f = { step = 'feed', in = 'gtfs', with.name = 'f' }");
    space
        .copy(
            &crate::support::repository("examples/town/gtfs/town"),
            "gtfs",
        )
        .build(&[]);
    let mut stamp = space.read_json("data/f.finished");
    stamp["rule"]["version"] = "0".into();
    space.write("data/f.finished", stamp.to_string());
    assert_eq!(reasons(&space, "f"), ["rule-changed version"]);
}

#[test]
fn damaged_outputs_are_rebuilt() {
    let space = built_chain();
    let check = |node: &str, reason: &str| {
        assert_eq!(reasons(&space, node), [reason]);
        assert_eq!(space.build(&[]), [node]);
    };
    space.write("data/copy/a.txt", "ONE\n");
    check("copy", "output-changed data/copy/a.txt");
    space.remove("data/count");
    check("count", "output-missing data/count/n");
    space.write("data/last/sub/stray", "");
    check("last", "output-changed data/last/sub/stray");
    space.write("data/copy/stray", "");
    assert_eq!(space.build(&[]), NOTHING);
}

#[test]
fn a_deleted_or_damaged_stamp_reruns_its_node_alone() {
    let space = Space::with_config(
        "rules.plain.run = 'true'\nrules.r = { each = ['a', 'b'], in = '@plain', run = 'true' }",
    );
    space.build(&[]);
    for node in ["plain", "r/a"] {
        let stamp = format!("data/{node}.finished");
        space.remove(&stamp);
        assert_eq!(reasons(&space, node), [format!("no-stamp {stamp}")]);
        assert_eq!(space.build(&[]), [node]);
        space
            .write(&stamp, &space.read(&stamp)[..40])
            .remove("data/.mimport");
        assert_eq!(space.build(&[]), [node]);
        space.remove(&format!("data/{node}"));
        assert_eq!(space.build(&[]), [node]);
    }
}

#[test]
fn a_lost_damaged_or_old_index_costs_only_time() {
    let space = built_chain();
    let parts = space.tree("data/.mimport/index");
    assert_eq!(parts.len(), 4);
    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |bytes| bytes.truncate(60),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
    ];
    for damage in damages {
        for (name, mut bytes) in parts.clone() {
            damage(&mut bytes);
            space.write(&format!("data/.mimport/index/{name}"), bytes);
        }
        assert_eq!(space.build(&[]), NOTHING);
    }
    space.write("a.txt", "1\n2\n").build(&[]);
    parts
        .iter()
        .for_each(|(name, bytes)| _ = space.write(&format!("data/.mimport/index/{name}"), bytes));
    assert_eq!(space.build(&[]), NOTHING);
    space.write("a.txt", "one\n");
    assert_eq!(space.build(&[]).len(), 3);
}

#[test]
fn refresh_expires_a_tenth_early() {
    let space = Space::with_config("rules.r = { run = 'true', refresh = '10d' }");
    space.build(&[]);
    for (hours, ran) in [(215, vec![]), (217, vec!["r"])] {
        let mut stamp = space.read_json("data/r.finished");
        stamp["started"] = (jiff::Timestamp::now() - Duration::from_secs(hours * 3600))
            .to_string()
            .into();
        space.write("data/r.finished", stamp.to_string());
        assert_eq!(space.build(&[]), ran);
    }
}

/// Whether the secret is in the output folder, or in what the build printed.
fn shows_secret(space: &Space, run: Run) -> bool {
    let written = space
        .tree("data")
        .into_values()
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    written
        .chain([run.stdout, run.stderr])
        .any(|text| text.contains("hunter2"))
}

#[test]
fn variables_count_and_secrets_neither_count_nor_show() {
    let space = Space::with_config(
        r#"
        settings.secrets = ["KEY"]
        [rules.r]
        env = ["MODE"]
        out = "env"
        run = '''
        env | grep -v -e ^KEY -e ^MIMPORT_ > {out}
        echo "key $KEY"; echo "{\"note\": \"note $KEY\"}" >> $MIMPORT_EVENTS
        [ $MODE != fail ]'''
        "#,
    );
    let build = |mode: &str, key: &str| {
        Run::of(space.command(&["build", "--json", "-v"]).envs([
            ("MODE", mode),
            ("KEY", key),
            ("OTHER", "x"),
        ]))
    };
    assert_eq!(
        build("a", "hunter2")
            .success()
            .says("note ***")
            .nodes("ran"),
        ["r"]
    );
    assert!(
        space.read("data/r/env").contains("MODE=a") && !space.read("data/r/env").contains("OTHER")
    );
    assert_eq!(build("a", "other").success().nodes("ran"), NOTHING);
    let failed = build("fail", "hunter2").exits(1).says("key ***");
    assert!(!shows_secret(&space, failed));
}

#[test]
fn files_from_a_depfile_or_events_count_even_when_absent() {
    let space = Space::with_config(
        r#"
        rules.dep = { out = "o", depfile = "{dir}/x.d", run = 'touch {out}; echo {out}: "my\ file" > {dir}/x.d' }
        rules.shard = { each = ["a", "b"], in = "{item}?", out = "s", run = "cat {in} /dev/null > {out}" }
        rules.event = { after = "@shard", tools = "!later", run = '''printf '{"read": "%s"}\n' later data/shard/a/s >> $MIMPORT_EVENTS''' }
        "#,
    );
    space.write("my file", "1").build(&[]);
    assert_eq!(space.build(&[]), NOTHING);
    space.write("my file", "2").write("later", "");
    assert_eq!(reasons(&space, "event"), ["input-added later"]);
    assert_eq!(space.build(&[]), ["dep", "event"]);
    assert_eq!(space.write("b", "1").build(&[]), ["shard/b"]);
    space.write("a", "1");
    assert_eq!(
        space.run(&["plan", "--json"]).nodes("maybe-stale"),
        ["event"]
    );
    assert_eq!(space.build(&[]), ["event", "shard/a"]);
}

#[test]
fn the_order_and_layout_of_the_same_files_count() {
    let pairs = [
        (
            "in = { x = 'x', y = 'site' }\nrun = 'ls {in}'",
            "in = { y = 'site', x = 'x' }\nrun = 'ls {in}'",
        ),
        (
            "start_from = { '.' = 'site', f = 'x' }",
            "start_from = { f = 'x', '.' = 'site' }",
        ),
        ("start_from = 'site'", "start_from = 'site*'"),
    ];
    for (before, after) in pairs {
        let space = Space::with_config(&format!("[rules.r]\n{before}"));
        space.write("x", "1").write("site/f", "2").build(&[]);
        assert_eq!(
            space
                .write("import.toml", format!("[rules.r]\n{after}"))
                .build(&[]),
            ["r"],
            "{after}"
        );
    }
}

#[test]
fn a_secret_reaches_no_stamp_or_error_through_a_file_name_or_a_trace() {
    let commands = [
        "touch {dir}/a$KEY",
        "ln -s gone/$KEY {dir}/l",
        "set -x; false $KEY",
        r#"echo "{\"read\": \"$KEY\"}" >> $MIMPORT_EVENTS"#,
    ];
    for command in commands {
        let space = Space::with_config(&format!("[rules.r]\nsecrets = 'KEY'\nrun = '{command}'"));
        let run = Run::of(
            space
                .command(&["build", "--json"])
                .env("KEY", "it's-hunter2"),
        )
        .exits(1)
        .says("***");
        assert!(!shows_secret(&space, run), "{command}");
    }
}
