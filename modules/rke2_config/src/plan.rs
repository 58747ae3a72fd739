//! Decides what to do with each file, and what that means for a running RKE2.

use std::collections::BTreeSet;
use std::path::PathBuf;

use host::node::Node;
use host::settings::Settings;
use protocol::Diff;
use rke2::config::spelling::shown_key;
use rke2::restart::Reason;
use rke2::secrets::Masks;
use serde_json::Value;

use crate::format::Format;

pub const PRIVATE: u32 = 0o600;

pub struct Target {
    pub format: Format,
    pub path: PathBuf,
    /// `None` removes the file.
    pub text: Option<String>,
    /// Whether a file that exists is left as it is.
    pub create_only: bool,
}

pub struct Existing {
    pub content: Vec<u8>,
    pub mode: u32,
}

pub enum Action {
    Write(String),
    Remove,
    /// In place: a new modification time would call for a restart.
    Tighten {
        from: u32,
        to: u32,
    },
}

pub struct Change {
    pub format: Format,
    pub path: PathBuf,
    pub action: Action,
    /// The meaning of the file, if there is one.
    before: Option<Value>,
    after: Option<Value>,
}

pub fn change(Target { format, path, text, create_only }: Target, existing: Option<Existing>) -> Option<Change> {
    let before = existing.as_ref().map(|file| format.meaning(&file.content));
    let after = text.as_ref().map(|text| format.meaning(text.as_bytes()));
    let sets_nothing = matches!(format, Format::Registries | Format::Env) && after == Some(format.meaning(b""));
    let action = match (existing, text) {
        (None, None) => return None,
        (None, Some(_)) if sets_nothing => return None,
        (Some(_), Some(_)) if create_only => return None,
        (Some(_), None) => Action::Remove,
        (Some(Existing { mode, .. }), Some(_)) if before == after => {
            let is_exposed = mode & 0o077 != 0 && format.may_hold_secrets(before.as_ref()?);
            is_exposed.then_some(Action::Tighten { from: mode, to: mode & PRIVATE })?
        }
        (_, Some(text)) => Action::Write(text),
    };
    Some(Change { format, path, action, before, after })
}

impl Change {
    pub fn changed_keys(&self) -> BTreeSet<String> {
        let sides = [&self.before, &self.after].map(|side| side.as_ref().and_then(Value::as_object));
        let differs = |key: &&String| matches!(sides.map(|side| side?.get(*key)), [old, new] if old != new);
        let keys = sides.into_iter().flatten().filter(|_| self.format == Format::Config).flat_map(|side| side.keys());
        keys.filter(differs).map(|key| shown_key(key)).collect()
    }

    pub fn diff(&self, masks: &mut Masks) -> Diff {
        let [before, after] = match self.action {
            Action::Tighten { from, to } => [from, to].map(|mode| format!("mode {mode:04o}\n")),
            _ => [&self.before, &self.after]
                .map(|side| side.as_ref().map(|it| self.format.show(it, masks)).unwrap_or_default()),
        };
        Diff { subject: self.path.display().to_string(), before, after }
    }
}

pub fn restart_reasons(node: &Node, next: &Settings, changes: &[Change]) -> Vec<Reason> {
    let kubelet_config = changes.iter().find_map(|change| match &change.action {
        _ if Some(&change.path) != next.kubelet_config().as_ref() => None,
        Action::Write(text) => Some(text.as_str()),
        Action::Remove => Some(""),
        Action::Tighten { .. } => None,
    });
    let effects = node.settings.effects(node, None).into_iter().zip(next.effects(node, kubelet_config));
    effects.filter(|(old, new)| old != new).map(|((reason, _), _)| reason).collect()
}
