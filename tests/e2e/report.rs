//! The facts in `mimport report`. How the page shows them is tested in a browser, in tests/real.

use serde_json::{Value, json};

use crate::support::{Run, Space, repository};

fn facts(space: &Space) -> Value {
    space.run(&["report", "--json"]).success().json()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let mut entries = list.as_array().unwrap().iter();
    entries
        .find(|it| it["name"] == name)
        .unwrap_or(&Value::Null)
}

#[test]
fn states_and_reasons_are_those_of_now() {
    let space = Space::with_config(
        r#"
        inputs.texts = "*.txt"
        rules.copy = { each = "@texts", out = "o", run = "cp {item.path} {out}" }
        rules.all = { in = "@copy", out = "o", run = "cat {in} > {out}" }
        "#,
    );
    space.write("a.txt", "a").write("b.txt", "b");
    assert_eq!(facts(&space)["timeline"], Value::Null);
    space.build(&[]);
    space.write("b.txt", "new");
    let rules = &facts(&space)["rules"];
    let nodes = &named(rules, "copy")["nodes"];
    assert_eq!(named(nodes, "copy/a")["state"], "fresh");
    assert_eq!(named(nodes, "copy/b")["state"], "stale");
    assert!(
        named(nodes, "copy/b")["reasons"]
            .to_string()
            .contains("b.txt")
    );
    assert_eq!(named(rules, "all")["nodes"][0]["state"], "maybe-stale");
    assert_eq!(named(rules, "texts")["is_input"], true);
    let needed = named(rules, "all")["needs"][0].as_u64().unwrap();
    assert_eq!(rules[needed as usize]["name"], "copy");
}

#[test]
fn the_timeline_is_that_of_the_last_build_that_ran_anything() {
    let space = Space::with_config(
        r#"
        rules.part = { each = ["0", "1"], run = "sleep {item}" }
        rules.whole = { in = "@part", run = "sleep 0.3" }
        rules.aside.run = "true"
        "#,
    );
    assert_eq!(space.build(&[]).len(), 4);
    assert!(space.build(&[]).is_empty());
    let timeline = &facts(&space)["timeline"];
    let (bars, path) = (
        &timeline["bars"],
        timeline["critical_path"].as_array().unwrap(),
    );
    let names = path
        .iter()
        .map(|it| bars[it.as_u64().unwrap() as usize]["name"].clone());
    assert_eq!(Value::from_iter(names), json!(["part/1", "whole"]));
    assert!(named(bars, "whole")["start"].as_f64() >= Some(1.0));
    assert!(named(bars, "whole")["memory"].as_u64() > Some(0));
}

