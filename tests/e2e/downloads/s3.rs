//! What needs a mock of S3: where keys come from, and listings that a real server would not give.

use super::secrets::assert_hidden;
use super::{project, run_with};
use crate::http::{Reply, Server};

#[test]
fn the_metadata_service_is_asked_only_if_it_is_turned_on() {
    let (s3, service) = (Server::start(), Server::start());
    s3.handle("/bucket/a.txt", |request| {
        match request.target.contains("X-Amz-Security-Token=sesame3") {
            true => Reply::ok("a"),
            false => Reply::status(403).body("<Error><Code>AccessDenied</Code></Error>"),
        }
    });
    service.file("/latest/api/token", "session");
    service.file("/latest/meta-data/iam/security-credentials/", "role\n");
    service.file(
        "/latest/meta-data/iam/security-credentials/role",
        r#"{"AccessKeyId": "sesame1", "SecretAccessKey": "sesame2", "Token": "sesame3"}"#,
    );
    let space = project("s3://bucket/a.txt", "");
    let (s3_url, service_url) = (s3.url(""), service.url(""));
    let build = |more: &[(&str, &str)]| {
        let mocks = [
            ("AWS_ENDPOINT_URL", &*s3_url),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &*service_url),
        ];
        run_with(&space, &["build", "-v"], &[&mocks, more].concat())
    };
    let on = ("AWS_EC2_METADATA_DISABLED", "false");
    build(&[])
        .exits(1)
        .says("(AccessDenied); set AWS_ACCESS_KEY_ID");
    build(&[("AWS_EC2_METADATA_DISABLED", "true")]).exits(1);
    build(&[("AWS_EC2_METADATA_DISABLED", "")]).exits(1);
    build(&[on, ("AWS_ACCESS_KEY_ID", "sesame1")])
        .exits(1)
        .says("set both");
    assert!(s3.requests().iter().all(|it| it.target == "/bucket/a.txt"));
    let keys = [
        on,
        ("AWS_ACCESS_KEY_ID", "sesame1"),
        ("AWS_SECRET_ACCESS_KEY", "sesame2"),
        ("AWS_SESSION_TOKEN", "sesame3"),
    ];
    assert_hidden(&space, &build(&keys).success(), "sesame");
    assert!(service.requests().is_empty());

    assert_hidden(&space, &build(&[on]).success(), "sesame");
    let asked = service.requests();
    assert_eq!((asked.len(), asked[0].method.as_str()), (3, "PUT"));
    assert_eq!(asked[2].header("x-aws-ec2-metadata-token"), Some("session"));
}

#[test]
fn a_key_cannot_reach_outside_the_folder() {
    let s3 = Server::start();
    s3.file("*", "content");
    for key in ["p/../../../out.txt", "p//out.txt"] {
        let listing = format!(
            r#"<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">
            <Contents><Key>p/a.csv</Key></Contents><Contents><Key>{key}</Key></Contents></ListBucketResult>"#
        );
        s3.file("/bucket/", listing);
        let endpoint = [("AWS_ENDPOINT_URL", &*s3.url(""))];
        let space = project("s3://bucket/p/", "");
        run_with(&space, &["build"], &endpoint)
            .exits(1)
            .says("is not a path inside");
        assert_eq!(s3.requests().len(), 1);
        let space = project("s3://bucket/p/", "match = '*.csv'");
        run_with(&space, &["build"], &endpoint).success();
        assert_eq!(
            Vec::from_iter(space.tree("data/feed").into_keys()),
            ["a.csv"]
        );
        assert_eq!(s3.requests().len(), 2);
    }
}

#[test]
fn commands_do_not_get_the_s3_keys() {
    let space = crate::support::Space::with_config("[rules.a]\nout = 'x'\nrun = 'env > {out}'");
    run_with(&space, &["build"], &[("AWS_SECRET_ACCESS_KEY", "sesame")]).success();
    assert!(!space.read("data/a/x").contains("sesame"));
}
