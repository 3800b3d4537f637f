//! `wherry snapshot save`, `restore` and `recover`.

use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use http::Method;
use http_body_util::BodyExt;
use tempfile::NamedTempFile;
use wherry_object::Value;
use wherry_release::{Release, Version};
use wherry_remote::Remote;
use wherry_store::{Archive, OpenError, Recovery, Store};
use wherry_terminal::Progress;

use super::{inputs, remote, server_flags};
use crate::options::Storage;
use crate::process::{self, print};
use crate::serve::reload::Reloads;
use crate::serve::{release, storage};

const STORAGE_FLAGS: [&str; 9] = [
    "data-dir",
    "etcd-servers",
    "etcd-servers-overrides",
    "etcd-cafile",
    "etcd-certfile",
    "etcd-keyfile",
    "etcd-prefix",
    "storage-media-type",
    "encryption-provider-config",
];

pub fn command() -> Command {
    let file = Arg::new("file").value_name("FILE").required(true).value_parser(value_parser!(PathBuf));
    let storage = server_flags::arguments(&STORAGE_FLAGS);
    let overwrite = Arg::new("overwrite").long("overwrite").action(ArgAction::SetTrue);
    let save = Command::new("save")
        .about("Save from any running server, or from the storage that --data-dir or --etcd-servers names")
        .arg(&file)
        .args(remote::arguments().map(|it| it.conflicts_with_all(STORAGE_FLAGS)))
        .arg(inputs::switch("include-secrets", "From another server than wherry, also save the values of Secrets"))
        .args(&storage);
    let restore = Command::new("restore")
        .about("Restore into a data folder or an etcd that no server is using")
        .args([file, overwrite.help("Delete the objects that are there already")])
        .args(storage);
    let folder = Arg::new("data-dir").long("data-dir").value_name("DIR").value_parser(value_parser!(PathBuf));
    let recover = Command::new("recover")
        .about("Let a data folder that has lost acknowledged writes go on without them")
        .arg(folder.required(true).help("The data folder"));
    Command::new("snapshot")
        .about("Save every object to a file, or restore one")
        .subcommand_required(true)
        .subcommands([save, restore, recover])
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (action, matches) = matches.subcommand().context("name an action")?;
    if action == "recover" {
        return recover(matches.get_one::<PathBuf>("data-dir").context("name a data folder")?);
    }
    let file = matches.get_one::<PathBuf>("file").context("name a file")?.clone();
    let matches = matches.clone();
    let options = server_flags::options(&STORAGE_FLAGS, &matches, &[])?;
    let names_storage = !options.given.is_empty();
    let mut storage = options.storage;
    storage.etcd.compaction_interval = Duration::ZERO;
    let is_saving = action == "save";
    let runtime = process::runtime()?;
    // On a worker, for its large stack.
    runtime.block_on(runtime.spawn(async move {
        if is_saving {
            save(&file, names_storage.then_some(&storage), &matches).await
        } else {
            restore(&file, &storage, matches.get_flag("overwrite")).await
        }
    }))?
}

/// A file that is there already is replaced only by a complete one.
async fn save(path: &Path, storage: Option<&Storage>, matches: &ArgMatches) -> Result<()> {
    let unwritable = || format!("cannot write {}", path.display());
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    let mut file = NamedTempFile::new_in(folder).with_context(unwritable)?;
    let mut bytes = 0;
    let progress = Progress::default();
    let mut append = |chunk: &[u8]| {
        bytes += chunk.len();
        progress.show(format_args!("{} MiB saved", bytes >> 20));
        file.write_all(chunk).with_context(unwritable)
    };
    match storage {
        Some(storage) => read_storage(storage, &mut append).await?,
        None => {
            let server = remote::load(matches).await?;
            match remote::is_wherry(&server).await? {
                true => download(&server, &mut append).await?,
                false => append(&super::snapshot_of_other::take(server, matches).await?)?,
            }
        }
    }
    drop(progress);
    let written = std::fs::read(file.path()).with_context(unwritable)?;
    let Archive { count, revision, .. } = Archive::verify(&written).context("the snapshot did not arrive whole")?;
    file.as_file().sync_all().with_context(unwritable)?;
    file.persist(path).map_err(|failure| failure.error).with_context(unwritable)?;
    File::open(folder).and_then(|folder| folder.sync_all()).with_context(unwritable)?;
    print(format_args!("saved {count} objects at revision {revision} to {}", path.display()));
    Ok(())
}

