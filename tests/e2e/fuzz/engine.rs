//! What the build system reads. Damaged commands are only planned, and never run.

use mimport::engine::{Goal, Plan, Project, Setup};
use proptest::prelude::*;

use super::damage::{damaged, damaged_text};
use super::fuzz;
use crate::support::Space;

const TEMPLATE: &str = r"[{}$@:/?*\[\]!.é]|\{(item|in|out|vars\.a|item\.z|today)\}|\*\*";
const SHELL: &str =
    r#"[\\'"`$(){}\[\]<>|&;# \n\té]|\$\(|\$\{|\(\(|<<-?|<<'E'|\nE\n|\{item\}|case |esac| -eq "#;
const TOML: &str = r#"[\[\]{}"'=,.# \n0é]|-1|9{1,20}|1e308|true|\[\]|\{\}"#;
const JSON: &str = r#"[\[\]{}":,\n0é]|-1|9{1,20}|1e308|null|\[\]"#;
const TABLE: &str = "[,;\t|\"\n\r #\u{feff}é0]|sep=|name|Total|```";

const CONFIG: &str = r#"
include = ["more.toml?"]
settings = { jobs = 2, memory = "1GiB", env = ["A=1"] }
vars = { a = ["x", "y"], t = { b = "raw" } }
inputs = { raw = "raw/*.txt", none = [] }
[rules.a]
each = [{ name = "x", z = 1 }, "y"]
in = { one = "@raw/{item}-*?", two = "{vars.t.b}" }
out = ["o-{item}"]
run = "cat {in.one} > {out}"
threads = "{item.z}"
pool = { name = "p", size = 2 }
refresh = "7d"
timeout = "2h"
check = { min_size = "1kB", max_shrink = "30%" }
tolerate = { failures = "5%", age = "14d" }
items.y.memory = "2GiB"
[rules.b]
start_from = { "to/{item}" = "@a" }
"#;

fn files() -> Space {
    let space = Space::new();
    space.write("raw/x-1.txt", "").write("raw/é-2.txt", "");
    space
}

