//! `mimport traffic serve` as a server: its settings, its limits and its refusals.

use std::io::Write;

use serde_json::{Value, json};

use super::server::{Answer, Server, post};
use super::trip::request;
use super::{avenue, built, drive, serve};
use crate::support::Run;

#[track_caller]
fn assert_refused(answer: Answer, status: u16, cause: &str) {
    let error = answer.json()["error"].as_str().unwrap().to_owned();
    assert!(
        answer.status == status && error.contains(cause),
        "{} {error}",
        answer.status
    );
    assert!(
        answer
            .head
            .contains("content-type: application/json;charset=utf-8")
    );
}

#[test]
fn get_and_post_give_the_same_on_loopback() {
    let project = built(avenue());
    let (server, request) = (
        serve(&project),
        request(&drive(&project, "abcde", 36.0).exact()),
    );
    assert!(server.address.starts_with("127.0.0.1:"));
    let query =
        url::form_urlencoded::byte_serialize(format!("{request:#}").as_bytes()).collect::<String>();
    let answer = server.send(format!(
        "GET /report?json={query} HTTP/1.1\r\nHost: x\r\n\r\n"
    ));
    assert_eq!(answer.json(), server.report(&request));
    assert_eq!(answer.json()["stats"]["successful_matches"]["count"], 2);
    assert!(answer.head.contains("access-control-allow-origin: *"));
}

#[test]
fn bad_requests_get_their_cause_and_the_next_is_served() {
    let project = built(avenue());
    let (server, good) = (
        serve(&project),
        request(&drive(&project, "abcde", 36.0).exact()),
    );
    for (pointer, value, cause) in [
        ("", json!(7), "an object with `uuid`"),
        ("/uuid", Value::Null, "`uuid` is required"),
        (
            "/trace",
            json!([good["trace"][0]]),
            "from 2 to 100000 points, not 1",
        ),
        (
            "/trace/3",
            json!({"lat": 0, "lon": 0}),
            "trace[3]: missing field `time`",
        ),
        ("/trace/3/lat", json!("north"), "trace[3].lat"),
        ("/trace/3/lat", json!(91), "trace[3]: `lat` must be within"),
        ("/trace/3/time", json!(5), "sort the points by time"),
        ("/trace/3/time", json!(1_767_600_003_000u64), "in seconds"),
        ("/match_options", Value::Null, "`report_levels`"),
        (
            "/match_options/transition_levels",
            Value::Null,
            "`transition_levels`",
        ),
        ("/match_options/report_levels", json!([3]), "0, 1 and 2"),
        ("/match_options/mode", json!("bus"), "use one of auto"),
        (
            "/match_options",
            json!({"report_levels": 0, "transition_levels": 0, "beta": -1}),
            "`beta` must be from",
        ),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        assert_refused(server.send(post(bad)), 400, cause);
    }
    let bare = |line: &str| server.send(format!("{line} HTTP/1.1\r\nHost: x\r\n\r\n"));
    assert_refused(server.send(post("{\"uuid\":")), 400, "not valid JSON");
    assert_refused(
        server.send(post(format!("{{\"uuid\":{}", "[".repeat(100_000)))),
        400,
        "recursion limit",
    );
    assert_refused(bare("GET /"), 400, "/report");
    assert_refused(bare("GET /report"), 400, "json=");
    assert_refused(bare("PUT /report"), 405, "GET or POST");
    assert_eq!(
        bare(&format!("GET /report?json={}", "1".repeat(70_000))).status,
        414
    );
    assert_eq!(server.send("no request\r\n\r\n").status, 400);

    let (head, blanks) = ("POST /report HTTP/1.1\r\nHost: x\r\n", " ".repeat(20 << 20));
    let announced = format!("{head}Content-Length: 99999999999\r\n\r\n");
    let chunked = format!(
        "{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{blanks}\r\n0\r\n\r\n",
        blanks.len()
    );
    for oversized in [announced, chunked, post(&blanks)] {
        assert_refused(server.send(oversized), 413, "16 MiB");
    }
    assert_eq!(
        server.report(&good)["stats"]["successful_matches"]["count"],
        2
    );
}

#[test]
fn clients_that_stall_hold_up_nobody() {
    let project = built(avenue());
    let server = Server::start(project.space.command(&[]).env("THREAD_POOL_COUNT", "1"));
    let good = request(&drive(&project, "abcde", 36.0).exact());
    let text = post(&good);
    // More than the server keeps open.
    let stalled =
        Vec::from_iter((0..920).map(|index| server.open(&text[..[0, 20, 200][index % 3]])));
    let expected = server.report(&good);
    (&stalled[919]).write_all(&text.as_bytes()[20..]).unwrap();
    assert_eq!(Answer::read(&stalled[919]).json(), expected);
}

#[test]
fn the_reporters_environment_variables_apply() {
    let project = built(avenue());
    project.space.build(&["streets/bus"]);
    let config = json!({"meili": {"default": {"search_radius": 10, "grid": {}}, "bus": {"search_radius": 100}}});
    project.space.write("valhalla.json", config.to_string());
    let server = Server::start(project.space.command(&[]).envs([
        ("TRANSPORT_MODE", "bus"),
        ("REPORT_LEVELS", "0"),
        ("TRANSITION_LEVELS", "1"),
        ("THRESHOLD_SEC", "40"),
        ("MATCHER_CONF_FILE", "valhalla.json"),
    ]));
    let mut fixes = drive(&project, "abcde", 36.0).exact();
    fixes.iter_mut().for_each(|fix| fix.point.lat += 7000);
    let mut request = request(&fixes);
    assert_eq!(
        server.report(&request)["segment_matcher"]["segments"],
        json!([])
    );
    request["match_options"] = Value::Null;
    let store = &server.report(&request)["datastore"];
    assert_eq!(store["mode"], "bus");
    assert_eq!(store["reports"].as_array().unwrap().len(), 1);
    assert!(store["reports"][0].get("next_id").is_none());

    let port = server.address.rsplit(':').next().unwrap();
    for (name, value, code, cause) in [
        ("MATCHER_BETA", "0", 2, "`beta` must be"),
        ("MATCHER_SIGMA_Z", "-1", 2, "`sigma_z` must be"),
        ("MATCHER_DISTANCE_FACTOR", "0", 2, "distance_factor"),
        ("MATCHER_TIME_FACTOR", "0", 2, "time_factor"),
        ("MATCHER_CONF_FILE", "map.osm", 2, "map.osm"),
        ("TRANSPORT_MODE", "bicycle", 2, "mimport build streets/bike"),
        ("THREAD_POOL_MULTIPLIER", "1", 1, "cannot listen on port"),
    ] {
        let mut command = project.space.command(&["traffic", "serve", "--port", port]);
        Run::of(command.env(name, value)).exits(code).says(cause);
    }
}
