//! The Bloom filter that processes share through a file.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use fs4::FileExt;

use super::{AtomicBloomFilter, BloomFilter, BloomOptions};
use crate::config::Config;
use crate::format::{self, Envelope, HEADER_BYTES, Kind, file};
use crate::simd::LINE_BYTES;
use crate::sizing::Shape;
use crate::storage::SharedFile;
use crate::{Builder, Error, Stored};

/// An [`AtomicBloomFilter`] in a mapped file, which any number of processes insert into and probe.
///
/// A key whose insert has returned survives the death of any process, since it is in the system's
/// page cache. It survives a power cut once [`flush`](Self::flush) has returned after it. Either way
/// the file stays a valid filter. Keep it on a local file system, and never truncate it: that would
/// kill the attached processes with `SIGBUS`. Available on 64-bit Unix.
///
/// ```
/// use bloomline::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("seen.live");
///
/// let worker = SharedBloomFilter::open_or_create(&path, 1_000_000, 0.01)?;
/// worker.insert("job 17");
///
/// let monitor = SharedBloomFilter::open_read_only(&path)?;
/// assert!(monitor.contains("job 17"));
/// # Ok::<(), Error>(())
/// ```
pub type SharedBloomFilter = AtomicBloomFilter<SharedFile<true>>;

/// A [`SharedBloomFilter`] that was opened read-only, as in the example there. It sees other processes'
/// inserts.
pub type SharedBloomReader = AtomicBloomFilter<SharedFile<false>>;

impl SharedBloomFilter {
    /// [`Builder::open_or_create`] with default settings.
    pub fn open_or_create(
        path: impl AsRef<Path>,
        keys: usize,
        false_positive_rate: f64,
    ) -> Result<Self, Error> {
        BloomFilter::builder(keys).false_positive_rate(false_positive_rate).open_or_create(path)
    }

    /// Attaches to an existing live file, whatever its shape.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::attach(path.as_ref())
    }

    /// Attaches to an existing live file for probing. It needs only permission to read.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<SharedBloomReader, Error> {
        SharedBloomReader::attach(path.as_ref())
    }

    /// Replaces the file with an empty one of the same seed and shape, and moves this handle to it.
    ///
    /// Unlike [`clear`](Self::clear), it happens all at once. Other handles keep working on the old
    /// file, and are [stale](Self::is_stale) until they [`reopen`](Self::reopen).
    pub fn reset(&mut self) -> Result<(), Error> {
        // Another process may have put a file of another shape there, which its users rely on.
        if self.is_stale()? && self.storage.path.exists() {
            self.reopen()?;
        }
        file::replace(&self.storage.path, |file| write_empty(file, &self.config, self.shape))?;
        self.reopen()
    }

    /// Waits until every insert so far, from any process, is on the disk.
    pub fn flush(&self) -> Result<(), Error> {
        Ok(self.storage.flush()?)
    }

    /// Asks the system to write the inserts so far, and does not wait. Linux does that unasked.
    pub fn flush_async(&self) -> Result<(), Error> {
        Ok(self.storage.flush_async()?)
    }
}

impl<const WRITABLE: bool> AtomicBloomFilter<SharedFile<WRITABLE>> {
    /// Whether the file was reset, replaced or deleted since this handle attached. It costs a system
    /// call.
    pub fn is_stale(&self) -> Result<bool, Error> {
        Ok(self.storage.is_replaced()?)
    }

    /// Moves this handle to the file that is now at its path.
    pub fn reopen(&mut self) -> Result<(), Error> {
        let engine = self.config.engine;
        *self = Self::attach(&self.storage.path)?;
        self.config.engine = engine;
        Ok(())
    }

    /// [Saves](Stored::save) a [`snapshot`](Self::snapshot) as an ordinary, checksummed filter file.
    pub fn save_snapshot(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        // Opening anything but a regular file could block.
        if path.as_ref().is_file() && SharedBloomReader::attach(path.as_ref()).is_ok() {
            return Err(Error::InvalidArgument("a snapshot cannot replace a live file"));
        }
        self.snapshot()?.save(path)
    }

    fn attach(path: &Path) -> Result<Self, Error> {
        let mut file = File::options().read(true).write(WRITABLE).open(path)?;
        let envelope = format::read_envelope(|kind| Kind::SharedBloom.require(kind), &mut file)?;
        let length = file.metadata()?.len();
        envelope.require_length(length)?;
        let shape = envelope.header.blocked_shape(envelope.body_bytes as usize / LINE_BYTES)?;
        if WRITABLE {
            // A copy of a live file may have holes.
            file.allocate(length)?;
        }
        let storage =
            SharedFile::map(&file, std::path::absolute(path)?, HEADER_BYTES / LINE_BYTES)?;
        Ok(Self { config: envelope.header.config, shape, storage })
    }
}

impl Builder<BloomOptions> {
    /// Attaches to the live file at `path`, after creating it if there is none.
    ///
    /// Processes may race to do this: one file wins, whole, and all attach to it. An existing file
    /// keeps its keys and its seed, whatever the builder's. The disk space is reserved at once, so a
    /// full disk is an error here and not a crash later.
    ///
    /// # Errors
    /// If the file there has another shape or key type, or is not a live filter.
    pub fn open_or_create(&self, path: impl AsRef<Path>) -> Result<SharedBloomFilter, Error> {
        let (path, (mut config, shape)) = (path.as_ref(), self.blueprint()?);
        let mut filter = match SharedBloomFilter::attach(path) {
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                file::create_unless_present(path, |file| write_empty(file, &config, shape))?;
                SharedBloomFilter::attach(path)?
            }
            attached => attached?,
        };
        shape.require_same(filter.shape)?;
        config.hasher = filter.config.hasher.clone();
        config.require_same_keys(&filter.config)?;
        filter.config.engine = config.engine;
        Ok(filter)
    }
}

fn write_empty(file: &mut File, config: &Config, shape: Shape) -> Result<(), Error> {
    file.allocate(HEADER_BYTES as u64 + shape.bytes())?;
    let header = format::Header::blocked(config, shape);
    // The body changes all the time, so it has no checksum.
    let envelope =
        Envelope { kind: Kind::SharedBloom, header, body_bytes: shape.bytes(), body_checksum: 0 };
    Ok(file.write_all(&envelope.encode())?)
}
