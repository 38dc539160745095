//! The report's page in a browser.

use std::process::Command;

use libtest_mimic::Trial;

use crate::http::Server;
use crate::needs::{Need, trial};
use crate::support::{Run, Space, repository};

pub fn trials() -> Vec<Trial> {
    let needs = [Need::Program("chromium")];
    vec![
        trial("report::the_town_shows_every_section", &needs, town),
        trial(
            "report::names_stay_text_and_nothing_is_fetched",
            &needs,
            hostile,
        ),
        trial(
            "report::ten_thousand_nodes_make_a_small_page_that_finds_any",
            &needs,
            large,
        ),
    ]
}

/// The body that the page's script has made, without the script and its data.
fn render(space: &Space, fragment: &str) -> String {
    space.run(&["report", "-o", "page.html"]).success();
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--enable-logging=stderr",
        "--virtual-time-budget=2000",
        "--dump-dom",
    ]);
    browser.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    browser.arg(format!(
        "--user-data-dir={}",
        space.path("browser").display()
    ));
    let address = format!("file://{}{fragment}", space.path("page.html").display());
    let run = Run::of(browser.arg(address)).success();
    // Errors in the script, and requests that the page's policy refused, end up there.
    assert!(!run.stderr.contains("CONSOLE"), "{}", run.stderr);
    run.stdout.rsplit("</script>").next().unwrap().to_owned()
}

fn town() {
    let space = Space::new();
    space
        .copy(&repository("examples/town"), "town")
        .build(&["--from", "town"]);
    let body = render(&space, "");
    for text in [
        ">Graph<",
        ">Critical path<",
        ">feed/rail<",
        "trips a day",
        " car parks ",
        "<canvas width",
    ] {
        assert!(body.contains(text), "no {text} in {body}");
    }
}

fn hostile() {
    let server = Server::start();
    let markup = format!("</script><!--<img src={}>/*SCRIPT*/", server.url("/pixel"));
    let space = Space::with_config(&format!(
        "rules.odd = {{ each = ['{markup}'], description = '{markup}', run = 'echo {{item}}; false' }}"
    ));
    space.run(&["build"]).exits(1);
    let body = render(&space, "#find=odd");
    let shown = markup.replace('<', "&lt;").replace('>', "&gt;");
    assert!(body.contains(&format!("<b>odd/{shown}</b>")), "{body}");
    assert!(body.contains(&format!("<pre>{shown}")), "{body}");
    assert!(!body.contains("<img") && server.requests().is_empty());
}

fn large() {
    let space = Space::with_config(
        r#"
        rules.first = { each = "items.csv", run = "true" }
        rules.second = { each = "items.csv", in = "@first", run = "true" }
        "#,
    );
    let items: String = (0..5000).map(|number| format!("n{number}\n")).collect();
    space.write("items.csv", format!("name\n{items}"));
    let body = render(&space, "#find=second");
    assert!(
        body.contains("10,000 stale") && body.contains("4,900 left"),
        "{body}"
    );
    assert!(body.matches('<').count() < 3000);
    assert!(render(&space, "#find=n4999").contains(">second/n4999<"));
}
