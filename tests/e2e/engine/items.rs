//! Every form of `each`.

use super::{NOTHING, reasons};
use crate::support::{Run, Space};

fn rows(file: &str, content: impl AsRef<[u8]>) -> Space {
    let space = Space::with_config(&format!(
        "rules.r = {{ each = '{file}', out = 'v', run = 'printf %s {{item.Zoom}} > {{out}}' }}"
    ));
    space.write(file, content);
    space
}

#[test]
fn lists_as_people_save_them_give_the_same_items() {
    let utf16: Vec<u8> = "\u{feff}name\tzoom\r\nZürich\t9\r\nb\t\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms = [
        ("l.csv", "name,zoom\nZürich,9\nb,\n".into()),
        (
            "l.csv",
            "\u{feff}ZOOM ; Name\r\n9 ; Zürich\r\n;\r\n\r\n;b".into(),
        ),
        ("l.csv", "My regions\n\nid,zoom\n\"Zürich\",9\nb\n".into()),
        ("l.tsv", utf16),
        ("l.json", r#"[{"name": "Zürich", "zoom": 9}, "b"]"#.into()),
    ];
    for (file, content) in forms {
        let space = rows(file, content);
        assert_eq!(space.build(&[]), ["r/Zürich", "r/b"]);
        assert_eq!(
            (space.read("data/r/Zürich/v"), space.read("data/r/b/v")),
            ("9".into(), String::new())
        );
    }
}

#[test]
fn a_bad_list_is_refused_with_its_line() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "l.csv is empty"),
        (b"name,zoom\na,1\n\na,2\n", "l.csv line 2 and l.csv line 4"),
        (b"name,zoom\n,1\n", "line 2 has no name"),
        (b"name,zoom\na,1\nb,1,5\n", "line 3 has more cells"),
        (b"name,zoom\nZ\xfcrich,1\n", "line 2 is not UTF-8"),
        (b"n\0a\0m\0e\0\n\0", "is not text in UTF-8"),
        (b"name,zom\na,1\n", "did you mean `zom`?"),
    ];
    for (content, message) in cases {
        rows("l.csv", content)
            .run(&["build"])
            .exits(2)
            .says(message);
    }
}

fn plan_names(list: &str) -> Run {
    let space = Space::with_config("rules.r = { each = 'l.csv', run = 'true' }");
    space.write("l.csv", list).run(&["plan", "--json"])
}

#[test]
fn a_list_without_a_header_never_loses_its_first_line_in_silence() {
    for list in [
        "2024\n2025",
        "t1,x\nt20,y",
        "a.pbf\nb.pbf",
        "https://a/x\nhttps://b/y",
    ] {
        plan_names(list)
            .exits(2)
            .says("l.csv line 1")
            .says("the header is missing");
    }
    for (list, doubt) in [
        ("bern\nrome", "`bern` is taken for the header"),
        ("NUTS2\nrome", "`NUTS2` is taken for the header"),
        ("a\nb\nc\nd\nname\nrome", "line 5 is taken for the header"),
    ] {
        assert_eq!(plan_names(list).says(doubt).nodes("stale"), ["r/rome"]);
    }
    for list in [
        "name\nrome",
        "City\nrome",
        "feed_ids,x\nrome,1",
        "```csv\nname\nrome\n```",
    ] {
        let run = plan_names(list).success();
        assert_eq!(
            (run.nodes("stale"), &*run.stderr),
            (vec!["r/rome".into()], "")
        );
    }
}

