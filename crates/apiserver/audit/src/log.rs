//! The audit log's file. Rotated files have the names that kube-apiserver gives them, which log shippers match.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

const STAMP: &str = "%Y-%m-%dT%H-%M-%S%.3f";

/// Zero sets no limit.
#[derive(Clone, Debug, Default)]
pub struct Rotation {
    pub megabytes: u64,
    pub backups: usize,
    pub days: u32,
    pub compresses: bool,
}

pub struct LogFile {
    /// `-` for standard output.
    path: PathBuf,
    rotation: Rotation,
    /// With its size.
    open: Option<(File, u64)>,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<LogFile> {
        let mut log = LogFile { path: path.into(), rotation: Rotation::default(), open: None };
        log.append(&[]).map(|()| log)
    }

    #[must_use]
    pub fn with_rotation(self, rotation: Rotation) -> LogFile {
        LogFile { rotation, ..self }
    }

    pub(crate) fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        if self.path == Path::new("-") {
            return io::stdout().write_all(lines);
        }
        let megabytes = if self.rotation.megabytes == 0 { u64::MAX } else { self.rotation.megabytes };
        // After a failure the file is opened anew.
        let (mut file, mut size) = self.open.take().map_or_else(|| open_private(&self.path), Ok)?;
        if size > 0 && size + lines.len() as u64 > megabytes.saturating_mul(1 << 20) && file.metadata()?.is_file() {
            self.rotate()?;
            (file, size) = open_private(&self.path)?;
        }
        file.write_all(lines)?;
        self.open = Some((file, size + lines.len() as u64));
        Ok(())
    }

    fn rotate(&self) -> io::Result<()> {
        let backups = Backups::of(&self.path);
        let moments = (0..).map(|later| Offset::UTC.to_datetime(Timestamp::now() + SignedDuration::from_millis(later)));
        let backup = moments.map(|moment| backups.name(moment)).find(|name| !name.exists()).unwrap_or_default();
        fs::rename(&self.path, &backup)?;
        let rotation = self.rotation.clone();
        // Compressing takes seconds, for which no request should wait.
        std::thread::Builder::new().spawn(move || {
            let compressed = if rotation.compresses { compress(&backup) } else { Ok(()) };
            if let Err(error) = compressed.and_then(|()| backups.prune(&rotation)) {
                tracing::warn!("cannot tidy the rotated audit logs: {error}");
            }
        })?;
        Ok(())
    }
}

fn open_private(path: &Path) -> io::Result<(File, u64)> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().create(true).append(true).mode(0o600).open(path)?;
    let size = file.metadata()?.len();
    Ok((file, size))
}

fn compress(path: &Path) -> io::Result<()> {
    let mut packed = GzEncoder::new(open_private(&path.with_added_extension("gz"))?.0, Compression::default());
    io::copy(&mut File::open(path)?, &mut packed)?;
    packed.finish()?.sync_all()?;
    fs::remove_file(path)
}

/// The files named `STEM-TIME.EXTENSION`, or that with `.gz`.
struct Backups {
    folder: PathBuf,
    prefix: String,
    suffix: String,
}

impl Backups {
    fn of(log: &Path) -> Backups {
        Backups {
            folder: Path::new(".").join(log.parent().unwrap_or(log)),
            prefix: format!("{}-", log.file_stem().unwrap_or_default().display()),
            suffix: log.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default(),
        }
    }

    fn name(&self, moment: DateTime) -> PathBuf {
        self.folder.join(format!("{}{}{}", self.prefix, moment.strftime(STAMP), self.suffix))
    }

    fn prune(&self, rotation: &Rotation) -> io::Result<()> {
        let dated = fs::read_dir(&self.folder)?.flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let stamp = name.trim_end_matches(".gz").strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)?;
            Some((DateTime::strptime(STAMP, stamp).ok()?, entry.path()))
        });
        let mut newest_first = Vec::from_iter(dated);
        newest_first.sort_by(|left, right| right.cmp(left));
        let now = Offset::UTC.to_datetime(Timestamp::now());
        // A file that is being compressed is there twice.
        for (rank, copies) in newest_first.chunk_by(|left, right| left.0 == right.0).enumerate() {
            let is_old =
                rotation.days > 0 && now.duration_since(copies[0].0).as_hours() >= i64::from(rotation.days) * 24;
            if is_old || (1..=rank).contains(&rotation.backups) {
                copies.iter().try_for_each(|(_, path)| fs::remove_file(path))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_full_log_is_moved_aside_and_old_ones_go() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("audit.log");
        let [ancient, unrelated] =
            ["audit-2020-01-01T00-00-00.000.log.gz", "audit-notes.log"].map(|it| folder.path().join(it));
        [&ancient, &unrelated].into_iter().for_each(|path| fs::write(path, "").unwrap());
        let mut log = LogFile::open(&path).unwrap().with_rotation(Rotation {
            megabytes: 1,
            backups: 1,
            days: 0,
            compresses: true,
        });
        let first = vec![b'a'; 1 << 20];
        log.append(&first).unwrap();
        log.append(b"second\n").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"second\n");
        while ancient.exists() {
            std::thread::yield_now();
        }
        let mut files = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()));
        files.sort();
        assert_eq!(files[1..], [unrelated, path]);
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(File::open(&files[0]).unwrap()).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == first);
    }
}
