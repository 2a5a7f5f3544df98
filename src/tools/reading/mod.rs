//! Reading one thing of a program.

pub mod bytes;
pub mod comments;
pub mod decompile;
pub mod disassemble;
pub mod functions;
pub mod resolve_symbol;
pub mod strings;
pub mod symbols;
pub mod types;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<functions::ListFunctions>(),
        entry::<functions::GetFunctionAt>(),
        entry::<decompile::DecompileFunction>(),
        entry::<disassemble::Disassemble>(),
        entry::<bytes::ReadBytes>(),
        entry::<strings::ListStrings>(),
        entry::<comments::ListComments>(),
        entry::<symbols::ListSymbols>(),
        entry::<symbols::ListSymbolsProject>(),
        entry::<resolve_symbol::ResolveSymbol>(),
        entry::<types::ListTypes>(),
        entry::<types::GetType>(),
    ]
}