fn plans(space: &Space, config: String) -> bool {
    // A glob must not search the machine.
    if ["\"/", "'/", "..", "}/*", "\"{item.z}"]
        .iter()
        .any(|way_out| config.replace("threads = \"", "").contains(way_out))
    {
        return false;
    }
    let plan = |project: Project| {
        let plan = Plan::forecast(&project, &Goal::default())?;
        Ok(plan.statuses().count())
    };
    let project = Project::from_text(&space.path("import.toml"), config, Setup::default());
    project
        .and_then(plan)
        .map_err(|error| error.render(false))
        .is_ok()
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

#[test]
fn configuration() {
    let space = files();
    assert!(plans(&space, CONFIG.into()));
    fuzz(600, damaged_text(CONFIG, TOML), |config| {
        plans(&space, config)
    });
}

#[test]
fn scripts() {
    let script = "n=$(( {item} + ${#x[{item}]} )); case {item} in a) `f \"{in}\"`;; esac # c\n\
        cat <<-'E' <<F | g $'\\n{item}' \"${v:-{out}}\" >{out}\n$x {item}\n\tE\n$(h {{in}})\nF\n\
        [[ {vars.a} -eq 1 ]] && declare -i k={item}";
    let space = files();
    fuzz(1500, damaged_text(script, SHELL), |script| {
        let keys = format!("each = ['1']\nin = 'raw'\nrun = {}", quoted(&script));
        plans(&space, format!("vars.a = ['x', 'y']\n[rules.r]\n{keys}"))
    });
}

#[test]
fn references_globs_and_item_patterns() {
    let space = files();
    let texts = [
        ("each", "raw/{item}-*.txt"),
        ("each", "r[a-z]w/*-?.txt"),
        ("each", "@raw/{vars.a}*"),
        ("in", "@a/{item}*:o-{vars.a}?"),
        ("in", "raw/**/{item}-[0-9].txt?"),
        ("out", "{{item}}/{item}-{vars.a}"),
    ];
    let keys = texts.map(|(key, text)| (Just(key), damaged_text(text, TEMPLATE)));
    fuzz(1500, prop::strategy::Union::new(keys), |(key, text)| {
        let each = if key == "each" { "" } else { "each = '@a'" };
        let keys = format!("run = 'true'\n{each}\n{key} = {}", quoted(&text));
        plans(&space, format!("{CONFIG}[rules.r]\n{keys}"))
    });
}

#[test]
fn item_lists() {
    let table = "Title\n\nname;z\r\n\"a\n\"\"b\";1,5\né;2\nTotal;3,5\n";
    let lists = prop_oneof![
        3 => (Just("l.csv"), damaged(table, TABLE)),
        1 => (Just("l.json"), damaged(r#"[{"name": "a", "z": [1, {}]}, "é", 3]"#, JSON)),
    ];
    let space = Space::new();
    fuzz(1500, lists, |(file, list)| {
        let config = format!("rules.r = {{ each = '{file}', run = 'echo {{item.z}}' }}");
        plans(space.write(file, list), config)
    });
}

/// Leaves no path that leads out of the project.
fn confined(bytes: Vec<u8>) -> Vec<u8> {
    let confine = |byte| if b"/.".contains(&byte) { b'_' } else { byte };
    bytes.into_iter().map(confine).collect()
}

#[test]
fn depfiles_and_events() {
    let depfile = "# c\r\no p: a my\\ file \\\n cost$$ \\#x | c:d\n\na:\n";
    let events = r#"{"progress": 40.5}
{"note": "é", "from": "2030-01-01", "until": "2030-12-31"}
{"read": "a"}
{"transfer": {"bytes": 512, "total": 2048, "rate": 100}}"#;
    let texts = (
        damaged(depfile, r"[\\:$#| \n\r\x00é]"),
        damaged(events, JSON),
    );
    fuzz(8, prop::collection::vec(texts, 20), |texts| {
        let space = Space::with_config(
            "rules.d = { each = 'd/*', run = 'cp {item.path} {dir}/x.d', depfile = '{dir}/x.d' }
             rules.e = { each = 'e/*', run = 'cat {item.path} >> $MIMPORT_EVENTS' }",
        );
        for (item, (depfile, events)) in texts.into_iter().enumerate() {
            space.write(&format!("d/{item}"), confined(depfile));
            space.write(&format!("e/{item}"), confined(events));
        }
        let run = space.run(&["build", "--json"]).ends_in_order();
        space.run(&["plan"]).ends_in_order();
        !run.nodes("ran").is_empty()
    });
}

#[test]
fn stamps_and_the_stores_own_files() {
    let space = Space::with_config(
        r#"rules.a = { each = ["x"], in = "in", out = "o", refresh = "7d", run = "cp {in} {out}" }
           rules.b = { in = "@a", run = "cp {in} {dir}/o" }"#,
    );
    space.write("in", "text").build(&[]);
    let mut good = space.tree("data");
    good.retain(|name, _| name.ends_with(".finished") || name.starts_with(".mimport/"));
    let files = good
        .iter()
        .map(|(name, bytes)| (Just(name.clone()), damaged(bytes.clone(), JSON)));
    let files = prop::collection::vec(prop::strategy::Union::new(files), 4);
    fuzz(30, (files, any::<bool>()), |(files, has_index)| {
        for (name, bytes) in good.clone().into_iter().chain(files) {
            space.write(&format!("data/{name}"), bytes);
        }
        if !has_index {
            space.remove("data/.mimport/index");
        }
        space.run(&["report", "-o", "report.html"]).success();
        let is_fresh = space.build(&[]).is_empty();
        assert_eq!(space.read("data/b/o"), "text");
        is_fresh
    });
}

#[test]
fn manifests() {
    let manifest = r#"<?xml version="1.0"?><manifest datasetId="0" checksumType="MD5" fileCount="1">
        <!-- the first and only file of this delivery -->
        <file name="a&amp;b" size="2" checksum="b026324c6904b2a9cb4b88d6d61c81d1"/></manifest>"#;
    let manifests = damaged(
        manifest,
        r#"[<>/"=& é]|-1|9{1,20}|&#0;|<file/>|<!\[CDATA\["#,
    );
    fuzz(8, prop::collection::vec(manifests, 10), |manifests| {
        let space = Space::with_config("inputs.f = { deliveries = 'inbox' }");
        for (part, manifest) in manifests.into_iter().enumerate() {
            space.write(&format!("inbox/{part}/x-manifest.xml"), manifest);
            space.write(&format!("inbox/{part}/a&b"), "1\n");
            space.write(&format!("inbox/{part}.READY.all.10"), "");
        }
        space.run(&["build"]).ends_in_order();
        assert!(!space.exists("inbox/0/a&b"));
        space.exists("received/f/a&b")
    });
}
