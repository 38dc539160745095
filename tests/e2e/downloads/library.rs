//! Small reads and writes through the library.

use mimport::remote::{Client, Location, Patience};

use crate::http::{Reply, Server};

#[test]
fn a_missing_file_is_none_and_a_refused_one_an_error() {
    let server = Server::start();
    server.file("/shards/a%20b.pbf", "shard");
    server.handle("/shards/closed", |_| Reply::status(403));
    let (client, folder) = (
        Client::new(Patience::default()),
        Location::parse(&server.url("/shards/?key=1")).unwrap(),
    );
    let read = |name| client.read(&folder.join(name).unwrap());
    assert_eq!(read("a b.pbf").unwrap().unwrap(), b"shard");
    assert_eq!(read("none").unwrap(), None);
    let expected = format!(
        "{}: the server answers 403 Forbidden",
        server.url("/shards/closed")
    );
    assert_eq!(read("closed").unwrap_err().to_string(), expected);
    assert_eq!(server.requests()[0].target, "/shards/a%20b.pbf?key=1");
}

#[test]
fn a_write_is_repeated_until_it_is_taken() {
    let server = Server::start();
    let url = server.handle("/tile", |request| Reply::status([503, 201][request.number]));
    Client::new(Patience::default())
        .write(&Location::parse(&url).unwrap(), b"speeds")
        .unwrap();
    let sent = Vec::from_iter(server.requests().into_iter().map(|it| (it.method, it.body)));
    assert_eq!(sent, vec![("PUT".to_owned(), b"speeds".to_vec()); 2]);
}
