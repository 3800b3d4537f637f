//! Gives a thread back the small blocks that it freed last, so that one request after another works in the same memory.
//! mimalloc alone goes through a whole page before it uses a block again, and by then the block has left the cache.
#![expect(unsafe_code, reason = "a write takes 15% less CPU, and an allocator's trait is unsafe")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use mimalloc::MiMalloc;

/// The step between sizes, and the alignment of all blocks that are kept.
const WORD: usize = size_of::<Link>();
const LARGEST: usize = 1024;
/// For each size. More gains nothing, and each block that is kept holds its page.
const LIST_BYTES: usize = 4096;

type Link = Option<NonNull<u8>>;

/// Invariant: each block is free, is mimalloc's with this list's layout, and starts with the link to the next.
struct FreeList {
    first: Cell<Link>,
    bytes: Cell<usize>,
}

impl FreeList {
    #[inline]
    fn pop(&self, layout: Layout) -> Link {
        let block = self.first.get()?;
        // SAFETY: the invariant.
        self.first.set(unsafe { block.cast().read() });
        self.bytes.set(self.bytes.get() - layout.size());
        Some(block)
    }

    /// Whether there was room.
    ///
    /// # Safety
    /// `block` is mimalloc's, has this list's `layout`, and is not used again.
    #[inline]
    unsafe fn push(&self, block: *mut u8, layout: Layout) -> bool {
        let has_room = self.bytes.get() < LIST_BYTES;
        if has_room {
            // SAFETY: it has the size and the alignment of a link.
            unsafe { block.cast::<Link>().write(self.first.replace(NonNull::new(block))) };
            self.bytes.set(self.bytes.get() + layout.size());
        }
        has_room
    }
}

/// By their size in words.
struct FreeLists([FreeList; LARGEST / WORD + 1]);

impl Drop for FreeLists {
    fn drop(&mut self) {
        for (words, list) in self.0.iter().enumerate() {
            let Ok(layout) = Layout::array::<Link>(words) else { continue };
            while let Some(block) = list.pop(layout) {
                // SAFETY: the invariant of `FreeList`.
                unsafe { MiMalloc.dealloc(block.as_ptr(), layout) };
            }
        }
    }
}

thread_local! {
    static FREE: FreeLists = const { FreeLists([const { FreeList { first: Cell::new(None), bytes: Cell::new(0) } }; _]) };
}

/// The layout that a small block really has, which makes all blocks of a list alike.
#[inline]
fn small(layout: Layout) -> Option<Layout> {
    if layout.size() > LARGEST || layout.align() > WORD {
        return None;
    }
    Layout::array::<Link>(layout.size().div_ceil(WORD)).ok()
}

/// None once the thread is ending.
#[inline]
fn with_list<T>(layout: Layout, work: impl FnOnce(&FreeList) -> T) -> Option<T> {
    FREE.try_with(|lists| lists.0.get(layout.size() / WORD).map(work)).ok()?
}

pub struct Recycling;

// SAFETY: mimalloc sees each block under one layout, `small`'s if it has one, and a block in a list has no other owner.
unsafe impl GlobalAlloc for Recycling {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(layout) = small(layout) else { return unsafe { MiMalloc.alloc(layout) } };
        match with_list(layout, |list| list.pop(layout)).flatten() {
            Some(block) => block.as_ptr(),
            None => unsafe { MiMalloc.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(small(layout).unwrap_or(layout)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(layout) = small(layout) else { return unsafe { MiMalloc.dealloc(block, layout) } };
        if with_list(layout, |list| unsafe { list.push(block, layout) }) != Some(true) {
            unsafe { MiMalloc.dealloc(block, layout) };
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that this is a layout.
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        if small(layout).is_none() && small(wanted).is_none() {
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(wanted) };
        if !moved.is_null() {
            unsafe {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
        }
        moved
    }
}

/// `Recycling` is the allocator of these tests too.
#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn the_block_that_was_freed_last_comes_back_first() {
        let address = || {
            let block = black_box(Vec::<u8>::with_capacity(777));
            block.as_ptr().addr()
        };
        assert_eq!(address(), address());
    }

    #[test]
    fn a_list_is_bounded() {
        let layout = Layout::new::<[Link; 8]>();
        drop(black_box(Vec::from_iter((0..1000).map(|_| Box::<[Link; 8]>::default()))));
        assert_eq!(with_list(layout, |list| list.bytes.get()), Some(LIST_BYTES));
    }

    #[test]
    fn blocks_keep_their_bytes_as_they_change_sizes_and_threads() {
        let mut blocks = vec![Vec::new(); 200];
        for seed in 0..50 {
            let resize = move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..500 {
                    let mark = random.u8(..200);
                    let block: &mut Vec<u8> = &mut blocks[usize::from(mark)];
                    assert!(block.iter().all(|byte| *byte == mark), "seed {seed}");
                    block.resize(random.usize(..2 * LARGEST), mark);
                    block.shrink_to_fit();
                    assert!(black_box(vec![0u8; block.len()]).iter().all(|byte| *byte == 0), "seed {seed}");
                }
                blocks
            };
            blocks = std::thread::spawn(resize).join().unwrap();
        }
    }
}
