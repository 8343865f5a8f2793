//! The `briefdeck` program.

fn main() -> std::process::ExitCode {
    briefdeck::cli::run()
}