#[test]
fn a_last_row_is_a_total_only_if_it_sums_a_column_up() {
    for list in [
        "name,n\na,1\nb,2\nTotal,3",
        "name;x;n\na;;1,5\nb;;2\n\n;SUM:;3,5\n",
    ] {
        let run = plan_names(list).says("is left out, since it sums up the column `n`");
        assert_eq!(run.nodes("stale"), ["r/a", "r/b"]);
    }
    let run = plan_names("name,n\na,1\nb,2\nTotal,4").says("line 4 is taken for the item `Total`");
    assert_eq!(run.nodes("stale"), ["r/Total", "r/a", "r/b"]);
    let run = plan_names("name,n\na,1\nb,2\nTotal,3\nc,0");
    assert_eq!((run.nodes("stale").len(), &*run.stderr), (4, ""));
    let space = rows("l.csv", "name,zoom\na,1\nb,2\nTotal,3");
    space
        .run(&["build"])
        .success()
        .says("l.csv line 4 is left out");
}

#[test]
fn changing_one_row_makes_only_that_item_stale() {
    let space = rows("l.csv", "name,zoom,note\na,1,x\nb,2,x\n");
    space.build(&[]);
    space.write("l.csv", "name,zoom,note\nc,3,x\nb,5,x\na,1,unused\n");
    assert_eq!(reasons(&space, "r/b"), ["rule-changed item.zoom"]);
    assert_eq!(space.build(&[]), ["r/b", "r/c"]);
}

#[test]
fn globs_name_their_items_and_the_path_always_counts() {
    let space = Space::with_config(
        r#"
        inputs.listed = ["feeds/a.zip", "raw"]
        rules.one = { each = "feeds/*.zip", run = "true" }
        rules.span = { each = "r*/*-1.png", run = "true" }
        rules.set = { each = "raw/{item}-*.png", in = "{item.path}", out = "in", run = "echo {in} > {out}" }
        rules.input = { each = "@listed", run = "true" }
        rules.heir = { each = "@one", out = "name", run = "echo {item} > {out}" }
        "#,
    );
    for file in [
        "feeds/a.zip",
        "feeds/b.c.zip",
        "raw/st-gallen-1.png",
        "raw/st-gallen-2.png",
    ] {
        space.write(file, "");
    }
    let all = [
        "heir/a",
        "heir/b.c",
        "input/a",
        "input/raw",
        "one/a",
        "one/b.c",
        "set/st-gallen",
        "span/aw/st-gallen",
    ];
    assert_eq!(space.build(&[]), all);
    assert_eq!(
        space.read("data/set/st-gallen/in"),
        "raw/st-gallen-1.png raw/st-gallen-2.png\n"
    );
    space.write("feeds/a.zip", "new");
    assert_eq!(space.build(&[]), ["input/a", "one/a"]);
    space.write("other/a.tar", "");
    space
        .run(&[
            "build",
            "--set",
            "inputs.listed=['feeds/a.zip', 'other/a.tar']",
        ])
        .exits(2)
        .says("feeds/a.zip and other/a.tar");
}

#[test]
fn any_text_is_a_name_and_stays_inside_the_rules_folder() {
    let names = [
        "../up",
        "a/b",
        "50%",
        ".hidden",
        "x.finished",
        "x",
        "a b*?",
        "@a:b",
        "-rf",
        "line\nbreak",
    ];
    let space = Space::with_config(
        r#"
        rules.a = { each = "names.json", out = "{item}.txt", run = "printf %s {item} > {out}" }
        rules.b = { each = "@a", in = "@a/{item}", out = "name", run = "cp {in} {out}" }
        "#,
    );
    space.write("names.json", serde_json::to_string(&names).unwrap());
    assert_eq!(space.build(&[]).len(), 2 * names.len());
    let folders = [
        "%2E.%2Fup",
        "a%2Fb",
        "50%25",
        "%2Ehidden",
        "x%2Efinished",
        "x",
        "a b*?",
        "@a:b",
        "-rf",
        "line%0Abreak",
    ];
    for (name, folder) in names.iter().zip(folders) {
        assert_eq!(space.read(&format!("data/b/{folder}/name")), *name);
    }
    assert_eq!(space.build(&[]), NOTHING);
    assert_eq!(space.build(&["--force", "a/../up"]), ["a/../up"]);
}

