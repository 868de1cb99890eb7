//! The pieces of a filter that grows. Stored, they lie end to end in one body; those made since
//! have memory of their own, so growing copies nothing.

use core::ops::Range;

use crate::Error;
use crate::simd::{LANES, Line, lanes_of};
use crate::storage::{Buffer, Lines};

/// A line of up to eight numbers that describe the part, and then its contents.
#[derive(Clone)]
pub(super) enum Part {
    /// These lines of the body that the filter was opened with.
    InBody(Range<usize>),
    Own(Buffer),
}

const DAMAGED: Error = Error::Damaged("its parts do not fit its size");

impl Part {
    /// A part whose contents are `lines` lines of zeros.
    pub(super) fn zeroed(numbers: &[u64], lines: u64) -> Result<Self, Error> {
        let mut buffer = Buffer::zeroed(lines.saturating_add(1))?;
        describe(&mut buffer.lines_mut()[0], numbers);
        Ok(Self::Own(buffer))
    }

    /// Passes each part of a body to `read`, which gets its numbers and tells how many lines of
    /// contents it has. It may then keep what `read` returned with the part.
    pub(super) fn split<const N: usize, T>(
        body: &[Line],
        mut read: impl FnMut([u64; N]) -> Result<(T, u64), Error>,
        mut keep: impl FnMut(T, Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut start = 0;
        while let Some(first) = body.get(start) {
            let numbers = lanes_of(first);
            if numbers[N..].iter().any(|&unused| unused != 0) {
                return Err(Error::Damaged("an unused word of one of its parts is not zero"));
            }
            let (meaning, lines) = read(core::array::from_fn(|index| numbers[index]))?;
            if lines >= (body.len() - start) as u64 {
                return Err(DAMAGED);
            }
            let end = start + 1 + lines as usize;
            keep(meaning, Self::InBody(start..end))?;
            start = end;
        }
        Ok(())
    }

    /// The numbers and the contents, as they are stored.
    #[inline(always)]
    pub(super) fn stored<'a>(&'a self, body: &'a [Line]) -> &'a [Line] {
        match self {
            Self::InBody(lines) => &body[lines.clone()],
            Self::Own(buffer) => buffer.lines(),
        }
    }

    #[inline(always)]
    pub(super) fn stored_mut<'a>(&'a mut self, body: &'a mut [Line]) -> &'a mut [Line] {
        match self {
            Self::InBody(lines) => &mut body[lines.clone()],
            Self::Own(buffer) => buffer.lines_mut(),
        }
    }

    #[inline(always)]
    pub(super) fn contents<'a>(&'a self, body: &'a [Line]) -> &'a [Line] {
        &self.stored(body)[1..]
    }

    #[inline(always)]
    pub(super) fn contents_mut<'a>(&'a mut self, body: &'a mut [Line]) -> &'a mut [Line] {
        &mut self.stored_mut(body)[1..]
    }

    /// A copy with memory of its own.
    pub(super) fn to_own(&self, body: &[Line]) -> Result<Self, Error> {
        Buffer::copy_of(self.stored(body)).map(Self::Own)
    }
}

/// Writes a part's first line.
pub(super) fn describe(line: &mut Line, numbers: &[u64]) {
    let mut all = [0; LANES];
    all[..numbers.len()].copy_from_slice(numbers);
    *line = bytemuck::cast(all.map(u64::to_le));
}
