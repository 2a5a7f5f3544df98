//! Leave to do one kind of thing to one program, and the arguments that ask for it.

use std::borrow::Cow;
use std::marker::PhantomData;

use policy::Effect;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::catalog::{Role, Shape, argument};
use crate::resolve::Identity;

/// What a [`Grant`] lets its holder do.
pub trait Access: Send + Sync + 'static {
    const EFFECT: Effect;
    /// Whether it is done to the program's history, which outlasts the program.
    const IS_TO_HISTORY: bool = false;
}

macro_rules! access {
    ($($(#[$doc:meta])* $name:ident = $effect:ident;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Access for $name {
            const EFFECT: Effect = Effect::$effect;
        }
    )*};
}

access! {
    Read = Read;
    Edit = Edit;
    /// Putting a file into the project under the program's name.
    Import = Import;
    Export = Export;
    /// Running a script on a copy.
    Run = Script;
    /// Removing the program, or putting another in its place.
    Delete = Delete;
}

/// `History<Read>` shows what has changed a program, and `History<Edit>` takes that back.
pub struct History<A>(PhantomData<A>);

impl<A: Access> Access for History<A> {
    const EFFECT: Effect = A::EFFECT;
    const IS_TO_HISTORY: bool = true;
}

/// One program, on which the policy has allowed `A`. Only a permit gives one out.
pub struct Grant<A> {
    name: String,
    identity: Option<Identity>,
    access: PhantomData<A>,
}

impl<A> Grant<A> {
    pub(crate) fn new(name: String, identity: Option<Identity>) -> Self {
        Self { name, identity, access: PhantomData }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the name meant when the call was judged. None if it meant nothing.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }
}

/// An argument that names a program. Its type makes the call an act of `A` on that program.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct ProgramArg<A> {
    name: String,
    #[serde(skip)]
    access: PhantomData<A>,
}

impl<A> ProgramArg<A> {
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl<A: Access> JsonSchema for ProgramArg<A> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut schema = argument(Shape::String, Role::Program, Some(A::EFFECT));
        schema.insert("description".into(), "A name from `list_programs`.".into());
        schema.insert("x-history".into(), A::IS_TO_HISTORY.into());
        schema
    }
}
