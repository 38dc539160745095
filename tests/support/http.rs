//! An HTTP server on loopback that behaves, or misbehaves, as a test tells it to.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    handlers: Mutex<HashMap<String, (Handler, usize)>>,
    log: Mutex<Vec<Request>>,
    is_over: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path with its query.
    pub target: String,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// How many its handler has answered before.
    pub number: usize,
    pub time: Instant,
    /// In the log, what it was answered with.
    pub status: u16,
}

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    repeats: usize,
    framing: Framing,
    /// After how many bytes of the body it stops, and whether it then keeps the connection open.
    stop: Option<(usize, bool)>,
    /// The size of each piece, and the pause before it.
    pace: (usize, Duration),
}

/// How the end of a body is marked.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Length,
    Chunks,
    Closing,
}

/// Keeps the proxies and S3 settings of whoever runs the tests from a command.
pub fn isolate(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("AWS_") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command
}

impl Server {
    pub fn start() -> Self {
        Self::on("127.0.0.1")
    }

    pub fn on(loopback: &str) -> Self {
        let listener = TcpListener::bind((loopback, 0)).unwrap();
        let (address, shared) = (listener.local_addr().unwrap(), Arc::<Shared>::default());
        let server = Self {
            address,
            shared: shared.clone(),
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.is_over.load(SeqCst) {
                    return;
                }
                let shared = shared.clone();
                thread::spawn(move || shared.answer(stream));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Answers `path` so from now on, and gives its URL. `*` stands for all other paths.
    pub fn handle(
        &self,
        path: &str,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> String {
        let mut handlers = self.shared.handlers.lock().unwrap();
        handlers.insert(path.to_owned(), (Arc::new(handler), 0));
        self.url(path)
    }

    /// Serves a file as a good server does.
    pub fn file(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        let content = content.into();
        self.handle(path, move |request| Reply::file(request, &content))
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.log.lock().unwrap())
    }

    /// The statuses that it answered with since the last call.
    pub fn statuses(&self) -> Vec<u16> {
        self.requests().iter().map(|it| it.status).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn answer(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut request = Request::read(&stream)?;
        let handler = {
            let mut handlers = self.handlers.lock().unwrap();
            let path = request.target.split('?').next().unwrap();
            let path = if handlers.contains_key(path) {
                path
            } else {
                "*"
            };
            handlers.get_mut(path).map(|(handler, count)| {
                request.number = std::mem::replace(count, *count + 1);
                handler.clone()
            })
        };
        let reply = handler.map_or_else(|| Reply::status(404), |handler| handler(&request));
        request.status = reply.status;
        self.log.lock().unwrap().push(request);
        reply.write(&stream)
    }
}

impl Request {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = (&mut reader).lines().map_while(Result::ok);
        let first = lines.next().unwrap_or_default();
        let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let headers = lines.map_while(|line| {
            let (name, value) = line.split_once(':')?;
            Some((name.to_lowercase(), value.trim().to_owned()))
        });
        let headers: HashMap<_, _> = headers.collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(0, |it| it.parse().unwrap())
        ];
        reader.read_exact(&mut body)?;
        Ok(Self {
            method: method.to_owned(),
            target: target.to_owned(),
            headers,
            body,
            number: 0,
            time: Instant::now(),
            status: 0,
        })
    }

    /// By its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// Where the range that it asks for starts.
    pub fn offset(&self) -> Option<usize> {
        self.header("range")?
            .strip_prefix("bytes=")?
            .strip_suffix('-')?
            .parse()
            .ok()
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Vec::new(),
            repeats: 1,
            framing: Framing::Length,
            stop: None,
            pace: (1 << 20, Duration::ZERO),
        }
    }

    /// With nothing that names its version.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).body(body)
    }

    pub fn redirect(to: &str) -> Self {
        Self::status(302).header("Location", to)
    }

    /// With a tag, heeding conditions and ranges.
    pub fn file(request: &Request, content: &[u8]) -> Self {
        let etag = format!("\"{:x}\"", xxhash_rust::xxh3::xxh3_64(content));
        let is_same = |name| request.header(name) == Some(&etag);
        let reply = match request.offset() {
            _ if is_same("if-none-match") => Self::status(304),
            Some(offset) if is_same("if-range") => Self::part(content, offset),
            _ => Self::ok(content),
        };
        reply.header("ETag", &etag)
    }

    pub fn part(content: &[u8], offset: usize) -> Self {
        let range = format!("bytes {offset}-{}/{}", content.len() - 1, content.len());
        Self::status(206)
            .header("Content-Range", &range)
            .body(&content[offset..])
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..self
        }
    }

    /// Sends the body this many times over.
    pub fn repeated(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn framed_by(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    pub fn cut_after(self, bytes: usize) -> Self {
        Self {
            stop: Some((bytes, false)),
            ..self
        }
    }

    pub fn stalled_after(self, bytes: usize) -> Self {
        Self {
            stop: Some((bytes, true)),
            ..self
        }
    }

    pub fn paced(self, bytes: usize, pause: Duration) -> Self {
        Self {
            pace: (bytes, pause),
            ..self
        }
    }

    fn write(self, mut stream: &TcpStream) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Status\r\nConnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        match self.framing {
            Framing::Length => {
                head += &format!("Content-Length: {}\r\n", self.body.len() * self.repeats)
            }
            Framing::Chunks => head += "Transfer-Encoding: chunked\r\n",
            Framing::Closing => {}
        }
        stream.write_all((head + "\r\n").as_bytes())?;
        let stop = self.stop.filter(|(bytes, _)| *bytes < self.body.len());
        let sent = &self.body[..stop.map_or(self.body.len(), |(bytes, _)| bytes)];
        for piece in (0..self.repeats).flat_map(|_| sent.chunks(self.pace.0)) {
            thread::sleep(self.pace.1);
            match self.framing {
                Framing::Chunks => stream.write_all(
                    &[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(),
                )?,
                _ => stream.write_all(piece)?,
            }
        }
        match stop {
            Some((_, true)) => stream.read(&mut [0]).map(drop),
            None if self.framing == Framing::Chunks => stream.write_all(b"0\r\n\r\n"),
            _ => Ok(()),
        }
    }
}
