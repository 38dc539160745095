//! Sends requests: TLS, time limits, redirects, and what each status means.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::header::{self, HeaderName};
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::{Host, Url};

use super::location::{Location, Target};
use super::retry::{self, Failure, Outlook};
use super::s3::S3;
use crate::formats::address::{S3_SECRETS, S3_SETTINGS};

pub(super) type Response = ureq::http::Response<Body>;

const MAX_REDIRECTS: usize = 10;
/// The most that is read into memory.
const MAX_READ_BYTES: u64 = 4 << 30;
pub(super) const BUFFER_BYTES: usize = 256 << 10;

/// The only headers of the user's that follow a redirect to another host. Any other may be a key.
const HARMLESS: [HeaderName; 3] = [header::USER_AGENT, header::ACCEPT, header::ACCEPT_LANGUAGE];

/// How long a [`Client`] keeps trying.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For each mirror. A try after which a download can resume further on does not count.
    pub tries: u32,
    /// How long a server may be silent.
    pub stall: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            tries: 4,
            stall: Duration::from_secs(30),
        }
    }
}

/// A blocking client for HTTP and S3, which threads can share. It takes proxies, certificates and
/// S3 keys from the standard environment variables.
pub struct Client {
    pub(super) agent: Agent,
    pub(super) patience: Patience,
    pub(super) s3: S3,
}

impl Client {
    /// Contacts nobody until it is asked to.
    pub fn new(patience: Patience) -> Self {
        #[allow(
            deprecated,
            reason = "the post-quantum provider takes minutes to compile"
        )]
        let ciphers = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(ciphers));
        let stall = Some(patience.stall);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("mimport/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(super::prefix::AT_ONCE)
            .input_buffer_size(BUFFER_BYTES)
            .timeout_connect(stall)
            .timeout_per_read(stall)
            .timeout_per_write(stall);
        let names = S3_SECRETS.iter().chain(S3_SETTINGS);
        let variables =
            names.filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
        Self {
            agent: config.build().new_agent(),
            patience,
            s3: S3::new(variables.collect()),
        }
    }

    /// Takes the `AWS_*` variables from these pairs of name and value, and none from the environment.
    pub fn with_s3_variables(self, variables: &[(&str, &str)]) -> Self {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            s3: S3::new(variables.collect()),
            ..self
        }
    }

    /// The bytes of a file of up to 4 GiB, or none if the server says that there is no such file.
    pub fn read(&self, location: &Location) -> Result<Option<Vec<u8>>> {
        self.persist(location, || {
            match self.get(location, &|_| HeaderMap::new()) {
                Ok((response, _)) => self.whole_body(response).map(Some),
                Err(failure) if failure.outlook == Outlook::Absent => Ok(None),
                Err(failure) => Err(failure),
            }
        })
    }

    /// Creates or replaces a file with one PUT, which follows no redirect.
    pub fn write(&self, location: &Location, bytes: &[u8]) -> Result<()> {
        self.submit(&Method::PUT, location, bytes)
    }

    /// Sends `bytes` with one POST, which follows no redirect. The server may get them twice.
    pub fn post(&self, location: &Location, bytes: &[u8]) -> Result<()> {
        self.submit(&Method::POST, location, bytes)
    }

    /// Whether requests to S3 are signed.
    pub fn has_s3_keys(&self) -> bool {
        !self.s3.is_unsigned()
    }

    fn submit(&self, method: &Method, location: &Location, bytes: &[u8]) -> Result<()> {
        self.persist(location, || {
            let url = self.url_of(location, method)?;
            let response =
                self.send(method.clone(), &url, location.headers.clone(), Some(bytes))?;
            match response.status().is_success() {
                true => Ok(()),
                false => Err(self.refusal(location, response)),
            }
        })
    }

    pub(super) fn persist<T>(
        &self,
        location: &Location,
        attempt: impl Fn() -> Result<T, Failure>,
    ) -> Result<T> {
        let mirrors = std::slice::from_ref(location);
        Ok(retry::first_success(mirrors, self.patience.tries, |_| attempt())?.0)
    }

    fn url_of(&self, location: &Location, method: &Method) -> Result<Url, Failure> {
        match &location.target {
            Target::Http(url) => Ok(url.clone()),
            Target::S3 { bucket, key } => self.s3.object_url(self, method, bucket, key),
        }
    }

    /// The answer with status 200, or to conditions 206, 304 or 416, and the URL that gave it.
    /// `conditions` gives further headers for each URL on the way.
    pub(super) fn get(
        &self,
        location: &Location,
        conditions: &dyn Fn(&Url) -> HeaderMap,
    ) -> Result<(Response, Url), Failure> {
        let (mut url, mut own) = (
            self.url_of(location, &Method::GET)?,
            location.headers.clone(),
        );
        for _ in 0..=MAX_REDIRECTS {
            let mut headers = conditions(&url);
            let is_conditional = !headers.is_empty();
            headers.extend(own.clone());
            let response = self.send(Method::GET, &url, headers, None)?;
            match response.status().as_u16() {
                200 | 203 => return Ok((response, url)),
                206 | 304 | 416 if is_conditional => return Ok((response, url)),
                301..=303 | 307 | 308 if matches!(location.target, Target::Http(_)) => {}
                _ => return Err(self.refusal(location, response)),
            }
            let next = redirect(&url, response.headers())?;
            if !is_same_server(&url, &next) {
                let kept = HARMLESS
                    .into_iter()
                    .filter_map(|name| Some((name.clone(), own.remove(name)?)));
                own = kept.collect();
            }
            url = next;
        }
        Err(Failure::lasting(format!(
            "it redirects more than {MAX_REDIRECTS} times"
        )))
    }

    pub(super) fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&[u8]>,
    ) -> Result<Response, Failure> {
        let mut request = Request::new(());
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        // A browser sends these as they are, and a strict parser refuses them.
        let text = url.as_str().replace('^', "%5E").replace('`', "%60");
        *request.uri_mut() = text.parse().map_err(Failure::lasting)?;
        let response = match body {
            Some(bytes) => self.agent.run(request.map(|()| bytes)),
            None => self.agent.run(request),
        };
        response.map_err(|error| self.broken(error))
    }

    pub(super) fn whole_body(&self, response: Response) -> Result<Vec<u8>, Failure> {
        let body = response
            .into_body()
            .into_with_config()
            .limit(MAX_READ_BYTES);
        body.read_to_vec().map_err(|error| self.broken(error))
    }

    /// Says what went wrong in words of our own wherever the library's might hold a URL.
    pub(super) fn broken(&self, error: ureq::Error) -> Failure {
        use ureq::Error;
        let is_tls = |error: &io::Error| error.get_ref().is_some_and(|it| it.is::<rustls::Error>());
        match error {
            Error::Timeout(_) => {
                let stall = humantime::format_duration(self.patience.stall);
                Failure::passing(format!("the server was silent for {stall}"))
            }
            Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Failure::passing("the answer was cut off")
            }
            Error::Io(error) if is_tls(&error) => insecure(&error),
            Error::Rustls(error) => insecure(&error),
            Error::Io(error) => Failure::passing(error),
            Error::HostNotFound | Error::ConnectionFailed | Error::ConnectProxyFailed(_) => {
                Failure::passing(error)
            }
            Error::Protocol(_) | Error::LargeResponseHeader(..) => {
                Failure::passing("the answer is not valid HTTP")
            }
            Error::BadUri(_) => Failure::lasting("this URL cannot be requested"),
            error => Failure::lasting(error),
        }
    }

    /// The failure that an unwanted status stands for.
    pub(super) fn refusal(&self, location: &Location, response: Response) -> Failure {
        let (status, headers) = (response.status(), response.headers());
        let wait = text(headers, header::RETRY_AFTER).and_then(|wait| {
            wait.parse().map(Duration::from_secs).ok().or_else(|| {
                // By the server's clock, which need not agree with ours.
                let now = time(headers, header::DATE).unwrap_or_else(Timestamp::now);
                time(headers, header::RETRY_AFTER)?
                    .duration_since(now)
                    .try_into()
                    .ok()
            })
        });
        let mut outlook = match status.as_u16() {
            404 | 410 => Outlook::Absent,
            202 | 408 | 425 | 429 | 500 | 502..=504 | 520..=530 => {
                Outlook::Passing(wait.unwrap_or_default())
            }
            _ => wait.map_or(Outlook::Lasting, Outlook::Passing),
        };
        let reason = status.canonical_reason().unwrap_or_default();
        let mut cause = format!("the server answers {} {reason}", status.as_u16());
        if let Target::S3 { .. } = location.target {
            let detail = self.s3.explain(response);
            if status == StatusCode::NOT_FOUND && detail.contains("NoSuchBucket") {
                outlook = Outlook::Lasting;
            }
            cause += &detail;
        }
        Failure { cause, outlook }
    }
}

