//! Starts and stops the server.

mod admission;
mod api;
mod authorization;
mod credentials;
mod files;
mod housekeeping;
mod kubeconfig;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, anyhow};
pub use api::{Parts, assemble};
pub use credentials::ServiceAccountKeys;
use credentials::{Credentials, Supplied};
use tokio::net::{TcpListener, TcpSocket};
use wherry_auth::{Authorizer, User};
use wherry_store::Store;
use wherry_transport::{ClientCertificate, Peer, Settings};

use crate::envtest::stand_in;
use crate::options::{Options, Serving, Storage};
use crate::process;

const LISTEN_BACKLOG: u32 = 4096;

pub fn run(options: Options) -> Result<()> {
    process::raise_open_file_limit();
    let runtime = process::runtime()?;
    // On a worker, for its large stack and so that accepting a connection wakes no other thread.
    let outcome = runtime.block_on(runtime.spawn(serve(options)));
    // Freeing every object one by one would only delay the exit.
    std::mem::forget(runtime);
    outcome?
}

async fn serve(options: Options) -> Result<()> {
    let under_envtest = !options.storage.etcd_servers.is_empty();
    let told_to_stop = process::told_to_stop(under_envtest)?;

    // Whatever can refuse comes before the first write.
    let supplied = Supplied::read(&options)?;
    let authorizers = authorization::links(&options)?;
    for url in &options.storage.etcd_servers {
        stand_in::confirm(url).await?;
    }
    let listener = listen(&options.serving)?;
    let address = listener.local_addr()?;
    let is_new_folder = !options.storage.folder().exists();
    let store = open_store(&options.storage)?;
    let Credentials { tls, authenticator, service_account_keys, kubeconfig } = supplied.complete(&options, address)?;
    if is_new_folder && kubeconfig.is_some() {
        files::write_private(options.storage.folder(), ".gitignore", "*\n")?;
    }

    let mut settings = Settings::new(tls);
    if options.serving.streams_per_connection > 0 {
        settings.streams_per_connection = options.serving.streams_per_connection;
    }
    let authorizer = Authorizer::chain(&store, authorizers);
    let api =
        assemble(Parts { options, address, store: store.clone(), authenticator, authorizer, service_account_keys })
            .await?;

    tracing::info!("serving on https://{address}");
    if let Some(path) = kubeconfig {
        process::print(format_args!("export KUBECONFIG={}", shlex::try_quote(&path.to_string_lossy())?));
    }
    let shutdown = async {
        told_to_stop.await;
        api.begin_shutdown();
    };
    let handler = {
        let api = api.clone();
        move |request, peer: Arc<Peer>| api.clone().handle(request, certified_user(&peer))
    };
    wherry_transport::serve(listener, settings, shutdown, handler).await;
    store.close();
    std::mem::forget(store);
    Ok(())
}

fn listen(serving: &Serving) -> Result<TcpListener> {
    let address = SocketAddr::new(serving.bind_address, serving.port);
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.set_reuseport(serving.share_port)?;
        socket.bind(address)?;
        socket.listen(LISTEN_BACKLOG)
    };
    bind().map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            anyhow!(
                "cannot listen on {address}: another program is using that port; choose a free one with --secure-port"
            )
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}

fn open_store(storage: &Storage) -> Result<Store> {
    let is_throwaway = storage.in_memory || (!storage.etcd_servers.is_empty() && storage.data_dir.is_none());
    Ok(if is_throwaway { Store::in_memory() } else { Store::open(storage.folder())? })
}

fn certified_user(peer: &Peer) -> Option<Arc<User>> {
    match peer.certificate() {
        ClientCertificate::Absent => None,
        ClientCertificate::Rejected(_) => Some(Arc::new(User::unverified())),
        ClientCertificate::Verified(it) => peer.memoized(|| {
            User::from_certificate(&it.common_name, &it.organizations, &it.uid, &it.fingerprint).map(Arc::new)
        }),
    }
}