#[test]
fn items_can_override_and_be_skipped_and_an_empty_field_unsets_its_key() {
    let space = Space::with_config(
        r#"
        vars.list = [{ name = "a", cores = 2, args = ["x", "y z"] }, { name = "b" }, { name = "c" }, { name = "d", off = true }]
        [rules.r]
        each = "{vars.list}"
        threads = "{item.cores}"
        skip = "{item.off}"
        out = "v"
        run = "printf '%s|' {threads} {item.args} > {out}"
        items.c.run = "echo own > {out}"
        "#,
    );
    assert_eq!(space.build(&["-j4"]), ["r/a", "r/b", "r/c"]);
    assert_eq!(
        ["a", "b", "c"].map(|item| space.read(&format!("data/r/{item}/v"))),
        ["2|x|y z|", "1||", "own\n"]
    );
}

#[test]
fn the_graph_grows_from_what_a_node_makes() {
    let space = Space::with_config(
        r#"
        rules.split = { in = "words", run = "for w in $(cat {in}); do echo $w > {out}/$w.part; done" }
        rules.upper = { each = "@split:*.part", out = "u", run = "tr a-z A-Z < {item.path} > {out}" }
        rules.list = { in = "@upper", out = "l.csv", run = "(echo name,v; sed 's/.*/&,&&/' {in}) > {out}" }
        rules.row = { each = "@list:l.csv", out = "v", run = "echo {item.v} > {out}" }
        rules.heir = { each = "@row", in = "@row/{item}", out = "v", run = "cp {in} {out}" }
        rules.pick = { each = ["A"], in = "@heir/{item}", run = "true" }
        rules.join = { in = "@heir", out = "all", run = "cat {in} > {out}" }
        "#,
    );
    space.write("words", "a b");
    let plan = space.run(&["plan", "--json"]).success();
    assert_eq!(plan.nodes("maybe-stale"), ["heir", "row", "upper"]);
    assert_eq!(
        space.build(&["heir/B"]),
        ["heir/B", "list", "row/B", "split", "upper/a", "upper/b"]
    );
    assert_eq!(space.build(&[]), ["heir/A", "join", "pick/A", "row/A"]);
    assert_eq!(
        space
            .run(&["plan", "--json"])
            .success()
            .nodes("fresh")
            .len(),
        10
    );

    space.write("words", "a c");
    assert_eq!(
        space.build(&[]),
        ["heir/C", "join", "list", "row/C", "split", "upper/c"]
    );
    assert_eq!(space.read("data/join/all"), "AA\nCC\n");
    space.run(&["build", "row/B"]).exits(2).says("no item `B`");

    let broken = space
        .run(&["build", "--json", "--set", "rules.split.run='false'"])
        .exits(1);
    assert_eq!(
        broken.nodes("blocked"),
        ["heir", "join", "list", "pick/A", "row", "upper"]
    );
}

#[test]
fn a_rule_can_gain_and_lose_its_items() {
    let space = Space::with_config("rules.r.run = 'touch {out}/a'");
    space.build(&[]);
    assert_eq!(
        space.build(&["--set", "rules.r.each=['a', 'b']"]),
        ["r/a", "r/b"]
    );
    assert!(space.exists("data/r/a/a") && !space.exists("data/r.finished"));
    assert_eq!(space.build(&[]), ["r"]);
    assert_eq!(Vec::from_iter(space.tree("data/r").into_keys()), ["a"]);
    space.build(&["--set", "rules.r.run=true {previous}"]);
    space
        .run(&["build", "--set", "rules.r.each=['a']"])
        .exits(1)
        .says("mimport clean r");
}

#[test]
fn plan_finds_fresh_what_lies_far_below_a_generated_list() {
    let space = Space::with_config(
        r#"
        rules.list.run = "touch {dir}/a.x"
        rules.item = { each = "@list:*.x", run = "true" }
        rules.all = { in = "@item", run = "true" }
        rules.last = { in = "@all", run = "true" }
        "#,
    );
    space.build(&[]);
    space
        .run(&["plan", "--exit-code"])
        .success()
        .says("4 fresh");
}