fn insecure(error: &dyn std::fmt::Display) -> Failure {
    Failure::lasting(format!(
        "no secure connection: {error}; to trust a private authority, name its certificate in SSL_CERT_FILE"
    ))
}

fn redirect(from: &Url, headers: &HeaderMap) -> Result<Url, Failure> {
    let target = headers.get(header::LOCATION);
    let next = target.and_then(|it| from.join(&String::from_utf8_lossy(it.as_bytes())).ok());
    match next.filter(|next| ["http", "https"].contains(&next.scheme())) {
        Some(next) if is_link_local(&next) && !is_link_local(from) => Err(Failure::lasting(
            "it redirects to a link-local address, where a cloud instance keeps its keys",
        )),
        Some(next) => Ok(next),
        None => Err(Failure::lasting("it redirects to no http or https URL")),
    }
}

fn is_link_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_link_local(),
        Some(Host::Ipv6(address)) => {
            let mapped = address.to_ipv4_mapped();
            address.is_unicast_link_local() || mapped.is_some_and(|it| it.is_link_local())
        }
        _ => false,
    }
}

/// The same scheme, host and port, or that host's step up to HTTPS.
fn is_same_server(from: &Url, to: &Url) -> bool {
    let is_upgrade = to.scheme() == "https" && from.port().or(to.port()).is_none();
    from.origin() == to.origin() || (is_upgrade && from.host() == to.host())
}

pub(super) fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim()).filter(|text| !text.is_empty())
}

pub(super) fn time(headers: &HeaderMap, name: HeaderName) -> Option<Timestamp> {
    let parser = DateTimeParser::new().relaxed_weekday(true);
    parser.parse_timestamp(text(headers, name)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_server_is_trusted_with_headers() {
        let is_same =
            |from, to| is_same_server(&Url::parse(from).unwrap(), &Url::parse(to).unwrap());
        assert!(is_same("https://a.test/x", "https://a.test:443/y"));
        assert!(is_same("http://a.test/x", "https://a.test/x"));
        assert!(!is_same("https://a.test/x", "http://a.test/x"));
        assert!(!is_same("https://a.test/x", "https://a.test:8443/x"));
        assert!(!is_same("https://a.test/x", "https://cdn.a.test/x"));
    }
}