#[test]
fn a_failure_is_shown_without_secrets_until_it_is_fixed() {
    let space = Space::with_config(
        r#"
        rules.bad = { in = "verdict", secrets = ["KEY"], run = "echo refused $KEY; grep -q yes {in}" }
        rules.other.run = "true"
        "#,
    );
    let build = |verdict: &str| {
        let mut command = space.write("verdict", verdict).command(&["build", "bad"]);
        command
            .env("KEY", "hunter2hunter2")
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(build("yes") && !build("no"));
    assert_eq!(
        named(&facts(&space)["timeline"]["bars"], "bad")["state"],
        "failed"
    );
    space.build(&["other"]);
    let report = facts(&space);
    assert_eq!(
        report["failures"][0]["output"].as_str().unwrap().trim(),
        "refused ***"
    );
    assert_eq!(
        named(&report["rules"], "bad")["nodes"][0]["state"],
        "failed"
    );
    assert!(!report.to_string().contains("hunter2"));

    space.write("verdict", "yes");
    assert_eq!(
        facts(&space)["failures"],
        json!([]),
        "the change was undone"
    );
    assert!(build("yes, again"));
    space.write("verdict", "untried");
    assert_eq!(facts(&space)["failures"], json!([]));
}

#[test]
fn items_that_a_node_lists_are_on_the_critical_path_and_their_failures_stay() {
    let space = Space::with_config(
        r#"
        rules.list = { in = "source", run = "cp {in} {dir}/a.x" }
        rules.item = { each = "@list:*.x", run = "sleep 0.1; false" }
        rules.last = { in = "@item", run = "true" }
        "#,
    );
    space.write("source", "1").run(&["build"]).exits(1);
    let last = named(&facts(&space)["rules"], "last").clone();
    assert_eq!(last["nodes"][0]["reasons"][0], "held up by item/a");
    let report = facts(space.write("source", "2"));
    assert_eq!(report["timeline"]["critical_path"], json!([0, 1]));
    assert_eq!(report["failures"][0]["name"], "item/a");
}

#[test]
fn passwords_in_urls_and_headers_stay_off_the_page() {
    let server = crate::http::Server::start();
    let url = server.url("/gone?key=hush").replace("://", "://me:hush@");
    let space = Space::with_config(&format!(
        "rules.get = {{ url = '{url}', with.headers.Key = 'hush' }}\nrules.echo.run = 'echo {url}; false'"
    ));
    Run::of(crate::http::isolate(&mut space.command(&["build"]))).exits(1);
    let report = facts(&space);
    assert_eq!(report["failures"].as_array().unwrap().len(), 2);
    assert!(!report.to_string().contains("hush"), "{report}");
}

#[test]
fn the_town_has_its_feeds_and_map_and_survives_a_damaged_output() {
    let space = Space::new();
    space.copy(&repository("examples/town"), "examples/town");
    space
        .copy(&repository("import.toml"), "import.toml")
        .build(&[]);
    let report = facts(&space);
    for layer in ["stations", "paths", "car parks", "shards"] {
        assert!(
            named(&report["layers"], layer)["total"].as_u64() > Some(0),
            "{layer}"
        );
    }
    assert_eq!(named(&report["feeds"], "feed/rail")["format"], "HRD");

    space.write("data/feed/rail/feed.raw", "damaged");
    let run = space.run(&["report", "--json"]).success();
    assert_eq!(run.json()["feeds"].as_array().unwrap().len(), 1);
    run.says("feed/rail is left out");
}

#[test]
fn trips_per_day_count_frequencies_and_exceptions_in_an_endless_calendar() {
    let space = Space::with_config("rules.mine = { step = 'feed', in = 'gtfs' }");
    let header =
        "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date";
    for (name, text) in [
        (
            "agency",
            "agency_name,agency_url,agency_timezone\nA,https://example.org,UTC",
        ),
        (
            "stops",
            "stop_id,stop_name,stop_lat,stop_lon\na,A,1,1\nb,B,1,1.01",
        ),
        ("routes", "route_id,route_short_name,route_type\nr,1,3"),
        ("trips", "route_id,service_id,trip_id\nr,s,once\nr,s,often"),
        (
            "calendar",
            &format!("{header}\ns,1,1,1,1,1,0,0,29990101,99991231"),
        ),
        (
            "calendar_dates",
            "service_id,date,exception_type\ns,29990103,2\ns,29990105,1",
        ),
        (
            "frequencies",
            "trip_id,start_time,end_time,headway_secs\noften,8:00:00,9:00:00,900",
        ),
        (
            "stop_times",
            "trip_id,stop_sequence,stop_id,departure_time\nonce,1,a,7:00:00\nonce,2,b,7:05:00\noften,1,a,8:00:00\noften,2,b,8:05:00",
        ),
    ] {
        space.write(&format!("gtfs/{name}.txt"), text);
    }
    space.build(&[]);
    let feed = &facts(&space)["feeds"][0];
    let days = feed["trips_per_day"].as_array().unwrap();
    // That year starts on a Tuesday.
    assert_eq!(
        (&feed["chart_from"], days.len()),
        (&json!("2999-01-01"), 731)
    );
    assert_eq!(days[..7], [5, 5, 0, 5, 5, 0, 5]);
}

#[test]
fn the_page_goes_where_it_is_told() {
    let space = Space::with_config("rules.a.run = 'true'");
    space.run(&["report"]).success().prints("data/report.html");
    space.run(&["report", "-o", "site/page.html"]).success();
    let pages = [
        space.read("data/report.html"),
        space.read("site/page.html"),
        space.run(&["report", "-o", "-"]).stdout,
    ];
    assert!(
        pages
            .iter()
            .all(|page| page.starts_with("<!doctype html>") && page.ends_with("</html>\n"))
    );
    assert_eq!(space.build(&[]), ["a"]);
    std::os::unix::fs::symlink("site/other.html", space.path("link")).unwrap();
    (0..2).for_each(|_| _ = space.run(&["report", "-o", "link"]).success());
    assert!(space.path("link").is_symlink() && space.exists("site/other.html"));
}
