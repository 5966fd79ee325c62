//! Here only because this crate holds all of the program's `unsafe`.

/// glibc gives each thread a heap of its own, and each keeps the most that it ever held. Work that
/// moves among pool threads would so be paid for many times. Call it before any thread starts.
pub fn share_heaps_among_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const HEAPS: libc::c_int = 2;
        // SAFETY: it only sets a number in the allocator.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, HEAPS) };
    }
}
