//! Filters in files.
//!
//! A file is only ever replaced whole, so readers need no lock. Writers hold a lock on the file that
//! they replace, and so take turns.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bloomline::{AnyFilter, Filter, Load, Stored};
use same_file::Handle;

use crate::input::{is_standard_stream, name_of};
use crate::output::Output;
use crate::progress;

/// Reads and verifies the filter at `path`, or on standard input for `-`.
pub fn load(path: &Path) -> Result<AnyFilter> {
    let name = name_of(path);
    let _spinner = progress::spinner(&format!("loading {name}"));
    let loaded = if is_standard_stream(path) {
        AnyFilter::read_from(io::stdin())
    } else {
        AnyFilter::load(path)
    };
    loaded.context(name)
}

/// [`load`], for a run that also reads keys from `inputs`.
pub fn load_beside(path: &Path, inputs: &[PathBuf]) -> Result<AnyFilter> {
    ensure!(
        !is_standard_stream(path) || !inputs.iter().any(|input| is_standard_stream(input)),
        "the filter and the keys cannot both come from standard input"
    );
    load(path)
}

/// Where a new filter will go. It is opened before the work, so that a bad path fails at once.
pub struct Destination<'a> {
    path: &'a Path,
    output: Output,
}

impl<'a> Destination<'a> {
    pub fn open<'i>(path: &'a Path, inputs: impl IntoIterator<Item = &'i PathBuf>) -> Result<Self> {
        Ok(Self { path, output: Output::create(path, inputs)? })
    }

    pub fn save(self, filter: &AnyFilter) -> Result<()> {
        // An update that is under way would otherwise put the old filter back.
        let replaces = !is_standard_stream(self.path) && self.path.is_file();
        let _lock = replaces.then(|| lock(self.path)).transpose()?;
        self.write(filter)
    }

    fn write(mut self, filter: &AnyFilter) -> Result<()> {
        let _spinner = progress::spinner("saving");
        filter.write_to(&mut self.output)?;
        self.output.commit()
    }
}

/// A filter that will be changed and stored again.
///
/// It is not locked while its keys are read, or a slow pipe would hold up every other update, and
/// two updates behind one `tee` would wait for each other.
pub struct Update<'a> {
    destination: Destination<'a>,
    loaded_from: Handle,
    filter: AnyFilter,
}

impl<'a> Update<'a> {
    pub fn open(path: &'a Path, inputs: &[PathBuf]) -> Result<Self> {
        let name = || name_of(path);
        let is_file = !is_standard_stream(path) && path.metadata().with_context(name)?.is_file();
        ensure!(is_file, "{}: only a filter in a regular file can be updated", name());
        let loaded_from = Handle::from_path(path).with_context(name)?;
        Ok(Self { filter: load(path)?, destination: Destination::open(path, inputs)?, loaded_from })
    }

    /// The filter as it was when opened.
    pub fn filter(&self) -> &AnyFilter {
        &self.filter
    }

    /// Changes the filter as it is now, and stores it unless `change` fails.
    pub fn apply<T>(self, change: impl FnOnce(&mut AnyFilter) -> Result<T>) -> Result<T> {
        let Self { destination, loaded_from, mut filter } = self;
        let name = name_of(destination.path);
        let locked = lock(destination.path)?;
        if locked != loaded_from {
            let keyed_as = (filter.seed(), filter.key_type());
            drop(filter);
            filter = load(destination.path)?;
            ensure!(
                (filter.seed(), filter.key_type()) == keyed_as,
                "{name} was replaced by another filter while the keys were read; run the command again"
            );
        }
        let result = change(&mut filter).with_context(|| format!("{name} is unchanged"))?;
        destination.write(&filter)?;
        Ok(result)
    }
}

/// Locks the file that is at `path` now. Closing the handle unlocks it.
fn lock(path: &Path) -> Result<Handle> {
    let attempt = || -> io::Result<Handle> {
        loop {
            // For writing, which NFS needs for a lock, and which a read-only filter rightly refuses.
            let file = File::options().read(true).write(true).open(path)?;
            file.lock()?;
            // Whoever held the lock has probably replaced the file.
            let locked = Handle::from_file(file)?;
            if locked == Handle::from_path(path)? {
                return Ok(locked);
            }
        }
    };
    let _spinner = progress::spinner("waiting for another update");
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
