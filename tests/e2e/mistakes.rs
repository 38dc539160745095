//! A new user's mistakes get a message that says what to do next.

use std::process::Command;

use crate::support::{Run, Space, repository};

fn space(config: &str) -> Space {
    let space = Space::with_config(config);
    space.write("a.txt", "a\n").write("b.txt", "b\n");
    space
}

#[test]
fn commands_get_hints() {
    const OUT: &str = "out = 'o.txt'";
    let cases = [
        ("", "cat {in} > res.txt", 0, "in place of `res.txt`"),
        ("", "cp {in} {out}.txt", 0, "elsewhere are not tracked"),
        ("", "cp {in} {output}", 0, "write {out}"),
        (OUT, "cat $@ > {out}", 0, "`$@` was empty"),
        (OUT, "cp $< {out}", 1, "`$<` names no file"),
        (OUT, "cat $^ > {out}", 1, "`$^` names no file"),
        (OUT, "$(CC) -o {out} {in}", 1, "write {vars.CC}"),
        (OUT, "for f in {in}; do cat $$f; done", 1, "with one `$`"),
        (OUT, "@cp {in} {out}", 1, "without Make's `@`"),
        (OUT, "no-such-program {in}", 1, "on PATH"),
        (OUT, "./b.txt", 1, "chmod +x"),
        (OUT, "cp {input} {out}", 1, "write {in}"),
        (OUT, "cp {in} {output}", 1, "`{output}` is no placeholder"),
        (OUT, "cp {f} {out}", 1, "write {vars.f}"),
        (OUT, "echo $TOKEN > {out}", 1, "`TOKEN` in the rule's `env`"),
        ("", "cat {in} > {out}", 1, "add out = \"NAME\""),
        (OUT, "cat {in} > {out}/x", 1, "folder is {dir}"),
        ("each = '*.txt'", "cat {item}", 1, "{item.path}"),
    ];
    for (keys, run, code, hint) in cases {
        let config = format!("vars.f = 'a.txt'\n[rules.x]\nin = 'a.txt'\n{keys}\nrun = '{run}'");
        space(&config).run(&["build"]).says(hint).exits(code);
    }
}

#[test]
fn sound_commands_get_no_warning() {
    for run in [
        "true",
        "test -s a.txt",
        "grep a a.txt > /dev/null 2>&1; echo fine >&2",
        "date > {state}/last",
        "echo a > res.log; touch {out}/a",
        r#"f() { cat "$@"; }; f a.txt > {out}/a"#,
        r#"set -- a.txt; cat "$@" > {out}/a"#,
        r#"sh -c 'cat "$@"' - a.txt > {out}/a"#,
    ] {
        let run = space(&format!("[rules.x]\nrun = '''{run}'''")).run(&["build"]);
        assert!(!run.stderr.contains("warning"), "{run:?}");
        run.success();
    }
}

const RULE: &str = "[rules.x]\nout = 'o.txt'\nrun = 'touch {out}'\n";

#[test]
fn configurations_get_hints() {
    for (more, hint) in [
        ("include = 'mimport:transit'", "above the first [table]"),
        ("[inputs]\ninclude = 'mimport:transit'", "above the first"),
        ("in = '@schedule'", "add \"mimport:transit\" to `include`"),
        ("[rules.feed.with]\na = 1", "add \"mimport:transit\""),
        ("[rules.y]\nin = 'o.txt'\nrun = 'true'", "`@x:o.txt`"),
        ("in = '%.txt'", "each = \"*.txt\""),
        ("in = 'a.txt b.txt'", "[\"a.txt\", \"b.txt\"]"),
        ("in = '~/a.txt'", "`~` is not expanded"),
        ("[rules.y]\nrun = cp a b", "run = '...'"),
        ("[rules.y]\nrun = \"grep a\\.b\"", "write '...'"),
        ("[rules.y]\ncmd = 'true'", "did you mean `run`?"),
        ("inputs = 'a.txt'", "did you mean `in`?"),
        ("[y]\nrun = 'true'", "[rules.y]"),
        ("[rules.y]\nin = '@x'", "run = \"true\""),
        (
            "[rules.y]\nstep = 'streets'\nwith.profil = 'car'",
            "did you mean `profile`?",
        ),
    ] {
        space(&format!("{RULE}{more}"))
            .run(&["build"])
            .says(hint)
            .exits(2);
    }
    for command in ["build", "plan"] {
        space("").run(&[command]).success().says("`include`");
    }
}

#[test]
fn command_lines_get_hints() {
    let space = space(&format!(
        "{RULE}[rules.y]\nin = '@x'\nrun = 'true'\n[rules.off]\nskip = true"
    ));
    for (line, hint) in [
        ("build data/x", "not its files: `x`"),
        ("build o.txt", "not its files: `x`"),
        ("build all", "`mimport build` alone"),
        ("build clean", "`mimport clean --all`"),
        ("build CFLAGS=-g", "--set vars.CFLAGS=-g"),
        ("build off", "--set rules.off.skip=false"),
        ("build -n", "`mimport plan`"),
        ("build --dry-run", "`mimport plan`"),
        ("build -B", "--force NODE"),
        ("build -k", "--fail-fast"),
        ("build --from nope.pbf", "the folder that you are in"),
        ("build -f x.toml", "mimport init"),
        ("build -C nope", "-C takes"),
        ("run", "`mimport build` runs"),
        ("status", "`mimport plan`"),
        ("route", "`mimport query`"),
        ("accept x", "put the result there"),
        ("accept y", "accept or build x first"),
        ("query departures Central", "\"mimport:transit\""),
        ("query departures Central Station", "in quotes"),
        ("query departures A --date 06.05.2030", "such as 2030-05-06"),
    ] {
        space
            .run(&Vec::from_iter(line.split(' ')))
            .says(hint)
            .exits(2);
    }
    space.run(&["log", "x"]).says("`mimport build x`");
    space.write("data/x/other.txt", "").write("below/a", "");
    space.run(&["accept", "x"]).says("rename the result");
    space
        .run(&["-C", "below", "plan", "--from", "."])
        .says("`mimport init PATH`");
}

#[test]
fn a_second_from_is_explained() {
    let space = space("include = 'mimport:streets'\ndiscover = 'a.txt'");
    let run = space.run(&["build", "--from", "b.txt"]).exits(2);
    assert!(!run.stderr.contains("clean"), "{run:?}");
    run.says("--from replaces `discover`");
}

#[test]
fn interrupted_nodes_are_counted_as_stopped() {
    let space = space("[rules.x]\nrun = 'echo $PPID > started; sleep 60'");
    let child = space.spawn(&["build"]);
    space.await_file("started");
    let id = child.id().to_string();
    Run::of(Command::new("bash").args(["-c", "kill -INT $0", &id])).success();
    Run::from(child.wait_with_output().unwrap())
        .exits(130)
        .says("interrupted: 1 stopped;");
}

#[test]
fn queries_get_hints() {
    let space = space("include = 'mimport:streets'\ndiscover = 'map.osm'");
    space.copy(&repository("examples/town/town.osm"), "map.osm");
    space.build(&["contract/car"]);
    for (line, hint) in [
        ("8.001,47 8.015,47.009", "Did you mean 47,8.001?"),
        ("--profile walk 47,8 47,8", "no profile `walk`"),
        ("--profile bus 47,8 47,8", "`mimport build contract/bus`"),
    ] {
        let words = ["query", "route"].into_iter().chain(line.split(' '));
        space.run(&Vec::from_iter(words)).says(hint);
    }
}
