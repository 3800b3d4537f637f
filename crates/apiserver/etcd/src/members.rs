//! Calls to one member of the cluster, and on to the next when it fails.

use std::time::Duration;

use http::{HeaderValue, Uri};
use prost::Message;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use wherry_transport::grpc::{self, Answers};
use wherry_transport::{Client, ClientTls, whole_body};

use crate::failure::{Cause, Failure};

/// A longer page is asked for in smaller ones.
const MOST_ANSWER_BYTES: usize = 1 << 30;
/// How long a read waits for one member.
const ATTEMPT_TIME: Duration = Duration::from_secs(2);
pub const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub struct Members {
    /// Each one's scheme and authority.
    urls: Vec<String>,
    client: Client,
    /// For pages and the watch. It has connections of its own, so that no short answer waits behind them.
    bulk_client: Client,
    /// Counts the changes of member.
    turn: watch::Sender<usize>,
}

impl Members {
    /// An address without a scheme has TLS if there is anything to use it with.
    pub fn new(servers: &[String], tls: ClientTls) -> Result<Members, String> {
        let usual = if tls.identity.is_some() || tls.trust != Default::default() { "https" } else { "http" };
        let url = |text: &String| {
            let parsed = text.parse::<Uri>().ok().filter(|it| it.path().len() <= 1 && it.query().is_none());
            let parts = parsed.as_ref().and_then(|it| Some((it.scheme_str().unwrap_or(usual), it.authority()?)));
            let parts = parts.filter(|(scheme, _)| ["http", "https"].contains(scheme));
            parts
                .map(|(scheme, host)| format!("{scheme}://{host}"))
                .ok_or(format!("{text:?} is not an http:// or https:// URL"))
        };
        let urls = servers.iter().map(url).collect::<Result<Vec<_>, _>>()?;
        let [client, bulk_client] =
            [tls.clone(), tls].map(|tls| Client::new(tls).with_connect_timeout(ATTEMPT_TIME).with_http2());
        if urls.is_empty() {
            return Err("no server is named".into());
        }
        Ok(Members { urls, client, bulk_client, turn: watch::Sender::new(0) })
    }

    pub fn turns(&self) -> watch::Receiver<usize> {
        self.turn.subscribe()
    }

    /// Leaves the member of this turn, unless somebody has already.
    pub fn move_on(&self, turn: usize) {
        self.turn.send_if_modified(|current| {
            let is_first = *current == turn;
            *current += usize::from(is_first);
            is_first
        });
    }

    pub async fn open(&self, turn: usize, method: &str, message: &impl Message) -> Result<Answers, Failure> {
        self.open_with(&self.bulk_client, turn, method, message).await
    }

    async fn open_with(
        &self,
        client: &Client,
        turn: usize,
        method: &str,
        message: &impl Message,
    ) -> Result<Answers, Failure> {
        let mut request = grpc::request(&self.urls[turn % self.urls.len()], method, &message.encode_to_vec())?;
        // A member that is cut off from the others then says so, and ends its watches.
        request.headers_mut().insert("hasleader", HeaderValue::from_static("true"));
        let response = client.send(request.map(whole_body)).await.map_err(Failure::no_answer)?;
        Ok(Answers::new(response, MOST_ANSWER_BYTES))
    }

    /// Asks one member that is no learner, once.
    pub async fn call<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        self.call_with(&self.client, method, message, limit).await
    }

    /// Like [`Members::call`], for an answer that may be long.
    pub async fn call_in_bulk<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        self.call_with(&self.bulk_client, method, message, limit).await
    }

    async fn call_with<T: Message + Default>(
        &self,
        client: &Client,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let mut others = self.urls.len() - 1;
        loop {
            match self.call_current(client, method, message, limit).await {
                Err(failure) if failure.cause == Cause::Learner && others > 0 => others -= 1,
                outcome => return outcome,
            }
        }
    }

    async fn call_current<T: Message + Default>(
        &self,
        client: &Client,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let turn = *self.turn.borrow();
        let exchange = async {
            let answer = self.open_with(client, turn, method, message).await?.only().await?;
            T::decode(answer).map_err(|error| Failure::no_answer(error.to_string()))
        };
        let outcome = timeout(limit, exchange)
            .await
            .unwrap_or_else(|_| Err(Failure::no_answer(format!("no answer within {limit:?}"))));
        outcome.map_err(|failure| {
            if !failure.is_final() {
                self.move_on(turn);
            }
            Failure {
                message: format!("etcd at {}: {}", self.urls[turn % self.urls.len()], failure.message),
                ..failure
            }
        })
    }

    /// For what can be repeated. Asks the members in turn, each time with more patience, until `limit` is spent.
    pub async fn insist<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        loop {
            let spent = began.elapsed();
            match self
                .call(method, message, ATTEMPT_TIME.max(spent).min(limit.saturating_sub(spent).max(RETRY_PAUSE)))
                .await
            {
                Err(failure) if began.elapsed() < limit && !failure.is_final() => {
                    sleep(RETRY_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
    }
}
