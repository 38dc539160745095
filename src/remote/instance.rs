//! The S3 keys of an EC2 instance's role, from its metadata service (IMDSv2).

use std::time::Duration;

use rusty_s3::Credentials;
use serde::Deserialize;
use ureq::http::{Method, Request};

use super::client::Client;
use super::retry::Failure;
use super::s3::S3;

/// Unlike in Amazon's own tools, the service is off until this says `false`.
pub const SWITCH: &str = "AWS_EC2_METADATA_DISABLED";
const DEFAULT_ENDPOINT: &str = "http://169.254.169.254";
const ROLES: &str = "meta-data/iam/security-credentials/";
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    access_key_id: String,
    secret_access_key: String,
    token: String,
}

pub fn is_allowed(s3: &S3) -> bool {
    s3.variable(&[SWITCH])
        .is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

pub fn credentials(client: &Client) -> Result<Credentials, Failure> {
    let keys = ask_service(client)
        .ok_or_else(|| Failure::passing("the instance's metadata service gives no keys"))?;
    Ok(Credentials::new_with_token(
        keys.access_key_id,
        keys.secret_access_key,
        keys.token,
    ))
}

fn ask_service(client: &Client) -> Option<Keys> {
    let endpoint = client.s3.variable(&["AWS_EC2_METADATA_SERVICE_ENDPOINT"]);
    let endpoint = endpoint
        .as_deref()
        .unwrap_or(DEFAULT_ENDPOINT)
        .trim_end_matches('/');
    let ask = |method: Method, path: &str, (name, value): (&str, &str)| {
        let request = Request::builder()
            .method(method)
            .uri(format!("{endpoint}/latest/{path}"));
        let request = client
            .agent
            .configure_request(request.header(name, value).body(()).ok()?);
        // Through a proxy, the keys would be those of the proxy's machine.
        let request = request
            .proxy(None)
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(true);
        client
            .agent
            .run(request.build())
            .ok()?
            .into_body()
            .read_to_string()
            .ok()
    };
    let token = ask(
        Method::PUT,
        "api/token",
        ("x-aws-ec2-metadata-token-ttl-seconds", "60"),
    )?;
    let token = ("x-aws-ec2-metadata-token", token.trim());
    let roles = ask(Method::GET, ROLES, token)?;
    let keys = ask(
        Method::GET,
        &format!("{ROLES}{}", roles.lines().next()?),
        token,
    )?;
    serde_json::from_str(&keys).ok()
}
