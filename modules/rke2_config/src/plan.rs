//! Decides what to do with each file, and what that means for a running RKE2.

use std::collections::BTreeSet;
use std::path::PathBuf;

use host::settings::Settings;
use protocol::Diff;
use rke2::config::rules::Datastore;
use rke2::config::spelling::shown_key;
use rke2::restart::Reason;
use rke2::secrets::Masks;
use rke2::token::same_secret;
use serde_json::Value;

use crate::format::Format;

pub const PRIVATE: u32 = 0o600;

pub struct Target {
    pub format: Format,
    pub path: PathBuf,
    /// `None` removes the file.
    pub text: Option<String>,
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

pub fn change(Target { format, path, text }: Target, existing: Option<Existing>) -> Option<Change> {
    let before = existing.as_ref().map(|file| format.meaning(&file.content));
    let after = text.as_ref().map(|text| format.meaning(text.as_bytes()));
    let sets_nothing = matches!(format, Format::Registries | Format::Env) && after == Some(format.meaning(b""));
    let action = match (existing, text) {
        (None, None) => return None,
        (None, Some(_)) if sets_nothing => return None,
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

pub fn restart_reasons(present: &Settings, next: &Settings, datastore: Option<&Datastore>) -> Vec<Reason> {
    let [mut old, mut new] = [present, next].map(|settings| settings.config.entries());
    if let Some(datastore) = datastore {
        // It has joined already, and with no token set it takes the one in its token file.
        let tokens = [present, next].map(|settings| settings.token.as_deref().or(datastore.token.as_deref()));
        let is_same_token = matches!(tokens, [Some(old), Some(new)] if same_secret(old, new));
        for entries in [&mut old, &mut new] {
            entries.retain(|key, _| key != "server" && !(key == "token" && is_same_token));
        }
    }
    let changed = [
        (Reason::Config, old != new),
        (Reason::Registries, present.registries != next.registries),
        (Reason::Environment, present.environment != next.environment),
    ];
    changed.into_iter().filter_map(|(reason, has_changed)| has_changed.then_some(reason)).collect()
}
