//! A call that is ready to be decided, again and again.

use std::error::Error;
use std::sync::Arc;

use guard::resolve::{Checked, Outline};
use policy::{Act, Content};
use serde_json::Value;

use crate::config::settings::{Flags, Settings};
use crate::tools;

pub struct Prepared {
    call: Checked,
    acts: Vec<Act>,
}

impl Prepared {
    /// `policy` is as for `--policy`. Every file is taken to be an executable.
    pub fn new(policy: &str, tool: &str, args: Value) -> Result<Self, Box<dyn Error>> {
        let flags = Flags { policy: vec![policy.to_owned()], ..Flags::default() };
        let settings = Arc::new(Settings::load(&flags)?);
        let loaded = crate::surfaces::assembly::loader(Arc::clone(&settings))
            .load()
            .map_err(|fault| fault.to_string())?;
        let tool = Arc::clone(tools::own_tool(tool).ok_or("no such tool")?);
        let args = tool.check(serde_json::from_value(args)?)?;
        let acts = Outline::as_written(&tool, &args, &settings.site())?
            .assuming(Content::Executable, None);
        let call = Checked { policy: loaded.policy, who: settings.who.clone(), tool, args };
        Ok(Self { call, acts })
    }

    pub fn decide(&self) -> impl std::fmt::Display + use<> {
        self.call.decide(&self.acts).verdict
    }
}
