#![allow(clippy::unwrap_used)]

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use wherry_encryption::Encryption;
use wherry_schema::protobuf::wire;

const RESOURCES: [&str; 4] = ["secrets", "configmaps", "serviceaccounts", "leases.coordination.k8s.io"];

/// Like the plugin in `go/peers`, it only reverses the first field of what it is sent.
async fn reverse(request: http::Request<Incoming>) -> http::Result<http::Response<Full<Bytes>>> {
    let mut message = Vec::new();
    if request.uri().path().ends_with("/Status") {
        [(1, "v2"), (2, "ok"), (3, "key")]
            .into_iter()
            .for_each(|(field, text)| wire::write_bytes(&mut message, field, text.as_bytes()));
    } else {
        let body = request.into_body().collect().await.unwrap().to_bytes();
        wire::write_bytes(&mut message, 1, &Vec::from_iter(body[7..][..usize::from(body[6])].iter().rev().copied()));
        wire::write_bytes(&mut message, 2, b"key");
    }
    http::Response::builder()
        .header("grpc-status", "0")
        .body([&[0, 0, 0, 0, message.len() as u8], &message[..]].concat().into())
}

fn configured() -> (Encryption, Runtime, TempDir) {
    let (runtime, folder) = (Runtime::new().unwrap(), TempDir::new().unwrap());
    let listener = runtime.block_on(async { tokio::net::UnixListener::bind(folder.path().join("kms.sock")).unwrap() });
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            tokio::spawn(server.serve_connection(TokioIo::new(stream), hyper::service::service_fn(reverse)));
        }
    });
    let (text, encryption) =
        (include_str!("configuration.yaml").replace("FOLDER", folder.path().to_str().unwrap()), Encryption::default());
    encryption.configure(&wherry_config::parse(text.as_bytes()).unwrap()).unwrap();
    (encryption, runtime, folder)
}

#[test]
fn what_the_reference_encrypted_can_be_read() {
    let (encryption, _plugin, _folder) = configured();
    let records = Vec::from_iter(include_str!("recorded.txt").lines().map(|line| line.split_once(' ').unwrap()));
    assert_eq!(records.len(), RESOURCES.len());
    for (resource, (path, stored)) in RESOURCES.into_iter().zip(records) {
        let stored = BASE64_STANDARD.decode(stored).unwrap();
        let plain = encryption.decrypt(resource, path, &stored).unwrap();
        assert!(plain.starts_with(b"k8s\0") && String::from_utf8_lossy(&plain).contains("sample"), "{resource}");
        let prefix = |record: &[u8]| Vec::from_iter(record.split(|byte| *byte == b':').take(5).map(<[u8]>::to_vec));
        assert_eq!(prefix(&encryption.encrypt(resource, path, &plain).unwrap()), prefix(&stored));
    }
}

#[test]
fn any_record_comes_back_and_a_damaged_one_does_not() {
    let ((encryption, _plugin, _folder), mut random) = (configured(), fastrand::Rng::with_seed(1));
    for resource in RESOURCES.repeat(50) {
        let plain = Vec::from_iter((0..random.usize(..100)).map(|_| random.u8(..)));
        let stored = encryption.encrypt(resource, "/a", &plain).unwrap();
        assert_eq!(encryption.decrypt(resource, "/a", &stored).unwrap(), plain);
        assert_ne!(encryption.encrypt(resource, "/a", &plain).unwrap(), stored);
        let is_bound = matches!(resource, "secrets" | "leases.coordination.k8s.io");
        assert_eq!(encryption.decrypt(resource, "/b", &stored).is_err(), is_bound);
        assert_ne!(encryption.decrypt(resource, "/a", &stored[..random.usize(..stored.len().min(50))]), Ok(plain));
    }
}
