//! Follows files that may change while the server runs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

/// Looking costs a system call for each file, and works with every way of replacing one.
const PERIOD: Duration = Duration::from_secs(1);

type Stamp = Option<(u64, u64, i64, i64)>;

struct Job {
    files: Vec<(PathBuf, Stamp)>,
    load: Box<dyn FnMut() -> Result<()> + Send>,
}

#[derive(Default)]
pub struct Reloads(Vec<Job>);

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

impl Reloads {
    /// Has `load` called whenever one of the files changes. If it fails, it must leave what is in force as it is.
    pub fn follow<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
        load: impl FnMut() -> Result<()> + Send + 'static,
    ) {
        let files = Vec::from_iter(paths.into_iter().map(|path| (path.clone(), stamp(path))));
        if !files.is_empty() {
            self.0.push(Job { files, load: Box::new(load) });
        }
    }

    /// On a thread of its own, since loading may block. Without files there is none.
    pub fn start(mut self) -> std::io::Result<()> {
        if !self.0.is_empty() {
            std::thread::Builder::new().name("reload".into()).stack_size(wherry_manifests::STACK_BYTES).spawn(
                move || loop {
                    std::thread::sleep(PERIOD);
                    self.0.iter_mut().for_each(Job::check);
                },
            )?;
        }
        Ok(())
    }
}

impl Job {
    fn check(&mut self) {
        let mut changed = None;
        for (path, known) in &mut self.files {
            let earlier = std::mem::replace(known, stamp(path));
            changed = changed.or((earlier != *known).then_some(&*path));
        }
        match changed.map(|path| (path, (self.load)())) {
            Some((path, Ok(()))) => tracing::info!("reloaded {}", path.display()),
            Some((_, Err(error))) => {
                tracing::error!("a changed file is ignored, and the earlier one stays in force: {error:#}")
            }
            None => {}
        }
    }
}
