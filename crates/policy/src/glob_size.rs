//! The bound on a glob that someone else wrote. `globset` follows braces by recursion, and panics
//! on a glob whose regex is too deep or too large.

const MOST_BYTES: usize = 16 << 10;
const MOST_BRACES: usize = 64;

/// To be asked before `globset` sees `glob`.
pub fn check(glob: &str) -> Result<(), String> {
    if glob.len() > MOST_BYTES || glob.matches('{').count() > MOST_BRACES {
        return Err(format!("a glob has at most {MOST_BYTES} bytes and {MOST_BRACES} `{{`"));
    }
    Ok(())
}
