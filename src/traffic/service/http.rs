//! The HTTP server. One thread reads and writes for all clients, and a worker gets only whole
//! requests, so that a slow client holds up nobody.

use std::cell::Cell;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::{self, JoinHandle, LocalSet};
use tokio::time::timeout;

use super::{Refusal, Service};

const MAX_BODY: usize = 16 << 20;
/// The bytes of all bodies in memory, not counting the start of each: usual requests always pass.
const ALL_BODIES: usize = 256 << 20;
const FREE_BYTES: usize = 256 << 10;
/// One more takes the place of the connection that has gone longest without a request.
const MAX_CONNECTIONS: usize = 900;
/// For a request's head, and again for its body.
const READ_TIME: Duration = Duration::from_secs(30);
/// From the start of one request to that of the next, which bounds the time for taking an answer.
const CONNECTION_TIME: Duration = Duration::from_secs(120);
const LINGER: Duration = Duration::from_secs(5);

struct Server {
    service: Arc<Service>,
    workers: Arc<Semaphore>,
    bytes: Semaphore,
}

struct Connection {
    task: JoinHandle<()>,
    last_request: Rc<Cell<Instant>>,
}

/// Answers requests until the process ends, matching on so many threads.
pub fn serve(
    listener: std::net::TcpListener,
    service: Service,
    threads: NonZeroUsize,
) -> Result<()> {
    listener.set_nonblocking(true)?;
    let server = Rc::new(Server {
        service: Arc::new(service),
        workers: Arc::new(Semaphore::new(threads.get())),
        bytes: Semaphore::new(ALL_BODIES),
    });
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime
        .enable_all()
        .max_blocking_threads(threads.get())
        .build()?;
    LocalSet::new().block_on(&runtime, accept(listener, server))
}

async fn accept(listener: std::net::TcpListener, server: Rc<Server>) -> Result<()> {
    let (listener, mut open) = (TcpListener::from_std(listener)?, Vec::<Connection>::new());
    loop {
        let accepted = timeout(LINGER, listener.accept()).await;
        open.retain(|it| !it.task.is_finished());
        // A failure mostly means that the process may open no more files.
        let has_failed = matches!(accepted, Ok(Err(_)));
        let is_full = has_failed || (accepted.is_ok() && open.len() >= MAX_CONNECTIONS);
        let (now, oldest) = (
            Instant::now(),
            open.iter().map(|it| it.last_request.get()).min(),
        );
        let is_unwanted = |it: &mut Connection| {
            let since = it.last_request.get();
            now - since > CONNECTION_TIME || (is_full && Some(since) == oldest)
        };
        open.extract_if(.., is_unwanted)
            .for_each(|it| it.task.abort());
        if let Ok(Ok((stream, _))) = accepted {
            let last_request = Rc::new(Cell::new(now));
            let task = task::spawn_local(converse(stream, server.clone(), last_request.clone()));
            open.push(Connection { task, last_request });
        } else if has_failed {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

async fn converse(mut stream: TcpStream, server: Rc<Server>, last_request: Rc<Cell<Instant>>) {
    let answer = hyper::service::service_fn(|request| async {
        last_request.set(Instant::now());
        Ok::<_, Infallible>(respond(server.answer(request).await))
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(READ_TIME)
        .half_close(true);
    // What goes wrong with a connection concerns only its client.
    let _ = stream.set_nodelay(true);
    let _ = http
        .serve_connection(TokioIo::new(&mut stream), answer)
        .await;
    // Closing on unread bytes would reset the connection before the client has seen the refusal.
    let drain = async {
        let mut sink = vec![0; 1 << 16];
        while stream.readable().await.is_ok() {
            match stream.try_read(&mut sink) {
                Ok(1..) => task::yield_now().await,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => break,
            }
        }
    };
    let _ = timeout(LINGER, drain).await;
}

fn respond(answer: Result<Vec<u8>, Refusal>) -> Response<Full<Bytes>> {
    let (status, json) = match answer {
        Ok(json) => (StatusCode::OK, json),
        Err(Refusal(status, cause)) => (
            status,
            serde_json::json!({"error": cause}).to_string().into(),
        ),
    };
    let mut response = Response::new(Full::from(json));
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, "application/json;charset=utf-8"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type"),
        (header::ALLOW, "GET, POST, OPTIONS"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

impl Server {
    async fn answer(&self, request: Request<Incoming>) -> Result<Vec<u8>, Refusal> {
        if request.uri().path().trim_end_matches('/') != "/report" {
            return Err(Refusal::bad("the only path is /report"));
        }
        let mut room = Vec::new();
        let json = match *request.method() {
            Method::GET => {
                let query = request.uri().query().unwrap_or_default().as_bytes();
                let json = url::form_urlencoded::parse(query).find(|(name, _)| name == "json");
                let json = json.ok_or_else(|| {
                    Refusal::bad("give the request as /report?json=..., or POST it")
                })?;
                json.1.into_owned().into_bytes()
            }
            Method::POST => {
                let body = timeout(READ_TIME, self.read(request.into_body(), &mut room)).await;
                body.map_err(|_| {
                    let cause = format!("the body did not arrive within {} s", READ_TIME.as_secs());
                    Refusal(StatusCode::REQUEST_TIMEOUT, cause)
                })??
            }
            Method::OPTIONS => return Ok(b"{}".into()),
            _ => {
                return Err(Refusal(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "use GET or POST".into(),
                ));
            }
        };
        // Waiting here, not in the pool's queue, lets a request end with its connection.
        let worker = self.workers.clone().acquire_owned().await;
        let service = self.service.clone();
        let work = task::spawn_blocking(move || (service.answer(&json), drop(worker)).0);
        work.await.unwrap_or_else(|_| {
            Err(Refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the matcher failed".into(),
            ))
        })
    }

    async fn read<'a>(
        &'a self,
        mut body: Incoming,
        room: &mut Vec<SemaphorePermit<'a>>,
    ) -> Result<Vec<u8>, Refusal> {
        let mut json = Vec::new();
        loop {
            if body.size_hint().lower().saturating_add(json.len() as u64) > MAX_BODY as u64 {
                let cause = format!("the body is too large: the limit is {} MiB", MAX_BODY >> 20);
                return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            let Some(frame) = body.frame().await else {
                return Ok(json);
            };
            let frame =
                frame.map_err(|_| Refusal::bad("the body is cut short, or badly chunked"))?;
            json.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            while json.len() > (room.len() + 1) * FREE_BYTES {
                room.push(
                    self.bytes
                        .try_acquire_many(FREE_BYTES as u32)
                        .map_err(|_| {
                            let cause = "too many large requests at once: try again later";
                            Refusal(StatusCode::TOO_MANY_REQUESTS, cause.into())
                        })?,
                );
            }
        }
    }
}
