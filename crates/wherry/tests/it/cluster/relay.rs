//! A TCP relay that a test can cut.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Relay {
    pub address: SocketAddr,
    target: watch::Sender<Option<SocketAddr>>,
}

impl Relay {
    pub async fn to(target: SocketAddr) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Relay { address: listener.local_addr().unwrap(), target: watch::Sender::new(Some(target)) };
        let targets = relay.target.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut changes = targets.subscribe();
                let Some(target) = *changes.borrow_and_update() else { continue };
                tokio::spawn(async move {
                    let mut server = TcpStream::connect(target).await?;
                    tokio::select! {
                        _ = changes.changed() => Ok(()),
                        copied = tokio::io::copy_bidirectional(&mut client, &mut server) => copied.map(drop),
                    }
                });
            }
        });
        relay
    }

    /// Returns once every connection has ended.
    pub async fn cut(&self) {
        self.target.send_replace(None);
        self.target.closed().await;
    }

    pub fn open(&self, target: SocketAddr) {
        self.target.send_replace(Some(target));
    }
}
