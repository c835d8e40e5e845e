fn main() -> std::process::ExitCode {
    gangway::main()
}
