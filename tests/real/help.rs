//! The generated schema, man page and completions, in the programs that read them.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::needs::{Need, trial};
use crate::support::{BINARY, Run, Space, eventually, repository};

pub fn trials() -> Vec<Trial> {
    let validator = Need::Succeeds("python -c 'import jsonschema, tomllib'");
    vec![
        trial(
            "help::the_schema_takes_every_example_and_refuses_mistakes",
            &[validator],
            schema,
        ),
        trial(
            "help::the_man_page_is_valid",
            &[Need::Program("groff")],
            man,
        ),
        trial(
            "help::tab_completes_a_node_in_bash",
            &[Need::Program("tmux")],
            bash,
        ),
    ]
}

fn schema() {
    const CHECK: &str = "import json, jsonschema, sys, tomllib
schema = json.load(open('schema.json'))
jsonschema.Draft7Validator.check_schema(schema)
check = jsonschema.Draft7Validator(schema)
print(*(path for path in sys.argv[1:] if not check.is_valid(tomllib.load(open(path, 'rb')))))";
    let space = Space::new();
    space.write("schema.json", space.run(&["schema"]).success().stdout);
    let pattern = |pattern| {
        glob::glob(repository(pattern).to_str().unwrap())
            .unwrap()
            .flatten()
    };
    let good = ["import.toml", "rules/*.toml", "examples/*/import.toml"].map(pattern);
    let mistakes = [
        "rules.a.rnu = 'true'",
        "rules.a.threads = 'many'",
        "rules.a.step = 'fed'",
        "rules.a.items.b.manual = 3",
        "rules.a = { step = 'export', with = { shapes = 'redraw' } }",
        "rules.a = { step = 'streets', in = { map = 'a.pbf' } }",
        "rules.a = { url = 'https://example.org/a', with = { sha265 = '0' } }",
        "setings.jobs = 2",
        "rules.export.with.shaps = 'keep'",
        "rules.export.items.a.with.shapes = 'redraw'",
    ];
    let bad = Vec::from_iter((0..mistakes.len()).map(|number| format!("{number}.toml")));
    bad.iter()
        .zip(mistakes)
        .for_each(|(name, text)| _ = space.write(name, text));
    let mut python = Command::new("python");
    python
        .args(["-c", CHECK])
        .args(good.into_iter().flatten())
        .args(&bad);
    let refused = Run::of(python.current_dir(space.root())).success().stdout;
    assert_eq!(refused.trim(), bad.join(" "));
}

fn man() {
    let space = Space::new();
    space.write("mimport.1", space.run(&["man"]).success().stdout);
    let mut groff = Command::new("groff");
    groff
        .args(["-man", "-ww", "-Tutf8", "-P-cbou"])
        .arg(space.path("mimport.1"));
    let run = Run::of(&mut groff).success();
    assert_eq!(run.stderr, "");
    run.prints("mimport query route")
        .prints("max_shrink")
        .prints("EXIT STATUS");
}

fn bash() {
    let space = Space::with_config("rules.valley = { each = ['engadin'], run = 'true' }");
    let tmux = |arguments: &[&str]| {
        let mut tmux = Command::new("tmux");
        tmux.arg("-S").arg(space.path("socket")).args(arguments);
        Run::of(tmux.current_dir(space.root())).stdout
    };
    let folder = Path::new(BINARY).parent().unwrap().display();
    space.write(
        "rc",
        format!("PATH='{folder}':$PATH; source <(mimport completions bash); PS1=ready:"),
    );
    tmux(&["new", "-d", "bash", "--rcfile", "rc"]);
    let shows = |text: &str| eventually(text, || tmux(&["capture-pane", "-pJ"]).contains(text));
    shows("ready:");
    tmux(&["send-keys", "mimport bui", "Tab", "valley/e", "Tab"]);
    shows("mimport build valley/engadin");
    tmux(&["kill-server"]);
}
