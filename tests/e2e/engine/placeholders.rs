//! Placeholders: their values, and that a value is never code.

use proptest::prelude::*;
use serde_json::json;

use super::NOTHING;
use crate::support::{Space, seeded};

/// Each writes the field `v`, as it is, to `{out}`.
const SPELLINGS: &[&str] = &[
    "printf %s {item.v} > {out}",
    "printf %s \"{item.v}\" > {out}",
    "printf %s '{item.v}' > {out}",
    "printf %s $'{item.v}' > {out}",
    "v={item.v}; printf %s \"$v\" > {out} # it's {item.v}",
    "v=\"$(printf %s. {item.v})\"; printf %s \"${v%.}\" > {out}",
    "v=`printf %s. \"{item.v}\"`; printf %s \"${v%.}\" > {out}",
    "v=$(case a in a) printf %s. '{item.v}';; esac); printf %s \"${v%.}\" > {out}",
    "printf %s \"${absent:-{item.v}}\" > {out}",
    "head -c -1 > {out} <<END\n{item.v}\nEND",
    "cat <<-'E ND' | head -c -5 > {out}\n\t{item.v}$a\\`\n\tE ND\ntrue '{item.v}'",
    "head -c -1 <<< {item.v} > {out}",
    "printf %s ${absent:-'{item.v}'} > {out}",
];

fn every_spelling_gives(values: &[String]) {
    let mut config = String::new();
    for (number, run) in SPELLINGS.iter().enumerate() {
        config += &format!(
            "rules.r{number} = {{ each = 'v.json', out = 'v', run = {} }}\n",
            json!(run)
        );
    }
    config += "rules.argv = { each = 'v.json', out = 'v', run = ['sh', '-c', 'printf %s \"$0\" > \"$1\"', '{item.v}', '{out}'] }";
    let space = Space::with_config(&config);
    let items: Vec<_> = values
        .iter()
        .enumerate()
        .map(|(number, value)| json!({"name": number, "v": value}))
        .collect();
    space.write("v.json", json!(items).to_string());
    for node in space.build(&[]) {
        let number: usize = node.split_once('/').unwrap().1.parse().unwrap();
        assert_eq!(
            space.read(&format!("data/{node}/v")),
            values[number],
            "{node}"
        );
    }
    assert!(!space.exists("ran"));
}

#[test]
fn a_value_reaches_the_program_as_the_same_text() {
    let values = [
        "",
        "a  b",
        "*",
        "$(touch ran)",
        "`touch ran`",
        "'; touch ran; '",
        "\"; touch ran; \"",
        "\\",
        "a\nEND\ntouch ran",
        "{out} ${HOME} ~ !!",
    ];
    every_spelling_gives(&values.map(String::from));
}

proptest! {
    #![proptest_config(seeded(2))]
    #[test]
    fn so_does_any_value(values in prop::collection::vec("[ -~\n\tü]{0,12}", 12)) {
        every_spelling_gives(&values);
    }
}

#[test]
fn shell_arithmetic_takes_only_integers() {
    let scripts = [
        "echo $(( {vars.n} + 1 ))",
        "(( {vars.n} > 0 ))",
        "[[ {vars.n} -gt 0 ]]",
        "let x={vars.n}",
        "n={vars.n}; [[ ${n} -gt 0 ]]",
        "for z in {vars.n}; do echo $((z + 1)); done",
        "f() { echo $(( $1 + 1 )); }; f {vars.n}",
        "n={vars.n}; m=$n; echo $((m))",
        "declare -A m; a=(1 2); echo ${a[{vars.n}]}",
        "[[ -v {vars.n} ]] || true",
        "declare -i x={vars.n}",
        "x=abc; echo ${x:{vars.n}}",
        "x=(a b); echo ${x[{vars.n}]}",
        "x[{vars.n}]=1",
        "n={vars.n}; echo $((n + 1))",
    ];
    for script in scripts {
        let space = Space::with_config(&format!("vars.n = '1'\nrules.r.run = '{script}'"));
        space.build(&[]);
        space
            .run(&["build", "--set", "vars.n=HOME[$(touch ran)]"])
            .exits(1)
            .says("not an integer");
        assert!(!space.exists("ran"), "{script}");
    }
}

