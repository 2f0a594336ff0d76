fn main() -> std::process::ExitCode {
    shaderd::cli::main()
}
