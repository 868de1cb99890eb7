//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

/// Replaces `path`, or the file that it links to, with what `write` produces.
pub(crate) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<T, Error>,
) -> Result<T, Error> {
    let path = resolve(path)?;
    let (temporary, result) = prepare(&path, write)?;
    temporary.persist(&path).map_err(|failed| failed.error)?;
    sync_folder(&path)?;
    Ok(result)
}

/// Puts what `write` produces at `path`, unless a file is there first. That is no error.
#[cfg(shared_files)]
pub(crate) fn create_unless_present(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), Error>,
) -> Result<(), Error> {
    let path = resolve(path)?;
    // Racers take turns where the folder can be locked, or each would reserve a whole file's space.
    let _turn = File::open(folder_of(&path)).inspect(|folder| _ = folder.lock());
    if path.exists() {
        return Ok(());
    }
    match prepare(&path, write)?.0.persist_noclobber(&path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => {
            Err(failed.error.into())
        }
        _ => Ok(sync_folder(&path)?),
    }
}

/// Renaming onto a link would replace the link, and onto a device the device.
fn resolve(path: &Path) -> Result<PathBuf, Error> {
    match fs::canonicalize(path) {
        Ok(real) if real.is_file() => Ok(real),
        Ok(_) => Err(Error::InvalidArgument("the path exists and is not a regular file")),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        Err(_) => match fs::read_link(path) {
            Ok(target) => resolve(&folder_of(path).join(target)),
            Err(_) => Ok(std::path::absolute(path)?),
        },
    }
}

/// A synced temporary file beside `path`, with the permissions that `path` has or would get. It is
/// deleted if dropped.
fn prepare<T>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<T, Error>,
) -> Result<(NamedTempFile, T), Error> {
    let existing = fs::metadata(path).ok().map(|metadata| metadata.permissions());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if existing.is_none() {
        // Those of any new file, which the umask then narrows.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut temporary =
        builder.prefix(".bloomline-").suffix(".tmp").tempfile_in(folder_of(path))?;
    if let Some(permissions) = existing {
        temporary.as_file().set_permissions(permissions)?;
    }
    let result = write(temporary.as_file_mut())?;
    temporary.as_file().sync_all()?;
    Ok((temporary, result))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Makes the rename itself survive a power cut. That takes a folder that can be opened, which
/// rules out Windows and folders that may be written but not read.
fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder_of(path)).map_or(Ok(()), |folder| folder.sync_all())
}

/// Fills `buffer` unless the reader ends first, and returns the bytes read.
pub(super) fn read_fully(reader: &mut impl Read, buffer: &mut [u8]) -> Result<usize, Error> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(filled)
}
