//! HTTP and S3: small reads and writes through a [`Client`], and [`Download`]s of any size.
//!
//! No error of this module holds a query, a login or the value of a `{secret.NAME}`.

mod cache;
mod client;
mod content;
mod download;
mod instance;
mod location;
mod prefix;
mod record;
mod retry;
mod s3;
mod transfer;
mod version;

pub use self::client::{Client, Patience};
pub use self::content::{Expect, Sha256};
pub use self::download::{Download, Fetched};
pub use self::location::Location;
