//! Zeroed buffers that start on a cache line, since a vector load across two lines costs double.

use std::ops::{Deref, DerefMut, Range};

const LINE_BYTES: usize = 64;

/// The system maps zeroed pages only when they are touched, so a large one costs nothing until used.
#[derive(Default)]
pub struct Aligned<T> {
    buffer: Vec<T>,
    used: Range<usize>,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn zeros(length: usize) -> Self {
        let buffer = vec![T::default(); length + LINE_BYTES];
        let start = buffer.as_ptr().align_offset(LINE_BYTES).min(LINE_BYTES);
        Self { buffer, used: start..start + length }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.buffer[self.used.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.used.clone()]
    }
}
