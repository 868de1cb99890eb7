//! Where results go. An output is never one of the inputs, and a file appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

use crate::input::{self, is_standard_stream};
use crate::progress;

/// An unbuffered destination. If it is dropped before [`commit`](Self::commit), as it is when a run
/// fails, the file at its path stays as it was.
pub struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Stdout(io::Stdout),
    /// A device or a named pipe, which cannot be replaced.
    Stream(File),
    Replacement(AtomicWriteFile),
}

impl Output {
    /// Standard output, for text. It is an error if the shell has pointed it at one of `inputs`.
    pub fn stdout(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        refuse_inputs(regular_file(Handle::stdout()), inputs)?;
        if io::stdout().is_terminal() {
            progress::disable();
        }
        Ok(Self { name: "standard output".into(), sink: Sink::Stdout(io::stdout()) })
    }

    /// The binary file at `path`, or standard output for `-`. It is an error if that is one of
    /// `inputs`, under any name.
    pub fn create(path: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        if is_standard_stream(path) {
            ensure!(
                !io::stdout().is_terminal(),
                "the output is binary and standard output is a terminal: redirect it, or name a file"
            );
            return Self::stdout(inputs);
        }
        refuse_inputs(regular_file_at(path), inputs)?;
        let name = path.display().to_string();
        let sink = Sink::at(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { name, sink })
    }

    /// Syncs the file and puts it in place.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        match self.sink {
            Sink::Replacement(file) => {
                file.commit().with_context(|| format!("cannot write {}", self.name))
            }
            Sink::Stdout(_) | Sink::Stream(_) => Ok(()),
        }
    }

    /// Runs a write, and names the destination in its error.
    fn attempt<T>(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let writer: &mut dyn Write = match &mut self.sink {
            Sink::Stdout(stdout) => stdout,
            Sink::Stream(file) => file,
            Sink::Replacement(file) => file,
        };
        write(writer).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|writer| writer.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|writer| writer.flush())
    }
}

impl Sink {
    fn at(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => {
                File::options().write(true).open(path).map(Self::Stream)
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => AtomicWriteFile::open(link_target(path)).map(Self::Replacement),
        }
    }
}

/// Where a chain of symbolic links ends, whether or not a file is there yet. Renaming onto a link
/// would replace the link.
fn link_target(path: &Path) -> PathBuf {
    match fs::read_link(path) {
        Ok(target) => link_target(&path.with_file_name(target)),
        Err(_) => path.to_owned(),
    }
}

fn refuse_inputs(
    output: Option<Handle>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    for path in inputs {
        let path = path.as_ref();
        let input = if is_standard_stream(path) {
            regular_file(Handle::stdin())
        } else {
            regular_file_at(path)
        };
        if input.as_ref() == Some(&output) {
            bail!("{}: this input is also the output; write to another file", input::name_of(path));
        }
    }
    Ok(())
}

fn regular_file_at(path: &Path) -> Option<Handle> {
    // Asked first, because opening a named pipe would wait for its other end.
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

/// Only regular files can be overwritten. A terminal or `/dev/null` may well be input and output.
fn regular_file(stream: io::Result<Handle>) -> Option<Handle> {
    stream.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|found| found.is_file()))
}
