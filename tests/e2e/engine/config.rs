//! import.toml: where it is found, how files merge, and what its mistakes look like.

use super::NOTHING;
use crate::support::Space;

#[test]
fn an_error_shows_the_line_and_the_fix() {
    let space =
        Space::with_config("[rules.a]\nrun = 'true'\n[rules.b]\nin = ['@aa']\nrun = 'true'\n");
    let run = space.run(&["build"]).exits(2);
    let expected = "\
error: there is no input or rule `aa`
 --> import.toml:4:7
  |
4 | in = ['@aa']
  |       ^^^^^
  |
  = help: did you mean `a`?
";
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", expected));
}

#[test]
fn mistakes_stop_everything_before_it_starts() {
    let cases = [
        ("[rules.x]\nrnu = 'true'", "did you mean `run`?"),
        ("[rule.x]\nrun = 'true'", "did you mean `rules`?"),
        ("[settings]\njob = 2", "did you mean `jobs`?"),
        ("[settings]\noutput = '.'", "must not hold import.toml"),
        ("[rules.x]\nrun = 3", "expected a command"),
        ("[rules.x]\nrun = 'true", "invalid"),
        ("[rules.x]\nout = 'a'", "does nothing"),
        (
            "[rules.x]\nrun = 'true'\nthreads = 'many'",
            "expected a whole number",
        ),
        (
            "[rules.x]\nrun = 'true'\nmemory = 'lots'",
            "expected a size",
        ),
        (
            "[rules.x]\nrun = 'true'\ntimeout = 5",
            "expected a duration",
        ),
        ("[rules.x]\nrun = 'true'\nprogress = '\\d+'", "with a group"),
        (
            "[rules.x]\nrun = 'true'\nout = '../a'",
            "not inside the node's folder",
        ),
        (
            "[rules.x]\nrun = 'true'\nstep = 'feed'",
            "both `run` and `step`",
        ),
        ("[rules.x]\nstep = 'fed'", "did you mean `feed`?"),
        ("[rules.x]\nstep = 'feed'\nwith = { nmae = 'a' }", "nmae"),
        ("[rules.x]\nrun = 'echo {vars.a}'", "no variable `a`"),
        ("[rules.x]\nrun = 'echo {item}'", "has no items"),
        (
            "[rules.x]\nrun = 'echo {in.mpa}'\nin = { map = '@ok' }",
            "did you mean `map`?",
        ),
        (
            "[rules.x]\nrun = 'echo {item.zom}'\neach = [{ name = 'a', zoom = 1 }]",
            "did you mean `zoom`?",
        ),
        (
            "[rules.x]\nrun = 'true'\neach = ['a', 'a']",
            "entry 1 and entry 2",
        ),
        (
            "[rules.x]\nrun = 'true'\neach = ['bern']\nitems.bren.memory = '1GB'",
            "did you mean `bern`?",
        ),
        (
            "[rules.x]\nrun = 'true'\nin = 'import.tml'",
            "did you mean `import.toml`?",
        ),
        ("[rules.x]\nrun = 'true'\nin = '*.pbf'", "matches nothing"),
        ("[rules.x]\nrun = 'true'\nin = 'data/ok/f'", "write `@ok:f`"),
        (
            "[rules.x]\nrun = 'true'\nin = '@nope?'",
            "no input or rule `nope`",
        ),
        ("[rules.x]\nrun = 'true'\nin = '@ok/a'", "has no items"),
        (
            "[rules.x]\nrun = 'true'\nin = '@y'\n[rules.y]\nrun = 'true'\nafter = '@x'",
            "x -> y -> x",
        ),
        (
            "[rules.x]\nrun = 'true'\nin = '@y'\n[rules.y]\nskip = true",
            "which is skipped",
        ),
        ("[rules.'a/b']\nrun = 'true'", "cannot name"),
        (
            "[rules.x]\nrun = 'true'\neach = [{ name = 'a', f = 'data/ok/f' }]\nin = '{item.f}'",
            "write `@ok:f`",
        ),
        (
            "[rules.x]\nrun = 'true'\ntools = '@ok'",
            "put this reference into `in`",
        ),
        (
            "[rules.x]\nrun = 'true'\nenv = 'K'\n[rules.y]\nrun = 'true'\nsecrets = 'K'",
            "a secret elsewhere",
        ),
        (
            "[rules.x]\nrun = 'true'\ntolerate = { failures = 'some' }",
            "a count such as 3",
        ),
        ("[inputs]\nx = { deliveries = '.' }", "a folder of its own"),
        ("[publish]\nto = 'p'\nnodes = ['ko']", "did you mean `ok`?"),
        ("[rules.x]\nrun = 'true'\nmemory = 4096", "with its unit"),
        ("[inputs]\nok = 'a'", "both an input and a rule"),
        (
            "[inputs]\nmap = 'absent.pbf'",
            "no file or folder `absent.pbf`",
        ),
        (
            "include = 'mimport:transt'",
            "did you mean `mimport:transit`?",
        ),
    ];
    for (config, message) in cases {
        let space = Space::with_config(&format!("{config}\n[rules.ok]\nrun = 'true'\n"));
        space
            .run(&["build"])
            .exits(2)
            .says(message)
            .says("import.toml:");
        assert!(!space.exists("data/ok"), "{config}");
    }
}

