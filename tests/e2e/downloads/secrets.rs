//! A secret reaches its server, and nothing else.

use super::{build, project, run_with};
use crate::http::{Reply, Request, Server};
use crate::support::{Run, Space};

const KEY: &str = "sesame+4711/x y";
const HEADERS: &str =
    "headers = { X-Key = 'Key {secret.KEY}', Cookie = 'a=1', User-Agent = 'mine' }";

#[track_caller]
pub fn assert_hidden(space: &Space, run: &Run, secret: &str) {
    let printed = ("the output".to_owned(), format!("{run:?}").into_bytes());
    for (name, bytes) in space.tree("").into_iter().chain([printed]) {
        let text = name + &String::from_utf8_lossy(&bytes);
        assert!(!text.contains(secret), "{text}");
    }
}

#[test]
fn a_secret_is_in_no_file_and_no_message_whatever_the_server_does() {
    let server = Server::start();
    let url = server
        .url("/a.zip?key={secret.KEY}")
        .replace("://", "://me:{secret.KEY}@");
    let replies: [fn(&Request) -> Reply; 7] = [
        |request| Reply::file(request, b"good"),
        |request| Reply::status(403).body(request.target.clone()),
        |request| Reply::ok(format!("{{\"{}\"}}", &request.target[11..])),
        |request| Reply::redirect(&request.target),
        |request| Reply::redirect(&format!("ftp://127.0.0.1{}", request.target)),
        |request| Reply::redirect(&format!("/a.zip{}", request.target)),
        |request| Reply::file(request, b"a longer one").cut_after(2),
    ];
    for expect in ["any", "gtfs"] {
        let space = project(&url, &format!("{HEADERS}, tries = 1, expect = '{expect}'"));
        for (number, reply) in replies
            .into_iter()
            .enumerate()
            .filter(|(number, _)| expect == "gtfs" || *number != 2)
        {
            server.handle("/a.zip", reply);
            let run = run_with(&space, &["build", "-v", "--json"], &[("KEY", KEY)]);
            assert_hidden(
                &space,
                &run.exits(i32::from(number > 0 || expect == "gtfs")),
                "sesame",
            );
        }
        for args in [
            &["show", "feed"][..],
            &["log", "feed"],
            &["plan", "--explain"],
        ] {
            assert_hidden(&space, &run_with(&space, args, &[("KEY", KEY)]), "sesame");
        }
    }
    let first = &server.requests()[0];
    assert_eq!(first.target, "/a.zip?key=sesame%2B4711%2Fx%20y");
    assert_eq!(first.header("x-key"), Some("Key sesame+4711/x y"));
    assert_eq!(
        first.header("authorization"),
        Some("Basic bWU6c2VzYW1lKzQ3MTEveCB5")
    );
}

#[test]
fn no_file_holds_the_secret_while_the_download_runs() {
    let server = Server::start();
    let space = project(&server.url("/a.txt"), HEADERS);
    let root = space.root().to_owned();
    server.handle("/a.txt", move |_| {
        let files = walkdir::WalkDir::new(&root).into_iter().flatten();
        let texts: String = files
            .filter_map(|it| std::fs::read_to_string(it.path()).ok())
            .collect();
        Reply::ok(format!(
            "{} {}",
            texts.contains("\"Key {secret.KEY}\""),
            texts.contains("sesame")
        ))
    });
    run_with(&space, &["build"], &[("KEY", KEY)]).success();
    assert_eq!(space.read("data/feed/a.txt"), "true false");
}

#[test]
fn headers_follow_a_redirect_only_on_their_own_server() {
    let (home, other) = (Server::start(), Server::start());
    let (end, away) = (home.file("/end", "a"), other.url("/away"));
    other.handle("/away", move |_| Reply::redirect(&end));
    home.handle("/next", move |_| Reply::redirect(&away));
    let url = home.handle("/a.txt", |_| Reply::redirect("next"));
    let space = project(&url.replace("://", "://me:pw@"), HEADERS);
    run_with(&space, &["build"], &[("KEY", KEY)]).success();
    for request in [home.requests(), other.requests()].concat() {
        let is_trusted = ["/a.txt", "/next"].contains(&request.target.as_str());
        for name in ["x-key", "cookie", "authorization"] {
            assert_eq!(request.header(name).is_some(), is_trusted, "{request:?}");
        }
        assert_eq!(request.header("user-agent"), Some("mine"));
    }
}

#[test]
fn a_whole_url_can_be_secret_and_a_new_secret_reruns_nothing() {
    let server = Server::start();
    let url = server.file("/sesame/a.txt", "a");
    let space = Space::with_config("[inputs]\nfeed = '{secret.URL}'");
    build(&space)
        .exits(1)
        .says("the environment variable URL, which is not set");
    let run = run_with(&space, &["build", "-v"], &[("URL", &url)]).success();
    assert_eq!(space.read("data/feed/download"), "a");
    assert_hidden(&space, &run, "sesame");
    run_with(&space, &["build"], &[("URL", &(url + "?2"))]).success();
    assert_eq!(server.statuses(), [200]);
}

#[test]
fn a_row_gets_only_the_secrets_that_its_rule_allows() {
    let server = Server::start();
    let url = server.file("/a.txt", "a");
    let space =
        Space::with_config("[rules.f]\neach = 'f.csv'\nurl = '{item.url}'\nsecrets = ['KEY']");
    space.write(
        "f.csv",
        format!(
            "name,url\nfair,{url}?k={{secret.KEY}}\ngreedy,{url}?k={{secret.AWS_SESSION_TOKEN}}\n"
        ),
    );
    let run = run_with(
        &space,
        &["build", "--json"],
        &[("KEY", "k1"), ("AWS_SESSION_TOKEN", "k2")],
    );
    assert_eq!(
        run.says("allow that with secrets").nodes("failed"),
        ["f/greedy"]
    );
    let targets = Vec::from_iter(server.requests().into_iter().map(|it| it.target));
    assert_eq!(targets, ["/a.txt?k=k1"]);
}
