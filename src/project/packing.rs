//! A program as one file.

use std::fs::File;
use std::time::Duration;

use guard::error::CallError;
use serde::de::IgnoredAny;
use serde_json::json;

use super::parcel::{Parcel, Unpacking};
use super::program::Program;
use super::store::Origins;

impl Program {
    /// The file that an op such as `pack` writes.
    pub(super) async fn written_by(&self, op: &str) -> Result<File, CallError> {
        self.written_given(Duration::ZERO, op).await
    }

    /// The same, with `at_least` this time however little the call has left.
    pub(super) async fn written_given(
        &self,
        at_least: Duration,
        op: &str,
    ) -> Result<File, CallError> {
        let jvm = self.reader.jvm().await?;
        let parcel = Parcel::empty(&jvm.scratch)?;
        let mut request = self.reader.request(op, json!({"path": parcel.path()}));
        request.timeout = request.timeout.max(at_least);
        self.cx.accept::<IgnoredAny>(jvm.ask(request).await?);
        parcel.open()
    }

    /// Puts a packed program in this one's place, under this one's identity.
    pub(super) async fn unpack(
        &self,
        packed: File,
        origins: Option<&Origins>,
        replace: bool,
    ) -> Result<(), CallError> {
        let (name, id) = (&*self.name, &*self.id);
        let unpacking = Unpacking { name, id, origins, replace, is_nameless: false };
        unpacking.run(&self.session, packed).await.and(self.session.list_after_a_save().await)
    }
}
