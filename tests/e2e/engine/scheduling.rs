//! What runs beside what, and in which order.

use crate::support::Space;

/// The most nodes that ran at once, of four with these keys.
fn most_at_once(keys: &str, arguments: &[&str]) -> usize {
    let run = "echo 1 >> trace; sleep 0.3; echo -1 >> trace";
    let space = Space::with_config(&format!(
        "[rules.r]\neach = ['a', 'b', 'c', 'd']\nrun = '{run}'\n{keys}"
    ));
    space.build(arguments);
    peak(&space)
}

fn peak(space: &Space) -> usize {
    let trace = space.read("trace");
    let levels = trace.lines().scan(0, |level, step| {
        *level += step.parse::<isize>().unwrap();
        Some(*level as usize)
    });
    levels.max().unwrap()
}

#[test]
fn cores_limit_what_runs_at_once() {
    assert_eq!(most_at_once("", &["-j3"]), 3);
    assert_eq!(most_at_once("threads = 2", &["-j5"]), 2);
    assert_eq!(most_at_once("threads = 9", &["-j4"]), 1);
    assert_eq!(most_at_once("threads = 0", &["-j1"]), 4);
}

#[test]
fn memory_and_pools_limit_what_runs_at_once() {
    assert_eq!(
        most_at_once("memory = '4GiB'", &["-j4", "--memory", "9GiB"]),
        2
    );
    assert_eq!(most_at_once("memory = '1TiB'", &["-j4"]), 1);
    assert_eq!(
        most_at_once("pool = { name = 'host', size = 2 }", &["-j4"]),
        2
    );
    assert_eq!(
        most_at_once("pool = { name = '{item}', size = 1 }", &["-j4"]),
        4
    );
}

#[test]
fn the_last_measured_peak_stands_in_for_memory() {
    let run =
        "echo 1 >> trace; dd if=/dev/zero of=/dev/null bs=80M count=1; sleep 0.2; echo -1 >> trace";
    let space = Space::with_config(&format!("rules.r = {{ each = ['a', 'b'], run = '{run}' }}"));
    space.build(&[]);
    assert!(
        space.read_json("data/r/a.finished")["peak_memory"]
            .as_u64()
            .unwrap()
            >= 80 << 20
    );
    space
        .remove("trace")
        .remove("data/.mimport")
        .build(&["--force", "r", "-j2", "--memory", "120MiB"]);
    assert_eq!(peak(&space), 1);
}

#[test]
fn the_longest_remaining_chain_goes_first() {
    let space = Space::with_config(
        r#"
        rules.alone.run = "echo alone >> order; sleep 0.5"
        rules.head.run = "echo head >> order"
        rules.tail = { in = "@head", run = "true" }
        rules.other.run = "true"
        "#,
    );
    space.build(&["-j1"]);
    assert_eq!(space.read("order"), "head\nalone\n");
    space
        .remove("order")
        .build(&["-j1", "--force", "alone", "head", "tail"]);
    assert_eq!(space.read("order"), "alone\nhead\n");
}

#[test]
fn threads_says_what_was_granted() {
    let space = Space::with_config(
        "rules.r = { each = ['3', '99', 'all', 'auto'], threads = '{item}', out = 'n', run = 'echo {threads} > {out}' }",
    );
    for (item, granted) in [("3", "3\n"), ("99", "6\n"), ("all", "6\n"), ("auto", "6\n")] {
        space.build(&["-j6", &format!("r/{item}")]);
        assert_eq!(space.read(&format!("data/r/{item}/n")), granted);
    }
}