#[test]
fn the_file_is_found_upward_or_named() {
    let space = Space::new();
    space.write(
        "project/import.toml",
        "[settings]\noutput = 'out'\n[rules.here]\nin = 'deep/f'\nrun = 'pwd > {out}/pwd'",
    );
    space.write("project/deep/f", "");
    assert_eq!(space.build(&["-C", "project/deep"]), ["here"]);
    assert!(space.read("project/out/here/pwd").ends_with("/project\n"));
    assert_eq!(space.build(&["-f", "project/import.toml"]), NOTHING);
    space.run(&["build"]).exits(2).says("mimport init");
}

#[test]
fn includes_merge_once_each_and_the_including_file_wins() {
    let space = Space::with_config(
        "include = ['parts/*.toml', 'absent.toml?']\nvars.c = 'top'\nrules.say.out = 'said'",
    );
    space.write("parts/1.toml", "include = ['import.toml', 'parts/2.toml']\nvars = { a = 1, c = 1 }\nrules.say.run = 'echo {vars.a} {vars.b} {vars.c} > {out}'");
    space.write(
        "parts/2.toml",
        "include = 'parts/1.toml'\nvars = { a = 2, b = 2 }",
    );
    space.build(&[]);
    assert_eq!(space.read("data/say/said"), "1 2 top\n");
    space.build(&["--set", "vars.c=1.10", "--set", "vars.b=[3, 4]"]);
    assert_eq!(space.read("data/say/said"), "1 3 4 1.10\n");
    space
        .run(&["build", "--set", "vars.cc=1"])
        .exits(2)
        .says("did you mean `c`?");
}

#[test]
fn a_rule_can_stand_in_for_a_packs_input_and_replace_its_step() {
    let space = Space::with_config(
        r#"
        include = "pack.toml"
        rules.timetables = { each = ["a"], out = "t", run = "echo made > {out}" }
        rules.feed.run = "cp {in} {out}"
        "#,
    );
    space.write("pack.toml", "inputs.timetables = []\n[rules.feed]\neach = '@timetables'\nin = '@timetables/{item}'\nstep = 'feed'\nwith.name = '{item}'");
    assert_eq!(space.build(&[]), ["feed/a", "timetables/a"]);
    assert_eq!(space.read("data/feed/a/t"), "made\n");
}

#[test]
fn a_file_saved_on_windows_works() {
    let config =
        "\u{feff}[rules.a]\r\nout = 'a'\r\nrun = '''\r\necho one \\\r\n two > {out}\r\n'''\r\n";
    let space = Space::with_config(config);
    space.build(&[]);
    assert_eq!(space.read("data/a/a"), "one two\n");
    space.write("import.toml", b"# ok\n# Z\xfcrich\n");
    space
        .run(&["build"])
        .exits(2)
        .says("import.toml:2")
        .says("UTF-8");
}

#[test]
fn manual_rules_are_built_when_named_or_needed_and_skipped_ones_never() {
    let space = Space::with_config(
        r#"
        rules.named = { run = "true", manual = true }
        rules.needed = { each = ["a", "b"], run = "true", manual = true }
        rules.gone = { run = "false", skip = true }
        rules.user = { in = ["@needed/b", "@gone?"], run = "true" }
        "#,
    );
    assert_eq!(space.build(&[]), ["needed/b", "user"]);
    assert_eq!(space.build(&["named", "needed"]), ["named", "needed/a"]);
    space.run(&["build", "gone"]).exits(2).says("skipped");
    space
        .run(&["build", "needed/c"])
        .exits(2)
        .says("has no item `c`");
}

#[test]
fn nodes_wait_for_inputs_that_are_not_given() {
    let rules = r#"
        rules.graph = { in = "@map", run = "true", required = false }
        rules.route = { in = "@graph", run = "true", required = false }
        rules.other = { in = "@route?", out = "n", run = "echo {in} > {out}", required = false }
    "#;
    let space = Space::with_config(&format!("inputs.map = []\n{rules}"));
    let run = space
        .run(&["build", "--json"])
        .success()
        .says("waiting for \"map\": graph, route");
    assert_eq!(
        (run.nodes("ran"), run.node("route")["waiting_for"].clone()),
        (vec!["other".into()], ["map"].into())
    );
    space
        .run(&["build", "route"])
        .exits(2)
        .says("route is waiting for \"map\"")
        .says("looked in");
    space
        .run(&["build", "--set", "rules.graph.required=true"])
        .exits(2);
    space
        .run(&["build", "--set", "rules.other.skip=true"])
        .exits(2);

    space.write("m", "");
    assert_eq!(
        space.build(&["--set", "inputs.map=m"]),
        ["graph", "other", "route"]
    );
    space.run(&["build"]).exits(2).says("built before");
    assert_eq!(space.read("data/other/n"), "data/route\n");
}
