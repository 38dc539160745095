//! The help that is generated from the definitions of commands, keys and steps.

use mimport::engine::keys;
use mimport::steps;

use crate::support::{Run, Space, repository};

#[test]
fn every_input_and_option_of_every_step_is_explained() {
    let space = Space::new();
    let all = space.run(&["step", "--help"]).success().stdout;
    for step in steps::ALL {
        let own = space.run(&["step", step.name, "--help"]).success().stdout;
        let inputs = step
            .inputs
            .iter()
            .map(|&name| (name.to_owned(), steps::about_input(name).to_owned()));
        let options = (step.options)()
            .into_iter()
            .map(|option| (option.name, option.about));
        for (name, about) in inputs.chain(options) {
            let start = about.split(' ').take(2).collect::<Vec<_>>().join(" ");
            assert!(!about.is_empty(), "{} does not explain `{name}`", step.name);
            assert!(
                own.contains(&name) && own.contains(&start),
                "{name} in {own}"
            );
        }
        assert!(all.contains(&own));
    }
    space
        .run(&["step", "export", "-h"])
        .prints("[one of: keep, replace]")
        .prints("[default: 300]");
}

#[test]
fn the_manual_has_every_key_and_step() {
    let read = |page: &str| std::fs::read_to_string(repository(page)).unwrap();
    let page = read("docs/import-toml.md");
    for key in keys::RULE.iter().chain(keys::SETTINGS) {
        assert!(page.contains(&format!("`{}", key.name)), "{}", key.name);
    }
    let packs = read("docs/packs.md");
    for (rule, _) in mimport::engine::bundled_step_rules() {
        assert!(packs.contains(&format!("`{rule}")), "{rule}");
    }
    let man = Space::new().run(&["man"]).success().stdout;
    for step in steps::ALL {
        assert!(
            man.contains(&format!(".SS {}\n", step.name)),
            "{}",
            step.name
        );
    }
}

#[test]
fn each_command_says_of_itself_what_the_list_says() {
    let space = Space::new();
    let list = space.run(&["--help"]).success().stdout;
    let rows = list.lines().skip_while(|line| *line != "Commands:").skip(1);
    let rows: Vec<_> = rows.map_while(|row| row.trim().split_once(' ')).collect();
    assert!(rows.len() > 15);
    for (name, about) in rows.into_iter().filter(|(name, _)| *name != "help") {
        space.run(&[name, "--help"]).success().prints(about.trim());
    }
}

fn complete(space: &Space, words: &[&str]) -> Vec<String> {
    let mut command = space.command(&[&["--", "mimport"], words].concat());
    let run = Run::of(command.env("MIMPORT_COMPLETE", "fish")).success();
    let names = run
        .stdout
        .lines()
        .map(|line| line.split('\t').next().unwrap());
    names.map(String::from).collect()
}

#[test]
fn commands_steps_and_nodes_complete() {
    let space = Space::new();
    assert_eq!(complete(&space, &["rollb"]), ["rollback"]);
    assert_eq!(complete(&space, &["step", "contr"]), ["contract"]);
    assert!(complete(&space, &["build", "cu"]).is_empty());
    space.write(
        "project/import.toml",
        r#"
        rules.cut = { each = ["bern", "basel", "b; reboot", "zug"], run = "touch {dir}/x.part" }
        rules.grown = { each = "@cut/zug:*.part", run = "true" }
        "#,
    );
    let within = |words: &[&str]| complete(&space, &[&["-C", "project"], words].concat());
    assert_eq!(within(&["build", "cu"]), ["cut"]);
    assert_eq!(within(&["log", "cut/b"]), ["cut/basel", "cut/bern"]);
    space.build(&["-C", "project"]);
    assert_eq!(within(&["plan", "--keep", "grown/"]), ["grown/x"]);
}
