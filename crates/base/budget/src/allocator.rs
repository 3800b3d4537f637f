//! Counts what each thread allocates, which tells what a poll has taken.
#![expect(unsafe_code, reason = "only an allocator sees all memory that a request takes, and that trait is unsafe")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

thread_local! {
    static BALANCE: Cell<isize> = const { Cell::new(0) };
}

/// The bytes that this thread has allocated, less those that it has freed.
pub(crate) fn balance() -> isize {
    BALANCE.get()
}

#[inline]
fn count(bytes: isize) {
    BALANCE.set(BALANCE.get().wrapping_add(bytes));
}

/// A program's global allocator must be this for [`Limits::memory`](crate::Limits::memory) to hold.
pub struct Counting<A>(pub A);

// SAFETY: each call goes to the inner allocator unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Counting<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { self.0.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        unsafe { self.0.realloc(pointer, layout, size) }
    }
}
