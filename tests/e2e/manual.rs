//! The manual says what the program does: its commands are run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

use crate::support::{BINARY, Run, Space, repository};

fn pages() -> Vec<PathBuf> {
    let docs = glob::glob(repository("docs/*.md").to_str().unwrap()).unwrap();
    docs.flatten()
        .chain(["README.md", "CHANGELOG.md"].map(repository))
        .collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(page).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    let parts = fenced.filter_map(|block| block.split_once('\n'));
    parts
        .map(|(language, text)| (language.into(), text.into()))
        .collect()
}

/// A shell that is somewhere in a space, and has the binary on its `PATH`.
struct Reader {
    space: Space,
    folder: PathBuf,
}

impl Reader {
    /// Starts in a copy of the repository's demo.
    fn new() -> Self {
        let space = Space::new();
        for path in ["import.toml", "examples"] {
            space.copy(&repository(path), &format!("clone/{path}"));
        }
        let folder = space.path("clone");
        Self { space, folder }
    }

    /// Gives both streams of a command, which must succeed.
    fn enter(&mut self, line: &str) -> String {
        let script = format!("PATH=$1:$PATH; set -e; exec 2>&1\n{line}\npwd > \"$2\"");
        let mut shell = Command::new("bash");
        shell
            .args(["-c", &script, "bash"])
            .arg(Path::new(BINARY).parent().unwrap());
        shell
            .arg(self.space.path("folder"))
            .current_dir(&self.folder);
        let output = Run::of(&mut shell).success().stdout;
        self.folder = self.space.read("folder").trim_end().into();
        output
    }
}

#[test]
fn the_tutorial_goes_as_it_is_told() {
    let seconds = Regex::new(r" in [\d.]+ s").unwrap();
    let (mut reader, mut output, mut checked) = (Reader::new(), String::new(), 0);
    for (language, text) in blocks(&repository("docs/tutorial.md")) {
        if language == "toml" {
            let file = reader.folder.join("import.toml");
            fs::write(&file, fs::read_to_string(&file).unwrap() + &text).unwrap();
            continue;
        }
        for line in text.lines() {
            if let Some(command) = line.strip_prefix("$ ") {
                output = seconds.replace_all(&reader.enter(command), "").into_owned();
            } else {
                assert!(
                    output.contains(&*seconds.replace(line, "")),
                    "no `{line}` in:\n{output}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 20);
}

#[test]
fn the_readme_commands_work() {
    let mut reader = Reader::new();
    let blocks = blocks(&repository("README.md"));
    let shell = blocks.iter().filter(|(language, _)| language == "sh");
    let lines = shell.flat_map(|(_, text)| text.lines());
    let commands = lines.map(|line| line.replace("cargo run --release --", "mimport"));
    // The others install the binary that is under test, or run these tests.
    let commands: Vec<_> = commands
        .filter(|line| !line.starts_with("cargo ") && !line.is_empty())
        .collect();
    assert!(commands.len() >= 4);
    for command in commands {
        if command.contains("--from") {
            reader.enter("mkdir ../mine; cp examples/town/town.osm ../mine/city.osm.pbf");
            reader.enter("cp data/export/town/gtfs.zip ../mine; cd ../mine");
        }
        reader.enter(&command);
    }
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']);
        let kept = title
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        Some(kept.collect::<String>().to_lowercase().replace(' ', "-"))
    };
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading = |name: &str| {
                text.lines()
                    .any(|line| anchor(line).as_deref() == Some(name))
            };
            if !target.exists() || found.get(2).is_some_and(|it| !has_heading(it.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_example_is_built_by_some_test() {
    let sources = glob::glob(repository("tests/**/*.rs").to_str().unwrap()).unwrap();
    let tests: String = sources
        .flatten()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    for example in fs::read_dir(repository("examples")).unwrap() {
        let name = example.unwrap().file_name().into_string().unwrap();
        let spellings = [format!("examples/{name}"), format!("example(\"{name}\")")];
        assert!(spellings.iter().any(|it| tests.contains(it)), "{name}");
    }
}
