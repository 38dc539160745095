//! The examples that drive outside tools, and the display on a real terminal.

use std::process::Command;

use libtest_mimic::Trial;

use crate::needs::{Need, trial};
use crate::support::{BINARY, Run, Space, eventually, repository};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(
            "examples::change_files_keep_an_extract_current",
            &[Need::Program("osmium")],
            osm_updates,
        ),
        trial(
            "examples::a_c_program_is_rebuilt_no_more_than_it_must",
            &[Need::Program("cc")],
            c_program,
        ),
        trial(
            "examples::a_terminal_shows_rules_and_bars_and_takes_no_prompts",
            &[Need::Program("tmux")],
            terminal,
        ),
    ]
}

fn c_program() {
    let space = Space::new();
    space.copy(&repository("examples/c-program"), ".");
    assert_eq!(space.build(&[]).len(), 5);
    let edit = |path: &str, old: &str, new: &str| {
        _ = space.write(path, space.read(path).replace(old, new))
    };
    edit("src/roman.h", "Prints", "Writes");
    assert_eq!(space.build(&[]), ["object/main", "object/roman"]);
    assert_eq!(
        space
            .build(&["--set", r#"vars.cflags=["-O0", "-g"]"#])
            .len(),
        5
    );
    edit("src/roman.c", "CM", "DCCCC");
    assert_eq!(
        space.run(&["build", "--json"]).exits(1).nodes("failed"),
        ["test/1994"]
    );
}

fn osm_updates() {
    let space = Space::new();
    space.copy(&repository("examples/osm-updates"), ".");
    let osmium = |arguments: &[&str]| {
        Run::of(
            Command::new("osmium")
                .args(arguments)
                .current_dir(space.root()),
        )
        .success()
        .stdout
    };
    osmium(&[
        "sort",
        repository("examples/town/town.osm").to_str().unwrap(),
        "-o",
        "base.osm.pbf",
    ]);
    let change = |number: u64| {
        let node = format!(
            r#"<node id="{}" version="1" lat="1" lon="1"><tag k="name" v="added-{number}"/></node>"#,
            9_000_000 + number
        );
        space.write(
            &format!("changes/{number}.osc"),
            format!(r#"<osmChange version="0.6"><create>{node}</create></osmChange>"#),
        );
    };
    let added = || {
        osmium(&["cat", "-f", "opl", "data/osm/map.osm.pbf"])
            .matches("added-")
            .count()
    };
    assert_eq!(space.build(&[]), ["contract/car", "osm", "streets/car"]);
    for number in 1..3 {
        change(number);
        assert_eq!(space.build(&[]), ["osm", "streets/car"]);
        assert_eq!(
            (space.run(&["log", "osm"]).stdout, added()),
            (format!("applying changes/{number}.osc\n"), number as usize)
        );
    }
    space.remove("changes/1.osc").build(&[]);
    assert_eq!(added(), 1);
}

fn terminal() {
    let space = Space::with_config(
        r#"
        rules.asks.run = "read -p Password: answer < /dev/tty"
        rules.slow = { each = ["a"], progress = '(\d+)%', run = "echo 40%; sleep 60" }
        rules.last = { in = "@slow", run = "true" }
        "#,
    );
    let tmux = |arguments: &[&str]| {
        Run::of(
            Command::new("tmux")
                .arg("-S")
                .arg(space.path("socket"))
                .args(arguments)
                .current_dir(space.root()),
        )
        .stdout
    };
    tmux(&[
        "new",
        "-d",
        "-x80",
        "-y24",
        "bash",
        "-c",
        "trap : INT; env --default-signal=TTIN,TTOU \"$0\" build -j2; echo exit $?; sleep 60",
        BINARY,
    ]);
    let shows = |texts: &[&str]| {
        eventually(texts[0], || {
            texts
                .iter()
                .all(|text| tmux(&["capture-pane", "-pJ"]).contains(text))
        })
    };
    shows(&[
        "waiting for \"slow\"",
        "running  0/1",
        "40%",
        "left",
        "tried to ask on the terminal",
    ]);
    tmux(&["send-keys", "C-c"]);
    shows(&["interrupted", "exit 130"]);
    tmux(&["kill-server"]);
}
