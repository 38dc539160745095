//! The `mimport` program.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The allocator turns huge pages off for the process, and every command would inherit that.
    #[cfg(target_os = "linux")]
    // SAFETY: this request takes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
    }
    mimport::cli::main()
}
