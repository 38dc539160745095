//! A running `mimport traffic serve`, and a client that sends bytes as they are given.

#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

pub struct Server {
    pub child: Child,
    pub address: String,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn read(stream: &TcpStream) -> Self {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        let head = head.to_lowercase();
        let length = head
            .lines()
            .find_map(|it| it.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        let status = head[9..12].parse().unwrap();
        Self { status, head, body }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub fn post(body: impl ToString) -> String {
    let body = body.to_string();
    let length = body.len();
    format!("POST /report HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n{body}")
}

impl Server {
    /// Takes a `mimport` command without arguments, and serves on a free port.
    pub fn start(mimport: &mut Command) -> Self {
        mimport
            .args(["traffic", "serve"])
            .env("MATCHER_LISTEN_PORT", "0");
        let mut child = mimport.stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let address = line.split('/').nth(2).expect(&line).to_owned();
        Self { child, address }
    }

    pub fn open(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(25)))
            .unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) -> Answer {
        Answer::read(&self.open(bytes))
    }

    #[track_caller]
    pub fn report(&self, request: &Value) -> Value {
        let answer = self.send(post(request));
        assert_eq!(answer.status, 200, "{}", answer.json());
        answer.json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
