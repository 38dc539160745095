//! The `mimport` program.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // The allocator turns huge pages off for the process, and every command would inherit that.
    #[cfg(target_os = "linux")]
    // SAFETY: this request takes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
    }
    let code = mimport::cli::main();
    let _ = std::io::Write::flush(&mut std::io::stdout());
    // On the usual way out, the allocator hands its memory back piece by piece.
    // SAFETY: this ends the process, and the one buffer that outlives `cli::main` is flushed.
    unsafe { libc::_exit(code.into()) }
}