#[test]
fn a_padded_number_is_decimal_and_a_table_keeps_its_type() {
    let space = Space::with_config(
        "vars.files = { a = '-010.n' }\nrules.r = { each = '-*.n', in = '{vars.files}', out = 'v', run = 'cat {in.a} {item.path}; echo $(( {item} + 1 )) {item} > {out}' }",
    );
    space.write("-010.n", "").build(&[]);
    assert_eq!(space.read("data/r/010/v"), "11 010\n");
}

#[test]
fn lists_are_words_when_bare_and_other_braces_stay() {
    let space = Space::with_config(
        r#"
        vars = { list = ["a b", "c"], none = [] }
        [rules.shell]
        out = "v"
        run = '''
        item=own
        printf '<%s>' {vars.list} "{vars.list}" -x{vars.list} {vars.none} '{{out}}' ${item} {x,y} '{"a":{vars.none}}' > {out}
        echo k | awk '{print $1}' >> {out}'''
        [rules.argv]
        out = "v"
        run = ["sh", "-c", "printf '<%s>' \"$@\" > $0", "{out}", "{vars.list}", "-x{vars.list}", "{vars.none}", 7]
        "#,
    );
    space.build(&[]);
    assert_eq!(
        space.read("data/shell/v"),
        "<a b><c><a b c><-xa b c><{out}><own><x><y><{\"a\":}>k\n"
    );
    assert_eq!(space.read("data/argv/v"), "<a b><c><-xa b><-xc><7>");
}

#[test]
fn thousands_of_paths_and_one_that_looks_like_an_option() {
    let space = Space::with_config(
        "rules.r = { in = ['-n', 'many/*'], out = 'v', run = 'cat {in} | wc -c > {out}' }",
    );
    space.write("-n", "1");
    (0..3000).for_each(|number| _ = space.write(&format!("many/{number:060}"), "1"));
    space.build(&[]);
    assert_eq!(space.read("data/r/v"), "3001\n");
}

#[test]
fn places_and_today() {
    let space = Space::with_config(
        "rules.r = { each = ['a'], out = 'v', run = 'echo {dest} {root} {today} $(dirname {dir}) > {out}' }",
    );
    space.build(&[]);
    let today = jiff::ZonedDateTime::now().date().to_string();
    let root = space.root().canonicalize().unwrap();
    assert_eq!(
        space.read("data/r/a/v"),
        format!("data/r/a {} {today} data/r\n", root.display())
    );
    assert_eq!(space.read_json("data/r/a.finished")["rule"]["today"], today);
}

#[test]
fn previous_is_given_only_for_additions_and_expiry() {
    let space =
        Space::with_config("rules.r = { in = 'in', out = 'v', run = 'echo {previous} > {out}' }");
    let previous = |arguments: &[&str]| {
        assert_eq!(space.build(arguments), ["r"]);
        space.read("data/r/v")
    };
    space.write("in/1", "");
    assert_eq!(previous(&[]), "\n");
    space.write("in/2", "");
    assert_eq!(previous(&[]), "data/r\n");
    assert_eq!(previous(&["--set", "rules.r.refresh=always"]), "data/r\n");
    assert_eq!(previous(&["--force", "r"]), "\n");
    space.write("in/3", "").write("in/1", "changed");
    assert_eq!(previous(&[]), "\n");
    space.write("in/4", "").write("data/r/v", "damaged");
    assert_eq!(previous(&[]), "\n");
}

#[test]
fn state_outlasts_a_failure_and_never_counts() {
    let space =
        Space::with_config("rules.r.run = 'echo x >> {state}/n; [ $(wc -l < {state}/n) = 2 ]'");
    space.run(&["build"]).exits(1);
    assert_eq!(space.build(&[]), ["r"]);
    space.write("data/.mimport/state/r/n", "other");
    assert_eq!(space.build(&[]), NOTHING);
}
