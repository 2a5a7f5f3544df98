fn main() -> std::process::ExitCode {
    ghidra_guard::main()
}
