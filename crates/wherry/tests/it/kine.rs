//! A server that answers as kine does.

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};

use crate::support::{failure, serve};

async fn answer(request: http::Request<Incoming>) -> http::Result<http::Response<Full<Bytes>>> {
    let response = http::Response::builder().header("content-type", "application/grpc");
    if request.uri().path().ends_with("/Txn") {
        let message = "etcdserver: unsupported operations in txn request";
        return response.header("grpc-status", "3").header("grpc-message", message).body(Full::default());
    }
    response.header("grpc-status", "0").body(vec![0; 5].into())
}

#[test]
fn the_start_says_that_it_is_not_supported() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let flag = format!("--etcd-servers=http://{}", listener.local_addr().unwrap());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            tokio::spawn(server.serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer)));
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let message = failure(serve(folder.path()).arg(flag));
    assert!(message.contains("kine") && message.contains("not supported"), "{message}");
}
