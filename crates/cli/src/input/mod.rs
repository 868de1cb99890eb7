//! Reading users' files.

mod lines;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use same_file::Handle;

#[allow(unused_imports)]
pub use lines::{LineReader, Lines};

use crate::progress;

/// A file or standard input, unbuffered. Reading it moves a progress bar.
pub struct Input {
    name: String,
    file: File,
    progress: ProgressBar,
}

impl Input {
    /// Opens the file at `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let name = name_of(path);
        let file = if is_standard_stream(path) {
            Handle::stdin().and_then(|stdin| stdin.as_file().try_clone())
        } else {
            File::open(path)
        };
        let file = file.with_context(|| name.clone())?;
        let metadata = file.metadata().with_context(|| name.clone())?;
        ensure!(!metadata.is_dir(), "{name}: this is a directory");
        if file.is_terminal() {
            progress::disable();
        }
        let progress = progress::bytes(&name, metadata.is_file().then_some(metadata.len()));
        Ok(Self { name, file, progress })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The bytes without their byte-order mark, and as UTF-8 if the mark says UTF-16.
    fn into_text(self) -> impl Read + Send {
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.progress.inc(length as u64);
        Ok(length)
    }
}

/// Whether the path is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the input at `path`.
pub fn name_of(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() }
}
