//! The kinds of edit. Each is a struct here, and a Java class of the same name.

mod code;
mod kind;
mod names;
mod types;

use std::sync::LazyLock;

use guard::catalog::EditKind;
use policy::SingleEdit;
use serde::{Deserialize, Serialize};

use self::kind::Kind;
use super::undo::Undo;

macro_rules! edits {
    ($($subject:ident::$kind:ident,)*) => {
        #[derive(Deserialize, Serialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Edit {
            $($kind($subject::$kind),)*
            /// Only a transfer makes this one, so it is not among [`EDIT_KINDS`].
            CopyTypes { layouts: Vec<serde_json::Value> },
        }

        impl Edit {
            pub(super) fn undo(&self) -> Undo {
                match self {
                    $(Self::$kind(_) => $subject::$kind::UNDO,)*
                    Self::CopyTypes { .. } => Undo::Replay,
                }
            }
        }

        pub static EDIT_KINDS: LazyLock<Vec<EditKind>> = LazyLock::new(|| vec![$(declare::<$subject::$kind>(),)*]);
        static UNDOING: &[Undo] = &[$($subject::$kind::UNDO,)*];

        // A kind without its Java class does not compile.
        $(const _: &str = include_str!(concat!(
            "../../../ghidra_scripts/ghidraguard/edit/kinds/", stringify!($kind), ".java"
        ));)*
    };
}

edits! {
    names::RenameFunction,
    names::RenameVariable,
    names::RenameData,
    names::SetPrototype,
    names::SetVariableType,
    names::SetComment,
    names::SetNamespace,
    names::SetFunctionAttributes,
    types::DefineType,
    types::ApplyType,
    types::StructField,
    types::EnumMember,
    types::DeleteType,
    types::FillStruct,
    code::CreateFunction,
    code::Disassemble,
    code::ClearCode,
    code::PatchBytes,
    code::SetImageBase,
    code::AddMemoryBlock,
    code::AddReference,
    code::SetEquate,
}

impl Edit {
    /// As a call of the tool that makes one such edit, if there is one.
    pub(super) fn as_single(&self, program: &str) -> Option<SingleEdit> {
        let serde_json::Value::Object(mut args) = serde_json::json!(self) else { return None };
        let kind = args.shift_remove("kind")?;
        let tool = EDIT_KINDS.iter().find(|known| kind == known.name)?.single_tool?.to_owned();
        args.insert("program".to_owned(), program.into());
        Some(SingleEdit { tool, args })
    }

    pub(super) fn asks_to_replace(&self) -> bool {
        matches!(self, Self::DefineType(definition) if definition.on_conflict == "replace")
    }
}

fn declare<K: Kind>() -> EditKind {
    EditKind::of::<K>(K::SINGLE_TOOL, K::REMOVES)
}

/// For a kind as a history spells it.
pub(super) fn undo_of(kind: &str) -> Option<Undo> {
    EDIT_KINDS.iter().zip(UNDOING).find(|(known, _)| known.name == kind).map(|(_, undo)| *undo)
}
