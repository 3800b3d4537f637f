//! Starts and stops the server.

mod admission;
mod api;
mod auditing;
mod authentication;
pub(crate) mod authorization;
mod certificates;
mod credentials;
mod etcd;
mod files;
mod housekeeping;
mod kubeconfig;
mod openshift;
mod operations;
pub(crate) mod pipeline;
mod presence;
pub(crate) mod release;
pub(crate) mod reload;
mod simulation;
mod simulation_admission;
pub(crate) mod storage;
mod tls;

use std::io;
use std::net::SocketAddr;

use anyhow::{Result, anyhow, ensure};
use api::{Parts, assemble};
use auditing::Auditing;
use credentials::{Credentials, Supplied};
use presence::Presence;
use reload::Reloads;
use tokio::net::{TcpListener, TcpSocket};
use wherry_auth::Authorizer;
use wherry_transport::Settings;

use crate::envtest::stand_in;
use crate::options::{Options, Serving};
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

async fn serve(mut options: Options) -> Result<()> {
    let stand_in = stand_in::settings_at(&options.storage.etcd.servers).await;
    let told_to_stop = process::told_to_stop(stand_in.is_some())?;
    if let Some(settings) = stand_in {
        settings.apply_to(&mut options.storage);
    }

    // Whatever can refuse comes before the first write.
    let supplied = Supplied::read(&options)?;
    let mut reloads = Reloads::default();
    let authenticator = authentication::read(&options, &mut reloads)?;
    let authorizers = authorization::links(&options, &mut reloads)?;
    let mut operations = operations::read(&options, &mut reloads)?;
    let encryption = storage::read_encryption(&options.storage)?;
    operations.sealer = encryption.clone().map(|it| it as _);
    let listener = listen(&options.serving)?;
    let address = listener.local_addr()?;
    let is_new_folder = !options.storage.folder().exists();
    let auditing = Auditing::read(&options.audit)?;
    let (store, warnings) = storage::open_in_release(&mut options, encryption.clone(), &mut reloads).await?;
    operations.auditor = auditing.and_then(|it| it.start(&options.audit, options.release));
    for warning in warnings {
        tracing::warn!("{warning}");
    }
    ensure!(
        !store.is_half_restored(),
        "a restore into this etcd broke off; run `wherry snapshot restore --overwrite` again"
    );
    simulation::confirm_possible(&options, &store)?;
    let Credentials { tls, authorities, service_account_keys, kubeconfig } =
        supplied.complete(&options, address, &mut reloads)?;
    if is_new_folder && kubeconfig.is_some() {
        files::write_private(options.storage.folder(), ".gitignore", "*\n")?;
    }

    let mut settings = Settings::new(tls);
    settings.shutdown_grace += options.serving.shutdown.watch_grace;
    if options.serving.streams_per_connection > 0 {
        settings.streams_per_connection = options.serving.streams_per_connection;
    }
    operations.throttle = operations::throttle(&options.serving, &store);
    operations
        .checks
        .extend(encryption.and_then(|it| storage::follow_encryption(&options.storage, it, &store, &mut reloads)));
    certificates::keep_reporting_expiry(&options);
    let presence = Presence::new(&options, authorities);
    let authorizer = Authorizer::chain(&store, options.release, authorizers);
    let api = assemble(Parts {
        options,
        address,
        store: store.clone(),
        authenticator,
        authorizer,
        service_account_keys,
        operations,
        presence,
    })
    .await?;
    reloads.start()?;

    tracing::info!("serving on https://{address}");
    if let Some(path) = kubeconfig {
        process::print(format_args!("export KUBECONFIG={}", shlex::try_quote(&path.to_string_lossy())?));
    }
    let shutdown = async {
        told_to_stop.await;
        api.begin_shutdown().await;
    };
    api.clone().serve(listener, settings, Box::pin(shutdown)).await;
    api.finish_shutdown().await;
    store.close();
    std::mem::forget(store);
    Ok(())
}

fn listen(serving: &Serving) -> Result<TcpListener> {
    let address = SocketAddr::new(serving.ip(), serving.port);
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
