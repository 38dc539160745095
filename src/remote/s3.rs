//! S3: its standard variables, signed URLs and listings.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::{HeaderMap, Method, StatusCode};
use url::Url;

use super::client::{self, Client, Response};
use super::instance;
use super::location::{self, Location};
use super::retry::Failure;
use crate::formats::sync::Locked;

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
/// An instance gets new keys at least five minutes before the old ones end.
const INSTANCE_KEYS_LIFE: Duration = Duration::from_secs(240);
const MAX_ERROR_BYTES: u64 = 64 << 10;

pub struct S3 {
    variables: HashMap<String, String>,
    instance_keys: Mutex<Option<(Instant, Credentials)>>,
}

/// An object in a listing.
pub struct Object {
    pub key: String,
    pub etag: Option<String>,
    pub size: u64,
}

impl S3 {
    pub fn new(variables: HashMap<String, String>) -> Self {
        Self {
            variables,
            instance_keys: Mutex::default(),
        }
    }

    /// The first of these variables that is set.
    pub fn variable(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| self.variables.get(*name));
        values
            .map(|value| value.trim().to_owned())
            .find(|value| !value.is_empty())
    }

    fn static_keys(&self) -> Result<Option<Credentials>, Failure> {
        let (key, secret) = (
            self.variable(&["AWS_ACCESS_KEY_ID"]),
            self.variable(&["AWS_SECRET_ACCESS_KEY"]),
        );
        match (key, secret, self.variable(&["AWS_SESSION_TOKEN"])) {
            (Some(key), Some(secret), None) => Ok(Some(Credentials::new(key, secret))),
            (Some(key), Some(secret), Some(token)) => {
                Ok(Some(Credentials::new_with_token(key, secret, token)))
            }
            (None, None, _) => Ok(None),
            _ => Err(Failure::lasting(
                "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither",
            )),
        }
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self.static_keys(), Ok(None)) && !instance::is_allowed(self)
    }

    fn bucket(&self, name: &str) -> Result<Bucket, Failure> {
        let region = self
            .variable(&["AWS_REGION", "AWS_DEFAULT_REGION"])
            .unwrap_or_else(|| "us-east-1".into());
        let is_plain = |text: &str| {
            text.bytes()
                .all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it))
        };
        if !is_plain(name) || !location::is_inside(name) || !is_plain(&region) {
            return Err(Failure::lasting(
                "a bucket and a region take only letters, digits, `-`, `.` and `_`",
            ));
        }
        let own = self.variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        // Amazon's certificate does not cover a name with dots in front of its own.
        let style = match own.is_some() || name.contains(['.', '_']) {
            true => UrlStyle::Path,
            false => UrlStyle::VirtualHost,
        };
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let endpoint = own.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com{country}"));
        let bucket = Url::parse(&endpoint)
            .ok()
            .and_then(|url| Bucket::new(url, style, name.to_owned(), region).ok());
        bucket.ok_or_else(|| {
            Failure::lasting("AWS_ENDPOINT_URL must be a URL that starts with https:// or http://")
        })
    }

    /// With none, requests are unsigned, which public buckets accept.
    fn credentials(&self, client: &Client) -> Result<Option<Credentials>, Failure> {
        let keys = self.static_keys()?;
        if keys.is_some() || !instance::is_allowed(self) {
            return Ok(keys);
        }
        let mut known = self.instance_keys.locked();
        if known
            .as_ref()
            .is_none_or(|(since, _)| since.elapsed() > INSTANCE_KEYS_LIFE)
        {
            *known = Some((Instant::now(), instance::credentials(client)?));
        }
        Ok(known.as_ref().map(|(_, keys)| keys.clone()))
    }

    pub fn object_url(
        &self,
        client: &Client,
        method: &Method,
        name: &str,
        key: &str,
    ) -> Result<Url, Failure> {
        // A URL would resolve them, and so name another object.
        if key.is_empty() || key.split('/').any(|part| part == "." || part == "..") {
            return Err(Failure::lasting(
                "a key must not be empty, or have `.` or `..` as a part",
            ));
        }
        let (bucket, keys) = (self.bucket(name)?, self.credentials(client)?);
        Ok(match *method {
            Method::PUT => bucket.put_object(keys.as_ref(), key).sign(SIGNATURE_LIFE),
            _ => bucket.get_object(keys.as_ref(), key).sign(SIGNATURE_LIFE),
        })
    }

    /// Every object whose key starts with `prefix`, in the order of their keys.
    pub fn list(
        &self,
        client: &Client,
        location: &Location,
        name: &str,
        prefix: &str,
    ) -> Result<Vec<Object>, Failure> {
        let bucket = self.bucket(name)?;
        let (mut objects, mut token) = (Vec::new(), None::<String>);
        loop {
            let keys = self.credentials(client)?;
            let mut action = bucket.list_objects_v2(keys.as_ref());
            action.with_prefix(prefix);
            token
                .iter()
                .for_each(|token| action.with_continuation_token(token));
            let response = client.send(
                Method::GET,
                &action.sign(SIGNATURE_LIFE),
                HeaderMap::new(),
                None,
            )?;
            if response.status() != StatusCode::OK {
                return Err(client.refusal(location, response));
            }
            let page = ListObjectsV2::parse_response(&String::from_utf8_lossy(
                &client.whole_body(response)?,
            ));
            let page = page.map_err(|_| Failure::passing("the answer is not an S3 listing"))?;
            objects.extend(page.contents.into_iter().map(|object| Object {
                key: object.key,
                etag: object.etag,
                size: object.size.unwrap_or(0),
            }));
            match page.next_continuation_token {
                None => break,
                next if next == token => {
                    return Err(Failure::lasting("the listing does not advance"));
                }
                next => token = next,
            }
        }
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        objects.dedup_by(|a, b| a.key == b.key);
        Ok(objects)
    }

    /// What to add to a refusal's status. The rest of the body stays out, as it quotes the signature.
    pub fn explain(&self, response: Response) -> String {
        let status = response.status();
        let region = client::text(response.headers(), "x-amz-bucket-region").map(String::from);
        let body = response
            .into_body()
            .into_with_config()
            .limit(MAX_ERROR_BYTES);
        let body = body.read_to_string().unwrap_or_default();
        let code = body
            .split("<Code>")
            .nth(1)
            .and_then(|rest| rest.split(|it: char| !it.is_ascii_alphanumeric()).next());
        let code = code.map_or_else(String::new, |code| format!(" ({code})"));
        match (status.as_u16(), region) {
            (301 | 307 | 400, Some(region)) => {
                format!("{code}; the bucket needs AWS_REGION={region}")
            }
            (401 | 403, _) if self.is_unsigned() => format!(
                "{code}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or {}=false to use the role of an EC2 instance",
                instance::SWITCH
            ),
            _ => code,
        }
    }
}