fn as_stored(stored: Option<Version>) -> Result<Release> {
    Ok(Release::new(stored.unwrap_or(Version::V1_34)))
}

async fn read_storage(storage: &Storage, append: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let folder = storage.folder();
    let encryption = storage::read_encryption(storage)?;
    ensure!(!storage.is_in_folder() || folder.is_dir(), "there is no data folder {}", folder.display());
    let store = match storage::open(storage, encryption.clone(), &mut Reloads::default(), as_stored).await {
        // Its server holds the lock, so that is who must read it.
        Err(error) if matches!(error.downcast_ref(), Some(OpenError::Locked { .. })) => {
            let hint = || format!("{error}; to save through the server, give --kubeconfig in place of --data-dir");
            let server = Remote::load(Some(&folder.join("kubeconfig")), None).await.with_context(hint)?;
            return download(&server, append).await;
        }
        store => store?,
    };
    for chunk in store.archive(encryption.map(|it| it as _)).await.map_err(|cause| anyhow!(cause))? {
        append(&chunk.map_err(|cause| anyhow!(cause))?)?;
    }
    Ok(())
}

async fn download(server: &Remote, append: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut body = remote::open(server, Method::GET, "/wherry/v1/snapshot", Value::null()).await?;
    while let Some(frame) =
        tokio::time::timeout(remote::TIMEOUT, body.frame()).await.context("the server has stalled")?
    {
        if let Some(chunk) = frame.context("the snapshot broke off")?.data_ref() {
            append(chunk)?;
        }
    }
    Ok(())
}

async fn restore(path: &Path, storage: &Storage, may_overwrite: bool) -> Result<()> {
    let encryption = storage::read_encryption(storage)?;
    let read = || {
        let file = std::fs::read(path)?;
        let archive = Archive::verify(&file)?;
        anyhow::Ok((archive.count, archive.open(encryption.as_deref().map(|it| it as _))?))
    };
    let (count, contents) = read().with_context(|| format!("cannot restore {}", path.display()))?;
    // An etcd is written with a release's schemas, which must have the snapshot's fields and those that it replaces.
    let saved = if storage.is_in_folder() { None } else { release::of_snapshot(&contents)? };
    let store =
        storage::open(storage, encryption, &mut Reloads::default(), |stored| as_stored(stored.max(saved))).await?;
    let place = if store.is_shared() { "etcd".into() } else { storage.folder().display().to_string() };
    let present = objects_in(&store);
    ensure!(present == 0 || may_overwrite, "{place} holds {present} objects; --overwrite deletes them");
    let progress = Progress::default();
    contents.restore(&store, |done| progress.show(format_args!("{done} of {count} objects restored"))).await?;
    store.close();
    drop(progress);
    print(format_args!("restored {count} objects to {place}"));
    Ok(())
}

fn recover(folder: &Path) -> Result<()> {
    ensure!(folder.is_dir(), "there is no data folder {}", folder.display());
    let Recovery { kept, resumed, log } = wherry_store::recover(folder)?;
    print(format_args!("kept the writes up to revision {kept}; new revisions follow {resumed}"));
    if let Some(log) = log {
        print(format_args!("the log as it was is in {}", log.display()));
    }
    Ok(())
}

fn objects_in(store: &Store) -> usize {
    store.collections().iter().map(|collection| collection.snapshot().len()).sum()
}
